"""Parra and Spence's constraint: causal filters of limited length, and unit direct paths."""

import numpy as np
from scipy import fft
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import linear_sum_assignment, linprog

from .cross_power import RowUpdate
from .filtering import loaded

_LOADING = 1e-5
_SAMPLES_PER_NEPER = 2  # how much earlier a microphone must be to make up for being fainter


def seat_sources(gains: np.ndarray, delays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each source a microphone, and delay the channels so that it reaches that one first.

    The arguments are (n_channels, n_sources). Without this, causal filters cannot separate
    sources that stand on one side of the array.
    """
    n_channels, n_sources = delays.shape
    lateness = delays - _SAMPLES_PER_NEPER * np.log(np.abs(gains) + 1e-9)
    own = linear_sum_assignment(lateness.T)[1]
    sources, others = np.nonzero(np.arange(n_channels) != own[:, None])
    unit = np.eye(n_channels + 1)  # the unknowns: each channel's delay, and the smallest lead
    found = linprog(
        np.append(np.full(n_channels, 1e-3), -1),
        unit[own[sources]] - unit[others] + unit[-1],
        delays[others, sources] - delays[own[sources], sources],
        bounds=[(0, None)] * n_channels + [(None, None if n_sources > 1 else 0)],
    )
    return own, np.round(found.x[:-1]).astype(int)  # a fraction would spread every filter


def limited_rows(own: np.ndarray, frame_length: int, filter_length: int) -> RowUpdate:
    """Make the update that passes channel ``own[i]`` as it is, and filters the others."""
    lags = np.arange(filter_length)

    def update(i: int, form: np.ndarray, _: np.ndarray) -> np.ndarray:
        # Summed over the bins, the form is a block Toeplitz matrix on the taps.
        correlations = fft.irfft(loaded(form, _LOADING).conj(), frame_length, axis=0)
        free = np.delete(np.arange(form.shape[1]), own[i])
        system = correlations[:, free[:, None], free][lags[:, None] - lags].swapaxes(1, 2)
        target = correlations[:filter_length, free, own[i]]
        system = system.reshape(target.size, target.size)
        system.flat[:: target.size + 1] += 1e-10 * system.diagonal().max()
        taps = np.zeros((filter_length, form.shape[1]))
        taps[0, own[i]] = 1
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        taps[:, free] = -cho_solve(factor, target.ravel(), check_finite=False).reshape(target.shape)
        return fft.rfft(taps, frame_length, axis=0).conj()[..., None]

    return update
