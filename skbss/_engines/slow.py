"""Outputs whose power lies in a few slow cycles, such as random walks.

They have few independent samples, so they correlate by chance, and their histograms and spectra
can favour any mixture of them. Their steps are free of that, and are mixed by the same matrix.
"""

import numpy as np
from scipy import fft, ndimage

from .._core.samples import Array, Samples, namespace, subtract
from .._core.whitening import White, mean_and_covariance
from .start import inverse_root

_N_WINDOWS = 256
_FEWEST_SAMPLES = _N_WINDOWS
_MOST_CHANCE, _MOST_CHANCE_IN_NOISE = 0.17, 0.07
_SMOOTH = 0.97  # the correlation of neighbouring samples
_SHARP, _SHARP_IF_SMOOTH = 0.35, 1.2  # negentropies


def _chance_correlations(white: Samples, W: np.ndarray) -> np.ndarray:
    """Return the deviation that their slow cycles give the correlation of each two outputs."""
    edges = white.window_edges(len(white) / _N_WINDOWS)
    means = W @ white.per_window(edges, _window_sums)[0].T / np.diff(edges)
    power = fft.dct(means, norm="ortho") ** 2 / means.shape[1]
    power = ndimage.uniform_filter1d(power, 5)
    return np.sqrt(power @ power.T) * ~np.eye(len(W), dtype=bool)


def _window_sums(windows: Array, age: Array) -> tuple[Array]:
    return (namespace(windows).sum(windows, axis=2),)


def entangled(
    white: Samples, W: np.ndarray, lag_one: np.ndarray, negentropy: np.ndarray, is_noisy: bool
) -> np.ndarray:
    """Return the slow outputs, if any two of them share too many slow cycles."""
    is_smooth = lag_one > _SMOOTH
    # Chance does not make a histogram as sharp as that of a square wave or a heartbeat.
    is_blunt = negentropy < np.where(is_smooth, _SHARP_IF_SMOOTH, _SHARP)
    if len(white) < _FEWEST_SAMPLES or np.count_nonzero(is_blunt & (lag_one > 0.5)) < 2:
        return np.empty(0, dtype=int)
    chance = (_chance_correlations(white, W) * np.outer(is_blunt, is_blunt)).max(axis=1)
    most = _MOST_CHANCE_IN_NOISE if is_noisy else _MOST_CHANCE
    is_slow = (chance > most / 3) | is_smooth & is_blunt
    return np.flatnonzero(is_slow & (chance.max() > most))


def white_steps(white: Samples, W: np.ndarray, rows: np.ndarray) -> tuple[White, np.ndarray]:
    """Whiten the steps of some outputs. Also return the rows that give them from `white`."""
    lengths = white.run_lengths
    steps = Samples(np.diff(white.project(W).stored("float32").values, prepend=np.float32(0)))
    steps = steps.only(np.delete(np.arange(len(white)), np.cumsum(lengths) - lengths))
    mean, covariance = mean_and_covariance(steps)
    # A trace of a quick source is large among the steps. These rows are uncorrelated with those.
    precision = np.linalg.inv(covariance + 1e-12 * np.eye(len(W)))[rows]
    basis = inverse_root(*np.linalg.eigh(precision[:, rows])) @ precision
    exact = steps.map(subtract, mean[:, None]).project(basis)
    return White(exact.cached("float32"), exact, np.eye(len(rows))), basis @ W
