"""Source models whose weights follow from the outputs' powers alone.

Each returns the weighted covariances that majorise its cost at `unmixing`. They differ in how many
bins share a variance: one, those that move together, or all.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import convolve1d

from ..start import unit_rows
from .bands import band_affinities, band_sums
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


def among_partners(bins: WhiteBins, start: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a Gaussian model with two variances for each narrow band, whose costs are averaged.

    One is the source's power in the bands around. The other is its power in the bands that move
    most like this one in the outputs of `start`, such as other harmonics. A band that holds only
    a few syllables cannot fit that one by chance.
    """
    edges, affinities = band_affinities(bins.outputs(bins.at_true_levels(start)))
    own = np.eye(len(edges), dtype=np.float32)
    partners = np.einsum("abii->iab", affinities) + 1e-20 * own
    partners /= partners.sum(axis=2, keepdims=True)
    around = convolve1d(own, [0.25, 0.5, 0.25])
    labels = np.repeat(np.arange(len(edges)), np.diff(edges, append=len(start)))

    def covariances(unmixing: np.ndarray) -> np.ndarray:
        powers = band_sums(bins.gather(bins.powers(unit_rows(unmixing))), edges)
        powers = (powers / powers.mean(axis=2, keepdims=True)).swapaxes(0, 1)
        weights = _gaussian_weights(around @ powers) + _gaussian_weights(partners @ powers)
        weights = weights.swapaxes(0, 1) / 2
        return bins.gather(lambda band: bins.covariances(weights[labels[band]], band))

    return covariances


def _gaussian_weights(powers: np.ndarray) -> np.ndarray:
    powers += _FLOOR * powers.mean(axis=-1, keepdims=True)
    return np.reciprocal(powers, out=powers)
