"""`Samples` of a Dask array. Each chunk is summed where it lies, as if in memory."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np

from .backends import Array
from .extras import import_extra
from .samples import Samples

_PARTITION_VALUES = 2**20  # in a smaller one, scheduling takes longer than the sums
# Dask's workers return all freed memory at once. Arrays this large come back as huge pages.
_BLOCK_VALUES = 2**22
_FAN_IN = 16  # of the tree that adds up the partitions' sums

Selection = slice | np.ndarray


def whole_rows(X: Array) -> Array:
    """Return `X` with known chunks that each hold all the channels, and are not tiny."""
    if np.isnan(X.shape).any():
        X = X[:].copy().compute_chunk_sizes()
    if X.numblocks[1] > 1:
        X = X.rechunk({0: "auto" if X.size else -1, 1: -1})
    edges = _pooled(np.cumsum([0, *X.chunks[0]]), X.shape[1])
    return X.rechunk({0: tuple(np.diff(edges).tolist())})


def _pooled(edges: np.ndarray, n_channels: int) -> np.ndarray:
    """Drop edges until the rows between them make a worthwhile task."""
    marks = np.arange(0, edges[-1], _PARTITION_VALUES // max(n_channels, 1) + 1)
    inner = np.unique(edges[np.searchsorted(edges, marks)])
    return np.concatenate([[0], inner[(inner > 0) & (inner < edges[-1])], edges[-1:]])


class Partitions(Samples):
    """Samples whose `values` are a Dask array from `whole_rows`, transposed."""

    def __init__(
        self,
        values: Array,
        precision: str = "float64",
        rows: np.ndarray | None = None,
        run_starts: np.ndarray | None = None,
    ) -> None:
        super().__init__(np.empty((len(values), 0), values.dtype), precision, rows, run_starts)
        self.values = values
        self._chunks = values.to_delayed().ravel().tolist()
        self._chunk_edges = np.cumsum([0, *values.chunks[1]])

    @property
    def is_streamed(self) -> bool:
        """Whether the values may be more than the memory holds."""
        return True

    def stored(self, precision: str) -> Self:
        """Run the steps once, and keep the result with the workers."""
        kept = self._lazy(Samples.stored, precision).persist()
        return type(self)(kept, precision, run_starts=self._run_starts)

    def evaluated(self, precision: str, evaluate: Callable[[Samples, str], Samples]) -> Array:
        """Return the values of ``evaluate(samples, precision)``, to be computed when asked for."""
        return self._lazy(evaluate, precision)

    def to_numpy(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Read some rows, or all, as one block. For small selections only."""
        span = slice(start, len(self) if stop is None else stop)
        parts = self._parts(span, self._kept_edges())
        return self._task(parts, span, self._job(Samples.to_numpy)).compute()

    def sum(
        self,
        kernel: Callable[..., tuple[Array, ...]],
        *arguments: Any,
        overlap: int | None = None,
        row_size: int = 0,
    ) -> list[np.ndarray]:
        """Add up on the workers, in a fixed order, so that only the totals reach the caller."""
        job = self._job(Samples.sum, kernel, *arguments, overlap=overlap, row_size=row_size)
        sums = self._tasks(job, overlap or 0)
        while len(sums) > 1:
            groups = range(0, len(sums), _FAN_IN)
            sums = [_delayed(_totals)(*sums[first : first + _FAN_IN]) for first in groups]
        return sums[0].compute()

    def where(self, test: Callable[..., Array], *arguments: Any) -> np.ndarray:
        """Return the positions, among the kept rows, of those for which a kernel is true."""
        found = _dask().compute(*self._tasks(self._job(Samples.where, test, *arguments)))
        spans = zip(found, self._partitions(), strict=True)
        return np.concatenate([positions + span.start for positions, span in spans])

    def _lazy(self, method: Callable[[Samples, str], Samples], precision: str) -> Array:
        array = import_extra("dask.array", "dask")
        meta = np.empty((0, 0), self._dtype_for(precision, self.is_complex))
        tasks = self._tasks(self._job(_values_of, method, precision))
        chunks = [
            array.from_delayed(task, (self.n_channels, span.stop - span.start), meta=meta)
            for task, span in zip(tasks, self._partitions(), strict=True)
        ]
        return array.concatenate(chunks, axis=1)

    def _kept_edges(self) -> np.ndarray:
        """Return the edges of the chunks, as positions among the kept rows."""
        edges = self._chunk_edges
        return edges if self.rows is None else np.searchsorted(self.rows, edges)

    def _partitions(self) -> list[slice]:
        edges = self._kept_edges()
        edges = edges if self.rows is None else _pooled(edges, len(self.values))
        return [slice(*pair) for pair in pairwise(edges.tolist())]

    def _job(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Return what the partitions have in common, for each task to carry.

        As a node of the graph, it would draw tasks to its worker and away from their chunks.
        """
        state = {k: v for k, v in vars(self).items() if k not in _NOT_SHIPPED}
        return _Job(state, method, arguments, options)

    def _tasks(self, job: Any, overlap: int = 0) -> list[Any]:
        spans, kept_edges = self._partitions(), self._kept_edges()
        reads = [slice(max(span.start - overlap, 0), span.stop) for span in spans]
        return [
            self._task(self._parts(read, kept_edges), read, job, span.start - read.start)
            for span, read in zip(spans, reads, strict=True)
        ]

    def _task(self, parts: list[Any], read: slice, job: Any, lead: int = 0) -> Any:
        starts = np.zeros(1, int) if self._run_starts is None else self._run_starts
        first, last = np.searchsorted(starts, [read.start, read.stop - 1], "right")
        return _delayed(_run)(job, starts[first - 1 : last] - read.start, read.start, lead, *parts)

    def _parts(self, span: slice, kept_edges: np.ndarray) -> list[Any]:
        """Cut each chunk's share of some kept rows where it lies, so that only that travels."""
        edges = self._chunk_edges
        first, last = np.searchsorted(kept_edges, [span.start, span.stop - 1], "right") - 1
        parts = []
        for index in range(first, last + 1):
            start, stop = max(span.start, kept_edges[index]), min(span.stop, kept_edges[index + 1])
            if stop - start == edges[index + 1] - edges[index]:
                parts.append(self._chunks[index])
            elif self.rows is None:
                share: Selection = slice(start - edges[index], stop - edges[index])
                parts.append(_delayed(_select)(self._chunks[index], share))
            elif stop > start:
                share = (self.rows[start:stop] - edges[index]).astype(np.uint32)
                parts.append(_delayed(_select)(self._chunks[index], share))
        return parts


_NOT_SHIPPED = {"values", "rows", "_run_starts", "_chunks", "_chunk_edges", "_xp"}


class _Job:
    """A method of `Samples`, its arguments, and the steps that come before it."""

    def __init__(
        self, state: dict, method: Callable[..., Any], arguments: tuple, options: dict
    ) -> None:
        self.state, self.method, self.arguments, self.options = state, method, arguments, options


def _run(job: _Job, run_starts: np.ndarray, first_row: int, lead: int, *parts: Array) -> Any:
    values = np.asarray(parts[0]) if len(parts) == 1 else np.concatenate(parts, axis=1)
    local = Samples(values, run_starts=run_starts)._with(**job.state)
    with np.errstate(over="ignore", invalid="ignore"):  # the caller checks what it gets
        return job.method(
            local._with(first_row=first_row, _lead=lead, _block_values=_BLOCK_VALUES),
            *job.arguments,
            **job.options,
        )


def _select(chunk: np.ndarray, share: Selection) -> np.ndarray:
    return np.array(chunk[:, share])  # a view would keep the whole chunk in memory


def _values_of(samples: Samples, method: Callable[..., Samples], precision: str) -> np.ndarray:
    return method(samples, precision).values


def _totals(*sums: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [np.sum(parts, axis=0) for parts in zip(*sums, strict=True)]


def _dask() -> Any:
    return import_extra("dask", "dask")


def _delayed(function: Callable[..., Any]) -> Any:
    return _dask().delayed(function, pure=False)
