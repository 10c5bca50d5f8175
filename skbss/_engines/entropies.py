"""Three estimators of the entropy and the score of outputs y = Wz, for unit rows W."""

import numpy as np

from .._core.samples import Array, Samples, namespace
from .mutual_information import Marginals
from .score_basis import basis, score_coefficients

_GAUSSIAN_ENTROPY = np.log(2 * np.pi * np.e) / 2
_N_CELLS = 512  # a power of two. The axis wraps round, tens of deviations out.
_CELL_WIDTH = 2.108  # times n_samples^(−1/5): the normal reference rule for this kernel
_STAM_SLACK = 0.02
_RIDGE = 3e-5  # keeps the Gram matrix of a discrete source positive, summed over float32 blocks


def kernel(white: Samples, W: np.ndarray) -> Marginals:
    """Bin with a quadratic spline kernel. The score is the exact gradient of the cells' entropy.

    Pham, "Fast algorithms for mutual information based independent component analysis",
    IEEE TSP 52(10), 2004.
    """
    width = _CELL_WIDTH * len(white) ** -0.2
    count, first, second = white.mean(_cell_sums, W / width, row_size=4 * len(W))
    # A sample at offset r gives (1 − r)²/2, ½ + r(1 − r) and r²/2 to its cell and the next two.
    masses = (count + second) / 2 - first
    masses += np.roll(count / 2 + first - second, 1, axis=1) + np.roll(second / 2, 2, axis=1)
    logs = np.log(np.maximum(masses, 1e-6 / len(white)))
    entropy = np.log(width) - np.vecdot(masses, logs)

    # Within a cell, the score is linear in r.
    level = (logs - np.roll(logs, -1, axis=1)) / width
    rise = np.roll(level, -1, axis=1) - level
    (correlation,) = white.mean(_cell_scores, W / width, level, rise, row_size=4 * len(W))
    curvature = np.vecdot(count, rise) / width + 1 - np.vecdot(correlation, W)
    # The kernel adds a quarter of a cell's squared width to the variance.
    return Marginals(
        _GAUSSIAN_ENTROPY + np.log1p(width**2 / 4) / 2 - entropy, correlation, curvature
    )


def _locate(block: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each output's cell, numbered through all the rows, and its offset within it."""
    offsets = W @ block
    edges = np.floor(offsets)
    offsets -= edges
    cells = edges.astype(np.intp)
    cells &= _N_CELLS - 1
    cells += _N_CELLS * np.arange(len(W))[:, None]
    return cells, offsets


def _cell_sums(block: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, ...]:
    cells, offsets = _locate(block, W)
    offsets = offsets.ravel().astype(float)
    return tuple(
        np.bincount(cells.ravel(), weights, len(W) * _N_CELLS).reshape(len(W), -1)
        for weights in (None, offsets, offsets * offsets)
    )


def _cell_scores(
    block: np.ndarray, W: np.ndarray, level: np.ndarray, rise: np.ndarray
) -> tuple[np.ndarray]:
    cells, offsets = _locate(block, W)
    offsets *= rise.take(cells, mode="wrap")  # the quickest mode; no cell is out of range
    return ((level.take(cells, mode="wrap") + offsets) @ block.T,)


def least_squares(white: Samples, W: np.ndarray) -> Marginals:
    """Fit the score in a fixed basis. No entropy has this gradient.

    Half the log of the Fisher information E[ψ²] stands in: Stam's bound on the negentropy.
    It rejects wild steps, while small ones are judged by the score alone.
    """
    gram, slope, correlations = white.mean(_basis_sums, W, row_size=4 * len(W))
    coefficients = score_coefficients(gram, slope, _RIDGE)
    information = np.maximum(np.vecdot(coefficients, slope), 1)
    correlation = (coefficients[:, None] @ correlations)[:, 0]
    return Marginals(np.log(information) / 2, correlation, information, _STAM_SLACK)


def _basis_sums(block: Array, W: Array) -> tuple[Array, Array, Array]:
    values, gram, slope = basis(W @ block, block.shape[1], skewed=True)
    return gram, slope, namespace(block).stack([h @ block.T for h in values], axis=1)


def gram_charlier(white: Samples, W: np.ndarray) -> Marginals:
    """Expand the density as φ(y)(1 + ε), with ε = κ₃He₃(y)/6 + κ₄He₄(y)/24.

    The negentropy is the Gaussian mean of (1 + ε) log(1 + ε) = ε + ε²/2 − ε³/6 + ..., which is
    κ₃²/12 + κ₄²/48 − κ₃²κ₄/8 − κ₄³/48. For κ₄ > 0 the cubic terms are left out: from κ₄ = 2/3
    they would make heavier tails count as closer to Gaussian.
    """
    squares, cubes = white.mean(_power_sums, W, row_size=len(W))
    skewness, kurtosis = np.vecdot(squares, W), np.vecdot(cubes, W) - 3
    negative = np.minimum(kurtosis, 0)
    negentropy = skewness**2 * (1 / 12 - negative / 8) + kurtosis**2 * (1 - negative) / 48
    by_skewness = skewness * (1 / 6 - negative / 4)
    by_kurtosis = kurtosis / 24 - negative**2 / 16 - (kurtosis < 0) * skewness**2 / 8
    correlation = -3 * by_skewness[:, None] * squares - 4 * by_kurtosis[:, None] * cubes
    curvature = 1 + 3 * by_skewness * skewness + 4 * by_kurtosis * kurtosis
    return Marginals(negentropy, correlation, curvature)


def _power_sums(block: Array, W: Array) -> tuple[Array, Array]:
    y = W @ block
    square = y * y
    y *= square
    return square @ block.T, y @ block.T
