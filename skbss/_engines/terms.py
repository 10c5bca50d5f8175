"""What any model of the sources tells `noisy_likelihood` about their outputs."""

from typing import NamedTuple

import numpy as np


class Terms(NamedTuple):
    """What a model's scores ψ give for outputs y, with a row for each score."""

    correlation: np.ndarray  # E[ψ_i y_j]
    curvature: np.ndarray  # E[ψ′_i y_j²]
    slope: np.ndarray  # E[ψ′_i]

    def of(self, rows: np.ndarray) -> "Terms":
        """Select some of the scores."""
        return Terms(*(part[rows] for part in self))

    def contrast(self) -> np.ndarray:
        """Return the determinant of each pair's curvature: 0 if the model is blind to the pair."""
        ratios = self.curvature / np.maximum(self.correlation.diagonal(), 1e-12)[:, None]
        return ratios * ratios.T - 1

    def alike(self, n_cells: int) -> np.ndarray:
        """Mark the pairs whose contrast is no more than local variances find in noise."""
        return (self.contrast() < 0.02 + 8 / n_cells**0.5) & ~np.eye(len(self.slope), dtype=bool)
