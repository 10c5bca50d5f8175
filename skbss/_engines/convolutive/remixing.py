"""The way back from sources in time to the channels.

Applied to frames, a filter is smoothed over its bins by the window. So the inverse in each bin
undoes it only to 20 or 30 dB in a room, and the true inverse is many frames long.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft
from scipy.ndimage import convolve1d

from ..._core.samples import adjoint
from ...transforms._stft import STFT

LARGEST_INVERTED = 2**20  # entries of an unmixing; its long inverse takes about a kilobyte for each
_LEAKAGE = 0.05, 0.25, 0.4, 0.25, 0.05
_DEEPEST_NOTCH = 4  # in power, under the neighbouring bins
_REACH = 4  # frames, on each side, of the long inverse
_RIDGE = 1e-3  # more leaves the notches to later steps, and less makes the steps diverge
_MOST_STEPS = 4
_EXACT = 1e-6


def without_spikes(mixing: np.ndarray, reference: int) -> np.ndarray:
    """Make `mixing` fit to apply to sources that have been back in the time domain.

    Where the reference microphone has a notch, a source's bin holds mostly what the window leaks
    into it from its neighbours, and the full gain would amplify that.
    """
    heard = 1 / np.sum(np.abs(mixing.astype(complex)) ** 2, axis=1, keepdims=True)
    around = convolve1d(heard, _LEAKAGE, axis=0, mode="mirror")
    tamed = (mixing * np.minimum(_DEEPEST_NOTCH * heard / around, 1)).astype(mixing.dtype)
    tamed[:, reference] = 1
    return tamed


def refine(
    centred: np.ndarray,
    sources: np.ndarray,
    separate: Callable[[np.ndarray], np.ndarray],
    inverse: np.ndarray,
) -> np.ndarray:
    """Correct centred channels until `separate` gives the sources, or comes no nearer to them.

    `inverse` is from `long_inverse`.
    """
    size = 2 * len(inverse) - 2
    residual = sources - separate(centred)
    unit = float(np.abs(sources).max()) or 1.0
    error, goal = np.linalg.norm(residual / unit), _EXACT * np.linalg.norm(sources / unit)
    for _ in range(_MOST_STEPS):
        if error <= goal:
            break
        trial = centred.copy()
        for start in range(0, len(sources), size // 2):  # overlap and add
            spectra = fft.rfft(residual[start : start + size // 2].astype(float), size, axis=0)
            change = fft.irfft(np.matvec(inverse, spectra), axis=0)
            first = start - size // 4
            trial[max(first, 0) : first + size] += change[max(-first, 0) : len(trial) - first]
        residual = np.subtract(sources, separate(trial), out=residual)
        error, before = np.linalg.norm(residual / unit), error
        if error >= before:
            break
        centred = trial
    return centred


def long_inverse(
    unmixing: np.ndarray, mixing: np.ndarray, stft: STFT, channels: np.ndarray, n_samples: int
) -> np.ndarray:
    """Invert the filter that frames make of a square `unmixing` of `channels`, on finer bins.

    The result has all the channels, and is delayed by a quarter of its length.
    """
    length = stft.frame_length
    size = 4 * fft.next_fast_len(max(min(_REACH * length, n_samples), length), real=True)
    unmixing = unmixing[..., channels].astype(complex)
    expansion = np.median((mixing @ unmixing).real, axis=0)  # to the duplicated channels
    # The ridge must not depend on the channels' units, or on how well each source is heard.
    units = np.median(np.abs(mixing[:, channels]).max(axis=2), axis=0).astype(float)
    gains = np.median(np.linalg.norm(unmixing * units, axis=2), axis=0) + 1e-300

    lags, overlaps = np.arange(1 - length, length), fft.irfft(abs(fft.rfft(stft.taper, size)) ** 2)
    taps = np.zeros((size, *unmixing.shape[1:]))
    taps[lags] = fft.irfft(unmixing * units / gains[:, None], length, axis=0)[lags]
    response = fft.rfft(taps * (overlaps / overlaps[0])[:, None, None], axis=0)
    gram = adjoint(response) @ response + _RIDGE * np.eye(len(channels))
    inverse = expansion * units @ np.linalg.solve(gram, adjoint(response)) / gains
    return inverse * (-1j) ** (np.arange(len(inverse)) % 4)[:, None, None]
