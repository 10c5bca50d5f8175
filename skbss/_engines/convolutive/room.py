"""RoomBSS: aligned ICA, a variance shared by neighbouring bins, and a search for the frame."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._core.progress import report_step
from ...transforms._stft import STFT
from ..start import unit_rows
from .alignment import standardised
from .bins import Separation, WhiteBins, iterate, white_bins
from .filtering import least_squares_mixing, project_back
from .frames import fitting_frame_length
from .independent_bins import starting_unmixing
from .recording import Recording
from .source_weights import among_neighbours

_MIN_SIZE = 8  # principal components kept, if there are as many microphones
_SHARED_POINTS = 1200  # bins that share a variance, times the frames
_NOISE_SHARE, _ECHO_SHARE, _ECHO_LIKENESS = 0.003, 0.15, 0.2
_TRIAL_SWEEPS = 3
_MIN_FRAMES = 24
_LENGTHS = 64, 2**16
_EXCERPT_SAMPLES = 2**19
_CLEAR_GAIN = 0.005  # in `_overlap`; a few tenths of a decibel


class Candidate(NamedTuple):
    """A separation with one frame."""

    stft: STFT
    bins: WhiteBins
    unmixing: np.ndarray
    n_sources: int


def first_candidate(recording: Recording, stft: STFT, n_sources: int | None) -> Candidate:
    """Separate from nothing. With no count, add sources until the last one is a mere remainder."""
    bins = white_bins(recording, stft, max(2 * (n_sources or 0), _MIN_SIZE))

    def separate(count: int) -> Candidate:
        return _tried(Candidate(stft, bins, starting_unmixing(bins, count), count))

    best = separate(n_sources or 2)
    while n_sources is None and best.n_sources < bins.shape[1]:
        candidate = separate(best.n_sources + 1)
        if _has_remainder(candidate):
            break
        best = candidate
    return best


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
    _, bins, unmixing, n_sources = candidate
    width = int(np.clip(_SHARED_POINTS // bins.shape[2], 5, 41)) | 1
    model = partial(among_neighbours, bins, n_sources, width)
    return iterate(model, unmixing, "ip2", max_iter, tol, report)


def search_frames(recording: Recording, start: Candidate) -> Candidate:
    """Double the frame, or else halve it, for as long as the outputs overlap less.

    A longer frame holds more of the echoes, and leaves fewer frames to learn from.
    """
    excerpts, judge = (
        _excerpts(recording),
        STFT(max(start.stft.frame_length // 8, 16), None, "sine"),
    )
    judge = STFT(judge.frame_length, judge.frame_length // 2)
    best, least = start, _overlap(recording, start, excerpts, judge)
    for factor in (2, 0.5):
        while _is_usable(recording, length := int(factor * best.stft.frame_length)):
            candidate = _tried(_reframed(recording, best, STFT(length, None, best.stft.window)))
            overlap = _overlap(recording, candidate, excerpts, judge)
            if overlap > least - _CLEAR_GAIN:
                break
            best, least = candidate, overlap
        if best is not start:
            break
    return best


def _tried(candidate: Candidate) -> Candidate:
    return candidate._replace(unmixing=refine(candidate, _TRIAL_SWEEPS, 0, lambda _: None).unmixing)


def _has_remainder(candidate: Candidate) -> bool:
    """Say whether the weakest output is only noise, or a faint echo that follows another."""
    _, bins, unmixing, n_sources = candidate
    rows = unit_rows(unmixing[:, :n_sources])
    powers = (np.abs(bins.colouring @ np.linalg.pinv(rows)) ** 2).sum(axis=(0, 1))
    weakest, share = powers.argmin(), powers.min() / powers.max()

    def correlate(band: slice) -> np.ndarray:
        levels = standardised(np.log(bins.powers(rows, band) + 1e-3))
        return np.matvec(levels, levels[:, weakest])

    loudness = np.linalg.norm(bins.colouring[..., 0], axis=1)
    likeness = np.delete(np.average(bins.gather(correlate), 0, loudness), weakest).max()
    if DBG:
        print("rem", n_sources, 10 * np.log10(share), likeness)
    return bool(share < _NOISE_SHARE or (share < _ECHO_SHARE and likeness > _ECHO_LIKENESS))


DBG = 0


def _is_usable(recording: Recording, length: int) -> bool:
    runs = recording.samples.run_lengths
    return (
        _LENGTHS[0] <= length <= _LENGTHS[1]
        and fitting_frame_length(runs, length, _MIN_FRAMES) >= length
    )


def _reframed(recording: Recording, candidate: Candidate, stft: STFT) -> Candidate:
    """Give each new bin the rows of the nearest old one, which keeps the sources aligned."""
    _, old, unmixing, n_sources = candidate
    bins = white_bins(recording, stft, old.shape[1])
    nearest = np.linspace(0, old.shape[0] - 1, bins.shape[0]).round().astype(int)
    start = bins.identity()
    start[:, :n_sources] = (unmixing[:, :n_sources] @ old.whitening)[nearest] @ bins.colouring
    return Candidate(stft, bins, start, n_sources)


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


def _overlap(
    recording: Recording, candidate: Candidate, excerpts: np.ndarray, judge: STFT
) -> float:
    """Return the mean log of each output's share of the power, in the frames of `judge`.

    Leakage fills the gaps in a source, which raises it. Loud bins count for more.
    """
    stft, bins, unmixing, n_sources = candidate
    rows = unmixing[:, :n_sources] @ bins.whitening
    mixing = recording.expansion @ least_squares_mixing(rows, recording.covariance(stft))
    rows = project_back(
        rows, mixing / np.linalg.norm(recording.expansion[recording.reference]), recording.reference
    )[0]
    spectra = stft.forward(excerpts)
    outputs = rows.astype(np.complex64) @ spectra.reshape(*spectra.shape[:2], -1)
    signals = stft.inverse(outputs.reshape(len(rows), n_sources, *spectra.shape[2:]), len(excerpts))
    powers = np.abs(judge.forward(signals)).reshape(judge.n_frequencies, n_sources, -1) ** 2
    totals = powers.sum(axis=1, keepdims=True)
    levels = totals.mean(axis=2, keepdims=True) + 1e-30
    logs = np.log(powers / (totals + 1e-4 * levels) + 1e-4).mean(axis=(1, 2))
    return float(np.average(logs, weights=np.sqrt(levels.ravel())))
