"""The saddle-point test: two outputs that are the sum and the difference of two sources.

Koldovský, Tichavský and Oja, "Efficient variant of algorithm FastICA", IEEE TNN 17(5), 2006.
Testing every pair costs n² passes, so only pairs that show dependence are tested.
"""

from collections.abc import Callable

import numpy as np

from .._core.base import Solution
from .._core.samples import Array, Samples, namespace, row_sums
from .dependence import dependent_outputs, find_dependence, may_share_skew
from .start import unit_rows, worst_match

_GAUSSIAN_CONTRAST = 0.412755  # E[y² / (1 + |y|)] for a standard normal y
_GAUSSIAN_SPREAD = 0.1  # the deviation of its estimate at unit variance, times √n_samples
_MAX_ROUNDS = 5
_EXCLUSION = -0.06  # a covariance of tanh² a and b²; a third of that of a sine and a cosine

Contrast = Callable[[Samples, np.ndarray], np.ndarray]
"""How far from Gaussian each row's output is, scaled so that noise gives about 1 / n_samples."""


def _contrast(white: Samples, W: np.ndarray) -> np.ndarray:
    (moment,) = white.mean(_contrast_sums, unit_rows(W), row_size=len(W))
    return ((moment - _GAUSSIAN_CONTRAST) / _GAUSSIAN_SPREAD) ** 2


def _contrast_sums(block: Array, W: Array) -> tuple[Array]:
    xp = namespace(block)
    size = xp.abs(W @ block)
    return (xp.vecdot(size, size / (1 + size)),)


def solve_past_saddles(
    solve: Callable[[np.ndarray, int], Solution],
    white: Samples,
    coarse: Samples | None,
    W: np.ndarray,
    max_iter: int,
    contrast: Contrast = _contrast,
) -> tuple[Solution, np.ndarray]:
    """Call ``solve(W, max_iter)``, and again from any better point that the test finds.

    Also return the rows that are clearly mixtures, but to which the solver comes back. Rows that
    are still plainly dependent are the solution's ambiguity.
    """
    solution = solve(W, max_iter)
    probe, stuck = coarse or white, np.empty(0, dtype=int)

    def again_from(start: np.ndarray) -> Solution:
        again = solve(start, max_iter - solution.n_iter)
        return again._replace(n_iter=solution.n_iter + again.n_iter)

    for _ in range(_MAX_ROUNDS):
        if not solution.converged:
            return solution, stuck
        cross, power, mu, cross_skew, fourth = probe.mean(_sums, unit_rows(solution.unmixing))
        cross -= power[:, None]
        stability = 1 - power - mu  # negative for a sub-Gaussian output
        pairs = _dependent_pairs(cross, stability)
        turned, clear = _turn_saddles(white, solution.unmixing, pairs, contrast)
        if turned is None:
            break
        again = again_from(turned)
        if not again.converged and len(clear):
            return again, stuck
        before, after = (contrast(white, s.unmixing).sum() for s in (solution, again))
        moved = worst_match(unit_rows(again.unmixing), unit_rows(solution.unmixing)) < 0.99
        if not (again.converged and moved and after > before):
            solution, stuck = solution._replace(n_iter=again.n_iter), clear
            break
        solution = again

    may_exclude = cross[stability < 0].min(initial=0) < _EXCLUSION
    if not (may_exclude or may_share_skew(cross_skew, fourth, len(probe))):
        return solution, stuck
    mixed, turned = find_dependence(white, solution.unmixing)
    # On skewed sources, an even contrast also has false optima that no 45° turn leaves.
    if turned is not None:
        again = again_from(turned)
        if again.converged and dependent_outputs(white, again.unmixing) is None:
            return again, stuck[:0]
        solution = solution._replace(n_iter=again.n_iter)
    return solution.doubting(mixed), stuck


def _turn_saddles(
    white: Samples, W: np.ndarray, pairs: tuple[np.ndarray, np.ndarray], contrast: Contrast
) -> tuple[np.ndarray | None, np.ndarray]:
    """Turn by 45° the pairs that gain from it. Also name the rows of those that gain greatly."""
    first, second = pairs
    if not len(first):
        return None, first
    lengths = np.sqrt(np.vecdot(W, W))[:, None]
    rows = W / lengths
    turned = unit_rows(np.stack([rows[first] + rows[second], rows[first] - rows[second]]))
    contrasts = contrast(white, np.concatenate([rows, *turned]))
    before = contrasts[first] + contrasts[second]
    after = contrasts[len(W) :].reshape(2, -1).sum(axis=0)
    noise = 1 / len(white)

    free = np.ones(len(W), dtype=bool)
    clear = []
    for pair in np.argsort(before - after):
        members = [first[pair], second[pair]]
        if after[pair] > before[pair] + noise and free[members].all():
            rows[members], free[members] = turned[:, pair], False
            if after[pair] > 2 * before[pair] + 100 * noise:
                clear += members
    return None if free.all() else rows * lengths, np.array(clear, dtype=int)


def _dependent_pairs(cross: np.ndarray, stability: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs whose curvature of the tanh contrast is least like independent sources'.

    `cross` is the covariance of tanh² y_k and y_l².
    """
    dependence = np.abs(cross) - np.abs(stability)[:, None] / 2
    excess, index = dependence + dependence.T, np.arange(len(cross))
    first, second = np.nonzero((excess > 0) & (index[:, None] < index))
    worst = np.argsort(-excess[first, second])[: 2 * len(cross)]
    return first[worst], second[worst]


def _sums(block: Array, W: Array) -> tuple[Array, ...]:
    xp = namespace(block)
    y = W @ block
    g = xp.tanh(y)
    mu = xp.vecdot(g, y)
    g *= g
    squares = y * y
    return g @ squares.T, row_sums(g), mu, squares @ y.T, xp.vecdot(squares, squares)
