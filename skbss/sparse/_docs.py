"""Docstring entries that the sparse estimators share."""

from .._core.docs import _ENTRIES, fill_docstring

__all__ = ["fill_docstring"]

_ENTRIES |= {
    "sparse_n_components": """\
n_components : int, default=None
    The number of sources, which may exceed the channels. None estimates it.""",
    "sparse_transformation": """\
transformation : str, KSVD or ndarray of shape (n_atoms, frame_length), default="mdct"
    Where the sources are sparse: one of :data:`skbss.transforms.TRANSFORM_NAMES`, or a
    dictionary. A fitted :class:`~skbss.KSVD` stays fitted when this estimator is cloned; in a
    parameter grid, give its ``components_``. What the atoms leave is separated in the MDCT.""",
    "sparse_frame_length": """\
frame_length : int, default=None
    The length of the window. None chooses the power of two at which the mixture is sparsest.""",
    "sparse_decomposition": """\
decomposition : {"mp", "multichannel_mp", "omp", "multichannel_omp", "bess"}, default=None
    The pursuit whose coefficients give the directions, on the dictionary, or on cosine packets
    if `transformation` is none. Only atoms that all the channels share count. Sources are
    separated on a dictionary by the multichannel form, OMP unless MP is named.""",
    "sparse_direction_finder": """\
direction_finder : {"auto", "votes", "histogram", "demix"} or ndarray, default="auto"
    How the directions are found and counted; see :ref:`finding_directions`. "auto" is
    "histogram" with a `decomposition` or the "identity" transformation, and otherwise "votes".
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
    The number of channels.
feature_names_in_ : ndarray of shape (n_channels,)
    The channel names, if `X` had string column names.""",
}
