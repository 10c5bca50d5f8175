"""Evidence that filtered outputs are still mixtures, in the units of a leak's share of power."""

from itertools import combinations

import numpy as np
from scipy import fft

from ..._core.samples import Samples
from .fir import filtered
from .prediction import flattening_filters

_LEAK = 0.03  # -15 dB
_CUMULANT_LEAK = 0.01  # the solvers cancel these where they can, so what is left understates it
_SIGNIFICANT = 5.0
_FRAMES = (4, 32, 256, 2048)  # a short frame sees a leak at few lags best, and a long one echoes
_MIN_FRAMES = 8
_LONGEST_DELAY = 128
_LEAST_SPREAD = 0.5  # a binary source's magnitude varies by nothing but its leak
_MEMORY = 0.75 ** np.arange(8)  # weights of the first lags
_ONE_TEST = 3.4  # standard errors; the other checks each take the largest of many
_PEAK_WIDTHS = (1, 4, 12)


def doubtful_outputs(
    outputs: Samples, n_free: int, deconvolved: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the outputs that depend on another, and those too Gaussian for `n_free` taps.

    `deconvolved` says that the samples of each output should be independent too.
    """
    flatteners = flattening_filters(outputs).T[:, None] * np.eye(outputs.n_channels)
    y = _standardised(filtered(outputs, flatteners).to_numpy())
    cubic = y * (y * y - 3)
    kurtosis = np.abs(np.mean(cubic * y, axis=1)) + 1e-12

    dependent = _dependent_magnitudes(y, deconvolved)
    for size in (size for size in _FRAMES if size * _MIN_FRAMES <= y.shape[1]):
        plain, cubed = _spectra(y, size), _spectra(cubic, size)
        dependent |= _correlated(plain, plain, _LEAK)
        dependent |= _correlated(cubed, plain, _CUMULANT_LEAK * kurtosis[:, None] ** 2)
    np.fill_diagonal(dependent, False)

    # A tap's sampling variance. The search itself gives noise about three taps' worth of kurtosis.
    variance = np.mean(cubic * cubic, axis=1) / (kurtosis**2 * y.shape[1])
    gaussian = variance * (n_free + 3) > _LEAK
    gaussian &= gaussian.sum() > 1  # the others fix a lone one
    return np.flatnonzero((dependent | dependent.T).any(axis=1)), np.flatnonzero(gaussian)


def _standardised(signals: np.ndarray, least: float = 1e-300) -> np.ndarray:
    centred = signals - signals.mean(axis=1, keepdims=True)
    return centred / np.maximum(np.sqrt(np.mean(centred * centred, axis=1, keepdims=True)), least)


def _dependent_magnitudes(y: np.ndarray, deconvolved: bool) -> np.ndarray:
    """Mark the pairs whose magnitudes correlate at a few lags far more than at those around.

    A shared source does that. Sources that merely grow loud together correlate at all the lags.
    """
    n, n_samples = y.shape
    marks = np.zeros((n, n), bool)
    if n_samples < _MIN_FRAMES * _LONGEST_DELAY:
        return marks
    size = fft.next_fast_len(n_samples + _LONGEST_DELAY, real=True)
    spectra = fft.rfft(_standardised(np.abs(y), _LEAST_SPREAD), size)

    def correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        products = fft.irfft(a * b.conj(), size)[np.arange(-_LONGEST_DELAY, _LONGEST_DELAY + 1)]
        return (products - np.median(products)) / n_samples

    for i, j in combinations(range(n), 2):
        pair = correlations(spectra[i], spectra[j])
        for width in _PEAK_WIDTHS:
            sums = np.abs(np.convolve(pair, np.ones(width), "valid"))
            noise = max(1.48 * np.median(sums), np.sqrt(width / n_samples))
            marks[i, j] |= sums.max() > max(_SIGNIFICANT * noise, 2 * _LEAK)
    if deconvolved:
        # With a source too many, no filter leaves independent samples, and that shows sooner.
        total = spectra.sum(axis=0) / np.sqrt(n)
        own = correlations(total, total)[_LONGEST_DELAY + 1 :]
        memory = abs(own[: len(_MEMORY)] @ _MEMORY)
        noise = max(1.48 * np.median(np.abs(own)), n_samples**-0.5) * np.linalg.norm(_MEMORY)
        marks |= memory > max(_ONE_TEST * noise, 2 * _CUMULANT_LEAK)
    return marks


def _spectra(signals: np.ndarray, size: int) -> np.ndarray:
    """Return (n_frequencies, n_signals, n_frames), whose products average to correlations."""
    frames = signals[:, : signals.shape[1] // size * size].reshape(len(signals), -1, size)
    return np.ascontiguousarray(fft.rfft(frames, norm="ortho")[..., 1:].transpose(2, 0, 1))


def _correlated(a: np.ndarray, b: np.ndarray, limit: float | np.ndarray) -> np.ndarray:
    """Mark the pairs whose squared correlations, summed over the lags, are surely above `limit`.

    Products of two different frames estimate that sum without bias, whatever the signals' law.
    """
    power_a, power_b, n_frames = np.abs(a) ** 2, np.abs(b) ** 2, a.shape[2]
    own = power_a @ power_b.mT
    total = np.sum(np.abs(a @ b.conj().mT) ** 2 - own, axis=0)
    variance = np.sum(own**2 - power_a**2 @ power_b.mT**2, axis=0)
    error, least = np.sqrt(np.maximum(variance, 0)), limit * len(a) * n_frames * (n_frames - 1)
    significant = _SIGNIFICANT * (1 + 3 / np.sqrt(len(a)))  # few bins give a χ² tail
    return total > np.maximum(significant * error, least + error)
