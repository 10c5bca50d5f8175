"""Separate each bin alone and align the results, which also starts the joint models."""

from functools import partial

import numpy as np

from ..._core.base import Ambiguity
from ..start import unit_rows
from .alignment import align, delay_misfit, reorder
from .bins import WhiteBins, few_sweeps
from .source_weights import per_bin

_START_SWEEPS = 6
_CLUSTER_STEPS, _CONCENTRATION = 20, 20
_CLEAR_DELAYS = 0.02
_FAINT = 0.01  # of the loudest output's power


def aligned(bins: WhiteBins, rows: np.ndarray, rule: str = "envelope") -> np.ndarray:
    """Put the rows in the same order in all bins."""
    rows = np.ascontiguousarray(rows)
    return reorder(rows, align(bins.outputs(rows), bins.mixing(rows), rule))


def starting_unmixing(
    bins: WhiteBins, n_sources: int, init: str = "fdica", *, square: bool = False
) -> np.ndarray:
    """Return the microphones themselves, or a quick separation of the principal subspace."""
    if init == "identity":
        unmixing = unit_rows(bins.colouring)
    else:
        unmixing, leading = bins.identity(), bins.leading(n_sources)
        rows = few_sweeps(partial(per_bin, leading), leading.identity(), _START_SWEEPS)
        unmixing[:, :n_sources, :n_sources] = aligned(leading, rows)
    return unmixing if square else unmixing[:, :n_sources]


def cluster_and_align(bins: WhiteBins, n_sources: int) -> tuple[np.ndarray, np.ndarray]:
    """Fit more lines than there are components to each bin, and order them.

    Returns their unit directions as columns, and the power that each takes of every frame.
    """
    n_bins, size, _ = bins.shape
    draws = np.random.default_rng(0).standard_normal((n_bins, n_sources, 2 * size))
    rows = unit_rows(draws.view(complex))
    lengths = bins.products[:, :: size + 1].sum(axis=1)[:, None]
    for _ in range(_CLUSTER_STEPS):
        shares = np.exp(_CONCENTRATION * (bins.gather(bins.powers(rows)) / lengths - 1))
        shares /= shares.sum(axis=1, keepdims=True)
        scatters = bins.covariances(shares / np.sqrt(lengths), slice(None))
        rows = unit_rows(np.vecmat(rows.conj(), scatters @ scatters))
    directions = rows.conj().mT
    outputs = shares * bins.outputs(rows)
    mixing = bins.colouring @ directions
    # Masked outputs have poor envelopes, so the delays order them wherever echoes allow.
    rule = "direction" if delay_misfit(mixing) < _CLEAR_DELAYS else "envelope"
    order = align(outputs, mixing, rule)
    return reorder(directions.mT, order).mT, reorder(shares, order) * lengths / size


def is_steady(bins: WhiteBins, rows: np.ndarray) -> np.ndarray:
    """Say of each output whether its level varies no more than that of Gaussian noise."""
    _, size, n_frames = bins.shape
    rows = unit_rows(rows)
    powers = bins.powers(rows)
    kurtoses = bins.gather(lambda band: np.vecdot(each := powers(band), each) / n_frames)
    # The fit itself raises a Gaussian's 2, the more so the fewer the frames.
    return np.average(kurtoses, 0, _loudness(bins, rows)) < 2.2 + 7 * size / n_frames


def steady_sources(bins: WhiteBins, rows: np.ndarray) -> Ambiguity | None:
    """Name the steady outputs, if there are several that are more than faint noise."""
    powers = (_loudness(bins, unit_rows(rows)) ** 2).sum(axis=0)
    steady = np.flatnonzero(is_steady(bins, rows) & (powers > _FAINT * powers.max()))
    if len(steady) < 2:
        return None
    return Ambiguity(
        steady,
        "their level hardly changes from frame to frame. Use a longer recording or a shorter "
        "frame_length, SquaredCumulantBSS for steady non-Gaussian sources, or LCMV if their "
        "directions are known.",
    )


def _loudness(bins: WhiteBins, rows: np.ndarray) -> np.ndarray:
    return np.linalg.norm(bins.colouring @ rows.conj().mT, axis=1)
