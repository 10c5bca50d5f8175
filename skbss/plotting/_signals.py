"""Plots of signals: traces, spectra and spectrograms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from ._axes import axes_or_new
from ._checks import checked_signals
from ._labels import VERBATIM, label_ticks

_N_COLUMNS = 1500  # about the pixels across a figure
_DYNAMIC_RANGE_DB = 80


def plot_sources(
    S: ArrayLike, *, sfreq: float | None = None, names: Sequence | None = None, ax: Any = None
) -> list:
    """Draw signals one above the other, each scaled to fill its row.

    A long signal is drawn as its extremes in each of 1500 spans, so no spike is lost. To see the
    detail, pass a slice.

    Parameters
    ----------
    S : array-like of shape (n_samples, n_signals)
        Sources or channels. NaN leaves a gap. Of complex signals, the real part is drawn.
    sfreq : float, default=None
        The sampling rate in hertz, for a time axis in seconds.
    names : sequence, default=None
        The signals' names. None takes a DataFrame's column names, or numbers.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    list of Line2D
        One for each signal.

    Examples
    --------
    >>> from skbss.datasets import make_sources
    >>> len(plot_sources(make_sources(1000, 3, random_state=0), sfreq=250))
    3
    """
    signals, names = checked_signals(S, sfreq, names, gaps=True)
    signals, rows = signals.real, np.arange(len(signals))
    if len(signals) > 2 * _N_COLUMNS:
        starts = np.arange(_N_COLUMNS) * len(signals) // _N_COLUMNS
        extremes = [extreme.reduceat(signals, starts) for extreme in (np.fmin, np.fmax)]
        signals, rows = np.stack(extremes, axis=1).reshape(-1, len(names)), np.repeat(starts, 2)
    lowest, highest = np.fmin.reduce(signals), np.fmax.reduce(signals)
    heights = (signals - (lowest + highest) / 2) / np.where(highest > lowest, highest - lowest, 1)

    ax = axes_or_new(ax, figsize=(8, _height(len(names), 0.6)))
    levels = -np.arange(len(names))
    lines = ax.plot(rows / (sfreq or 1), levels + 0.9 * heights, linewidth=0.6)
    label_ticks(ax.yaxis, levels, names)
    ax.set(xlabel=_time_label(sfreq), ylim=(0.5 - len(names), 0.5), xmargin=0)
    return lines


def plot_spectra(
    S: ArrayLike,
    *,
    sfreq: float | None = None,
    frame_length: int | None = None,
    names: Sequence | None = None,
    ax: Any = None,
) -> list:
    """Draw each signal's power spectral density in decibels, by Welch's method.

    Parameters
    ----------
    S : array-like of shape (n_samples, n_signals)
        Sources or channels, real or complex.
    sfreq : float, default=None
        The sampling rate in hertz. None gives frequencies in cycles a sample.
    frame_length : int, default=None
        The samples in a frame. None means 1024, or fewer for short signals.
    names : sequence, default=None
        The signals' names. None takes a DataFrame's column names, or numbers. There is a legend
        for up to ten.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    list of Line2D
        One for each signal.

    Examples
    --------
    >>> from skbss.datasets import make_sources
    >>> len(plot_spectra(make_sources(5000, 3, "autoregressive", random_state=0)))
    3
    """
    signals, names = checked_signals(S, sfreq, names, frame_length)
    length = min(frame_length or np.clip(len(signals) // 8, 16, 1024), len(signals))
    densities = [_densities(signal, length, 1)[0] for signal in signals.T]
    ax = axes_or_new(ax)
    levels = _decibels(np.array(densities) / (sfreq or 1))
    lines = ax.plot(_frequencies(signals, length, sfreq), levels.T, linewidth=1)
    if len(names) <= 10:  # the colours then repeat
        for text, name in zip(ax.legend(lines, [""] * len(lines)).texts, names, strict=True):
            text.set(text=str(name), **VERBATIM)
    ax.set(xlabel=_frequency_label(sfreq), ylabel="Power density (dB)", xmargin=0)
    return lines


def plot_spectrograms(
    S: ArrayLike,
    *,
    sfreq: float | None = None,
    frame_length: int | None = None,
    names: Sequence | None = None,
    ax: Any = None,
) -> list:
    """Draw the signals' spectrograms one above the other, each over 80 dB from its own peak.

    Parameters
    ----------
    S : array-like of shape (n_samples, n_signals)
        Sources or channels, real or complex.
    sfreq : float, default=None
        The sampling rate in hertz, for axes in seconds and hertz.
    frame_length : int, default=None
        The samples in a frame. None means 512, or fewer for short signals.
    names : sequence, default=None
        The signals' names. None takes a DataFrame's column names, or numbers.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    list of AxesImage
        One for each signal.

    Examples
    --------
    >>> from skbss.datasets import load_speech
    >>> speech = load_speech()
    >>> len(plot_spectrograms(speech.data, sfreq=speech.sfreq))
    3
    """
    signals, names = checked_signals(S, sfreq, names, frame_length)
    length = min(frame_length or np.clip(2 * int(len(signals) ** 0.5), 16, 512), len(signals))
    ax = axes_or_new(ax, figsize=(8, _height(len(names), 1.4)))
    images = []
    for index, signal in enumerate(signals.T):
        levels = _decibels(_densities(signal, length, _N_COLUMNS).ravel()[None])
        image = (levels - levels.max()).reshape(-1, len(_frequencies(signals, length, sfreq))).T
        extent = 0, len(signals) / (sfreq or 1), -index - 0.47, -index + 0.47
        style = {"origin": "lower", "aspect": "auto", "cmap": "magma", "vmax": 0}
        images.append(ax.imshow(image, extent=extent, vmin=-_DYNAMIC_RANGE_DB, **style))
    label_ticks(ax.yaxis, -np.arange(len(names)), names)
    lowest, highest = _frequencies(signals, length, sfreq)[[0, -1]]
    ax.set(xlabel=_time_label(sfreq), ylim=(0.53 - len(names), 0.47))
    ax.set_ylabel(f"{_frequency_label(sfreq)}: {lowest:g} to {highest:g} in each")
    return images


def _densities(signal: np.ndarray, length: int, most_columns: int) -> np.ndarray:
    """Return the power densities of half-overlapping frames, as the means of some groups."""
    frames = np.lib.stride_tricks.sliding_window_view(signal - signal.mean(), length)
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    frames = frames[:: max(length // 2, 1)] * (window / np.linalg.norm(window))
    if np.iscomplexobj(signal):
        power = np.abs(fft.fftshift(fft.fft(frames), axes=1)) ** 2
    else:
        power = np.abs(fft.rfft(frames)) ** 2
        power[:, 1 : (length + 1) // 2] *= 2
    edges = np.unique(np.arange(most_columns + 1) * len(power) // most_columns)
    return np.add.reduceat(power, edges[:-1]) / np.diff(edges)[:, None]


def _frequencies(signals: np.ndarray, length: int, sfreq: float | None) -> np.ndarray:
    if np.iscomplexobj(signals):
        return fft.fftshift(fft.fftfreq(length)) * (sfreq or 1)
    return fft.rfftfreq(length) * (sfreq or 1)


def _decibels(power: np.ndarray) -> np.ndarray:
    """Convert each row, down to 150 dB under its peak. A silent one becomes NaN, and is blank."""
    peaks = power.max(axis=1, keepdims=True)
    return 10 * np.log10(np.maximum(power, 1e-15 * np.where(peaks > 0, peaks, np.nan)))


def _height(n_rows: int, inches_each: float) -> float:
    return min(1 + n_rows * inches_each, 10)


def _time_label(sfreq: float | None) -> str:
    return "Sample" if sfreq is None else "Time (s)"


def _frequency_label(sfreq: float | None) -> str:
    return "Cycles a sample" if sfreq is None else "Frequency (Hz)"
