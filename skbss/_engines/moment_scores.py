"""Symmetric fixed-point ICA whose scores, −p′/p, follow each output's third and fourth moments.

A *model* assigns a family of densities to each output, and tabulates the score of the member with
the output's moments. One interpolating kernel then serves all the families.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.base import Solution
from .._core.samples import Array, Samples, namespace
from .._core.whitening import White
from . import fixed_point, lambda_law
from .choices import Choices
from .identifiability import gaussian_outputs
from .nonlinearities import tanh
from .saddles import solve_past_saddles
from .start import coarse_samples, first_rotation

# The nodes are evenly spaced in y / (_KNEE + |y|): dense near 0, and reaching far into the tails.
_KNEE = 3.0
_HALF = 512
_POSITIONS = np.arange(1 - _HALF, _HALF) / _HALF
NODES = _KNEE * _POSITIONS / (1 - np.abs(_POSITIONS))

_SCORE_LIMIT = 20.0  # the score of a bounded density is infinite at its edges
_FEWEST_TO_MATCH = 200  # samples; with fewer, single ones near those edges make the steps cycle
_SMOOTHING = 0.05  # of |y|, whose slope would otherwise be a spike at 0
_VERY_PEAKED = 23.0  # a fourth moment


class Model(NamedTuple):
    """Families of densities. Both functions take the outputs' third and fourth moments."""

    choose: Callable[[np.ndarray, np.ndarray], np.ndarray]  # an index into `families` for each
    families: tuple[Callable[[np.ndarray, np.ndarray], np.ndarray], ...]  # scores at NODES
    fewest_samples: int = 0  # with fewer, every output gets the first family

    def assign(self, m3: np.ndarray, m4: np.ndarray, n_samples: int) -> np.ndarray:
        """Return each output's family."""
        return self.choose(m3, m4) if n_samples >= self.fewest_samples else np.zeros(len(m3), int)


def _tanh_score(m3: np.ndarray, m4: np.ndarray) -> np.ndarray:
    return np.tanh(NODES)


def _power_score(m3: np.ndarray, m4: np.ndarray, shape: float) -> np.ndarray:
    """Return sign(y) |y|^(shape − 1), the score of a generalised Gaussian."""
    return NODES * (NODES**2 + _SMOOTHING**2) ** (shape / 2 - 1)


def pearson_score(m3: np.ndarray, m4: np.ndarray) -> np.ndarray:
    """Return (d y + c1) / (c0 + c1 y + c2 y²), the score of the matching Pearson density."""
    m3, m4 = m3[:, None], m4[:, None]
    c0, c1, c2 = 4 * m4 - 3 * m3**2, m3 * (m4 + 3), 2 * m4 - 3 * m3**2 - 6
    # The support ends at the denominator's nearest root on each side, if it has one.
    discriminant = c1**2 - 4 * c0 * c2
    root = np.sqrt(np.maximum(discriminant, 0))
    below, above = (
        2 * c0 / np.maximum((root + side * c1) * (discriminant >= 0), 1e-9) for side in (1, -1)
    )
    y = np.clip(NODES, -below, above)
    score = (_pearson_slope(m3, m4) * y + c1) / np.maximum(c0 + (c1 + c2 * y) * y, 1e-12)
    return np.clip(score, -_SCORE_LIMIT, _SCORE_LIMIT)


def _pearson_slope(m3: np.ndarray, m4: np.ndarray) -> np.ndarray:
    return 10 * m4 - 12 * m3**2 - 18


def _lambda_score(m3: np.ndarray, m4: np.ndarray) -> np.ndarray:
    quantiles, scores = lambda_law.score_curve(lambda_law.fit(m3, m4)[0])
    scores = np.clip(scores, -_SCORE_LIMIT, _SCORE_LIMIT)
    return np.array([np.interp(NODES, *curve) for curve in zip(quantiles, scores, strict=True)])


def _choose_pearson(m3: np.ndarray, m4: np.ndarray) -> np.ndarray:
    return ((m4 >= 2.6) & (m4 <= 4 + m3**2)).astype(int)


def _choose_lambda_or_beta(m3: np.ndarray, m4: np.ndarray) -> np.ndarray:
    heavy = m4 > 2.2 + 2 * m3**2
    # Near the uniform law the beta score is all edge, and beyond it the density is U-shaped.
    choice = (_pearson_slope(m3, m4) > 1).astype(int)
    if heavy.any():
        choice[heavy] = 2 * lambda_law.fit(m3[heavy], m4[heavy])[1]
    return choice


def _choose_power(m3: np.ndarray, m4: np.ndarray) -> np.ndarray:
    return np.digitize(m4, [3, _VERY_PEAKED])


PEARSON = Model(_choose_pearson, (_tanh_score, pearson_score), _FEWEST_TO_MATCH)
EXTENDED_LAMBDA = Model(
    _choose_lambda_or_beta, (_tanh_score, pearson_score, _lambda_score), _FEWEST_TO_MATCH
)
GENERALISED_GAUSSIAN = Model(
    _choose_power, tuple(partial(_power_score, shape=shape) for shape in (4, 1, 0.8))
)


def solve(white: White, model: Model, tol: float, max_iter: int, random_state: Any) -> Solution:
    """Iterate symmetrically, and refit every score in every iteration."""

    def converge(W: np.ndarray, max_iter: int) -> Solution:
        return fixed_point.symmetric(white, _refitted(model, len(W)), tol, W, max_iter)

    coarse = coarse_samples(white.fast)
    W = first_rotation(white, random_state, coarse or white.fast, _approach_by_tanh)
    solution, _ = solve_past_saddles(converge, white.fast, coarse, W, max_iter)
    statistics = _non_gaussianity(white.fast, solution.unmixing, model)
    return solution.doubting(gaussian_outputs(white.fast, solution.unmixing, statistics))


def _approach_by_tanh(white: Samples, W: np.ndarray) -> np.ndarray:
    return fixed_point.approach(white, tanh, W)


def _refitted(model: Model, n_outputs: int) -> fixed_point.Refitted:
    chosen = Choices(np.full(n_outputs, -1))

    def step(white: Samples, W: np.ndarray) -> fixed_point.Step:
        m3, m4 = white.mean(_moment_sums, W)
        chosen.follow(model.assign(m3, m4, len(white)))
        table = np.empty((n_outputs, len(NODES)))
        for index, family in enumerate(model.families):
            if (members := chosen.current == index).any():
                table[members] = family(m3[members], m4[members])
        rises = np.diff(table, append=table[:, -1:])
        means = white.mean(_table_sums, W, table.ravel(), rises.ravel(), row_size=4 * n_outputs)
        return fixed_point.step_from_means(W, *means)

    return fixed_point.Refitted(step)


def _non_gaussianity(white: Samples, W: np.ndarray, model: Model) -> fixed_point.Step:
    """Return the statistics of tanh, plus the information in moments that a score matches.

    The fitted scores' own statistics will not do, as they are fitted to the very noise in question.
    """
    statistics = fixed_point.step(white, W, tanh)
    m3, m4 = white.mean(_moment_sums, W)
    matches = np.array([family in (pearson_score, _lambda_score) for family in model.families])
    matched = matches[model.assign(m3, m4, len(white))]
    # Skewness carries m3² / 2. Only half counts, as the limits allow for one statistic's noise.
    even = np.maximum(1 / statistics.variance, matched * (m4 - 3) ** 2 / 6)
    information = even + matched * m3**2 / 4
    return statistics._replace(tau=information, gamma=information)


def _moment_sums(block: Array, W: Array) -> tuple[Array, Array]:
    xp = namespace(block)
    y = W @ block
    squares = y * y
    return xp.vecdot(squares, y), xp.vecdot(squares, squares)


def _table_sums(block: Array, W: Array, table: Array, rises: Array) -> tuple[Array, Array, Array]:
    """Sum g zᵀ, g′ and g², for the g that interpolates the flattened rows of `table`."""
    xp = namespace(block)
    y = W @ block
    shrink = 1 / (xp.abs(y) + _KNEE)
    y *= shrink
    y *= _HALF
    position = xp.clip(y, 1.0 - _HALF, _HALF - 1.0)
    node = xp.floor(position)
    position -= node
    index = xp.astype(node, xp.int64)
    index += xp.arange(_HALF - 1, table.shape[0], len(NODES), device=block.device)[:, None]
    flat = xp.reshape(index, (-1,))
    g, rise = (xp.reshape(xp.take(values, flat), y.shape) for values in (table, rises))
    position *= rise
    g += position
    shrink *= shrink
    return g @ block.T, _HALF * _KNEE * xp.vecdot(rise, shrink), xp.vecdot(g, g)
