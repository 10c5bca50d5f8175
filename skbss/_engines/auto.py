"""Separate by the models of `structure`, and try another way where those go astray."""

from typing import Any, NamedTuple

import numpy as np

from .._core.base import Ambiguity, Solution
from .._core.samples import Samples, subtract
from .._core.whitening import White, mean_and_covariance
from . import learned_density, slow, time_frequency
from .dependence import find_dependence, more_skewed, turn_to_skewness
from .false_optima import has_strayed, independence, sharper_turn, with_sparser_rows
from .fixed_point import search
from .jumps import part_jumps
from .mutual_information import near_fastica
from .noisy_likelihood import (
    ROUGH_TOL,
    WARY,
    Trust,
    despite_coloured_noise,
    quietened,
    solve_warily,
)
from .nonlinearities import rational_tanh
from .peak_leaks import without_peak_leaks
from .start import coarse_samples, inverse_root, unit_rows
from .structure import JOINT, SHAPE, Models, chance_evidence
from .tones import part_tones

_ROUGH_STEPS = 100
_N_STRETCHES = 16
_LABOURED_STEPS = 25
_DISCRETE, _NARROW = 0.3, 1.5  # negentropies
_ALTERNATING, _RHYTHMIC, _QUICK, _SMOOTH = -0.15, 0.3, 0.5, 0.9  # correlations at a lag of one
_ALIKE = (
    "they look Gaussian, and alike in spectrum and envelope, at this number of samples. SOBI "
    "can separate sources that differ only at long lags. If they are only noise, ignore them "
    "or lower n_components."
)
_TIED = (
    "they stay correlated from one sample to the next, as sensor noise can leave smooth sources. "
    "FastICA or ERBM may separate them."
)
_TOO_SLOW = (
    "their power lies in the same few slow cycles, which correlate by chance, and their steps "
    "look Gaussian or are lost in noise. Record for longer, or high-pass X if they are only "
    "drift."
)


class Found(NamedTuple):
    """What `separate` returns."""

    solution: Solution
    names: np.ndarray  # of each output's main kind of structure
    gains: np.ndarray  # (n, len(KINDS)), in nats a sample; 0 for a kind that was not used
    method: str
    is_rhythmic: bool  # led by the densities, and mostly of low frequencies, as EEG and ECG are


def separate(white: White, is_coupled: bool, tol: float, max_iter: int, random_state: Any) -> Found:
    """Alternate between examining the outputs and separating by what was found.

    `is_coupled` says that some sources lead or lag others, as in EEG and ECG. Spectra and
    envelopes then mislead, so they only settle what the densities leave open.
    """
    fit = _Fit(white, is_coupled, tol, max_iter, random_state)
    alike = fit.leave_false_optima()
    W, models = fit.finished(), fit.models
    ambiguity = Ambiguity(alike, _ALIKE) if len(alike) else None
    if not is_coupled:
        W = without_peak_leaks(white.fast, W)
        W, tied = slow.part_shared_drift(white.fast, W, models.lag_one_matrix(W))
        ambiguity = ambiguity or (Ambiguity(tied, _TIED) if len(tied) else None)
    solution = Solution(W, min(fit.n_iter, max_iter), fit.solution.converged, ambiguity)
    lag_one, is_noisy = models.lag_one(W), fit.trust.noise is not None
    method = "density-led" if models.shape_leads else "noise-corrected" if is_noisy else "plain"
    rows, tones = slow.entangled(white.fast, W, lag_one, models.gains[:, SHAPE], method)
    # Where drifts share cycles, any tones among them have to be parted by their steps too.
    no_drifts = len(tones) >= max(len(rows) - 1, 1)
    if no_drifts and (parted := slow.as_tones(white.fast, W[tones])) is not None:
        W[tones], rows = parted, np.setdiff1d(rows, tones)
    # Under noise the innovations go unused, but the steps of smooth sources may do in their place.
    rows = np.union1d(rows, alike[models.by_innovations[alike] & (lag_one[alike] > _SMOOTH)])
    if len(rows) > 1:
        steps, basis = slow.white_steps(white.fast, W, rows)
        inner = _Fit(steps, False, tol, max_iter, random_state)
        solution, method = _by_steps(solution, method, rows, lag_one, inner, basis)
    is_rhythmic = models.shape_leads and lag_one.mean() > _RHYTHMIC
    jumped = part_jumps(white.fast, solution, models.lag_one(solution.unmixing))
    solution, has_tones = part_tones(white.fast, jumped or solution)
    if jumped or has_tones:
        method = "spectrum-led" if has_tones else "differenced"
        models = Models(white, unit_rows(solution.unmixing), is_coupled=False)
    return Found(solution, models.names(), models.gains * models.used, method, is_rhythmic)


class _Fit:
    """The models of some white samples, and the latest solution by them."""

    def __init__(
        self, white: White, is_coupled: bool, tol: float, max_iter: int, random_state: Any
    ) -> None:
        self._white, self._random_state = white, random_state
        self._tol, self._max_iter = tol, max_iter
        if white.start is not None:
            self._start = W = unit_rows(white.start)
        else:
            self._start = near_fastica(coarse_samples(white.fast) or white.fast, random_state)
            W = self._start if is_coupled else _approach(white.fast, self._start, max_iter)
        self.models, self.n_iter = Models(white, W, is_coupled), 0
        self._solve(W)

    def _solve(self, W: np.ndarray) -> None:
        models, tol, max_iter = self.models, self._tol, self._max_iter
        if not models.shape_leads:
            W, n_iter, *_ = models.solve(WARY, W, ROUGH_TOL, min(max_iter, _ROUGH_STEPS))
            self.solution, self.trust = solve_warily(models.solve, models.frames, W, tol, max_iter)
            self.n_iter += n_iter + self.solution.n_iter
        if models.shape_leads or models.is_taken_for_noise(self.solution.unmixing, self.trust):
            self.solution, self.trust = models.solve(WARY, W, tol, max_iter), WARY
            self.n_iter += self.solution.n_iter

    def leave_false_optima(self) -> np.ndarray:
        """Solve again where the outputs are still mixed. Return those that nothing tells apart."""
        white, models = self._white, self.models
        if not models.shape_leads and has_strayed(
            models.pieces, self._start, self.solution.unmixing, self.trust.noise
        ):
            models.lead_by_shape(self._start)
            self._solve(self._start)
        if self.solution.n_iter > _LABOURED_STEPS and models.gains[:, SHAPE].min() > _NARROW:
            # The scores of very narrow densities can lead astray, and any fixed one separates them.
            self.solution = search(white, rational_tanh, 1e-6, self._max_iter, self._random_state)
            self.trust = Trust()
            models.lead_by_shape(self.solution.unmixing)
        elif (turned := sharper_turn(white.fast, self.solution.unmixing)) is not None:
            self._solve(turned)
        if len(narrow := np.flatnonzero(models.gains[:, SHAPE] > _NARROW)) > 1:
            # Sums of a few discrete sources are narrow too, so no gradient leads away from them.
            W = self.solution.unmixing.copy()
            if (turned := find_dependence(white.fast, W[narrow])[1]) is not None:
                W[narrow] = turned
                self._solve(W)
        self._try_skewed_lattice()
        rows = self.inseparable()
        if len(rows) and self.solution.converged and not models.shape_leads:
            # A sum of many skewed sources can be too near to Gaussian for its density to be used.
            turned = turn_to_skewness(white.fast, self.solution.unmixing, rows)
            evidence = learned_density.learn(models.pieces, turned[rows]).evidence
            if evidence.max() > chance_evidence(len(rows)):
                self._solve(turned)
                rows = self.inseparable()
        return rows

    def _try_skewed_lattice(self) -> None:
        """Start again from the most skewed outputs: counts have an optimum at each simple ratio."""
        models, W = self.models, self.solution.unmixing
        rows = np.flatnonzero(np.abs(models.lag_one(W)) < _RHYTHMIC)
        if len(rows) < 2 or models.gains[rows, SHAPE].max() < _DISCRETE:
            return
        if (turned := more_skewed(self._white.fast, W, rows)) is not None:
            self._solve(turned)
            if independence(models.pieces, self.solution.unmixing) < independence(models.pieces, W):
                self._solve(W)

    def inseparable(self) -> np.ndarray:
        """Return the outputs that no kind of structure tells from some other."""
        return self.models.inseparable(self.solution.unmixing, self.trust)

    def finished(self) -> np.ndarray:
        """Return the unmixing, refined on finer frames or else made to let less noise through."""
        white, models, W = self._white, self.models, self.solution.unmixing
        if models.used[:, :JOINT].any() or JOINT not in models.terms:
            W = W if models.rules_out_noise(W, self.trust) else quietened(W, self.trust)
        else:
            W = time_frequency.finish(white.fast, models.hop, models.terms[JOINT], self.trust, W)
        if white.start is None and models.used[:, JOINT].mean() > 0.7:
            W = despite_coloured_noise(models.frames, self.trust, self._start, W)
        return with_sparser_rows(white.fast, self._start, W)


def _approach(white: Samples, W: np.ndarray, max_iter: int) -> np.ndarray:
    """Get near the solution on some stretches of a long recording."""
    length = max(20_000, 300 * len(W)) // _N_STRETCHES
    if len(white) < 5 * _N_STRETCHES * length:
        return W
    starts = np.linspace(0, len(white) - length, _N_STRETCHES).astype(int)
    some = white.only((starts[:, None] + np.arange(length)).ravel()).stored("float32")
    mean, covariance = mean_and_covariance(some)
    variances, axes = np.linalg.eigh(covariance)
    if variances[0] < 0.1:  # they missed a source that is rarely active
        return W
    whitener = inverse_root(variances, axes)
    some = some.map(subtract, mean[:, None]).project(whitener).stored("float32")
    W = unit_rows(W @ np.linalg.inv(whitener))
    models = Models(White(some, some, np.eye(len(W))), W, is_coupled=False)
    return unit_rows(models.solve(WARY, W, ROUGH_TOL, min(max_iter, _ROUGH_STEPS))[0] @ whitener)


def _by_steps(
    solution: Solution,
    method: str,
    rows: np.ndarray,
    lag_one: np.ndarray,
    steps: _Fit,
    basis: np.ndarray,
) -> tuple[Solution, str]:
    """Replace `rows` by the fit to their steps, which `basis` gives, or else doubt them."""
    doubted = np.empty(0, int) if solution.ambiguity is None else solution.ambiguity.rows
    inner, W = steps.solution.unmixing, solution.unmixing.copy()
    # The steps of sensor noise alternate, and drown those of the sources.
    if not steps.solution.converged or steps.models.lag_one(inner).min() < _ALTERNATING:
        return solution.doubting(Ambiguity(np.union1d(doubted, rows), _TOO_SLOW)), method
    W[rows] = unit_rows(inner @ basis)
    # Quick outputs hardly correlate with slow ones, and a failed first search may have missed that.
    quick = np.setdiff1d(np.flatnonzero(lag_one < _QUICK), rows)
    W[quick] = unit_rows(W[quick] - W[quick] @ np.linalg.pinv(W[rows]) @ W[rows])
    doubted, alike = np.setdiff1d(doubted, rows), rows[steps.inseparable()]
    ambiguity = Ambiguity(doubted, _ALIKE) if len(doubted) > 1 else None
    solution = solution._replace(
        unmixing=W,
        converged=solution.converged or len(rows) + len(quick) == len(W),
        ambiguity=Ambiguity(np.union1d(doubted, alike), _TOO_SLOW) if len(alike) else ambiguity,
    )
    return solution, "differenced"
