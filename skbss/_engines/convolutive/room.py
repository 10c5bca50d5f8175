"""RoomBSS: aligned ICA, a variance shared by neighbouring bins, and a search for the frame."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from ..._core.progress import report_step
from ...transforms._stft import STFT
from ..start import unit_rows
from .bins import Separation, WhiteBins, iterate, white_bins
from .filtering import least_squares_mixing
from .frames import fitting_frame_length
from .independent_bins import is_steady, starting_unmixing
from .recording import Recording
from .restart import in_nearest_bins
from .room_checks import MIN_ALONE, fault, shares_alone
from .source_weights import among_neighbours

_MIN_SIZE = 8  # principal components kept, if there are as many microphones
_SHARED_POINTS = 1200  # bins that share a variance, times the frames
_MIN_POWER, _NOISE_POWER = 0.003, 0.25  # of the loudest source's
_TRIAL_SWEEPS = 3
_MIN_FRAMES = 16
_LENGTHS = 64, 2**16
_EXCERPT_SAMPLES = 2**19
_OVERFIT = 0.4
_CLEAR_GAIN = 0.002  # in `_overlap`; about a tenth of a decibel


class Candidate(NamedTuple):
    """A separation with one frame."""

    stft: STFT
    bins: WhiteBins
    unmixing: np.ndarray


def first_candidate(recording: Recording, stft: STFT, n_sources: int | None) -> Candidate:
    """Separate from nothing. With no count, add sources until the last one is a mere remainder."""
    bins = white_bins(recording, stft, max(2 * (n_sources or 0), _MIN_SIZE))
    best = _afresh(stft, bins, n_sources or 2)
    for count in range(3, 0 if n_sources else bins.shape[1] + 1):
        candidate = _afresh(stft, bins, count)
        if _has_remainder(candidate):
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


def refine(
    candidate: Candidate, max_iter: int, tol: float, report: Callable[[float], None] = report_step
) -> Separation:
    """Fit the rows to all the components, with variances that neighbouring bins share."""
    _, bins, unmixing = candidate
    width = int(np.clip(_SHARED_POINTS // bins.shape[2], 5, 41)) | 1
    model = partial(among_neighbours, bins, width)
    return iterate(model, unmixing, "ip2", max_iter, tol, report)


def search_frames(recording: Recording, start: Candidate) -> Candidate:
    """Double the frame, or else halve it, for as long as the outputs overlap less.

    A longer frame holds more of the echoes, and leaves fewer frames to learn from.
    """
    excerpts, half = _excerpts(recording), max(start.stft.frame_length // 16, 8)
    judge = STFT(2 * half, half)
    best, least = start, _overlap(recording, start, excerpts, judge)
    for factor in (2, 0.5):
        while is_usable(recording, length := int(factor * best.stft.frame_length)):
            candidate = tried(_reframed(recording, best, STFT(length, None, best.stft.window)))
            overlap = _overlap(recording, candidate, excerpts, judge)
            if overlap > least - _CLEAR_GAIN:
                break
            best, least = candidate, overlap
        if best is not start:
            break
    if best.stft.frame_length > start.stft.frame_length:
        # Finer bins may mend a swap of low harmonics. Fewer frames may as well cause one.
        fresh = _afresh(best.stft, best.bins, best.unmixing.shape[1])
        if _overlap(recording, fresh, excerpts, judge) < least:
            return fresh
    return best


def diagnose(recording: Recording, rows: np.ndarray, stft: STFT, usual_length: float) -> str | None:
    """Say what is wrong, if anything shows, with filters scaled to the reference microphone."""
    excerpts, half = _excerpts(recording), max(round(usual_length / 16), 1)
    if len(excerpts) < 8 * half:
        return None
    return fault(_output_powers(rows, stft, excerpts, STFT(2 * half, half)), recording.n_channels)


def _afresh(stft: STFT, bins: WhiteBins, n_sources: int) -> Candidate:
    return tried(Candidate(stft, bins, starting_unmixing(bins, n_sources)))


def tried(candidate: Candidate) -> Candidate:
    """Take the few sweeps after which candidates can be compared."""
    return candidate._replace(unmixing=refine(candidate, _TRIAL_SWEEPS, 0, lambda _: None).unmixing)


def _has_remainder(candidate: Candidate) -> bool:
    """Say whether the weakest output is only noise or echoes."""
    _, bins, rows = candidate
    rows = rows * np.linalg.norm(bins.mixing(rows), axis=1)[..., None]
    totals = np.linalg.norm(rows, axis=(0, 2)) ** 2
    weakest = totals.argmin()
    return bool(
        shares_alone(bins.gather(bins.powers(rows)), 9)[weakest] < MIN_ALONE
        or totals[weakest] < _MIN_POWER * totals.max()
        or (totals[weakest] < _NOISE_POWER * totals.max() and is_steady(bins, rows)[weakest])
    )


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


def _excerpts(recording: Recording) -> np.ndarray:
    """Return unbroken stretches from all over the recording, as (length, n_channels, count)."""
    runs = np.sort(recording.samples.run_lengths)
    typical = runs[np.searchsorted(np.cumsum(runs), runs.sum() / 2)]
    length = int(typical if typical <= _EXCERPT_SAMPLES else _EXCERPT_SAMPLES // 2)
    starts = recording.frame_starts(STFT(length, length, "boxcar"))
    count = min(_EXCERPT_SAMPLES // length, len(starts))
    chosen = starts[(2 * np.arange(count) + 1) * len(starts) // (2 * count)].tolist()
    stretches = [recording.samples.to_numpy(start, start + length) for start in chosen]
    return np.array(stretches, np.float32).T


def _output_powers(rows: np.ndarray, stft: STFT, excerpts: np.ndarray, judge: STFT) -> np.ndarray:
    """Filter the excerpts, and return (n_bins, n_sources, n_frames) in the frames of `judge`."""
    n_sources = rows.shape[1]
    spectra = stft.forward(excerpts)
    outputs = rows.astype(np.complex64) @ spectra.reshape(*spectra.shape[:2], -1)
    signals = stft.inverse(outputs.reshape(len(rows), n_sources, *spectra.shape[2:]), len(excerpts))
    return np.abs(judge.forward(signals)).reshape(judge.n_frequencies, n_sources, -1) ** 2


def _overlap(
    recording: Recording, candidate: Candidate, excerpts: np.ndarray, judge: STFT
) -> float:
    """Return the mean log of each output's share of the power, in the frames of `judge`.

    Leakage fills the gaps in a source, which raises it. Loud points count for more. Filters
    learnt from few frames also lower it on those very frames, and are charged for that.
    """
    stft, bins, unmixing = candidate
    rows = heard_rows(bins, unmixing, recording) @ bins.whitening
    powers = _output_powers(rows, stft, excerpts, judge)
    totals = powers.sum(axis=1) + 1e-30
    logs = np.log(powers / totals[:, None] + 1e-3).mean(axis=1)
    weights = totals / np.sqrt(totals.mean(axis=1, keepdims=True))
    _, size, n_frames = bins.shape
    return float(np.average(logs, weights=weights)) + _OVERFIT * (size - 1) / n_frames
