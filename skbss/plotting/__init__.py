"""Plots of signals and of fitted estimators. They need matplotlib.

Each draws on `ax`, or in a new figure, and returns its artists.
"""

from ._angles import plot_angles, plot_scatter
from ._audio import audio_player
from ._beams import plot_beam_pattern
from ._comparison import plot_comparison
from ._fits import plot_convergence, plot_gain, plot_mixing, plot_stability
from ._signals import plot_sources, plot_spectra, plot_spectrograms

__all__ = [
    "audio_player",
    "plot_angles",
    "plot_beam_pattern",
    "plot_comparison",
    "plot_convergence",
    "plot_gain",
    "plot_mixing",
    "plot_scatter",
    "plot_sources",
    "plot_spectra",
    "plot_spectrograms",
    "plot_stability",
]
