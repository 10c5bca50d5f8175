"""The sources' coefficients from the mixture's, one coefficient at a time."""

from itertools import combinations

import numpy as np

_BLOCK_VALUES = 2**16
_SINGULAR = 1e-6  # the volume of a set of unit directions that do not span the channels


def nearest_direction(coefficients: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Give each row's projection on its nearest direction to that source alone."""
    along = directions.T @ coefficients.T
    sizes = np.abs(along)
    along *= sizes == sizes.max(axis=0)
    return along.T


def shortest_path(coefficients: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return the exact solution of least L1 norm for each row.

    Some optimum has no more non-zeros than there are channels, so it is the best of the solutions
    on each such set of directions.
    """
    n_channels, n_sources = directions.shape
    if n_sources == n_channels:
        return (np.linalg.inv(directions) @ coefficients.T).T
    subsets = np.array(list(combinations(range(n_sources), n_channels)))
    bases = directions.T[subsets].mT
    volumes = np.abs(np.linalg.det(bases))
    usable = volumes >= _SINGULAR * volumes.max()
    subsets, inverses = subsets[usable], np.linalg.inv(bases[usable])
    mixed = np.ascontiguousarray(coefficients.T)
    # Stacked, the inverses take one product, in blocks that stay in the cache.
    stacked = inverses.transpose(1, 0, 2).reshape(-1, n_channels)
    owners = (subsets.T.ravel() == np.arange(n_sources)[:, None]).astype(float)
    sources = np.empty((n_sources, mixed.shape[1]))
    step = max(_BLOCK_VALUES // len(stacked), 64)
    for start in range(0, mixed.shape[1], step):
        solutions = (stacked @ mixed[:, start : start + step]).reshape(n_channels, len(subsets), -1)
        norms = np.abs(solutions).sum(axis=0)
        # Tied sets have the same solution, or else solutions whose mean is as short.
        is_best = (norms == norms.min(axis=0)).astype(float)
        solutions *= is_best / is_best.sum(axis=0)
        sources[:, start : start + step] = owners @ solutions.reshape(len(stacked), -1)
    return sources.T
