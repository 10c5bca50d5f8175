"""The variance of white noise under sparse sources, from the patches where they all rest."""

import numpy as np

from .planes import Planes

_FRAMES, _BINS = 4, 16  # of a patch
_SILENT = 1e-6  # less is digital silence or an empty band, and no noise that matters
_MIN_PATCHES = 12
_MIN_SHARE = 0.05  # of the patches, on the floor
_MIN_EDGE = 5  # how many times as many patches lie on the floor as just below it
_MAX_ANISOTROPY = 1.2
_MAX_VARIANCE = 0.85  # of the total: white sources are not noise


def noise_floor(excerpt: list[np.ndarray], n_sources: int) -> float:
    """Return the noise variance in pieces of unit variance, or 0 if they show none.

    White noise gives many patches one power in their weakest direction, and none less. So does a
    source that was noisy before it was mixed. Where the mixing can be inverted, and that source
    recovered exactly, the floor must therefore be the same in every direction.
    """
    # In a short window the sources leak everywhere, and that would pass for a floor.
    planes = Planes(1024 if max(map(len, excerpt)) >= 2**13 else 256)
    patches = np.concatenate([_patches(planes.forward(x.T.astype(np.float32))) for x in excerpt])
    n_channels, powers = patches.shape[1], np.linalg.eigvalsh(patches)
    is_invertible = n_sources <= n_channels
    telling = powers if is_invertible else powers[:, :1]
    # The deviation of the log power of noise, whose neighbouring points are correlated.
    deviation = np.sqrt(1.7 / (_FRAMES * _BINS * telling.shape[1]))
    floor = _lowest_ledge(np.log(np.maximum(telling.mean(axis=1), _SILENT)), 4 * deviation)
    if not len(floor) or powers[floor].mean() > _MAX_VARIANCE:
        return 0.0
    if not is_invertible:
        return float(telling[floor].mean())
    least, most = np.linalg.eigvalsh(patches[floor].mean(axis=0))[[0, -1]]
    is_round = most < least * (_MAX_ANISOTROPY + 8 * deviation / np.sqrt(len(floor)))
    return float(least) if is_round else 0.0


def noise_ceiling(coefficients: np.ndarray) -> float:
    """Bound the deviation of white noise in real coefficients: sources only raise their median."""
    sizes = np.abs(coefficients.ravel()[:: coefficients.size // 2**13 * 2 + 1])
    return float(np.median(sizes[sizes**2 >= _SILENT * np.mean(sizes**2)])) / 0.6745


def noise_gain(matrix: np.ndarray) -> float:
    """Return the mean variance that `matrix` gives to white noise of unit variance."""
    return float(np.vdot(matrix, matrix)) / len(matrix)


def _lowest_ledge(levels: np.ndarray, width: float) -> np.ndarray:
    """Index the lowest band of this width that holds many levels, with few just below it."""
    order = np.argsort(levels)
    levels, starts = levels[order], np.arange(len(levels))
    within = np.searchsorted(levels, levels + width) - starts
    below = starts - np.searchsorted(levels, levels - width)
    is_ledge = within >= np.maximum(_MIN_EDGE * below, max(_MIN_SHARE * len(levels), _MIN_PATCHES))
    is_ledge &= levels > np.log(2 * _SILENT)
    if not is_ledge.any():
        return order[:0]
    is_ledge &= levels < levels[is_ledge.argmax()] + width
    start = np.argmax(within * is_ledge)
    return order[start : start + within[start]]


def _patches(spectra: np.ndarray) -> np.ndarray:
    """Return the covariance of each patch, without the frames and the bin at the edges."""
    inner = spectra[:, 1:-1, 1:]
    n_channels, n_times, n_bands = len(inner), inner.shape[1] // _FRAMES, inner.shape[2] // _BINS
    parts = inner[:, : n_times * _FRAMES, : n_bands * _BINS].view(np.float32)
    parts = parts.reshape(n_channels, n_times, _FRAMES, n_bands, 2 * _BINS).transpose(1, 3, 0, 2, 4)
    parts = parts.reshape(-1, n_channels, 2 * _FRAMES * _BINS)
    return parts @ parts.mT / (_FRAMES * _BINS)
