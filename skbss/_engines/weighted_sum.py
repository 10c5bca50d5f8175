"""Separation by the eigenvectors of one weighted sum of matrices (Georgiev and Cichocki)."""

import numpy as np

from .._core.base import Solution
from .._core.samples import Samples
from .eigenvalue_spread import spreading_weights
from .resolution import equal_eigenvalues, lagged_noise, spectrally_alike, unresolved, window_noise
from .robust_whitening import Whitener
from .windowed import N_NOISE_WINDOWS, Windowed, window_cumulants


def delayed_cumulants(white: Samples, lags: np.ndarray) -> Windowed:
    """Return the cumulant matrices at lag zero and at the `lags` that fit well into a window.

    Each is scaled to the noise of a lagged covariance of white data, so that weights compare.
    """
    n, length = white.n_channels, len(white) / N_NOISE_WINDOWS
    delays = np.append(0, lags[lags < length / 2])
    cumulants = window_cumulants(white, white.window_edges(length), delays, np.ones(n))
    # Heavy tails make the sources' own entries far noisier, but only the others turn the axes.
    axes = np.linalg.eigh(cumulants.total[0])[1]
    for parts, shares in zip(cumulants.parts.swapaxes(0, 1), cumulants.shares.T, strict=True):
        variance = window_noise(axes.T @ Windowed(parts, shares).deviations @ axes)
        noise = (variance * (1 - np.eye(n))).sum() / max(n * (n - 1), 1) * 2 * len(white)
        parts /= np.sqrt(max(noise, 1))
    return cumulants


def separate_by_weighted_sum(
    white: Samples,
    lags: np.ndarray,
    lagged: np.ndarray,
    counts: np.ndarray,
    whitener: Whitener,
    cumulants: Windowed | None = None,
) -> Solution:
    """Diagonalise the sum of lagged covariances, and any `cumulants`, that spreads best."""
    matrices = lagged if cumulants is None else np.concatenate([lagged, cumulants.total])
    Q = whitener.matrix
    matrices = Q @ matrices @ Q
    weights = spreading_weights(matrices, counts.mean())
    eigenvalues, vectors = np.linalg.eigh(np.tensordot(weights, matrices, 1))
    W = vectors.T @ Q

    second, fourth = np.split(weights, [len(lags)])
    variance = lagged_noise(white, W, eigenvalues, lags, second, whitener) / counts.mean()
    if cumulants is not None:
        variance += window_noise(W @ np.einsum("l,wlij->wij", fourth, cumulants.deviations) @ W.T)
    # Only between like sources do the weights have nothing but noise to widen.
    narrow = equal_eigenvalues(eigenvalues, variance, len(weights))
    alike = spectrally_alike(white, W, narrow, lags, counts, lagged, whitener)
    rows = np.union1d(equal_eigenvalues(eigenvalues, variance, 1), alike)
    reason = (
        "the weighted sum gives each the eigenvalue of another. SOBI can separate more sources "
        "whose spectra differ, and EFICA non-Gaussian ones."
    )
    return Solution(W, ambiguity=unresolved(rows, reason, whitener))
