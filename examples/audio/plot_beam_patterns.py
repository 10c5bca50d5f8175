"""
See the beams that separate two talkers
=======================================

Two microphones, 30 or 70 cm apart, hear talkers at 0° and -45° from broadside, as in Parra's
*Acoustic source separation with microphone arrays* (2004). :class:`~skbss.ParraSpence` knows
nothing of this geometry, yet each of its outputs puts a null on the other talker: the dark upright
line. The curved nulls are its aliases, which crowd in as the spacing grows. Where one crosses the
wanted talker, the array cannot tell the two apart at that frequency.
"""

import matplotlib.pyplot as plt

from skbss import ParraSpence
from skbss.convolutive import source_directions
from skbss.datasets import load_speech, make_room_mixture
from skbss.plotting import plot_beam_pattern

voices = load_speech().data[:, :2]
figure, rows = plt.subplots(2, 2, figsize=(8, 6), sharex=True, sharey=True, layout="constrained")
for spacing, axes in zip([0.3, 0.7], rows, strict=True):
    # On a line along y, azimuths are angles from broadside.
    array = {"mic_positions": [[0, 0], [0, spacing]], "sfreq": 16000}
    X, _ = make_room_mixture(
        voices, directions=[0, -45], distance=20, reverberation_time=0, **array
    )
    separator = ParraSpence(filter_length=128).fit(X)
    found = source_directions(separator, **array)
    for component, ax in zip(found.argsort(), axes, strict=True):
        mesh = plot_beam_pattern(separator, component, ax=ax, **array)
        ax.axvline(found[component], color="white", linestyle="--")
        ax.set(title=f"{100 * spacing:.0f} cm: talker found at {found[component]:.0f}°")
        ax.set(ylim=(0, 4000), xticks=range(-90, 91, 45))
        ax.label_outer()
figure.colorbar(mesh, ax=rows, label="gain (dB)")
