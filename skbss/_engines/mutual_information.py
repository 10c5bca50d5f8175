"""Minimum mutual information: minimise Σ H(y) − log|det W|, with H estimated from the outputs."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.base import Ambiguity, Solution
from .._core.samples import Array, Samples, row_sums
from .._core.whitening import White
from . import fixed_point
from .identifiability import gaussian_outputs
from .nonlinearities import Nonlinearity, rational_tanh, tanh
from .quasi_newton import Point, QuasiNewton, relative_move, solve_pairs
from .saddles import solve_past_saddles
from .start import coarse_samples, polar, starting_rotation, unit_rows

CURVATURE_FLOOR = 0.01


class Marginals(NamedTuple):
    """What an entropy estimator finds for outputs y = Wz of unit variance."""

    negentropy: np.ndarray  # by how much each entropy is below a Gaussian's
    correlation: np.ndarray  # E[ψ(y) zᵀ]; any multiple of y may be added to the score ψ
    curvature: np.ndarray  # E[ψ′], or E[ψ²] in its place, for the ψ that has E[yψ] = 1
    slack: float = 0.0  # a smaller change in a negentropy need not agree with the score


EntropyEstimator = Callable[[Samples, np.ndarray], Marginals]


def minimise_mutual_information(
    white: White,
    estimator: EntropyEstimator,
    tol: float,
    max_iter: int,
    random_state: Any,
    orthogonal: bool = False,
) -> Solution:
    """Descend from near FastICA's solution, and again from any 45° turn that the estimator prefers.

    It has converged when no entry of the relative gradient is above `tol`, or when no step longer
    than `tol` lowers the cost.
    """
    coarse = coarse_samples(white.fast)
    if white.start is None:
        W = near_fastica(coarse or white.fast, random_state)
    else:
        W = polar(white.start) if orthogonal else unit_rows(white.start)
    objective = partial(evaluate, estimator, white.precise_to(tol), orthogonal)

    def solve(W: np.ndarray, max_iter: int) -> Solution:
        return QuasiNewton(move_unit_rows, resolution=tol).minimise(objective, W, tol, max_iter)

    def contrast(samples: Samples, W: np.ndarray) -> np.ndarray:
        return 2 * estimator(samples, W).negentropy

    return solve_past_saddles(solve, white.fast, coarse, W, max_iter, contrast)[0]


def near_fastica(white: Samples, random_state: Any) -> np.ndarray:
    def approach(W: np.ndarray, _: int) -> Solution:
        return Solution(fixed_point.approach(white, rational_tanh, W))

    W = starting_rotation(white, random_state)
    return solve_past_saddles(approach, white, None, W, 0)[0].unmixing


def move_unit_rows(W: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Take a relative step and restore unit variance, on which the cost does not depend."""
    return unit_rows(relative_move(W, step))


def evaluate(estimator: EntropyEstimator, white: Samples, orthogonal: bool, W: np.ndarray) -> Point:
    """Return the mutual information, up to a constant, at unit rows W."""
    negentropy, correlation, curvature, slack = estimator(white, W)
    correlation = correlation + (1 - np.vecdot(correlation, W))[:, None] * W
    gradient = correlation @ W.T - np.eye(len(W))
    loss = -negentropy.sum() - np.linalg.slogdet(W)[1]
    noise = loss_noise(white, negentropy) + slack * len(W)
    pairs = np.broadcast_to(curvature[:, None], W.shape)
    if orthogonal:
        gradient = (gradient - gradient.T) / 2
        precondition = partial(
            np.multiply, 1 / np.maximum((pairs + pairs.T) / 2 - 1, CURVATURE_FLOOR)
        )
    else:
        precondition = partial(solve_pairs, pairs, floor=CURVATURE_FLOOR)
    return Point(loss, noise, gradient, precondition, np.abs(gradient).max())


def loss_noise(white: Samples, negentropy: np.ndarray) -> float:
    """Return the rounding error of a sum of entropies."""
    return float(np.finfo(white.precision).eps * (1 + np.abs(negentropy)).sum())


def unskewed_gaussian_outputs(
    white: Samples, W: np.ndarray, nonlinearity: Nonlinearity = tanh
) -> Ambiguity | None:
    """Find two or more outputs that look Gaussian both to an odd and to an even nonlinearity."""
    odd, even = (fixed_point.step(white, W, g) for g in (nonlinearity, _centred_square))
    skewed = even.variance < odd.variance
    tau, gamma = np.where(skewed, even[1:], odd[1:])
    return gaussian_outputs(white, W, odd._replace(tau=tau, gamma=gamma))


def _centred_square(y: Array) -> tuple[Array, Array]:
    return y * y - 1, 2 * row_sums(y)
