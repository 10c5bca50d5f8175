"""Entropy from the spacings of sorted values, and the rotations that lower it.

Learned-Miller and Fisher, "ICA using spacings estimates of entropy", JMLR 4, 2003.
"""

from functools import cache, partial
from math import isqrt
from typing import Any

import numpy as np

from .._core.base import Ambiguity, Solution
from .._core.progress import report_step
from .._core.samples import Samples
from .._core.threads import for_each
from .fixed_point import Step, approach
from .identifiability import gaussian_outputs
from .jacobi import rotated, round_robin
from .nonlinearities import rational_tanh
from .start import starting_rotation

_SMOOTHING = 0.175  # the deviation of the noise on a copy
_COARSE_STEP = np.pi / 32
_COARSE_ANGLES = (np.arange(-8, 8) * _COARSE_STEP).tolist()
_SMALLEST_SPACING = 1e-5  # ties, as in digital silence, differ by float32 rounding at most
_COARSE_THINNING = 8
_FEWEST_COARSE_POINTS = 4096
_N_GAUSSIAN_DRAWS = 32
_WIDER_EXTREMES = 1.3  # a search finds greater extremes in spacings than in a smooth contrast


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
    solution = _sweep(points, span, tol, max_iter)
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


def _roughness(size: int, span: int) -> float:
    """Return what a search over angles gains by chance: about two deviations of an estimate."""
    return 1.5 / (size * span) ** 0.5


def _sweep(points: np.ndarray, span: int, tol: float, max_iter: int) -> Solution:
    """Rotate pairs of rows, disjoint pairs together, until all pairs are settled.

    A search settles its pair. A rotation unsettles the other pairs of its two rows, unless its
    gain is within the roughness of the estimate.
    """
    n, size = points.shape
    roughness = _roughness(size, span)
    n_few = max(size // _COARSE_THINNING, _FEWEST_COARSE_POINTS)
    few = Samples(points, "float32").spread(n_few).to_numpy()
    W, settled = np.eye(n), np.eye(n, dtype=bool)

    def search(rows: np.ndarray) -> tuple[float, float]:
        guess = _coarse_angle(rows @ few, span)
        return _fine_angle(rows @ points, span, guess, tol, roughness / 4)

    for n_iter in range(1, max_iter + 1):
        largest = 0.0
        for seats in round_robin(n):
            pairs = seats[: n - n % 2].reshape(-1, 2)
            pairs = pairs[~settled[pairs[:, 0], pairs[:, 1]]]
            if not len(pairs):
                continue
            found: list[tuple[float, float]] = []
            for_each(search, list(W[pairs].astype("f")), found.append)
            (p, q), (angles, gains) = pairs.T, np.transpose(found)
            W, largest = rotated(W, p, q, angles), max(largest, np.abs(angles).max())
            moved = pairs[gains > roughness].ravel()
            settled[moved] = settled[:, moved] = False
            settled[p, q] = settled[q, p] = settled[moved, moved] = True
        report_step(largest)
        if settled.all():
            return Solution(W, n_iter)
    return Solution(W, max_iter, converged=False)


def _entropy_at(pair: np.ndarray, span: int, angle: float) -> float:
    cosine, sine = np.cos(angle), np.sin(angle)
    return _entropies(np.array([[cosine, sine], [-sine, cosine]], "f") @ pair, span).sum()


def _coarse_angle(pair: np.ndarray, span: int) -> float:
    return min(_COARSE_ANGLES, key=partial(_entropy_at, pair, span))


def _fine_angle(
    pair: np.ndarray, span: int, guess: float, tol: float, flat: float
) -> tuple[float, float]:
    """Return the best angle near zero or `guess`, and its gain.

    The step is halved until it is below `tol`, or changes the entropy by less than `flat`.
    """
    entropy = cache(partial(_entropy_at, pair, span))
    best, step = min(0.0, guess, key=entropy), _COARSE_STEP
    while step > max(tol, 1e-7):
        step /= 2
        tried = best, best - step, best + step
        best = min(tried, key=entropy)
        if max(map(entropy, tried)) - entropy(best) < flat:
            break
    return best, entropy(0.0) - entropy(best)


def _gaussian_entropies(white: Samples, W: np.ndarray, span: int) -> Ambiguity | None:
    """Find outputs whose entropy is within the estimate's own noise of a Gaussian's."""
    rng, n_samples = np.random.default_rng(0), len(white)
    entropies = _entropies(W.astype("f") @ white.to_numpy(), span)

    def draw() -> float:
        values = rng.standard_normal((1, n_samples), np.float32)
        return _entropies(values / values.std(), span)[0]

    def near(gaussian: float, deviation: float) -> Ambiguity | None:
        # The test takes the standard error of τ to be 2 √(γ / T).
        gamma = np.full(len(W), (_WIDER_EXTREMES * deviation) ** 2 * n_samples / 4)
        return gaussian_outputs(white, W, Step(W, np.maximum(gaussian - entropies, 0), gamma))

    if near(draw(), 2 * _roughness(n_samples, span)) is None:  # clear without the other draws
        return None
    draws = np.array([draw() for _ in range(_N_GAUSSIAN_DRAWS)])
    return near(draws.mean(), draws.std())
