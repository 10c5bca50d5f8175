"""Separation by the eigenvectors of one lagged covariance, and the choice of its lag."""

from itertools import pairwise

import numpy as np
from scipy import fft

from .._core.base import Solution
from .._core.samples import Samples
from .._core.whitening import White
from .lagged import lagged_covariances
from .leaks import leaking_outputs
from .resolution import proportional_spectra

_ROUNDS = 10
_PIECE = 8192


def separate_at_lag(white: White, lag: int, n_choices: int = 1) -> Solution:
    """Decorrelate at `lag`, which a search may have taken from `n_choices`."""
    # Oversampled sources have autocorrelations closer together than float32 resolves.
    W, matrix, counts = _axes(white.exact, lag)
    # Between like sources the search finds the noisiest lag. That adds 2 log(n_choices) to a
    # squared distance, whose limit for one lag is about 15.
    counts = counts / (1 + 2 * np.log(n_choices) / 15)
    alike = proportional_spectra(white.fast, W, np.array([lag]), counts, matrix)
    return Solution(W, ambiguity=alike or leaking_outputs(white.fast, W))


def _axes(white: Samples, lag: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the eigenvectors as rows, their matrix as a stack of one, and its count."""
    matrices, counts = lagged_covariances(white, np.array([lag]))
    return np.linalg.eigh(matrices[0])[1].T.conj(), matrices[:1], counts


def spreading_lag(white: Samples, max_lag: int) -> int:
    """Separate at a lag, move to where the outputs' autocorrelations are most spread, and repeat.

    Hansen, Larsen and Kolenda's rule: the sorted values should rise in steps of 1 / (n − 1).
    """
    n = white.n_channels
    lag, tried = 1, set[int]()
    while n > 1 and lag not in tried and len(tried) < _ROUNDS:
        tried.add(lag)
        W = _axes(white, lag)[0]
        steps = np.diff(np.sort(_autocorrelations(white.project(W), max_lag), axis=0), axis=0)
        lag = 1 + int(np.abs(steps - 1 / (n - 1)).sum(axis=0).argmin())
    return lag


def _autocorrelations(outputs: Samples, max_lag: int) -> np.ndarray:
    """Return each output's mean product at the lags 1 to `max_lag`, within pieces of the runs."""
    powers: dict[tuple[int, int], np.ndarray] = {}  # by the FFT's size and the longest lag
    sums, counts = np.zeros((outputs.n_channels, max_lag)), np.zeros(max_lag)
    for start, stop in pairwise([0, *np.cumsum(outputs.run_lengths).tolist()]):
        n_pieces = max((stop - start) // max(_PIECE, 4 * max_lag), 1)
        for first, last in pairwise(np.linspace(start, stop, n_pieces + 1, dtype=int).tolist()):
            reach = min(max_lag, last - first - 1)
            size = fft.next_fast_len(last - first + reach, real=True)
            power = np.abs(fft.rfft(outputs.to_numpy(first, last), size)) ** 2
            powers[size, reach] = powers.get((size, reach), 0) + power
            counts[:reach] += last - first - np.arange(1, reach + 1)
    for (size, reach), power in powers.items():
        sums[:, :reach] += fft.irfft(power, size)[:, 1 : reach + 1]
    return sums / counts
