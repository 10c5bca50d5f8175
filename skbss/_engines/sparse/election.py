"""Directions and their number, from the votes of pure tiles.

The votes for a source gather within their own spreads, however small, whereas those of accidental
blends scatter. That contrast has no scale, so one test serves for clean and noisy sources, loud and
weak ones, near and far.
"""

import numpy as np

from .votes import Votes

POSSIBLE, SURE = 0.75, 1.4  # evidence between these is a close call
_RING = 2.5  # in spreads: a vote within one is for a direction, and from there to this against it
_SEEKING, _PLACING = 0.5, 0.85  # in spreads, the widths of the kernels for those two jobs
_MAX_WORTH = 1.5  # a few very sharp votes are what accidents give
_BEATING = 0.3  # the quadrature at which a vote is as likely from two notes of one pitch
_OTHER_FRAMES = 3  # the extra weight of support from other frame lengths than the best
_NEEDED, _PER_VOTE = 17.5, 0.00065
_ONCE = 0.8  # the weight of the busiest instant, which is all that an accident has
_RIM = 18  # votes cast that one vote of a neighbour, on the same spot, counts for
_CLICK_WORTH = 0.2  # of a vote at a cut, since one click casts hundreds
_ELSEWHERE = np.array([0.15, 0.35])  # shares of the support at which none and all of it counts
_AT_CUT = 1e-3  # the weight of such a vote in placing a direction
_LEANING = 0.08  # the spread beyond which a vote's lean exceeds its scatter
_SAME = np.radians(2)
_N_CANDIDATES, _N_VOTERS = 128, 1024
_PATIENCE = 2  # clusters in a row that may fail before the search ends


def evidence(votes: Votes, direction: np.ndarray, n_cast: int) -> float:
    """Weigh the votes for a direction against those just beside it. Above one, it is a source.

    Votes count down to the sharpness that suits the direction best, since blunt ones cannot tell it
    from its neighbours. Two notes that beat have a direction too, but they differ in phase, and
    longer frames part them. Such accidents recur as a recording goes on, so what is needed grows
    with the number of votes cast. Votes at cuts count only if they come from several cuts.
    """
    (offsets,) = votes.offsets(direction[:, None])
    near = votes.where(offsets < _RING**2)
    support = np.where(offsets[offsets < _RING**2] < 1, 1 - near.quadrature / _BEATING, -1)
    support *= np.minimum(near.worth, _MAX_WORTH)
    if not _peak(support):
        return 0.0
    begins, ends = near.times.T
    is_once = at_busiest_instants(begins, ends, support)
    if total := _peak(support * near.at_cut):
        # A trace is left, to order failed clusters for a caller who knows that there are more.
        apart = _peak(support * (near.at_cut & ~is_once))
        support[near.at_cut] *= np.interp(apart, _ELSEWHERE * total, [1e-4, _CLICK_WORTH])
    support[is_once] *= _ONCE
    total = _peak(support)
    is_other = ends - begins != np.bincount(ends - begins, support).argmax()
    return (total + _OTHER_FRAMES * _peak(support * is_other)) / (_NEEDED + _PER_VOTE * n_cast)


def _peak(support: np.ndarray) -> float:
    return float(np.cumsum(support).max(initial=0))


def at_busiest_instants(begins: np.ndarray, ends: np.ndarray, support: np.ndarray) -> np.ndarray:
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

    They include every source, and up to `at_least` the best of the failed ones. A cut gives many
    sharp votes that would drown a source nearby, so those at cuts have a round to themselves.
    """
    n_cast, at_cuts = len(votes.spreads), votes.where(votes.at_cut)
    first, tally = _round(votes.where(~votes.at_cut), n_cast, at_least, at_most)
    passed = tally >= 1
    second, later = _round(_beyond(at_cuts, first[:, passed]), n_cast, at_least, at_most)
    tally[passed] += [evidence(at_cuts, each, n_cast) for each in first.T[passed]]
    repeats = np.abs(first.T @ second) > np.cos(_SAME)
    is_stronger = tally[:, None] > later
    kept = ~np.append((repeats & ~is_stronger).any(axis=1), (repeats & is_stronger).any(axis=0))
    found, support = np.column_stack([first, second])[:, kept], np.append(tally, later)[kept]
    order = np.argsort(-support, kind="stable")
    return found[:, order], support[order]


def _round(votes: Votes, n_cast: int, at_least: int, at_most: int) -> tuple[np.ndarray, np.ndarray]:
    """Take the densest cluster, and then the densest among the votes that it leaves."""
    remaining, found = votes, np.empty((votes.units.shape[1], 0))
    support: list[float] = []
    while len(remaining.spreads) and len(support) < at_most:
        direction = _densest(remaining)
        # What a large cluster leaves at its rim has no votes against it any more.
        n_all, n_left = (int((each.offsets(direction) < 1).sum()) for each in (votes, remaining))
        support.append(evidence(remaining, direction[:, 0], n_cast + _RIM * (n_all - n_left)))
        found = np.column_stack([found, direction])
        if len(support) >= max(at_least, _PATIENCE) and max(support[-_PATIENCE:]) < 1:
            break
        remaining = _beyond(remaining, direction)
    return found, np.array(support)


def _beyond(votes: Votes, directions: np.ndarray) -> Votes:
    return votes.where((votes.offsets(directions) >= _RING**2).all(axis=0))


def refine(votes: Votes, directions: np.ndarray) -> np.ndarray:
    """Place each direction by all the votes that are nearest to it.

    A vote leans toward the other sources in its tile, in proportion to the square of its spread.
    So the votes are regressed on that square, and followed to where it is zero.
    """
    squares = votes.spreads.astype(float) ** 2
    for _ in range(2):
        weights = _shares(votes, directions)
        mean, power = (weights @ squares)[:, None], (weights @ squares**2)[:, None]
        # More than the variance, which damps the slope where the spreads are alike.
        scatter = power - 0.7 * mean**2 + 1e-30
        directions = _mean(votes, weights * (1 - (squares - mean) * mean / scatter), directions)
    return directions


def leans(votes: Votes, directions: np.ndarray) -> np.ndarray:
    """Return the angle by which the votes for each direction may lean toward other sources."""
    return _shares(votes, directions) @ votes.spreads**2


def _shares(votes: Votes, directions: np.ndarray) -> np.ndarray:
    """Weigh the votes that are nearest to each direction, by their closeness and precision."""
    squares, offsets = votes.spreads.astype(float) ** 2, votes.offsets(directions)
    precisions = np.where(votes.at_cut, _AT_CUT, 1) * np.exp(-votes.quadrature / _BEATING)
    precisions /= squares * (squares + _LEANING**2)
    weights = _closeness(offsets, _PLACING) * (offsets == offsets.min(axis=0)) * precisions
    return weights / (weights.sum(axis=1, keepdims=True) + 1e-30)


def _densest(votes: Votes) -> np.ndarray:
    n_votes = len(votes.spreads)
    candidates = votes.units[np.geomspace(1, n_votes, _N_CANDIDATES).astype(int) - 1].T
    voters = votes.every(n_votes // _N_VOTERS + 1)
    densities = _closeness(voters.offsets(candidates), _SEEKING) @ voters.worth
    direction, sharpness = candidates[:, [densities.argmax()]], 1 / votes.spreads**3
    for _ in range(4):
        weights = _closeness(votes.offsets(direction), _SEEKING) * sharpness
        direction = _mean(votes, weights, direction)
    return direction


def _closeness(offsets: np.ndarray, width: float) -> np.ndarray:
    return np.square(width**2 / (width**2 + offsets))


def _mean(votes: Votes, weights: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Average the votes for each direction, with their signs aligned to it."""
    moved = (
        weights * np.sign(directions.T.astype(np.float32) @ votes.units.T) @ votes.units
    ).T + 1e-9 * directions
    return moved / np.linalg.norm(moved, axis=0)
