"""Blind measures of how well a room was separated, from the outputs' spectrograms.

Powers are (n_bins, n_sources, n_frames) throughout.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from ...transforms._stft import STFT
from .bands import SHARPNESS, affinities_of, band_edges, band_sums, standardised
from .recording import Recording

MIN_ALONE = 0.05  # of a source's power; echoes reach 0.02, and talkers 12 dB down 0.09
_EXCERPT_SAMPLES = 2**19
_FAINT = 0.05  # of the loudest output's power; the echoes of one source reach 0.02
_ECHO_POWER = 0.18  # of the loudest output's power
_ECHO_SHARED, _ECHO_SWAPPED = 0.12, 0.2
_MIN_FRAMES, _MIN_BINS = 30, 25
_SHIFT = 12  # bins, about the spacing of a voice's harmonics
_MAX_DEPENDENCE = 0.06  # good separations reach 0.05, and an extra talker mostly passes it
_SAME_SOUND = 0.3  # the halves of a mono recording pass 0.4, and mixtures stay under 0.2
_LOG_ODDS = 15  # that a band is a source's, for each unit of correlation
# A logistic regression of wrong against right fits, on problems of benchmarks/reliability_rooms.py.
_WEIGHTS, _OFFSET = (1.2, 1.7, 4.1, 2.8), 21.9


class Judge:
    """Shows the outputs of any filters on the same excerpts, in the same short frames."""

    def __init__(self, recording: Recording, frame_length: float) -> None:
        runs = np.sort(recording.samples.run_lengths)
        typical = runs[np.searchsorted(np.cumsum(runs), runs.sum() / 2)]
        length = int(typical if typical <= _EXCERPT_SAMPLES else _EXCERPT_SAMPLES // 2)
        starts = recording.frame_starts(STFT(length, length, "boxcar"))
        count = min(_EXCERPT_SAMPLES // length, len(starts))
        chosen = starts[(2 * np.arange(count) + 1) * len(starts) // (2 * count)].tolist()
        stretches = [recording.samples.to_numpy(start, start + length) for start in chosen]
        self._excerpts = np.array(stretches, np.float32).T  # (length, n_channels, count)
        half = fft.next_fast_len(max(round(frame_length / 2), 1), real=True)
        self._stft = STFT(2 * half, half)

    @property
    def has_whole_frames(self) -> bool:
        """Whether the excerpts are long enough for their edges not to matter."""
        return len(self._excerpts) >= 4 * self._stft.frame_length

    def powers(self, filters: np.ndarray, stft: STFT) -> np.ndarray:
        """Apply filters of the channels, which are in the bins of `stft`."""
        n_bins, n_sources, _ = filters.shape
        spectra = stft.forward(self._excerpts)
        outputs = filters.astype(np.complex64) @ spectra.reshape(*spectra.shape[:2], -1)
        outputs = outputs.reshape(n_bins, n_sources, *spectra.shape[2:])
        powers = np.abs(self._stft.forward(stft.inverse(outputs, len(self._excerpts)))) ** 2
        powers = powers.reshape(len(powers), n_sources, -1)
        return powers / (powers.mean() + 1e-30) + 1e-12


def overlap(powers: np.ndarray) -> float:
    """Return the log of the highest cosine between two outputs' amplitudes, which leaks raise."""
    amplitudes = np.sqrt(powers / powers.sum(axis=(0, 2), keepdims=True))
    return float(np.log(np.triu((amplitudes @ amplitudes.mT).sum(axis=0), 1).max()))


def doubt(powers: np.ndarray) -> float:
    """Return the log odds that the separation failed. Too few frames or bins show nothing."""
    if not _is_enough(powers):
        return -np.inf
    signs = np.log(_swapped(powers)), np.log(_shared(powers)), overlap(powers), _steadiness(powers)
    return float(np.dot(signs, _WEIGHTS)) + _OFFSET


def _is_enough(powers: np.ndarray) -> bool:
    n_bins, n_sources, n_frames = powers.shape
    return n_sources > 1 and n_frames >= _MIN_FRAMES and n_bins >= _MIN_BINS


def _swapped(powers: np.ndarray) -> float:
    """Return the worst output's share of power in bands that move like another output's."""
    edges = band_edges(len(powers))[:-1]
    bands = band_sums(powers, edges)
    is_apart = np.abs(edges[:, None] - edges) > 2  # neighbours are swapped together
    likeness = np.einsum("abij,ab->aij", affinities_of(bands), is_apart) ** (1 / SHARPNESS)
    belongs = np.einsum("aii->ai", softmax(_LOG_ODDS * likeness, axis=2))
    return np.average(1 - belongs, 0, bands.sum(axis=2)).max() + 1e-4


def _shared(powers: np.ndarray) -> float:
    """Return the worst output's share of power that moves with the other outputs of its bin."""
    amplitudes = standardised(np.sqrt(powers))
    correlations = (amplitudes @ amplitudes.mT).clip(0) * (1 - np.eye(powers.shape[1]))
    return np.average((correlations**2).sum(axis=2), 0, powers.mean(axis=2)).max() + 1e-3


def _steadiness(powers: np.ndarray) -> float:
    """Return the mean log share of the loud bins in which an output is as steady as noise."""
    means = powers.mean(axis=2)
    steady = np.minimum(2 * means**2 / (powers**2).mean(axis=2), 1) ** 2
    return np.log(np.average(steady, 0, means.sum(axis=1))).mean()


def has_echo(powers: np.ndarray) -> bool:
    """Say whether an output is weak, and some output moves like another."""
    totals = powers.sum(axis=(0, 2))
    is_weak = totals.min() < _ECHO_POWER * totals.max() and _is_enough(powers)
    return is_weak and (_shared(powers) > _ECHO_SHARED or _swapped(powers) > _ECHO_SWAPPED)


def shares_alone(powers: np.ndarray, width: int) -> np.ndarray:
    """Return the share of each output's power that lies where it dominates `width` bins.

    Even a quiet talker has the microphones to itself now and then, and an echo never has.
    """
    powers = uniform_filter1d(powers, width, axis=0)
    is_alone = powers > 0.8 * powers.sum(axis=1, keepdims=True)
    return (powers * is_alone).sum(axis=(0, 2)) / (powers.sum(axis=(0, 2)) + 1e-30)


def dependence(powers: np.ndarray) -> tuple[float, float]:
    """Measure the mean correlation of the outputs' amplitudes within a bin, in two ways.

    Sources that only pause together correlate too. So the first is taken relative to each frame's
    level, and the second less the correlation between bins some way apart.
    """
    amplitudes, pairs = np.sqrt(powers), ~np.eye(powers.shape[1], dtype=bool)
    sizes = np.sqrt(powers.sum(axis=1).mean(axis=1)) + 1e-15

    def correlation(series: np.ndarray, shift: int = 0) -> float:
        low, high = slice(len(series) - shift), slice(shift, None)
        weights = np.sqrt(sizes[low]) * np.sqrt(sizes[high])
        return float(np.average(series[low] @ series[high].mT, 0, weights)[pairs].mean())

    levels = amplitudes.sum(axis=1).T @ sizes**-0.5
    relative = standardised(amplitudes / (levels + 0.1 * levels.mean() + 1e-15))
    plain = standardised(amplitudes)
    return correlation(relative), correlation(plain) - correlation(plain, _SHIFT)


def fault(powers: np.ndarray, n_channels: int) -> str | None:
    """Say what seems to be wrong with a separation, and what to do about it."""
    if not _is_enough(powers):
        return None
    n_sources = powers.shape[1]
    relative, local = dependence(powers)
    is_dependent = min(relative, local) > _MAX_DEPENDENCE
    totals = powers.sum(axis=(0, 2))
    is_remainder = (shares_alone(powers, 5) < MIN_ALONE) & (totals < _FAINT * totals.max())
    if is_remainder.any() or (is_dependent and relative > _SAME_SOUND):
        remedy = "Lower n_components."
        if n_sources == 2:
            remedy = (
                "If it is one source, there is nothing to separate. If it is mono that a lossy "
                "codec has blurred, the sources need a recording with two microphones."
            )
        return (
            f"X seems to hold fewer than {n_sources} sources in different places: one output is "
            f"only the echoes, the noise or a part of another. {remedy}"
        )
    if not is_dependent and doubt(powers) < 0:
        return None
    remedy = f"use more microphones, or FastMNMF with n_components above {n_channels}"
    if n_sources < n_channels:
        remedy = "raise n_components"
    return (
        "the outputs seem to hold parts of one another, or swapped bands. If more than "
        f"{n_sources} sources are active, {remedy}. Otherwise X is too short or too noisy for its "
        "echoes, or the sources are steady or moved: use a longer recording in which they stay in "
        "place, microphones further apart and no short frame_length, or LCMV if their directions "
        "are known."
    )
