"""Group the components of many refits, and measure how well the groups stand apart.

A component is a unit row in white coordinates, so the product of two is the correlation of their
outputs. A row of zeros stands for one that a refit did not find.
"""

from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment


def similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the absolute correlations between two sets of components, or stacks of them."""
    return np.abs(first @ second.conj().mT)


def match_refits(centres: np.ndarray, refits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put each refit's rows in the order of the centres, for the highest total similarity.

    Also return each row's similarity to its centre, as (n_refits, n_centres).
    """
    orders = [linear_sum_assignment(each, maximize=True)[1] for each in similarity(centres, refits)]
    clusters = np.take_along_axis(refits, np.array(orders)[..., None], axis=1)
    return clusters, np.abs(np.vecdot(clusters, centres))


def cluster_similarity(clusters: np.ndarray) -> np.ndarray:
    """Average the similarity of two clusters' members over the pairs of different refits."""
    pairs = list(combinations(clusters, 2))
    total = sum(similarity(first, second) for first, second in pairs)
    return (total + np.transpose(total)) / (2 * len(pairs))


def margins(matrix: np.ndarray) -> np.ndarray:
    """Return by how much each diagonal entry exceeds the rest of its row, from 0 to 1."""
    own = matrix.diagonal()
    return np.clip(own - (matrix - np.diag(own)).max(axis=1), 0, 1)
