"""Directions as the peaks of a histogram of angles."""

import numpy as np
from scipy.special import gammaincinv

_BIN, _SMOOTHING = np.radians(1), np.radians(1.5)
_MAX_BINS = 1000  # two channels fill about 230
_PROMINENCE = 0.1  # of the highest peak
_SIGNIFICANCE = 2.0  # deviations of a peak's height: a few long rows make no source
_NOISE_TAIL = np.exp(-8)  # in two channels, the share of noise beyond four deviations


def noise_level(points: np.ndarray) -> float:
    """Estimate the deviation of white noise, as if the median row held nothing else."""
    return float(np.median(np.linalg.norm(points, axis=1))) / _noise_length(points, 0.5)


def above_noise(points: np.ndarray) -> np.ndarray:
    """Return the rows that noise is unlikely to explain. Its level may differ between the axes."""
    levels = np.median(np.abs(points), axis=0)
    even = points / np.maximum(levels, 1e-3 * levels.max() + 1e-12)
    threshold = noise_level(even) * _noise_length(points, 1 - _NOISE_TAIL)
    return points[np.linalg.norm(even, axis=1) > threshold]


def _noise_length(points: np.ndarray, quantile: float) -> float:
    return float(np.sqrt(2 * gammaincinv(points.shape[1] / 2, quantile)))


def count_below(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Count the edges under each value. For a few dozen edges, this beats a binary search."""
    return (values > edges[:, None].astype(values.dtype)).sum(axis=0, dtype=np.int8)


def histogram_peaks(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the peaks of the rows' directions as unit columns, the most prominent first.

    Rows are weighted by their length. The second result is each peak's prominence over that which
    a source needs. Only bins that hold something are kept, so any number of channels will do.
    """
    lengths = np.linalg.norm(points, axis=1)
    points, lengths = points[lengths > 0], lengths[lengths > 0]
    if not len(points):
        return np.empty((points.shape[1], 0)), np.empty(0)
    signs = np.sign(points[np.arange(len(points)), np.abs(points).argmax(axis=1)])
    points = points * signs[:, None]
    cells = np.rint(points / (_BIN * lengths[:, None])).astype(np.int8, order="C")
    bins = np.unique(cells.view(f"V{cells.shape[1]}").ravel(), return_inverse=True)[1]
    sums = np.column_stack([np.bincount(bins, channel) for channel in points.T])
    weights = np.linalg.norm(sums, axis=1)
    heaviest = np.argsort(-weights)[:_MAX_BINS]
    weights, centres = weights[heaviest], sums[heaviest] / weights[heaviest, None]

    kernel = _kernel(centres @ centres.T)
    heights = kernel @ weights
    prominences = _prominences(heights, kernel > np.exp(-2))
    peaks = np.flatnonzero(prominences)
    chance = _SIGNIFICANCE * np.sqrt(kernel[peaks] ** 2 @ np.bincount(bins, lengths**2)[heaviest])
    support = prominences[peaks] / np.maximum(_PROMINENCE * heights.max(), chance)
    directions = centres[peaks]
    for _ in range(5):  # to the principal axis of the bins nearby
        cosines = directions @ centres.T
        directions = _kernel(cosines) * cosines * weights @ centres
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    order = np.argsort(-support)
    return directions[order].T, support[order]


def _kernel(cosines: np.ndarray) -> np.ndarray:
    return np.exp((cosines**2 - 1) / (2 * _SMOOTHING**2))


def _prominences(heights: np.ndarray, adjacent: np.ndarray) -> np.ndarray:
    """Lower a water level: a peak's prominence is its height when it first joins a higher one."""
    order = np.argsort(-heights)
    heights, adjacent = heights[order], adjacent[np.ix_(order, order)]
    summits, prominences = np.arange(len(order)), np.zeros(len(order))
    for index, level in enumerate(heights):
        joined = summits[: index + 1][adjacent[index, : index + 1]]
        highest = joined.min()
        prominences[index] = level
        for summit in set(joined.tolist()) - {highest}:
            prominences[summit] = heights[summit] - level
            summits[summits == summit] = highest
    return prominences[np.argsort(order)]
