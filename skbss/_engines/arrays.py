"""Checks, copies and norms of the arrays that the metrics, transforms and generators take."""

from math import prod

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

CACHED_VALUES = 2**15  # so many, with their temporaries, stay in one core's cache
_MOST_VALUES = 2**30


def as_numbers(values: ArrayLike, name: str, *, allow_complex: bool = False) -> NDArray:
    """Return finite values in single precision if they come so, and otherwise in double.

    They may share the input's memory.
    """
    if np.ma.is_masked(values):
        raise ValueError(f"{name} is a masked array, whose mask would be ignored. Fill it first.")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":  # such as a DataFrame of nullable columns
            array = array.astype(float)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a dense array of numbers: {error}") from error
    kind, is_single = array.dtype.kind, array.dtype.char in "fF"
    if kind not in "biufc":
        raise ValueError(f"{name} must be a dense array of numbers, not of {array.dtype}.")
    if kind == "c" and not allow_complex:
        raise ValueError(f"{name} is complex, and must be real here.")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}.")
    array = array.astype(array.dtype.char, copy=False) if is_single else as_double(array)
    largest = 1e37 / array.size if is_single else 1e300  # room for sums over the samples
    for part in (array.real, array.imag) if kind == "c" else (array,):
        if not -largest <= part.min() <= part.max() <= largest:
            if np.isfinite(array).all():
                raise ValueError(
                    f"{name} has {array.dtype} values above {largest:.0e}. Rescale it."
                )
            raise ValueError(f"{name} contains NaN or infinity.")
    return array


def as_double(array: NDArray) -> NDArray:
    """Return float64 or complex128 values, without a copy if they are so already."""
    return array.astype(complex if array.dtype.kind == "c" else float, copy=False)


def as_columns(values: ArrayLike, name: str = "X", *, allow_complex: bool = False) -> NDArray:
    """Return `as_numbers` with a column for each signal. A vector is one signal."""
    array = as_numbers(values, name, allow_complex=allow_complex)
    if array.ndim not in (1, 2):
        raise ValueError(
            f"{name} must have shape (n,) or (n, n_signals), with one column for each signal and "
            f"all its values along the first axis, but its shape is {array.shape}."
        )
    return array.reshape(len(array), -1)


def check_size(what: str, shape: tuple[float, ...], advice: str) -> None:
    """Refuse to make an array that would exhaust the memory."""
    if (n_values := prod(map(float, shape))) > _MOST_VALUES:
        raise ValueError(
            f"{what} would hold {n_values:.3g} values, and the limit is {_MOST_VALUES:,}. {advice}"
        )


def padded(
    signals: NDArray, before: int = 0, after: int = 0, dtype: DTypeLike | None = None
) -> NDArray:
    """Copy (..., n_samples) into C order, with so many zeros at each end."""
    *leading, n_samples = signals.shape
    result = np.empty((*leading, before + n_samples + after), dtype or signals.dtype)
    result[..., :before] = result[..., before + n_samples :] = 0
    middle = result[..., before : before + n_samples]
    if signals.size <= CACHED_VALUES or signals.strides[-1] == signals.itemsize:
        middle[...] = signals
        return result
    # NumPy would go through all the interleaved samples once for each signal.
    step = max(CACHED_VALUES // prod(leading), 64)
    for start in range(0, n_samples, step):
        middle[..., start : start + step] = signals[..., start : start + step]
    return result


def norms(rows: NDArray) -> NDArray:
    """Return the norm of each row of a matrix in float64, in any units."""
    rows = as_double(rows)
    with np.errstate(all="ignore"):
        result = np.sqrt(np.vecdot(rows, rows).real)
    extreme = ~((result > 1e-140) & (result < 1e140))  # whose squares underflow or overflow
    if extreme.any():
        magnitudes = np.abs(rows[extreme])
        peaks = magnitudes.max(axis=1)
        magnitudes /= np.where(peaks > 0, peaks, 1)[:, None]
        result[extreme] = peaks * np.sqrt(np.vecdot(magnitudes, magnitudes))
    return result


def unit_columns(array: NDArray, *, centre: bool = False) -> NDArray:
    """Return a copy in double precision with columns of unit norm. Silent ones are exact zeros."""
    rows = padded(array.T, dtype=np.result_type(array, float))
    if centre:
        rows -= row_means(rows)
        rows -= row_means(rows)  # the first is rounded to the size of the offset
    lengths = norms(rows)
    if (faint := lengths < 1e-200).any():  # subnormal norms have few digits and no reciprocal
        rows[faint] *= 1e200
        lengths[faint] = np.maximum(norms(rows[faint]), 1e-200)
    rows *= 1 / lengths[:, None]
    return rows.T


def row_means(rows: NDArray) -> NDArray:
    """Return the mean of each row as a column, exactly for a constant row."""
    first = rows[:, :1]
    return first + (rows - first).sum(axis=1, keepdims=True) / rows.shape[1]
