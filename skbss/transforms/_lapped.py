"""The MDCT and its inverse on plain arrays, along the last axis."""

import numpy as np
from scipy import fft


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
    blocks = fft.dct(coefficients, type=4, norm="ortho")
    _fold(blocks, -1)
    return join_last_axes(blocks)[..., :n_samples]


def as_blocks(signals: np.ndarray, length: int) -> np.ndarray:
    """Copy (..., n_samples) into (..., n_blocks, length), with zeros after the end."""
    *leading, n_samples = signals.shape
    n_blocks = -(-n_samples // length)
    padded = np.zeros((*leading, n_blocks * length), np.result_type(signals, np.float32))
    padded[..., :n_samples] = signals
    return padded.reshape(*leading, n_blocks, length)


def join_last_axes(blocks: np.ndarray) -> np.ndarray:
    """Lay (..., n_blocks, length) end to end."""
    *leading, n_blocks, length = blocks.shape
    return blocks.reshape(*leading, n_blocks * length)


def _fold(blocks: np.ndarray, direction: int) -> None:
    """Rotate, in place, each pair of samples that mirror each other at an edge between blocks."""
    reach = blocks.shape[-1] // 2
    if reach == 0:
        return
    angles = np.pi / 4 * (1 + (np.arange(reach) + 0.5) / reach)
    sine = np.sin(angles).astype(blocks.real.dtype)
    cosine = direction * np.cos(angles).astype(blocks.real.dtype)
    after, before = blocks[..., 1:, :reach], blocks[..., :-1, : -reach - 1 : -1]
    crossing = after * cosine
    after *= sine
    after += before * cosine
    before *= sine
    before -= crossing
