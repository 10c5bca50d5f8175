"""Docstring entries that every estimator shares, written once."""

import re
from textwrap import indent
from typing import TypeVar

_CONVERGENCE = """\
convergence_ : list of float
    The change that each step made, on a subset of the samples or on all."""
_ENTRIES = {
    "n_components": """\
n_components : int, float or "mle", default=None
    The number of sources. None means the rank of the data. Fewer than the rank are sought in
    the leading principal subspace: a fraction keeps that share of the variance, and "mle" keeps
    what stands above noise of equal variance in all channels.{limit}""",
    "max_iter": """\
max_iter : int, default=1000
    The most iterations over all the samples.""",
    "random_state": """\
random_state : int, Generator or RandomState, default=None
    Chooses the starting point. None gives the same one on every run.""",
    "warm_start": """\
warm_start : bool, default=False
    Whether `fit` starts from the last fit. Each component then keeps its place and sign.""",
    "verbose": """\
verbose : bool, default=False
    Whether to show a progress bar, which needs rich.""",
    "attributes": """\
components_ : ndarray of shape (n_components, n_channels)
    The unmixing matrix, which applies to centred data. Components come in order of falling
    explained variance.
mixing_ : ndarray of shape (n_channels, n_components)
    Each source's pattern over the channels. The largest entry of a column is positive.
mean_ : ndarray of shape (n_channels,)
    The mean of each channel.
explained_variance_ratio_ : ndarray of shape (n_components,)
    Each source's variance in the channels, as a share of their total.
n_components_ : int
    The number of sources found.
rank_ : int
    The number of directions in which the data stands above its rounding error.
n_features_in_ : int
    The number of channels.
feature_names_in_ : ndarray of shape (n_channels,)
    The channel names, if `X` had string column names.""",
    "iteration_attributes": """\
n_iter_ : int
    The number of iterations over all the samples.
converged_ : bool
    Whether `tol` was reached. If not, `fit` warns.
"""
    + _CONVERGENCE,
    "convergence": _CONVERGENCE,
}

_Class = TypeVar("_Class", bound=type)


def fill_docstring(cls: _Class, **own_entries: str) -> _Class:
    """Replace each line of the form ``%(name)s`` with that entry, and state any limit."""
    limit = getattr(cls, "_max_components", None)
    cls.__doc__ = re.sub(
        r"(?m)^( *)%\((\w+)\)s$",
        lambda match: indent((_ENTRIES | own_entries)[match[2]], match[1]),
        cls.__doc__ or "",
    ).replace("{limit}", f" It refuses more than {limit}." if limit else "")
    return cls
