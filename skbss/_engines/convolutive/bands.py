"""Narrow bands of frequency bins, and how alike the outputs' levels move in them."""

import numpy as np
from scipy import fft

SHARPNESS = 6  # the power to which correlations are raised
_BAND_RATIO = 1.04
_GROUP = 4  # bins, which together resolve a quarter of a frame in time


def standardised(series: np.ndarray) -> np.ndarray:
    """Centre and scale along the last axis, so that inner products are correlations."""
    series = series - series.mean(axis=-1, keepdims=True)
    series /= np.sqrt(np.vecdot(series, series))[..., None] + 1e-15
    return series


def band_edges(count: int, min_width: int = 1) -> np.ndarray:
    """Return the first bin of each narrow band, and then `count`."""
    edges = [0]
    while edges[-1] < count:
        edges.append(min(max(edges[-1] + min_width, int(edges[-1] * _BAND_RATIO)), count))
    return np.array(edges)


def band_sums(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Sum the bins of each band. ``np.add.reduceat`` is several times slower on this axis."""
    return np.array([band.sum(axis=0) for band in np.split(values, starts[1:])])


def log_distances(frequencies: np.ndarray) -> np.ndarray:
    """Return the absolute log ratio of each pair."""
    return np.abs(np.log(frequencies[:, None] / frequencies))


def affinities_of(powers: np.ndarray) -> np.ndarray:
    """Say how surely each output of a band is the same source as each output of another band.

    `powers` is (n_bands, n_sources, n_times), and the result (n_bands, n_bands, n_sources,
    n_sources). One high correlation, as of two harmonics, outweighs many slight ones, which a short
    recording gives by chance.
    """
    n_bands, n_sources, _ = powers.shape
    means = powers.mean(axis=2, keepdims=True) + 1e-30
    totals = means.sum(axis=1, keepdims=True)
    levels = standardised(np.log(powers / means + 0.01))
    shares = standardised(powers / (powers.sum(axis=1, keepdims=True) + 0.01 * totals))
    series = np.concatenate([0.7**0.5 * levels, 0.3**0.5 * shares], axis=2)
    # The fainter output of a band may be no more than the echoes of the louder.
    series *= np.minimum(n_sources * means / totals, 1) ** (0.5 / SHARPNESS)
    series = series.reshape(n_bands * n_sources, -1)
    affinities = (series @ series.T).clip(1e-3) ** SHARPNESS
    return affinities.reshape(n_bands, n_sources, n_bands, n_sources).swapaxes(1, 2)


def band_affinities(outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first bins of narrow bands, and affinities that favour the nearer bands."""
    n_bins, n_sources, n_frames = outputs.shape
    n_groups = -(-n_bins // _GROUP)
    edges = band_edges(n_groups)[:-1]
    # An inverse FFT across a few bins gives back the syllables within each frame.
    middle = fft.ifft(np.eye(_GROUP, dtype=np.complex64))[_GROUP // 4 : -_GROUP // 4]
    groups = np.pad(outputs, [(0, -n_bins % _GROUP), (0, 0), (0, 0)]).reshape(n_groups, _GROUP, -1)
    powers = band_sums(np.abs(middle @ groups) ** 2, edges)
    powers = powers.reshape(len(edges), -1, n_sources, n_frames).swapaxes(1, 2)
    affinities = affinities_of(powers.reshape(len(edges), n_sources, -1))
    nearness = (1 + log_distances(edges + 0.5)) ** -0.5 - np.eye(len(edges))
    return _GROUP * edges, affinities * nearness.astype(np.float32)[..., None, None]
