"""Find and remove the leak of a spiky, tonal or drifting source into another output.

A learned density has room in its tails for a few great spikes, and a learned spectrum for one more
peak, so neither resists such a leak. But where a source towers over all else, in time or in
frequency, an output that holds a share of it shows that same share at every peak. Sources that
correlate by chance, or through their noise, do not.
"""

import numpy as np
from scipy import fft, ndimage

from .._core.samples import Samples
from .start import unit_rows

_N_PEAKS, _TOWERING = 6, 50  # and their mean power, for unit variance
_AGREEMENT = 0.25  # of the share at the peaks with the correlation
_BEYOND_CHANCE = 5  # deviations
_NEIGHBOURS = 9
_MOST_PAIRS = 8
_MOST_SAMPLES = 2**18


def without_peak_leaks(white: Samples, W: np.ndarray, least: float = 0.07) -> np.ndarray:
    """Return the unit rows W, less each leak of over `least` that another output's peaks show."""
    W, correlations = W.copy(), np.abs(np.triu(W @ W.T, 1))
    for index in np.argsort(-correlations, axis=None)[:_MOST_PAIRS]:
        pair = np.array(np.unravel_index(index, correlations.shape))
        if min(correlations.flat[index], abs(W[pair[0]] @ W[pair[1]])) > least:
            W[pair] = _parted(white, W[pair])
    return W


def _parted(white: Samples, pair: np.ndarray) -> np.ndarray:
    outputs = white.project(pair).to_numpy(0, min(len(white), _MOST_SAMPLES)).astype(float)
    score, share, source = max(
        (*_leak(values[source], values[1 - source], pair[0] @ pair[1]), source)
        for values in (outputs, fft.dct(outputs, norm="ortho"))
        for source in (0, 1)
    )
    if score < _BEYOND_CHANCE:
        return pair
    parted = pair.copy()
    parted[1 - source] -= share * pair[source]
    return unit_rows(parted)


def _leak(source: np.ndarray, other: np.ndarray, correlation: float) -> tuple[float, float]:
    """Return how surely `other` holds `source`, in deviations, and its share at the peaks."""
    power = source**2
    if len(power) < _N_PEAKS or np.partition(power, -_N_PEAKS)[-_N_PEAKS:].mean() < _TOWERING:
        return 0.0, 0.0
    share = (power * source) @ other / (power @ power)
    if abs(share / correlation - 1) > _AGREEMENT:
        return 0.0, 0.0
    # A regression fits its greatest peak whatever it holds, so each is judged by the other values.
    errors = (other - correlation * source) ** 2
    left_out = errors / (1 - power / power.sum() + 1e-9) ** 2
    chance = np.maximum(left_out, ndimage.uniform_filter1d(errors, _NEIGHBOURS)) @ power
    return abs(correlation) * power.sum() / np.sqrt(chance + 1e-30), share
