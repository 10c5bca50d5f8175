"""Whitening by lagged covariances, which temporally white sensor noise does not bias.

Belouchrani and Cichocki, "Robust whitening procedure in blind source separation context",
Electronics Letters 36(24), 2000. Their perceptron stops at the first positive definite
combination, however near to singular, and never stops if there is none. The soft-margin problem
solved here has one answer, whatever the basis, and says when no combination can be trusted.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from .start import inverse_root

# In √(n / T), of which the eigenvalues of a lagged covariance of white noise reach about 1.4.
_SMALLEST_MARGIN = 5


class Whitener(NamedTuple):
    """The inverse square root of a weighted sum of the lagged covariances of white data."""

    matrix: np.ndarray
    lags: np.ndarray
    weights: np.ndarray

    @property
    def is_robust(self) -> bool:
        """Whether the sum leaves out lag zero."""
        return bool(self.lags.all())


def standard_whitener(n: int) -> Whitener:
    """Whiten by lag zero, which leaves white data as it is."""
    return Whitener(np.eye(n), np.zeros(1, int), np.ones(1))


def robust_whitener(lags: np.ndarray, matrices: np.ndarray, counts: np.ndarray) -> Whitener:
    """Whiten by `lags`, or by lag zero if no sum of them is positive definite beyond its noise."""
    n = matrices.shape[1]
    margin = _SMALLEST_MARGIN * np.sqrt(n / counts.min())
    weights = minimize(
        _shortfall, np.zeros(len(matrices)), (matrices, margin), "BFGS", jac=True, tol=1e-9
    ).x
    eigenvalues, vectors = np.linalg.eigh(np.tensordot(weights, matrices, 1))
    # An eigenvalue that unit weights bring to `margin` comes out at one half.
    if eigenvalues[0] < 0.5:
        return standard_whitener(n)
    scale = eigenvalues.mean()
    root = inverse_root(eigenvalues / scale, vectors)
    return Whitener(root, lags, weights / scale)


def _shortfall(
    weights: np.ndarray, matrices: np.ndarray, margin: float
) -> tuple[float, np.ndarray]:
    """Return the eigenvalues' squared shortfall from one, plus a ridge, and the gradient."""
    eigenvalues, vectors = np.linalg.eigh(np.tensordot(weights, matrices, 1))
    shortfall = np.maximum(1 - eigenvalues, 0)
    pull = np.tensordot(matrices, (vectors.conj() * shortfall) @ vectors.T, 2).real
    ridge = margin**2 * weights
    return (shortfall @ shortfall + ridge @ weights) / 2, ridge - pull
