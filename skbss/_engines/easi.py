"""The EASI rule, B ← B − λ (y yᵀ − I + g yᵀ − y gᵀ) B, on a whole recording.

Cardoso and Laheld, "Equivariant adaptive source separation", IEEE TSP 44(12), 1996. Here
g = ±4 (tanh y − c y). Each output's sign is that of ζ = E[tanh′ y] E[y²] − E[y tanh y], which makes
a separating point stable. Its c makes g uncorrelated with y: a linear part does nothing to the mean
update of white outputs, but between outputs of opposite signs it would add much noise.
"""

from functools import partial
from typing import Any

import numpy as np

from .._core.base import Solution
from .._core.progress import report_step
from .._core.samples import Samples
from .._core.whitening import White
from .fixed_point import Pace, step
from .identifiability import gaussian_outputs
from .nonlinearities import tanh
from .saddles import solve_past_saddles
from .start import coarse_samples, first_rotation, polar

GAIN = 4.0  # of g, with which typical sources turn about as fast as they are whitened
_LEAST_STABILITY = 0.005
_COARSE_TOL = 0.5  # over √n_rows, as the update is where the outputs are still well mixed
_COARSE_ITERATIONS = 100


def separate(white: White, tol: float, max_iter: int, random_state: Any) -> Solution:
    """Find where the rule's mean over all samples vanishes, past any saddle."""
    coarse = coarse_samples(white.fast)
    W = first_rotation(white, random_state, coarse, _approach)
    solve = partial(_follow_mean, white.precise_to(tol), tol)
    solution, _ = solve_past_saddles(solve, white.fast, coarse, W, max_iter)
    return solution.doubting(gaussian_outputs(white.fast, solution.unmixing, solution.last_step))


def _approach(coarse: Samples, W: np.ndarray) -> np.ndarray:
    return _follow_mean(coarse, _COARSE_TOL / len(coarse) ** 0.5, W, _COARSE_ITERATIONS).unmixing


def _follow_mean(white: Samples, tol: float, W: np.ndarray, max_iter: int) -> Solution:
    """Step until no entry of the mean update is above `tol`.

    On white data the term y yᵀ − I only keeps W orthogonal, which is done exactly.
    """
    pace = Pace()
    for n_iter in range(max_iter + 1):
        last = step(white, W, tanh)
        correlation = np.copysign(GAIN, -last.tau)[:, None] * last.rows @ W.T
        move = correlation.T - correlation
        report_step(size := np.abs(move).max())
        if size <= tol or n_iter == max_iter:
            break
        # Each pair gets its own λ, as it settles at a speed of λ (|ζ_k| + |ζ_l|).
        stability = np.maximum(np.abs(last.tau), _LEAST_STABILITY)
        move /= GAIN * (stability[:, None] + stability)
        W = polar(W + pace.adjust(move) @ W)
    return Solution(W, n_iter, size <= tol, last_step=last)
