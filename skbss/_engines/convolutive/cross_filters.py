"""Two cross filters b that undo x₁ = s₁ + a₁ ∗ s₂ and x₂ = s₂ + a₂ ∗ s₁.

With j the other channel, v_i = x_i − b_i ∗ x_j. At b = a that is s_i through the determinant
1 − b₁ ∗ b₂, which the feedback network y_i = x_i − b_i ∗ y_j also removes.

Filters on independent outputs leave them independent, so every statistic is taken after a short
filter has whitened each output. The solution stays, and coloured sources give far less noise.
"""

from collections.abc import Callable

import numpy as np

from ..._core.progress import report_step
from ..._core.samples import Samples
from .fir import (
    Separation,
    affordable_depth,
    centred,
    correlations,
    filtered,
    precision_for,
)
from .prediction import flattening_filters

Step = Callable[[Samples, np.ndarray, list[np.ndarray]], tuple[np.ndarray, list[np.ndarray]]]
"""``step(x, b, lags)`` returns the change to the cross filters, at the lags that each may use,
and for each filter the inverse of those taps' sampling covariance."""

LONGEST_GIVEN = 256
_LONGEST = 32
_ROWS_PER_TAP = 300
_SPARE_LAGS = 12  # whitening spreads a leak over about this many more
_TAP_PRICE = 4.0  # in sampling variances. At Akaike's 2, noise alone often buys a long tail.
_LARGEST_STEP = 0.3
_NEGLIGIBLE = 1e-4  # of the energy of the feedback loop's response
_ROUGH = 3e-3
_ROUGH_ITERATIONS = 40


def fit_cross_filters(
    x: Samples, step: Step, length: int | None, tol: float, max_iter: int
) -> Separation:
    """Solve with long filters, and again with the taps that stand above their noise.

    The channels of `x` have zero mean and unit variance.
    """
    x = centred(x, precision_for(tol))
    depth = length or affordable_depth(x, _LONGEST, _ROWS_PER_TAP)
    lags = [np.arange(depth)] * 2
    b = np.zeros((2, depth))
    if length is None:
        b, information, *_ = _iterate(x, step, b, lags, _ROUGH, min(max_iter, _ROUGH_ITERATIONS))
        b = np.array([_shortened(*each) for each in zip(b, information, strict=True)])
        lags = [np.flatnonzero(each) if each.any() else np.arange(1) for each in b]
        b = b[:, : max(each[-1] for each in lags) + 1]
    b, _, n_iter, converged = _iterate(x, step, b, lags, tol, max_iter)
    return Separation(_forward_taps(b), b.shape[1], max(map(len, lags)), n_iter, converged)


def _iterate(
    x: Samples, step: Step, b: np.ndarray, lags: list[np.ndarray], tol: float, max_iter: int
) -> tuple[np.ndarray, list[np.ndarray], int, bool]:
    rate, last = 1.0, np.zeros_like(b)
    for n_iter in range(1, max_iter + 1):
        move, information = step(x, b, lags)
        report_step(change := np.abs(move).max())
        move = _limited(move)
        overshot = np.vdot(move, last) < -0.3 * np.vdot(last, last)
        rate = rate / 2 if overshot else min(1.2 * rate, 1)
        b, last = b + rate * move, move
        if change <= tol:
            return b, information, n_iter, True
    return b, information, max_iter, False


def _limited(move: np.ndarray) -> np.ndarray:
    return move / max(np.linalg.norm(move, axis=1).max() / _LARGEST_STEP, 1)


def _shortened(taps: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Return the nearest filter on the stretch of lags that is best worth its noise."""
    information = information + (1e-9 * np.trace(information) + 1e-100) * np.eye(len(taps))
    pull, best, kept = information @ taps, -np.inf, slice(0, 1)
    for start in range(len(taps)):
        gains = np.linalg.solve(np.linalg.cholesky(information[start:, start:]), pull[start:])
        if (profits := np.cumsum(gains**2 - _TAP_PRICE)).max() > best:
            best, kept = profits.max(), slice(start, start + int(profits.argmax()) + 1)
    shortened = np.zeros_like(taps)
    shortened[kept] = np.linalg.solve(information[kept, kept], pull[kept])
    return shortened


def trispectrum_step(
    x: Samples, b: np.ndarray, lags: list[np.ndarray]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Solve Σ_l b_i(l) cum(v_j, v_j, v_j, x_j(τ − l)) = cum(v_j, v_j, v_j, x_i(τ)), in turn."""
    move, information = np.zeros_like(b), []
    whiteners = flattening_filters(filtered(x, _forward_taps(b)))
    for i in range(2):
        outputs = _forward_taps(b + _limited(move))
        move[i, lags[i]], known = _cancel_cumulants(x, outputs, np.ones(1), whiteners, i, lags[i])
        information.append(known)
    return move, information


def cumulant_step(
    x: Samples, b: np.ndarray, lags: list[np.ndarray]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Take Newton's step to cum(y_j, y_j, y_j, y_i(τ)) = 0 for the feedback network."""
    move, information = np.zeros_like(b), []
    outputs, loop = _feedback_network(x, b)
    whiteners = flattening_filters(filtered(x, outputs))
    for i in range(2):
        move[i, lags[i]], known = _cancel_cumulants(x, outputs, loop, whiteners, i, lags[i])
        information.append(known)
    return move, information


def moment_step(
    x: Samples, b: np.ndarray, lags: list[np.ndarray]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Take Newton's step to E[y_i³(t) y_j(t − τ)] = 0 for the feedback network."""
    outputs, loop = _feedback_network(x, b)
    # The two outputs, and then what a tap of each cross filter subtracts from its output.
    taps = np.concatenate([outputs, _through(loop, np.eye(2)[None, ::-1], len(outputs))], axis=1)
    slopes, moments, information = [], [], []
    for i, whitener in enumerate(flattening_filters(filtered(x, outputs))):
        j, differences = 1 - i, lags[i][:, None] - lags[i]
        output, runs = _columns(x, _through(whitener, taps[:, [i]]))
        others = _columns(x, _through(whitener, taps[:, [j, 2 + i, 2 + j]]))[0]
        cube, power = output * output * output, float(np.mean(output * output))
        longest = lags[i][-1] + max(lags[i][-1], lags[j][-1])
        cubic, second = correlations(np.hstack([cube, others[:, :1]]), others, runs, longest)
        own = 3 * power * second[1][differences]
        other = cubic[2][-lags[i][:, None] - lags[j]]
        slopes.append([own, other] if i == 0 else [other, own])
        moments.append(cubic[0][-lags[i]])
        values, vectors = np.linalg.eigh(second[0][np.abs(differences)])
        covariance = vectors * np.abs(values) @ vectors.T
        sixth = float(np.mean(cube * cube)) + 1e-100
        information.append(9 * power**2 * len(cube) / sixth * covariance)
    change = np.linalg.lstsq(np.block(slopes), np.concatenate(moments))[0]
    move = np.zeros_like(b)
    move[0, lags[0]], move[1, lags[1]] = np.split(change, [len(lags[0])])
    return move, information


def _cancel_cumulants(
    x: Samples,
    outputs: np.ndarray,
    loop: np.ndarray,
    whiteners: np.ndarray,
    i: int,
    lags: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the change to filter i that best cancels the other output's cube from its output."""
    j = 1 - i
    subtracted = _through(loop, np.eye(2)[None, [j]], len(outputs))
    other, runs = _columns(x, _through(whiteners[j], outputs[:, [j]]))
    own = np.concatenate([outputs[:, [i]], subtracted], axis=1)
    squares, longest = other * other, lags[-1] + _SPARE_LAGS
    cubic = other * (squares - 3 * squares.mean())
    (cumulants,) = correlations(cubic, _columns(x, _through(whiteners[i], own))[0], runs, longest)
    delays = np.arange(lags[0], longest + 1)
    slope = cumulants[1][delays[:, None] - lags]
    noise = np.mean(cumulants[0, -longest:] ** 2) + 1e-100  # no leak can come before its source
    return np.linalg.lstsq(slope, cumulants[0, delays])[0], slope.T @ slope / noise


def _forward_taps(b: np.ndarray) -> np.ndarray:
    taps = np.zeros((b.shape[1], 2, 2))
    taps[0] = np.eye(2)
    taps[:, 0, 1], taps[:, 1, 0] = -b
    return taps


def _feedback_network(x: Samples, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the network's taps, and those of its loop 1 / (1 − b₁ ∗ b₂), both cut short.

    The loop is taken as the causal filter of that gain, so that it stays finite if unstable.
    """
    size = 8 * max(_LONGEST, b.shape[1])
    gain = np.abs(1 - np.prod(np.fft.rfft(b, size), axis=0))
    cepstrum = np.fft.irfft(-np.log(np.maximum(gain, 0.02)))
    cepstrum[1 : size // 2] *= 2
    cepstrum[size // 2 + 1 :] = 0
    loop = np.fft.irfft(np.exp(np.fft.rfft(cepstrum)))[: affordable_depth(x, 2 * _LONGEST, 20)]
    tails = np.cumsum(loop[::-1] ** 2)[::-1]
    loop = loop[tails > _NEGLIGIBLE * tails[0]]
    return _through(loop, _forward_taps(b)), loop


def _through(common: np.ndarray, taps: np.ndarray, length: int = 0) -> np.ndarray:
    """Pass all the outputs of a filter through one more, and pad the taps to `length`."""
    result = np.zeros((max(len(taps) + len(common) - 1, length), *taps.shape[1:]))
    for i, j in np.ndindex(taps.shape[1:]):
        result[: len(taps) + len(common) - 1, i, j] = np.convolve(common, taps[:, i, j])
    return result


def _columns(x: Samples, taps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a filter's outputs with time first, and the lengths of their runs."""
    outputs = filtered(x, taps)
    return outputs.values.T, outputs.run_lengths
