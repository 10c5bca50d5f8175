"""Plots of a fitted estimator: its matrices, its convergence and its stability."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.utils.validation import check_is_fitted

from .._core.backends import to_numpy
from ._axes import axes_or_new
from ._labels import label_ticks

_LOWEST_GAIN_DB = -60


def plot_mixing(estimator: Any, *, ax: Any = None) -> Any:
    """Draw each component's pattern over the channels, scaled to a peak of one.

    Parameters
    ----------
    estimator : estimator
        A fitted estimator. Complex patterns are drawn as magnitudes, and filters as their root
        mean square. Channels are named as the columns that it was fitted on.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    AxesImage
        Channels by components, with a `colorbar`.

    Examples
    --------
    >>> from skbss import FastICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> X, _ = make_mixture(make_sources(5000, 3, random_state=0), random_state=0)
    >>> plot_mixing(FastICA().fit(X)).get_array().shape
    (3, 3)
    """
    mixing = _fitted(estimator, "mixing_")
    is_signed = mixing.ndim == 2 and not np.iscomplexobj(mixing)
    if not is_signed:
        mixing = np.linalg.norm(mixing.reshape(-1, *mixing.shape[-2:]), axis=0)
    peaks = np.abs(mixing).max(axis=0)
    patterns = mixing / np.where(peaks > 0, peaks, 1)
    names = getattr(estimator, "feature_names_in_", range(len(patterns)))
    ax = axes_or_new(ax, figsize=(6.4, np.clip(len(patterns) / 8, 4.8, 8)))
    colours = {"cmap": "RdBu_r", "vmin": -1} if is_signed else {"cmap": "Reds", "vmin": 0}
    image = _draw_matrix(ax, patterns, names, "Share of the peak", vmax=1, **colours)
    ax.set(xlabel="Component", ylabel="Channel")
    return image


def plot_gain(estimator: Any, mixing: ArrayLike, *, ax: Any = None) -> Any:
    """Draw how much of each true source is in each output, in decibels under the strongest.

    The outputs are matched to the sources, so a good separation shows only the diagonal.

    Parameters
    ----------
    estimator : estimator
        A fitted estimator whose `components_` is a matrix.
    mixing : array-like of shape (n_channels, n_sources)
        The true mixing matrix, for sources of equal variance.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    AxesImage
        Outputs by sources, with a `colorbar`.

    Examples
    --------
    >>> from skbss import FastICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> X, mixing = make_mixture(make_sources(5000, 3, random_state=0), random_state=0)
    >>> plot_gain(FastICA().fit(X), mixing).get_array().diagonal().tolist()
    [0.0, 0.0, 0.0]
    """
    unmixing, truth = _fitted(estimator, "components_"), np.asarray(mixing)
    if unmixing.ndim != 2 or truth.ndim != 2 or len(truth) != unmixing.shape[1]:
        raise ValueError(
            "A gain matrix needs components_ of shape (n_components, n_channels) and mixing of "
            f"shape (n_channels, n_sources). Got {unmixing.shape} and {truth.shape}."
        )
    gains = np.abs(unmixing @ truth)
    gains /= np.maximum(gains.max(axis=1, keepdims=True), np.finfo(gains.dtype).tiny)
    matched = linear_sum_assignment(gains.T, maximize=True)[1]
    order = np.concatenate([matched, np.setdiff1d(np.arange(len(gains)), matched)])
    levels = 20 * np.log10(np.maximum(gains[order], 1e-15))
    ax = axes_or_new(ax)
    image = _draw_matrix(ax, levels, order, "Gain (dB)", cmap="magma", vmin=_LOWEST_GAIN_DB, vmax=0)
    ax.set(xlabel="Source", ylabel="Component")
    return image


def plot_convergence(estimator: Any, *, ax: Any = None) -> Any:
    """Draw the change that each step of the last fit made, on a log scale.

    The curve jumps where a solver starts a new stage, such as moving from a subset of the samples
    to all of them.

    Parameters
    ----------
    estimator : estimator
        A fitted iterative estimator.
    ax : matplotlib Axes, default=None
        Where to draw, also on top of other estimators' curves. None makes a new figure.

    Returns
    -------
    Line2D
        The curve. A dotted line of its colour marks `tol`.

    Examples
    --------
    >>> from skbss import Picard
    >>> from skbss.datasets import make_mixture, make_sources
    >>> X, _ = make_mixture(make_sources(5000, 3, random_state=0), random_state=0)
    >>> plot_convergence(Picard().fit(X)).get_label()
    'Picard'
    """
    changes = _fitted(estimator, "convergence_")
    ax = axes_or_new(ax)
    steps, shown = np.arange(1, len(changes) + 1), np.where(changes > 0, changes, np.nan)
    (line,) = ax.plot(steps, shown, marker=".", markersize=4, label=type(estimator).__name__)
    if tol := getattr(estimator, "tol", None):
        ax.axhline(tol, color=line.get_color(), linestyle=":", linewidth=1)
    ax.set(xlabel="Step", ylabel="Change", yscale="log")
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.legend()
    return line


def plot_stability(estimator: Any, *, ax: Any = None) -> Any:
    """Draw each component's stability, from 0 to 1.

    Parameters
    ----------
    estimator : StableICA
        A fitted estimator.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    BarContainer
        One bar for each component.

    Examples
    --------
    >>> from skbss import StableICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> X, _ = make_mixture(make_sources(5000, 3, random_state=0), random_state=0)
    >>> len(plot_stability(StableICA().fit(X)))
    3
    """
    stability = _fitted(estimator, "stability_")
    ax, components = axes_or_new(ax), range(len(stability))
    label_ticks(ax.xaxis, components, components)
    bars = ax.bar(components, stability)
    ax.set(xlabel="Component", ylabel="Stability", ylim=(min(stability.min(), 0), 1))
    return bars


def _fitted(estimator: Any, attribute: str) -> np.ndarray:
    check_is_fitted(estimator)
    if not hasattr(estimator, attribute):
        raise ValueError(f"{type(estimator).__name__} has no {attribute} to draw.")
    return to_numpy(getattr(estimator, attribute))


def _draw_matrix(ax: Any, matrix: np.ndarray, row_names: Any, unit: str, **colours: Any) -> Any:
    image = ax.imshow(matrix, aspect="auto", interpolation="nearest", **colours)
    columns = range(matrix.shape[1])
    label_ticks(ax.yaxis, range(len(matrix)), row_names)
    label_ticks(ax.xaxis, columns, columns, rotation=90 * (len(columns) > 20))
    ax.figure.colorbar(image, ax=ax, label=unit)
    return image
