"""Read a recording of any length in pieces of bounded size."""

from collections.abc import Callable
from copy import copy
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._core.samples import Samples
from ..._core.threads import for_each

_PIECE_VALUES = 2**19
_SHORT, _MOST_SHORT = 32, 256  # rows that fill no tile, and how many such pieces stand for all


class Span(NamedTuple):
    """The rows ``start:stop`` of a recording, and the rows ``first:last`` read for them."""

    first: int
    start: int
    stop: int
    last: int

    @property
    def own(self) -> slice:
        """The rows of the piece that are not margin."""
        return slice(self.start - self.first, self.stop - self.first)


class Pieces:
    """The kept rows, as arrays of shape (n_rows, n_channels) that lie within one run each.

    A piece has a margin of `reach` rows on either side, where its run has them, and begins a
    multiple of `reach` rows into its run, so that frames fall where they would in the whole.
    """

    def __init__(self, samples: Samples, reach: int = 0) -> None:
        self.samples = samples
        length = max(_PIECE_VALUES // 2 ** (samples.n_channels - 1).bit_length(), 2**15)
        length = max(length // reach, 4) * reach if reach else length
        self.spans = [
            Span(max(start - reach, first), start, stop, min(stop + reach, last))
            for first, last in pairwise([0, *np.cumsum(samples.run_lengths).tolist()])
            for start, stop in pairwise(
                [*range(first, max(last - length // 2, first + 1), length), last]
            )
        ]

    @property
    def n_channels(self) -> int:
        """The number of columns of a piece."""
        return self.samples.n_channels

    @property
    def usual_length(self) -> int:
        """The length of the piece that the median row lies in."""
        lengths = np.sort([span.stop - span.start for span in self.spans])
        return int(lengths[np.searchsorted(lengths.cumsum(), lengths.sum() / 2)])

    def thinned(self) -> "Pieces":
        """Keep a bounded number of the very short pieces, which cost as much as long ones."""
        short = [span for span in self.spans if span.stop - span.start < _SHORT]
        if len(short) <= _MOST_SHORT:
            return self
        chosen = np.random.default_rng(0).permutation(len(short))[:_MOST_SHORT]
        dropped = set(short) - {short[index] for index in chosen}
        fewer = copy(self)
        fewer.spans = [span for span in self.spans if span not in dropped]
        return fewer

    def read(self, span: Span) -> np.ndarray:
        """Return one piece, with its margins."""
        return self.samples.to_numpy(span.first, span.last).T

    def each(self, compute: Callable[[np.ndarray, Span], Any]) -> list[Any]:
        """Collect ``compute(piece, span)`` for every piece, in order. It runs in threads."""
        results: list[Any] = []
        for_each(lambda span: compute(self.read(span), span), self.spans, results.append)
        return results

    def excerpt(self, n_rows: int = 2**18, stretch: int = 2**16) -> list[np.ndarray]:
        """Return the whole recording if it has at most `n_rows`, or stretches from all over."""
        spans = self.thinned().spans
        if sum(span.stop - span.start for span in spans) <= n_rows:
            return [self.samples.to_numpy(span.start, span.stop).T for span in spans]
        stretch = min(stretch, n_rows)
        bounds = np.array(
            [
                (start, min(start + stretch, span.stop))
                for span in spans
                for start in range(span.start, span.stop, stretch)
            ]
        )
        count = max(round(n_rows / min(stretch, self.usual_length)), 1)
        ends = np.diff(bounds).cumsum()
        chosen = np.unique(np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1]))
        return [self.samples.to_numpy(start, stop).T for start, stop in bounds[chosen].tolist()]
