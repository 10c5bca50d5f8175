"""Separate by the models of `structure`, and try another way where those go astray."""

from typing import Any, NamedTuple

import numpy as np

from .._core.base import Ambiguity, Solution
from .._core.whitening import White
from . import learned_density, slow, time_frequency
from .dependence import turn_to_skewness
from .fixed_point import search
from .mutual_information import _near_fastica
from .noisy_likelihood import (
    ROUGH_TOL,
    WARY,
    Trust,
    despite_coloured_noise,
    quietened,
    solve_warily,
)
from .nonlinearities import rational_tanh
from .pieces import Pieces
from .start import coarse_samples, unit_rows
from .structure import JOINT, SHAPE, Models, chance_evidence

_ROUGH_STEPS = 100
_LABOURED_STEPS = 25
_NARROW = 1.5  # a negentropy
_FAR_MOVE = 0.1
_MOST_LOSS = 0.15  # of negentropy, in nats over all the outputs
_COLLAPSE = -1.0  # the log determinant of unit rows
_RHYTHMIC, _QUICK, _ALTERNATING = 0.3, 0.5, -0.15  # correlations of neighbouring samples
_ALIKE = (
    "they look Gaussian, and alike in spectrum and envelope, at this number of samples. SOBI "
    "can separate sources that differ only at long lags. If they are only noise, ignore them "
    "or lower n_components."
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
    negentropy: np.ndarray  # whether or not it was used
    method: str
    is_rhythmic: bool  # led by the densities, and mostly of low frequencies, as EEG and ECG are


def separate(white: White, is_coupled: bool, tol: float, max_iter: int, random_state: Any) -> Found:
    """Alternate between examining the outputs and separating by what was found.

    `is_coupled` says that some sources lead or lag others, as in EEG and ECG. Spectra and
    envelopes then mislead, so they only settle what the densities leave open.
    """
    start = _start(white, random_state)
    models = Models(white, start, is_coupled)
    solution, trust = _solve(models, start, tol, max_iter)
    if not models.shape_leads and _has_strayed(models.pieces, start, solution.unmixing, trust):
        models.lead_by_shape(start)
        solution, trust = _solve(models, start, tol, max_iter)
    if solution.n_iter > _LABOURED_STEPS and models.gains[:, SHAPE].min() > _NARROW:
        # The scores of very narrow densities can lead astray, and any fixed one separates them.
        solution, trust = search(white, rational_tanh, 1e-6, max_iter, random_state), Trust()
        models.lead_by_shape(solution.unmixing)
    rows = models.inseparable(solution.unmixing)
    if len(rows) and solution.converged and not models.shape_leads:
        # A sum of many skewed sources can be too near to Gaussian for its density to be used.
        turned = turn_to_skewness(white.fast, solution.unmixing, rows)
        if learned_density.learn(models.pieces, turned).evidence[rows].max() > chance_evidence(
            len(rows)
        ):
            solution, trust = _solve(models, turned, tol, max_iter)
            rows = models.inseparable(solution.unmixing)
    W = solution.unmixing
    if models.used[:, :JOINT].any() or JOINT not in models.terms:
        W = quietened(W, trust)
    else:
        W = time_frequency.finish(white.fast, models.hop, models.terms[JOINT], trust, W)
    if white.start is None and models.used[:, JOINT].mean() > 0.7:
        W = despite_coloured_noise(models.frames, trust, start, W)
    method = "plain" if trust.noise is None else "noise-corrected"
    found = Found(
        solution._replace(unmixing=W, ambiguity=Ambiguity(rows, _ALIKE) if len(rows) else None),
        models.names(),
        models.gains * models.used,
        models.gains[:, SHAPE],
        "density-led" if models.shape_leads else method,
        models.shape_leads and models.lag_one(W).mean() > _RHYTHMIC,
    )
    return _by_steps(white, found, models.lag_one(W), tol, max_iter, random_state)


def _start(white: White, random_state: Any) -> np.ndarray:
    if white.start is not None:
        return unit_rows(white.start)
    return _near_fastica(coarse_samples(white.fast) or white.fast, random_state)


def _has_strayed(pieces: Pieces, start: np.ndarray, W: np.ndarray, trust: Trust) -> bool:
    """Tell whether the outputs' histograms show them to be plainly more mixed than at the start.

    Spectra can do that to tones of nearly one frequency, whose sum they take for one source.
    """
    if np.abs(W - start).max() < _FAR_MOVE:
        return False
    before, after = (learned_density.negentropies(pieces, rows).sum() for rows in (start, W))
    # Outputs may correlate by chance or through noise, but not to the point of coinciding.
    is_collapsed = trust.noise is None and np.linalg.slogdet(W)[1] < _COLLAPSE
    return bool(after < before - _MOST_LOSS or is_collapsed)


def _by_steps(
    white: White, found: Found, lag_one: np.ndarray, tol: float, max_iter: int, random_state: Any
) -> Found:
    """Separate any outputs that share slow cycles again by their steps, or else doubt them."""
    solution, W = found.solution, found.solution.unmixing.copy()
    is_noisy = found.method == "noise-corrected"
    if not len(rows := slow.entangled(white.fast, W, lag_one, found.negentropy, is_noisy)):
        return found
    steps, basis = slow.white_steps(white.fast, W, rows)
    start = _start(steps, random_state)
    models = Models(steps, start, is_coupled=False)
    inner = _solve(models, start, tol, max_iter)[0]
    doubted = np.empty(0, int) if solution.ambiguity is None else solution.ambiguity.rows
    # The steps of sensor noise alternate, and drown those of the sources.
    if not inner.converged or models.lag_one(inner.unmixing).min() < _ALTERNATING:
        doubt = Ambiguity(np.union1d(doubted, rows), _TOO_SLOW)
        return found._replace(solution=solution.doubting(doubt))
    W[rows] = unit_rows(inner.unmixing @ basis)
    # Quick outputs hardly correlate with slow ones, and a failed first search may have missed that.
    quick = np.setdiff1d(np.flatnonzero(lag_one < _QUICK), rows)
    W[quick] = unit_rows(W[quick] - W[quick] @ np.linalg.pinv(W[rows]) @ W[rows])
    doubted, alike = np.setdiff1d(doubted, rows), rows[models.inseparable(inner.unmixing)]
    ambiguity = Ambiguity(doubted, _ALIKE) if len(doubted) > 1 else None
    solution = solution._replace(
        unmixing=W,
        converged=solution.converged or len(rows) + len(quick) == len(W),
        ambiguity=Ambiguity(np.union1d(doubted, alike), _TOO_SLOW) if len(alike) else ambiguity,
    )
    return found._replace(solution=solution, method="differenced")


def _solve(models: Models, W: np.ndarray, tol: float, max_iter: int) -> tuple[Solution, Trust]:
    if models.shape_leads:
        return models.solve(WARY, W, tol, max_iter), WARY
    W = models.solve(WARY, W, ROUGH_TOL, min(max_iter, _ROUGH_STEPS)).unmixing
    return solve_warily(models.solve, models.frames, W, tol, max_iter)
