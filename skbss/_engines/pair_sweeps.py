"""Jacobi sweeps over pairs of outputs, for any rule that gives a pair its angle."""

from collections.abc import Callable

import numpy as np

from .._core.base import Solution
from .._core.progress import report_step
from .jacobi import _rounds

PairAngles = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""``angles(W, p, q)`` returns the θ by which each row ``W[p]`` should turn towards ``W[q]``."""


def sweep_pairs(
    angles: PairAngles,
    W: np.ndarray,
    tol: float,
    max_iter: int,
    between_sweeps: Callable[[np.ndarray], np.ndarray] = lambda W: W,
) -> Solution:
    """Rotate pairs of rows, disjoint pairs together, until a sweep finds no angle above `tol`.

    Smaller angles are not applied, so a pair whose rows have not moved since need not be asked
    again. `between_sweeps` may move W nearer to the solution by cheaper means.
    """
    n = len(W)
    W, settled = W.copy(), np.eye(n, dtype=bool)
    for n_iter in range(1, max_iter + 1):
        if n_iter > 1 and not np.array_equal(nearer := between_sweeps(W), W):
            W, settled = nearer, np.eye(n, dtype=bool)
        largest = 0.0
        for seats in _rounds(n):
            pairs = seats[: n - n % 2].reshape(-1, 2)
            p, q = pairs[~settled[pairs[:, 0], pairs[:, 1]]].T
            if not len(p):
                continue
            theta = angles(W, p, q)
            settled[p, q] = settled[q, p] = True
            largest = max(largest, np.abs(theta).max())
            turns = np.abs(theta) > tol
            p, q, theta = p[turns], q[turns], theta[turns, None]
            cosine, sine = np.cos(theta), np.sin(theta)
            W[p], W[q] = cosine * W[p] + sine * W[q], cosine * W[q] - sine * W[p]
            settled[p] = settled[q] = settled[:, p] = settled[:, q] = False
        report_step(largest)
        np.fill_diagonal(settled, True)
        if settled.all():
            return Solution(W, n_iter)
    return Solution(W, max_iter, converged=False)
