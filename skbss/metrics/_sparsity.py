"""How sparse sources are on a set of atoms, and how much they overlap."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.parameters import TOLERANCE, check_parameters
from .._engines.arrays import as_columns, unit_columns


def sparsity_index(coefficients: ArrayLike) -> NDArray:
    """Return the L1 norm over the L2 norm of each signal's coefficients. Lower is sparser.

    It is 1 for a single atom, and the root of their number for atoms of equal weight.

    Parameters
    ----------
    coefficients : array-like of shape (n_coefficients, n_signals) or (n_coefficients,)
        Such as those of an :class:`~skbss.transforms.Expansion`. They may be complex.

    Returns
    -------
    ndarray of shape (n_signals,)
        The index of each signal, and NaN for a silent one.

    Examples
    --------
    >>> from skbss.metrics import sparsity_index
    >>> sparsity_index([[0, 1], [5, 1], [0, -1], [0, 1]])
    array([1., 2.])
    """
    weights = unit_columns(as_columns(coefficients, "coefficients", allow_complex=True))
    index = np.abs(weights, out=weights).real.sum(axis=0)
    return np.where(index > 0, index, np.nan)


def shared_atoms(coefficients: ArrayLike, threshold: float = 0.0) -> int:
    """Count the atoms that all the given sources use at once.

    Parameters
    ----------
    coefficients : array-like of shape (n_coefficients, n_sources)
        One row for each atom in each frame, as from :func:`~skbss.transforms.decompose` with a
        decomposition that takes each source alone. Pass two columns to count for one pair.
    threshold : float, default=0.0
        A source uses an atom if its coefficient is above this in magnitude.

    Returns
    -------
    int
        The number of rows in which every source is above the threshold.

    Examples
    --------
    >>> from skbss.metrics import shared_atoms
    >>> shared_atoms([[0, 1], [5, 1], [0, 0], [2, -1]])
    2
    """
    check_parameters("shared_atoms", {"threshold": threshold}, {"threshold": TOLERANCE})
    magnitudes = np.abs(as_columns(coefficients, "coefficients", allow_complex=True))
    is_used = np.greater(magnitudes.T, np.float64(threshold), order="C")
    return int(np.count_nonzero(is_used.all(axis=0)))
