"""Find outputs whose differences, as a method sees them, are no more than sampling noise.

A solver picks the extremes of that noise, the more so the more equal sources it has to choose
among. So each threshold grows with the size of the group.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft
from scipy.spatial.distance import cdist

from .._core.base import Ambiguity
from .._core.samples import Samples
from .fixed_point import Step
from .oblique import diagonals

SPECTRUM_FRAME = 2048
_N_FRAMES = 8
MOST_COLOUR_LAGS = 256


def gaussian_outputs(white: Samples, W: np.ndarray, statistics: Step) -> Ambiguity | None:
    """Find two or more outputs that a nonlinearity, with these statistics, takes for Gaussian."""
    scores = np.abs(_z_scores(statistics, len(white)))
    n_lags = _colour_lags(white)
    # No colour of noise can account for more than this.
    (suspects,) = np.nonzero(scores < highest_gaussian_score(len(W)) * (n_lags / 2 + 1) ** 0.5)
    if len(suspects) < 2:
        return None
    scores = scores[suspects] / np.sqrt(widening(white, W[suspects]))
    if scores.min() > highest_gaussian_score(len(scores)):
        return None
    order = np.argsort(scores)
    sizes = np.arange(1, len(order) + 1)
    like_noise = (scores[order] < highest_gaussian_score(sizes)) & (
        np.cumsum(scores[order]) / sizes < _mean_gaussian_score(sizes)
    )
    size = sizes[like_noise].max(initial=0)
    if size < 2:
        return None
    return Ambiguity(
        suspects[order[:size]],
        "they look Gaussian to it at this number of samples. SOBI can separate Gaussian sources "
        "whose spectra differ. If they are only noise, ignore them or lower n_components.",
    )


def sub_gaussian_outputs(n_samples: int, statistics: Step, mixed: np.ndarray) -> Ambiguity | None:
    """Find what a super-Gaussian model leaves unseparated, given rows known to be `mixed`."""
    rows = np.union1d(np.flatnonzero(_z_scores(statistics, n_samples) > 3), mixed)
    if len(rows) < 2:
        return None
    return Ambiguity(
        rows,
        "they hold sub-Gaussian sources, which its density does not fit. Use extended=True, or "
        "EFICA.",
    )


def equal_spectra(
    white: Samples, W: np.ndarray, lags: np.ndarray, counts: np.ndarray, matrices: np.ndarray
) -> Ambiguity | None:
    """Find outputs whose autocorrelations agree at `lags`, each a mean of `counts` products."""
    profiles = diagonals(W, matrices).T
    spectra = output_spectra(white, W, max(SPECTRUM_FRAME, 4 * int(lags.max())))
    n_bins, n_parts = spectra.shape[1], len(matrices) // len(lags)
    frequencies = np.linspace(0, (1 + white.is_complex) * np.pi, n_bins, not white.is_complex)
    # A profile's entry is the spectrum's product with one of these: cosines, and sines if complex.
    phases = lags[:, None, None] * frequencies - np.arange(n_parts)[:, None] * np.pi / 2
    waves, counts = np.cos(phases).reshape(-1, n_bins), np.repeat(counts, n_parts)
    # A difference at the first few lags would drown in the noise of all the others.
    tests = [
        _profile_distances(profiles[:, :count], spectra, waves[:count], counts[:count])
        for count in sorted({min(count, len(matrices)) for count in (2, 12, len(matrices))})
    ]
    distances, freedom = np.stack(tests, axis=1)

    def close(size: np.ndarray) -> np.ndarray:
        choices = np.minimum(size, freedom + 1)
        return (distances <= np.sqrt(freedom) + np.sqrt(choices) + 1.5).all(axis=0)

    rows = like_rows(close, len(W))
    if not len(rows):
        return None
    return Ambiguity(
        rows,
        "each has the autocorrelation of another at the lags used. EFICA can separate "
        "non-Gaussian sources of equal spectra, and SOBI those that differ at other lags.",
    )


def equal_circularity(white: Samples, W: np.ndarray, circularity: np.ndarray) -> Ambiguity | None:
    """Find outputs whose circularity coefficients agree."""
    colour = pair_colour(output_spectra(white, W))
    noise = (1 - np.outer(circularity, circularity)) * np.sqrt(colour / len(white))
    close = np.abs(circularity[:, None] - circularity) <= 6 * noise + 1e-6
    (rows,) = np.nonzero(close.sum(axis=1) > 1)
    if not len(rows):
        return None
    return Ambiguity(
        rows,
        "each is as non-circular as another, as all real sources are. JADE can separate "
        "non-Gaussian sources, and SOBI can separate those whose spectra differ.",
    )


def like_rows(close: Callable[[np.ndarray], np.ndarray], n: int) -> np.ndarray:
    """Return the rows that stay close to another, as the groups that set the limits shrink.

    `close` marks pairs, given the size of the smaller group of each pair.
    """
    group_size = np.full(n, n)
    while True:
        counts = (close(np.minimum.outer(group_size, group_size)) | np.eye(n, dtype=bool)).sum(
            axis=1
        )
        if (counts == group_size).all():
            return np.flatnonzero(group_size > 1)
        group_size = counts


# Both limits are about the 99.5th percentile of simulated fits to Gaussian noise.
def highest_gaussian_score(group_size: int | np.ndarray) -> np.ndarray:
    return 1.6 + 1.55 * group_size**0.5


def _mean_gaussian_score(group_size: np.ndarray) -> np.ndarray:
    return 1.0 + 1.25 * group_size**0.5


def _z_scores(result: Step, n_samples: int) -> np.ndarray:
    """Return each τ over its standard error, which for Gaussian data is about 2 √(γ / T)."""
    return np.copysign(np.sqrt(n_samples / result.variance) / 2, result.tau)


def _single(W: np.ndarray) -> np.ndarray:
    return W.astype("F" if W.dtype.kind == "c" else "f")


def _is_coloured(white: Samples, W: np.ndarray) -> bool:
    """Look quickly for a correlation at the first lags, which any narrow spectrum has."""
    middle = max(len(white) - SPECTRUM_FRAME, 0) // 2
    y = _single(W) @ white.to_numpy(middle, min(middle + SPECTRUM_FRAME, len(white)))
    products = np.abs([np.vecdot(y[:, lag:], y[:, : -lag or None]) for lag in range(4)])
    return bool((products[1:] >= 0.2 * products[0]).any())


def output_spectra(white: Samples, W: np.ndarray, frame: int = SPECTRUM_FRAME) -> np.ndarray:
    """Estimate each output's spectrum from a few frames, as shares of its power.

    It runs from 0 to π, or for complex outputs to 2π.
    """
    n_samples = len(white)
    frame = min(frame, n_samples - n_samples % 2)
    n_frames = min(2 * n_samples // frame - 1, _N_FRAMES)
    starts = [i * (n_samples - frame) // max(n_frames - 1, 1) for i in range(n_frames)]
    outputs = _single(W) @ np.stack([white.to_numpy(start, start + frame) for start in starts])
    outputs *= np.sin(np.arange(0.5, frame, dtype="f") * (np.pi / frame))
    spectra = np.abs(fft.fft(outputs) if white.is_complex else fft.rfft(outputs))
    # The floor makes an output that is silent in all the frames count as white.
    power = (spectra * spectra).sum(axis=0, dtype=float) + 1e-30
    if not white.is_complex:
        power[:, [0, -1]] /= 2
    return power / power.sum(axis=1, keepdims=True)


def _colour_lags(white: Samples) -> int:
    return min(MOST_COLOUR_LAGS, len(white) // 10)


def widening(white: Samples, W: np.ndarray) -> np.ndarray:
    """Return by how much colour widens the variance of each output's fourth-order statistics."""
    if not _is_coloured(white, W):
        return np.ones(len(W))
    autocovariance = (fft.ifft if white.is_complex else fft.irfft)(output_spectra(white, W))
    squares = np.abs(autocovariance[:, : _colour_lags(white) + 1]) ** 2
    return 2 * np.vecdot(squares, squares) / squares[:, 0] ** 2 - 1


def pair_colour(spectra: np.ndarray) -> np.ndarray:
    """Return by how much each pair's spectra widen the variance of their correlation."""
    shares = spectra / spectra.sum(axis=1, keepdims=True)
    return np.maximum(shares @ shares.T * shares.shape[1], 1)


def _profile_distances(
    profiles: np.ndarray, spectra: np.ndarray, cosines: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances between autocorrelations as χ statistics, and their degrees of freedom.

    The unit is the noise of a pair's lagged cross-correlations. By Bartlett's formula, and after
    whitening, that is the mean over frequency of S_i S_j (cos ωτ − ρ(τ))² / count.
    """
    n_bins = spectra.shape[1]
    rho = spectra @ cosines.T
    # For a pair, the square is (cos − ρ_i)² / 2 + (cos − ρ_j)² / 2 − (ρ_i − ρ_j)² / 4.
    weights = 1 / counts
    own = weights @ cosines**2 - 2 * (rho * weights) @ cosines + (rho**2 @ weights)[:, None]
    half = (spectra * own) @ spectra.T / 2
    apart = cdist(rho, rho, "sqeuclidean", w=weights) / 4 * (spectra @ spectra.T)
    noise = np.maximum((half + half.T - apart) * (n_bins - 1), 1e-30)

    # The noise has one degree of freedom for each band of the lags' resolution that it fills.
    n_bands = min(len(cosines), n_bins)
    edges = np.arange(n_bands) * n_bins // n_bands
    bands = np.add.reduceat(spectra, edges, axis=1)
    freedom = (bands @ bands.T) ** 2 / (bands**2 @ bands.T**2)
    return np.sqrt(cdist(profiles, profiles, "sqeuclidean") / 4 / noise * freedom), freedom
