"""Short matrix filters, and the delay line that makes them matrices.

*Taps* have shape (n_taps, n_outputs, n_inputs) and are causal. A *stack* of some depth is
x(t), x(t − 1), ... one above the other, and *rows* are taps laid side by side to multiply it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from ..._core.samples import BLOCK_VALUES, Samples, row_sums
from ..._core.threads import for_each
from ...transforms._stft import STFT
from .frames import fitting_frame_length

_FRAME_PER_TAP = 64  # frames this much longer than the taps apply them to within -55 dB
_N_STRETCHES = 16
_WINDOW_STEP = 32  # values from one window of a delay line to the next


class Separation(NamedTuple):
    """What a time-domain solver found."""

    taps: np.ndarray  # the outputs are the sources, each through a filter of its own
    length: int  # the model's own measure of size: a number of taps, or an order
    n_free: int  # how many coefficients, per pair of sources, the cumulants had to fix
    n_iter: int = 0
    converged: bool = True
    gaussian: np.ndarray | None = None  # such outputs, for a solver that sees more than kurtosis


def as_taps(rows: np.ndarray, n_inputs: int) -> np.ndarray:
    """Cut rows on a stack into taps."""
    return rows.reshape(len(rows), -1, n_inputs).swapaxes(0, 1)


def as_rows(taps: np.ndarray) -> np.ndarray:
    """Lay taps side by side."""
    return taps.swapaxes(0, 1).reshape(taps.shape[1], -1)


def cascade(second: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Return the taps of one filter after another."""
    taps = np.zeros((len(first) + len(second) - 1, second.shape[1], first.shape[2]))
    for lag, tap in enumerate(second):
        taps[lag : lag + len(first)] += tap @ first
    return taps


def frequency_response(taps: np.ndarray, n_samples: int) -> tuple[np.ndarray, STFT]:
    """Return the filter's matrix in each bin of frames that are long enough to apply it."""
    length = fitting_frame_length(np.array([n_samples]), max(_FRAME_PER_TAP * len(taps), 1024), 1)
    stride = -(-len(taps) // length)
    return fft.rfft(taps, stride * length, axis=0)[::stride], STFT(length)


def shifts(taps: np.ndarray, delays: range, depth: int) -> np.ndarray:
    """Return the rows of the filter at each delay, cut to a stack of this depth."""
    lags = np.arange(depth) - np.array(delays)[:, None]
    padded = np.concatenate([taps, np.zeros_like(taps[:1])])
    blocks = padded[np.where((lags >= 0) & (lags < len(taps)), lags, -1)]
    return blocks.swapaxes(1, 2).reshape(-1, depth * taps.shape[2])


def precision_for(tol: float) -> str:
    """Name the precision in which sums over well-conditioned samples can settle to `tol`."""
    return "float32" if tol >= 1e-5 else "float64"


def affordable_depth(samples: Samples, most: int, rows_per_tap: int) -> int:
    """Limit a depth to what the samples can determine, and to a part of a typical run."""
    lengths = samples.run_lengths
    typical = lengths @ lengths / len(samples)
    return int(max(min(most, typical / 4, len(samples) / rows_per_tap), 1))


class DelayLine:
    """The stacks of a block of shape (n_channels, depth − 1 + length), as matrix products.

    Neighbouring stacks share most of their values, so one slightly longer window stands for
    several of them. Signals here have time on their first axis.
    """

    def __init__(self, block: np.ndarray, depth: int) -> None:
        self._depth, self._n_channels = depth, len(block)
        self._length, self._step = block.shape[1] - depth + 1, _step(len(block), depth)
        values = _padded(block.T, block.shape[1] + -self._length % self._step).ravel()
        shape = -(-self._length // self._step), (self._step + depth - 1) * len(block)
        strides = self._step * len(block) * values.itemsize, values.itemsize
        self._windows = np.ndarray(shape, values.dtype, values, strides=strides).copy()

    @staticmethod
    def banded(taps: np.ndarray) -> np.ndarray:
        """Lay a filter out for the lines of its depth."""
        step = _step(taps.shape[2], len(taps))
        return shifts(taps[::-1], range(step), step + len(taps) - 1).T

    def filter(self, banded: np.ndarray) -> np.ndarray:
        """Return the outputs of a `banded` filter."""
        return (self._windows @ banded).reshape(len(self._windows) * self._step, -1)[: self._length]

    def correlate(self, signals: np.ndarray) -> np.ndarray:
        """Sum signals(t) x(t − lag)ᵀ for each lag, in the shape of taps."""
        count, step = len(self._windows), self._step
        products = _padded(signals, count * step).reshape(count, -1).T @ self._windows
        products = products.reshape(step, signals.shape[1], -1, self._n_channels)
        phases = np.arange(step)[:, None]
        return products[phases, :, phases + np.arange(self._depth)[::-1]].sum(axis=0)


def _step(n_channels: int, depth: int) -> int:
    return min(max(_WINDOW_STEP // n_channels, 4), 4 * depth - 3)


def _row_size(n_channels: int, depth: int) -> int:
    return n_channels * (1 + depth // _step(n_channels, depth))


def _padded(signals: np.ndarray, length: int) -> np.ndarray:
    padded = np.zeros((length, signals.shape[1]), signals.dtype)
    padded[: len(signals)] = signals
    return padded


def stack_means(
    samples: Samples, depth: int, kernel: Callable[..., tuple[np.ndarray, ...]], *arguments: Any
) -> list[np.ndarray]:
    """Average ``kernel(line, present, outside, *arguments)`` over the stacks within one run.

    `present` is the block without its history, with time first. The kernel must leave out of its
    sums the rows in `outside`.
    """

    def on_line(block: np.ndarray, age: np.ndarray, *converted: Any) -> tuple[np.ndarray, ...]:
        outside = np.flatnonzero(age < depth - 1)
        return kernel(DelayLine(block, depth), block.T[depth - 1 :], outside, *converted)

    row_size = _row_size(samples.n_channels, depth)
    sums = samples.sum(on_line, *arguments, overlap=depth - 1, row_size=row_size)
    return [total / count_stacks(samples, depth) for total in sums]


def count_stacks(samples: Samples, depth: int) -> int:
    """Count the stacks that lie within one run."""
    return int(np.maximum(samples.run_lengths - depth + 1, 0).sum())


def stack_covariance(samples: Samples, depth: int) -> np.ndarray:
    """Return the stack's covariance.

    Unlike a Toeplitz matrix of lagged covariances, it has exactly the rank that the model gives it.
    """
    m, lengths = samples.n_channels, samples.run_lengths
    first, mean = stack_means(samples, depth, _present_moments)
    # One lag further on, each run gains the stack before its first and loses its last.
    stops, lags = np.cumsum(lengths)[lengths >= depth, None], np.arange(depth - 1)
    gained, lost = (
        samples.take((ends - lags).ravel()).to_numpy().T.reshape(len(stops), -1).astype(float)
        for ends in (stops - lengths[lengths >= depth, None] + depth - 2, stops - 1)
    )
    count = count_stacks(samples, depth)
    products = np.empty((depth * m, depth * m))
    products[m:, m:] = (gained.T @ gained - lost.T @ lost) / count
    products[:m] = as_rows(first)
    products[m:, :m] = products[:m, m:].T
    for top in range(m, depth * m, m):
        products[top : top + m, m:] += products[top - m : top, :-m]
    drifts = (gained - lost).sum(axis=0).reshape(-1, m) / count
    means = np.cumsum([mean, *drifts], axis=0).ravel()
    return products - np.outer(means, means)


def _present_moments(
    line: DelayLine, present: np.ndarray, outside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    present = present.copy()
    present[outside] = 0
    return line.correlate(present), row_sums(present.T)


def filtered(samples: Samples, taps: np.ndarray, precision: str | None = None) -> Samples:
    """Apply a filter, drop the rows for which it would leave their run, and centre the rest."""
    depth, precision = len(taps), precision or samples.precision
    outputs = np.empty((len(samples) - depth + 1, taps.shape[1]), precision)
    size = max(BLOCK_VALUES // _row_size(samples.n_channels, depth), 8 * depth)
    banded = DelayLine.banded(taps).astype(samples.precision)

    def compute(start: int) -> None:
        block = samples.to_numpy(start, min(start + size + depth - 1, len(samples)))
        outputs[start : start + size] = DelayLine(block, depth).filter(banded)

    for_each(compute, range(0, len(outputs), size), lambda _: None)
    run_starts = None
    if len(samples.run_lengths) > 1:
        labels = samples.run_labels
        outputs = np.compress(labels[depth - 1 :] == labels[: len(outputs)], outputs, axis=0)
        kept = np.maximum(samples.run_lengths - depth + 1, 0)
        run_starts = (np.cumsum(kept) - kept)[kept > 0]
    # A high gain amplifies the ends' share in the mean. NumPy is slow along short rows.
    wide = outputs[: len(outputs) // 64 * 64].reshape(-1, 64 * outputs.shape[1])
    mean = row_sums(outputs.T) / len(outputs)
    wide -= np.tile(mean, 64)
    outputs[64 * len(wide) :] -= mean
    return Samples(outputs.T, precision, run_starts=run_starts)


def centred(samples: Samples, precision: str | None = None) -> Samples:
    """Store the samples less their mean, in the layout that a delay line reads fastest."""
    return filtered(samples, np.eye(samples.n_channels)[None], precision)


def excerpt(samples: Samples, n_rows: int) -> Samples:
    """Return about so many rows, in a few stretches from all over, and centred."""
    if len(samples) <= n_rows:
        return samples
    starts = np.arange(_N_STRETCHES) * len(samples) // _N_STRETCHES
    rows = starts[:, None] + np.arange(n_rows // _N_STRETCHES)
    return centred(samples.only(rows.ravel()))


def correlations(
    first: np.ndarray, second: np.ndarray, run_lengths: np.ndarray, longest: int
) -> np.ndarray:
    """Return the mean of first_i(t) second_j(t + τ) within runs at [i, j, τ], negative τ last."""
    lags = np.r_[: longest + 1, -longest:0]
    counts = np.maximum(run_lengths[:, None] - np.abs(lags), 0).sum(axis=0)
    if len(run_lengths) > 1:  # zeros keep the runs apart
        joins = np.cumsum(run_lengths)[:-1].repeat(longest)
        first, second = (np.insert(each, joins, 0, axis=0) for each in (first, second))
    second, depth = np.pad(second, [(longest, longest), (0, 0)]), 2 * longest + 1
    size = max(BLOCK_VALUES // _row_size(second.shape[1], depth), 8 * depth)
    sums = np.zeros((depth, first.shape[1], second.shape[1]))

    def compute(start: int) -> np.ndarray:
        line = DelayLine(second[start : start + size + depth - 1].T, depth)
        return line.correlate(first[start : start + size])

    for_each(compute, range(0, len(first), size), sums.__iadd__)
    return sums[longest - lags].transpose(1, 2, 0) / np.maximum(counts, 1)
