"""Directions and their number, from the tiles of a spectrogram that one source fills.

A tile votes for its principal direction, with a *spread*: the tangent of the angle by which its
values stray from that line. The votes for a source gather well within their own spreads, however
small, whereas those of accidental blends scatter. That contrast has no scale, so one test serves
for clean and noisy sources, loud and weak ones, near and far.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._core.threads import for_each
from ...transforms import STFT
from .pieces import Pieces, Span

_FRAME_LENGTHS = (32, 128, 512, 2048, 8192)
_POWER_FLOOR = 1e-6  # of white data: below it, rounding may empty a channel and feign a direction
_MIN_SPREAD, _MAX_SPREAD = 0.002, 0.25
_CORE, _RING = 0.5, 2.5  # in spreads: a vote within the first is for, within the second against
_LOUD = 6  # times the lower quartile of a band: noise gets there in one tile of 100,000
_ELSEWHERE = np.array([0.15, 0.35])  # shares of the support at which none and all of it counts
_MAX_VOTES = 2**17
_N_CANDIDATES, _N_VOTERS = 128, 1024
_PATIENCE = 2  # clusters in a row that may fail before the search ends


class Votes(NamedTuple):
    """What each tile says."""

    units: np.ndarray  # (n_votes, n_channels)
    spreads: np.ndarray
    quadrature: np.ndarray  # the share of the spread's square that a phase shift would explain
    times: np.ndarray  # (n_votes, 2): the rows at which the tile begins and ends

    @property
    def worth(self) -> np.ndarray:
        """How much each vote counts: the sharper, the less likely by chance."""
        return np.log(2 * _MAX_SPREAD / self.spreads)

    def take(self, index: np.ndarray) -> "Votes":
        """Select some of the votes."""
        return Votes(*(field.take(index, axis=0) for field in self))

    def every(self, step: int, first: int = 0) -> "Votes":
        """Thin the votes evenly."""
        return self.take(np.arange(first % step, len(self.spreads), step))

    def offsets(self, directions: np.ndarray) -> np.ndarray:
        """Return (n_directions, n_votes): the squared distances, in units of the spreads."""
        cosines = directions.T.astype(np.float32) @ self.units.T
        return np.maximum(1 - cosines**2, 0) / self.spreads**2


def tile_votes(
    piece: np.ndarray, start: int, scales: np.ndarray, frame_length: int, shape: tuple[int, int]
) -> Votes:
    """Return the votes of the pure tiles, of `shape` (bins, frames), in a piece of white data.

    The piece begins at the row `start`, and its axes have the lengths `scales` in the channels.
    """
    hop = frame_length // 2
    if len(piece) < hop * (shape[1] + 1):
        return point_votes(piece[:0], 1)
    tiles = _tiles(piece, STFT(frame_length, hop), shape)
    grid = tiles.shape[2:]
    tiles = tiles.reshape(*tiles.shape[:2], -1)

    powers = np.einsum("ckt,ckt->ct", tiles, tiles)
    units = (powers == powers.max(axis=0)).astype(np.float32)
    for _ in range(2):  # of the power method, which is ample where one direction dominates
        along = np.einsum("ckt,ct->kt", tiles, units)
        units = np.einsum("ckt,kt->ct", tiles, along)
        largest = np.linalg.norm(units, axis=0) + 1e-20
        units /= largest
    rest = np.maximum(powers.sum(axis=0) - largest, 0) + _POWER_FLOOR
    squared = rest / largest + _MIN_SPREAD**2
    real, imaginary = np.split(along, 2)
    shifted = np.einsum("ckt,kt->ct", tiles, np.concatenate([-imaginary, real])) / largest

    # Whitening stretches noise along the weakest axes, until it too looks like a source. So a tile
    # must be pure in the channels as well, or else stand above the background of its band.
    weights = ((scales / scales.max()) ** 2).astype(np.float32)
    is_plain = weights @ powers < (1 + _MAX_SPREAD**2) * largest * (weights @ units**2)
    background = (units**2 * _background(powers.reshape(-1, *grid))).sum(axis=0)
    counted = np.flatnonzero(
        (squared < _MAX_SPREAD**2) & (is_plain | (largest > _LOUD * background))
    )
    begins = start + counted % grid[1] * hop * shape[1]
    return Votes(
        units.take(counted, axis=1).T,
        np.sqrt(squared[counted]),
        ((shifted**2).sum(axis=0) / squared)[counted],
        begins[:, None] + [0, hop * (shape[1] + 1)],
    )


def _tiles(piece: np.ndarray, stft: STFT, shape: tuple[int, int]) -> np.ndarray:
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


def cast_votes(pieces: Pieces, scales: np.ndarray) -> Votes:
    """Pool the votes at the four longest frames that fit: tones need long ones, clicks short."""

    def fitting(span: Span) -> list[int]:
        longest = max((span.stop - span.start) // 2, _FRAME_LENGTHS[0])
        return [length for length in _FRAME_LENGTHS if length <= longest][-4:]

    def cast(task: tuple[Span, int]) -> Votes:
        span, length = task
        return tile_votes(pieces.read(span), span.start, scales, length, (3, 3))

    parts: list[Votes] = []
    for_each(cast, [(span, each) for span in pieces.spans for each in fitting(span)], parts.append)
    return pool(parts)


def point_votes(points: np.ndarray, spread: float) -> Votes:
    """Let single coefficients vote, all with one spread."""
    units = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
    spreads = np.full(len(points), spread, np.float32)
    return Votes(units, spreads, np.zeros_like(spreads), np.arange(len(points))[:, None] + [0, 1])


def pool(parts: list[Votes]) -> Votes:
    """Join votes, thinned to a bounded number, the sharpest first."""
    step = sum(len(part.spreads) for part in parts) // _MAX_VOTES + 1
    thinned = [part.every(step, index) for index, part in enumerate(parts)]
    votes = Votes(*map(np.concatenate, zip(*thinned, strict=True)))
    return votes.take(np.argsort(votes.spreads))


def evidence(votes: Votes, direction: np.ndarray, n_cast: int) -> float:
    """Weigh the votes for a direction against those just beside it. Above one, it is a source.

    Votes count down to the sharpness that suits the direction best, since blunt ones cannot tell it
    from its neighbours. Accidents of notes that beat recur as a recording goes on, so what is
    needed grows with the number of votes cast. A click or a cut has a direction too, and so have
    two notes in a frame too short to part them: a share of the support must come from other times
    than its busiest instant, and from other frame lengths than its best.
    """
    (offsets,) = votes.offsets(direction[:, None])
    near = np.flatnonzero(offsets < _RING**2)
    support = np.where(offsets[near] < _CORE**2, 1, -1) * votes.worth[near]
    if not np.cumsum(support).max(initial=0):
        return 0.0
    begins, ends = votes.times.take(near, axis=0).T
    groups = [_at_busiest_instants(begins, ends, support)]
    if np.ptp(np.diff(votes.times)):
        groups.append(ends - begins == np.bincount(ends - begins, support).argmax())
    total, *apart = (
        np.cumsum(part).max(initial=0) for part in (support, *(support[~each] for each in groups))
    )
    needed = 10 + n_cast / 600
    lasting = np.interp(min(apart), _ELSEWHERE * total, [0, total]) / needed
    # Failed clusters keep an order, for a caller who knows that there are more sources.
    return float(max(lasting, 0.5 * total / (total + needed)))


def _at_busiest_instants(begins: np.ndarray, ends: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Mark the votes that cover the busiest instant, and the next if that is most of the rest."""
    instants, events = np.unique([begins, ends], return_inverse=True)

    def busiest(weights: np.ndarray) -> np.ndarray:
        levels = np.bincount(events.ravel(), np.append(weights, -weights)).cumsum()
        return (begins <= instants[levels.argmax()]) & (instants[levels.argmax()] < ends)

    first = busiest(support)
    rest = np.maximum(support, 0) * ~first
    second = busiest(rest)
    return first | second if rest @ second > (1 - _ELSEWHERE[1]) * rest.sum() else first


def elect(votes: Votes, at_least: int, at_most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return clusters of votes as unit columns, and the `evidence` for each, in falling order.

    They include every source, and up to `at_least` the best of the failed ones.
    """
    found: list[np.ndarray] = []
    remaining, support = votes, []
    while len(remaining.spreads) and len(found) < at_most:
        direction = _densest(remaining)
        for _ in range(4):
            direction = _mean(
                remaining, _claims(remaining, direction) / remaining.spreads**3, direction
            )
        found.append(direction[:, 0])
        support.append(evidence(remaining, found[-1], len(votes.spreads)))
        if len(found) >= max(at_least, _PATIENCE) and max(support[-_PATIENCE:]) < 1:
            break
        remaining = remaining.take(np.flatnonzero(remaining.offsets(direction)[0] >= _RING**2))
    order = np.argsort(support)[::-1]
    directions = np.reshape(found, (len(found), votes.units.shape[1])).T
    return directions[:, order], np.array(support)[order]


def refine(votes: Votes, directions: np.ndarray) -> np.ndarray:
    """Place each direction by all the votes that are nearest to it.

    A vote leans toward the other sources in its tile, in proportion to the square of its spread.
    So the votes are regressed on that square, and followed to where it is zero.
    """
    squares = votes.spreads.astype(float) ** 2
    for _ in range(3):
        weights = _claims(votes, directions) / squares
        weights /= weights.sum(axis=1, keepdims=True) + 1e-30
        mean, power = (weights @ squares)[:, None], (weights @ squares**2)[:, None]
        # Over `power`, not the variance, which damps the slope where the spreads are alike.
        directions = _mean(
            votes, weights * (1 - (squares - mean) * mean / (power + 1e-30)), directions
        )
    return directions


def _densest(votes: Votes) -> np.ndarray:
    n_votes = len(votes.spreads)
    candidates = votes.units[np.geomspace(1, n_votes, _N_CANDIDATES).astype(int) - 1].T
    voters = votes.every(n_votes // _N_VOTERS + 1)
    return candidates[:, [(_closeness(voters.offsets(candidates)) @ voters.worth).argmax()]]


def _closeness(offsets: np.ndarray) -> np.ndarray:
    return np.square(_CORE**2 / (_CORE**2 + offsets))


def _claims(votes: Votes, directions: np.ndarray) -> np.ndarray:
    offsets = votes.offsets(directions)
    return _closeness(offsets) * (offsets == offsets.min(axis=0))


def _mean(votes: Votes, weights: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Average the votes for each direction, with their signs aligned to it."""
    moved = (
        weights * np.sign(directions.T.astype(np.float32) @ votes.units.T) @ votes.units
    ).T + 1e-9 * directions
    return moved / np.linalg.norm(moved, axis=0)
