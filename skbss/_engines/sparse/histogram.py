"""Directions as the peaks of a histogram of angles."""

import numpy as np


def histogram_directions(points: np.ndarray, count: int | None) -> np.ndarray:
    """Return unit columns at the peaks of the directions of the rows of `points`."""
    norms = np.linalg.norm(points, axis=1)
    strongest = np.argsort(-norms)[: min(2000, np.count_nonzero(norms))]
    units, weights = points[strongest] / norms[strongest, None], norms[strongest]
    distances = 1 - (units[:600] @ units.T) ** 2
    heights = np.exp(-distances / (2 * 0.03**2)) @ weights
    level, found = 0.15 * heights.max(), []
    while len(found) < (count or 8):
        best = heights.argmax()
        if count is None and heights[best] < level:
            break
        near = np.exp(-distances[best] / (2 * 0.03**2)) * weights
        found.append(np.linalg.eigh(units.T * near @ units)[1][:, -1])
        heights[distances[best, :600] < 0.2**2] -= 2 * heights[best].clip(level)
    return np.column_stack(found)
