"""Notice where learned models have ended in a false optimum, and find the way out."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._core.samples import Array, Samples, row_sums
from .dependence import dependent_outputs
from .learned_density import negentropies
from .pieces import Pieces
from .start import unit_rows

_FAR_MOVE = 0.1
_MOST_LOSS = 0.15  # of negentropy, in nats over all the outputs
_COLLAPSE = -1.0  # the log determinant of unit rows
_PROBED_SAMPLES = 5000
_UNTIED, _TIED = 0.15, 0.4  # the correlation of two outputs' sizes
_SAME_OUTPUT = 0.98  # a correlation
_SPARSE, _BLURRED = 0.25, 1.1  # a mean size at unit variance, and its growth
_SHARP = 0.5  # a negentropy that a few slow cycles seldom reach by chance


def independence(pieces: Pieces, W: np.ndarray) -> float:
    """Return minus the mutual information of the outputs of unit rows W, but for a constant."""
    return float(negentropies(pieces, W).sum() + np.linalg.slogdet(W)[1])


def has_strayed(pieces: Pieces, start: np.ndarray, W: np.ndarray, noise: np.ndarray | None) -> bool:
    """Tell whether the outputs are plainly more mixed than at the start.

    Spectra can do that to tones of nearly one frequency, whose sum they take for one source.
    """
    if np.abs(W - start).max() < _FAR_MOVE:
        return False
    before, after = (negentropies(pieces, rows).sum() for rows in (start, W))
    # But for their noise, outputs may correlate by chance, yet not to the point of coinciding.
    signal = W if noise is None else unit_rows(W @ np.linalg.cholesky(np.eye(len(W)) - noise))
    is_collapsed = np.linalg.slogdet(signal)[1] < _COLLAPSE
    return bool(after < before - _MOST_LOSS or is_collapsed)


def are_plainly_sources(white: Samples, W: np.ndarray, rival: np.ndarray) -> bool:
    """Tell whether `rival` alone is dependent, or W's outputs are sharper and unrelated in size."""
    if dependent_outputs(white, rival) and not dependent_outputs(white, W):
        return True
    probe = white.spread(_PROBED_SAMPLES).to_numpy()
    own, other = (negentropies(Pieces([probe[None, :, None]]), rows).sum() for rows in (W, rival))
    return bool(own > other + _MOST_LOSS and np.abs(_size_ties(probe, W)).max() < _UNTIED)


def _size_ties(probe: np.ndarray, W: np.ndarray) -> np.ndarray:
    sizes = np.abs(W.astype("f") @ probe)
    sizes = unit_rows(sizes - sizes.mean(axis=1, keepdims=True))
    return np.triu(sizes @ sizes.T, 1)


def sharper_turn(white: Samples, W: np.ndarray) -> np.ndarray | None:
    """Turn the two outputs that are most often large together, if that plainly unmixes them.

    Two spiky sources that often coincide give an optimum at their sum and their difference.
    """
    probe = white.spread(_PROBED_SAMPLES).to_numpy()
    ties = _size_ties(probe, W)
    if ties.max() < _TIED:
        return None
    pair = np.array(np.unravel_index(ties.argmax(), ties.shape))
    angles = np.arange(16) * np.pi / 16
    first = W[pair[0]]
    second = unit_rows(W[pair[1]] - W[pair[1]] @ first * first)
    rows = np.outer(np.cos(angles), first) + np.outer(np.sin(angles), second)
    found = negentropies(Pieces([probe[None, :, None]]), np.vstack([rows, W[pair]]))
    sharp = np.where(found[:-2] > _SHARP, found[:-2], -np.inf)
    # Less a constant, this is minus the mutual information of each two of the rows.
    merits = sharp[:, None] + sharp + np.log(np.abs(np.sin(angles[:, None] - angles)) + 1e-30)
    present = found[-2:].sum() + np.log(W[pair[1]] @ second)
    if merits.max() < present + _MOST_LOSS:
        return None
    turned = W.copy()
    turned[pair] = rows[list(np.unravel_index(merits.argmax(), merits.shape))]
    return turned


def with_sparser_rows(white: Samples, start: np.ndarray, W: np.ndarray) -> np.ndarray:
    """Return unit rows W, but those of `start` where its outputs were plainly rarer spikes.

    Nearly all the values of rare spikes and of their sum lie in one narrow peak, so a learned
    density hardly tells them apart. Their mean size does.
    """
    start = start[linear_sum_assignment(np.abs(W @ start.T), maximize=True)[1]]
    rows = np.flatnonzero(np.abs(np.vecdot(start, W)) < _SAME_OUTPUT)
    both = np.vstack([start[rows], W[rows]])
    probed = both @ white.spread(_PROBED_SAMPLES // 10).to_numpy()
    middle = np.median(probed, axis=1, keepdims=True)
    if np.median(np.abs(probed - middle), axis=1).min(initial=1) > _SPARSE:
        return W
    before, after = np.split(white.mean(_size_sums, both, middle)[0], 2)
    rows = rows[(before < _SPARSE) & (after > _BLURRED * before)]
    restored = W.copy()
    restored[rows] = start[rows]
    return restored if abs(np.linalg.det(restored)) > abs(np.linalg.det(W)) / 2 else W


def _size_sums(block: Array, W: Array, middle: Array) -> tuple[Array]:
    return (row_sums(abs(W @ block - middle)),)
