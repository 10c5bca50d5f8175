"""Blind signs that a room was not separated, from the outputs' spectrograms.

Powers are (n_bins, n_sources, n_frames) throughout.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from .alignment import standardised

MIN_ALONE = 0.05  # of a source's power; echoes reach 0.02, and talkers 12 dB down 0.09
_FAINT = 0.05  # of the loudest output's power; the echoes of one source reach 0.02
_MIN_FRAMES = 30
_SHIFT = 12  # bins, about the spacing of a voice's harmonics
_MAX_DEPENDENCE = 0.04  # good separations reach 0.02, and an extra talker mostly over 0.05
_SAME_SOUND = 0.3  # the halves of a mono recording pass 0.4, and mixtures stay under 0.2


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
    n_bins, n_sources, n_frames = powers.shape
    if n_sources < 2 or n_frames < _MIN_FRAMES or n_bins <= 2 * _SHIFT:
        return None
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
    if not is_dependent:
        return None
    remedy = f"use more microphones, or FastMNMF with n_components above {n_channels}"
    if n_sources < n_channels:
        remedy = "raise n_components"
    return (
        f"the outputs still share much of their sound. If more than {n_sources} sources are "
        f"active, {remedy}. Otherwise X is too short or too noisy for its echoes, or the sources "
        "moved: use a longer recording in which they stay in place, and do not set a short "
        "frame_length."
    )
