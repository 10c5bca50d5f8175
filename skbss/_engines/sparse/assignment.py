"""The sources' coefficients from the mixture's, one coefficient at a time."""

from itertools import combinations

import numpy as np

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
    subsets = np.array(list(combinations(range(n_sources), n_channels)))
    bases = directions.T[subsets].mT
    volumes = np.abs(np.linalg.det(bases))
    usable = volumes >= _SINGULAR * volumes.max()
    subsets, inverses = subsets[usable], np.linalg.inv(bases[usable])
    mixed = np.ascontiguousarray(coefficients.T)
    least, best = np.full(mixed.shape[1], np.inf), np.zeros(mixed.shape[1], np.intp)
    for index, inverse in enumerate(inverses):
        norms = np.abs(inverse @ mixed).sum(axis=0)
        best[norms < least] = index
        np.minimum(least, norms, out=least)
    sources = np.zeros((n_sources, mixed.shape[1]))
    for index in np.flatnonzero(np.bincount(best)).tolist():
        columns = np.flatnonzero(best == index)
        sources[subsets[index][:, None], columns] = inverses[index] @ mixed[:, columns]
    return sources.T
