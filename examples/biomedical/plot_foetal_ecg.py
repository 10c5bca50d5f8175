"""
Extract a foetal heartbeat
==========================

Electrodes on a mother's abdomen record her own heart, her breathing and mains hum, all far
stronger than the heart of the foetus. The sources differ in kind, which suits
:class:`~skbss.AutoICA`. This recording is simulated, and has two glitches from a loose electrode.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbss import AutoICA

sfreq, n_samples = 250, 7500
rng = np.random.default_rng(0)
time = np.arange(n_samples) / sfreq


def heartbeat(rate, width):
    """Return a QRS complex and a T wave for each beat."""
    since = (time[:, None] - np.cumsum(rng.normal(1, 0.03, 100)) * 60 / rate) / width
    waves = (1 - since**2) * np.exp(-(since**2) / 2) + 0.2 * np.exp(-(((since - 16) / 4) ** 2))
    return waves.sum(axis=1)


mother, foetus = 1000 * heartbeat(75, 0.016), 40 * heartbeat(140, 0.008)  # microvolts
breathing, hum = 200 * np.sin(2 * np.pi * 0.25 * time), 40 * np.sin(2 * np.pi * 50 * time)
X = np.column_stack([mother, foetus, breathing, hum]) @ rng.standard_normal((4, 6))
X += 2 * rng.standard_normal(X.shape)
X[[2000, 5100], 2] += 50_000

# %%
# The foetus is the component that beats between 110 and 180 times a minute.

ica = AutoICA(n_components=4).fit(X)
sources = ica.transform(X)
print("Rows left out:", ica.glitches_.tolist())

shown = slice(sfreq, 7 * sfreq)
spiky = np.flatnonzero((sources[shown] ** 4).mean(axis=0) > 5)
beats = np.diff(np.abs(sources[shown, spiky]) > 3.5, axis=0).sum(axis=0) / 2
found = spiky[np.abs(10 * beats - 145).argmin()]
print(f"Component {found} is the foetus.")

figure, axes = plt.subplots(4, 2, figsize=(10, 5), sharex=True, layout="constrained")
for index, (left, right) in enumerate(axes):
    left.plot(time[shown], X[shown, index], linewidth=0.6)
    left.set_ylabel("µV")
    colour = "C1" if index == found else "C0"
    right.plot(time[shown], sources[shown, index], color=colour, linewidth=0.6)
    right.set(ylabel="foetus" if index == found else f"source {index}", yticks=[])
axes[0, 0].set_title("four of the six electrodes")
axes[0, 1].set_title("components")
for ax in axes[-1]:
    ax.set_xlabel("time (s)")
plt.show()
