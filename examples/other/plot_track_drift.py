"""
Follow a drifting mixture
=========================

When the sensors move, no fixed matrix separates the whole recording. :class:`~skbss.EASI` adapts
with each call of ``partial_fit``.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbss import EASI
from skbss.datasets import make_sources
from skbss.metrics import si_sdr

sources = make_sources(60_000, kind=["laplace", "uniform"], random_state=0)
angle = np.linspace(0, np.pi / 4, len(sources))[:, None]
X = np.cos(angle) * sources + np.sin(angle) * sources[:, ::-1] * [1, -1]

fixed, tracking = EASI().fit(X[:2000]), EASI().fit(X[:2000])
starts = range(2000, len(X), 1000)
sdr = []
for start in starts:
    chunk, truth = X[start : start + 1000], sources[start : start + 1000]
    tracking.partial_fit(chunk)
    sdr.append([si_sdr(truth, each.transform(chunk)).mean() for each in (tracking, fixed)])

figure, ax = plt.subplots(figsize=(7, 3.5), layout="constrained")
ax.plot(starts, sdr, label=["with partial_fit", "fitted once"])
ax.set(xlabel="sample", ylabel="SDR (dB)")
ax.legend()
plt.show()
