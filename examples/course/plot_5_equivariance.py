r"""
5. Equivariance
===============

Is a nearly singular mixture harder to separate? Without noise, it need not be. The ordinary
gradient of the log-likelihood, with the score :math:`\psi` of the last lesson, gives the step

.. math:: W \leftarrow W + \mu\,(I - \mathrm{E}[\psi(y)y^\top])\,W^{-\top}.

The *relative*, or natural, gradient asks instead which small mixing of the outputs helps most:

.. math:: W \leftarrow W + \mu\,(I - \mathrm{E}[\psi(y)y^\top])\,W.

Multiply this one on the right by :math:`A`. It becomes a rule for the gain :math:`K = WA` alone,
since :math:`y = Ks`. The mixing has dropped out: from the same gain, every mixture takes the same
path. This is *equivariance*.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbss import Picard
from skbss.datasets import make_mixture, make_sources
from skbss.metrics import si_sdr

S = make_sources(2000, 3, "laplace", random_state=0)
first_gain = np.eye(3) + np.array([[0, 0.6, -0.4], [-0.3, 0, 0.5], [0.5, 0.3, 0]])


def climb(X, A, relative, step=0.3):
    """Return the share of the outputs' power that is interference, in dB, at each step."""
    W = first_gain @ np.linalg.inv(A)
    powers = []
    for _ in range(200):
        powers.append((W @ A) ** 2)
        Y = X @ W.T
        imbalance = np.eye(3) - np.tanh(Y).T @ Y / len(Y)
        W = W + step * imbalance @ (W if relative else np.linalg.inv(W).T)
    return 10 * np.log10(1 - np.mean(np.max(powers, axis=2) / np.sum(powers, axis=2), axis=1))


figure, axes = plt.subplots(1, 2, figsize=(10, 3.6), sharey=True, layout="constrained")
for condition, width in [(1, 7), (3, 4), (100, 1.5)]:
    X, A = make_mixture(S, condition_number=condition, random_state=0)
    for ax, relative in zip(axes, (False, True), strict=True):
        ax.plot(climb(X, A, relative), linewidth=width if relative else 2, label=condition)
axes[0].set(title="Ordinary gradient", xlabel="step", ylabel="interference (dB)")
axes[1].set(title="Relative gradient: the three paths coincide", xlabel="step")
axes[1].legend(title="condition number of $A$")
plt.show()

# %%
# With the same step size, the ordinary gradient slows down as the mixing gets worse. The relative
# gradient does not.
#
# Equivariance also holds for a whole estimator whose criterion sees only the outputs, such as
# :class:`~skbss.Picard`. Its accuracy depends on the sources, and not on the mixing. Noise at the
# sensors ends this, because undoing a nearly singular matrix amplifies it.

print("condition   SDR without noise   with noise 60 dB down")
for condition in (1, 10, 100, 1000):
    ratios = []
    for snr_db in (None, 60):
        X, _ = make_mixture(S, condition_number=condition, snr_db=snr_db, random_state=0)
        ratios.append(si_sdr(S, Picard().fit_transform(X)).mean())
    print(f"{condition:9} {ratios[0]:16.2f} dB {ratios[1]:20.2f} dB")
