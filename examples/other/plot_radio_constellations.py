"""
Separate radio signals
======================

Three antennas receive three simulated transmitters on one frequency.
:class:`~skbss.ComplexFastICA` recovers each constellation, up to a rotation, without training
symbols.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbss import ComplexFastICA
from skbss.datasets import make_mixture

rng = np.random.default_rng(0)
bpsk = rng.choice([-1, 1], 4000)
qpsk = 1j ** rng.integers(4, size=4000)
qam = rng.choice([-3, -1, 1, 3], (4000, 2)) @ [1, 1j] / np.sqrt(10)
X, _ = make_mixture(np.c_[bpsk, qpsk, qam], snr_db=30, condition_number=3, random_state=0)

estimates = ComplexFastICA().fit_transform(X)

figure, axes = plt.subplots(2, 3, figsize=(8, 5.5), layout="constrained")
for row, signals, name in zip(axes, (X, estimates), ("antenna", "separated"), strict=True):
    for number, (ax, signal) in enumerate(zip(row, signals.T, strict=True), start=1):
        ax.plot(signal.real, signal.imag, ".", markersize=1)
        ax.set(title=f"{name} {number}", xticks=[], yticks=[])
        ax.axis("equal")
plt.show()
