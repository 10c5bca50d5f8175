"""Outputs whose power lies in a few slow cycles, such as random walks.

They have few independent samples, so they correlate by chance, and their histograms and spectra
can favour any mixture of them. Their steps are free of that, and are mixed by the same matrix.
Slow tones are another case: near frequencies mislead the spectra, but not a fixed nonlinearity.
"""

import numpy as np
from scipy import fft, ndimage

from .._core.samples import Array, Samples, namespace, subtract
from .._core.whitening import White, mean_and_covariance
from .dependence import dependent_outputs
from .fixed_point import search
from .identifiability import output_spectra, pair_colour
from .nonlinearities import rational_tanh
from .start import inverse_root, polar, worst_match

_N_WINDOWS = 256
_MOST_CHANCE, _MOST_CHANCE_IF_FRAIL = 0.17, 0.07
_SMOOTH, _DRIFTING = 0.97, 0.995  # correlations of neighbouring samples
_SHARP, _SHARP_IF_SMOOTH = 0.35, 1.2  # negentropies
_TONE = 2.15  # E[y⁴]: 1.5 for a sine, 1.8 for a sawtooth, and 2.25 for the sum of two sines
_DRIFT_BINS, _MOST_DRIFT = 6, 0.1
_AGREEING = 0.98  # a correlation
_TONE_ITERATIONS = 100
_COLOURED, _TIED = 0.2, 0.3  # an output's, and a pair's, correlation at a lag of one
_BEYOND_CHANCE = 3.5  # deviations


def _slow_spectra(white: Samples, W: np.ndarray) -> np.ndarray:
    """Return each output's power at 0, ½, 1, ... cycles to the whole recording."""
    edges = white.window_edges(len(white) / _N_WINDOWS)
    means = W @ white.per_window(edges, _window_sums)[0].T / np.diff(edges)
    return fft.dct(means, norm="ortho") ** 2 / means.shape[1]


def _window_sums(windows: Array, age: Array) -> tuple[Array]:
    return (namespace(windows).sum(windows, axis=2),)


def entangled(
    white: Samples, W: np.ndarray, lag_one: np.ndarray, negentropy: np.ndarray, method: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the slow outputs if any two share too many slow cycles, and those that oscillate."""
    is_smooth = lag_one > _SMOOTH
    # Chance does not make a histogram as sharp as that of a square wave or a heartbeat.
    is_blunt = negentropy < np.where(is_smooth, _SHARP_IF_SMOOTH, _SHARP)
    if len(white) < _N_WINDOWS or np.count_nonzero(is_blunt & (lag_one > 0.5)) < 2:
        return np.empty(0, dtype=int), np.empty(0, dtype=int)
    power = _slow_spectra(white, W)
    smooth = ndimage.uniform_filter1d(power, 5) * is_blunt[:, None]
    # The deviation that these cycles give the correlation of an output with another.
    chance = np.sqrt(smooth @ smooth.T * ~np.eye(len(W), dtype=bool)).max(axis=1)
    # Noise hides the steps from the spectra, and densities alone do not see them.
    is_frail = (method == "noise-corrected") | (method == "density-led") & (lag_one > _DRIFTING)
    most = np.where(is_frail, _MOST_CHANCE_IF_FRAIL, _MOST_CHANCE)
    is_slow = ((chance > most / 3) | is_smooth & is_blunt) & (np.sum(chance > most) > 1)
    oscillates = power[:, :_DRIFT_BINS].sum(axis=1) < _MOST_DRIFT * power.sum(axis=1)
    return np.flatnonzero(is_slow), np.flatnonzero(is_slow & oscillates)


def part_shared_drift(
    white: Samples, W: np.ndarray, lagged: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Look at the two coloured outputs that `lagged`, their covariance at one lag, ties most.

    A drift's histogram can favour its sum with a quick source, and one lag parts those two exactly.
    Return W, and the pair if both are smooth and tied beyond chance.
    """
    is_coloured = lagged.diagonal() > _COLOURED
    ties = np.abs(np.triu(lagged, 1)) * np.outer(is_coloured, is_coloured)
    pair = np.array(np.unravel_index(ties.argmax(), ties.shape))
    if ties.max() < _TIED:
        return W, pair[:0]
    whitener = inverse_root(*np.linalg.eigh(W[pair] @ W[pair].T))
    (quick, slow), axes = np.linalg.eigh(whitener @ lagged[np.ix_(pair, pair)] @ whitener)
    if slow > _SMOOTH and quick < slow / 2:
        parted = W.copy()
        parted[pair] = axes.T @ whitener @ W[pair]
        return parted, pair[:0]
    if lagged.diagonal()[pair].min() < _SMOOTH:  # coloured noise ties such outputs too
        return W, pair[:0]
    cycles = ndimage.uniform_filter1d(_slow_spectra(white, W[pair]), 5)
    chance = cycles[0] @ cycles[1] + pair_colour(output_spectra(white, W[pair]))[0, 1] / len(white)
    return W, pair if ties.max() > _BEYOND_CHANCE * chance**0.5 else pair[:0]


def as_tones(white: Samples, W: np.ndarray) -> np.ndarray | None:
    """Return rows W, or FastICA's in their span if it disagrees. None if they are no tones.

    A wave looks simpler to every learned model once another has cancelled its fundamental.
    """
    basis = polar(W)
    outputs = white.project(basis).stored("float32")
    start = White(outputs, outputs, np.eye(len(W)), np.eye(len(W)))
    rival = search(start, rational_tanh, 1e-5, _TONE_ITERATIONS, None).unmixing @ basis
    parted = W if worst_match(W, rival) > _AGREEING else rival
    are_tones = white.mean(_fourth_powers, parted)[0].max() < _TONE
    return parted if are_tones and dependent_outputs(white, parted) is None else None


def _fourth_powers(block: np.ndarray, W: np.ndarray) -> tuple[np.ndarray]:
    squares = (W @ block) ** 2
    return (np.vecdot(squares, squares),)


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
