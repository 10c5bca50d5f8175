"""A score ψ = −p′/p for each output, learned from its histogram and kept as a table.

It is the least-squares estimate of Pham and Garat (see `score_basis`) in a spline basis whose
knots are quantiles of the output, so it follows peaks, skew and sharp edges alike. The basis is
orthogonalised from coarse to fine, and each coefficient is shrunk by its sampling error.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .pieces import Pieces, filtered, flat, products
from .terms import Terms

_N_CELLS = 1024  # of equal width in y / (1 + |y|)
_EDGES = np.linspace(-1, 1, _N_CELLS + 1)
_EDGE_VALUES = _EDGES / np.maximum(1 - np.abs(_EDGES), 1 / _N_CELLS)
_LEVELS = np.array([0.5, 0.1, 0.9, 0.3, 0.7, 0.02, 0.98, 0.44, 0.56, 0.004, 0.996, 0.001, 0.999])
_N_COARSE = 4  # 1, y, one odd function and one even, which are never shrunk
_FEWEST_BEYOND = 12  # samples beyond a knot
_POOLED_CELLS = 8
_SPIKE_CELLS = 24
_FULLEST_CELL = 0.02


class Density(NamedTuple):
    """The learned scores of some outputs."""

    scores: np.ndarray  # at the edges of the cells
    evidence: np.ndarray  # against a Gaussian, as χ² with about two degrees of freedom
    negentropy: np.ndarray
    is_spike: np.ndarray  # most of the samples are within a few hundredths of one value


def learn(
    pieces: Pieces, W: np.ndarray, filters: np.ndarray | None = None, doubts_peaks: bool = True
) -> Density:
    """Fit the outputs of the unit rows W, or what `filters` make of them at unit variance.

    Among many channels the solver can carve a peak into a histogram, and then chase it. So with
    `doubts_peaks`, a sharp one needs evidence in proportion to the channels.
    """
    shares, n_samples = _histograms(pieces, W, filters), pieces.n_cells
    edges, y, negentropy = _EDGES, _EDGE_VALUES, _negentropy(shares, n_samples)

    is_spike = ndimage.uniform_filter1d(shares, _SPIKE_CELLS).max(axis=1) > 0.6 / _SPIKE_CELLS
    is_spike &= np.abs(edges[shares.argmax(axis=1)]) < 0.25
    shares = _blurred(shares)
    levels = _LEVELS[np.minimum(_LEVELS, 1 - _LEVELS) >= min(_FEWEST_BEYOND / n_samples, 0.5)]
    below = (shares.cumsum(axis=1)[:, None] < levels[:, None]).sum(axis=2)
    knots, outwards = edges[below + (levels < 0.5)], np.where(levels < 0.5, -1, 1)
    basis = np.empty((len(W), 3 + len(levels), len(edges)))
    basis[:, :3] = np.ones_like(y), y, edges
    basis[:, 3:] = np.maximum(outwards[:, None] * (edges - knots[..., None]), 0)

    values = (basis[..., 1:] + basis[..., :-1]) / 2
    gram = values * shares[:, None] @ values.mT
    gram += (1e-6 * np.einsum("nkk->nk", gram)[..., None] + 1e-12) * np.eye(gram.shape[1])
    orthogonalise = np.linalg.inv(np.linalg.cholesky(gram))
    slopes = orthogonalise @ (np.diff(basis) / np.diff(y))
    coefficients = np.vecdot(slopes, shares[:, None])
    squared_z = n_samples * coefficients**2 / (1 + np.vecdot(slopes * slopes, shares[:, None]))
    fine = squared_z[:, _N_COARSE:]
    chance = np.where(doubts_peaks & (np.abs(levels[1:] - 0.5) < 0.1), max(4, W.shape[1] / 3), 4)
    coefficients[:, _N_COARSE:] *= np.maximum(1 - chance / np.maximum(fine, 1e-12), 0)
    evidence = squared_z[:, 2:_N_COARSE].sum(axis=1) + np.maximum(fine - 4, 0).sum(axis=1)
    scores = (coefficients[:, None] @ orthogonalise @ basis)[:, 0]
    return Density(scores, evidence, negentropy, is_spike)


def negentropies(pieces: Pieces, W: np.ndarray) -> np.ndarray:
    """Return by how much the entropy of each output is below a Gaussian's, for unit rows W."""
    return _negentropy(_histograms(pieces, W, None), pieces.n_cells)


def _histograms(pieces: Pieces, W: np.ndarray, filters: np.ndarray | None) -> np.ndarray:
    (shares,) = pieces.mean(_counts, W, filters)
    return shares / shares[0].sum()


def _blurred(shares: np.ndarray) -> np.ndarray:
    """Widen any spike, whose score would hold only over far less than a step of the solver."""
    blurred, spiky = shares.copy(), np.ones(len(shares), dtype=bool)
    for width in (1, 2, 4, 8, 16, 24):
        blurred[spiky] = ndimage.gaussian_filter1d(shares[spiky], width)
        if not (spiky := blurred.max(axis=1) > _FULLEST_CELL).any():
            break
    return blurred


def _negentropy(shares: np.ndarray, n_samples: int) -> np.ndarray:
    pooled = shares.reshape(len(shares), -1, _POOLED_CELLS).sum(axis=2)
    entropy = -np.vecdot(pooled, np.log((pooled + 1e-30) / np.diff(_EDGE_VALUES[::_POOLED_CELLS])))
    entropy += np.count_nonzero(pooled, axis=1) / (2 * n_samples)  # Miller's correction
    return np.log(2 * np.pi * np.e) / 2 - entropy


def density_terms(pieces: Pieces, scores: np.ndarray, rows: np.ndarray, W: np.ndarray) -> Terms:
    """Evaluate the `scores` of some `rows` at unit rows W."""
    return Terms(*pieces.mean(_sums, W, rows.tolist(), scores[:, :-1], np.diff(scores)))


def innovation_terms(
    pieces: Pieces,
    scores: np.ndarray,
    filters: np.ndarray,
    gaussian: Terms,
    rows: np.ndarray,
    W: np.ndarray,
) -> Terms:
    """Do so for the filtered outputs, given the terms that `gaussian` innovations would have."""
    tables = scores[:, :-1], np.diff(scores)
    correlation, slope, power = pieces.mean(_innovation_sums, W, rows.tolist(), filters, *tables)
    curvature = (slope * power)[:, None] * gaussian.curvature
    return Terms(correlation, curvature, slope * np.vecdot(filters, filters))


def _locate(y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each value's cell, numbered through the rows, its place in it, and 1 / (1 + |y|)."""
    squeeze = np.abs(y)
    squeeze += 1
    place = y * np.reciprocal(squeeze, out=squeeze)
    place += 1
    place *= _N_CELLS / 2 - 1e-3
    edge = np.floor(place)
    place -= edge
    edge += _N_CELLS * np.arange(y.shape[1], dtype=y.dtype)[:, None]
    return edge.astype(np.intp), place, squeeze


def _counts(block: np.ndarray, W: np.ndarray, filters: np.ndarray | None) -> tuple[np.ndarray]:
    y = W @ flat(block)
    cells = _locate(y if filters is None else filtered(y, filters))[0].ravel()
    return (np.bincount(cells, minlength=len(W) * _N_CELLS).reshape(len(W), -1),)


def _look_up(y: np.ndarray, levels: np.ndarray, rises: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return ψ(y) and ψ′(y)."""
    cells, score, squeeze = _locate(y)
    slope = rises.take(cells, mode="clip")
    score *= slope
    score += levels.take(cells, mode="clip")
    squeeze *= squeeze
    squeeze *= _N_CELLS / 2
    slope *= squeeze
    return score, slope


def _sums(
    block: np.ndarray, W: np.ndarray, rows: list[int], *tables: np.ndarray
) -> tuple[np.ndarray, ...]:
    y = W @ flat(block)
    score, slope = _look_up(y if len(rows) == len(W) else y[:, rows], *tables)
    return products(score, y), products(slope, y * y), slope.sum(axis=(0, 2))


def _innovation_sums(
    block: np.ndarray, W: np.ndarray, rows: list[int], filters: np.ndarray, *tables: np.ndarray
) -> tuple[np.ndarray, ...]:
    y, order = W @ flat(block), filters.shape[1] - 1
    innovations = filtered(y[:, rows], filters)
    score, slope = _look_up(innovations, *tables)
    # The chain rule passes the score back through the filter.
    score = filtered(np.pad(score, [(0, 0), (0, 0), (order, order)]), filters[:, ::-1])
    power = np.vecdot(innovations, innovations).sum(axis=0)
    return products(score[..., : y.shape[2]], y), slope.sum(axis=(0, 2)), power
