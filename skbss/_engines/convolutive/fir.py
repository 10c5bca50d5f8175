"""Short matrix filters, and the delay line that makes them matrices.

*Taps* have shape (n_taps, n_outputs, n_inputs) and are causal. A *stack* of some depth is
x(t), x(t − 1), ... one above the other, and *rows* are taps laid side by side to multiply it.
"""

from typing import NamedTuple

import numpy as np

from ..._core.samples import Array, Samples, first_two_moments, namespace

TAP_PRICE = 4.0  # in sampling variances. At Akaike's 2, noise alone often buys a long tail.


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


def shifts(taps: np.ndarray, delays: range, depth: int) -> np.ndarray:
    """Return the rows of the filter at each delay, cut to a stack of this depth."""
    lags = np.arange(depth) - np.array(delays)[:, None]
    padded = np.concatenate([taps, np.zeros_like(taps[:1])])
    blocks = padded[np.where((lags >= 0) & (lags < len(taps)), lags, -1)]
    return blocks.swapaxes(1, 2).reshape(-1, depth * taps.shape[2])


def affordable_depth(samples: Samples, most: int, rows_per_tap: int) -> int:
    """Limit a depth to what the samples can determine, and to a part of a typical run."""
    lengths = samples.run_lengths
    typical = lengths @ lengths / len(samples)
    return int(max(min(most, typical / 4, len(samples) / rows_per_tap), 1))


def stack(block: Array, age: Array) -> Array:
    """Stack a block that has history, with zeros where the stack would leave its run."""
    xp = namespace(block)
    end, length = block.shape[1], age.shape[0]
    history = end - length
    stacked = xp.concat([block[:, history - lag : end - lag] for lag in range(history + 1)])
    if int(xp.min(age)) < history:
        stacked *= xp.astype(age == history, block.dtype)
    return stacked


def count_stacks(samples: Samples, depth: int) -> int:
    """Count the stacks that lie within one run."""
    return int(np.maximum(samples.run_lengths - depth + 1, 0).sum())


def stack_covariance(samples: Samples, depth: int) -> np.ndarray:
    """Return the stack's covariance.

    Unlike a Toeplitz matrix of lagged covariances, it has exactly the rank that the model gives it.
    """
    sums = samples.sum(_stack_moments, overlap=depth - 1, row_size=depth * samples.n_channels)
    mean, products = (total / count_stacks(samples, depth) for total in sums)
    return products - np.outer(mean, mean)


def _stack_moments(block: Array, age: Array) -> tuple[Array, Array]:
    return first_two_moments(stack(block, age))


def filtered(samples: Samples, taps: np.ndarray) -> Samples:
    """Apply a filter, drop the rows for which it would leave their run, and centre the rest."""
    from scipy import fft

    values = samples.to_numpy()
    size = fft.next_fast_len(min(max(16 * len(taps), 1024), len(samples) + len(taps)), real=True)
    hop = size - len(taps) + 1
    padded = np.pad(values, [(0, 0), (len(taps) - 1, -len(samples) % hop)])
    frames = np.lib.stride_tricks.sliding_window_view(padded, size, axis=1)[:, ::hop]
    response = fft.rfft(taps.astype(values.dtype), size, axis=0)
    spectra = (response @ fft.rfft(frames).transpose(2, 0, 1)).transpose(1, 2, 0)
    outputs = fft.irfft(spectra, size)[..., -hop:].reshape(taps.shape[1], -1)[:, : len(samples)]

    lengths = samples.run_lengths
    age = np.arange(len(samples)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    outputs = np.compress(age >= len(taps) - 1, outputs, axis=1)
    outputs -= outputs.mean(axis=1, keepdims=True)  # a high gain amplifies the ends' share in it
    kept = np.maximum(lengths - len(taps) + 1, 0)
    return Samples(outputs, samples.precision, run_starts=(np.cumsum(kept) - kept)[kept > 0])


def significant_lags(energy: np.ndarray) -> range:
    """Return the stretch of taps that is worth its noise, given energies in sampling variances."""
    profit = np.concatenate([[0], np.cumsum(np.minimum(energy, 1e9) - TAP_PRICE)])
    stop = int(np.argmax(profit[1:] - np.minimum.accumulate(profit[:-1]))) + 1
    return range(int(np.argmin(profit[:stop])), stop)
