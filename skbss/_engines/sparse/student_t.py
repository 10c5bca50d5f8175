"""Markov steps for Student-t coefficients, given the mixing, the noise and their laws."""

from typing import Any, NamedTuple

import numpy as np

from .wiener import wiener

FLOOR = 1e-4  # of the noise and the scales, in coefficients of unit variance
_BLOCK = 2**13  # coefficients whose chains fit in the cache together
_BURN_IN = 8  # for each jump that a sweep makes


class Model(NamedTuple):
    """``x = directions @ s + noise``, with Student-t sources."""

    directions: np.ndarray  # (n_channels, n_sources), unit columns
    noise: Any  # a deviation
    degrees: np.ndarray  # (n_sources, 1)
    scales: np.ndarray  # (n_sources, 1)


class Draws(NamedTuple):
    """The random numbers of one sweep, with a column for each coefficient."""

    chi_squares: np.ndarray
    sources: np.ndarray
    noise: np.ndarray
    slots: np.ndarray
    landings: np.ndarray
    bars: np.ndarray


def draw(model: Model, count: int, rng: np.random.Generator) -> Draws:
    """Draw what a sweep over `count` coefficients needs."""
    n_channels, n_sources = model.directions.shape
    jumps = n_sources - n_channels, count
    chi_squares = np.array([rng.chisquare(each + 1, count) for each in model.degrees[:, 0]])
    return Draws(
        np.maximum(chi_squares, 1e-6),  # less would give a variance that float64 cannot eliminate
        rng.standard_normal((n_sources, count)),
        rng.standard_normal((n_channels, count)),
        rng.integers(n_channels + 1, size=jumps),
        np.tan(np.pi * rng.random(jumps)),
        rng.standard_exponential(jumps),
    )


def draw_variances(sources: np.ndarray, model: Model, draws: Draws) -> np.ndarray:
    """Draw the inverse-gamma variances under which the sources are Gaussian."""
    return (sources**2 + model.degrees * model.scales**2) / draws.chi_squares


def draw_sources(
    mixture: np.ndarray, variances: np.ndarray, model: Model, draws: Draws, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sources' mean given the variances, and a draw of all of them together.

    The draw is one from the prior, corrected by the Wiener step for what it leaves unexplained.
    """
    sources = np.sqrt(variances) * draws.sources
    unexplained = mixture - model.directions @ sources - model.noise * draws.noise
    both = np.stack([mixture, unexplained], axis=1)
    estimates = wiener(both, model.directions, variances[:, None], model.noise**2)
    sources += estimates[:, 1]
    n_channels, n_sources = model.directions.shape
    for jump in zip(draws.slots, draws.landings, draws.bars, strict=True):
        _jump(sources, model, rng.permutation(n_sources)[: n_channels + 1], *jump)
    return estimates[:, 0], sources


def _jump(
    sources: np.ndarray,
    model: Model,
    chosen: np.ndarray,
    slots: np.ndarray,
    landings: np.ndarray,
    bars: np.ndarray,
) -> None:
    """Make a Metropolis move that the channels cannot see, to where one source nearly vanishes.

    Gibbs steps alone seldom change which sources are active. The proposal is a mixture of Cauchy
    laws along the null vector of the chosen directions.
    """
    null = np.linalg.svd(model.directions[:, chosen])[2][-1:].T / model.scales[chosen]
    null[np.abs(null) < 1e-9] = 1e-9
    degrees, present = model.degrees[chosen], sources[chosen] / model.scales[chosen]
    steps = (landings - present[slots, np.arange(len(slots))]) / null[slots, 0]

    def log_ratio(standard: np.ndarray) -> np.ndarray:
        squares = standard**2
        target = -(degrees[:, 0] + 1) / 2 @ np.log(degrees + squares)
        return target - np.log(np.abs(null[:, 0]) @ (1 / (1 + squares)))

    steps *= log_ratio(present) - log_ratio(present + null * steps) < bars
    sources[chosen] += null * model.scales[chosen] * steps


def posterior_mean(mixture: np.ndarray, model: Model, n_draws: int, seed: int) -> np.ndarray:
    """Average `n_draws` sweeps for the columns of `mixture`, which are independent."""
    burn_in = _BURN_IN * max(len(model.scales) - len(mixture), 1)
    rng, n_sweeps = np.random.default_rng(seed), burn_in + n_draws
    # Each sweep reads the pool one column further on. Every chain still gets fresh numbers.
    pool = draw(model, min(_BLOCK, mixture.shape[1]) + n_sweeps, rng)
    means = np.zeros((len(model.scales), mixture.shape[1]))
    for start in range(0, mixture.shape[1], _BLOCK):
        block = np.ascontiguousarray(mixture[:, start : start + _BLOCK])
        sources = np.linalg.pinv(model.directions) @ block
        for sweep in range(n_sweeps):
            draws = Draws(*(part[:, sweep : sweep + block.shape[1]] for part in pool))
            variances = draw_variances(sources, model, draws)
            mean, sources = draw_sources(block, variances, model, draws, rng)
            if sweep >= burn_in:
                means[:, start : start + _BLOCK] += mean
    return means / n_draws
