r"""
3. Contrast functions
=====================

A *contrast* is a function of the outputs that is greatest when they are the sources. A mixture of
independent signals tends to be more Gaussian than they are, so a usual one is

.. math:: J(y) = \sum_i \bigl(\mathrm{E}[G(y_i)] - \mathrm{E}[G(\nu)]\bigr)^2,

for white outputs, a standard Gaussian :math:`\nu` and some function :math:`G`. The last lesson took
:math:`G(y) = y^4`. Here are the three that :class:`~skbss.FastICA` offers as ``fun``, on two
Laplacian sources. We turn the sources themselves, so the right angle is 0°.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

from skbss.datasets import make_sources

functions = {
    "cube: $y^4/4$": lambda y: (y**2) ** 2 / 4,
    r"logcosh: $\log\cosh y$": lambda y: np.log(np.cosh(y)),
    "exp: $1 - e^{-y^2/2}$": lambda y: 1 - np.exp(-(y**2) / 2),
}
angles = np.arange(-45, 46)


def contrast(G, S):
    """Return J at each angle, as a share of its peak."""
    cos, sin = np.cos(np.radians(angles)), np.sin(np.radians(angles))
    outputs = S @ [cos, sin], S @ [-sin, cos]
    gaussian = stats.norm.expect(G, lb=-10, ub=10)
    J = sum((G(y).mean(axis=0) - gaussian) ** 2 for y in outputs)
    return J / J.max()


clean = make_sources(5000, 2, "laplace", random_state=0)
spoiled = clean.copy()
spoiled[0] = 15 * np.cos(np.radians(30)), 15 * np.sin(np.radians(30))

figure, axes = plt.subplots(1, 3, figsize=(10, 3.4), layout="constrained")
y = np.linspace(-5, 5, 201)
for name, G in functions.items():
    axes[0].plot(y, G(y), label=name)
    peaks = []
    for ax, S in zip(axes[1:], (clean, spoiled), strict=True):
        curve = contrast(G, S)
        peaks.append(angles[curve.argmax()])
        ax.plot(angles, curve, marker="o", markevery=[curve.argmax()])
    print(f"{name.split(':')[0]:8} peaks at {peaks[0]:2}°, and with the outlier at {peaks[1]:2}°")

axes[0].set(title="$G$", xlabel="$y$", ylim=(-0.2, 6))
for ax, title in zip(axes[1:], ("Contrast", "With one outlier, at 30°"), strict=True):
    ax.axvline(0, color="0.8", zorder=0)
    ax.set(title=title, xlabel="angle (°)", ylabel="$J$ / its peak", xticks=angles[::15])
    ax.set_ylim(0, 1.05)
figure.legend(loc="outside lower center", ncols=3, frameon=False)
plt.show()

# %%
# On clean data all three peak at the sources. They differ in which samples they
# listen to. On the right, one sample of the 5000 is replaced by an outlier of 15 deviations. In the
# fourth power it outweighs all the others, and the peak moves most of the way to it. The functions
# that grow slowly hardly notice.
#
# So robustness is one reason to choose :math:`G`. Accuracy is the other, and the next lesson finds
# the best :math:`G` for it.
