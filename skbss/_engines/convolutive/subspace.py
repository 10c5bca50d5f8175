"""Identification of a tall FIR channel from the noise subspace of the stack's covariance."""

import numpy as np

from ..._core.samples import Samples
from .fir import affordable_depth, as_taps, shifts, stack_covariance

LARGEST_STACK = 2048
_STACK_SIZE = 120
_LONGEST_CHANNEL = 16
_CLEAR_GAP = 5.0
_ROUNDING = 1e-12


def equaliser(
    sensors: Samples, n_sources: int | None, length: int | None
) -> tuple[np.ndarray, int]:
    """Return taps that leave an instantaneous mixture of the sources, and the channel's length.

    For one tap, and where no number of sources and no length fit, the taps change nothing.
    """
    m = sensors.n_channels
    counts = range(1, m) if n_sources is None else range(n_sources, min(n_sources + 1, m))
    lengths = range(1, _LONGEST_CHANNEL + 1) if length is None else [length]
    depth = max(_STACK_SIZE // m, 4)
    if length is not None and counts:
        depth = max(depth, _least_depth(m, counts[-1], length) + length)
    depth = affordable_depth(sensors, depth, 4 * m)
    vectors = np.linalg.eigh(stack_covariance(sensors, depth))[1]
    gaps = {
        (n, each): _gap(_misfit(vectors, m, n, each), n)
        for n in counts
        for each in lengths
        if _least_depth(m, n, each) <= depth
    }
    is_given = n_sources is not None and length is not None
    n, length = max(gaps, key=gaps.__getitem__, default=(m, 1))
    if length == 1 or (gaps[n, length] < _CLEAR_GAP and not is_given):
        return np.eye(m)[None], 1
    # The channel, up to a constant matrix on the side of the sources.
    channel = np.linalg.eigh(_misfit(vectors, m, n, length))[1][:, :n].reshape(length, m, n)
    inverse = np.linalg.pinv(shifts(channel, range(depth), depth + length - 1))
    # Each block of rows gives the sources at one delay. Take the one that amplifies noise least.
    blocks = inverse.reshape(-1, n, depth * m)
    return as_taps(min(blocks, key=np.linalg.norm), m), length


def _least_depth(m: int, n: int, length: int) -> int:
    """Return the depth from which the noise subspace determines the channel."""
    return -(-n * (length - 1) // (m - n)) + 1


def _misfit(vectors: np.ndarray, m: int, n: int, length: int) -> np.ndarray:
    """Return the quadratic form for a filter's power in the noise subspace, over all its shifts."""
    depth = len(vectors) // m
    noise = vectors[:, : m * depth - n * (depth + length - 1)]
    projector = (noise @ noise.T).reshape(depth, m, depth, m)
    diagonals = [np.trace(projector, lag, 0, 2) for lag in range(1 - length, length)]
    lags = np.arange(length)[:, None] - np.arange(length) + length - 1
    return np.array(diagonals)[lags].swapaxes(1, 2).reshape(length * m, -1)


def _gap(misfit: np.ndarray, n: int) -> float:
    """Return how much worse the next filter fits than the n best."""
    values = np.linalg.eigvalsh(misfit)
    return values[n] / (max(values[n - 1], 0) + _ROUNDING)
