"""RoomBSS: aligned ICA, variances that like bands share, and a search for the frame."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from ...transforms._stft import STFT
from ..start import unit_rows
from .alignment import by_direction, join_bands, reorder
from .bins import WhiteBins, few_sweeps, white_bins
from .filtering import least_squares_mixing
from .frames import fitting_frame_length
from .independent_bins import is_steady, starting_unmixing
from .recording import Recording
from .restart import in_nearest_bins
from .room_checks import MIN_ALONE, Judge, doubt, has_echo, overlap, shares_alone
from .source_weights import among_partners

_MIN_SIZE = 8  # principal components kept, if there are as many microphones
_MIN_POWER, _NOISE_POWER = 0.003, 0.25  # of the loudest source's
_TRIAL_SWEEPS = 3
_MIN_FRAMES = 16
_LENGTHS = 64, 2**16
_OVERFIT = 0.3  # of `overlap`, for each free coefficient of a row over the frames
_SUSPECT = -5  # of `doubt`, above which another alignment is worth its time
_CLEAR_GAIN = 0.005  # in `overlap`


class Candidate(NamedTuple):
    """A separation with one frame."""

    stft: STFT
    bins: WhiteBins
    unmixing: np.ndarray


def first_candidate(
    recording: Recording, stft: STFT, n_sources: int | None, judge: Judge
) -> Candidate:
    """Separate from nothing. With no count, add sources until the last one is a mere remainder."""
    bins = white_bins(recording, stft, max(2 * (n_sources or 0), _MIN_SIZE))
    best = _afresh(stft, bins, n_sources or 2)
    for count in range(3, 0 if n_sources else bins.shape[1] + 1):
        candidate = _afresh(stft, bins, count)
        if _has_remainder(candidate) or has_echo(_heard_powers(recording, candidate, judge)):
            break
        best = candidate
    return best


def heard_rows(bins: WhiteBins, rows: np.ndarray, recording: Recording) -> np.ndarray:
    """Scale the rows to the reference microphone, with the echoes that spare microphones took out.

    What the sources leave of the reference microphone is steady noise, plus echoes in proportion
    to their powers. A Wiener filter shares the echoes out, and regression on the components makes
    that filter a fixed one.
    """
    reference = unit_rows(recording.expansion[recording.reference])
    rows = rows * (reference @ bins.mixing(rows))[..., None]
    if rows.shape[1] == bins.shape[1]:
        return rows
    residual = (reference @ bins.colouring)[:, None] - rows.sum(axis=1, keepdims=True)
    source_powers = bins.powers(rows)

    def echo_rows(band: slice) -> np.ndarray:
        spectra = bins.spectra[band]
        left = residual[band].astype(np.complex64) @ spectra
        powers = uniform_filter1d(source_powers(band).astype(float), 5, axis=0).clip(1e-300)
        total, left_power = powers.sum(axis=1, keepdims=True), np.abs(left) ** 2
        level = total.mean(axis=2, keepdims=True)
        noise = np.average(left_power, 2, level / (total + 0.01 * level), keepdims=True)
        slope = np.maximum(left_power.mean(axis=2, keepdims=True) - noise, 0) / level
        echoes = slope * powers / (slope * total + noise + 1e-300) * left
        return echoes @ spectra.conj().mT / bins.shape[2]

    return rows + bins.gather(echo_rows)


def with_remainder(rows: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Complete the sources' rows with the principal components of what they leave unexplained."""
    n_sources, n_channels = rows.shape[1:]
    if n_sources == n_channels:
        return rows
    residual = np.eye(n_channels) - least_squares_mixing(rows, covariance) @ rows
    # Within the residual's own span, so that the rows stay independent where it is silent.
    span = np.linalg.svd(residual)[0][..., : n_channels - n_sources].conj().mT @ residual
    vectors = np.linalg.eigh(span @ covariance @ span.conj().mT)[1][..., ::-1]
    return np.concatenate([rows, vectors.conj().mT @ span], axis=1)


def improve(recording: Recording, start: Candidate, judge: Judge, *, reframes: bool) -> Candidate:
    """Try another alignment if `start` looks poor, and then other frames.

    The frame is doubled, or else halved, for as long as the outputs overlap less. A longer one
    holds more of the echoes, and leaves fewer frames to learn from.
    """

    def rate(candidate: Candidate) -> tuple[float, np.ndarray]:
        powers = _heard_powers(recording, candidate, judge)
        _, size, n_frames = candidate.bins.shape
        return overlap(powers) + _OVERFIT * (size - 1) / n_frames, powers

    if start.unmixing.shape[1] == 1:
        return start
    best, (least, powers) = start, rate(start)
    if doubt(powers) > _SUSPECT:
        candidate = _rejoined(tried(_by_delays(start)))
        if (rating := rate(candidate)[0]) < least:
            best, least = candidate, rating
    for factor in (2, 0.5):
        while reframes and is_usable(recording, length := int(factor * best.stft.frame_length)):
            candidate = tried(_reframed(recording, best, STFT(length, None, best.stft.window)))
            if (rating := rate(candidate)[0]) > least - _CLEAR_GAIN:
                break
            best, least = candidate, rating
        if best.stft is not start.stft:
            break
    return _rejoined(best)


def _afresh(stft: STFT, bins: WhiteBins, n_sources: int) -> Candidate:
    return _rejoined(tried(Candidate(stft, bins, starting_unmixing(bins, n_sources))))


def _rejoined(candidate: Candidate) -> Candidate:
    """Order the bands again, now that their outputs are cleaner."""
    stft, bins, rows = candidate
    order = join_bands(bins.outputs(bins.at_true_levels(rows)))
    return Candidate(stft, bins, reorder(rows, order))


def _by_delays(candidate: Candidate) -> Candidate:
    stft, bins, rows = candidate
    order = by_direction(bins.outputs(rows), bins.mixing(rows))
    return Candidate(stft, bins, reorder(rows, order))


def tried(candidate: Candidate) -> Candidate:
    """Take the few sweeps after which candidates can be compared."""
    _, bins, rows = candidate
    return candidate._replace(unmixing=few_sweeps(among_partners(bins, rows), rows, _TRIAL_SWEEPS))


def _has_remainder(candidate: Candidate) -> bool:
    """Say whether the weakest output is only noise or echoes."""
    _, bins, rows = candidate
    rows = bins.at_true_levels(rows)
    totals = np.linalg.norm(rows, axis=(0, 2)) ** 2
    weakest = totals.argmin()
    return bool(
        shares_alone(bins.gather(bins.powers(rows)), 9)[weakest] < MIN_ALONE
        or totals[weakest] < _MIN_POWER * totals.max()
        or (totals[weakest] < _NOISE_POWER * totals.max() and is_steady(bins, rows)[weakest])
    )


def _heard_powers(recording: Recording, candidate: Candidate, judge: Judge) -> np.ndarray:
    stft, bins, rows = candidate
    return judge.powers(heard_rows(bins, rows, recording) @ bins.whitening, stft)


def is_usable(recording: Recording, length: int) -> bool:
    """Say whether the recording holds enough frames of this length to refine filters on."""
    runs = recording.samples.run_lengths
    return (
        _LENGTHS[0] <= length <= _LENGTHS[1]
        and fitting_frame_length(runs, length, _MIN_FRAMES) >= length
    )


def _reframed(recording: Recording, candidate: Candidate, stft: STFT) -> Candidate:
    _, old, unmixing = candidate
    bins = white_bins(recording, stft, old.shape[1])
    filters = in_nearest_bins(unmixing @ old.whitening, bins.shape[0])
    return Candidate(stft, bins, filters @ bins.colouring)
