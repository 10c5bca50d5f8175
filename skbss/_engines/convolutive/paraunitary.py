"""The search for the lossless filter that separates data which is white in space and time."""

from collections.abc import Callable

import numpy as np

from ..._core.base import Solution
from ..._core.samples import Samples, row_sums
from ..start import polar, unit_rows
from .fir import (
    DelayLine,
    Separation,
    as_rows,
    as_taps,
    count_stacks,
    shifts,
    stack_means,
)

RowSolver = Callable[[int, np.ndarray | None], Solution]
"""``solve(depth, start)`` returns one unit row on the stack for each source."""

_SAME_SOURCE = 0.5  # of an output's variance, in the delays of others
_ROUNDS = 4


def fit_with_length(
    white: Samples, solve: RowSolver, length: int | None, first: int, most: int, price: float
) -> Separation:
    """Solve with a generous number of taps, and again with as many as stand above their noise.

    Without a `length`, it begins with `first` taps and may grow to `most`. A tap is worth its noise
    if its energy is `price` times its sampling variance.
    """
    n = white.n_channels
    depth = length or min(first, most)
    solution = solve(depth, None)
    for _ in range(_ROUNDS):
        spans = _spans(white, solution.unmixing, price)
        needed = max(map(len, spans))
        # A filter that touches the edge of its window may go on beyond it.
        is_cut = any(span[0] == 0 or span[-1] == depth - 1 for span in spans)
        wider = length or (min(2 * depth, most) if needed > 0.7 * depth else depth)
        if wider == depth and (not is_cut or needed >= depth - 1):
            break
        solution, depth = solve(wider, _centred(solution.unmixing, n, spans, wider)), wider
    spans = _spans(white, solution.unmixing, price)
    if length is None and (needed := max(map(len, spans))) < depth:
        solution, depth = solve(needed, _centred(solution.unmixing, n, spans, needed)), needed
    rows, n_iter, converged, *_ = solution
    # The least certain rows yield most, and that of a Gaussian source follows from the others.
    _, kurtosis, variance = kurtosis_gradient(white, rows)
    weighted = ((kurtosis**2 + 1e-12) / (variance + 1e-12))[:, None] * rows
    taps = nearest_lossless(np.pad(as_taps(weighted, n), [(depth - 1,) * 2, (0, 0), (0, 0)]))
    return Separation(taps, depth, depth, n_iter, converged)


def nearest_lossless(taps: np.ndarray) -> np.ndarray:
    """Make a filter unitary at each frequency, and cut it back to its length."""
    unitary = polar(np.fft.rfft(taps, 4 * len(taps), axis=0))
    return np.fft.irfft(unitary, axis=0)[: len(taps)]


def kurtosis_gradient(white: Samples, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return cum(y, y, y, stack) for each output y, its kurtosis and each entry's variance."""
    taps = as_taps(rows, white.n_channels)
    products, power = stack_means(white, len(taps), _cubic_sums, DelayLine.banded(taps))
    gradient = as_rows(products)
    return gradient, np.vecdot(gradient, rows), power / count_stacks(white, len(taps))


def _cubic_sums(
    line: DelayLine, _: np.ndarray, outside: np.ndarray, banded: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    y = line.filter(banded)
    y[outside] = 0
    cubic = y * (y * y - 3)
    return line.correlate(cubic), row_sums((cubic * cubic).T)


def _delays_of(rows: np.ndarray, n: int) -> np.ndarray:
    """Return the correlations of the outputs, at every delay, with the stack."""
    taps = as_taps(rows, n)
    return shifts(taps, range(1 - len(taps), len(taps)), len(taps))


def repeats(row: np.ndarray, others: np.ndarray, n: int) -> bool:
    """Tell whether an output is mostly the others, delayed."""
    return bool(len(others)) and np.sum((_delays_of(others, n) @ row) ** 2) > _SAME_SOURCE


def unexplored(rows: np.ndarray, n: int, at_least: int) -> np.ndarray:
    """Return an orthonormal basis of the filters that hardly correlate with these at any delay."""
    if not len(rows):
        return np.eye(rows.shape[1])
    correlations = _delays_of(rows, n)
    shared, vectors = np.linalg.eigh(correlations.T @ correlations)
    return vectors.T[: max(np.count_nonzero(shared < _SAME_SOURCE / 4), at_least)]


def _spans(white: Samples, rows: np.ndarray, price: float) -> list[range]:
    _, kurtosis, variance = kurtosis_gradient(white, rows)
    squares = kurtosis**2 + 1e-12
    # Rows that are held orthogonal share their noise, in the proportions of the contrast.
    noise = np.maximum(variance / squares, variance.sum() / squares.sum()) + 1e-300
    energy = np.mean(as_taps(rows, white.n_channels) ** 2, axis=2).T
    return [_richest_stretch(np.minimum(each, 1e9) - price) for each in energy / noise[:, None]]


def _richest_stretch(profits: np.ndarray) -> range:
    """Return the consecutive entries, one at least, that have the largest sum."""
    profit = np.concatenate([[0], np.cumsum(profits)])
    stop = int(np.argmax(profit[1:] - np.minimum.accumulate(profit[:-1]))) + 1
    return range(int(np.argmin(profit[:stop])), stop)


def _centred(rows: np.ndarray, n: int, spans: list[range], depth: int) -> np.ndarray:
    """Move each row's span to the middle of a stack of another depth."""
    delays = [(depth - len(span)) // 2 - span[0] for span in spans]
    moved = [
        shifts(as_taps(row[None], n), range(delay, delay + 1), depth)
        for row, delay in zip(rows, delays, strict=True)
    ]
    return unit_rows(np.concatenate(moved))
