"""The MDCT and its inverse on plain arrays, along the last axis."""

from functools import lru_cache

import numpy as np
from scipy import fft

from .._engines.arrays import padded
from ._frames import tiles


def forward_mdct(signals: np.ndarray, hop_length: int) -> np.ndarray:
    """Turn (..., n_samples) into (..., n_blocks, hop_length), orthonormally.

    The window is a sine over two hops, centred on its block. Zeros fill the last block, and
    nothing is folded at the two ends. float32 stays float32.
    """
    blocks = as_blocks(signals, hop_length)
    _fold(blocks, 1)
    return fft.dct(blocks, type=4, norm="ortho", overwrite_x=True)


def inverse_mdct(coefficients: np.ndarray, n_samples: int) -> np.ndarray:
    """Turn (..., n_blocks, hop_length) back into (..., n_samples)."""
    blocks = np.ascontiguousarray(fft.dct(coefficients, type=4, norm="ortho"))
    _fold(blocks, -1)
    return join_last_axes(blocks)[..., :n_samples]


def as_blocks(signals: np.ndarray, length: int) -> np.ndarray:
    """Copy (..., n_samples) into (..., n_blocks, length), with zeros after the end."""
    *leading, n_samples = signals.shape
    n_blocks = -(-n_samples // length)
    dtype = np.result_type(signals, np.float32)
    return padded(signals, 0, -n_samples % length, dtype).reshape(*leading, n_blocks, length)


def join_last_axes(blocks: np.ndarray) -> np.ndarray:
    """Lay (..., n_blocks, length) end to end."""
    *leading, n_blocks, length = blocks.shape
    return blocks.reshape(*leading, n_blocks * length)


def _fold(blocks: np.ndarray, direction: int) -> None:
    """Rotate, in place, each pair of samples that mirror each other at an edge between blocks."""
    *_, n_blocks, length = blocks.shape
    if length < 2 or n_blocks < 2:
        return
    own, mirrored = _fold_weights(length // 2, direction, blocks.real.dtype)
    # Each row of this view is centred on an edge, so reversing it swaps the pairs.
    inner = blocks.reshape(-1, n_blocks * length)[:, length - length // 2 : -(length // 2)]
    edges = inner.reshape(len(inner), n_blocks - 1, length)[..., : len(own)]
    for tile in tiles(*edges.shape):
        some = edges[tile]
        crossing = some[..., ::-1] * mirrored
        some *= own
        some += crossing


@lru_cache(32)
def _fold_weights(reach: int, direction: int, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    angles = np.pi / 4 * (1 + (np.arange(reach) + 0.5) / reach)
    sine, cosine = np.sin(angles), direction * np.cos(angles)
    return np.r_[sine[::-1], sine].astype(dtype), np.r_[-cosine[::-1], cosine].astype(dtype)
