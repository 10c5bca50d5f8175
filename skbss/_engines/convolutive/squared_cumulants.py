"""Lossless FIR filters that maximise the sum of their outputs' squared kurtoses."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..._core.base import Solution
from ..._core.progress import report_step
from ..._core.samples import Samples
from ..start import fobi_rotation, unit_rows
from .fir import Separation, affordable_depth, as_rows, as_taps, excerpt, shifts
from .paraunitary import fit_with_length, kurtosis_gradient, nearest_lossless, repeats, unexplored

LONGEST_GIVEN = 256
_FIRST_LENGTH = 24
_LONGEST = 96
_TAP_PRICE = 2.0  # Akaike's
_ROUGH = 1e-2
_ROUGH_ITERATIONS = 60
_ROUGH_ROWS = 2**16
_N_STARTS = 4


def maximise_squared_cumulants(
    white: Samples, length: int | None, tol: float, max_iter: int
) -> Separation:
    """Separate data that is white in space and time."""
    n = white.n_channels

    def solve(depth: int, start: np.ndarray | None) -> Solution:
        rows = start
        if rows is None:
            rows = _one_by_one(excerpt(white, max(_ROUGH_ROWS, len(white) // 8)), depth)
        return _ascend(white, _lossless(rows, n), partial(_lossless, n=n), tol, max_iter)

    most = affordable_depth(white, _LONGEST, 100 * n)
    return fit_with_length(white, solve, length, _FIRST_LENGTH, most, _TAP_PRICE)


def _one_by_one(white: Samples, depth: int) -> np.ndarray:
    """Extract each source among the filters that the earlier ones leave.

    A joint search from the start could settle on one order of the sources in some frequency bands
    and on another in the rest.
    """
    n = white.n_channels
    middle = range(depth // 2, depth // 2 + 1)
    impulses = shifts(fobi_rotation(white)[None], middle, depth)
    rows = np.empty((0, n * depth))
    for _ in range(n):
        basis = unexplored(rows, n, 1)
        within = partial(_within, basis=basis)
        starts = np.concatenate([impulses @ basis.T @ basis, 1e-3 * basis[:1]])
        starts = unit_rows(starts[np.argsort(-np.linalg.norm(starts, axis=1))[: min(n, _N_STARTS)]])
        found = [_ascend(white, s[None], within, _ROUGH, _ROUGH_ITERATIONS)[0] for s in starts]
        row = max(found, key=lambda each: abs(kurtosis_gradient(white, each)[1][0]))
        free = _ascend(white, row, unit_rows, _ROUGH, _ROUGH_ITERATIONS).unmixing
        rows = np.concatenate([rows, row if repeats(free[0], rows, n) else free])
    return rows


def _within(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return unit_rows(rows @ basis.T @ basis)


def _lossless(rows: np.ndarray, n: int) -> np.ndarray:
    return unit_rows(as_rows(nearest_lossless(as_taps(rows, n))))


def _ascend(
    white: Samples,
    rows: np.ndarray,
    constrain: Callable[[np.ndarray], np.ndarray],
    tol: float,
    max_iter: int,
) -> Solution:
    """Replace the rows by the contrast's gradient, and keep more of them while that overshoots."""
    inertia, last = 0.02, np.zeros_like(rows)
    for n_iter in range(1, max_iter + 1):
        gradient, kurtosis, _ = kurtosis_gradient(white, rows)
        largest = np.max(kurtosis**2) + 1e-300
        moved = constrain(kurtosis[:, None] * gradient / largest + inertia * rows)
        # Which filter a Gaussian source comes out through is arbitrary, and never settles.
        move = (moved - rows) * np.abs(kurtosis)[:, None] / np.sqrt(largest)
        report_step(change := np.abs(move).max() * (1 + inertia))
        if change <= tol:
            return Solution(moved, n_iter)
        if np.vdot(move, last) < -0.5 * np.vdot(last, last):
            inertia = 2 * inertia + 0.2
        rows, last = moved, move
    return Solution(rows, max_iter, converged=False)
