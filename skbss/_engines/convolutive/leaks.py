"""Evidence that filtered outputs are still mixtures, in the units of a leak's share of power."""

import numpy as np
from scipy import fft

from ..._core.samples import Samples
from .fir import filtered
from .prediction import flattening_filters

_LEAK = 0.03  # -15 dB
_SIGNIFICANT = 5.0
_FRAMES = (4, 32, 256, 2048)  # a short frame sees a leak at few lags best, and a long one echoes
_MIN_FRAMES = 8


def doubtful_outputs(outputs: Samples, n_free: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the outputs that depend on another, and those too Gaussian for `n_free` taps."""
    flatteners = flattening_filters(outputs).T[:, None] * np.eye(outputs.n_channels)
    y = filtered(outputs, flatteners).to_numpy()
    y /= np.sqrt(np.mean(y * y, axis=1, keepdims=True)) + 1e-300
    square = y * y - 1
    cubic = y * (square - 2)
    kurtosis = np.abs(np.mean(cubic * y, axis=1)) + 1e-12

    dependent = np.zeros((len(y), len(y)), bool)
    for size in (size for size in _FRAMES if size * _MIN_FRAMES <= y.shape[1]):
        plain, squared, cubed = (_spectra(each, size) for each in (y, square, cubic))
        # Real sources often grow loud together, which shows at the squares' low frequencies.
        quick = squared[len(squared) // 4 :]
        dependent |= _correlated(plain, plain, _LEAK)
        dependent |= _correlated(cubed, plain, _LEAK * kurtosis[:, None] ** 2)
        dependent |= _correlated(quick, quick, (_LEAK * (kurtosis[:, None] + kurtosis)) ** 2)
    np.fill_diagonal(dependent, False)

    # A tap's sampling variance. Of two sources, the less Gaussian one is enough to fix it.
    variance = np.mean(cubic * cubic, axis=1) / (kurtosis**2 * y.shape[1])
    (gaussian,) = np.nonzero(variance * (n_free + 3) > _LEAK)
    return np.flatnonzero((dependent | dependent.T).any(axis=1)), gaussian[
        : len(y) * (len(gaussian) > 1)
    ]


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
    return total > np.maximum(significant * error, least + 2 * error)
