"""Matrices for each window of the rows. Their scatter measures the noise of their mean."""

from typing import NamedTuple

import numpy as np

from .._core.samples import Array, Samples, namespace

N_NOISE_WINDOWS = 64


class Windowed(NamedTuple):
    """A few statistics, each a matrix, in every window."""

    parts: np.ndarray  # (n_windows, n_statistics, n, n): they add up to the statistics
    shares: np.ndarray  # (n_windows, n_statistics): of the products that each statistic averages

    @property
    def total(self) -> np.ndarray:
        """The statistics of all the windows together."""
        return self.parts.sum(axis=0)

    @property
    def deviations(self) -> np.ndarray:
        """What each part has beyond its share of the total."""
        deviations = self.shares[..., None, None] * self.total
        return np.subtract(self.parts, deviations, out=deviations)


def window_covariances(white: Samples, edges: np.ndarray, lags: np.ndarray) -> Windowed:
    """Return the symmetrised z(t) z(t − lag)ᵀ. No lag leaves its window."""
    sums, counts = white.per_window(edges, _lagged_sums, tuple(lags.tolist()))
    totals = np.maximum(counts.sum(axis=0), 1)
    return Windowed((sums + sums.mT) / (2 * totals[:, None, None]), counts / totals)


def window_cumulants(
    white: Samples, edges: np.ndarray, lags: np.ndarray, weights: np.ndarray
) -> Windowed:
    """Return Σ_k weights_k cum(z(t), z(t)ᵀ, z_k(t − lag), z_k(t − lag)).

    With e = Σ_k weights_k z_k² and C = E[z(t) z(t − lag)ᵀ], that is the covariance of e(t − lag)
    and z(t) z(t)ᵀ, less 2 C diag(weights) Cᵀ. A window's part of the latter is to first order.
    """
    fourth, second, counts = white.per_window(edges, _cumulant_sums, tuple(lags.tolist()), weights)
    totals = np.maximum(counts.sum(axis=0), 1)
    lagged = second.sum(axis=0) / totals[:, None, None]
    for part, own, count in zip(
        fourth, second, counts, strict=True
    ):  # in place, as these are large
        half = (2 * own - count[:, None, None] * lagged) @ (lagged * weights).mT
        part -= half + half.mT
        part /= totals[:, None, None]
    return Windowed(fourth, counts / totals)


def _delayed_pairs(windows: Array, age: Array, lag: int) -> tuple[Array, Array, Array]:
    """Return the rows, those `lag` before them, and ones where that is within a run."""
    length = windows.shape[2]
    start = min(lag, length)
    valid = namespace(windows).astype(age[:, :, start:] >= lag, windows.dtype)
    return windows[:, :, start:], windows[:, :, : length - start], valid


def _lagged_sums(windows: Array, age: Array, lags: tuple[int, ...]) -> tuple[Array, ...]:
    xp = namespace(windows)
    results = []
    for lag in lags:
        now, past, valid = _delayed_pairs(windows, age, lag)
        results.append(((now * valid) @ past.mT, xp.sum(valid, axis=(1, 2))))
    return tuple(xp.stack(each, axis=1) for each in zip(*results, strict=True))


def _cumulant_sums(
    windows: Array, age: Array, lags: tuple[int, ...], weights: Array
) -> tuple[Array, ...]:
    xp = namespace(windows)
    identity = xp.eye(windows.shape[1], dtype=windows.dtype, device=windows.device)
    energy = weights[None, :] @ (windows * windows) - xp.sum(weights)
    results = []
    for lag in lags:
        now, past, valid = _delayed_pairs(windows, age, lag)
        excess = energy[:, :, : past.shape[2]] * valid
        fourth = (now * excess) @ now.mT - xp.sum(excess, axis=2, keepdims=True) * identity
        results.append((fourth, (now * valid) @ past.mT, xp.sum(valid, axis=(1, 2))))
    return tuple(xp.stack(each, axis=1) for each in zip(*results, strict=True))
