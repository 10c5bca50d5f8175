"""The EASI rule on a stream, one batch of rows after another. See `easi` for the rule."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._core.samples import Array, Samples, namespace, row_sums
from .._core.whitening import Whitening
from .easi import GAIN

_MOMENT_REACH = 5.0  # deviations; beyond it, one glitch could change the sign of ζ
_PAUSE_POWER = 0.25  # of the loudest output's
_NEW_SOURCE_SHARE = 0.1  # of a channel's variance


def stability_moments(white: Samples, W: np.ndarray) -> np.ndarray:
    """Return the three means in ζ for each output, as `Tracker.moments`."""
    return np.transpose(white.project(W).mean(_moment_sums))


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
    moments: np.ndarray  # (n_components, 3): running means of tanh′ y, y² and y tanh y
    residual_variance: float  # of what the components leave of the channels

    @classmethod
    def at(cls, whitening: Whitening, rotation: np.ndarray, moments: np.ndarray) -> Self:
        """Begin with a rotation of the leading white components."""
        count = len(rotation)
        unmixing = rotation @ whitening.matrix[:count]
        mixing = whitening.inverse[:, :count] @ rotation.T
        left_out = float((whitening.inverse[:, count:] ** 2).sum())
        return cls(whitening.mean, unmixing, mixing, moments, left_out)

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
                self.mixing = self.mixing @ np.linalg.inv(self.unmixing @ self.mixing)
        if is_square:
            self.mixing = np.linalg.inv(self.unmixing)
        return unexplained

    def _update(self, y: np.ndarray, weights: np.ndarray, rate: float) -> None:
        n_rows = y.shape[1]
        slope, power, correlation = np.maximum(self.moments.T, 1e-300)
        g = GAIN * (np.tanh(y) - (correlation / power)[:, None] * y)
        # The terms of the paper's |yᵀg| could cancel here, and leave a large step undamped.
        g *= rate / n_rows / (1 + rate * np.abs(y * g).sum(axis=0))
        turn = np.copysign(1, slope * power - correlation)[:, None] * g @ y.T
        change = (y * weights) @ y.T + turn - turn.T
        # The term −I would amplify a pausing source without end, and its return upset the rest.
        growth = weights.sum() * np.sqrt(np.minimum(power / (_PAUSE_POWER * power.max()), 1))
        self.unmixing = (1 + growth[:, None]) * self.unmixing - change @ self.unmixing
        self.moments = (self.moments + rate / n_rows * np.array(_moment_sums(y)).T) / (1 + rate)

    def _follow_subspace(self, centred: np.ndarray, y: np.ndarray, weights: np.ndarray) -> bool:
        residual = centred - self.mixing @ y
        squares = residual * residual
        self.mixing = self.mixing + (residual * weights) @ y.T
        share = weights.sum()
        added = float(squares.sum(axis=0) @ weights)
        self.residual_variance = (self.residual_variance + added) / (1 + share)
        explained = np.vecdot(self.mixing, self.mixing)
        return bool((squares @ weights > _NEW_SOURCE_SHARE * share * explained).any())
