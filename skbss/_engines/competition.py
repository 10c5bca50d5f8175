"""Split a subspace by EFICA or WASOBI, whichever predicts less interference, and then its parts.

Tichavský, Koldovský, Yeredor, Gómez-Herrero and Doron, "A hybrid technique for blind separation
of non-Gaussian and time-correlated sources using a multicomponent approach", IEEE TNN 19(3), 2008.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.base import Ambiguity, Solution
from .._core.whitening import White
from . import block_autoregressive, efica
from .start import polar, unit_rows

Grouping = Callable[[np.ndarray], np.ndarray]
"""Proposes groups of outputs to split off, as rows of a mask, from their interference."""

_MIXED = 1.0  # the interference between two outputs that a method cannot tell apart
_WITHIN = 0.9  # the share of an output's power in a subspace
_FEW = 8


class _Offer(NamedTuple):
    """One method's separation of a subspace."""

    solution: Solution  # with unit rows
    interference: np.ndarray
    groups: np.ndarray  # best first
    scores: np.ndarray  # infinite for a group that holds only part of a mixture


class _Part(NamedTuple):
    """Rows that are yet to be split."""

    rows: np.ndarray
    earlier: Sequence[np.ndarray | None]  # each method's outputs on the subspace that held them
    noise: np.ndarray  # orthonormal rows that span what looked Gaussian there


def single_outputs(interference: np.ndarray) -> np.ndarray:
    """Propose each output alone."""
    return np.eye(len(interference), dtype=bool)


def linked_groups(interference: np.ndarray) -> np.ndarray:
    """Propose every node but the root of the tree that links outputs by their interference."""
    from scipy.cluster.hierarchy import linkage  # slow to import

    similarity = (interference + interference.T)[np.triu_indices(len(interference), 1)]
    groups = list(single_outputs(interference))
    for left, right in linkage(1 / similarity, "single")[:-1, :2].astype(int):
        groups.append(groups[left] | groups[right])
    return np.array(groups)


def compete(
    white: White, grouping: Grouping, order: int, tol: float, max_iter: int, random_state: Any
) -> Solution:
    """Split until every part is one output, or a group that neither method can tell apart."""
    n = white.fast.n_channels
    statistics = block_autoregressive.covariances(white, order, tol / 100)
    W, interference, unresolved = np.eye(n), np.zeros((n, n)), np.zeros(n, dtype=bool)
    n_iter, converged = 0, True
    pending = [_Part(np.arange(n), [white.start] * 2, np.zeros((0, n)))] if n > 1 else []
    while pending:
        rows, earlier, noise = pending.pop()
        basis = polar(W[rows])
        subspace = white
        if len(rows) < n:
            fast = white.fast.project(basis).cached("float32")
            subspace = White(fast, white.exact.project(basis), white.patterns @ basis.T)
        starts = [None if old is None else _nearest_rotation(old, basis) for old in earlier]
        by_shape = efica.separate(subspace, tol, max_iter, random_state, starts[0])
        # A search among many Gaussian sources may pass by luck, so doubts stand until few are left.
        gaussian = ((unit_rows(by_shape.unmixing) @ basis @ noise.T) ** 2).sum(axis=1) > _WITHIN
        gaussian &= gaussian.sum() > max(len(noise) / 2, _FEW)
        if by_shape.ambiguity is not None:
            gaussian[by_shape.ambiguity.rows] = True
        lagged = statistics.project(basis)
        by_spectrum = block_autoregressive.fit(lagged, tol / 100, max_iter, starts[1])
        alike = block_autoregressive.alike_outputs(subspace.fast, lagged, by_spectrum.unmixing)
        offers = [
            _offer(by_shape, np.outer(gaussian, gaussian), grouping),
            _offer(by_spectrum, alike, grouping),
        ]
        outputs = [offer.solution.unmixing @ basis for offer in offers]
        # On a tie WASOBI wins: among Gaussian sources it still parts groups of distinct spectra.
        choice = int(offers[1].scores[0] <= offers[0].scores[0])
        winner, loser = offers[choice], offers[1 - choice]

        # The earlier leaks between these rows and the others pass on to the new outputs.
        change = outputs[choice] @ np.linalg.pinv(W[rows])
        interference[rows] = change**2 @ interference[rows]
        interference[:, rows] = interference[:, rows] @ np.linalg.inv(change) ** 2
        interference[np.ix_(rows, rows)] = winner.interference
        W[rows] = outputs[choice]
        n_iter = max(n_iter, winner.solution.n_iter)
        converged = converged and winner.solution.converged
        if np.isinf(winner.scores[0]):
            unresolved[rows] = True
        else:
            parts = _partition(winner, loser.scores[0])
            noise = polar(outputs[0][gaussian]) if gaussian.any() else noise[:0]
            pending += [_Part(rows[part], outputs, noise) for part in parts if part.sum() > 1]

    ambiguity = Ambiguity(
        np.flatnonzero(unresolved),
        "they look Gaussian, and each has the spectrum of another at this order. SOBI can "
        "separate sources that differ at longer lags, and BARBI those whose loudness or spectrum "
        "varies. If they are only noise, ignore them or lower n_components.",
    )
    return Solution(W, n_iter, converged, ambiguity if unresolved.any() else None, interference)


def _nearest_rotation(outputs: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Orthogonalise, in the coordinates of `basis`, the outputs that lie most in its span."""
    coordinates = outputs @ basis.T
    inside = np.argsort(-np.vecdot(coordinates, coordinates))[: len(basis)]
    return polar(coordinates[inside])


def _offer(solution: Solution, mixed: np.ndarray, grouping: Grouping) -> _Offer:
    """Score each group by the interference that enters it, scaled to that of a single output."""
    assert solution.interference is not None
    interference = np.where(mixed, np.maximum(solution.interference, _MIXED), solution.interference)
    np.fill_diagonal(interference, 0)
    groups = grouping(interference)
    n, sizes = len(interference), groups.sum(axis=1)
    scores = np.vecdot(groups @ interference, ~groups) * (n - 1) / (sizes * (n - sizes))
    scores[(groups @ mixed & ~groups).any(axis=1)] = np.inf
    order = np.argsort(scores, kind="stable")
    solution = solution._replace(unmixing=unit_rows(solution.unmixing))
    return _Offer(solution, interference, groups[order], scores[order])


def _partition(offer: _Offer, rival_score: float) -> list[np.ndarray]:
    """Take the best group, each that beats the rival and overlaps none taken, and the rest."""
    parts, rest = [offer.groups[0]], ~offer.groups[0]
    for group in offer.groups[offer.scores < rival_score]:
        if rest[group].all():
            parts.append(group)
            rest = rest & ~group
    return [*parts, rest]
