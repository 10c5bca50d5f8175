"""Mutual information reduction, from order-statistic estimates of entropy."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._engines.arrays import padded, unit_columns
from ._arrays import as_signals, check_matrix

_FEWEST_SAMPLES = 4


def _spacings(signal: NDArray) -> NDArray:
    """Return the distances between sorted values √n places apart."""
    step = round(len(signal) ** 0.5)
    ordered = np.sort(signal)
    return ordered[step:] - ordered[:-step]


def _entropy(spacings: NDArray) -> float:
    """Return Vasicek's estimate in bits, less a constant that depends on the length alone."""
    # The signals are made from channels of unit range, so anything finer is rounding error.
    return np.log2(np.maximum(spacings, np.finfo(float).eps)).mean()


def _dequantise(channel: NDArray, rng: np.random.Generator) -> NDArray:
    """Spread each value evenly over the interval that would be rounded to it."""
    levels, level = np.unique(channel, return_inverse=True)
    half_gaps = np.pad(np.diff(levels) / 2, 1, mode="edge")
    return channel + rng.uniform(-half_gaps[level], half_gaps[level + 1])


def mutual_information_reduction(unmixing: ArrayLike, X: ArrayLike) -> float:
    """Dependence between channels that an unmixing removes, in bits per sample.

    This needs no true sources, so it ranks separations of real recordings such as EEG. It is
    the sum of the channels' entropies, less the sum of the components', plus
    ``log2(abs(det(unmixing)))``. Entropies come from the spacings of the sorted samples.

    Parameters
    ----------
    unmixing : array-like of shape (n_channels, n_channels)
        A real square matrix, such as ``components_``. The order and scale of its rows do not
        matter.
    X : array-like of shape (n_samples, n_channels)
        The real recording, with no constant channel.

    Returns
    -------
    float
        Higher is better. 0 for the identity, and minus infinity for a singular matrix.

    Notes
    -----
    Tied values have no differential entropy. So rows that repeat the row before (digital
    silence) are left out, and a channel in which one value fills more than √n_samples rows is
    dithered by its quantisation step, the same way on every call.

    References
    ----------
    Delorme, Palmer, Onton, Oostenveld and Makeig, "Independent EEG sources are dipolar",
    PLoS ONE 7(2), 2012.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss.metrics import mutual_information_reduction
    >>> mixing = np.array([[1, 0.8], [0.8, 1]])
    >>> X = np.random.default_rng(0).laplace(size=(20_000, 2)) @ mixing.T
    >>> round(mutual_information_reduction(np.linalg.inv(mixing), X), 1)
    2.3
    """
    unmixing = check_matrix(unmixing, "unmixing", allow_complex=False)
    (X,) = as_signals(X=X, allow_complex=False)
    n_channels = X.shape[1]
    if unmixing.shape != (n_channels, n_channels):
        raise ValueError(
            f"unmixing must be square, ({n_channels}, {n_channels}) for this X, but its shape is "
            f"{unmixing.shape}. With fewer components, project X and unmixing on their subspace."
        )
    channels = padded(X.T, dtype=float)
    ranges = np.ptp(channels, axis=1)
    if not ranges.all():
        raise ValueError(
            f"Channels {np.flatnonzero(ranges == 0).tolist()} of X are constant, so they have "
            "no entropy. Leave them out of X and unmixing."
        )
    is_new = (channels[:, 1:] != channels[:, :-1]).any(axis=0)
    if not is_new.all():
        channels = channels.compress(np.r_[True, is_new], axis=1)
    if channels.shape[1] < _FEWEST_SAMPLES:
        raise ValueError(f"X needs at least {_FEWEST_SAMPLES} samples that are not repeats.")

    channels -= channels.mean(axis=1, keepdims=True)
    channels /= ranges[:, None]
    unmixing = unit_columns(unit_columns(unmixing.T) * (ranges / ranges.max())[:, None]).T
    if np.linalg.matrix_rank(unmixing) < n_channels:
        return -np.inf
    rng, before = np.random.default_rng(0), 0.0
    for channel in channels:
        spacings = _spacings(channel)
        if not spacings.all():
            channel[:] = _dequantise(channel, rng)
            spacings = _spacings(channel)
        before += _entropy(spacings)
    after = sum(_entropy(_spacings(component)) for component in unmixing @ channels)
    return float(before - after + np.linalg.slogdet(unmixing).logabsdet / np.log(2))
