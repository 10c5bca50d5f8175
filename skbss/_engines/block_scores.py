"""Block EFICA's tuning: one-unit iterations with a least-squares score for each window of time.

Koldovský, Málek, Tichavský, Deville and Hosseini, "Blind separation of piecewise stationary
non-Gaussian sources", Signal Processing 89(12), 2009. With y in the basis, the paper's weights of
the windows are all equal.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.backends import to_numpy
from .._core.samples import Array, Samples, namespace
from .fixed_point import Refitted, Step, one_unit
from .identifiability import MOST_COLOUR_LAGS, output_spectra
from .score_basis import basis, score_coefficients

_TUNING_ITERATIONS = 50
_SHORTEST_WINDOW = 10
_FEWEST_ROWS = 7  # from which to fit three coefficients


class Tuned(NamedTuple):
    """One-unit estimates, before they are refined together."""

    rows: np.ndarray
    variance: np.ndarray  # as `Step.variance`
    is_clear: np.ndarray  # the scores find more in this row than they would in Gaussian noise
    n_samples: int  # without digital silence


def tune(white: Samples, length: int, W: np.ndarray, variance: np.ndarray, tol: float) -> Tuned:
    """Improve the orthogonal rows W, and their `variance`, with windows of about `length`."""
    edges = white.window_edges(max(length, _SHORTEST_WINDOW))
    powers, counts = white.per_window(edges, _window_powers, W)
    score = Refitted(partial(_step, edges, W, powers / np.maximum(counts, 1)))
    rows, tuned_variance = one_unit(white, score, W, tol, _TUNING_ITERATIONS)
    kept = ~np.isnan(tuned_variance)
    return Tuned(
        np.where(kept[:, None], rows, W),
        np.where(kept, tuned_variance, variance),
        1 / tuned_variance > _gaussian_limit(white, W, len(edges) - 1),
        int(counts.sum()) or len(white),
    )


def _step(
    edges: np.ndarray, axes: np.ndarray, powers: np.ndarray, white: Samples, W: np.ndarray
) -> Step:
    """Take a Newton step towards E[ψ(y) z] = w, given each window's `powers` along `axes`.

    The paper's step has the same fixed points, but takes those powers to be 1 in every window.
    Where they are not, as in speech, it crawls or cycles.
    """
    correlation, information = white.per_window(edges, _score_sums, W)
    correlation, information = correlation.sum(axis=0) / len(white), information / len(white)
    total = information.sum(axis=0)
    # E[y ψ] is 1 but for silence. The rest has this share of the samples, and all of the power.
    share = np.maximum(np.vecdot(correlation, W), 1e-6)
    excess = np.maximum(total / share**2 - 1, 1e-6)
    gradient = (correlation / share[:, None] - W) @ axes.T
    curvature = information.T @ powers / share[:, None] - 1
    # The curvature can vanish between sources that are loud together.
    curvature = np.maximum(curvature, np.minimum(excess, 1)[:, None] / 2)
    move = (gradient * (total > 0)[:, None] / curvature) @ axes
    return Step(W - move, tau=-excess, gamma=excess)


def _counted(windows: Array, age: Array) -> Array:
    """Return 1 for the rows that a score is fitted to, and 0 for the others."""
    xp = namespace(windows)
    # Digital silence would count as infinitely informative, so repeated rows are left out.
    changes = xp.any(windows[..., 1:] != windows[..., :-1], axis=1, keepdims=True)
    counted = xp.concat([changes[..., :1], changes], axis=2) & (age >= 0)
    counted &= xp.count_nonzero(counted, axis=2, keepdims=True) >= _FEWEST_ROWS
    return xp.astype(counted, windows.dtype)


def _window_powers(windows: Array, age: Array, W: Array) -> tuple[Array, Array]:
    xp = namespace(windows)
    counted = _counted(windows, age)
    y = (W @ windows) * counted
    return xp.vecdot(y, y), xp.sum(counted, axis=2)


def _score_sums(windows: Array, age: Array, W: Array) -> tuple[Array, Array]:
    """Fit each window's scores. Return the sum of ψ zᵀ over them all, and each one's sums of ψ²."""
    xp = namespace(windows)
    counted = _counted(windows, age)
    y = W @ windows
    y *= counted
    values, *sums = basis(y, xp.sum(counted, axis=2))
    gram, slope = (to_numpy(part).astype(float) for part in sums)
    theta = score_coefficients(gram, slope)
    weights = xp.asarray(theta, dtype=windows.dtype, device=windows.device)
    score = values[0] * weights[..., :1]
    for index in range(1, len(values)):
        score += values[index] * weights[..., index : index + 1]
    return xp.sum(score @ windows.mT, axis=0, keepdims=True), np.vecdot(theta, slope)


def _gaussian_limit(white: Samples, W: np.ndarray, n_windows: int) -> np.ndarray:
    """Return the most E[ψ²] − 1 that fitting each window's noise gives, for Gaussian outputs.

    In simulations its mean is about (44 + 7 c) / length, where c = Σ ρ² over all lags, and its
    deviation in one window is up to three times that.
    """
    correlations = np.fft.irfft(output_spectra(white, W))[:, : MOST_COLOUR_LAGS + 1]
    colour = 2 * np.vecdot(correlations, correlations) / correlations[:, 0] ** 2 - 1
    spare_samples = max(len(white) / n_windows - 6, 1e-3)
    return (50 + 10 * colour) / spare_samples * (1 + 8 / n_windows**0.5)
