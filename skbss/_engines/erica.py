"""A quasi-Newton search for outputs whose cross-cumulants cum(y_i, y_j, y_j, y_j) vanish.

Cruces, Castedo and Cichocki, "Robust blind source separation algorithms using cumulants",
Neurocomputing 49, 2002.
"""

import numpy as np

from .._core.base import Solution
from .._core.progress import report_step
from .pair_cumulants import PairCumulants
from .start import unit_rows

_RATE = 0.9
_MAX_STEP = 0.45
_SMALLEST_KURTOSIS = 1e-8
_MAX_CONDITION = 1e4  # of unit rows on white data; beyond it two outputs have merged


def cancel_cross_cumulants(
    cumulants: PairCumulants, gaussian: np.ndarray, W: np.ndarray, tol: float, max_iter: int
) -> Solution:
    """Iterate W ← (I + μ (C S − I))⁻¹ W, with C the cross-cumulants and S the kurtoses' signs.

    No output has a cross-cumulant with a Gaussian one, so nothing would keep a Gaussian source out
    of the others. The columns of C that `gaussian` marks hold covariances instead.
    """
    identity = np.eye(len(W))
    for n_iter in range(1, max_iter + 1):
        cross = np.where(gaussian, W @ W.T, cumulants(W)[0].T)
        kurtosis = cross.diagonal()
        # The iteration would take many steps to reach these scales, at which C S has unit diagonal.
        scale = np.maximum(np.abs(kurtosis), _SMALLEST_KURTOSIS) ** -0.25
        signed = scale[:, None] * cross * np.copysign(scale**3, kurtosis)
        error = signed - identity
        report_step(size := np.abs(error).max())
        if size <= tol:
            return Solution(W, n_iter)
        rate = min(_RATE / (1 + _RATE * np.linalg.norm(signed, 1)), _MAX_STEP)
        moved = unit_rows(np.linalg.solve(identity + rate * error, scale[:, None] * W))
        if np.linalg.cond(moved) > _MAX_CONDITION:
            break
        W = moved
    return Solution(W, n_iter, converged=False)
