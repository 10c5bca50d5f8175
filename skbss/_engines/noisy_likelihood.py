"""Solve E[ψ_i(y_i) y_j] = 0 for scores that trust quiet cells, with or without sensor noise.

Such scores are far more accurate than a fixed nonlinearity while the model holds. When it does
not, they separate whatever fills the quiet cells: the noise. Two things prevent that.

- Gaussian noise of covariance N adds exactly E[ψ′_i] N_ij to each equation (Stein's lemma), so
  that is subtracted.
- A floor under the variances limits the trust. A solution stands only if it also satisfies the
  equations of a much higher floor, to within their sampling error.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.base import Solution
from .._core.progress import report_step
from .local_variance import misfit, quiet_covariance
from .mutual_information import CURVATURE_FLOOR, move_unit_rows
from .pieces import Pieces
from .quasi_newton import Point, QuasiNewton, solve_pairs
from .start import unit_rows
from .terms import Terms

_LEAST_FLOOR = 1e-8
_CHECK_FLOOR = 1e-3
_NOISE_MARGIN = 3.0  # the floor, in units of an output's noise
_MOST_NOISE = 0.75  # of a direction's variance; beyond it, the mixing's inverse is out of reach
_DROWNING = 0.6
_LONG = 20_000  # samples, for FastICA to be reliable on sounds
_STRONG_NOISE = 0.25
_PLAIN_CORRELATION = 0.2
_PLAIN_STEPS = 8
_LONGEST_STEP = 0.3
_TRIAL_STEPS = 25
_TRIAL_TOL = 2e-3
ROUGH_TOL = 2e-2


class Trust(NamedTuple):
    """How far the quiet cells are believed."""

    floor: float = 0.0
    noise: np.ndarray | None = None  # its covariance in the white channels

    def floors(self, W: np.ndarray) -> np.ndarray:
        """Return the variance floor of each output."""
        return self.floor + _LEAST_FLOOR + _NOISE_MARGIN * self.output_noise(W).diagonal()

    def output_noise(self, W: np.ndarray) -> np.ndarray:
        """Return the covariance of the noise in the outputs."""
        return np.zeros(W.shape) if self.noise is None else W @ self.noise @ W.T


Model = Callable[[np.ndarray, np.ndarray], Terms]
"""Evaluates scores at unit rows W, given a variance floor for each row."""

Solver = Callable[[Trust, np.ndarray, float, int], Solution]
"""`descend` with its model given, or anything that also refits the model on the way."""

WARY = Trust(0.1)


def descend(model: Model, trust: Trust, W: np.ndarray, tol: float, max_iter: int) -> Solution:
    """Step until each equation is within `tol` of its deviation in one sample.

    Plain Newton steps are the quickest where the model holds. Elsewhere they crawl or cycle, and
    quasi-Newton takes over.
    """
    evaluate, last = partial(_point, model, trust), np.inf
    for n_iter in range(1, min(max_iter, _PLAIN_STEPS) + 1):
        point = evaluate(W)
        report_step(point.error)
        step = point.precondition(-point.gradient)
        size = np.abs(step).max()
        if point.error <= tol:
            return Solution(move_unit_rows(W, step) if size < _LONGEST_STEP / 3 else W, n_iter)
        if point.error > 1.5 * last:
            break
        W, last = move_unit_rows(W, step / max(size / _LONGEST_STEP, 1)), point.error
    if n_iter == max_iter:
        return Solution(W, n_iter, converged=False)
    minimiser = QuasiNewton(move_unit_rows, resolution=tol / 1000)
    rest = minimiser.minimise(evaluate, W, tol, max_iter - n_iter)
    return rest._replace(n_iter=n_iter + rest.n_iter)


def _point(model: Model, trust: Trust, W: np.ndarray) -> Point:
    correlation, curvature, slope = model(W, trust.floors(W))
    if trust.noise is not None and trust.floor < 1:
        # The floors shrink each score, by less than the noise does. Scaling it back loses nothing.
        scale = np.maximum(correlation.diagonal(), 1e-12)[:, None]
        correlation, curvature, slope = correlation / scale, curvature / scale, slope / scale[:, 0]
    # Adding a multiple of y to make E[ψ y] = 1 keeps this a gradient, which a poor fit needs.
    linear = 1 - correlation.diagonal()[:, None]
    correlation, curvature = correlation + linear * (W @ W.T), curvature + linear
    slope = slope + linear[:, 0]
    if trust.noise is not None:
        noise = trust.output_noise(W)
        # Noise blurs a density. One that is too sharp for this much holds a steady source instead.
        slope = slope * np.clip((1 - slope * noise.diagonal()) / 0.2, 0, 1)
        correlation = correlation - slope[:, None] * noise
        curvature = np.maximum(curvature - slope[:, None] * noise.diagonal(), curvature / 5)
        signal = np.maximum(correlation.diagonal(), 0.05)[:, None]
        correlation, curvature = correlation / signal, curvature / signal
    np.fill_diagonal(correlation, 0)
    curvature = np.maximum(curvature, 0.1)
    precondition = partial(solve_pairs, curvature, floor=CURVATURE_FLOOR)
    error = (np.abs(correlation) / np.sqrt(curvature)).max()
    # With the noise subtracted there is no loss, so steps are judged by their slopes alone.
    return Point(0.0, np.inf, correlation, precondition, error)


def solve_warily(
    solve: Solver, frames: Pieces, start: np.ndarray, tol: float, max_iter: int
) -> tuple[Solution, Trust]:
    """Go from a `start` found under `WARY` to the boldest solution that louder cells agree with."""
    shares, axes = np.linalg.eigh(quiet_covariance(frames))
    careful = Trust(0.0, axes * np.clip(shares, 0, _MOST_NOISE) @ axes.T)
    n_iter = 0

    def run(trust: Trust, W: np.ndarray, tol: float, most: int) -> Solution:
        nonlocal n_iter
        solution = solve(trust, W, tol, int(np.clip(max_iter - n_iter, 1, most)))
        n_iter += solution.n_iter
        return solution

    def holds(trust: Trust, W: np.ndarray) -> bool:
        floors = careful.floors(W) + max(30 * trust.floor, _CHECK_FLOOR)
        return misfit(frames, W, floors, careful.output_noise(W)) < 2.5 + 12 / len(W)

    trust, trial_tol, solution = Trust(), max(tol, _TRIAL_TOL), None
    if not _is_correlated(careful.output_noise(start)):
        # Falling straight to the lowest floor can end in a false optimum.
        halfway = run(Trust(1e-3), start, ROUGH_TOL, 1).unmixing
        solution = run(trust, halfway, trial_tol, _TRIAL_STEPS)
        # A short recording has too few stretches for `holds` to notice even that.
        if np.abs(solution.unmixing - halfway).max() > _LONGEST_STEP / 2:
            solution = None
    if solution is None or not holds(trust, solution.unmixing):
        trust = careful._replace(floor=1.0)
        solution = run(trust, start, trial_tol, _TRIAL_STEPS)
        # Noise that is only partly subtracted would be taken for a source at any lower floor.
        for bolder in (careful._replace(floor=3e-2), careful) if shares[-1] < _MOST_NOISE else ():
            found = run(bolder, solution.unmixing, trial_tol, _TRIAL_STEPS)
            if not holds(bolder, found.unmixing):
                break
            trust, solution = bolder, found
        if not solution.converged:
            solution = run(trust, solution.unmixing, trial_tol, 3 * _TRIAL_STEPS)
        if not solution.converged:
            trust = Trust(1.0)  # what fills the quiet cells does not behave like noise
    if tol < trial_tol or not solution.converged:
        solution = run(trust, solution.unmixing, tol, max_iter)
    return solution._replace(n_iter=min(n_iter, max_iter)), trust


def despite_coloured_noise(
    frames: Pieces, trust: Trust, start: np.ndarray, W: np.ndarray
) -> np.ndarray:
    """Return to FastICA's `start` if coloured noise fills a direction of a long mixture of sounds.

    Such noise is not subtracted, as its quiet bands hide it, and W then holds it as a source.
    """
    is_clean = trust.noise is None and not trust.floor
    if is_clean or len(W) < 3 or frames.n_cells < _LONG or np.abs(W - start).max() < _LONGEST_STEP:
        return W
    shares, axes = np.linalg.eigh(quiet_covariance(frames, per_bin=True))
    seen = axes[:, -1] @ quiet_covariance(frames) @ axes[:, -1]
    # Two steady directions may be two Gaussian sources, which FastICA leaves mixed.
    if not shares[-2] < _DROWNING < shares[-1] or seen > shares[-1] / 4:
        return W
    return quietened(start, Trust(0.0, axes * np.clip(shares, 0, 0.95) @ axes.T))


def _is_correlated(noise: np.ndarray) -> bool:
    """Tell whether the quiet cells plainly hold something other than the sources."""
    deviations = np.sqrt(noise.diagonal() + 1e-30)
    sizes = np.abs(noise / deviations / deviations[:, None])[~np.eye(len(noise), dtype=bool)]
    return len(noise) > 2 and bool(np.median(sizes) > _PLAIN_CORRELATION)


def quietened(W: np.ndarray, trust: Trust) -> np.ndarray:
    """Move from the inverse of the mixing towards the Wiener filter, where the noise is strong.

    The inverse amplifies noise along the mixing's weak directions. The Wiener filter lets a little
    of the other sources through instead, which pays only where much noise is at stake.
    """
    if trust.noise is None:
        return W
    shares, axes = np.linalg.eigh(trust.noise)
    gains = 1 - shares * shares**4 / (shares**4 + _STRONG_NOISE**4)
    return unit_rows(W @ (axes * gains) @ axes.T)
