"""Find the few rows that no source accounts for, so that a fit can do without them."""

import numpy as np

from .._core.glitches import find_glitches
from .._core.samples import Array, Samples, namespace
from .._core.validation import refuse_non_finite
from .._core.whitening import fit_whitening, sorted_probe

_FEWEST_ROWS = 500  # to know how far the signal itself reaches
_USUAL_SHARE = 0.998
_GAP = 4.0
_MANY_SPIKES = 20
_ROUNDS = 3  # a large glitch hides a smaller one


def without_outliers(raw: Samples) -> tuple[Samples, np.ndarray]:
    """Mask the glitches. Also return their numbers in the user's array."""
    left_out = np.empty(0, dtype=int)
    for _ in range(_ROUNDS):
        probe = sorted_probe(raw)
        numbers = np.arange(len(raw)) if raw.rows is None else raw.rows
        # A glitch takes over the covariance, so the grossest are found channel by channel.
        positions = np.searchsorted(numbers, find_glitches(raw, probe))
        if not len(positions):
            positions = _far_out(raw, probe)
        if not len(positions):
            break
        refuse_non_finite(raw.take(positions))
        if _is_a_source(raw, probe, positions):
            break
        left_out = np.union1d(left_out, numbers[positions])
        keep, runs = np.zeros(raw.values.shape[1], bool), np.zeros(raw.values.shape[1], int)
        keep[np.delete(numbers, positions)] = True
        runs[numbers] = np.repeat(np.arange(len(raw.run_lengths)), raw.run_lengths)
        raw = Samples.of(raw.values.T, keep, runs)
    return raw, left_out


def _far_out(raw: Samples, probe: np.ndarray) -> np.ndarray:
    """Find rows whose length, once white, is several times that of almost every other.

    This also finds a glitch that is modest in its channel but huge along a weak direction.
    """
    if len(raw) < max(_FEWEST_ROWS, raw.n_channels):
        return np.empty(0, dtype=int)
    whitening = fit_whitening(raw, probe)
    white = whitening.apply(raw, len(whitening.matrix))
    (energy,) = white.map(_energy, n_channels=1).stored("float32").to_numpy()
    return np.flatnonzero(energy > _GAP**2 * np.quantile(energy, _USUAL_SHARE))


def _energy(block: Array) -> Array:
    return namespace(block).sum(block * block, axis=0, keepdims=True)


def _is_a_source(raw: Samples, probe: np.ndarray, positions: np.ndarray) -> bool:
    """Tell whether these are many spikes that share one pattern over several channels."""
    if np.count_nonzero(np.diff(positions) > 1) + 1 < _MANY_SPIKES:
        return False
    median = probe[:, probe.shape[1] // 2, None]
    spread = probe[:, -1:] - probe[:, :1]
    spikes = (raw.take(positions).to_numpy() - median) / np.where(spread > 0, spread, np.inf)
    shapes = spikes / (np.linalg.norm(spikes, axis=0) + 1e-300)
    patterns, sizes, _ = np.linalg.svd(shapes, full_matrices=False)
    return bool(sizes[0] ** 2 > 0.9 * len(positions) and np.abs(patterns[:, 0]).max() < 0.99)
