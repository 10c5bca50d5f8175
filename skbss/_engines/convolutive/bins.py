"""Short-time spectra that are white in each bin, and the loop that separates them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._core.progress import report_step
from ..._core.samples import BLOCK_VALUES
from ..._core.threads import for_each
from ...transforms._stft import STFT
from .covariance import cross_products, power_coefficients, weighted_covariances
from .recording import Recording
from .rows import update_rows

_MAX_PRODUCTS = 2**25
_MAX_FRAMES = 256, 1024  # whatever the memory; and beyond which the filters hardly improve
_NOISE = 1e-6  # ten times the rounding of the products


@dataclass
class WhiteBins:
    """Principal components of unit variance in each bin, strongest first.

    An unmixing is an (n_bins, n_rows, size) array that applies to them.
    """

    spectra: np.ndarray  # (n_bins, size, n_frames), complex64
    products: np.ndarray  # (n_bins, size**2, n_frames), from `cross_products`
    whitening: np.ndarray  # (n_bins, size, n_channels)
    colouring: np.ndarray  # (n_bins, n_channels, size), its inverse

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of bins, components and frames."""
        return self.spectra.shape

    def leading(self, count: int) -> "WhiteBins":
        """Keep the strongest components."""
        n_bins, size, n_frames = self.shape
        products = self.products.reshape(n_bins, size, size, n_frames)[:, :count, :count]
        return WhiteBins(
            self.spectra[:, :count],
            products.reshape(n_bins, count**2, n_frames),
            self.whitening[:, :count],
            self.colouring[..., :count],
        )

    def identity(self) -> np.ndarray:
        """Return the unmixing that changes nothing."""
        n_bins, size, _ = self.shape
        return np.tile(np.eye(size, dtype=complex), (n_bins, 1, 1))

    def mixing(self, rows: np.ndarray) -> np.ndarray:
        """Regress the channels on these rows' outputs, as (n_bins, n_channels, n_rows)."""
        return self.colouring @ np.linalg.solve(rows @ rows.conj().mT, rows).conj().mT

    def at_true_levels(self, rows: np.ndarray) -> np.ndarray:
        """Scale the rows so that each output has the power that it explains in the channels."""
        return rows * np.linalg.norm(self.mixing(rows), axis=1)[..., None]

    def outputs(self, rows: np.ndarray) -> np.ndarray:
        """Return the spectra of the outputs, as (n_bins, n_rows, n_frames)."""
        return rows.astype(np.complex64, order="C") @ self.spectra

    @property
    def bands(self) -> list[slice]:
        """Groups of bins to give to threads."""
        return bands_of(len(self.spectra), self.spectra[0].size)

    def gather(self, compute: Callable[[slice], np.ndarray]) -> np.ndarray:
        """Join the results for all bands along the bins."""
        parts: list[np.ndarray] = []
        for_each(compute, self.bands, parts.append)
        return np.concatenate(parts)

    def total(self, compute: Callable[[slice], np.ndarray]) -> np.ndarray:
        """Add up the results for all bands."""
        parts: list[np.ndarray] = []
        for_each(compute, self.bands, parts.append)
        return np.sum(parts, axis=0)

    def powers(self, rows: np.ndarray) -> Callable[[slice], np.ndarray]:
        """Return a function from a band to its outputs' powers, (n_bins, n_rows, n_frames)."""
        coefficients = power_coefficients(rows)

        def in_band(band: slice) -> np.ndarray:
            products = self.products[band]
            # Each output's spectrogram lies in one piece, as the low-rank models want it.
            powers = np.empty((rows.shape[1], len(products), self.shape[2]), np.float32)
            return np.matmul(coefficients[band], products, out=powers.swapaxes(0, 1))

        return in_band

    def covariances(self, weights: np.ndarray, band: slice) -> np.ndarray:
        """Return the means of ``weight * z z^H`` in a band."""
        sums = weighted_covariances(self.products[band], weights)
        sums *= 1 / self.shape[2]
        return sums


def bands_of(n_bins: int, values_per_bin: int) -> list[slice]:
    """Cut the bins into groups that stay in the cache."""
    width = max(BLOCK_VALUES // values_per_bin, 1)
    return [slice(low, low + width) for low in range(0, n_bins, width)]


def most_frames(n_bins: int, size: int) -> int:
    """Return how many frames of a long recording are used."""
    return int(np.clip(_MAX_PRODUCTS // (n_bins * size**2), *_MAX_FRAMES))


def white_bins(recording: Recording, stft: STFT, size: int | None = None) -> WhiteBins:
    """Transform and whiten a recording, or frames spread over it if it is long."""
    size = min(size or recording.n_channels, recording.n_channels)
    spectra = recording.spectra(stft, max_frames=most_frames(stft.n_frequencies, size))
    values, vectors = np.linalg.eigh(recording.covariance(stft))
    values, vectors = values[:, None, ::-1][..., :size], vectors[..., ::-1][..., :size]
    deviations = np.sqrt(np.maximum(values, 1e-15 * values[..., :1] + 1e-20))
    n_bins, _, n_frames = spectra.shape
    bins = WhiteBins(
        np.empty((n_bins, size, n_frames), np.complex64),
        np.empty((n_bins, size**2, n_frames), np.float32),
        np.ascontiguousarray((vectors / deviations).conj().mT),
        vectors * deviations,
    )

    def fill(band: slice) -> None:
        bins.spectra[band] = bins.whitening[band] @ spectra[band]
        bins.products[band] = cross_products(bins.spectra[band])
        # As if each frame held a little white noise. Then no output can vanish in a frame, where
        # the likelihood would be unbounded, and every weighted covariance is positive definite.
        diagonal = bins.products[band, :: size + 1]
        diagonal += _NOISE * (diagonal.sum(axis=1, keepdims=True) + 0.01)

    for_each(fill, bins.bands, lambda _: None)
    return bins


def iterate(
    covariances_of: Callable[[np.ndarray], np.ndarray],
    unmixing: np.ndarray,
    update: str,
    max_iter: int,
    tol: float,
) -> tuple[np.ndarray, int, bool]:
    """Alternate between a source model's weighted covariances and a sweep over the rows.

    The change is the mean of ``1 - |cos|`` between the rows before and after a sweep. Returns
    the rows, the number of sweeps, and whether the change fell under `tol`.
    """
    for n_iter in range(1, max_iter + 1):
        before, unmixing = unmixing, update_rows(unmixing, covariances_of(unmixing), update)
        inner = np.abs(_inner(before, unmixing))
        cosines = inner / np.sqrt(_inner(before, before).real * _inner(unmixing, unmixing).real)
        change = abs(1 - cosines.mean())
        report_step(float(change))
        if change < tol:
            return unmixing, n_iter, True
    return unmixing, max_iter, False


def few_sweeps(
    covariances_of: Callable[[np.ndarray], np.ndarray], unmixing: np.ndarray, count: int
) -> np.ndarray:
    """Take the quickest kind of sweep a fixed number of times, and report no progress."""
    for _ in range(count):
        unmixing = update_rows(unmixing, covariances_of(unmixing), "ip2")
    return unmixing


def _inner(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first.conj() * second).sum(axis=2)
