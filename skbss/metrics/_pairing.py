"""From a score for every pair of source and estimate to one score per source."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

UNMATCHED = -1
# Errors are differences of float64 energies, which resolve no more than this.
_SMALLEST_ERROR = 1e-15
_BELOW_ANY_SCORE = -1e4


def decibels(signal: NDArray, error: NDArray) -> NDArray:
    """Return an energy ratio in dB: at most 150, and minus infinity where there is no signal."""
    least_error = _SMALLEST_ERROR * signal + 1e-300  # so that 0 over 0 is 0
    with np.errstate(divide="ignore"):
        return 10 * np.log10(signal / np.maximum(error, least_error))


def best_permutation(scores: NDArray) -> NDArray[np.intp]:
    """Give each source (row) its own estimate (column), for the highest total score.

    Silent sources, whose rows are NaN, take only what the others leave.
    """
    finite = np.fmax(np.maximum(scores, _BELOW_ANY_SCORE), 2 * _BELOW_ANY_SCORE)
    rows, columns = linear_sum_assignment(finite, maximize=True)
    if len(rows) == len(scores):
        return columns
    permutation = np.full(len(scores), UNMATCHED, dtype=np.intp)
    permutation[rows] = columns
    return permutation


def choose_permutation(scores: NDArray, *, match: bool) -> NDArray[np.intp]:
    """Return the best permutation, or the identity if the caller has paired the columns."""
    if match:
        return best_permutation(scores)
    n_references, n_estimates = scores.shape
    if n_references != n_estimates:
        raise ValueError(
            f"match=False needs one estimate per reference, but there are {n_estimates} "
            f"estimates for {n_references} references."
        )
    return np.arange(n_references)


def paired(scores: NDArray, permutation: NDArray[np.intp], *, missed: float = -np.inf) -> NDArray:
    """Return each source's score for its estimate, or ``missed`` if it is audible but has none."""
    chosen = scores[np.arange(len(scores)), permutation]
    if len(scores) <= scores.shape[1]:
        return chosen
    return np.where((permutation == UNMATCHED) & ~np.isnan(chosen), missed, chosen)
