"""The beam pattern of a convolutive estimator."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..convolutive import beam_response
from ._axes import axes_or_new

_RANGE_DB = (-30, 10)


def plot_beam_pattern(
    estimator: Any,
    component: int = 0,
    *,
    directions: ArrayLike | None = None,
    mic_positions: ArrayLike | None = None,
    sfreq: float | None = None,
    speed_of_sound: float | None = None,
    ax: Any = None,
) -> Any:
    """Draw one output's gain for plane waves, over azimuth and frequency.

    A cancelled source shows as a dark upright line. The curved ones are its aliases.

    Parameters
    ----------
    estimator : convolutive estimator or array-like of shape (n_frequencies, n_outputs, n_channels)
        A fitted estimator, or filters as for :func:`~skbss.convolutive.beam_response`.
    component : int, default=0
        The output to draw.
    directions : array-like of shape (n_directions,), default=None
        Azimuths in degrees, anticlockwise from +x. None gives all that the array tells apart.
    mic_positions : array-like, default=None
        In metres. None takes the estimator's.
    sfreq : float, default=None
        The sample rate in Hz. None takes the estimator's.
    speed_of_sound : float, default=None
        In metres a second. None takes the estimator's, or 343.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a figure, with a colour bar.

    Returns
    -------
    matplotlib.collections.QuadMesh
        The gains in dB, coloured from -30 to 10.
    """
    if directions is not None and np.ndim(directions) != 1:
        raise ValueError("directions must be a sequence of azimuths, for the horizontal axis.")
    gains, frequencies, azimuths = beam_response(
        estimator,
        directions,
        mic_positions=mic_positions,
        sfreq=sfreq,
        speed_of_sound=speed_of_sound,
    )
    if component not in range(-gains.shape[1], gains.shape[1]):
        raise ValueError(f"component must be an index below {gains.shape[1]}, not {component!r}.")
    order = np.argsort(azimuths)
    decibels = 20 * np.log10(np.maximum(np.abs(gains[:, int(component), order]), 1e-10))
    axes = axes_or_new(ax)
    mesh = axes.pcolormesh(azimuths[order], frequencies, decibels, clim=_RANGE_DB, rasterized=True)
    axes.set(xlabel="azimuth (°)", ylabel="frequency (Hz)")
    if ax is None:
        axes.figure.colorbar(mesh, ax=axes, label="gain (dB)")
    return mesh
