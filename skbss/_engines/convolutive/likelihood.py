"""The blind log-likelihood of a convolutive separation.

It needs only the sources' images, so it serves linear and non-linear methods and any number of
sources, on frames of its own. Each image, and what the images leave out, has a spatial covariance
in each bin and a variance that is predicted from the other bins of the same frame. The recording
is Student's t with the sum of those covariances. Swapped bins spoil the prediction.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import gammaln

from ..._core.samples import Samples
from ...transforms._stft import STFT
from .covariance import cross_products, weighted_covariances
from .frames import fitting_frame_length, for_each_piece, frame_starts

_FRAME_LENGTH = 2048
_MIN_FRAMES = 96
_DEGREES = 4.0  # of freedom
_FLOOR = 1e-6  # relative variance below which a direction, a band or a pause stops paying
_LEAKAGE = 1  # bins on each side that the window ties to a bin, and that may not predict it
_NEAR = 16  # bins on each side


def log_likelihood(parts: Samples, n_channels: int, silences: np.ndarray) -> float:
    """Return the score in nats a sample.

    `parts` stacks images of `n_channels` rows each, whose sum is the recording at unit variance.
    """
    stft = STFT(fitting_frame_length(parts.run_lengths, _FRAME_LENGTH, _MIN_FRAMES))
    starts = frame_starts(parts.run_lengths, silences, stft)
    n_bins, n_parts = stft.n_frequencies, parts.n_channels // n_channels
    gain = 1 / np.linalg.norm(stft.taper)

    def sum_products(spectra: np.ndarray, _: slice) -> np.ndarray:
        products = cross_products(spectra.reshape(n_bins * n_parts, n_channels, -1))
        weights = np.full((1, products.shape[2]), gain**2 / len(starts))
        return weighted_covariances(products, weights).reshape(spatial.shape)

    spatial = np.zeros((n_bins, n_parts, n_channels, n_channels), complex)
    for_each_piece(parts, stft, starts, sum_products, spatial.__iadd__)
    levels = np.einsum("fkii->fk", spatial).real[..., None]
    floor = _FLOOR * (levels.sum(axis=1, keepdims=True) + _FLOOR)

    def sum_densities(spectra: np.ndarray, _: slice) -> float:
        images = gain * spectra.reshape(n_bins, n_parts, n_channels, -1)
        power = (images.real**2 + images.imag**2).sum(axis=2)
        variances = _predicted((power + _FLOOR * floor) / (levels + _FLOOR * floor))
        covariances = variances.mT @ spatial.reshape(n_bins, n_parts, -1)
        covariances[..., :: n_channels + 1] += _FLOOR * floor
        return _student(images.sum(axis=1).mT, covariances)

    totals: list[float] = []
    for_each_piece(parts, stft, starts, sum_densities, totals.append)
    # A complex coefficient stands for two samples, each with half its variance.
    return float(sum(totals) / (n_bins * len(starts)) - n_channels * np.log(2)) / 2


def _predicted(power: np.ndarray) -> np.ndarray:
    """Predict each bin's relative power from its neighbours, and from the whole frame."""
    n_bins = len(power)
    if n_bins <= 4 * _LEAKAGE + 2:
        return np.ones_like(power)

    def around(values: np.ndarray, reach: int) -> np.ndarray:
        return (2 * reach + 1) * uniform_filter1d(values, 2 * reach + 1, axis=0, mode="constant")

    ones = np.ones((n_bins, 1, 1))
    own, n_own = around(power, _LEAKAGE), around(ones, _LEAKAGE)
    near = (around(power, _NEAR) - own) / (around(ones, _NEAR) - n_own)
    whole = (power.sum(axis=0) - own) / (n_bins - n_own)
    return np.maximum(near, _FLOOR) ** 0.75 * np.maximum(whole, _FLOOR) ** 0.25


def _student(values: np.ndarray, covariances: np.ndarray) -> float:
    """Sum the log-density of complex vectors, given their flattened scale matrices."""
    size = values.shape[-1]
    roots = np.linalg.cholesky(covariances.reshape(*values.shape, size))
    distances = (np.abs(np.linalg.solve(roots, values[..., None])) ** 2).sum(axis=(-2, -1))
    log_volumes = 2 * np.log(np.einsum("...ii->...i", roots).real).sum(axis=-1)
    constant = gammaln(_DEGREES + size) - gammaln(_DEGREES) - size * np.log(np.pi * _DEGREES)
    return float(
        (constant - log_volumes - (_DEGREES + size) * np.log1p(distances / _DEGREES)).sum()
    )
