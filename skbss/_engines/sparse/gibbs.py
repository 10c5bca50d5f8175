"""Févotte and Godsill's Gibbs sampler for sparse sources, their mixing and their laws.

The coefficients have unit variance.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from ..._core.progress import report_step
from .student_t import FLOOR, Model, draw, draw_sources, draw_variances
from .wiener import Covariances

_DEGREES = np.geomspace(0.05, 10, 600)
_TYPICAL, _LOUD = 2**13, 2**10  # coefficients in the chain
_SETTLED = 200  # sweeps that the laws take to forget their start
FEWEST = 40  # sweeps that R-hat needs


class Chain(NamedTuple):
    """What the sampler drew."""

    trace: Model  # each field with a first axis of sweeps
    typical: np.ndarray  # the coefficients that stand for all
    sources: np.ndarray  # their last draw
    r_hat: np.ndarray  # of each direction
    converged: bool

    def mean(self) -> Model:
        """Average the sweeps after burn-in."""
        directions, noise, degrees, scales = (after_burn_in(x).mean(axis=0) for x in self.trace)
        return Model(directions / np.linalg.norm(directions, axis=0), noise, degrees, scales)


def after_burn_in(trace: np.ndarray) -> np.ndarray:
    """Drop the first half of the sweeps."""
    return trace[len(trace) // 2 :]


def sample(
    coefficients: np.ndarray,
    directions: np.ndarray,
    noise: float,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
) -> Chain:
    """Sweep from these directions and noise deviation until every R-hat is below ``1 + tol``.

    Of many `coefficients` (rows), the chain takes a random set, and the loudest besides. Those say
    most about the directions, and are kept out of the laws.
    """
    models: list[Model] = []
    history = np.empty((0, *directions.shape))
    typical, others = np.split(rng.permutation(len(coefficients)), [_TYPICAL])
    loud = others[np.argsort(np.vecdot(coefficients, coefficients)[others])[-_LOUD:]]
    mixture = np.ascontiguousarray(coefficients[np.append(typical, loud)].T)
    sweeps, converged = _sweeps(mixture, directions, noise, rng), False
    while len(models) < max_iter and not converged:
        model, sources = next(sweeps)
        models.append(model)
        history = np.concatenate([history, [model.directions]])
        r_hat = _split_r_hat(after_burn_in(history))
        report_step(change := abs(float(r_hat.max()) - 1))
        converged = change < tol and len(models) >= max(min(max_iter, _SETTLED), FEWEST)
    trace = Model._make(map(np.array, zip(*models, strict=True)))
    return Chain(trace, mixture[:, :_TYPICAL], sources[:, :_TYPICAL], r_hat, converged)


def _split_r_hat(directions: np.ndarray) -> np.ndarray:
    """Compare the spread of each direction with its spread within either half of the sweeps."""
    halves = np.array_split(directions, min(2, len(directions)))
    within = np.mean([half.var(axis=0).sum(axis=0) for half in halves], axis=0)
    between = 2 * np.var([half.mean(axis=0) for half in halves], axis=0).sum(axis=0)
    return np.sqrt(1 + between / np.maximum(within, 1e-20))


def _sweeps(
    mixture: np.ndarray, directions: np.ndarray, noise: float, rng: np.random.Generator
) -> Iterator[tuple[Model, np.ndarray]]:
    sources = np.linalg.pinv(directions) @ mixture
    scales = np.maximum(np.median(np.abs(sources[:, :_TYPICAL]), axis=1, keepdims=True) / 3, FLOOR)
    model = Model(directions, max(noise, scales.min() / 10, FLOOR), np.ones_like(scales), scales)
    draws = draw(model, mixture.shape[1], rng)
    variances = draw_variances(sources, model, draws)
    steps, n_sweeps = np.append(np.full(len(scales), 0.003), 0.1), 0
    while True:
        _, sources = draw_sources(mixture, variances, model, draws, rng)
        model, sources = _draw_mixing(mixture, sources, model, rng)
        draws = draw(model, mixture.shape[1], rng)
        variances = draw_variances(sources, model, draws)
        model = _draw_laws(variances[:, :_TYPICAL], model, rng)
        model, accepted = _walk(mixture, variances, model, steps, rng)
        n_sweeps += 1
        if n_sweeps < _SETTLED / 2:
            steps = np.minimum(steps * np.exp((accepted - 0.4) * 4 / (n_sweeps + 3) ** 0.7), 1)
        # A source's sign is arbitrary, and the trace is averaged.
        signs = np.copysign(1, np.vecdot(model.directions.T, directions.T))
        yield model._replace(directions=model.directions * signs), sources * signs[:, None]


def _draw_mixing(
    mixture: np.ndarray, sources: np.ndarray, model: Model, rng: np.random.Generator
) -> tuple[Model, np.ndarray]:
    """Draw the matrix and the noise given the sources, which then take the columns' norms."""
    powers, axes = np.linalg.eigh(sources @ sources.T / model.noise**2)
    precisions = np.abs(powers) + 1  # a standard normal prior, for the shortest recordings
    mean = mixture @ sources.T @ axes / model.noise**2 / precisions
    matrix = (mean + rng.standard_normal(mean.shape) / np.sqrt(precisions)) @ axes.T
    residual = mixture - matrix @ sources
    noise = np.sqrt(np.vdot(residual, residual) / rng.chisquare(residual.size))
    norms = np.linalg.norm(matrix.T, axis=1, keepdims=True)
    drawn = Model(matrix / norms.T, np.clip(noise, FLOOR, 1), model.degrees, model.scales * norms)
    return drawn, sources * norms


def _draw_laws(variances: np.ndarray, model: Model, rng: np.random.Generator) -> Model:
    """Draw the degrees of freedom on a grid, with the scales integrated out, and then those."""
    count = variances.shape[1]
    precisions = (1 / variances).sum(axis=1, keepdims=True)
    spreads = np.log(precisions) + np.log(variances).mean(axis=1, keepdims=True)
    shapes = count * _DEGREES / 2
    log_odds = gammaln(shapes) - count * gammaln(_DEGREES / 2) - shapes * spreads
    degrees = _DEGREES[np.argmax(log_odds + rng.gumbel(size=log_odds.shape), axis=1), None]
    scales = np.sqrt(rng.gamma(count * degrees / 2) / (degrees / 2 * precisions))
    return model._replace(degrees=degrees, scales=np.clip(scales, FLOOR, 10))


def _walk(
    mixture: np.ndarray,
    variances: np.ndarray,
    model: Model,
    steps: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Model, np.ndarray]:
    """Try a Metropolis step on each direction and on the noise, with the sources integrated out.

    Given the sources, little noise leaves the directions no room to move.
    """

    def log_likelihood(model: Model) -> float:
        covariances = Covariances.of_mixture(model.directions, variances, model.noise**2)
        return covariances.log_likelihood(mixture)

    present, accepted = log_likelihood(model), np.zeros(len(steps))
    for index, step in enumerate(steps):
        if index < len(variances):
            matrix = model.directions.copy()
            matrix[:, index] += step * rng.standard_normal(len(matrix))
            proposal = model._replace(directions=matrix / np.linalg.norm(matrix, axis=0))
        else:
            proposal = model._replace(noise=model.noise * np.exp(step * rng.standard_normal()))
        value = log_likelihood(proposal)
        if FLOOR <= proposal.noise <= 1 and present - value < rng.exponential():
            model, present, accepted[index] = proposal, value, 1
    return model, accepted
