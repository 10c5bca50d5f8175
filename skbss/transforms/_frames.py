"""Overlapping frames whose tapers sum to one in square, so that the transpose is the inverse."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ._lapped import join_last_axes


def tapered_frames(signals: np.ndarray, length: int, overlap: int) -> np.ndarray:
    """Turn (..., n_samples) into (..., n_frames, length). The overlap is at most half a frame."""
    *leading, n_samples = signals.shape
    hop = length - overlap
    n_frames = -(-(n_samples + overlap) // hop)
    padded = np.zeros((*leading, n_frames * hop + overlap), signals.dtype)
    padded[..., overlap : overlap + n_samples] = signals
    frames = sliding_window_view(padded, length, axis=-1)[..., ::hop, :]
    return frames * _taper(length, overlap, signals.dtype)


def overlap_add(frames: np.ndarray, overlap: int, n_samples: int) -> np.ndarray:
    """Turn (..., n_frames, length) back into (..., n_samples)."""
    length = frames.shape[-1]
    hop, taper = length - overlap, _taper(length, overlap, frames.dtype)
    hops = frames[..., :hop] * taper[:hop]
    hops[..., 1:, :overlap] += frames[..., :-1, hop:] * taper[hop:]
    return join_last_axes(hops)[..., overlap : overlap + n_samples]


def _taper(length: int, overlap: int, dtype: np.dtype) -> np.ndarray:
    rise = np.sin(np.pi / 2 * (np.arange(overlap) + 0.5) / max(overlap, 1))
    return np.concatenate([rise, np.ones(length - 2 * overlap), rise[::-1]]).astype(dtype)
