"""DEMIX, of Arberet, Gribonval and Bimbot: clusters of local directions, each with a variance."""

import numpy as np

from .cuts import find_cuts
from .election import evidence
from .votes import Tiles, Votes, pool

_FRAME_LENGTHS = (256, 512, 1024, 2048)
_NEIGHBOURS = 5  # complex values, along time or along frequency
_FREEDOM = 2 * _NEIGHBOURS - 1
_DEFLATION = np.exp(-6.3 / np.sqrt(_FREEDOM))  # to a low quantile of the confidence
_MIN_CONFIDENCE = 2
_JOIN, _MERGE = 3.3, 9.5  # in standard errors
_MAX_CLUSTERS = 100


def demix(pieces: list[np.ndarray], scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct clusters as unit columns, and the `evidence` for each, the best first.

    The paper counts every one of them, which on music takes in many accidents of notes that beat.
    """
    shapes = (_NEIGHBOURS, 1), (1, _NEIGHBOURS)
    starts = np.cumsum([0, *map(len, pieces)])
    votes = pool(
        [
            Tiles(piece, start, cuts, length, shape).votes(scales)
            for piece, start, cuts in zip(pieces, starts, map(find_cuts, pieces), strict=False)
            for length in _FRAME_LENGTHS
            for shape in shapes
        ]
    )
    n_others = votes.units.shape[1] - 1
    confidences = _DEFLATION * n_others / votes.spreads.astype(float) ** 2
    votes = votes.where(confidences > _MIN_CONFIDENCE)
    confidences = confidences[confidences > _MIN_CONFIDENCE]
    variances = n_others * confidences / (_FREEDOM * (confidences - 1) ** 2)
    centres, errors = _centres(votes, variances, _clusters(votes, variances))

    kept: list[int] = []
    for index in np.argsort(errors):
        limits = _MERGE**2 * (errors[kept] + errors[index])
        if (_squared_distances(centres[kept], centres[index]) > limits).all():
            kept.append(index)
    support = np.array([evidence(votes, centre, len(variances)) for centre in centres[kept]])
    order = np.argsort(-support)
    return centres[kept][order].T, support[order]


def _squared_distances(units: np.ndarray, unit: np.ndarray) -> np.ndarray:
    return 2 * (1 - np.abs(units @ unit))


def _clusters(votes: Votes, variances: np.ndarray) -> list[np.ndarray]:
    """Gather votes, taken or not, around the sharpest one that no cluster has yet."""
    free = np.ones(len(variances), bool)
    clusters: list[np.ndarray] = []
    while free.any() and len(clusters) < _MAX_CLUSTERS:
        seed = free.argmax()
        distances = _squared_distances(votes.units, votes.units[seed])
        near = np.flatnonzero(distances <= _JOIN**2 * (variances + variances[seed]))
        clusters.append(np.concatenate([[seed], near[near != seed]]))
        free[clusters[-1]] = False
    return clusters


def _centres(
    votes: Votes, variances: np.ndarray, clusters: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Average each cluster down to its sharpest shared vote. Also return the means' variances."""
    memberships = np.zeros(len(variances), int)
    for members in clusters:
        memberships[members] += 1
    centres, errors = np.empty((len(clusters), votes.units.shape[1])), np.empty(len(clusters))
    for index, members in enumerate(clusters):
        limit = variances[members[memberships[members] > 1]].min(initial=np.inf)
        own = members[(variances[members] <= limit) | (members == members[0])]
        units, weights = votes.units[own], 1 / variances[own]
        centres[index] = (np.sign(units @ units[0]) * weights) @ units
        errors[index] = 1 / weights.sum()
    return centres / np.linalg.norm(centres, axis=1, keepdims=True), errors
