"""The votes of the tiles of a spectrogram that one source fills.

A tile votes for its principal direction, with a *spread*: the tangent of the angle by which its
values stray from that line.
"""

from functools import partial
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from ..._core.threads import for_each
from ...transforms import STFT
from .cuts import UNCERTAINTY, find_cuts
from .pieces import Pieces, Span

_FRAME_LENGTHS = [2**power for power in range(4, 14)]
_POWER_FLOOR = 1e-6  # of white data: below it, rounding may empty a channel and feign a direction
_MIN_SPREAD, _MAX_SPREAD = 0.002, 0.25
_LOUD = 6  # times the lower quartile of a band: noise gets there in one tile of 100,000
_MAX_VOTES = 2**17
_MAX_MOMENTS = 2**19  # about one for each row


class Votes(NamedTuple):
    """What each tile says."""

    units: np.ndarray  # (n_votes, n_channels)
    spreads: np.ndarray
    quadrature: np.ndarray  # the share of the spread's square that a phase shift would explain
    times: np.ndarray  # (n_votes, 2): the rows at which the tile begins and ends
    at_cut: np.ndarray  # whether the tile holds a cut or a click

    @property
    def worth(self) -> np.ndarray:
        """How much each vote counts: the sharper, the less likely by chance."""
        return np.log(2 * _MAX_SPREAD / self.spreads)

    def take(self, index: np.ndarray) -> "Votes":
        """Select some of the votes."""
        return Votes(*(field.take(index, axis=0) for field in self))

    def where(self, chosen: np.ndarray | np.bool) -> "Votes":
        """Select votes by a mask."""
        return self.take(np.flatnonzero(chosen))

    def every(self, step: int, first: int = 0) -> "Votes":
        """Thin the votes evenly."""
        return self.take(np.arange(first % step, len(self.spreads), step))

    def offsets(self, directions: np.ndarray) -> np.ndarray:
        """Return (n_directions, n_votes): the squared distances, in units of the spreads."""
        cosines = directions.T.astype(np.float32) @ self.units.T
        return np.maximum(1 - cosines**2, 0) / self.spreads**2


class Moments(NamedTuple):
    """The second moments of tiles of two channels."""

    values: np.ndarray  # (4, n_tiles): two powers, and the real and imaginary cross-power
    times: np.ndarray  # (2, n_tiles): the rows at which each begins and ends
    octaves: np.ndarray  # of the frame length of each


class Tiles:
    """The tiles, of `shape` (bins, frames), in a piece of white data.

    The piece begins at the row `start` and has `cuts` at these rows of its own.
    """

    def __init__(
        self,
        piece: np.ndarray,
        start: int,
        cuts: np.ndarray,
        frame_length: int,
        shape: tuple[int, int] = (3, 3),
    ) -> None:
        self._octave, hop = frame_length.bit_length(), frame_length // 2
        if len(piece) < hop * (shape[1] + 1):
            values = np.empty((piece.shape[1], 2, 0, 0), np.float32)
        else:
            values = _tile_values(piece, STFT(frame_length, hop), shape)
        self._grid = values.shape[2:]
        self._values = values.reshape(*values.shape[:2], prod(self._grid))
        self._powers = np.einsum("ckt,ckt->ct", self._values, self._values)
        times = (np.arange(self._grid[1]) * hop * shape[1])[:, None] + [0, hop * (shape[1] + 1)]
        passed = np.searchsorted(cuts, times + np.array([-1, 1]) * UNCERTAINTY)
        self._times, self._at_cut = start + times, passed[:, 1] > passed[:, 0]
        self._cross = _cross_powers(*self._values) if len(values) == 2 else None

    def moments(self, step: int) -> Moments:
        """Return those of every `step`-th tile clear of cuts, or none beyond two channels."""
        if self._cross is None:
            return Moments(np.empty((4, 0), np.float32), np.empty((2, 0)), np.empty(0))
        chosen = np.flatnonzero(np.tile(~self._at_cut, self._grid[0]))[::step]
        values = np.concatenate([self._powers, self._cross]).take(chosen, axis=1)
        times = self._times.T.take(chosen % max(self._grid[1], 1), axis=1)
        return Moments(values, times, np.full(len(chosen), self._octave, np.int8))

    def votes(self, scales: np.ndarray) -> Votes:
        """Return the votes of the pure tiles. The axes have these lengths in the channels."""
        powers = self._powers
        if not powers.size:
            return point_votes(powers.T, 1)
        units = (powers == powers.max(axis=0)).astype(np.float32)
        for _ in range(2):  # of the power method, which is ample where one direction dominates
            along = np.einsum("ckt,ct->kt", self._values, units)
            units = np.einsum("ckt,kt->ct", self._values, along)
            largest = np.sqrt(np.einsum("ct,ct->t", units, units)) + 1e-20
            units /= largest
        rest = np.maximum(powers.sum(axis=0) - largest, 0) + _POWER_FLOOR
        squared = rest / largest + _MIN_SPREAD**2

        # Whitening stretches noise along the weakest axes, until it too looks like a source. So a
        # tile must be pure in the channels as well, or else stand above its band's background.
        weights = ((scales / scales.max()) ** 2).astype(np.float32)
        is_plain = weights @ powers < (1 + _MAX_SPREAD**2) * largest * (weights @ units**2)
        is_pure = squared < _MAX_SPREAD**2
        if (is_pure & ~is_plain).any():
            background = (units**2 * _background(powers.reshape(-1, *self._grid))).sum(axis=0)
            is_pure &= is_plain | (largest > _LOUD * background)
        counted = np.flatnonzero(is_pure)
        shifted = _imaginary_cross_power(self._values, along).take(counted, axis=1)
        squared, columns = squared[counted], counted % self._grid[1]
        return Votes(
            units.take(counted, axis=1).T,
            np.sqrt(squared),
            ((shifted / largest[counted]) ** 2).sum(axis=0) / squared,
            self._times.take(columns, axis=0),
            self._at_cut[columns],
        )


def _cross_powers(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    return [np.einsum("kt,kt->t", first, second), _imaginary_cross_power(first, second)]


def _imaginary_cross_power(values: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Sum over each tile, whose values are real parts followed by imaginary parts."""
    half = len(other) // 2
    product = partial(np.einsum, "...kt,kt->...t")
    forward: np.ndarray = product(values[..., half:, :], other[:half])
    return forward - product(values[..., :half, :], other[half:])


def _tile_values(piece: np.ndarray, stft: STFT, shape: tuple[int, int]) -> np.ndarray:
    """Return (n_channels, n_values, n_bands, n_times), with power one a tile for white noise."""
    # Only whole frames, and no bin that an offset reaches: a step at an end points somewhere too.
    scale = 1 / (np.linalg.norm(stft.taper) * np.sqrt(np.prod(shape)))
    spectra = stft.analyse(np.multiply(piece.T, scale, dtype=np.float32, order="C"))[2:-1]
    (n_bins, n_frames), n_channels = shape, piece.shape[1]
    height, width = len(spectra) // n_bins, spectra.shape[2] // n_frames
    tiles = spectra[: height * n_bins, :, : width * n_frames]
    tiles = tiles.reshape(height, n_bins, n_channels, width, n_frames).transpose(2, 1, 4, 0, 3)
    return np.stack([tiles.real, tiles.imag], axis=1).reshape(n_channels, -1, height, width)


def _background(powers: np.ndarray) -> np.ndarray:
    """Return, for each axis and tile, the lower quartile of the power in its half octave."""
    n_axes, height, width = powers.shape
    audible = powers.sum(axis=0).max(axis=0) > _POWER_FLOOR
    heard = powers[:, :, audible] if audible.any() else powers
    edges = np.unique(np.geomspace(1, height + 1, 2 * height.bit_length()).round().astype(int)) - 1
    levels = np.empty((n_axes, height), np.float32)
    for low, high in pairwise(edges):
        band = heard[:, low:high].reshape(n_axes, -1)
        levels[:, low:high] = np.partition(band, band.shape[1] // 4)[:, band.shape[1] // 4, None]
    return np.repeat(levels, width, axis=1)


def cast_votes(pieces: Pieces, scales: np.ndarray) -> tuple[Votes, Moments]:
    """Pool the tiles at the eight longest frames that fit: tones need long ones, clicks short."""
    step = len(pieces.samples) // _MAX_MOMENTS + 1

    def cast(task: tuple[Span, np.ndarray, int]) -> tuple[Votes, Moments]:
        span, cuts, length = task
        tiles = Tiles(pieces.read(span), span.start, cuts, length)
        return tiles.votes(scales), tiles.moments(step)

    def tasks(piece: np.ndarray, span: Span) -> list[tuple[Span, np.ndarray, int]]:
        longest, cuts = max(len(piece) // 2, _FRAME_LENGTHS[1]), find_cuts(piece)
        fitting = [length for length in _FRAME_LENGTHS if length <= longest]
        return [(span, cuts, length) for length in fitting[-8:]]

    parts: list[tuple[Votes, Moments]] = []
    for_each(cast, [task for each in pieces.thinned().each(tasks) for task in each], parts.append)
    votes, moments = zip(*parts, strict=True)
    fields = (np.concatenate(field, axis=-1) for field in zip(*moments, strict=True))
    return pool(list(votes)), Moments(*fields)


def point_votes(points: np.ndarray, spread: float) -> Votes:
    """Let single coefficients vote, all with one spread."""
    units = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
    spreads = np.full(len(points), spread, np.float32)
    times = np.arange(len(points))[:, None] + [0, 1]
    return Votes(units, spreads, np.zeros_like(spreads), times, np.zeros(len(points), bool))


def pool(parts: list[Votes]) -> Votes:
    """Join votes, thinned to a bounded number, the sharpest first."""
    step = sum(len(part.spreads) for part in parts) // _MAX_VOTES + 1
    thinned = [part.every(step, index) for index, part in enumerate(parts)]
    votes = Votes(*map(np.concatenate, zip(*thinned, strict=True)))
    return votes.take(np.argsort(votes.spreads))
