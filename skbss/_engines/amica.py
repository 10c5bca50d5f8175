"""Maximum likelihood over the unmixing and the sources' densities together.

Each row of the parameters holds a unit row of W, and then that source's mixture.
"""

from collections import deque
from functools import partial
from typing import Any

import numpy as np

from .._core.base import Solution
from .._core.samples import Array, Samples, namespace, row_sums
from .._core.whitening import White
from . import fixed_point
from .corroboration import unless_spectra_agree
from .density_mixtures import Mixtures, evaluate_terms, parameters_of, starting_parameters
from .dependence import dependent_outputs, find_dependence, may_be_chance
from .false_optima import with_sparser_rows
from .mutual_information import CURVATURE_FLOOR, move_unit_rows, unskewed_gaussian_outputs
from .nonlinearities import tanh
from .peak_leaks import without_peak_leaks
from .quasi_newton import Point, QuasiNewton, solve_pairs
from .start import unit_rows, worst_match
from .tones import shared_tones

DENSITIES = "density_weights_", "density_locations_", "density_scales_", "density_shapes_"
_START_TOL = 1e-4
_START_ITERATIONS = 40
_WINDOW = 10  # iterations, over which the gain is compared with `tol`
_RIDGE = 1e-4  # terms that overlap make a Fisher matrix nearly singular
_RESOLUTION = 1e-7
_SAME_OUTPUT = 0.98  # a correlation
_GROSS_LEAK = 0.2  # the sources of real EEG correlate by less, at their peaks too


def separate(
    white: White,
    n_terms: int,
    tol: float,
    max_iter: int,
    random_state: Any,
    earlier_densities: list[np.ndarray],
) -> Solution:
    """Start from FastICA's solution, or an earlier fit's. `per_row` holds the densities."""
    if white.start is not None and earlier_densities[0].shape[1] == n_terms:
        W, start = unit_rows(white.start), parameters_of(*earlier_densities)
    else:
        W = fixed_point.search(white, tanh, _START_TOL, _START_ITERATIONS, random_state).unmixing
        start = starting_parameters(len(W), n_terms)

    def solve(parameters: np.ndarray, done: int = 0, is_free: Any = True) -> Solution:
        likelihood = _Likelihood(white.precise_to(100 * tol), is_free)
        optimiser = QuasiNewton(_move_rows, _RESOLUTION)
        solution = optimiser.minimise(likelihood, parameters, tol, max_iter - done)
        return solution._replace(n_iter=done + solution.n_iter)

    n, fastica, solution = len(W), W, solve(np.hstack([W, start]))
    mixed, turned = find_dependence(white.fast, first := solution.unmixing[:, :n])
    if turned is not None:
        # A density of several modes also fits a sum of discrete sources.
        solution = solve(np.hstack([turned, starting_parameters(n, n_terms)]), solution.n_iter)
    parted = without_peak_leaks(white.fast, W := solution.unmixing[:, :n], _GROSS_LEAK)
    parted = with_sparser_rows(white.fast, fastica, parted)
    if (is_held := (parted != W).any(axis=1, keepdims=True)).any():
        start = np.where(is_held, starting_parameters(n, n_terms), solution.unmixing[:, n:])
        solution = solve(np.hstack([parted, start]), solution.n_iter, ~is_held)
    if turned is not None or is_held.any():
        mixed = dependent_outputs(white.fast, solution.unmixing[:, :n])
    W, mixtures = solution.unmixing[:, :n], Mixtures(solution.unmixing[:, n:])
    came_back = turned is not None and worst_match(W, first) > _SAME_OUTPUT
    if came_back and mixed and may_be_chance(white.fast, W[mixed.rows]):
        mixed = None
    densities = mixtures.weight, mixtures.location, 1 / mixtures.beta, mixtures.shape
    gaussian = unless_spectra_agree(white, W, unskewed_gaussian_outputs(white.fast, W))
    return solution._replace(
        unmixing=W,
        ambiguity=gaussian or mixed or shared_tones(white.fast.project(W)),
        per_row={name: part[..., 0].T for name, part in zip(DENSITIES, densities, strict=True)},
    )


def _move_rows(parameters: np.ndarray, step: np.ndarray) -> np.ndarray:
    n = len(parameters)
    moved = parameters + step
    moved[:, :n] = move_unit_rows(parameters[:, :n], step[:, :n])
    return moved


class _Likelihood:
    """The objective. Its error is the recent gain in likelihood, for each entry of W.

    `is_free` is a column that marks the rows of W that may move.
    """

    def __init__(self, white: Samples, is_free: Any = True) -> None:
        self._white, self._is_free = white, is_free
        self._recent_losses: deque[float] = deque(maxlen=_WINDOW)

    def __call__(self, parameters: np.ndarray) -> Point:
        white, n = self._white, len(parameters)
        W, mixtures = parameters[:, :n], Mixtures(parameters[:, n:])
        log_density, correlation, *means = white.mean(
            _sums, W, *mixtures.arguments, row_size=n * len(mixtures.weight)
        )
        penalty, slope, stiffness = (part / len(white) for part in mixtures.prior())
        loss = penalty - log_density.sum() - np.linalg.slogdet(W)[1]
        noise = 4 * float(np.finfo(white.precision).eps) * (n + np.abs(log_density).sum())

        relative = correlation - np.eye(n)
        relative -= relative.diagonal()[:, None] * (W @ W.T)  # the rows stay of unit length
        slope = slope + mixtures.derivatives(*(mean[..., None] for mean in means))[..., 0]
        gradient = np.hstack([relative * self._is_free, slope])

        # Far from the fit, the model's information is not the data's: damp it by the slope.
        damping = stiffness + _RIDGE + np.abs(slope).max(axis=1, keepdims=True)
        information, score_power = mixtures.information()
        inverses = np.linalg.inv(information + damping[..., None] * np.eye(slope.shape[1]))
        precondition = partial(_precondition, score_power, inverses, self._is_free)

        expected_gain = np.vdot(gradient, precondition(gradient)) / 2
        gain = max(self._recent_losses, default=loss) - loss
        error = max(gain, expected_gain) / n**2
        accept = partial(self._recent_losses.append, loss)  # called once for each step taken
        return Point(loss, noise, gradient, precondition, error, accept)


def _precondition(
    power: np.ndarray, inverses: np.ndarray, is_free: Any, gradient: np.ndarray
) -> np.ndarray:
    """Apply AMICA's Newton step to W, and Fisher scoring to each density."""
    n = len(gradient)
    pairs = solve_pairs(np.outer(power, np.ones(n)), gradient[:, :n], CURVATURE_FLOOR)
    return np.hstack([pairs * is_free, np.vecdot(inverses, gradient[:, None, n:])])


def _sums(
    block: Array, W: Array, offset: Array, location: Array, beta: Array, shape: Array
) -> tuple[Array, ...]:
    xp = namespace(block)
    y = W @ block
    terms = evaluate_terms(y, offset, location, beta, shape)
    score = xp.sum(terms.pull * (beta * shape), axis=0)
    ones = xp.ones_like(y[0, :])
    return (
        row_sums(terms.log_density),
        score @ y.T,
        terms.share @ ones,
        terms.pull @ ones,
        xp.vecdot(terms.pull, terms.standard),
        xp.vecdot(terms.energy, terms.log_square),
    )
