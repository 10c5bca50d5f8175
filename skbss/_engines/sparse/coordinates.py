"""The subspace that the sources span, and the coordinates in which they are separated."""

import numpy as np

from ..._core.whitening import Whitening

MAX_SPREAD = 100  # of the principal deviations; beyond it, the channels' units mean nothing
_FLAT = 0.02  # white directions that reach no further out of a subspace lie in it


def unit(columns: np.ndarray) -> np.ndarray:
    """Scale each column to length one."""
    return columns / np.linalg.norm(columns, axis=0)


def span_and_rest(directions: np.ndarray) -> list[np.ndarray]:
    """Return orthonormal columns for the subspace that white `directions` lie in, and the rest."""
    axes, reach, _ = np.linalg.svd(directions)
    return np.split(axes, [np.count_nonzero(reach > _FLAT * (len(axes) > 2))], axis=1)


def working_coordinates(
    whitening: Whitening, directions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrices from the channels to the span of white `directions`, and back."""
    span, _ = span_and_rest(directions)
    axes, deviations, _ = np.linalg.svd(whitening.inverse @ span, full_matrices=False)
    if deviations[0] > MAX_SPREAD * deviations[-1]:
        return span.T @ whitening.matrix, whitening.inverse @ span
    axes[~whitening.inverse.any(axis=1)] = 0  # exactly, or a dead channel's value would leak in
    scale = np.sqrt(np.mean(deviations**2))
    return axes.T / scale, axes * scale
