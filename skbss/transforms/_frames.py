"""To and from overlapping frames, a few at a time so that they stay in the cache."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._engines.arrays import CACHED_VALUES, check_size, padded

Change = Callable[[np.ndarray], np.ndarray]  # of each frame, along the last axis


def tiles(n_signals: int, n_frames: int, frame_size: int) -> Iterator[tuple[slice, slice]]:
    """Cover the frames of some signals with slices that each hold about `CACHED_VALUES`."""
    count = max(CACHED_VALUES // frame_size, 16)
    height = max(count // max(n_frames, 1), 1)
    for signal, frame in product(range(0, n_signals, height), range(0, n_frames, count)):
        yield slice(signal, signal + height), slice(frame, min(frame + count, n_frames))


def fill_with_frames(
    out: np.ndarray, signals: np.ndarray, taper: np.ndarray, hop: int, change: Change
) -> None:
    """Fill (n_signals, n_frames, size) with the changed frames of (n_signals, n_samples)."""
    frames = sliding_window_view(signals, len(taper), axis=1)[:, ::hop]
    taper = taper.astype(signals.dtype)
    for tile in tiles(*frames.shape):
        out[tile] = change(frames[tile] * taper)


def overlap_add(frames: np.ndarray, taper: np.ndarray, hop: int, change: Change) -> np.ndarray:
    """Add up the changed frames of (n_signals, n_frames, size) into (n_signals, n_samples)."""
    n_signals, n_frames, _ = frames.shape
    offsets, taper = range(0, len(taper), hop), taper.astype(frames.real.dtype)
    hops = np.zeros((n_signals, n_frames + len(offsets) - 1, hop), taper.dtype)
    for signals, span in tiles(n_signals, n_frames, min(len(taper), 4 * hop)):
        tapered = change(frames[signals, span]) * taper
        for shift, offset in enumerate(offsets):
            part = tapered[..., offset : offset + hop]
            hops[signals, span.start + shift : span.stop + shift, : part.shape[-1]] += part
    return hops.reshape(n_signals, -1)


def tight_frames(
    signals: np.ndarray, length: int, overlap: int, change: Change = np.asarray
) -> np.ndarray:
    """Turn (n_signals, n_samples) into (n_signals, n_frames, length), with the same energy.

    The overlap is at most half a frame. The tapers sum to one in square, so the transpose,
    `join_tight_frames`, is the inverse.
    """
    (n_signals, n_samples), hop = signals.shape, length - overlap
    n_frames = -(-(n_samples + overlap) // hop)
    check_size("The frames", (n_signals, n_frames, length), "Pass a part of the recording.")
    frames = np.empty((n_signals, n_frames, length), signals.dtype)
    extended = padded(signals, overlap, n_frames * hop - n_samples)
    fill_with_frames(frames, extended, _tight_taper(length, overlap), hop, change)
    return frames


def join_tight_frames(
    frames: np.ndarray, overlap: int, n_samples: int, change: Change = np.asarray
) -> np.ndarray:
    """Turn (n_signals, n_frames, length) back into (n_signals, n_samples)."""
    length = frames.shape[-1]
    signals = overlap_add(frames, _tight_taper(length, overlap), length - overlap, change)
    return signals[:, overlap : overlap + n_samples]


def _tight_taper(length: int, overlap: int) -> np.ndarray:
    rise = np.sin(np.pi / 2 * (np.arange(overlap) + 0.5) / max(overlap, 1))
    return np.concatenate([rise, np.ones(length - 2 * overlap), rise[::-1]])
