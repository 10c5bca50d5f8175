"""Two cross filters b that undo x₁ = s₁ + a₁ ∗ s₂ and x₂ = s₂ + a₂ ∗ s₁.

With j the other channel, v_i = x_i − b_i ∗ x_j. At b = a that is s_i through the determinant
1 − b₁ ∗ b₂, which the feedback network y_i = x_i − b_i ∗ y_j also removes.

Filters on independent outputs leave them independent, so every statistic is taken after a short
filter has whitened each output. The solution stays, and coloured sources give far less noise.
"""

from collections.abc import Callable

import numpy as np

from ..._core.progress import report_step
from ..._core.samples import Array, Samples, namespace
from ..lagged import count_products, lagged_sums
from .fir import TAP_PRICE, Separation, affordable_depth, cascade, filtered
from .prediction import even_moments, flattening_filters

Step = Callable[[Samples, np.ndarray, list[np.ndarray]], tuple[np.ndarray, list[np.ndarray]]]
"""``step(x, b, lags)`` returns the change to the cross filters, at the lags that each may use,
and for each filter the inverse of those taps' sampling covariance."""

LONGEST_GIVEN = 256
_LONGEST = 32
_ROWS_PER_TAP = 300
_SPARE_LAGS = 12  # whitening spreads a leak over about this many more
_LARGEST_STEP = 0.3
_ROUGH = 3e-3
_ROUGH_ITERATIONS = 40


def fit_cross_filters(
    x: Samples, step: Step, length: int | None, tol: float, max_iter: int
) -> Separation:
    """Solve with long filters, and again with the taps that stand above their noise.

    The channels of `x` have zero mean and unit variance.
    """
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
        if (profits := np.cumsum(gains**2 - TAP_PRICE)).max() > best:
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
        signals = filtered(x, _through(whitener, taps[:, [i, j, 2 + i, 2 + j]]))
        cubic, second = _lagged_moments(signals, lags[i][-1] + max(lags[i][-1], lags[j][-1]))
        own = 3 * second[0, 0, 0] * second[1, 2][differences]
        other = cubic[3][-lags[i][:, None] - lags[j]]
        slopes.append([own, other] if i == 0 else [other, own])
        moments.append(cubic[1][-lags[i]])
        sixth = signals.mean(even_moments)[2][0] + 1e-100
        values, vectors = np.linalg.eigh(second[1, 1][np.abs(differences)])
        covariance = vectors * np.abs(values) @ vectors.T
        information.append(9 * second[0, 0, 0] ** 2 * len(signals) / sixth * covariance)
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
    taps = [
        _through(whiteners[j], outputs[:, [j]]),
        _through(whiteners[i], np.concatenate([outputs[:, [i]], subtracted], axis=1)),
    ]
    longest = lags[-1] + _SPARE_LAGS
    cubic, second = _lagged_moments(filtered(x, np.concatenate(taps, axis=1)), longest)
    cumulants = cubic - 3 * second[0, 0, 0] * second[0]
    delays = np.arange(lags[0], longest + 1)
    slope = cumulants[2][delays[:, None] - lags]
    noise = np.mean(cumulants[1, -longest:] ** 2) + 1e-100  # no leak can come before its source
    return np.linalg.lstsq(slope, cumulants[1, delays])[0], slope.T @ slope / noise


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
    return _through(loop, _forward_taps(b)), loop


def _through(common: np.ndarray, taps: np.ndarray, length: int = 0) -> np.ndarray:
    """Pass all the outputs of a filter through one more, and pad the taps to `length`."""
    taps = cascade(common[:, None, None] * np.eye(taps.shape[1]), taps)
    return np.pad(taps, [(0, max(length - len(taps), 0)), (0, 0), (0, 0)])


def _lagged_moments(y: Samples, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """Return E[y_0³ y_i(τ)] at [i, τ] and E[y_j y_i(τ)] at [j, i, τ], negative τ at the end."""
    lags = np.arange(longest + 1)
    with_cube = y.map(_append_cube, n_channels=y.n_channels + 1)
    (sums,) = with_cube.sum(lagged_sums, tuple(lags.tolist()), overlap=int(longest))
    later = sums / np.maximum(count_products(y, lags), 1)[:, None, None]
    moments = np.concatenate([later.mT, later[:0:-1]]).transpose(1, 2, 0)
    return moments[-1, :-1], moments[:-1, :-1]


def _append_cube(block: Array) -> Array:
    first = block[:1, :]
    return namespace(block).concat([block, first * first * first])
