"""Two ways to choose a frame length from the signal."""

from functools import cache

import numpy as np

from ...transforms import mdct
from .pieces import Pieces
from .planes import Planes, local_covariances

_FRAME_LENGTHS = 2 ** np.arange(6, 15)


def sparsest_length(pieces: Pieces) -> int:
    """Return the power of two at which the MDCT's coefficients have the least total length."""
    excerpt = [piece.astype(np.float32) for piece in pieces.excerpt()]
    lengths = _lengths_below(pieces.usual_length)
    costs = [
        sum(_total_length(mdct(piece, length).coefficients) for piece in excerpt)
        for length in lengths
    ]
    return int(lengths[np.argmin(costs)])


def least_overlap_length(pieces: Pieces) -> int:
    """Return the power of two at which the first two channels are most often of rank one."""
    pairs = [np.ascontiguousarray(piece.T[:2], np.float32) for piece in pieces.excerpt()]
    lengths = _lengths_below(pieces.usual_length / 3)

    @cache
    def overlap(index: int) -> float:
        planes, total = Planes(int(lengths[index])), 0.0
        for pair in pairs:
            (left, cross), (_, right) = local_covariances(planes.forward(pair))
            total += np.sqrt(np.abs(left * right - cross**2)).sum()
        return total / (1 + 2 / lengths[index])

    index = min(len(_FRAME_LENGTHS) // 2, len(lengths) - 1)
    # Too short a window costs more than too long a one, and hides overlap in its lowest bin.
    for step, bar in (1, 1.02), (-1, 0.93):
        while 0 <= index + step < len(lengths) and overlap(index + step) < bar * overlap(index):
            index += step
    # Long windows all blur frequent clicks alike, which leaves no slope to follow.
    if index and overlap(index - 1) < 1.02 * overlap(index) and overlap(0) < 0.85 * overlap(index):
        index = 0
    return int(lengths[index])


def _lengths_below(limit: float) -> np.ndarray:
    return _FRAME_LENGTHS[: max(np.searchsorted(_FRAME_LENGTHS, limit), 1)]


def _total_length(rows: np.ndarray) -> float:
    return float(np.sqrt(np.einsum("kc,kc->k", rows, rows)).sum())
