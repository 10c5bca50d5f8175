"""The Wiener step, and the small linear algebra under it, at many points at once.

Channels and sources are the leading axes and points the trailing ones. Elimination then runs on
whole planes, which for a few channels is many times as fast as a stack of LAPACK calls.
"""

import numpy as np


def apply(matrix: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Multiply the first axis of real or complex `planes` by a real matrix, in their precision."""
    real = np.ascontiguousarray(planes).view(planes.real.dtype)
    product = matrix.astype(real.dtype) @ real.reshape(len(real), -1)
    return product.view(planes.dtype).reshape(len(matrix), *planes.shape[1:])


class Covariances:
    """A matrix at each point, plus `noise` on its diagonal, factored as ``L D Lᵀ``.

    Only the upper triangle of `matrices`, (n_channels, n_channels, ...), is read, and the array is
    overwritten. `noise` must be positive.
    """

    def __init__(self, matrices: np.ndarray, noise: np.ndarray | float) -> None:
        self._factors = matrices
        self.reciprocal_pivots = np.empty_like(matrices[0])
        for j, row in enumerate(matrices):
            # Only rounding can make the remainder negative.
            np.reciprocal(np.abs(row[j]) + noise, out=self.reciprocal_pivots[j])
            for i in range(j + 1, len(matrices)):
                np.multiply(row[i], self.reciprocal_pivots[j], out=matrices[i, j])
                matrices[i, i:] -= matrices[i, j] * row[i:]

    @classmethod
    def of_mixture(
        cls, directions: np.ndarray, variances: np.ndarray, noise: np.ndarray | float
    ) -> "Covariances":
        """Factor ``A diag(variances) Aᵀ + noise I``."""
        n_channels = len(directions)
        outer = (directions[:, None] * directions).reshape(n_channels**2, -1)
        return cls(apply(outer, variances).reshape(n_channels, -1, *variances.shape[1:]), noise)

    def _eliminate(self, vectors: np.ndarray) -> list[np.ndarray]:
        rows = list(vectors)
        for i in range(1, len(rows)):
            for j in range(i):
                rows[i] = rows[i] - self._factors[i, j] * rows[j]
        return rows

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        """Return ``R⁻¹ x`` for real or complex `vectors` of shape (n_channels, ...)."""
        solution = np.empty(vectors.shape, vectors.dtype)
        for i, row in reversed(list(enumerate(self._eliminate(vectors)))):
            np.multiply(row, self.reciprocal_pivots[i], out=solution[i])
            for j in range(i + 1, len(solution)):
                solution[i] -= self._factors[j, i] * solution[j]
        return solution

    def squared_lengths(self, vectors: np.ndarray) -> np.ndarray:
        """Return ``xᵀ R⁻¹ x`` for real `vectors`, whose trailing axes broadcast with the points."""
        first, *rest = map(
            np.multiply, map(np.square, self._eliminate(vectors)), self.reciprocal_pivots
        )
        return sum(rest, first)

    def log_likelihood(self, vectors: np.ndarray) -> float:
        """Return the Gaussian log-likelihood of one real vector at each point, less a constant."""
        return float(np.log(self.reciprocal_pivots).sum() - self.squared_lengths(vectors).sum()) / 2


def wiener(
    mixture: np.ndarray, directions: np.ndarray, variances: np.ndarray, noise: np.ndarray | float
) -> np.ndarray:
    """Return the mean of Gaussian sources given their mixture, ``V Aᵀ (A V Aᵀ + noise I)⁻¹ x``."""
    sources = apply(
        directions.T, Covariances.of_mixture(directions, variances, noise).solve(mixture)
    )
    sources *= variances
    return sources
