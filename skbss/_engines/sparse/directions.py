"""What the direction finders share: their coordinates, and the count."""

from typing import NamedTuple

import numpy as np

from ..._core.whitening import Whitening
from . import doubts
from .coordinates import unit
from .demix import demix
from .election import elect, evidence, refine
from .gaps import review
from .histogram import histogram_peaks
from .noise_floor import SPARSE, sparsity
from .pieces import Pieces
from .points import Points
from .votes import cast_votes, point_votes

_MAX_SOURCES = 64
_DEMIX_ROWS = 2**20
_POINT_SPREAD = 0.04  # a lone coefficient has no spread of its own


class Finding(NamedTuple):
    """Directions as unit columns, and why they may be wrong."""

    directions: np.ndarray
    doubt: str | None = None


def find_directions(
    white: Pieces, whitening: Whitening, finder: str, count: int | None, points: Points
) -> Finding:
    """Find `count` directions in white data, or as many as it shows.

    The votes are always taken, because they tell whether the model holds. `finder` is "votes",
    "histogram", "demix", or "auto" for the votes if they show anything and else the histogram.
    """
    scales = np.linalg.norm(whitening.inverse, axis=0)
    gains = _quieten_noise(white, scales)
    pieces = Pieces(white.samples.project(np.diag(gains)))
    scales = scales / gains
    votes, moments = cast_votes(pieces, scales)
    clusters, tally = elect(votes, count or 0, max(count or 0, _MAX_SOURCES))
    clusters, tally = review(moments, clusters, tally, scales)
    n_elected = _n_sources(tally)
    elected = refine(votes, clusters[:, :n_elected]) if n_elected else clusters[:, :0]

    n_shown = n_elected
    if finder == "demix":
        candidates, support = demix(pieces.excerpt(_DEMIX_ROWS), scales)
    elif finder == "histogram" or (finder == "auto" and not n_elected):
        coefficients = points(pieces, elected)
        candidates, support = histogram_peaks(coefficients)
        if not n_elected:
            support = np.minimum(support, _contrasts(coefficients, candidates))
            order = np.argsort(-support, kind="stable")
            candidates, n_shown = candidates[:, order], _n_sources(support)
    else:
        candidates, support = np.column_stack([elected, clusters[:, n_elected:]]), tally
    n_found = count or (_n_sources(support) if n_shown else 0)
    directions = unit(_fill(candidates[:, :n_found], n_found or len(gains)) / gains[:, None])

    doubt = doubts.misfit(votes, elected)
    doubt = doubt or doubts.miscount(n_found, n_shown, count is not None, finder)
    if count is None:
        doubt = doubt or doubts.unexplained(white, whitening, directions)
        doubt = doubt or doubts.close_call(tally if n_elected else support, n_found)
    return Finding(directions, doubt or doubts.blurred(votes, elected, scales))


def _n_sources(support: np.ndarray) -> int:
    return min(int(np.count_nonzero(support >= 1)), _MAX_SOURCES)


def _quieten_noise(white: Pieces, scales: np.ndarray) -> np.ndarray:
    """Return gains that undo the whitening's boost of principal axes that hold only noise."""
    n_axes = len(scales)
    powers = np.clip(sparsity(white, np.eye(n_axes)) / SPARSE, 0.1 / n_axes, 1)
    if n_axes == 2:  # where a loud axis of noise may well be a source
        powers = np.maximum(powers, (scales / scales.max()) ** 2)
    return np.sqrt(powers) if powers.max() == 1 else np.ones(n_axes)


def _contrasts(points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return the `evidence` for each direction among single coefficients."""
    votes = point_votes(points, _POINT_SPREAD)
    return np.array([evidence(votes, direction, len(points)) for direction in directions.T])


def _fill(directions: np.ndarray, count: int) -> np.ndarray:
    """Add the directions that are furthest from the others, until there are `count`."""
    size = len(directions)
    if directions.shape[1] >= count:
        return directions
    scattered = unit(np.random.default_rng(0).standard_normal((size, 16 * count)))
    spares = np.column_stack([np.eye(size), scattered])
    while directions.shape[1] < count:
        nearness = np.abs(directions.T @ spares).max(axis=0, initial=0)
        directions = np.column_stack([directions, spares[:, nearness.argmin()]])
    return directions
