"""Maximum likelihood: minimise −log|det W| + Σ E[ρ(y)], where ρ is minus the log density."""

from functools import partial
from typing import Any

import numpy as np

from .._core.base import Solution
from .._core.samples import Array, Samples, namespace, row_sums
from .._core.whitening import White
from .choices import Choices
from .fixed_point import step
from .identifiability import gaussian_outputs, sub_gaussian_outputs
from .nonlinearities import tanh
from .quasi_newton import Point, QuasiNewton, solve_pairs
from .saddles import solve_past_saddles
from .start import coarse_samples, first_rotation, unit_rows

_SINGLE_PRECISION_TOL = 1e-6  # below this, convergence is confirmed in float64
_COARSE_TOL = 0.25  # over √n_rows; among many sources, even the first gradient is not far above it
_COARSE_ITERATIONS = 60
_SCALING_ROWS, _SCALING_STEPS = 4000, 5
_CURVATURE_FLOOR = 0.003
_CURVATURE_REACH = 0.3  # how far a row may move before the curvature is measured again


def maximise_likelihood(
    white: White,
    *,
    orthogonal: bool,
    extended: bool,
    log_cosh_weight: float = 1.0,
    tol: float,
    max_iter: int,
    random_state: Any,
) -> Solution:
    """Fit ρ = `log_cosh_weight` · log cosh y, or if `extended` y²/2 ± that, with learned signs.

    It has converged when no entry of the relative gradient is above `tol`.
    """
    model = _LogCosh(white.fast.n_channels, orthogonal, extended, log_cosh_weight)
    coarse = coarse_samples(white.fast)
    if white.start is None or orthogonal:
        W = first_rotation(white, random_state, coarse, partial(_approach, model))
    else:
        W = _at_best_scale(model, white.fast, white.start)
    solve = partial(_converge, model, white, tol)
    solution, mixed = solve_past_saddles(solve, white.fast, coarse, W, max_iter)
    statistics = step(white.fast, unit_rows(solution.unmixing), tanh)
    ambiguity = None if extended else sub_gaussian_outputs(len(white.fast), statistics, mixed)
    ambiguity = ambiguity or gaussian_outputs(white.fast, solution.unmixing, statistics)
    return solution.doubting(ambiguity)


def _approach(model: "_LogCosh", coarse: Samples, W: np.ndarray) -> np.ndarray:
    evaluate, tol = partial(model.evaluate, coarse), _COARSE_TOL / len(coarse) ** 0.5
    return QuasiNewton().minimise(evaluate, W, tol, _COARSE_ITERATIONS).unmixing


def _at_best_scale(model: "_LogCosh", white: Samples, W: np.ndarray) -> np.ndarray:
    """Bring E[y ψ(y)] near 1 on a few rows, since fitted components have lost that scale."""
    subset = white.spread(_SCALING_ROWS).stored(white.precision)
    for _ in range(_SCALING_STEPS):
        point = model.evaluate(subset, W)
        W = W / (1 + (point.adapt() or point).gradient.diagonal()[:, None]) ** 0.7
    return W


def _converge(
    model: "_LogCosh", white: White, tol: float, W: np.ndarray, max_iter: int
) -> Solution:
    model.restart()
    minimiser = QuasiNewton()
    confirm = tol < _SINGLE_PRECISION_TOL
    # Float32 errors average out over the samples, so float64 often has nothing left to do.
    fast_tol = max(0.7 * tol, 5e-8, 1e-5 / np.sqrt(len(white.fast))) if confirm else tol
    first = minimiser.minimise(partial(model.evaluate, white.fast), W, fast_tol, max_iter)
    if first.converged and not confirm:
        return first
    evaluate = partial(model.evaluate, white.exact)
    last = minimiser.minimise(evaluate, first.unmixing, tol, max_iter - first.n_iter)
    return last._replace(n_iter=first.n_iter + last.n_iter)


class _LogCosh:
    """The objective, with the signs that it has learned and its last measure of the curvature."""

    def __init__(self, n_sources: int, orthogonal: bool, extended: bool, weight: float) -> None:
        self._orthogonal, self._extended = orthogonal, extended
        self._gaussian_weight = float(extended and not orthogonal)  # y² is constant if orthogonal
        self._weight = weight  # of log cosh
        self._signs = Choices(np.ones(n_sources))  # of that weight; negative if sub-Gaussian
        self.restart()

    def restart(self) -> None:
        self._signs = Choices(self._signs.current)
        self._measured_at = np.zeros(2 * self._signs.current.shape)

    def evaluate(self, white: Samples, W: np.ndarray) -> Point:
        covariance = W @ W.T
        variance = covariance.diagonal()
        drift = W - self._measured_at
        measure = bool((np.vecdot(drift, drift) > _CURVATURE_REACH**2 * variance).any())
        log_cosh, correlation, power, *cross_power = white.mean(_sums, W, measure)
        mu = correlation.diagonal()
        slope = np.maximum(1 - power, 1e-9)
        stability = slope * variance - mu  # positive for a super-Gaussian output
        independent = slope[:, None] * variance  # what E[tanh′(y_k) y_l²] would then be
        if measure:
            self._measured_at, self._dependence = W, (variance - cross_power[0]) / independent
        slope_power = self._dependence * independent
        log_det = 0.0 if self._orthogonal else np.linalg.slogdet(W)[1]
        eps = float(np.finfo(white.precision).eps)
        noise = 4 * eps * (len(W) + log_cosh.sum())

        def point() -> Point:
            weights, gaussian = self._weight * self._signs.current[:, None], self._gaussian_weight
            loss = weights[:, 0] @ log_cosh + gaussian * variance.sum() / 2 - log_det
            gradient = weights * correlation
            if self._orthogonal:
                gradient = (gradient - gradient.T) / 2
                half = weights * (slope_power - mu[:, None]) / 2
                lowest = np.abs(stability)[:, None] / 4
                curvature = np.maximum(half + half.T, lowest + lowest.T)
                precondition = partial(np.multiply, 1 / np.maximum(curvature, _CURVATURE_FLOOR))
            else:
                gradient += gaussian * covariance - np.eye(len(W))
                curvature = weights * slope_power + gaussian * variance
                precondition = partial(solve_pairs, curvature, floor=_CURVATURE_FLOOR)
            return Point(loss, noise, gradient, precondition, np.abs(gradient).max(), adapt, eps)

        def adapt() -> Point | None:
            changed = self._extended and self._signs.follow(np.copysign(1, stability))
            return point() if changed else None

        return point()


def _sums(block: Array, W: Array, with_curvature: bool) -> tuple[Array, ...]:
    xp = namespace(block)
    y = W @ block
    g = xp.tanh(y)
    correlation = g @ y.T
    y, g = xp.abs(y), xp.abs(g)
    minus_log_cosh = xp.log1p(g)  # cosh y = exp|y| / (1 + |tanh y|)
    minus_log_cosh -= y
    sums = -row_sums(minus_log_cosh), correlation, xp.vecdot(g, g)
    if not with_curvature:
        return sums
    g *= g
    y *= y
    return *sums, g @ y.T
