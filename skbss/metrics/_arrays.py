"""Validation of the arrays that the metrics take, and their inner products."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._engines.arrays import (
    CACHED_VALUES,
    as_columns,
    as_double,
    as_numbers,
    row_means,
    unit_columns,
)

_FEW_PAIRS = 32  # for which separate dot products are quicker than a matrix product


def check_matrix(values: ArrayLike, name: str, *, allow_complex: bool = True) -> NDArray:
    """Return a mixing or unmixing matrix in double precision."""
    matrix = as_numbers(values, name, allow_complex=allow_complex)
    if matrix.ndim != 2:
        raise ValueError(f"{name} must be a 2-D matrix, but its shape is {matrix.shape}.")
    return as_double(matrix)


def check_signals(*, allow_complex: bool = True, **named: ArrayLike) -> list[NDArray]:
    """Return `as_signals` in double precision."""
    return [as_double(each) for each in as_signals(allow_complex=allow_complex, **named)]


def as_signals(*, allow_complex: bool = True, **named: ArrayLike) -> list[NDArray]:
    """Return each named argument as (n_samples, n_signals), all of one length."""
    checked = {}
    for name, values in named.items():
        checked[name] = signals = as_columns(values, name, allow_complex=allow_complex)
        if signals.shape[1] > len(signals):
            raise ValueError(
                f"{name} has shape {signals.shape}: more signals than samples. Is it transposed? "
                f"Signals go in columns, so pass {name}.T."
            )
        if len(signals) < 2:
            raise ValueError(f"{name} needs at least two samples.")
    if len({len(signals) for signals in checked.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(signals)}" for name, signals in checked.items())
        raise ValueError(f"All signals must have the same number of samples, but {lengths}.")
    return list(checked.values())


def cosines(
    groups: Sequence[NDArray], rows: slice, columns: slice, *, centre: bool = False
) -> tuple[NDArray, NDArray[np.bool_]]:
    """Return the inner products of some signals with others at unit norm, and which are audible.

    The signals are the columns of all the groups in turn. A silent one has products of 0.
    """
    with np.errstate(all="ignore"):
        products, energies = _products_and_energies(groups, rows, columns, centre)
    if not 1e-200 < energies.min() <= energies.max() < 1e200:
        groups = [unit_columns(group, centre=centre) for group in groups]
        products, energies = _products_and_energies(groups, rows, columns, False)
    lengths = np.sqrt(np.maximum(energies, 1e-200))
    return products / (lengths[rows, None] * lengths[columns]), energies > 0


def _products_and_energies(
    groups: Sequence[NDArray], rows: slice, columns: slice, centre: bool
) -> tuple[NDArray, NDArray]:
    """Read the samples once, in blocks that fit the cache."""
    n_samples, n_signals = len(groups[0]), sum(group.shape[1] for group in groups)
    step = min(max(CACHED_VALUES // n_signals, 200), n_samples)
    buffer = np.empty((n_signals, step), np.result_type(*groups, float))
    products = energies = sums = offsets = np.zeros(())
    for start in range(0, n_samples, step):
        parts = [group[start : start + step].T for group in groups]
        block = np.concatenate(parts, out=buffer[:, : n_samples - start])
        if centre:
            # With the first block's means taken out, what is left of the means cancels few digits.
            offsets = offsets if start else row_means(block)
            block -= offsets
            sums = sums + block.sum(axis=1)
        energies = energies + np.vecdot(block, block).real
        products = products + _inner_products(block[rows], block[columns])
    if centre:
        means = sums.conj() / n_samples
        return products - sums[rows, None] * means[columns], energies - (sums * means).real
    return products, energies


def _inner_products(left: NDArray, right: NDArray) -> NDArray:
    if len(left) * len(right) <= _FEW_PAIRS:
        return np.vecdot(right, left[:, None])
    return left @ right.conj().T
