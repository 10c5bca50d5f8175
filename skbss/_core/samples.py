"""The one way to touch the samples: sum a function over blocks of rows."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn import get_config

from .backends import Array, is_complex, is_mapped, is_on_accelerator, namespace, to_numpy
from .threads import for_each

BLOCK_VALUES = 2**17  # in float32: a block and its temporaries stay in one core's cache
_FOREIGN_BLOCK_VALUES = 2**20  # other libraries split each operation among their own threads
_ACCELERATOR_BLOCK_VALUES = 2**26
_MIN_BLOCK_ROWS = 512
_COMPLEX = {"float32": "complex64", "float64": "complex128"}

# glibc keeps freed memory up to twice the largest block that it has seen freed (mallopt(3)).
# Without this one, which is never touched and so costs nothing, kernels spend half their time on
# page faults.
np.empty(2**24, dtype=np.uint8)


class Samples:
    """The kept rows of a recording, read as blocks of shape (n_channels, n_rows).

    A *kernel* is a function ``kernel(block, *arguments)`` of array-API operations that does not
    change its block. NumPy arguments reach it on the block's device and in the block's precision.

    A *run* is a stretch of consecutive kept rows within one segment. No lag leaves its run.
    """

    first_row = 0  # the number of the first column of `values` in the user's array
    _block_values = BLOCK_VALUES
    _lead = 0  # leading rows that only serve as the past of the others

    def __init__(
        self,
        values: Array,
        precision: str = "float64",
        rows: np.ndarray | None = None,
        run_starts: np.ndarray | None = None,
    ) -> None:
        self.values = values  # (n_channels, n_rows) with any strides, masked rows included
        self.precision = precision
        self.rows = rows  # the kept columns of `values`; None for all
        self.n_channels: int = values.shape[0]  # the height of a block
        self._run_starts = run_starts  # positions among the kept rows; None for one run
        self._steps: tuple[tuple[Callable[..., Array], list[Any]], ...] = ()
        self._xp = namespace(values)
        self._device = values.device
        self.is_complex = is_complex(values)  # of a block, after the steps
        self._dtype = self._dtype_for(precision, self.is_complex)

    @classmethod
    def of(cls, X: Array, keep: np.ndarray | None = None, labels: np.ndarray | None = None) -> Self:
        """View `X` of shape (n_samples, n_channels), given a row mask and segment labels."""
        if keep is None and labels is None:
            return cls(X.T)
        is_start = np.zeros(X.shape[0], dtype=bool)
        is_start[0] = True
        if labels is not None:
            is_start[1:] = labels[1:] != labels[:-1]
        if keep is None or keep.all():
            return cls(X.T, run_starts=np.flatnonzero(is_start))
        keep = keep.astype(bool, copy=False)
        is_start[1:] |= ~keep[:-1]
        return cls(X.T, rows=np.flatnonzero(keep), run_starts=np.flatnonzero(is_start[keep]))

    def __len__(self) -> int:
        return self.values.shape[1] if self.rows is None else len(self.rows)

    @property
    def run_lengths(self) -> np.ndarray:
        """The number of rows in each run."""
        return np.diff([0] if self._run_starts is None else self._run_starts, append=len(self))

    @property
    def run_labels(self) -> np.ndarray:
        """The number of each kept row's run."""
        lengths = self.run_lengths
        return np.repeat(np.arange(len(lengths)), lengths)

    @property
    def is_streamed(self) -> bool:
        """Whether the values may be more than the memory holds."""
        return is_mapped(self.values)

    def map(self, kernel: Callable[..., Array], *arguments: Any, n_channels: int = 0) -> Self:
        """Apply a row-by-row kernel to each block as it is read, and name any new height."""
        steps = (*self._steps, (kernel, self._on_device(arguments)))
        return self._with(
            _steps=steps,
            n_channels=n_channels or self.n_channels,
            is_complex=self.is_complex or any(map(is_complex, arguments)),
        )

    def as_real(self) -> Self:
        """Read complex channels as their real parts followed by their imaginary parts."""
        if not self.is_complex:
            return self
        return self.map(_real_parts, n_channels=2 * self.n_channels)._with(is_complex=False)

    def project(self, matrix: np.ndarray) -> Self:
        """Multiply each block by `matrix` as it is read."""
        return self.map(_project, matrix, n_channels=len(matrix))

    def spread(self, n_rows: int) -> Self:
        """Select `n_rows` rows from all over, as one run."""
        if n_rows >= len(self):
            return self
        return self.take(_uneven_steps(len(self), n_rows))

    def take(self, positions: np.ndarray) -> Self:
        """Select some of the kept rows, as one run."""
        rows = positions if self.rows is None else self.rows[positions]
        return self._with(rows=rows, _run_starts=None)

    def only(self, positions: np.ndarray) -> Self:
        """Select some of the kept rows, in order. A run also ends where rows are left out."""
        is_start = (np.diff(positions, prepend=-2) > 1) | (self._age(positions) == 0)
        return self.take(positions)._with(_run_starts=np.flatnonzero(is_start))

    def stored(self, precision: str) -> "Samples":
        """Run the steps once and keep the result."""
        shape, dtype = (self.n_channels, len(self)), self._dtype_for(precision, self.is_complex)
        values = self._xp.empty(shape, dtype=dtype, device=self._device)

        def store(span: slice) -> None:
            values[:, span] = self._xp.astype(self._read(span), dtype, copy=False)

        self._for_each(store, self._spans(0), lambda _: None)
        return Samples(values, precision, run_starts=self._run_starts)

    def cached(self, precision: str) -> "Samples":
        """Read in `precision` from now on: stored, unless that is too much for streamed values."""
        dtype = np.dtype(_COMPLEX[precision] if self.is_complex else precision)
        megabytes = len(self) * self.n_channels * dtype.itemsize / 2**20
        if self.is_streamed and megabytes > get_config()["working_memory"]:
            return self.map(_cast, dtype.name)._with(precision=precision)
        return self.stored(precision)

    def evaluated(self, precision: str, evaluate: Callable[["Samples", str], "Samples"]) -> Array:
        """Return the values of ``evaluate(samples, precision)``."""
        return evaluate(self, precision).values

    def where(self, test: Callable[..., Array], *arguments: Any) -> np.ndarray:
        """Return the positions, among the kept rows, of those for which a kernel is true."""
        converted, found = self._on_device(arguments), [np.empty(0, dtype=np.intp)]

        def search(span: slice) -> np.ndarray:
            return span.start + np.flatnonzero(to_numpy(test(self._read(span), *converted)))

        self._for_each(search, self._spans(0), found.append)
        return np.concatenate(found)

    def to_numpy(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Read some rows, or all, as one block. For small selections only."""
        return to_numpy(self._read(slice(start, len(self) if stop is None else stop)))

    def sum(
        self,
        kernel: Callable[..., tuple[Array, ...]],
        *arguments: Any,
        overlap: int | None = None,
        row_size: int = 0,
    ) -> list[np.ndarray]:
        """Add up each array that `kernel` returns over the blocks, in float64.

        With `overlap`, the call is ``kernel(block, age, *arguments)``. The block then begins with
        that many earlier rows (zeros before the first). For each row after them, `age` counts the
        earlier rows of its run up to `overlap`, so a lag is valid where ``age >= lag``.

        `row_size` is the number of values that the kernel makes of one row, if above the channels.
        """
        converted = self._on_device(arguments)
        totals: list[np.ndarray] = []

        def compute(span: slice) -> tuple[Array, ...]:
            if overlap is None:
                return kernel(self._read(span), *converted)
            return kernel(*self._read_with_history(span, overlap), *converted)

        def add(parts: tuple[Array, ...]) -> None:
            if not totals:
                totals.extend([_double(part) for part in parts])
                return
            for total, part in zip(totals, parts, strict=True):
                total += to_numpy(part)

        self._for_each(compute, self._spans(row_size), add)
        return totals

    def mean(
        self, kernel: Callable[..., tuple[Array, ...]], *arguments: Any, **options: Any
    ) -> list[np.ndarray]:
        """`sum`, divided by the number of rows."""
        n_rows = len(self)
        return [total / n_rows for total in self.sum(kernel, *arguments, **options)]

    def window_edges(self, length: float) -> np.ndarray:
        """Cut the rows into windows of about `length`: long runs apart, short ones pooled."""
        n_rows, cuts = len(self), [0]
        for start in [] if self._run_starts is None else self._run_starts.tolist():
            if min(start - cuts[-1], n_rows - start) >= 0.75 * length:
                cuts.append(start)
        edges = []
        for start, stop in pairwise([*cuts, n_rows]):
            count = min(max(round((stop - start) / length), 1), stop - start)
            edges.append(start + np.arange(count) * (stop - start) // count)
        return np.concatenate([*edges, [n_rows]])

    def per_window(
        self, edges: np.ndarray, kernel: Callable[..., tuple[Array, ...]], *arguments: Any
    ) -> list[np.ndarray]:
        """Collect what ``kernel(windows, age, *arguments)`` returns for each window, in float64.

        `windows` has shape (n_windows, n_channels, n_rows), padded with zeros at the end, and each
        result has the windows on its first axis. `age`, of shape (n_windows, 1, n_rows), counts a
        row's earlier rows within both its run and its window, and is -1 in the padding.
        """
        converted, xp = self._on_device(arguments), self._xp
        parts: list[list[np.ndarray]] = []

        def compute(group: np.ndarray) -> list[np.ndarray]:
            first, last = int(group[0]), int(group[-1])
            offsets = np.arange(np.diff(group).max())
            positions = group[:-1, None] + offsets
            padding = positions >= group[1:, None]
            age = np.where(padding, -1, np.minimum(offsets, self._age(positions)))
            block = self._read(slice(first, last))
            if padding.any():
                block = xp.concat([block, xp.zeros_like(block[:, :1])], axis=1)
                columns = np.where(padding, last, positions).ravel() - first
                block = xp.take(block, xp.asarray(columns, device=self._device), axis=1)
            windows = xp.permute_dims(xp.reshape(block, (-1, *positions.shape)), (1, 0, 2))
            results = kernel(windows, xp.asarray(age[:, None], device=self._device), *converted)
            return [_double(result) for result in results]

        bounds = np.unique(np.searchsorted(edges, [span.stop for span in self._spans(0)]))
        self._for_each(compute, [edges[a : b + 1] for a, b in pairwise([0, *bounds])], parts.append)
        return [np.concatenate(results) for results in zip(*parts, strict=True)]

    def _age(self, positions: np.ndarray) -> np.ndarray:
        if self._run_starts is None:
            return positions
        return (
            positions - self._run_starts[np.searchsorted(self._run_starts, positions, "right") - 1]
        )

    def _with(self, **changes: Any) -> Self:
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), **changes)
        return changed

    def _spans(self, row_size: int) -> list[slice]:
        row_size = max(row_size, self.n_channels, self.values.shape[0])
        block_values = self._block_values
        if self._xp is not np:
            is_large = is_on_accelerator(self.values)
            block_values = _ACCELERATOR_BLOCK_VALUES if is_large else _FOREIGN_BLOCK_VALUES
        if self.precision != "float32":
            block_values //= 2
        first, n_rows = self._lead, len(self) - self._lead
        n_blocks = -(-n_rows // max(block_values // row_size, _MIN_BLOCK_ROWS))
        if n_blocks == 1:
            return [slice(first, first + n_rows)]
        n_blocks += n_blocks % 2  # so that two threads finish together
        edges = [first + i * n_rows // max(n_blocks, 1) for i in range(n_blocks + 1)]
        return [slice(*pair) for pair in pairwise(edges)]

    def _for_each(
        self, compute: Callable[[Any], Any], items: list[Any], consume: Callable[[Any], Any]
    ) -> None:
        if self._xp is np:
            return for_each(compute, items, consume)
        for item in items:  # a device and its stream belong to the calling thread
            consume(compute(item))

    def _read(self, span: slice) -> Array:
        if self.rows is None:
            block = self.values[:, span]
        elif isinstance(self.values, np.ndarray):  # whose take would first copy a strided array
            block = self.values[:, self.rows[span]]
        else:
            rows = self._xp.asarray(self.rows[span], device=self._device)
            block = self._xp.take(self.values, rows, axis=1)
        if block.dtype != self._dtype:
            block = self._xp.astype(block, self._dtype)
        for kernel, arguments in self._steps:
            block = kernel(block, *arguments)
        return block

    def _read_with_history(self, span: slice, overlap: int) -> tuple[Array, Array]:
        block = self._read(slice(max(span.start - overlap, 0), span.stop))
        if span.start < overlap:
            shape = (block.shape[0], overlap - span.start)
            zeros = self._xp.zeros(shape, dtype=block.dtype, device=self._device)
            block = self._xp.concat([zeros, block], axis=1)
        age = self._age(np.arange(span.start, span.stop))
        return block, self._xp.asarray(np.minimum(age, overlap), device=self._device)

    def _dtype_for(self, precision: str, as_complex: bool) -> Any:
        return getattr(self._xp, _COMPLEX[precision] if as_complex else precision)

    def _on_device(self, arguments: tuple[Any, ...]) -> list[Any]:
        return [
            self._xp.asarray(
                value if self._xp is np else value.copy(),  # PyTorch takes no negative strides
                dtype=self._dtype_for(self.precision, value.dtype.kind == "c"),
                device=self._device,
            )
            if isinstance(value, np.ndarray)
            else value
            for value in arguments
        ]


@lru_cache(maxsize=8)
def _uneven_steps(length: int, count: int) -> np.ndarray:
    """Return one position in each of `count` equal parts, so placed that no period can alias."""
    index = np.arange(count)
    jitter = (index * index * 0.6180339887) % 1
    step = length / count
    return (index * step + jitter * (step - 1)).astype(np.intp)


def _double(array: Array) -> np.ndarray:
    values = to_numpy(array)
    return values.astype(complex if values.dtype.kind == "c" else float)


def _cast(block: Array, dtype: str) -> Array:
    xp = namespace(block)
    return xp.astype(block, getattr(xp, dtype), copy=False)


def _real_parts(block: Array) -> Array:
    xp = namespace(block)
    return xp.concat([xp.real(block), xp.imag(block)])


def adjoint(block: Array) -> Array:
    """Return the conjugate transpose. For a real block it is a view."""
    return (namespace(block).conj(block) if is_complex(block) else block).mT


def _project(block: Array, matrix: Array) -> Array:
    return matrix @ block


def subtract(block: Array, column: Array) -> Array:
    """Subtract one value a channel, as a kernel for `Samples.map`."""
    return block - column


def row_sums(block: Array) -> Array:
    """Sum each channel. A product with ones is several times as fast as ``sum``."""
    xp = namespace(block)
    return block @ xp.ones(block.shape[1], dtype=block.dtype, device=block.device)


def first_two_moments(block: Array) -> tuple[Array, Array]:
    """Sum the rows and their outer products, as a kernel for `Samples.sum`."""
    return row_sums(block), block @ adjoint(block)
