"""
Separate three voices
=====================

Three microphones each hear three voices at once. :class:`~skbss.EFICA` recovers the voices without
knowing how they were mixed. The voices are synthetic, and the mixture has no delays or echoes.

The script writes WAV files and the plot into the folder ``cocktail_party``.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.io import wavfile

from skbss import EFICA
from skbss.datasets import load_speech, make_mixture
from skbss.metrics import match_sources, si_sdr
from skbss.plotting import audio_player

speech = load_speech()
voices = speech.data
microphones, _ = make_mixture(voices, condition_number=5, random_state=0)

audio_player(microphones, speech.sfreq, names=["microphone 1", "microphone 2", "microphone 3"])

# %%
# Separate them. No blind method can know the order, sign or scale of the sources, so match them
# before comparing.

estimates = EFICA().fit_transform(microphones)
separated = match_sources(voices, estimates).aligned
before, after = si_sdr(voices, microphones), si_sdr(voices, estimates)
for name, mixed_sdr, separated_sdr in zip(speech.voices, before, after, strict=True):
    print(f"{name:24} SDR {mixed_sdr:5.1f} dB mixed, {separated_sdr:5.1f} dB separated")

audio_player(separated, speech.sfreq, names=["separated 1", "separated 2", "separated 3"])

# %%
# Plot all three stages, and save them.

folder = Path("cocktail_party")
folder.mkdir(exist_ok=True)
time = np.arange(len(voices)) / speech.sfreq
stages = {"voice": voices, "microphone": microphones, "separated": separated}

figure, axes = plt.subplots(3, 3, figsize=(10, 5), sharex=True, sharey=True, layout="constrained")
for column, (stage, signals) in enumerate(stages.items()):
    for row, signal in enumerate(signals.T):
        signal = 0.9 * signal / np.abs(signal).max()
        samples = np.round(32767 * signal).astype(np.int16)
        wavfile.write(folder / f"{stage}_{row + 1}.wav", int(speech.sfreq), samples)
        color = "0.4" if stage == "microphone" else f"C{row}"
        axes[row, column].plot(time, signal, color=color, linewidth=0.4)
        axes[row, column].set(title=f"{stage} {row + 1}", yticks=[])
    axes[-1, column].set_xlabel("time (s)")
figure.savefig(folder / "cocktail_party.png", dpi=150)
print(f"WAV files and the plot are in {folder}/")
