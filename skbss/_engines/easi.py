"""The EASI rule, B ← B − λ (y yᵀ − I + g yᵀ − y gᵀ) B, on a whole recording and on a stream.

Cardoso and Laheld, "Equivariant adaptive source separation", IEEE TSP 44(12), 1996. Here
g = ±4 (tanh y − c y). Each output's sign is that of ζ = E[tanh′ y] E[y²] − E[y tanh y], which makes
a separating point stable. Its c makes g uncorrelated with y: a linear part does nothing to the mean
update of white outputs, but between outputs of opposite signs it would add much noise.
"""

from dataclasses import dataclass

import numpy as np

from .._core.base import Solution
from .._core.progress import report_step
from .._core.samples import Array, Samples, namespace, row_sums
from .._core.whitening import White
from .fixed_point import step
from .nonlinearities import tanh
from .start import polar

_GAIN = 4.0  # of g, with which typical sources turn about as fast as they are whitened
_BATCH_RATE = 0.7
_LEAST_STABILITY = 0.005
_MOMENT_REACH = 5.0  # deviations; beyond it, one glitch could change the sign of ζ
_PAUSE_POWER = 0.25  # of the loudest output's
_NEW_SOURCE_SHARE = 0.1  # of a channel's variance


def average_rule(white: White, tol: float, W: np.ndarray, max_iter: int) -> Solution:
    """Follow the rule's mean over all samples, with momentum, until no entry is above `tol`.

    On white data the term y yᵀ − I only keeps W orthogonal, which is done exactly.
    """
    samples, velocity, streak = white.precise_to(tol), np.zeros(W.shape), 0
    rate, last_move = _BATCH_RATE, velocity
    for n_iter in range(max_iter + 1):
        last = step(samples, W, tanh)
        correlation = np.copysign(_GAIN, -last.tau)[:, None] * last.rows @ W.T
        move = correlation.T - correlation
        report_step(size := np.abs(move).max())
        converged = size <= tol
        if converged or n_iter == max_iter:
            break
        # Each pair gets its own λ, as it settles at a speed of λ (|ζ_k| + |ζ_l|).
        stability = np.maximum(np.abs(last.tau), _LEAST_STABILITY)
        move /= _GAIN * (stability[:, None] + stability)
        overshoots = np.vdot(move, last_move) < -0.8 * np.vdot(last_move, last_move)
        rate = rate / 2 if overshoots else min(1.05 * rate, _BATCH_RATE)
        streak = streak + 1 if np.vdot(move, velocity) > 0 else 0
        velocity = rate * move + streak / (streak + 3) * velocity
        W, last_move = polar(W + velocity @ W), move
    return Solution(W, n_iter, converged, last_step=last)


def stability_moments(white: Samples, W: np.ndarray) -> np.ndarray:
    """Return the three means in ζ for each output, as `Tracker.moments`."""
    return np.array(white.project(W).mean(_moment_sums))


def _moment_sums(y: Array) -> tuple[Array, Array, Array]:
    xp = namespace(y)
    y = xp.minimum(xp.maximum(y, -_MOMENT_REACH), _MOMENT_REACH)
    g = xp.tanh(y)
    return row_sums(1 - g * g), xp.vecdot(y, y), xp.vecdot(y, g)


@dataclass
class Tracker:
    """The state of the rule on a stream. Its arrays are replaced, never written to."""

    mean: np.ndarray
    unmixing: np.ndarray  # B, of shape (n_components, n_channels)
    mixing: np.ndarray  # the channels' regression on the outputs
    moments: np.ndarray  # (3, n_components): running means of tanh′ y, y² and y tanh y
    residual_variance: float  # of what the components leave of the channels

    def scan(self, batches: np.ndarray, learning_rate: float) -> bool:
        """Make one update for each batch of shape (n_channels, n_rows), in order.

        Return whether a channel held much that the components do not explain.
        """
        rate = learning_rate * batches.shape[2]
        is_square, unexplained = len(self.unmixing) == len(self.mean), False
        for batch in batches:
            centred = batch - self.mean[:, None]
            y = self.unmixing @ centred
            # The paper's normalisation. These weights keep a step from making B singular.
            weights = learning_rate / (1 + rate * np.vecdot(y.T, y.T))
            if not is_square:
                unexplained |= self._follow_subspace(centred, y, weights)
            self._update(y, weights, rate)
            self.mean = self.mean + centred @ weights / (1 + rate)
            if not is_square:
                self._match_mixing()
        if is_square:
            self.mixing = np.linalg.inv(self.unmixing)
        return unexplained

    def _update(self, y: np.ndarray, weights: np.ndarray, rate: float) -> None:
        n_rows = y.shape[1]
        slope, power, correlation = np.maximum(self.moments, 1e-300)
        g = _GAIN * (np.tanh(y) - (correlation / power)[:, None] * y)
        # The terms of the paper's |yᵀg| could cancel here, and leave a large step undamped.
        g *= rate / n_rows / (1 + rate * np.abs(y * g).sum(axis=0))
        turn = np.copysign(1, slope * power - correlation)[:, None] * g @ y.T
        change = (y * weights) @ y.T + turn - turn.T
        # The term −I would amplify a pausing source without end, and its return upset the rest.
        growth = weights.sum() * np.sqrt(np.minimum(power / (_PAUSE_POWER * power.max()), 1))
        self.unmixing = (1 + growth[:, None]) * self.unmixing - change @ self.unmixing
        self.moments = (self.moments + rate / n_rows * np.array(_moment_sums(y))) / (1 + rate)

    def _follow_subspace(self, centred: np.ndarray, y: np.ndarray, weights: np.ndarray) -> bool:
        residual = centred - self.mixing @ y
        squares = residual * residual
        self.mixing = self.mixing + (residual * weights) @ y.T
        share = weights.sum()
        self.residual_variance = float(self.residual_variance + squares.sum(axis=0) @ weights) / (
            1 + share
        )
        explained = np.vecdot(self.mixing, self.mixing)
        return bool((squares @ weights > _NEW_SOURCE_SHARE * share * explained).any())

    def _match_mixing(self) -> None:
        self.mixing = self.mixing @ np.linalg.inv(self.unmixing @ self.mixing)
