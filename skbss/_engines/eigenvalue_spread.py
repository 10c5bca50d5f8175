"""Choose the one matrix whose eigenvectors separate: its eigenvalues must lie far apart."""

from itertools import combinations

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit

from .._core.samples import Samples
from .oblique import diagonals
from .windowed import window_covariances

_WEIGHT_ITERATIONS = 200
_RESOLUTION = 10  # the gap, in 1 / √T, that a search can make of noise alone


def spreading_interval(white: Samples) -> tuple[float, float]:
    """Return the run of eighths of the rows whose covariance has the best spread eigenvalues."""
    edges = np.unique(np.round(np.linspace(0, len(white), 9)).astype(int))
    parts = window_covariances(white, edges, np.array([0])).parts[:, 0]
    ends = (edges / len(white)).tolist()

    def crowding(bounds: tuple[int, int]) -> float:
        share = ends[bounds[1]] - ends[bounds[0]]
        eigenvalues = np.linalg.eigvalsh(parts[slice(*bounds)].sum(axis=0))
        # On this scale a gap's noise is about one, whatever the interval and the eigenvalues.
        scores = logit(eigenvalues.clip(1e-6, 1 - 1e-6)) * np.sqrt(len(white) * share * (1 - share))
        return float(np.sum(1 / ((scores[:, None] - scores) ** 2 + _RESOLUTION**2)))

    # An interval that ends with the data gives the same outputs as the one before it.
    first, last = min(combinations(range(len(parts)), 2), key=crowding)
    return ends[first], ends[last]


def spreading_weights(matrices: np.ndarray, n_samples: float) -> np.ndarray:
    """Return unit weights that maximise the product of the gaps between the sum's eigenvalues.

    Gaps within the noise all count alike, so that sources which nothing tells apart do not draw
    the weights away from those that differ. The maximum is a local one; any weights that leave
    the eigenvalues distinct give a separation.
    """
    n_matrices, resolution = len(matrices), _RESOLUTION / np.sqrt(n_samples)
    starts = [*np.eye(n_matrices), np.full(n_matrices, n_matrices**-0.5)]
    start = min(starts, key=lambda weights: _crowding(weights, matrices, resolution)[0])
    options = {"gtol": 1e-7, "maxiter": _WEIGHT_ITERATIONS}
    weights = minimize(_crowding, start, (matrices, resolution), "BFGS", True, options=options).x
    return weights / np.linalg.norm(weights)


def _crowding(
    weights: np.ndarray, matrices: np.ndarray, resolution: float
) -> tuple[float, np.ndarray]:
    """Return minus the mean log of the squared gaps at unit weights, and its gradient."""
    length = np.linalg.norm(weights)
    unit = weights / length
    eigenvalues, vectors = np.linalg.eigh(np.tensordot(unit, matrices, 1))
    gaps = eigenvalues[:, None] - eigenvalues
    squares = gaps**2 + resolution**2
    gradient = -4 * diagonals(vectors.T, matrices) @ (gaps / squares).sum(axis=1) / gaps.size
    return -np.log(squares).mean(), (gradient - unit * (unit @ gradient)) / length
