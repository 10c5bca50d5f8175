"""Sums of products over a stream, from which a solver gets what it would from the samples.

The sums are of real coordinates u = (z, 1), where z is the stream so far, whitened. In the
channels' own coordinates, a fourth moment of ill-conditioned data would have no digits left. The
constant makes centring a linear map, so that the sums follow each change of mean and basis.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from .._core.backends import Array, namespace
from .._core.samples import Samples, first_two_moments, subtract
from .._core.whitening import White, mean_and_covariance
from .cumulants import fourth_moments, pair_products, pseudo_products
from .lagged import lagged_sums
from .start import radial_moments

_FRAME = 2048  # rows of the excerpt that are consecutive
_MOST_FRAMES = 16
_LEAST_EIGENVALUE = 1e-14


@dataclass(frozen=True)
class Stream:
    """All that is kept of the rows so far. The fields are plain arrays and scalars."""

    origin: np.ndarray  # the real channels are basis @ z + origin
    basis: np.ndarray
    lags: np.ndarray  # sorted, from zero
    lagged: np.ndarray  # Σ u(t) u(t − lag)ᵀ
    fourth: np.ndarray | None  # Σ p pᵀ, where p = pair_products(u)
    run_lengths: np.ndarray
    tail: np.ndarray  # the last rows of the last run, if it may go on
    excerpt: np.ndarray  # frames from all over, for the checks that need samples
    stride: int = 1  # the excerpt has one frame in this many

    @classmethod
    def open(cls, first_row: np.ndarray, lags: np.ndarray, with_fourth: bool) -> Self:
        """Start an empty stream, whose rows will be like the column `first_row`."""
        origin = Samples(first_row).as_real().to_numpy()[:, 0].copy()
        n, lags = len(origin), np.union1d(0, lags).astype(int)
        n_pairs = (n + 1) * (n + 2) // 2
        return cls(
            origin,
            np.zeros((n, n)),
            lags,
            np.zeros((len(lags), n + 1, n + 1)),
            np.zeros((n_pairs, n_pairs)) if with_fourth else None,
            np.zeros(0, dtype=int),
            first_row[:, :0].copy(),
            first_row[:, :0].copy(),
        )

    def __len__(self) -> int:
        return int(self.run_lengths.sum())

    def extended(self, chunk: Samples, joins: bool) -> Self:
        """Add a chunk. If it `joins`, its first run continues the last one."""
        stream, whitener = self._rebased(chunk.as_real())

        def coordinates(raw: Samples) -> Samples:
            z = raw.as_real().map(subtract, stream.origin[:, None]).project(whitener)
            return z.map(_with_constant, n_channels=len(whitener) + 1)

        def lagged(raw: Samples) -> np.ndarray:
            return coordinates(raw).sum(lagged_sums, tuple(self.lags.tolist()), overlap=reach)[0]

        reach, runs = int(self.lags[-1]), chunk.run_lengths
        tail = self.tail if joins else self.tail[:, :0]
        sums = stream.lagged + lagged(chunk)
        if tail.size:
            head = chunk.to_numpy(0, min(reach, runs[0]))
            sums += lagged(Samples(np.hstack([tail, head]))) - lagged(Samples(tail))
            sums -= lagged(Samples(head))
        fourth = stream.fourth
        if fourth is not None:
            fourth = fourth + coordinates(chunk).sum(fourth_moments, False, row_size=len(fourth))[0]

        if reach:
            end = chunk.to_numpy(len(chunk) - min(reach, runs[-1]))
            tail = np.hstack([tail if len(runs) == 1 else tail[:, :0], end])[:, -reach:]
        earlier = self.run_lengths
        if joins and len(earlier):
            earlier, runs = earlier[:-1], np.r_[earlier[-1] + runs[0], runs[1:]]
        return replace(
            stream._with_excerpt_of(chunk),
            lagged=sums,
            fourth=fourth,
            run_lengths=np.concatenate([earlier, runs]),
            tail=tail,
        )

    def _rebased(self, chunk: Samples) -> tuple[Self, np.ndarray]:
        """Move the sums to coordinates that are white with `chunk` too. Return their whitener."""
        n, n_old, n_new = len(self.origin), len(self), len(chunk)
        mean, covariance = mean_and_covariance(chunk.map(subtract, self.origin[:, None]))
        share = n_new / (n_old + n_new)
        old = self.basis @ self.lagged[0, :n, :n] @ self.basis.T / max(n_old, 1)
        covariance = share * covariance + (1 - share) * (old + share * np.outer(mean, mean))
        origin = self.origin + share * mean

        # A constant channel gets a zero row of the basis, and so stays exactly constant.
        deviation = np.sqrt(np.maximum(covariance.diagonal(), 0))
        inverse = np.divide(1, deviation, out=np.zeros(n), where=deviation > 0)
        eigenvalues, vectors = np.linalg.eigh(covariance * inverse * inverse[:, None])
        scales = np.sqrt(np.maximum(eigenvalues, _LEAST_EIGENVALUE))
        whitener = (vectors / scales).T * inverse

        change = np.eye(n + 1)
        change[:n] = whitener @ np.column_stack([self.basis, self.origin - origin])
        fourth = self.fourth
        if fourth is not None and n_old:
            pairs = _on_pairs(pair_products, change)
            fourth = pairs @ fourth @ pairs.T
        basis, lagged = deviation[:, None] * vectors * scales, change @ self.lagged @ change.T
        return replace(self, origin=origin, basis=basis, lagged=lagged, fourth=fourth), whitener

    def _with_excerpt_of(self, chunk: Samples) -> Self:
        """Keep every frame at first, and half as many whenever they become too many."""
        excerpt, stride, first, stop = self.excerpt, self.stride, len(self), len(self) + len(chunk)
        while stop > _MOST_FRAMES * _FRAME * stride:
            excerpt = excerpt[:, np.arange(excerpt.shape[1]) // _FRAME % 2 == 0]
            stride *= 2
        rows = (np.arange(_MOST_FRAMES)[:, None] * _FRAME * stride + np.arange(_FRAME)).ravel()
        if len(rows := rows[(rows >= first) & (rows < stop)]):
            excerpt = np.hstack([excerpt, chunk.take(rows - first).to_numpy()])
        return replace(self, excerpt=excerpt, stride=stride)


class Summed(Samples):
    """A stream in the guise of samples. It takes affine steps, and sums only the kernels below."""

    def __init__(self, stream: Stream) -> None:
        # An affine step is known by what it makes of the origin, and by its linear part.
        n, is_complex = len(stream.excerpt), np.iscomplexobj(stream.excerpt)
        columns = np.column_stack([stream.basis, stream.origin])
        super().__init__(columns[:n] + 1j * columns[n:] if is_complex else columns)
        self._stream = stream

    def __len__(self) -> int:
        return len(self._stream)

    @property
    def run_lengths(self) -> np.ndarray:
        """The number of rows in each run."""
        return self._stream.run_lengths

    def map(self, kernel: Callable[..., Array], *arguments: Any, n_channels: int = 0) -> Self:
        """Subtract a column, or project."""
        if kernel is not subtract:
            return self._with(values=kernel(self.values, *arguments), n_channels=n_channels)
        return self._with(
            values=np.hstack([self.values[:, :-1], self.values[:, -1:] - arguments[0]])
        )

    def sum(self, kernel: Callable[..., Any], *arguments: Any, **_: Any) -> list[np.ndarray]:
        """Return what the samples would give."""
        stream, M = self._stream, self.values
        if kernel is first_two_moments:
            return [M @ stream.lagged[0, :, -1], M @ stream.lagged[0] @ M.conj().T]
        if kernel is pseudo_products:
            return [M @ stream.lagged[0] @ M.T]
        if kernel is lagged_sums:
            return [M @ stream.lagged[np.searchsorted(stream.lags, arguments[0])] @ M.conj().T]
        if kernel is fourth_moments:
            pairs = _on_pairs(partial(pair_products, is_complex=self.is_complex), M)
            return [pairs @ stream.fourth @ pairs.T]
        assert kernel is radial_moments, kernel
        by_energy = stream.fourth @ _on_pairs(lambda x: np.vecdot(x.T, x.T)[None], M)[0]
        weighted = np.empty_like(stream.lagged[0])
        i, j = np.triu_indices(len(weighted))
        weighted[i, j] = weighted[j, i] = by_energy
        return [M @ weighted @ M.T, M @ weighted[:, -1]]


class StreamedWhite(White):
    """`exact` is the sums of the whole stream, and `fast` an excerpt for the checks."""

    def precise_to(self, tol: float) -> Samples:
        """Choose the sums."""
        return self.exact


def _on_pairs(quadratic: Callable[[np.ndarray], np.ndarray], M: np.ndarray) -> np.ndarray:
    """Return the Q for which ``quadratic(M @ u)`` is ``Q @ pair_products(u)``."""
    i, j = np.triu_indices(M.shape[1])
    return (quadratic(M[:, i] + M[:, j]) - quadratic(M[:, i] - M[:, j])) / np.where(i == j, 4, 2)


def _with_constant(block: Array) -> Array:
    xp = namespace(block)
    return xp.concat([block, xp.ones_like(block[:1, :])])
