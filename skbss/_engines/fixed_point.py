"""The FastICA iteration, W ← E[g(y) zᵀ] − diag(E[g′(y)]) W.

Hyvärinen, "Fast and robust fixed-point algorithms for independent component analysis",
IEEE TNN 10(3), 1999. All solvers stop when a plain step moves each row by 1 − |cos| < tol.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.base import Solution
from .._core.progress import report_step
from .._core.samples import Array, Samples, namespace
from .._core.whitening import White
from .nonlinearities import Nonlinearity
from .saddles import solve_past_saddles
from .start import coarse_samples, first_rotation, polar, unit_phases, unit_rows

_SINGLE_PRECISION_TOL = 1e-10
_COARSE_TOL = 1e-3
_COARSE_ITERATIONS = 30
_PLAIN_ITERATIONS = 8
_MOMENTUM = 0.8


class Step(NamedTuple):
    """One evaluation of the iteration."""

    rows: np.ndarray  # the new W, before normalisation
    tau: np.ndarray  # E[y g] − E[g′], which is zero for a Gaussian output
    gamma: np.ndarray  # E[g²] − E[y g]²

    @property
    def variance(self) -> np.ndarray:
        """The one-unit estimator's interference-to-signal ratio, times the number of samples."""
        return np.maximum(self.gamma, 1e-12) / np.maximum(self.tau**2, 1e-24)


class Refitted(NamedTuple):
    """A nonlinearity that is fitted to each output anew in every iteration."""

    step: Callable[[Samples, np.ndarray], Step]  # fits it at unit rows W, then evaluates there


def step(white: Samples, W: np.ndarray, nonlinearity: Nonlinearity | Refitted) -> Step:
    """Evaluate the iteration at unit rows W."""
    if isinstance(nonlinearity, Refitted):
        return nonlinearity.step(white, W)
    return step_from_means(W, *white.mean(_step_sums, W, nonlinearity))


def step_from_means(
    W: np.ndarray, correlation: np.ndarray, slope: np.ndarray, power: np.ndarray
) -> Step:
    """Form the step from E[g(y) zᵀ], E[g′(y)] and E[g(y)²]."""
    mu = np.vecdot(correlation, W)
    return Step(correlation - slope[:, None] * W, mu - slope, power - mu * mu)


def _step_sums(block: Array, W: Array, nonlinearity: Nonlinearity) -> tuple[Array, Array, Array]:
    g, slope = nonlinearity(W @ block)
    return g @ block.T, slope, namespace(g).vecdot(g, g)


def symmetric(
    white: White, nonlinearity: Nonlinearity | Refitted, tol: float, W: np.ndarray, max_iter: int
) -> Solution:
    """Update all rows together, and orthogonalise them symmetrically."""
    return _converge(white, nonlinearity, polar, tol, W, max_iter)


def approach(coarse: Samples, nonlinearity: Nonlinearity | Refitted, W: np.ndarray) -> np.ndarray:
    """Get near the symmetric solution on a subset of the samples."""
    return _iterate(coarse, nonlinearity, polar, _COARSE_TOL, W, _COARSE_ITERATIONS).unmixing


def search(
    white: White,
    nonlinearity: Nonlinearity,
    tol: float,
    max_iter: int,
    random_state: Any,
    start: np.ndarray | None = None,
) -> Solution:
    """Run the symmetric iteration past any saddle; without a `start`, on a subset first."""
    coarse = coarse_samples(white.fast)
    if start is None:
        start = first_rotation(
            white, random_state, coarse, lambda subset, W: approach(subset, nonlinearity, W)
        )
    solve = partial(symmetric, white, nonlinearity, tol)
    return solve_past_saddles(solve, white.fast, coarse, start, max_iter)[0]


def search_by_deflation(
    white: White,
    nonlinearity: Nonlinearity,
    tol: float,
    max_iter: int,
    random_state: Any,
    start: np.ndarray | None = None,
) -> Solution:
    """Run the deflation past any saddle.

    The result depends on the start, which a subset would tie to the order of the rows.
    """
    if start is None:
        start = first_rotation(white, random_state)
    solve = partial(_deflation, white, nonlinearity, tol)
    return solve_past_saddles(solve, white.fast, None, start, max_iter)[0]


def _deflation(
    white: White, nonlinearity: Nonlinearity, tol: float, W: np.ndarray, max_iter: int
) -> Solution:
    """Find one row after another, each orthogonal to those before. Count the longest search."""
    found, n_iter, converged = W[:0], 1, True
    for start in W[:, None, :]:
        normalise = partial(_deflate, np.linalg.svd(found)[2][len(found) :])
        row = _converge(white, nonlinearity, normalise, tol, normalise(start), max_iter)
        found = np.concatenate([found, row.unmixing])
        n_iter, converged = max(n_iter, row.n_iter), converged and row.converged
    return Solution(found, n_iter, converged, last_step=step(white.fast, found, nonlinearity))


def _deflate(complement: np.ndarray, row: np.ndarray) -> np.ndarray:
    coordinates = row @ complement.T
    return unit_rows(coordinates) @ complement if coordinates.any() else complement[:1]


def _converge(
    white: White,
    nonlinearity: Nonlinearity | Refitted,
    normalise: Callable[[np.ndarray], np.ndarray],
    tol: float,
    W: np.ndarray,
    max_iter: int,
) -> Solution:
    fast_tol = max(tol, _SINGLE_PRECISION_TOL)
    first = _iterate(white.fast, nonlinearity, normalise, fast_tol, W, max_iter)
    if tol == fast_tol:
        return first
    W, max_iter = first.unmixing, max_iter - first.n_iter
    last = _iterate(white.exact, nonlinearity, normalise, tol, W, max_iter)
    return last._replace(n_iter=first.n_iter + last.n_iter)


def _iterate(
    white: Samples,
    nonlinearity: Nonlinearity | Refitted,
    normalise: Callable[[np.ndarray], np.ndarray],
    tol: float,
    W: np.ndarray,
    max_iter: int,
) -> Solution:
    pace, tol = Pace(), max(tol, 1e-28)
    for n_iter in range(1, max_iter + 1):
        last = step(white, W, nonlinearity)
        target = normalise(last.rows)
        target *= unit_phases(np.vecdot(target, W))[:, None]
        move = target - W
        report_step(change := _change(move))
        # In a crawl, a short step does not mean that the end is near. The momentum must die too.
        if change <= tol and (pace.is_plain or _change(pace.velocity) <= tol):
            return Solution(target, n_iter, last_step=last)
        move = pace.adjust(move)
        W = target if pace.is_plain else normalise(W + move)
    return Solution(W, max_iter, converged=False, last_step=step(white, W, nonlinearity))


class Pace:
    """Takes the first moves as they are, which is quickest where the model holds.

    On real data an iteration crawls or cycles. Momentum cures the first and damping the second,
    and neither moves a fixed point.
    """

    def __init__(self) -> None:
        self.is_plain = True
        self._n_moves, self._streak, self._rate = 0, 0, 1.0

    def adjust(self, move: np.ndarray) -> np.ndarray:
        """Return the move to make in place of this one."""
        self._n_moves += 1
        self.is_plain = self._n_moves <= _PLAIN_ITERATIONS
        if self.is_plain:
            self._last_move, self.velocity = move, np.zeros(move.shape, move.dtype)
            return move
        turns_back, self._last_move = reverses(move, self._last_move), move
        self._rate = max(self._rate / 2, 1 / 64) if turns_back else min(self._rate * 1.1, 1)
        self._streak = self._streak + 1 if np.vdot(move, self.velocity).real > 0 else 0
        momentum = min(self._streak / (self._streak + 1), _MOMENTUM)
        self.velocity = self._rate * move + momentum * self.velocity
        return self.velocity


def reverses(move: np.ndarray, last: np.ndarray) -> bool:
    """Tell whether a move turns back on the last one, as in a cycle."""
    return bool(np.vdot(move, last).real < -np.linalg.norm(move) * np.linalg.norm(last) / 2)


def _change(move: np.ndarray) -> float:
    """Return the largest 1 − |cos| of a move between unit rows, without its cancellation."""
    return np.vecdot(move, move).real.max() / 2


def one_unit(
    white: Samples,
    nonlinearity: Nonlinearity | Refitted,
    start: np.ndarray,
    tol: float,
    max_iter: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Iterate each row on its own. Return the rows and their `Step.variance`.

    The variance is NaN for a row that strayed from its start, as it is then after another source.
    """
    W, variance = start.copy(), np.full(len(start), np.nan)
    active = np.arange(len(W))
    for _ in range(max_iter):
        result = step(white, W[active], nonlinearity)
        rows = unit_rows(result.rows)
        moving = 1 - np.abs(np.vecdot(rows, W[active])) > tol
        near = np.abs(np.vecdot(rows, start[active])) > 0.9
        W[active], variance[active] = rows, np.where(near, result.variance, np.nan)
        active = active[moving & near]
        if not len(active):
            break
    return W, variance
