"""Wiener filtering with local variances, refined across several resolutions.

The spectra that a Wiener filter gives belong to no signal. Going back to the samples and analysing
them with another window therefore tells more about the variances than the filter knew. Each pass
tries a few windows and, in each region of time and frequency, trusts those in which the sources
overlap least.
"""

import numpy as np

from .noise_floor import noise_ceiling
from .planes import Planes, coarse_grid, local_covariances, smooth
from .wiener import Covariances, apply, wiener

# The windows of each refinement, in octaves from the central one. More passes separate no better.
_PASSES = ((-1, 1), (-2, 0))
_RELAXATION = 1.4  # variances taken from an estimate pull towards it, so a plain step falls short
_TRUST = 10  # the power of the overlap by which a window loses weight
_REGION = 1, 16  # central windows, and bins of theirs
_SPAN = 48  # frames over which a source's spectrum is averaged
_BANDS = 4  # over which its activity is
_LOADING = 3e-6  # of the local power: the noise that keeps float32 elimination sound
_TINY = 1e-18  # the power of silence, in a piece whose peak is 1


def reach(frame_length: int) -> int:
    """Return the margin that a piece needs: whole regions, which keep the grid in place."""
    return 4 * _REGION[0] * frame_length


def separate(
    piece: np.ndarray, directions: np.ndarray, frame_length: int, noise: float
) -> np.ndarray:
    """Return the sources of (n_samples, n_channels), given the variance of its white noise."""
    inverse, peak = np.linalg.pinv(directions), float(np.abs(piece).max())
    if peak == 0 or (noise == 0 and len(inverse) == len(directions)):
        return piece @ inverse.T
    mixture = np.ascontiguousarray(piece.T / peak, np.float32)
    planes = Planes(frame_length)
    spectra = planes.forward(mixture)
    # A new recording may have less noise than the one that was fitted.
    level = noise and min(noise**0.5 / peak, 2**0.5 * noise_ceiling(spectra.view(np.float32))) ** 2
    variances = _capon_variances(spectra, directions, level)
    spectra = wiener(spectra, directions, variances, _loading(variances, level))
    sources = planes.inverse(spectra, len(piece))
    for octaves in _PASSES:
        lengths = [max(int(frame_length * 2.0**octave), 2) for octave in octaves]
        windows = [_Window(length, frame_length, len(piece)) for length in lengths]
        _refine(sources, mixture, directions, level, windows)
    result = np.multiply(sources, peak, dtype=float)
    if noise == 0:  # Give back what rounding and the loading took.
        result += inverse @ (piece.T - directions @ result)
    return result.T


class _Window(Planes):
    """One resolution, and its place on the grid of regions that all resolutions share."""

    def __init__(self, length: int, central: int, n_samples: int) -> None:
        super().__init__(length)
        starts, duration = self.stft.frame_starts(n_samples), _REGION[0] * central
        first = (starts[0] + length // 2) / duration
        n_bands = max(central // (2 * _REGION[1]), 1)
        self._times = coarse_grid(
            len(starts), first, starts.step / duration, n_samples // duration + 1
        )
        self._bands = coarse_grid(self.stft.n_frequencies, 0, 2 * n_bands / length, n_bands + 1)

    def pool(self, plane: np.ndarray) -> np.ndarray:
        return self._bands[0] @ (self._times[0] @ plane).T

    def spread(self, regions: np.ndarray) -> np.ndarray:
        return self._times[1] @ (self._bands[1] @ regions).T


def _refine(
    sources: np.ndarray,
    mixture: np.ndarray,
    directions: np.ndarray,
    noise: float,
    windows: list[_Window],
) -> None:
    """Move the sources towards each window's Wiener estimate, as far as that window is trusted."""
    steps, overlaps = [], []
    for window in windows:
        present = window.forward(sources)
        spectra = window.forward(mixture) if noise else apply(directions, present)
        variances = _source_variances(present, noise)
        loading = _loading(variances, noise)
        steps.append(wiener(spectra, directions, variances, loading))
        steps[-1] -= present
        variances += loading
        # The geometric mean of the deviations is small only where few sources are active.
        overlaps.append(window.pool(np.exp(np.log(variances, out=variances).mean(axis=0) / 2)))
    weights = (np.min(overlaps, axis=0) / overlaps) ** _TRUST
    weights *= (1 if noise else _RELAXATION) / weights.sum(axis=0)
    for window, step, weight in zip(windows, steps, weights, strict=True):
        step *= window.spread(weight)
        sources += window.inverse(step, sources.shape[1])


def _loading(variances: np.ndarray, noise: float) -> np.ndarray:
    return _LOADING * variances.sum(axis=0) + (noise + _TINY)


def _capon_variances(spectra: np.ndarray, directions: np.ndarray, noise: float) -> np.ndarray:
    """Return the local power that no filter can remove while it passes each direction."""
    matrices = local_covariances(spectra)
    covariances = Covariances(matrices, _LOADING * np.trace(matrices) + _TINY)
    powers = 1 / covariances.squared_lengths(directions.astype(np.float32)[..., None, None])
    return np.maximum(powers - noise, noise / 20) if noise else powers


def _source_variances(spectra: np.ndarray, noise: float) -> np.ndarray:
    """Return local variances, raised where a source is loud in that bin or in that frame."""
    deviations = smooth(np.abs(spectra), 0.1, 0.3)
    _, n_frames, n_bins = spectra.shape
    to_spans, from_spans = coarse_grid(n_frames, 0, 1 / _SPAN, n_frames // _SPAN + 1)
    to_bands, from_bands = (
        each.toarray().T for each in coarse_grid(n_bins, 0, _BANDS / (n_bins - 1), _BANDS + 1)
    )
    activity = deviations @ to_bands + _TINY
    variances = (activity / activity.max(axis=0)) @ from_bands
    for variance, deviation in zip(variances, deviations, strict=True):
        variance *= deviation * (from_spans @ (to_spans @ deviation))
        np.multiply(deviation, np.sqrt(variance), out=variance)
    if noise:  # Only against noise does their total count.
        variances *= (deviations**2).sum(axis=0) / (variances.sum(axis=0) + _TINY)
    return variances
