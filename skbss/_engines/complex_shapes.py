"""The adaptive exponents of A-CMN.

Novey and Adalı, "Adaptable nonlinearity for complex maximization of nongaussianity and a
fixed-point algorithm", MLSP, 2006.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaln

from .._core.samples import Array, Samples, adjoint, namespace, row_sums
from .complex_fixed_point import power_step
from .fixed_point import Step

_OFFSET = 0.01
_GAUSSIAN_GAP = 0.05  # an exponent of one gives no step at all
_MAX_CIRCULARITY = 1 - 1e-4  # a real output has no second axis to measure distances along


class AdaptiveShapes:
    """An update that also takes one Newton step on each output's shape."""

    def __init__(self, n_sources: int, circular: bool) -> None:
        self._circular = circular
        self._shapes = np.full(n_sources, 1.25)

    @property
    def exponents(self) -> np.ndarray:
        """Each output's exponent of |y|²."""
        excess = (self._shapes / 2 if self._circular else self._shapes) - 1
        return 1 + np.copysign(np.maximum(np.abs(excess), _GAUSSIAN_GAP), excess)

    def __call__(self, white: Samples, W: np.ndarray, pseudo: np.ndarray) -> Step:
        """Refit the shapes at W, and evaluate the step with them."""
        self._refit(white, W, pseudo)
        return power_step(white, W, self.exponents[:, None], _OFFSET, pseudo)

    def _refit(self, white: Samples, W: np.ndarray, pseudo: np.ndarray) -> None:
        shapes = self._shapes
        if self._circular:
            moments = white.mean(_modulus_moments, W, shapes[:, None])
        else:
            rho = np.vecdot(W.conj(), W @ pseudo)
            rho = rho / np.maximum(np.abs(rho) / _MAX_CIRCULARITY, 1)
            moments = white.mean(_distance_moments, W, shapes[:, None], rho[:, None])
        mean = moments[1] / moments[0]
        variance = moments[2] / moments[0] - mean**2

        def log_moment(shape: np.ndarray) -> np.ndarray:
            """Return log E[q^shape], to second order around the present shape."""
            change = shape - shapes
            return np.log(moments[0]) + mean * change + variance * change**2 / 2

        def circular_cost(p: np.ndarray) -> np.ndarray:
            scaled = np.exp(log_moment(p) - p * log_moment(shapes) / shapes)
            return np.log(p) / p + gammaln(1 + 1 / p) + scaled / p

        def elliptical_cost(c: np.ndarray) -> np.ndarray:
            log_eta = gammaln(2 / c) - gammaln(1 / c) - np.log(2)
            log_norm = np.log(c) + gammaln(2 / c) - 2 * gammaln(1 / c)
            return np.exp(c * log_eta + log_moment(c)) - log_norm

        if self._circular:
            self._shapes = np.clip(_newton(circular_cost, shapes), 0.2, 3)
        else:
            self._shapes = np.clip(_newton(elliptical_cost, shapes), 0.05, 4)


def _newton(cost: Callable[[np.ndarray], np.ndarray], shapes: np.ndarray) -> np.ndarray:
    """Take one step in the logarithm of each shape, by at most a factor of e."""
    h = 1e-3
    below, here, above = (cost(shapes * np.exp(step)) for step in (-h, 0, h))
    slope, curvature = (above - below) / (2 * h), (above - 2 * here + below) / h**2
    return shapes * np.exp(-slope / np.maximum(curvature, np.abs(slope) + 1e-12))


def _modulus_moments(block: Array, W: Array, shapes: Array) -> tuple[Array, Array, Array]:
    return _log_moments(namespace(block).abs(W @ block) + _OFFSET, shapes)


def _distance_moments(block: Array, W: Array, shapes: Array, rho: Array) -> tuple[Array, ...]:
    """Take the moments of the squared Mahalanobis norm of (Re y, Im y)."""
    xp = namespace(block)
    y = W @ block
    # This form of |y|² − Re(ρ̄ y²) does not cancel when |ρ| is near one.
    across = xp.abs(y - rho * adjoint(y).T) ** 2 / (1 - xp.abs(rho) ** 2)
    return _log_moments(xp.abs(y) ** 2 + across + 1e-6, shapes)


def _log_moments(q: Array, shapes: Array) -> tuple[Array, Array, Array]:
    xp = namespace(q)
    logs = xp.log(q)
    powers = xp.exp(shapes * logs)
    return row_sums(powers), xp.vecdot(powers, logs), xp.vecdot(powers * logs, logs)
