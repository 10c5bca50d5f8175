"""Separate Gaussian sources whose variance varies over time and frequency."""

from functools import partial
from typing import Any

import numpy as np

from .._core.base import Ambiguity, Solution
from .._core.samples import Samples
from .._core.whitening import White
from .fixed_point import approach
from .local_variance import choose_hop, time_frequency, time_frequency_finely
from .noisy_likelihood import (
    ROUGH_TOL,
    WARY,
    Trust,
    descend,
    despite_coloured_noise,
    quietened,
    solve_warily,
)
from .nonlinearities import rational_tanh
from .pieces import Pieces, cut, excerpts
from .start import coarse_samples, starting_rotation, unit_rows
from .terms import Terms
from .tones import part_tones

_ROUGH_STEPS = 30
_FEWEST_FINE_FRAMES = 16
_LEAST_FINE_CONTRAST = 3.0


def separate(
    white: White, hop: int | None, tol: float, max_iter: int, random_state: Any
) -> tuple[Solution, int]:
    """Return the solution, and the hop that it used."""
    samples = white.fast
    if white.start is None:
        coarse = coarse_samples(samples) or samples
        W = approach(coarse, rational_tanh, starting_rotation(coarse, random_state))
    else:
        W = unit_rows(white.start)
    start, hop = W, hop or choose_hop(samples, W)
    frames = cut(samples, hop).transformed()
    model = _Remembering(frames)
    some = excerpts(samples, hop, 8, max(12_000, 500 * len(W), 64 * hop))
    rough = model if 2 * some.n_cells > len(samples) else _Remembering(some.transformed())
    W = descend(rough, WARY, W, ROUGH_TOL, min(max_iter, _ROUGH_STEPS)).unmixing
    solution, trust = solve_warily(partial(descend, model), frames, W, tol, max_iter)
    (rows,) = np.nonzero(model.last.alike(frames.n_cells).any(axis=1))
    reason = (
        "their power varies alike over time and frequency, or too little. EFICA can separate "
        "steady non-Gaussian sources, and AutoICA tries every kind of structure. If they are only "
        "noise, ignore them or lower n_components."
    )
    W = finish(samples, hop, model.last, trust, solution.unmixing)
    if white.start is None:
        W = despite_coloured_noise(frames, trust, start, W)
    ambiguity = Ambiguity(rows, reason) if len(rows) else None
    return part_tones(samples, solution._replace(unmixing=W, ambiguity=ambiguity))[0], hop


class _Remembering:
    """The model, with the terms of its latest evaluation."""

    last: Terms

    def __init__(self, frames: Pieces) -> None:
        self._frames = frames

    def __call__(self, W: np.ndarray, floors: np.ndarray) -> Terms:
        self.last = time_frequency(self._frames, W, floors)
        return self.last


def finish(white: Samples, hop: int, terms: Terms, trust: Trust, W: np.ndarray) -> np.ndarray:
    """Take one step on finer frames if the solution is clean and clear, or else curb the noise."""
    pieces = cut(white, hop, lapped=True)
    long = Pieces([block for block in pieces.blocks if block.shape[2] >= _FEWEST_FINE_FRAMES])
    # One step reaches the solution only where the curvature is high.
    is_clear = ((terms.contrast() > _LEAST_FINE_CONTRAST) | np.eye(len(W), dtype=bool)).all()
    if trust.noise is None and is_clear and long.n_cells > 0.9 * pieces.n_cells:
        return descend(partial(time_frequency_finely, long), trust, W, 0, 1).unmixing
    return quietened(W, trust)
