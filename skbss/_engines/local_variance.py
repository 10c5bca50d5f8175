"""Gaussian sources whose variance is a local mean of their own power, over time and frequency.

The cost of an output is ½ E[log(K y² + floor)], where K smooths over neighbouring MDCT cells. Its
score is ψ = y K[1 / (K y² + floor)].
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from .._core.samples import Samples
from .pieces import Pieces, excerpts, flat, outputs_of, products, typical_run
from .terms import Terms

_DEFAULT_HOP = 64
_LONGEST_HOP = 4096
_LONGER_GAIN = 0.3  # in log variance. Frames that fit only a little better separate worse.
_GAIN = 16  # of `_smooth`
_OWN_WEIGHT = (6 / 16) ** 2  # the sum of the squared weights of K
_FINE_FLATTENING = 0.85  # E[ψ′] over E[ψ / y], on the Fourier frames
_CHANCE_GAIN = 0.072  # of white Gaussian noise, from fitting each cell's own variance
_QUIET_SHARE = 0.08
_PROBED_SAMPLES = 12_000
_GROUPS = 40


def time_frequency(frames: Pieces, W: np.ndarray, floors: np.ndarray) -> Terms:
    """Evaluate the model at unit rows W, with one floor for each."""
    correlation, curvature, weight, own = frames.mean(_sums, W, floors)
    # A cell raises its own variance, which flattens the score wherever it is above the floor.
    slope = weight - 2 * _OWN_WEIGHT * own
    return Terms(correlation, curvature * (slope / weight)[:, None], slope)


def time_frequency_finely(pieces: Pieces, W: np.ndarray, floors: np.ndarray) -> Terms:
    """Evaluate the model on overlapping Fourier frames of the samples, for one last step.

    Their power does not flicker with the phase, as an MDCT cell's does, nor depend on where the
    frames happen to begin. The correlation between their cells rules out the noise terms.
    """
    correlation, curvature = pieces.mean(_fine_sums, W, floors)
    return Terms(correlation, _FINE_FLATTENING * curvature, np.zeros(len(W)))


def _fine_sums(block: np.ndarray, W: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, ...]:
    hop = block.shape[-1]
    taper = np.sin(np.arange(0.5, 2 * hop, dtype="f") * (np.pi / 2 / hop)) ** 2 / hop**0.5
    frames = sliding_window_view(W @ flat(block), 2 * hop, axis=-1)[:, :, ::hop]
    y = fft.rfft(frames * taper, overwrite_x=True)
    power = np.abs(y)
    power *= power
    power += floors[:, None, None]
    # The quiet cells' spectrum is divided out, so that smoothing does not blur it.
    shape = np.reciprocal(_binomial(power, -2)).mean(axis=2, keepdims=True)
    precision = np.reciprocal(_binomial(_smooth(power * shape), -1))
    weights = _binomial(_smooth(precision), -1)
    weights *= shape
    return products((weights * y).view("f"), y.view("f")), products(weights, power)


def _sums(block: np.ndarray, W: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, ...]:
    y = outputs_of(block, W)
    power = y * y
    precision = _precision(power, floors)
    weights = _smooth(precision)
    total = flat(precision) @ np.ones(y[0, 0].size, "f")
    own = total - _GAIN * floors * np.vecdot(flat(precision), flat(precision))
    curvature = products(weights, power)
    weights *= y
    return products(weights, y), curvature, _GAIN * total.sum(axis=0), _GAIN * own.sum(axis=0)


def _precision(power: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Return the inverse of the local variance, over `_GAIN`."""
    variance = _smooth(power)
    variance += _GAIN * floors[:, None, None]
    return np.reciprocal(variance, out=variance)


def _smooth(cells: np.ndarray) -> np.ndarray:
    """Add neighbours with weights 1, 2, 1 along both frequency and time, mirroring at the ends."""
    return _binomial(_binomial(cells, -1), -2)


def _binomial(cells: np.ndarray, axis: int) -> np.ndarray:
    if cells.shape[axis] == 1:
        return 4 * cells
    # Shifting the whole block at once is several times as fast. The ends are then put right.
    values, step = cells.ravel(), 1 if axis == -1 else cells.shape[-1]
    pairs, result = values[step:] + values[:-step], np.empty(cells.shape, cells.dtype)
    np.add(pairs[step:], pairs[:-step], out=result.ravel()[step:-step])
    source, target = cells.swapaxes(axis, 0), result.swapaxes(axis, 0)
    target[0] = 3 * source[0] + source[1]
    target[-1] = 3 * source[-1] + source[-2]
    return result


def choose_hop(white: Samples, W: np.ndarray) -> int:
    """Lengthen the frames fourfold for as long as they fit the outputs of W clearly better."""
    hop = int(np.clip(2 ** np.floor(np.log2(typical_run(white) / 8)), 1, _DEFAULT_HOP))
    while 4 * hop <= min(_LONGEST_HOP, typical_run(white) / 16):
        probe = excerpts(white, 4 * hop, 8, max(_PROBED_SAMPLES, 128 * hop))
        short, long = (probe.transformed(each).mean(_log_variances, W)[0] for each in (hop, 0))
        if (short - long).mean() < _LONGER_GAIN:
            break
        hop *= 4
    return hop


def _log_variances(block: np.ndarray, W: np.ndarray) -> tuple[np.ndarray]:
    return (np.log(_smooth(outputs_of(block, W) ** 2) + 1e-6).sum(axis=(0, 2, 3)),)


def gains(frames: Pieces, W: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each output's gain over white Gaussian noise in nats, and the part that is joint.

    The joint part is what no fixed spectrum under one envelope accounts for.
    """
    whole, joint = frames.mean(_gain_sums, W)
    chance = np.log(_GAIN) / 2 - _CHANCE_GAIN
    return chance - whole / 2, chance - joint / 2


def _gain_sums(block: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    power = outputs_of(block, W) ** 2 + 1e-8
    whole = np.log(_smooth(power)).sum(axis=(0, 2, 3))
    for axis in (3, 2, 3):
        power /= power.mean(axis=axis, keepdims=True)
    return whole, np.log(_smooth(power)).sum(axis=(0, 2, 3))


def misfit(frames: Pieces, W: np.ndarray, floors: np.ndarray, noise: np.ndarray) -> float:
    """Return the mean square of the off-diagonal E[ψ_i y_j], each in its standard errors.

    For independent outputs that is about 1, whatever they are like, since the errors come from the
    scatter between stretches of time. `noise` is the covariance that noise gives the outputs.
    """
    n_frames = sum(len(block) * block.shape[2] for block in frames.blocks)
    parts = frames.map(_group_sums, W, floors, n_frames // _GROUPS or 1)
    sums, slopes = (np.concatenate(part, dtype=float) for part in zip(*parts, strict=True))
    sums -= slopes * noise
    variance = sums.var(axis=0) / max(len(sums) - 3, 1e-9)
    levels = noise.diagonal() / np.sqrt(_QUIET_SHARE * frames.n_cells)
    variance += slopes.mean(axis=0) ** 2 * np.outer(levels, levels)  # the noise is an estimate
    scores = sums.mean(axis=0) ** 2 / (variance + 1e-30)
    return float(scores.sum() - scores.trace()) / max(len(W) * (len(W) - 1), 1)


def _group_sums(
    block: np.ndarray, W: np.ndarray, floors: np.ndarray, group_frames: int
) -> tuple[np.ndarray, np.ndarray]:
    y = outputs_of(block, W)
    precision = _precision(y * y, floors)
    score = _smooth(precision) * y
    count = max(y.shape[2] // group_frames, 1)
    shape = len(y), len(W), count, -1
    score, y, precision = (
        cells[:, :, : y.shape[2] // count * count].reshape(shape).swapaxes(1, 2)
        for cells in (score, y, precision)
    )
    slope = (1 - 2 * _OWN_WEIGHT) * precision.sum(axis=-1)
    slope += 2 * _OWN_WEIGHT * _GAIN * floors * np.vecdot(precision, precision)
    return (score @ y.mT).reshape(-1, len(W), len(W)), _GAIN * slope.reshape(-1, len(W), 1)


def quiet_covariance(frames: Pieces, per_bin: bool = False) -> np.ndarray:
    """Estimate the noise, as the covariance of the cells whose neighbours are the quietest.

    A cell's own value has no part in its choice, which would bias the estimate. What is left there
    of the sources is uncorrelated between them, so it does not bias their separation.

    Coloured noise is judged by its weakest band, unless the cells are chosen `per_bin`. Much more
    of the sources is then left in them.
    """
    levels = frames.map(_level_of_neighbours)
    pooled = np.concatenate([level.reshape(-1, level.shape[-1]) for level in levels])
    limit = np.quantile(pooled, _QUIET_SHARE, axis=0 if per_bin else None)
    quiet = np.concatenate(
        [
            np.moveaxis(block, 1, -1)[level <= limit]
            for block, level in zip(frames.blocks, levels, strict=True)
        ]
    ).astype(float)
    return quiet.T @ quiet / len(quiet)


def _level_of_neighbours(block: np.ndarray) -> np.ndarray:
    power = np.einsum("pitf,pitf->ptf", block, block)
    # Mirroring would count a cell at an end among its own neighbours.
    padded = np.pad(power, [(0, 0), (1, 1), (1, 1)], "reflect")
    return _smooth(padded)[:, 1:-1, 1:-1] - 4 * power
