"""
Separate two talkers in a room
==============================

Two microphones 8 cm apart hear two voices in a simulated room, whose echoes last 0.3 s. No matrix
can undo echoes, so :class:`~skbss.FastICA` fails. :class:`~skbss.RoomBSS` learns a filter for each
frequency, and returns each voice as the first microphone hears it.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbss import FastICA, RoomBSS
from skbss.datasets import load_speech, make_room_mixture
from skbss.metrics import match_sources, si_sdr
from skbss.plotting import audio_player
from skbss.transforms import STFT

speech = load_speech()
microphones, images = make_room_mixture(speech.data[:, :2], reverberation_time=0.3)
voices = images[..., 0]

audio_player(microphones, speech.sfreq, names=["microphone 1", "microphone 2"])

# %%
# Separate them. The frame is chosen from the recording.

separator = RoomBSS(n_components=2, sfreq=speech.sfreq)
separated = match_sources(voices, separator.fit_transform(microphones)).aligned
results = {
    "microphones": microphones,
    "FastICA": FastICA().fit_transform(microphones),
    "RoomBSS": separated,
}
for name, signals in results.items():
    print(f"{name:12} SDR {si_sdr(voices, signals).mean():5.1f} dB")
print(f"Frames last {separator.frame_length_ / speech.sfreq:.2f} s")

audio_player(separated, speech.sfreq, names=["separated 1", "separated 2"])

# %%
# Compare the spectrograms.

stft = STFT(512)
extent = 0, len(voices) / speech.sfreq, 0, speech.sfreq / 2000
loudest = np.abs(stft.forward(microphones)).max()
stages = {"voice": voices, "microphone": microphones, "separated": separated}

figure, axes = plt.subplots(2, 3, figsize=(10, 5), sharex=True, sharey=True, layout="constrained")
for column, (stage, signals) in zip(axes.T, stages.items(), strict=True):
    levels = 20 * np.log10(np.abs(stft.forward(signals)) / loudest + 1e-6)
    for row, axis in enumerate(column):
        image = axis.imshow(
            levels[:, row], origin="lower", aspect="auto", extent=extent, vmin=-60, vmax=0
        )
        axis.set(title=f"{stage} {row + 1}", ylim=(0, 4))
figure.supxlabel("time (s)")
figure.supylabel("frequency (kHz)")
figure.colorbar(image, ax=axes, label="dB")
plt.show()
