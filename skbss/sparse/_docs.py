"""Docstring entries that the sparse estimators share."""

from typing import TypeVar

from .._core import docs

_TRANSFORMATION = """\
transformation : str, KSVD or ndarray of shape (n_atoms, atom_length), default="{}"
    Where the sources are sparse: "stft" (Hann windows a quarter apart, real and imaginary parts
    taken separately), one of ``skbss.transforms.TRANSFORM_NAMES``, or a dictionary of unit-norm
    atoms, whose remainder is separated in the MDCT. A fitted :class:`~skbss.KSVD` stays fitted
    when this estimator is cloned; in a parameter grid, give its ``components_``."""

_ENTRIES = {
    "sparse_n_components": """\
n_components : int, default=None
    The number of sources, which may exceed the channels. None estimates it.""",
    "sparse_transformation": _TRANSFORMATION.format("mdct"),
    "sparse_stft_transformation": _TRANSFORMATION.format("stft"),
    "sparse_frame_length": """\
frame_length : int, default=None
    The length of the window. None chooses the power of two at which the mixture is sparsest.""",
    "sparse_decomposition": """\
decomposition : {"mp", "multichannel_mp", "omp", "multichannel_omp", "bess"}, default=None
    A pursuit to fill the histogram of directions from: on the dictionary, or on cosine packets
    if `transformation` is a name. Only atoms that all the channels share count. Sources are
    separated on a dictionary by the multichannel form, of OMP unless MP is named.""",
    "sparse_direction_finder": """\
direction_finder : {"auto", "votes", "histogram", "demix"} or ndarray, default="auto"
    How the directions are found and counted; see :ref:`finding_directions`. "auto" is "histogram"
    with a `decomposition`, the "identity" transformation or no votes, and otherwise "votes".
    An array of shape (n_channels, n_components) gives the directions, and their order.""",
    "sparse_attributes": """\
mixing_ : ndarray of shape (n_channels, n_components)
    Each source's direction, scaled for a source of unit variance. Components come in order of
    falling explained variance, and the largest entry of a column is positive.
components_ : ndarray of shape (n_components, n_channels)
    The pseudo-inverse of `mixing_`. `transform` is not linear, and does not use it.
mean_ : ndarray of shape (n_channels,)
    The mean of each channel.
explained_variance_ratio_ : ndarray of shape (n_components,)
    Each source's variance in the channels, as a share of their total.
n_components_ : int
    The number of sources found.
rank_ : int
    The number of directions in which the data stands above its rounding error.
frame_length_ : int
    The length of the window in use.
n_features_in_ : int
    The number of channels. At least 2 must be independent.{limit}
feature_names_in_ : ndarray of shape (n_channels,)
    The channel names, if `X` had string column names.""",
}

_Class = TypeVar("_Class", bound=type)


def fill_docstring(cls: _Class) -> _Class:
    """Fill in this family's entries, and those that all estimators share."""
    return docs.fill_docstring(cls, **_ENTRIES)
