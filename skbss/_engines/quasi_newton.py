"""Preconditioned L-BFGS with relative updates, W ← exp(D) W.

Ablin, Cardoso and Gramfort, "Faster independent component analysis by preconditioning with
Hessian approximations", IEEE TSP 66(15), 2018.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.base import Solution
from .._core.progress import report_step

_MEMORY = 12
_TRIALS = 10
_MAX_STEP = 1.0  # the largest entry of D; the curvature says nothing about steps beyond it


class Point(NamedTuple):
    """An objective at one matrix."""

    loss: float
    noise: float  # the rounding error of the loss
    gradient: np.ndarray  # with respect to D
    precondition: Callable[[np.ndarray], np.ndarray]  # the approximate inverse Hessian
    error: float  # compared with `tol`
    # An objective that adapts to the data does so here, between steps: it returns the point under
    # its new form, or None if nothing changed.
    adapt: Callable[[], "Point | None"] = lambda: None
    least_step: float = 0.0  # a shorter one is lost when W is rounded for the evaluation


def relative_move(W: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Apply the Cayley transform, which agrees with expm to second order.

    An antisymmetric step is then an exact rotation. That keeps an orthogonal W orthogonal, and
    lets any other W follow the narrow valleys of its loss, which run along rotations.
    """
    return 2 * np.linalg.solve(np.eye(len(W)) - step / 2, W) - W


class QuasiNewton:
    """A minimiser that keeps its memory of the curvature from one call to the next.

    `move` applies a step, for parameters other than a plain W. A `resolution` above zero suits
    a loss with kinks, whose gradient need not vanish: finding no step longer than it that lowers
    the loss then counts as convergence.
    """

    def __init__(
        self,
        move: Callable[[np.ndarray, np.ndarray], np.ndarray] = relative_move,
        resolution: float = 0.0,
    ) -> None:
        self._move, self._resolution = move, resolution
        self._memory: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)

    def minimise(
        self, evaluate: Callable[[np.ndarray], Point], W: np.ndarray, tol: float, max_iter: int
    ) -> Solution:
        """Descend until the error is below `tol`, or no step lowers the loss."""
        point = evaluate(W)
        for n_iter in range(max_iter + 1):
            if (adapted := point.adapt()) is not None:
                point = adapted
                self._memory.clear()
            report_step(point.error)
            if point.error <= tol or n_iter == max_iter:
                break
            found = self._line_search(evaluate, W, point)
            if found is None and self._memory:
                self._memory.clear()
                found = self._line_search(evaluate, W, point)
            # An error that a step leaves exactly as it was is the rounding of the evaluation.
            if found is None or (point.least_step and found[1].error == point.error):
                return Solution(W, n_iter, self._resolution > 0)
            W, point = found
        return Solution(W, n_iter, point.error <= tol)

    def _direction(self, point: Point) -> np.ndarray:
        direction = -point.gradient
        weights = []
        for step, change, product in reversed(self._memory):
            weights.append(_inner(step, direction) / product)
            direction = direction - weights[-1] * change
        direction = point.precondition(direction)
        if self._memory:
            step, change, product = self._memory[-1]
            direction *= product / _inner(change, point.precondition(change))
        for (step, change, product), weight in zip(self._memory, reversed(weights), strict=True):
            direction = direction + (weight - _inner(change, direction) / product) * step
        return direction

    def _line_search(
        self, evaluate: Callable[[np.ndarray], Point], W: np.ndarray, point: Point
    ) -> tuple[np.ndarray, Point] | None:
        step = self._direction(point)
        step /= max(np.abs(step).max() / _MAX_STEP, 1)
        for _ in range(_TRIALS):
            if np.abs(step).max() < max(self._resolution, point.least_step):
                break
            moved = self._move(W, step)
            new = evaluate(moved)
            slope, fall = -_inner(step, point.gradient), point.loss - new.loss
            if abs(fall) < point.noise:
                # The loss runs out of digits long before the gradient does: trapezoid rule.
                fall = (slope - _inner(step, new.gradient)) / 2
            if fall > 0:
                change = new.gradient - point.gradient
                if (product := _inner(step, change)) > 0:
                    self._memory.append((step, change, product))
                return moved, new
            if slope <= 0:
                break
            step = step * max(0.1, slope / (2 * (slope - fall)))  # to the parabola's lowest point
        return None


def solve_pairs(curvature: np.ndarray, gradient: np.ndarray, floor: float) -> np.ndarray:
    """Solve ``[[h_kl, 1], [1, h_lk]] @ (D_kl, D_lk) = (G_kl, G_lk)`` for each pair k ≠ l.

    Each block is first shifted until its smaller eigenvalue is its absolute value, or `floor` if
    that is more. The diagonal is ``G_kk / (h_kk + 1)``.
    """
    h = curvature
    smallest = (h + h.T - np.sqrt((h - h.T) ** 2 + 4)) / 2
    h = h + np.maximum(np.maximum(floor, -smallest) - smallest, 0)
    step = (h.T * gradient - gradient.conj().T) / (h * h.T - 1)
    np.fill_diagonal(step, gradient.diagonal() / (np.maximum(curvature.diagonal(), 0) + 1))
    return step


def _inner(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a, b).real)
