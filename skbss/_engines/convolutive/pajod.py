"""Partial joint diagonalisation of the cumulant matrices of a stack."""

import numpy as np
from scipy.linalg import null_space

from ..._core.base import Solution
from ..._core.progress import report_step
from ..._core.samples import Samples
from ..cumulants import cumulant_matrices
from ..jacobi import plane_rotations, principal_axes
from ..start import inverse_root, polar, unit_rows
from .fir import Separation, affordable_depth, as_taps, filtered, stack_covariance
from .paraunitary import fit_with_length, repeats, unexplored

LARGEST_STACK = 48
_TAP_PRICE = 4.0  # its taps are noisier than those of the kurtoses alone
_ROUGH = 1e-2
_FIRST_STACK = 16
_DEFAULT_STACK = 32


def diagonalise_partially(
    white: Samples, length: int | None, tol: float, max_iter: int
) -> Separation:
    """Separate data that is white in space and time."""
    n = white.n_channels

    def solve(depth: int, start: np.ndarray | None) -> Solution:
        values, vectors = np.linalg.eigh(stack_covariance(white, depth))
        whitener = inverse_root(np.maximum(values, 1e-6), vectors)
        matrices = cumulant_matrices(filtered(white, as_taps(whitener, n)))
        solution = _distinct_rows(matrices, start, n, tol, max_iter)
        return solution._replace(unmixing=unit_rows(solution.unmixing @ whitener))

    most = affordable_depth(white, _DEFAULT_STACK // n, 100 * n)
    return fit_with_length(white, solve, length, max(_FIRST_STACK // n, 5), most, _TAP_PRICE)


def _distinct_rows(
    matrices: np.ndarray, start: np.ndarray | None, n: int, tol: float, max_iter: int
) -> Solution:
    """Find n rows that are n sources.

    The contrast is as content with one source at two delays. So after each search the repeats are
    dropped, and the next goes on without the delays of the rows that stay.
    """
    rows = np.empty((0, matrices.shape[1])) if start is None else _without_repeats(start, n)
    while len(rows) < n:
        n_kept = len(rows)
        rows = polar(rows)
        rest = null_space(rows).T
        fresh = polar(unexplored(rows, n, n - n_kept) @ rest.T) @ rest
        fresh = principal_axes(fresh @ matrices @ fresh.T)[::-1] @ fresh
        found = _sweeps(
            matrices, np.concatenate([rows, fresh]), n, n_kept, max(tol, _ROUGH), max_iter
        )
        rows = _without_repeats(found.unmixing, n)
        if len(rows) <= n_kept:
            rows = found.unmixing
    rows = polar(rows)
    solution = _sweeps(matrices, np.concatenate([rows, null_space(rows).T]), n, n, tol, max_iter)
    # A Gaussian source gives its row no peak to stay on.
    slid = [repeats(row, np.delete(rows, i, axis=0), n) for i, row in enumerate(solution.unmixing)]
    return solution._replace(unmixing=np.where(np.c_[slid], rows, solution.unmixing))


def _without_repeats(rows: np.ndarray, n: int) -> np.ndarray:
    kept = rows[:0]
    for row in rows:
        if not repeats(row, kept, n):
            kept = np.concatenate([kept, row[None]])
    return kept


def _sweeps(
    matrices: np.ndarray, basis: np.ndarray, n: int, n_kept: int, tol: float, max_iter: int
) -> Solution:
    """Rotate the basis until the first n diagonal entries of the matrices are largest."""
    W = basis.copy()
    turned = np.ascontiguousarray((W @ matrices @ W.T).transpose(1, 2, 0))
    for n_iter in range(1, max_iter + 1):
        change = 0.0
        for p in range(n):
            for q in range(p + 1, len(W)):
                own, other, coupling = turned[p, p], turned[q, q], turned[p, q]
                if q < n:
                    (cosine,), (sine,) = plane_rotations((own - other)[None], coupling[None])
                else:
                    cosine, sine = _one_sided_rotation(own, other, coupling, nearest=p < n_kept)
                change = max(change, abs(sine))
                if abs(sine) > tol:
                    rotation = np.array([[cosine, sine], [-sine, cosine]])
                    pair = slice(p, q + 1, q - p)
                    W[pair] = rotation @ W[pair]
                    turned[:, pair] = rotation @ turned[:, pair]
                    turned[pair] = (rotation @ turned[pair].reshape(2, -1)).reshape(2, len(W), -1)
        report_step(change)
        if change <= tol:
            return Solution(W[:n], n_iter)
    return Solution(W[:n], max_iter, converged=False)


def _one_sided_rotation(
    own: np.ndarray, other: np.ndarray, coupling: np.ndarray, nearest: bool
) -> tuple[float, float]:
    """Maximise Σ (M_pp cos²θ + 2 M_pq cos θ sin θ + M_qq sin²θ)², or find its `nearest` peak."""
    parts = np.array([own, 2 * coupling, other])
    (aa, ab, ac), (_, bb, bc), (_, _, cc) = (parts @ parts.T).tolist()
    # With t = tan θ, that is this quartic over (1 + t²)², whose slope is zero at another's roots.
    c4, c3, c2, c1, c0 = cc, 2 * bc, bb + 2 * ac, 2 * ab, aa
    roots = np.roots([-c3, 4 * c4 - 2 * c2, 3 * (c3 - c1), 2 * c2 - 4 * c0, c1]).tolist()
    tangents = [root.real for root in roots if abs(root.imag) < 1e-9]
    if nearest:
        tangent = min((t for t in tangents if t * c1 > 0), key=abs, default=0.0)
    else:
        tangent = max(
            [*tangents, 0.0],
            key=lambda t: ((((c4 * t + c3) * t + c2) * t + c1) * t + c0) / (1 + t * t) ** 2,
        )
    cosine = 1 / np.hypot(1, tangent)
    return cosine, tangent * cosine
