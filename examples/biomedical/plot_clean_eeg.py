"""
Clean an EEG with MNE
=====================

:func:`~skbss.interop.fit_mne` fits an estimator to MNE's ``Raw`` or ``Epochs`` and returns MNE's
own ``ICA`` object, so the rest is the usual work in MNE: look, find the blinks, remove them. See
:doc:`/mne` for the details.

The recording is simulated, so that we can check the result: a minute of 32 electrodes, with eleven
brain rhythms that come and go, blinks and a little sensor noise.
"""

import matplotlib.pyplot as plt
import mne
import numpy as np
from scipy import signal

from skbss import Picard
from skbss.datasets import make_sources
from skbss.interop import fit_mne

mne.set_log_level("warning")
sfreq, n_samples, n_rhythms = 128, 60 * 128, 11
rng = np.random.default_rng(0)
montage = mne.channels.make_standard_montage("biosemi32")
info = mne.create_info(montage.ch_names, sfreq, "eeg").set_montage(montage)
electrodes = np.array(list(montage.get_positions()["ch_pos"].values()))


def pattern(place):
    """Return gains that fall with each electrode's distance from a place, in metres."""
    return np.exp(-(np.linalg.norm(electrodes - place, axis=1) ** 2) / 0.07**2)


brain = 0.5e-6 * rng.standard_normal((32, n_samples))
bursts = make_sources(n_samples, n_rhythms, "modulated", random_state=0).T
places = electrodes[rng.choice(np.arange(1, 28), n_rhythms, replace=False)]
for burst, place, frequency in zip(bursts, places, np.linspace(6, 22, n_rhythms), strict=True):
    rhythm = signal.lfilter(*signal.iirpeak(frequency, 2, sfreq), burst)
    brain += 10e-6 * np.outer(pattern(place), rhythm / rhythm.std())

time = np.arange(n_samples) / sfreq
blink_times = np.cumsum(rng.uniform(1.5, 4, size=30))
blinks = np.exp(-(((time[:, None] - blink_times) / 0.08) ** 2)).sum(axis=1)
eyes = 300e-6 * np.outer(pattern([0, 0.11, -0.02]), blinks)

# %%
# High-pass the data first, as slow drifts spoil any ICA. Then fit, and look at the components. They
# come in order of their variance.

raw = mne.io.RawArray(brain + eyes, info).filter(1, None)
ica = fit_mne(Picard(n_components=12), raw)
ica.plot_components(nrows=2, ncols=6, size=1.3)

# %%
# There is no EOG channel, so an electrode on the forehead stands in for one.

ica.exclude, scores = ica.find_bads_eog(raw, ch_name="Fp1")
for component in ica.exclude:
    share = ica.get_explained_variance_ratio(raw, components=component)["eeg"]
    print(f"Component {component} is the blinks, with {share:.0%} of the variance.")
ica.plot_scores(scores, title="Correlation of each component with Fp1")

# %%
# ``apply`` subtracts the excluded components. It works in place, so we give it a copy.

cleaned = ica.apply(raw.copy())
truth = mne.io.RawArray(brain, info).filter(1, None)
for name, version in {"recorded": raw, "cleaned": cleaned}.items():
    error = np.std(version.get_data("Fp1", units="uV") - truth.get_data("Fp1", units="uV"))
    print(f"Fp1 as {name} is {error:.1f} µV (RMS) from the recording without blinks.")

figure, axes = plt.subplots(3, figsize=(10, 5), sharex=True, sharey=True, layout="constrained")
for ax, channel in zip(axes, ("Fp1", "Fz", "Oz"), strict=True):
    for name, version, color in [("recorded", raw, "C3"), ("cleaned", cleaned, "k")]:
        trace = version.get_data(channel, units="uV", tmax=10)[0]
        ax.plot(time[: len(trace)], trace, color, linewidth=0.7, label=name)
    ax.set(ylabel=f"{channel} (µV)", xmargin=0)
axes[-1].set_xlabel("time (s)")
axes[-1].legend(ncols=2)
plt.show()
