"""EFICA: run symmetric FastICA, tune each component, then refine them together.

Koldovský, Tichavský and Oja, "Efficient variant of algorithm FastICA", IEEE TNN 17(5), 2006.
"""

from functools import partial
from typing import Any

import numpy as np

from .._core.base import Solution
from .._core.samples import Array, Samples, namespace, row_sums
from .._core.whitening import White
from .fixed_point import one_unit, search
from .identifiability import gaussian_outputs
from .nonlinearities import Nonlinearity, rational_peak, rational_tanh, signed_power
from .silence import solve_without_silence
from .start import unit_rows

_TUNING_ITERATIONS = 50
_SUPER_GAUSSIAN_MOMENT, _SUB_GAUSSIAN_MOMENT = 3.762, 2.4184
_VERY_SPARSE = 0.7149  # of E[1 / (1 + y²)]
_MAX_SHAPE = 15


def separate(
    white: White,
    tol: float,
    max_iter: int,
    random_state: Any = None,
    start: np.ndarray | None = None,
) -> Solution:
    """Run all three stages, from the rotation `start` if one near the solution is known."""
    solve = partial(_separate, tol=tol, max_iter=max_iter, random_state=random_state, start=start)
    return solve_without_silence(solve, white)


def _separate(
    white: White, tol: float, max_iter: int, random_state: Any, start: np.ndarray | None
) -> Solution:
    solution = search(white, rational_tanh, tol, max_iter, random_state, start)
    W, last = solution.unmixing, solution.last_step
    rows, variance = _tune(white.fast, W, last.rows, last.variance, tol / 10)
    return solution._replace(
        unmixing=refine(rows, variance),
        ambiguity=gaussian_outputs(white.fast, W, last) or solution.ambiguity,
        interference=predicted_interference(variance, len(white.fast)),
    )


def _tune(
    white: Samples, W: np.ndarray, rows: np.ndarray, variance: np.ndarray, tol: float
) -> tuple[np.ndarray, np.ndarray]:
    """Replace one-unit `rows` and their `variance` where a better nonlinearity can be found."""
    rows, variance = unit_rows(rows), variance.copy()
    fourth_moment, peakedness = white.mean(_shape_sums, W)
    shapes = np.array([_shape(*moments) for moments in zip(fourth_moment, peakedness, strict=True)])
    for shape in np.unique(shapes[shapes != 0]):
        members = np.flatnonzero(shapes == shape)
        nonlinearity = _nonlinearity(int(shape))
        tuned, tuned_variance = one_unit(white, nonlinearity, W[members], tol, _TUNING_ITERATIONS)
        kept = ~np.isnan(tuned_variance)
        rows[members[kept]], variance[members[kept]] = tuned[kept], tuned_variance[kept]
    return rows, variance


def refine(rows: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Take each row from its own orthogonalisation, in which it yields to more certain rows.

    Row k is that of polar(M_k), where M_k is M = diag(1 / (V + 1)) `rows` with row k weighted by
    1 / V_k. As M_kᵀM_k is MᵀM plus a matrix of rank one, one SVD serves all k: apply Sherman and
    Morrison's formula within A^(−1/2) = (2 / π) ∫ (A + t²)⁻¹ dt.
    """
    weights = 1 / (variance + 1)
    # Rows of negligible weight would be lost in the rounding of the others.
    weights = np.maximum(weights / weights.max(), 1e-8)
    left, sizes, right = np.linalg.svd(weights[:, None] * rows)
    sizes = np.maximum(sizes, 1e-16)[:, None]
    gain = 1 + 1 / np.maximum(variance, 1e-8)
    # The trapezoid rule in log t, whose error falls as exp(−π² / step).
    t = np.exp(np.arange(np.log(sizes.min()) - 25, np.log(gain.max() * sizes.max()) + 25, 0.4))
    resolvent = sizes / (sizes**2 + t**2)
    damping = 1 + (gain**2 - 1)[:, None] * (left**2 @ (sizes * resolvent))
    return unit_rows((left * ((t / damping) @ resolvent.T)) @ right)


def predicted_interference(variance: np.ndarray, n_samples: int) -> np.ndarray:
    """Return the asymptotic interference-to-signal ratio of source l in refined output k."""
    own, other = variance[:, None], variance + 1
    interference = own * other / (own + other) / n_samples
    np.fill_diagonal(interference, 0)
    return interference


def _shape(fourth_moment: float, peakedness: float) -> int:
    """Code a nonlinearity: minus a sharpness, a generalised Gaussian's shape, or 0 for none."""
    if fourth_moment > _SUPER_GAUSSIAN_MOMENT:
        return -6 if peakedness > _VERY_SPARSE else -4
    if fourth_moment >= _SUB_GAUSSIAN_MOMENT:
        return 0
    if fourth_moment <= 1.8:
        return _MAX_SHAPE
    excess = 5 * fourth_moment - 9
    shape = 1 / (np.sqrt(excess / 6) / np.pi + 3.606 * excess / np.pi**4)
    return 0 if shape < 3 else min(int(np.ceil(shape)), _MAX_SHAPE)


def _nonlinearity(shape: int) -> Nonlinearity:
    if shape < 0:
        return partial(rational_peak, sharpness=-shape)
    return partial(signed_power, exponent=shape - 1)


def _shape_sums(block: Array, W: Array) -> tuple[Array, Array]:
    squares = W @ block
    squares *= squares
    fourth_moment = namespace(block).vecdot(squares, squares)
    squares += 1
    return fourth_moment, row_sums(1 / squares)
