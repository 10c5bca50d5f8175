"""A blind guess at each source's direct path: one gain and one delay for each microphone."""

import numpy as np
from scipy import fft

from .geometry import steering

N_FRAMES = 128
_N_BINS = 256
_OVERSAMPLING = 4


def direct_paths(
    spectra: np.ndarray, frame_length: int, n_sources: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return gains, and delays in samples, as (n_channels, n_sources). A few frames suffice.

    Each frame proposes the path that its phase-transformed cross-correlations peak at.
    The chosen ones are those that together fit the most time-frequency points.
    """
    n_bins, points = len(spectra), _unit(spectra)
    cross = spectra * spectra[:, :1].conj()
    length = _OVERSAMPLING * frame_length
    correlations = fft.irfft(cross / np.maximum(np.abs(cross), 1e-30), length, axis=0)
    peaks = np.abs(correlations).argmax(axis=0)
    signs = np.sign(np.take_along_axis(correlations, peaks[None], axis=0)[0])
    delays = ((peaks + length // 2) % length - length // 2) / _OVERSAMPLING
    gains = signs * np.median(np.abs(points), axis=0)

    some = slice(None, None, -(-n_bins // _N_BINS))
    candidates = _unit(gains * steering(-delays, np.arange(n_bins)[some] / frame_length))
    fits = np.abs(candidates.astype(points.dtype).conj().mT @ points[some]) ** 2
    fits = fits.transpose(1, 0, 2).reshape(fits.shape[1], -1) ** 4  # only a close fit counts
    chosen: list[int] = []
    for turn in range(2 * n_sources):  # each is chosen once more, given all the others
        chosen = chosen[turn >= n_sources :]
        covered = fits[chosen].max(axis=0, initial=0)
        chosen.append(int(np.maximum(fits, covered).sum(axis=1).argmax()))
    return gains[:, chosen], delays[:, chosen]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-15)
