"""Directions and their number, from the tiles of a spectrogram that one source fills.

A tile votes for its principal direction, with a *spread*: the tangent of the angle by which its
values stray from that line. The votes for a source gather well within their own spreads, however
small, whereas those of accidental blends scatter. That contrast has no scale, so one test serves
for clean and noisy sources, loud and weak ones, near and far.
"""

from typing import NamedTuple

import numpy as np

from ...transforms import STFT

_FRAME_LENGTHS = (32, 128, 512, 2048, 8192)
_POWER_FLOOR = 1e-6  # of white data: below it, rounding may empty a channel and feign a direction
_MIN_SPREAD, _MAX_SPREAD = 0.002, 0.25
_CORE, _RING = 0.5, 2.5  # in spreads: a vote within the first is for, within the second against
_MAX_VOTES = 2**17
_N_CANDIDATES, _N_VOTERS = 128, 1024
_PATIENCE = 2  # clusters in a row that may fail before the search ends


class Votes(NamedTuple):
    """What each tile says."""

    units: np.ndarray  # (n_votes, n_channels)
    spreads: np.ndarray
    quadrature: np.ndarray  # the share of the spread's square that a phase shift would explain

    @property
    def worth(self) -> np.ndarray:
        """How much each vote counts: the sharper, the less likely by chance."""
        return np.log(2 * _MAX_SPREAD / self.spreads)

    def take(self, index: np.ndarray | slice) -> "Votes":
        """Select some of the votes."""
        return Votes(*(field[index] for field in self))

    def offsets(self, directions: np.ndarray) -> np.ndarray:
        """Return (n_directions, n_votes): the squared distances, in units of the spreads."""
        cosines = directions.T.astype(np.float32) @ self.units.T
        return np.maximum(1 - cosines**2, 0) / self.spreads**2


def tile_votes(piece: np.ndarray, frame_length: int, n_bins: int, n_frames: int) -> Votes:
    """Return the votes of the pure tiles of `n_bins` by `n_frames`, in a piece of white data."""
    n_channels = piece.shape[1]
    if len(piece) < frame_length // 2 * (n_frames + 1):
        return Votes(np.empty((0, n_channels), np.float32), *np.empty((2, 0), np.float32))
    # Only whole frames, and no bin that an offset reaches: a step at an end points somewhere too.
    stft = STFT(frame_length, frame_length // 2)
    spectra = stft.analyse(np.ascontiguousarray(piece.T, np.float32))[2:-1]
    height, width = len(spectra) // n_bins, spectra.shape[2] // n_frames
    tiles = spectra[: height * n_bins, :, : width * n_frames]
    tiles = tiles.reshape(height, n_bins, n_channels, width, n_frames).transpose(2, 1, 4, 0, 3)
    tiles = tiles.reshape(n_channels, n_bins * n_frames, height * width)
    tiles = np.concatenate([tiles.real, tiles.imag], axis=1) / np.float32(
        np.linalg.norm(stft.taper)
    )

    powers = np.einsum("ckt,ckt->ct", tiles, tiles)
    units = (powers == powers.max(axis=0)).astype(np.float32)
    for _ in range(3):  # of the power method, which is ample where one direction dominates
        along = np.einsum("ckt,ct->kt", tiles, units)
        units = np.einsum("ckt,kt->ct", tiles, along)
        largest = np.linalg.norm(units, axis=0) + 1e-20
        units /= largest
    rest = np.maximum(powers.sum(axis=0) - largest, 0) + _POWER_FLOOR * n_bins * n_frames
    squared = rest / largest + _MIN_SPREAD**2
    real, imaginary = np.split(along, 2)
    shifted = np.einsum("ckt,kt->ct", tiles, np.concatenate([-imaginary, real])) / largest
    votes = Votes(units.T, np.sqrt(squared), (shifted**2).sum(axis=0) / squared)
    return votes.take(np.flatnonzero(squared < _MAX_SPREAD**2))


def piece_votes(piece: np.ndarray) -> list[Votes]:
    """Return the votes at the four longest frames that fit: tones need long ones, clicks short."""
    fitting = [length for length in _FRAME_LENGTHS if 2 * length <= max(len(piece), 64)]
    return [tile_votes(piece, length, 3, 3) for length in fitting[-4:]]


def pool(parts: list[Votes]) -> Votes:
    """Join votes, thinned to a bounded number, the sharpest first."""
    step = sum(len(part.spreads) for part in parts) // _MAX_VOTES + 1
    thinned = [part.take(slice(index % step, None, step)) for index, part in enumerate(parts)]
    votes = Votes(*map(np.concatenate, zip(*thinned, strict=True)))
    return votes.take(np.argsort(votes.spreads))


def evidence(votes: Votes, direction: np.ndarray, n_cast: int) -> float:
    """Weigh the votes for a direction against those just beside it. Above one, it is a source.

    Votes count down to the sharpness that suits the direction best, since blunt ones cannot tell
    it from its neighbours. Accidents of notes that beat recur as a recording goes on, so what is
    needed grows with the number of votes cast.
    """
    (offsets,) = votes.offsets(direction[:, None])
    sides = np.where(offsets < _CORE**2, 1, -1) * (offsets < _RING**2)
    return float(np.cumsum(sides * votes.worth).max(initial=0)) / (10 + n_cast / 600)


def elect(votes: Votes, at_least: int, at_most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return clusters of votes as unit columns, and the `evidence` for each, in falling order.

    They include every source, and up to `at_least` the best of the failed ones.
    """
    remaining, found, support = votes, [], []
    while len(remaining.spreads) and len(found) < at_most:
        direction = _densest(remaining)
        for _ in range(4):
            direction = _recentre(remaining, direction)
        found.append(direction[:, 0])
        support.append(evidence(remaining, found[-1], len(votes.spreads)))
        if len(found) >= max(at_least, _PATIENCE) and max(support[-_PATIENCE:]) < 1:
            break
        remaining = remaining.take(np.flatnonzero(remaining.offsets(direction)[0] >= _RING**2))
    order = np.argsort(support)[::-1]
    directions = np.reshape(found, (len(found), votes.units.shape[1])).T
    return directions[:, order], np.array(support)[order]


def refine(votes: Votes, directions: np.ndarray) -> np.ndarray:
    """Place each direction by all the votes that are nearest to it."""
    for _ in range(3):
        directions = _recentre(votes, directions)
    return directions


def _densest(votes: Votes) -> np.ndarray:
    n_votes = len(votes.spreads)
    candidates = votes.units[np.geomspace(1, n_votes, _N_CANDIDATES).astype(int) - 1].T
    voters = votes.take(slice(None, None, n_votes // _N_VOTERS + 1))
    return candidates[:, [(_closeness(voters.offsets(candidates)) @ voters.worth).argmax()]]


def _closeness(offsets: np.ndarray) -> np.ndarray:
    return (1 + offsets / _CORE**2) ** -2


def _recentre(votes: Votes, directions: np.ndarray) -> np.ndarray:
    offsets = votes.offsets(directions)
    # One power more than a variance asks for: a blunt vote also leans toward the other sources.
    weights = _closeness(offsets) * (offsets == offsets.min(axis=0)) / votes.spreads**3
    moved = (weights * (directions.T @ votes.units.T) @ votes.units).T + 1e-9 * directions
    return moved / np.linalg.norm(moved, axis=0)
