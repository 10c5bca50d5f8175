"""
Remove an artifact
==================

Eye blinks reach every EEG electrode, so no channel can be dropped to be rid of them. They are one
source, though, which ``remove`` subtracts while keeping everything else. This recording is
simulated.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbss import Picard
from skbss.datasets import make_sources

sfreq, n_samples = 160, 16_000
rng = np.random.default_rng(0)
time = np.arange(n_samples) / sfreq
blink_times = np.cumsum(rng.uniform(1.5, 4, size=40))
blinks = np.exp(-(((time[:, None] - blink_times) / 0.08) ** 2)).sum(axis=1)

brain = 5 * make_sources(n_samples, 5, "modulated", random_state=0) @ rng.standard_normal((5, 6))
X = brain + np.outer(blinks, [300, 200, 120, 70, 40, 20])  # from the forehead to the back

# %%
# The blink is the component that is strongest on the front electrode.

ica = Picard().fit(X)
blink = np.abs(ica.mixing_[0]).argmax()
cleaned = ica.remove(X, blink)
print(f"Component {blink} holds {ica.explained_variance_ratio_[blink]:.0%} of the variance.")

shown, offsets = slice(10 * sfreq), -150 * np.arange(6)
figure, axes = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
for ax, signals, title in zip(axes, (X, cleaned), ("recorded", "cleaned"), strict=True):
    ax.plot(time[shown], signals[shown] + offsets, color="C0", linewidth=0.6)
    ax.set(title=title, xlabel="time (s)", yticks=offsets, yticklabels=range(1, 7))
axes[0].set_ylabel("electrode")
plt.show()
