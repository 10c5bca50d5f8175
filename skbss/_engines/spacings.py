"""Entropy from the spacings of sorted values, and the rotations that lower it.

Learned-Miller and Fisher, "ICA using spacings estimates of entropy", JMLR 4, 2003.
"""

from collections.abc import Callable
from functools import partial
from math import isqrt
from typing import Any

import numpy as np

from .._core.base import Ambiguity, Solution
from .._core.samples import Samples
from .._core.threads import for_each
from .fixed_point import Step, approach
from .identifiability import gaussian_outputs
from .nonlinearities import rational_tanh
from .pair_sweeps import sweep_pairs
from .start import starting_rotation

_SMOOTHING = 0.175  # the deviation of the noise on a copy
_N_COARSE_ANGLES = 16
_COARSE_STEP = np.pi / 2 / _N_COARSE_ANGLES
_SMALLEST_SPACING = 1e-5  # ties, as in digital silence, differ by float32 rounding at most
_LEAST_GAIN = 0.5  # nats over the whole sample: what a fitted angle gains by chance
_N_GAUSSIAN_DRAWS = 32
_ROUGHNESS = 1.3  # a search finds greater extremes in spacings than in a smooth contrast


def minimise_entropies(
    white: Samples,
    start: np.ndarray | None,
    n_copies: int,
    random_state: Any,
    tol: float,
    max_iter: int,
) -> Solution:
    """Rotate pairs of outputs until none can lower the sum of its two entropies."""
    if start is None:
        start = approach(white, rational_tanh, starting_rotation(white))
    points = start.astype("f") @ white.to_numpy()
    # With signs that the data decide, the same sources get the same noise however they are mixed.
    signs = np.copysign(1, np.vecdot(points * points, points))[:, None]
    points *= signs
    span = isqrt(len(white))
    if n_copies > 1:
        points = _noisy_copies(points, n_copies, random_state)
    search = partial(_best_angle, span=span, tol=tol, least_gain=_LEAST_GAIN / len(white))
    angles = partial(_search_pairs, search, points)
    solution = sweep_pairs(angles, np.eye(len(start)), 0, max_iter)
    W = solution.unmixing @ (signs * start)
    return solution._replace(unmixing=W, ambiguity=_gaussian_entropies(white, W, span))


def _noisy_copies(points: np.ndarray, n_copies: int, random_state: Any) -> np.ndarray:
    rng = np.random.default_rng(0 if random_state is None else random_state)
    copies = rng.standard_normal((len(points), n_copies, points.shape[1]), dtype=np.float32)
    copies *= _SMOOTHING
    copies += points[:, None]
    return copies.reshape(len(points), -1)


def _entropies(outputs: np.ndarray, span: int) -> np.ndarray:
    """Return the entropy of each row, less a constant. The rows are sorted in place."""
    outputs.sort()
    spacings = outputs[:, span:] - outputs[:, :-span]
    spacings += _SMALLEST_SPACING
    return np.log(spacings, out=spacings).mean(axis=1, dtype=float)


def _search_pairs(
    search: Callable[[np.ndarray], float],
    points: np.ndarray,
    W: np.ndarray,
    p: np.ndarray,
    q: np.ndarray,
) -> np.ndarray:
    angles: list[float] = []
    for_each(
        lambda rows: search(rows @ points),
        list(np.stack([W[p], W[q]], axis=1).astype("f")),
        angles.append,
    )
    return np.array(angles)


def _best_angle(pair: np.ndarray, span: int, tol: float, least_gain: float) -> float:
    """Search a coarse grid, then halve the step around the best angle until it is below `tol`."""

    def entropy(angle: float) -> float:
        cosine, sine = np.cos(angle), np.sin(angle)
        return _entropies(np.array([[cosine, sine], [-sine, cosine]], "f") @ pair, span).sum()

    half = _N_COARSE_ANGLES // 2
    tried = {i * _COARSE_STEP: entropy(i * _COARSE_STEP) for i in range(-half, half)}
    best, step = min(tried, key=tried.__getitem__), _COARSE_STEP
    while step > max(tol, 1e-7):
        step /= 2
        tried |= {angle: entropy(angle) for angle in (best - step, best + step)}
        best = min(tried, key=tried.__getitem__)
    return best if tried[0] - tried[best] > least_gain else 0.0


def _gaussian_entropies(white: Samples, W: np.ndarray, span: int) -> Ambiguity | None:
    """Find outputs whose entropy is within the estimate's own noise of a Gaussian's."""
    rng = np.random.default_rng(0)
    draws = (rng.standard_normal((1, len(white)), np.float32) for _ in range(_N_GAUSSIAN_DRAWS))
    gaussian = np.concatenate([_entropies(draw / draw.std(), span) for draw in draws])
    deficit = gaussian.mean() - _entropies(W.astype("f") @ white.to_numpy(), span)
    # The test takes the standard error of τ to be 2 √(γ / T).
    gamma = np.full(len(W), (_ROUGHNESS * gaussian.std()) ** 2 * len(white) / 4)
    return gaussian_outputs(white, W, Step(W, np.maximum(deficit, 0), gamma))
