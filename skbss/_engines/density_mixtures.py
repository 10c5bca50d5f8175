"""One mixture of generalised Gaussians for each source: Σ α β exp(−|β (y − μ)|^ρ) / Z(ρ).

The cusp is rounded, with u² + ε² in place of |u|², so that the gradient of the likelihood can
vanish. Arrays over terms have the shape (n_terms, n_sources, n_rows), with 1 for no rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_softmax, logit

from .._core.samples import Array, namespace

_ROUNDING = 0.1  # ε
_LEAST_SHAPE, _SHAPE_RANGE = 1.0, 3.0
_PRIOR_WIDTH = 0.3  # each term has seen one sample at this distance
_PRIOR_REACH = 2.0  # the deviation of the locations
_LEAST_EXPONENT = -40.0  # products of smaller shares would be subnormal, which is slow
# The trapezoid rule on u = ε sinh t, for integrals over one term.
_STEPS, _STEP = np.linspace(-6.5, 6.5, 75, retstep=True)
_NODES, _NODE_SIZES = _ROUNDING * np.sinh(_STEPS), _ROUNDING * np.cosh(_STEPS)


class Terms(NamedTuple):
    """The mixtures at some values y, with u = β (y − μ)."""

    log_density: Array  # of shape (n_sources, n_rows)
    share: Array  # each term's part of the density
    standard: Array  # u
    pull: Array  # share · u |u|^(ρ − 2)
    energy: Array  # share · |u|^ρ
    log_square: Array  # log |u|²


def evaluate_terms(y: Array, offset: Array, location: Array, beta: Array, shape: Array) -> Terms:
    """Evaluate the mixtures, given `Mixtures.arguments`."""
    xp = namespace(y)
    standard = y - location
    standard *= beta
    square = standard * standard
    square += _ROUNDING**2
    log_square = xp.log(square)
    energy = xp.exp(log_square * (shape / 2))
    exponent = offset - energy
    largest = xp.max(exponent, axis=0)
    exponent -= largest
    share = xp.exp(xp.clip(exponent, _LEAST_EXPONENT, 0.0))
    total = xp.sum(share, axis=0)
    share /= total
    energy *= share
    pull = energy / square
    pull *= standard
    return Terms(largest + xp.log(total), share, standard, pull, energy, log_square)


def starting_parameters(n_sources: int, n_terms: int) -> np.ndarray:
    """Return equal terms side by side. They are symmetric, so the signs of sources are free."""
    parameters = np.zeros((n_sources, 4, n_terms))
    parameters[:, 1] = 1.5 * (np.arange(n_terms) - (n_terms - 1) / 2) / n_terms
    parameters[:, 3] = logit((1.5 - _LEAST_SHAPE) / _SHAPE_RANGE)
    return parameters.reshape(n_sources, -1)


def parameters_of(
    weights: np.ndarray, locations: np.ndarray, scales: np.ndarray, shapes: np.ndarray
) -> np.ndarray:
    """Return the parameters of fitted densities, each array of shape (n_sources, n_terms)."""
    places = np.clip((shapes - _LEAST_SHAPE) / _SHAPE_RANGE, 1e-9, 1 - 1e-9)
    return np.hstack(
        [np.log(np.maximum(weights, 1e-300)), locations, -np.log(scales), logit(places)]
    )


class Mixtures:
    """The densities that unconstrained parameters stand for.

    A source's row holds the logits of α, then μ, then log β, then the logits of ρ in its range.
    Derivatives are of minus the log density, and come in the same layout.
    """

    def __init__(self, parameters: np.ndarray) -> None:
        by_kind = parameters.T.reshape(4, -1, len(parameters), 1)
        self._log_weight, self.location = log_softmax(by_kind[0], axis=0), by_kind[1]
        self._log_beta, self._shape_logit = by_kind[2:]
        self.weight, self.beta = np.exp(self._log_weight), np.exp(self._log_beta)
        self._place = expit(self._shape_logit)
        self.shape = _LEAST_SHAPE + _SHAPE_RANGE * self._place

        energy = _NODE_SIZES**self.shape
        mass = np.exp(-energy) * _NODE_SIZES * _STEP
        area = mass.sum(axis=2, keepdims=True)
        self._mass = mass / area
        self._area_slope = -np.vecdot(self._mass * energy, np.log(_NODE_SIZES))[..., None]
        offset = self._log_weight + self._log_beta - np.log(area)
        self.arguments = offset, self.location, self.beta, self.shape

    def derivatives(
        self, share: np.ndarray, pull: np.ndarray, stretch: np.ndarray, log_energy: np.ndarray
    ) -> np.ndarray:
        """Form (n_sources, n_parameters, n_rows) from `Terms`, or from their means.

        `stretch` is ``pull * standard``, and `log_energy` is ``energy * log_square``.
        """
        shape_slope = _SHAPE_RANGE * self._place * (1 - self._place)
        return _by_source(
            self.weight - share,
            -self.shape * self.beta * pull,
            self.shape * stretch - share,
            shape_slope * (log_energy / 2 + self._area_slope * share),
        )

    def information(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each mixture's Fisher matrix, and its information on a shift, by quadrature."""
        y = np.hstack(tuple(self.location + _NODES / self.beta))
        mass = np.hstack(tuple(self._mass * self.weight))
        _, share, standard, pull, energy, log_square = evaluate_terms(y, *self.arguments)
        scores = self.derivatives(share, pull, pull * standard, energy * log_square)
        shift = (self.shape * self.beta * pull).sum(axis=0)
        return (scores * mass[:, None]) @ scores.mT, np.vecdot(mass, shift**2)

    def prior(self) -> tuple[float, np.ndarray, np.ndarray]:
        """Return minus the log prior, with its gradient and the diagonal of its Hessian.

        It weighs about as much as one sample a term, and keeps terms from dying or collapsing.
        """
        weight, place = len(self.weight) * self.weight, self._place
        narrowness, reach = (_PRIOR_WIDTH * self.beta) ** 2, np.full_like(place, _PRIOR_REACH**-2)
        value = (reach * self.location**2 + narrowness) / 2 - self._log_weight - self._log_beta
        value += 2 * np.logaddexp(0, self._shape_logit) - self._shape_logit
        gradient = _by_source(weight - 1, reach * self.location, narrowness - 1, 2 * place - 1)
        curvature = _by_source(weight, reach, 2 * narrowness, 2 * place * (1 - place))
        return value.sum(), gradient[..., 0], curvature[..., 0]


def _by_source(*kinds: np.ndarray) -> np.ndarray:
    return np.concatenate(kinds).transpose(1, 0, 2)
