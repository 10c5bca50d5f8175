"""How sparse sources are on a set of atoms, and how much they overlap."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.parameters import TOLERANCE, check_parameters
from .._engines.arrays import CACHED_VALUES, as_columns, as_double, unit_columns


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
    values = as_columns(coefficients, "coefficients", allow_complex=True)
    with np.errstate(over="ignore"):
        total, energy = _sums_and_energies(values)
    if not 1e-200 < energy.min() <= energy.max() < 1e200:
        total, energy = _sums_and_energies(unit_columns(values))
    return total / np.sqrt(np.where(energy > 0, energy, np.nan))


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
    values = as_columns(coefficients, "coefficients", allow_complex=True)
    n_sources = values.shape[1]
    counts = ((block > threshold) @ np.ones(n_sources) for block in _magnitudes(values))
    return sum(int(np.count_nonzero(count == n_sources)) for count in counts)


def _magnitudes(values: NDArray) -> Iterator[NDArray]:
    """Yield blocks of rows that fit the cache."""
    step = max(CACHED_VALUES // values.shape[1], 1)
    for start in range(0, len(values), step):
        yield np.abs(as_double(values[start : start + step]))


def _sums_and_energies(values: NDArray) -> NDArray:
    result = np.zeros((2, values.shape[1]))
    for block in _magnitudes(values):
        ones = np.ones(len(block))  # a product is quicker than a sum over few columns
        result += ones @ block, ones @ np.square(block)
    return result
