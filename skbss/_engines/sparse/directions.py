"""What the direction finders share: their coordinates, the count, and doubts about the result."""

from typing import NamedTuple

import numpy as np

from ...transforms import mdct
from .demix import demix
from .histogram import histogram_peaks
from .pieces import Pieces
from .points import Points
from .votes import Votes, cast_votes, elect, evidence, point_votes, refine

_MAX_SOURCES = 64
_DEMIX_ROWS = 2**20
_SPARSE = 0.25  # the least `_sparsity` of something that is more than noise
_MAX_QUADRATURE = 0.15  # chance gives about 0.09
_CLOSE_CALL = 1.4  # evidence within this factor of what a source needs
_POINT_SPREAD = 0.06  # a lone coefficient has no spread of its own


class Finding(NamedTuple):
    """Directions as unit columns, and why they may be wrong."""

    directions: np.ndarray
    doubt: str | None = None


def find_directions(
    white: Pieces, scales: np.ndarray, finder: str, count: int | None, points: Points
) -> Finding:
    """Find `count` directions in white data, or as many as it shows.

    `scales` are the lengths of the white axes in the channels.

    The votes are always taken, because they tell whether the model holds. `finder` is "votes",
    "histogram", "demix", or "auto" for the votes if they show anything and else the histogram.
    """
    gains = _quieten_noise(white, scales)
    pieces = Pieces(white.samples.project(np.diag(gains)))
    scales = scales / gains
    votes = cast_votes(pieces, scales)
    clusters, tally = elect(votes, count or 0, max(count or 0, _MAX_SOURCES))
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
    directions = _fill(candidates[:, :n_found], n_found or len(gains))

    doubt = _misfit(votes, elected) or _miscount(n_found, n_shown, count is not None, finder)
    if doubt is None and count is None:
        doubt = _close_call(tally if n_elected else support, n_found)
    return Finding(unit(directions / gains[:, None]), doubt)


def unit(columns: np.ndarray) -> np.ndarray:
    """Scale each column to length one."""
    return columns / np.linalg.norm(columns, axis=0)


def holds_more_than_noise(white: Pieces, axes: np.ndarray) -> bool:
    """Tell whether white data is sparse along any of the unit columns `axes`."""
    return bool((_sparsity(white, axes) > _SPARSE).any())


def _n_sources(support: np.ndarray) -> int:
    return min(int(np.count_nonzero(support >= 1)), _MAX_SOURCES)


def _sparsity(white: Pieces, axes: np.ndarray) -> np.ndarray:
    """Return, for each axis, 0 if it holds white noise and up to 1 if it is sparse."""
    parts = [mdct(piece @ axes).coefficients for piece in white.excerpt(2**16, 2**13)]
    sizes = np.abs(np.concatenate(parts))
    return 1 - np.pi / 2 * sizes.mean(axis=0) ** 2 / np.maximum((sizes**2).mean(axis=0), 1e-30)


def _quieten_noise(white: Pieces, scales: np.ndarray) -> np.ndarray:
    """Return gains that undo the whitening's boost of principal axes that hold only noise."""
    n_axes = len(scales)
    powers = np.clip(_sparsity(white, np.eye(n_axes)) / _SPARSE, 0.1 / n_axes, 1)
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


def _misfit(votes: Votes, elected: np.ndarray) -> str | None:
    """Say so if the votes are not those of sources that reach all channels at once."""
    agreeing = votes.take(np.flatnonzero((votes.offsets(elected) < 1).any(axis=0)))
    if not len(agreeing.spreads):
        return None
    if np.average(agreeing.quadrature, weights=agreeing.worth) < _MAX_QUADRATURE:
        return None
    return (
        "takes each source to reach all channels at once, but the channels differ in phase, as "
        "with spaced microphones or reverberation. The count and the sources may be wrong. "
        "AuxIVA and FastMNMF can separate such mixtures, the latter even more sources than "
        "channels."
    )


def _miscount(n_found: int, n_shown: int, is_given: bool, finder: str) -> str | None:
    if not n_shown:
        return (
            "finds no direction that a sparse source fills alone, so the components are arbitrary "
            "mixtures. For sources that are not sparse, and no more than the channels, EFICA can "
            "separate non-Gaussian ones and SOBI coloured ones. In a room, use AuxIVA or FastMNMF. "
            "For spikes, set transformation='identity'."
        )
    if is_given and n_found > n_shown:
        return (
            f"finds clear directions for only {n_shown} of the {n_found} sources asked for, so the "
            "others may be mixtures or parts of a source. Leave n_components at None."
        )
    if not is_given and n_found != n_shown:
        return (
            f"counts {n_found} sources with the {finder!r} finder, but the votes of the "
            f"spectrogram show {n_shown}. Set n_components, or direction_finder='votes'."
        )
    return None


def _close_call(support: np.ndarray, n_found: int) -> str | None:
    fewest, most = (np.count_nonzero(support >= level) for level in (_CLOSE_CALL, 1 / _CLOSE_CALL))
    if fewest == most:
        return None
    return (
        f"counts {n_found} source(s), but there may be from {fewest} to {most}, or more: some "
        "seldom stand alone. Set n_components, or give a longer recording."
    )
