"""White Gaussian sources whose variance is a moving mean of their own power."""

import numpy as np
from scipy import ndimage

from .pieces import Pieces, filtered, flat, products
from .terms import Terms

STEP = 4  # samples that share one variance
_WIDTHS = 3 ** np.arange(1, 7)  # in steps; odd, so that a moving mean is centred
_FEWEST_WINDOWS = 8
_MOST_SURPRISE = 5  # power over variance, which one Gaussian step in 2000 exceeds


def find_envelopes(pieces: Pieces, W: np.ndarray, filters: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return each output's best width, the gain in nats that it brings, and that gain's z-score.

    Colour and heavy tails also make the local power vary. The prediction-error `filters` remove
    the first, and the same figure for shuffled powers accounts for the second.
    """
    power = np.concatenate(pieces.map(_innovation_power, W, filters), axis=1)
    power /= power.mean(axis=1, keepdims=True) + 1e-30
    power += 1e-6
    shuffled = power.take(np.random.default_rng(0).permutation(power.shape[1]), axis=1)
    gains, z_scores = np.zeros((2, len(_WIDTHS), len(W)))
    pooled = np.stack([power, shuffled])
    for index in range(len(_WIDTHS)):
        count = pooled.shape[2] // 3
        if count < _FEWEST_WINDOWS:
            break
        pooled = pooled[..., : 3 * count].reshape(2, len(W), count, 3) @ np.ones(3, "f")
        real, chance = (np.log(pooled.mean(axis=2)) - np.log(pooled).mean(axis=2)) / 2
        gains[index] = real - chance
        chance = np.maximum(chance, 0.5 / STEP / _WIDTHS[index])
        z_scores[index] = gains[index] / chance * np.sqrt(count) / 3
    return _WIDTHS[gains.argmax(axis=0)], gains.max(axis=0), z_scores.max(axis=0)


def _innovation_power(block: np.ndarray, W: np.ndarray, filters: np.ndarray) -> np.ndarray:
    y = filtered(W @ flat(block), filters)
    power = y[..., y.shape[2] % STEP :] ** 2
    return np.concatenate(_step_means(power), axis=1)


def _step_means(power: np.ndarray) -> np.ndarray:
    means = power.reshape(-1, STEP) @ np.full(STEP, 1 / STEP, "f")
    return means.reshape(*power.shape[:2], power.shape[2] // STEP)


def envelope_terms(
    pieces: Pieces, widths: np.ndarray, rows: np.ndarray, W: np.ndarray, floors: np.ndarray
) -> Terms:
    """Evaluate the model of some `rows`, with these `widths`, at unit rows W."""
    correlation, curvature, weight, own = pieces.mean(
        _sums, W, floors[rows], rows.tolist(), widths.tolist()
    )
    slope = weight - 2 * own / (STEP * widths)
    return Terms(correlation, curvature * (slope / weight)[:, None], slope)


def _sums(
    block: np.ndarray, W: np.ndarray, floors: np.ndarray, rows: list[int], widths: list[int]
) -> tuple[np.ndarray, ...]:
    y = W @ flat(block)
    power = _step_means(y * y)
    chosen = power[:, rows]
    precision = 1 / (_moving_means(chosen, widths) + floors[:, None])
    weights = _moving_means(precision, widths)
    # A glitch in a quiet stretch would otherwise weigh as much as the whole stretch.
    weights /= np.maximum(weights * chosen / _MOST_SURPRISE, 1)
    total = precision.sum(axis=(0, 2))
    own = total - floors * np.vecdot(precision, precision).sum(axis=0)
    score = weights.repeat(STEP, axis=2)
    score *= y[:, rows]
    return products(score, y), STEP * products(weights, power), STEP * total, STEP * own


def _moving_means(values: np.ndarray, widths: list[int]) -> np.ndarray:
    means = np.empty_like(values)
    for width in set(widths):
        rows = np.equal(widths, width)
        means[:, rows] = ndimage.uniform_filter1d(values[:, rows], width)
    return np.maximum(means, 0, out=means)  # a running sum can round below zero
