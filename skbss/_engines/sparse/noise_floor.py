"""The variance of white noise under sparse sources, from the patches where they all rest."""

import numpy as np

from ...transforms import mdct
from .pieces import Pieces
from .planes import Planes

SPARSE = 0.25  # the least `sparsity` of something that is more than noise
_FRAMES, _BINS = 4, 16  # of a patch
# Four deviations of the log power of noise in a patch, whose neighbouring points are correlated.
_WIDTH = 4 * np.sqrt(1.7 / (_FRAMES * _BINS))
_SILENT = 1e-6  # less is digital silence or an empty band, and no noise that matters
_MIN_PATCHES = 12
_MIN_SHARE = 0.05  # of the patches, on the floor
_MIN_EDGE = 5  # how many times as many patches lie on the floor as just below it
_MAX_POWER = 0.7  # of the floor's patches: sources that are white and steady are not noise
_FAINT = 0.002  # noise that is not worth the loss of an exact inverse
_MIN_COVER = 0.75  # of the bands, and of the times
_MAX_HOLES = 0.03  # the share of patches far below the floor


def noise_floor(excerpt: list[np.ndarray], n_sources: int) -> float:
    """Return the noise variance in pieces of unit variance, or 0 if they show none.

    White noise gives many patches one power in their weakest direction, and none less. So can the
    quiet parts of the sources. Where those could be recovered exactly, the floor must therefore
    pass further tests.
    """
    # In a short window the sources leak everywhere, and that would pass for a floor.
    planes = Planes(1024 if max(map(len, excerpt)) >= 2**13 else 256)
    patches = np.concatenate([_patches(planes.forward(x.T.astype(np.float32))) for x in excerpt])
    powers = np.linalg.eigvalsh(patches)
    weakest = np.maximum(powers[..., 0], _SILENT)
    on_floor = _lowest_ledge(np.log(weakest))
    if not on_floor.any() or np.median(powers[on_floor].mean(axis=1)) > _MAX_POWER:
        return 0.0
    noise = float(weakest[on_floor].mean())
    if n_sources > patches.shape[-1]:
        return noise
    heard = weakest.max(axis=1) > noise / 4
    return noise if noise > _FAINT and _is_noise(powers[heard], on_floor[heard], noise) else 0.0


def _is_noise(powers: np.ndarray, on_floor: np.ndarray, level: float) -> bool:
    """Tell whether the floor lies under nearly everything, and sources come and go above it."""
    bands, times = (on_floor.mean(axis=axis) > on_floor.mean() / 4 for axis in (0, 1))
    return bool(
        min(bands.mean(), times.mean()) > _MIN_COVER
        and np.mean(powers[:, bands, 0] < level / 3) < _MAX_HOLES
        and np.log(powers[..., -1] + _SILENT).std(axis=0).max() > _WIDTH / 2
    )


def noise_ceiling(coefficients: np.ndarray) -> float:
    """Bound the deviation of white noise in real coefficients: sources only raise their median."""
    sizes = np.abs(coefficients.ravel()[:: coefficients.size // 2**13 * 2 + 1])
    return float(np.median(sizes[sizes**2 >= _SILENT * np.mean(sizes**2)])) / 0.6745


def noise_gain(matrix: np.ndarray) -> float:
    """Return the mean variance that `matrix` gives to white noise of unit variance."""
    return float(np.vdot(matrix, matrix)) / len(matrix)


def sparsity(white: Pieces, axes: np.ndarray) -> np.ndarray:
    """Return, for each axis, below 0 if it holds white noise and up to 1 if it is sparse."""
    parts = [mdct(piece @ axes).coefficients for piece in white.excerpt(2**16, 2**13)]
    sizes = np.abs(np.concatenate(parts))
    flatness = np.pi / 2 * sizes.mean(axis=0) ** 2 / np.maximum((sizes**2).mean(axis=0), 1e-30)
    # Less three deviations of chance, which would add up over many axes of noise.
    return 1 - flatness - min(1.6 / len(sizes) ** 0.5, SPARSE / 4)


def _lowest_ledge(levels: np.ndarray) -> np.ndarray:
    """Mark the lowest narrow range that holds many levels, with few just below it."""
    ordered, starts = np.sort(levels, axis=None), np.arange(levels.size)
    within = np.searchsorted(ordered, ordered + _WIDTH) - starts
    below = starts - np.searchsorted(ordered, ordered - _WIDTH)
    is_ledge = within >= np.maximum(_MIN_EDGE * below, max(_MIN_SHARE * levels.size, _MIN_PATCHES))
    is_ledge &= ordered > np.log(2 * _SILENT)
    if not is_ledge.any():
        return np.zeros(levels.shape, bool)
    is_ledge &= ordered < ordered[is_ledge.argmax()] + _WIDTH
    lowest = ordered[np.argmax(within * is_ledge)]
    return (lowest <= levels) & (levels < lowest + _WIDTH)


def _patches(spectra: np.ndarray) -> np.ndarray:
    """Return the covariance of each patch, without the frames and the bin at the edges."""
    inner = spectra[:, 1:-1, 1:]
    n_channels, n_times, n_bands = len(inner), inner.shape[1] // _FRAMES, inner.shape[2] // _BINS
    parts = inner[:, : n_times * _FRAMES, : n_bands * _BINS].view(np.float32)
    parts = parts.reshape(n_channels, n_times, _FRAMES, n_bands, 2 * _BINS).transpose(1, 3, 0, 2, 4)
    parts = parts.reshape(n_times, n_bands, n_channels, 2 * _FRAMES * _BINS)
    return parts @ parts.mT / (_FRAMES * _BINS)
