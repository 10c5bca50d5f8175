"""The frames that a model is fitted to: whole, within one run, and not digitally silent."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._core.samples import BLOCK_VALUES, Samples
from ..._core.threads import for_each
from ...transforms._stft import STFT

_SHORT_FRAME = 4  # shorter frames are hardly filters, so these make do with a frame a channel
_MIN_SILENCE = 16  # rows; fewer equal rows happen by chance
_LEVEL_ROWS = 1024
_DIGITAL_SILENCE = 1e-12  # of the highest level
_PAUSE_MARGIN = 3  # over the level of the background
_PAUSE_DEPTH = 0.05  # of the level of the sound
_MIN_PAUSE = 8000  # rows; a gap between words is shorter than a frame anyway


def fitting_frame_length(run_lengths: np.ndarray, wanted: float, min_frames: int) -> int:
    """Round `wanted` to a quick FFT length, and halve it until the runs hold enough frames.

    Frames are counted a quarter of a frame apart. Runs too short for one may hold half the rows.
    """
    octave = 2 ** int(np.log2(max(wanted, 1)))
    length = min([octave, 3 * octave // 2, 2 * octave], key=lambda size: abs(size - wanted))
    while length > 1:
        usable = run_lengths[run_lengths >= length]
        n_frames = ((usable - length) // max(length // 4, 1) + 1).sum()
        needed = min_frames if length > _SHORT_FRAME else min_frames // 12
        if n_frames >= needed and 2 * usable.sum() >= run_lengths.sum():
            break
        length //= 2
    return length


def silent_stretches(samples: Samples) -> np.ndarray:
    """Return the start and stop of each stretch in which no channel changes, as (n, 2)."""
    step = max(BLOCK_VALUES // samples.n_channels, _MIN_SILENCE)
    repeats = np.zeros(len(samples) + 1, bool)
    for start in range(0, len(samples) - 1, step):
        block = samples.to_numpy(start, min(start + step + 1, len(samples)))
        same = repeats[start + 1 : start + block.shape[1]]
        same[:] = True
        for channel in block:
            same &= channel[1:] == channel[:-1]
    stretches = np.flatnonzero(repeats[1:] != repeats[:-1]).reshape(-1, 2) + np.array([0, 1])
    return stretches[stretches[:, 1] - stretches[:, 0] >= _MIN_SILENCE]


def with_pauses(silences: np.ndarray, samples: Samples) -> np.ndarray:
    """Add the stretches that hold only a faint, steady background."""
    edges = samples.window_edges(_LEVEL_ROWS)
    sums, squares = samples.per_window(edges, _level_sums)
    lengths = np.diff(edges)[:, None]
    levels = (squares / lengths - (sums / lengths) ** 2).sum(axis=1)
    audible = levels[levels > _DIGITAL_SILENCE * levels.max()]
    if not len(audible):
        return silences
    limit = min(
        _PAUSE_MARGIN * np.quantile(audible, 0.05), _PAUSE_DEPTH * np.quantile(audible, 0.95)
    )
    pauses = edges[np.flatnonzero(np.diff(np.r_[False, levels < limit, False]))].reshape(-1, 2)
    both = np.concatenate([silences, pauses[pauses[:, 1] - pauses[:, 0] >= _MIN_PAUSE]])
    starts, stops = both[np.argsort(both[:, 0])].T
    stops = np.maximum.accumulate(stops)
    is_apart = np.r_[True, starts[1:] > stops[:-1], True][: len(both) + 1]
    return np.column_stack([starts[is_apart[:-1]], stops[is_apart[1:]]])


def _level_sums(windows: np.ndarray, age: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return windows.sum(axis=2), np.vecdot(windows, windows)


def frame_starts(run_lengths: np.ndarray, silences: np.ndarray, stft: STFT) -> np.ndarray:
    """Return the position, among the kept rows, at which each frame begins."""
    length, hop = stft.frame_length, stft.hop_length
    if length > run_lengths.max():
        raise ValueError(
            f"frame_length={length} is longer than X, whose longest unbroken stretch has "
            f"{run_lengths.max()} samples. Leave frame_length at None to adapt it."
        )
    counts = np.maximum((run_lengths - length) // hop + 1, 0)
    origins = np.cumsum(run_lengths) - run_lengths - hop * (np.cumsum(counts) - counts)
    starts = np.repeat(origins, counts) + hop * np.arange(counts.sum())
    silent_until = np.append(0, silences[:, 1])[np.searchsorted(silences[:, 0], starts, "right")]
    audible = starts[starts + length > silent_until]
    return audible if len(audible) else starts


def spread(starts: np.ndarray, count: int | None) -> np.ndarray:
    """Keep at most `count` frames, from all over."""
    if count is None or len(starts) <= count:
        return starts
    return starts[np.arange(count) * len(starts) // count]


def for_each_piece(
    samples: Samples,
    stft: STFT,
    starts: np.ndarray,
    compute: Callable[[np.ndarray, slice], Any],
    consume: Callable[[Any], Any],
) -> None:
    """Call ``consume(compute(spectra, frames))`` for a few frames at a time, as `for_each` does."""
    length = stft.frame_length
    count = max(BLOCK_VALUES // (length * samples.n_channels), samples.n_channels, 16)

    def analyse(first: int) -> Any:
        some = starts[first : first + count]
        if some[-1] - some[0] > 2 * length * len(some):  # read no more than a long recording must
            frames = np.stack([samples.to_numpy(at, at + length) for at in some.tolist()], axis=1)
        else:
            block = np.ascontiguousarray(samples.to_numpy(int(some[0]), int(some[-1]) + length))
            frames = sliding_window_view(block, length, axis=1)[:, some - some[0]]
        return compute(stft.analyse(frames)[..., 0], slice(first, first + len(some)))

    for_each(analyse, range(0, len(starts), count), consume)
