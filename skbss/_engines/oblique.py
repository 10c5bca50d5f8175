"""Joint diagonalisers whose W need not be orthogonal."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._core.base import Solution
from .._core.progress import report_step
from .fixed_point import reverses
from .jacobi import principal_axes
from .quasi_newton import Point, QuasiNewton, solve_pairs

SourceModel = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Fits each output's profile, its diagonal entries as a row of an (n, n_matrices) array.

It returns each output's mean log variance, and the derivative of that by the profile.
"""


def diagonals(W: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Return the diagonal of each ``W @ matrices[k] @ Wᴴ``, with shape (n_matrices, n)."""
    return np.vecdot(W, W @ matrices).real


def spanning_start(matrices: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Whiten the matrix `positive`, then turn to axes that do not depend on the channels' basis."""
    W = np.linalg.inv(np.linalg.cholesky(positive))
    return principal_axes(W @ matrices @ W.conj().T) @ W


def pair_step(D: np.ndarray) -> np.ndarray:
    """Return the off-diagonal E for which each D[k] is nearest to (I + E) diag(D[k]) (I + E)ᵀ.

    That is a least-squares problem in two unknowns for each pair, to first order in E.
    """
    profiles = np.einsum("kii->ik", D)
    products = profiles @ profiles.T
    power = products.diagonal()
    pull = np.einsum("kij,jk->ij", D, profiles)
    scale = np.outer(power, power)
    # Proportional profiles make a pair singular. The ridge then picks the least change.
    ridged = power * (1 + 1e-12)
    determinant = np.maximum(np.outer(ridged, ridged) - products**2, 1e-12 * scale + 1e-300)
    E = (ridged[:, None] * pull - products * pull.T) / determinant
    np.fill_diagonal(E, 0)
    return E


def uniformly_weighted(
    matrices: np.ndarray, positive: np.ndarray, W: np.ndarray, tol: float, max_iter: int
) -> Solution:
    """Run U-WEDGE, keeping the diagonal of ``W @ positive @ Wᵀ`` at one."""
    rate, last = 1.0, np.zeros_like(W)
    for n_iter in range(max_iter + 1):
        W = W / np.sqrt(diagonals(W, positive))[:, None]
        E = pair_step(W @ matrices @ W.T)
        report_step(size := np.abs(E).max())
        if size <= tol or n_iter == max_iter:
            break
        # The step is no descent, and can cycle. Damping does not move its fixed points.
        rate, last = max(rate / 2, 1 / 64) if reverses(E, last) else min(rate * 1.2, 1), E
        W = np.linalg.solve(np.eye(len(W)) + E * min(rate, 0.5 / size), W)
    return Solution(W, n_iter, size <= tol)


def minimise_log_det(matrices: np.ndarray, W: np.ndarray, tol: float, max_iter: int) -> Solution:
    """Minimise the mean of log det diag(D) − log det D, over D = W M Wᴴ."""
    return maximise_likelihood(matrices, _free_variances, W, tol, max_iter)


def maximise_likelihood(
    matrices: np.ndarray, model: SourceModel, W: np.ndarray, tol: float, max_iter: int
) -> Solution:
    """Minimise half the sum of the outputs' log variances under `model`, less log det W.

    The preconditioned gradient is the pair step with the model's weights in place of uniform ones.
    """
    return QuasiNewton().minimise(partial(_likelihood, matrices, model), W, tol, max_iter)


def _free_variances(profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.log(profiles).mean(axis=1), 1 / (profiles * profiles.shape[1])


def _likelihood(matrices: np.ndarray, model: SourceModel, W: np.ndarray) -> Point:
    n = len(W)
    # Row i of every W @ M_k, in one product. The matrices W @ M_k @ Wᴴ are never needed.
    rows = (W @ matrices.reshape(-1, n).conj().T).reshape(n, -1, n)
    profiles = (rows @ W.conj()[:, :, None])[:, :, 0].real
    logs, weights = model(profiles)
    loss = logs.sum() / 2 - np.linalg.slogdet(W)[1]
    gradient = (weights[:, None] @ rows)[:, 0] @ W.conj().T
    np.fill_diagonal(gradient, 0)
    curvature = weights @ profiles.T
    noise = 1e-14 * n * (1 + np.abs(logs).max() + curvature.max())
    precondition = partial(solve_pairs, curvature, floor=1e-6)
    error = (np.abs(gradient) / np.sqrt(curvature)).max()
    return Point(loss, noise, gradient, precondition, error)
