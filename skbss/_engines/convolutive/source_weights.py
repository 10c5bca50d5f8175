"""Source models whose weights follow from the outputs' powers alone.

Each returns the weighted covariances that majorise its cost at `unmixing`. They differ in how many
bins share a variance: one, a few neighbours, or all.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from .bins import WhiteBins
from .covariance import power_coefficients

_FLOOR = 1e-4  # of a source's mean power


def per_bin(bins: WhiteBins, unmixing: np.ndarray) -> np.ndarray:
    """Model each bin alone, with the cost ``2 |y|``."""
    powers = bins.powers(unmixing)

    def compute(band: slice) -> np.ndarray:
        weights = powers(band)
        return bins.covariances(np.reciprocal(np.sqrt(weights, out=weights), out=weights), band)

    return bins.gather(compute)


def across_bins(bins: WhiteBins, model: str, unmixing: np.ndarray) -> np.ndarray:
    """Model a frame by its mean power ``p`` over the bins: ``2 sqrt(p)`` or ``log(p)``."""
    n_bins, _, n_frames = bins.shape
    coefficients = power_coefficients(unmixing).swapaxes(0, 1)

    def total(band: slice) -> np.ndarray:
        products = bins.products[band].reshape(-1, n_frames)
        # Unlike matmul, dot lets other threads run even if its result is small.
        return np.array([np.dot(each[band].ravel(), products) for each in coefficients])

    powers = bins.total(total) / n_bins
    if model == "gauss":  # its cost leaves the scale free, and the floor would make that drift
        powers /= powers.mean(axis=1, keepdims=True)
    weights = 1 / np.sqrt(powers) if model == "laplace" else _gaussian_weights(powers)
    return bins.gather(lambda band: bins.covariances(weights, band))


def among_neighbours(bins: WhiteBins, width: int, unmixing: np.ndarray) -> np.ndarray:
    """Model each source as Gaussian, with the variance that it has over `width` bins around."""
    powers = bins.gather(bins.powers(unmixing))
    powers /= powers.mean(axis=2, keepdims=True)
    weights = _gaussian_weights(uniform_filter1d(powers, width, axis=0, output=powers))
    return bins.gather(lambda band: bins.covariances(weights[band], band))


def _gaussian_weights(powers: np.ndarray) -> np.ndarray:
    powers += _FLOOR * powers.mean(axis=-1, keepdims=True)
    return np.reciprocal(powers, out=powers)
