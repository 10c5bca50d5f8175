"""Distances of the gain matrix, ``unmixing @ mixing``, from a scaled permutation."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._engines.arrays import check_size, unit_columns
from ._arrays import check_matrix
from ._pairing import best_permutation


def _gains(unmixing: ArrayLike, mixing: ArrayLike) -> NDArray:
    """Return the amplitude of each source (column) in each output (row) of unit variance."""
    unmixing, mixing = check_matrix(unmixing, "unmixing"), check_matrix(mixing, "mixing")
    if unmixing.shape[1] != len(mixing):
        raise ValueError(
            "unmixing must be (n_components, n_channels) and mixing (n_channels, n_sources), "
            f"but their shapes are {unmixing.shape} and {mixing.shape}."
        )
    check_size("unmixing @ mixing", (len(unmixing), mixing.shape[1]), "Are they matrices?")
    # Unit rows keep the product from overflowing.
    return unit_columns(np.abs(mixing.T @ unit_columns(unmixing.T))).T


def amari_distance(unmixing: ArrayLike, mixing: ArrayLike) -> float:
    """Amari distance of ``unmixing @ mixing`` from a scaled permutation, from 0 to 1.

    Each row and each column of the absolute product is divided by its largest entry, and the
    distance is the mean of all the other entries. Rows are first brought to unit norm, so the
    order, signs and scales of the outputs do not matter, nor do the units of the channels.

    Parameters
    ----------
    unmixing : array-like of shape (n_sources, n_channels)
        The estimate, such as ``components_``; real or complex.
    mixing : array-like of shape (n_channels, n_sources)
        The true matrix, for sources of equal variance. For other sources ``S``, pass
        ``mixing * S.std(axis=0)``: how much a leak matters depends on how loud its source is.

    Returns
    -------
    float
        0 for a perfect separation, 1 if every output holds all sources equally. A row or
        column of zeros counts as fully mixed.

    References
    ----------
    Amari, Cichocki and Yang, "A new learning algorithm for blind signal separation", NIPS, 1995.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss.metrics import amari_distance
    >>> round(amari_distance([[0.1, 1], [-50, 5]], np.eye(2)), 3)
    0.1
    """
    gains = _gains(unmixing, mixing)
    n_components, n_sources = gains.shape
    if n_components != n_sources:
        raise ValueError(
            f"The Amari distance needs one component per source, but there are {n_components} "
            f"components for {n_sources} sources. si_sdr compares unequal numbers."
        )
    lines = np.sort(np.vstack([gains, gains.T]), axis=1)
    others, largest = lines[:, :-1], lines[:, -1:]
    leaks = np.divide(others, largest, out=np.ones_like(others), where=largest > 0)
    return float(leaks.mean()) if n_sources > 1 else float(not gains.any())


def study_index(unmixing: ArrayLike, mixing: ArrayLike) -> float:
    """Interference index of the 30-algorithm speech study, in dB; lower is better.

    Outputs are matched to sources one to one. In each row of ``abs(unmixing @ mixing)`` the
    other sources' gains are summed and divided by the matched source's, and the index is
    10 log10 of the mean over rows. This is a ratio of amplitudes, so it cannot be compared with
    a signal-to-interference ratio.

    Parameters
    ----------
    unmixing : array-like of shape (n_components, n_channels)
        The estimate, such as ``components_``; real or complex. The scale of its rows does not
        matter.
    mixing : array-like of shape (n_channels, n_sources)
        The true matrix, for sources of equal variance. For other sources ``S``, pass
        ``mixing * S.std(axis=0)``.

    Returns
    -------
    float
        Minus infinity for a perfect separation. Infinity if sources and outputs cannot be
        paired: their numbers differ, an output is silent or a source reaches no output.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss.metrics import study_index
    >>> round(study_index([[0.01, 1], [-50, 0.5]], np.eye(2)), 1)
    -20.0
    """
    gains = _gains(unmixing, mixing)
    if len(gains) != gains.shape[1] or not gains.any(axis=1).all():
        return np.inf
    permutation = best_permutation(gains / gains.sum(axis=1, keepdims=True))
    matched = np.eye(len(gains), dtype=bool)[permutation]
    with np.errstate(divide="ignore", over="ignore"):
        return float(10 * np.log10(np.mean(gains.sum(axis=1, where=~matched) / gains[matched])))
