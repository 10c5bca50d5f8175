"""Cuts and clicks, each of which has a direction and yet may be no source."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_ORDER = 4  # of the difference that lays a step bare
_BLOCK = 16
UNCERTAINTY = (_BLOCK + _ORDER) // 2  # rows, of the place of a cut
_AROUND = 24  # blocks on either side: enough to hold the next pulse of a voice
_SUDDEN = 8  # times the power of everything around
_CLICK = 300  # times the power just beside it
_AT_SILENCE = 1e-9  # of the power of a block, in the quieter side


def find_cuts(piece: np.ndarray) -> np.ndarray:
    """Return the rows of (n_samples, n_channels) at steps, clicks and the edges of silence."""
    n_blocks = (len(piece) - _ORDER) // _BLOCK
    if n_blocks < 1:
        return np.empty(0, int)
    rough = np.diff(np.ascontiguousarray(piece.T, np.float32), _ORDER)[:, : n_blocks * _BLOCK]
    powers = np.einsum("cbk,cbk->b", *[rough.reshape(len(rough), n_blocks, _BLOCK)] * 2)
    nearby = sliding_window_view(np.pad(powers, _AROUND + 1, "reflect"), n_blocks)
    before, after = nearby[:_AROUND].max(axis=0), nearby[-_AROUND:].max(axis=0)
    is_lone = powers > _SUDDEN * np.maximum(before, after)
    is_edge = np.minimum(before, after) < _AT_SILENCE * powers
    is_click = powers > _CLICK * np.maximum(nearby[_AROUND - 1], nearby[-_AROUND])
    return np.flatnonzero(is_lone | is_edge | is_click) * _BLOCK + UNCERTAINTY
