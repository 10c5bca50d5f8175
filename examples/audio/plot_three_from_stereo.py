"""
Three voices from a stereo file
===============================

Two channels cannot be unmixed into three sources by any matrix. But voices seldom share a point of
the spectrogram, so the mixture shows how many there are and where each is panned, and
:class:`~skbss.LocalGaussianBSS` can share out every point among them. The voices are synthetic.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbss import HoughBSS, LocalGaussianBSS, ShortestPathBSS
from skbss.datasets import load_speech
from skbss.metrics import match_sources, si_sdr
from skbss.plotting import plot_angles, plot_scatter

speech = load_speech()
voices = speech.data / speech.data.std(axis=0)
pans = np.radians([10, 45, 75])
stereo = voices @ np.array([np.cos(pans), np.sin(pans)]).T

model = LocalGaussianBSS()
estimates = model.fit_transform(stereo)
left, right = model.mixing_
print(model.n_components_, "sources, at", np.sort(np.degrees(np.arctan2(right, left))).round(1))

# %%
# The coefficients of the two channels lie along one line for each voice.

figure, axes = plt.subplots(1, 2, figsize=(10, 4), width_ratios=[2, 3], layout="constrained")
plot_scatter(stereo, model, ax=axes[0])
plot_angles(stereo, model, ax=axes[1])
axes[1].legend()

# %%
# The other direct methods find the same directions, and share the points out more crudely.

for method in HoughBSS(), ShortestPathBSS(), model:
    sdr = si_sdr(voices, method.fit_transform(stereo)).mean()
    print(f"{type(method).__name__:17} SDR {sdr:4.1f} dB")

# %%
# Each voice, and what its estimate gets wrong.

separated = match_sources(voices, estimates).aligned
time = np.arange(len(voices)) / speech.sfreq
figure, axes = plt.subplots(3, figsize=(10, 4), sharex=True, sharey=True, layout="constrained")
for ax, voice, estimate in zip(axes, voices.T, separated.T, strict=True):
    ax.plot(time, voice, color="0.7", linewidth=0.4, label="voice")
    ax.plot(time, estimate - voice, color="C3", linewidth=0.4, label="error")
    ax.set_yticks([])
axes[0].legend(loc="upper right", ncols=2)
axes[-1].set_xlabel("time (s)")
plt.show()
