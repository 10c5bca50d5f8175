"""Stretches of consecutive white samples, held in memory for models that look at neighbours."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.samples import BLOCK_VALUES, Samples
from .._core.threads import for_each
from ..transforms._lapped import forward_mdct

_FEWEST_FRAMES = 32  # in a piece of a long run, whose two ends have no taper
_FEW_CHANNELS = 7  # for which dot products are quicker than a matrix product


class Pieces(NamedTuple):
    """Blocks of shape (n_pieces, n_channels, n_frames, hop). No piece leaves its run."""

    blocks: list[np.ndarray]

    @property
    def n_cells(self) -> int:
        """The number of values in one channel."""
        return sum(block[:, 0].size for block in self.blocks)

    def map(self, kernel: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Call ``kernel(block, *arguments)`` for each block, with arrays in float32."""
        single = [a.astype("f") if isinstance(a, np.ndarray) else a for a in arguments]
        results: list[Any] = []
        for_each(lambda block: kernel(block, *single), self.blocks, results.append)
        return results

    def mean(self, kernel: Callable[..., Any], *arguments: Any) -> list[np.ndarray]:
        """Add up each array that `kernel` returns, in float64, and divide by `n_cells`."""
        parts = zip(*self.map(kernel, *arguments), strict=True)
        return [np.sum(part, axis=0, dtype=float) / self.n_cells for part in parts]

    def transformed(self, hop: int = 0) -> "Pieces":
        """Return the MDCT of pieces of samples, at their own hop or at a divisor of it."""
        return Pieces(self.map(lambda block: forward_mdct(flat(block), hop or block.shape[-1])))


def flat(block: np.ndarray) -> np.ndarray:
    """Lay the frames of each piece end to end."""
    return block.reshape(*block.shape[:2], -1)


def outputs_of(block: np.ndarray, W: np.ndarray) -> np.ndarray:
    """Unmix a block of pieces."""
    return (W @ flat(block)).reshape(len(block), len(W), *block.shape[2:])


def products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Sum a_i b_j over two blocks of pieces."""
    a, b = flat(a), flat(b)
    if b.shape[1] <= _FEW_CHANNELS:
        return np.vecdot(a[:, :, None], b[:, None]).sum(axis=0)
    return (a @ b.mT).sum(axis=0)


def filtered(y: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Filter each row of flat pieces, and keep the samples that have a full past."""
    order = filters.shape[1] - 1
    length = max(y.shape[2] - order, 0)
    result = filters[:, :1] * y[..., order:]
    for lag in range(1, order + 1):
        result += filters[:, lag, None] * y[..., order - lag :][..., :length]
    return result


def cut(white: Samples, hop: int, lapped: bool = False) -> Pieces:
    """Keep all but less than a hop of each run. If `lapped`, neighbouring pieces share a hop."""
    return _gather(white, hop, _spans(white, hop, _block_frames(white, hop), lapped))


def excerpts(white: Samples, hop: int, n_frames: int, n_samples: int) -> Pieces:
    """Keep about `n_samples` from all over, in pieces of up to `n_frames`."""
    spans = _spans(white, hop, n_frames)
    count = int(np.clip(n_samples / spans[:, 1].mean() / hop, 1, len(spans)))
    return _gather(white, hop, spans[((np.arange(count) + 0.5) * len(spans) / count).astype(int)])


def typical_run(white: Samples) -> int:
    """Return the length of the run that the average sample lies in."""
    lengths = white.run_lengths
    return int(lengths @ lengths // len(white))


def _block_frames(white: Samples, hop: int) -> int:
    # Half the usual block, as these kernels have many temporaries.
    return max(BLOCK_VALUES // 2 // (white.n_channels * hop), _FEWEST_FRAMES)


def _spans(white: Samples, hop: int, most_frames: int, lapped: bool = False) -> np.ndarray:
    """Return the first sample and the number of frames of each piece."""
    lengths, spans = white.run_lengths, []
    for start, n_frames in zip(np.cumsum(lengths) - lengths, lengths // hop, strict=True):
        if count := -(-n_frames // most_frames):
            edges = np.arange(count + 1) * n_frames // count
            ends = np.minimum(edges[1:] + lapped, n_frames)
            spans.append(np.column_stack([start + hop * edges[:-1], ends - edges[:-1]]))
    return np.concatenate(spans)


def _gather(white: Samples, hop: int, spans: np.ndarray) -> Pieces:
    """Stack pieces of one length into blocks that fit the cache."""
    blocks = []
    for n_frames in np.unique(spans[:, 1]).tolist():
        starts = spans[spans[:, 1] == n_frames, 0].tolist()
        step = max(_block_frames(white, hop) // n_frames, 1)
        for first in range(0, len(starts), step):
            parts = [white.to_numpy(at, at + n_frames * hop) for at in starts[first : first + step]]
            block = parts[0][None] if len(parts) == 1 else np.stack(parts)
            blocks.append(block.reshape(len(parts), -1, n_frames, hop))
    return Pieces(blocks)
