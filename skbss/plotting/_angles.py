"""The directions of panned sources, as two channels show them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..transforms import mdct
from ._axes import axes_or_new
from ._checks import checked_signals
from ._labels import VERBATIM

_MOST_POINTS = 10_000
_N_BINS = 180


def plot_scatter(
    X: ArrayLike, estimator: Any = None, *, channels: tuple[int, int] = (0, 1), ax: Any = None
) -> tuple[Any, list]:
    """Plot the MDCT coefficients of one channel against another's. Each source draws a line.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels)
        The mixture. Its 10,000 largest coefficients are drawn.
    estimator : fitted estimator, default=None
        Its `mixing_` is drawn as lines, and its `frame_length_` is used in place of 1024.
    channels : pair of int, default=(0, 1)
        The columns of `X` on the horizontal and the vertical axis.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    points : matplotlib.collections.PathCollection
        The coefficients.
    lines : list of matplotlib.lines.Line2D
        One for each component of `estimator`.

    Examples
    --------
    >>> from skbss.datasets import load_speech
    >>> X = load_speech().data @ [[1.0, 0.2], [0.7, 0.7], [0.1, 1.0]]
    >>> points, lines = plot_scatter(X)
    """
    points, angles, names = _coefficients(X, estimator, channels)
    lengths = np.hypot(*points.T)
    shown = np.argpartition(-lengths, min(_MOST_POINTS, len(points) - 1))[:_MOST_POINTS]
    reach = 1.1 * np.quantile(lengths[shown], 0.99) or 1.0
    ax = axes_or_new(ax)
    drawn = ax.scatter(*points[shown].T, s=2, color="0.25", alpha=0.4, linewidths=0, zorder=3)
    ends = np.exp(1j * np.radians(angles))[:, None] * [-2 * reach, 2 * reach]
    lines = [ax.plot(end.real, end.imag, **_style(index))[0] for index, end in enumerate(ends)]
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    ax.set_xlabel(names[0], **VERBATIM)
    ax.set_ylabel(names[1], **VERBATIM)
    return drawn, lines


def plot_angles(
    X: ArrayLike, estimator: Any = None, *, channels: tuple[int, int] = (0, 1), ax: Any = None
) -> tuple[Any, list]:
    """Plot the histogram of the angles of MDCT coefficients. Each source makes a peak.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels)
        The mixture. A coefficient counts in proportion to its length.
    estimator : fitted estimator, default=None
        Its `mixing_` is drawn as lines, and its `frame_length_` is used in place of 1024.
    channels : pair of int, default=(0, 1)
        The columns of `X` at 0° and at 90°. A source in opposite phase lies below 0° or above 90°.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    histogram : matplotlib.patches.StepPatch
        The share of each degree.
    lines : list of matplotlib.lines.Line2D
        One for each component of `estimator`.

    Examples
    --------
    >>> from skbss.datasets import load_speech
    >>> X = load_speech().data @ [[1.0, 0.2], [0.7, 0.7], [0.1, 1.0]]
    >>> histogram, lines = plot_angles(X)
    """
    points, angles, names = _coefficients(X, estimator, channels)
    # Whole degrees are the bins' centres, so a source panned hard or to the middle fills one.
    sums, edges = np.histogram(
        _degrees(points), _N_BINS, (-45.5, 134.5), weights=np.hypot(*points.T)
    )
    ax = axes_or_new(ax)
    histogram = ax.stairs(sums / (sums.sum() or 1), edges, fill=True, color="0.6")
    lines = [ax.axvline(angle, **_style(index)) for index, angle in enumerate(angles)]
    ax.set(xlim=edges[[0, -1]], xticks=[-45, 0, 45, 90], ylabel="share of the coefficients' length")
    ax.set_xlabel(f"degrees from {names[0]} toward {names[1]}", **VERBATIM)
    return histogram, lines


def _coefficients(
    X: ArrayLike, estimator: Any, channels: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return two channels' coefficients, the estimator's angles in them, and their names."""
    signals, names = checked_signals(X, None, None)
    pair, n_channels = np.asarray(channels), len(names)
    if pair.shape != (2,) or pair.dtype.kind != "i" or len(set(pair) & set(range(n_channels))) != 2:
        raise ValueError(
            f"channels must be two different columns of X, which has {n_channels}. Got {channels}."
        )
    mixing = np.empty((n_channels, 0))
    if estimator is not None:
        check_is_fitted(estimator)
        mixing = estimator.mixing_
        if mixing.shape[:-1] != (n_channels,) or np.iscomplexobj(mixing):
            raise ValueError(
                f"estimator needs a real mixing_ of shape ({n_channels}, n_components), "
                f"not {mixing.shape}."
            )
    chosen = signals[:, pair]
    expansion = mdct(chosen - chosen.mean(axis=0), getattr(estimator, "frame_length_", 1024))
    is_named = hasattr(X, "columns")
    labels = [str(names[index]) if is_named else f"channel {index}" for index in pair]
    return expansion.coefficients, _degrees(mixing[pair].T), labels


def _degrees(points: np.ndarray) -> np.ndarray:
    return (np.degrees(np.arctan2(points[:, 1], points[:, 0])) + 45.5) % 180 - 45.5


def _style(index: int) -> dict[str, Any]:
    return {"color": f"C{index}", "linewidth": 1, "label": f"component {index}"}
