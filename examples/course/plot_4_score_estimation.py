r"""
4. Estimating the score
=======================

The best nonlinearity depends on each source's density, and can be estimated from the samples.

If source :math:`i` has density :math:`p_i`, the likelihood of :math:`W` is stationary where

.. math:: \mathrm{E}[\psi_i(y_i)\,y_j] = \delta_{ij}, \qquad \psi_i = -p_i'/p_i.

The function :math:`\psi_i` is the source's *score*. This is decorrelation again, but after a
nonlinearity, and it names the best :math:`G` of the last lesson: :math:`-\log p_i`. A Gaussian's
score is :math:`\psi(y) = y`, which gives back the plain decorrelation of lesson 1.

The density is unknown, but the score can be fitted without it. Integration by parts gives
:math:`\mathrm{E}[f(y)\psi(y)] = \mathrm{E}[f'(y)]` for a smooth :math:`f`. So the least-squares
fit :math:`\psi \approx c^\top f` to a vector :math:`f` of basis functions needs only sample means:

.. math:: \mathrm{E}[f f^\top]\,c = \mathrm{E}[f'].
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

from skbss import FastICA, MutualInformationICA
from skbss.datasets import make_mixture
from skbss.metrics import si_sdr


def basis(y):
    """Return the functions 1, y and seven smooth steps, and their derivatives."""
    steps = np.tanh(2 * (y[:, None] - np.linspace(-1.5, 1.5, 7)))
    ones = np.ones_like(y)
    return np.column_stack([ones, y, steps]), np.column_stack([0 * y, ones, 2 * (1 - steps**2)])


# Each law is a sum of two Gaussians, whose score we know: their weights, means and deviations.
laws = {
    "Heavy tails": ([0.7, 0.3], [0, 0], [0.5, 1.66]),
    "Two modes": ([0.5, 0.5], [-0.9, 0.9], [0.44, 0.44]),
    "Skewed": ([0.85, 0.15], [-0.33, 1.87], [0.6, 0.7]),
}
rng = np.random.default_rng(0)


def draw(law, shape):
    weights, means, deviations = map(np.array, law)
    chosen = rng.choice(2, shape, p=weights)
    return rng.normal(means[chosen], deviations[chosen])


grid = np.linspace(-2.5, 2.5, 301)
figure, axes = plt.subplots(2, 3, figsize=(10, 5), sharex=True, sharey="row", layout="constrained")
for (top, bottom), (name, law) in zip(axes.T, laws.items(), strict=True):
    samples = draw(law, 5000)
    f, derivatives = basis(samples)
    c = np.linalg.solve(f.T @ f, derivatives.sum(axis=0))

    density = stats.norm.pdf(grid[:, None], *law[1:]) @ law[0]
    top.hist(samples, np.arange(-8, 8, 0.1), density=True, color="0.8")
    top.plot(grid, density, "k")
    top.set_title(name)
    bottom.plot(grid, -np.gradient(np.log(density), grid), "k", label="true score")
    bottom.plot(grid, basis(grid)[0] @ c, "C1--", linewidth=2, label="fitted to the 5000 samples")
    bottom.plot(grid, np.tanh(grid), "C0", label="tanh, the derivative of log cosh")
    bottom.set(xlabel="$y$", xlim=(-2.5, 2.5), ylim=(-6, 6))
axes[0, 0].set_ylabel("density $p$")
axes[1, 0].set_ylabel(r"score $\psi$")
figure.legend(*bottom.get_legend_handles_labels(), loc="outside lower center", ncols=3)
plt.show()

# %%
# The fit follows each score, and a fixed tanh resembles only the first. A wrong score usually
# still separates, but less accurately. :class:`~skbss.MutualInformationICA` estimates each
# output's score anew at every step, by default from a kernel density. Compare it with the tanh of
# :class:`~skbss.FastICA`, on four sources of each law. The signal-to-distortion ratio (SDR) is the
# mean over five mixtures, and 10 dB more is a tenth of the error power.

print(f"{'SDR (dB)':12} {'tanh':>6} {'estimated':>10}")
for name, law in laws.items():
    ratios = []
    for seed in range(5):
        S = draw(law, (5000, 4))
        X, _ = make_mixture(S, random_state=seed)
        estimators = FastICA(), MutualInformationICA()
        ratios.append([si_sdr(S, ica.fit_transform(X)) for ica in estimators])
    fixed, estimated = np.mean(ratios, axis=(0, 2))
    print(f"{name:12} {fixed:6.1f} {estimated:10.1f}")

# %%
# There is little to gain where tanh is about right, and more on the other two laws. For the
# estimators that adapt, see :doc:`/adaptive_scores`.
