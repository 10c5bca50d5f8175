r"""
2. Whiten, then rotate
======================

Decorrelation does half of the work. Give the sources unit variance, since their scale cannot be
known anyway. Then :math:`x = As` has covariance :math:`C = AA^\top`, and the *white* signals
:math:`z = C^{-1/2}x` are mixed by :math:`Q = C^{-1/2}A`. As :math:`QQ^\top = I`, only an orthogonal
matrix is left to find: :math:`n(n-1)/2` angles in place of :math:`n^2` entries.

With two sources that is one angle. We try every angle, and keep the one that makes the outputs
least Gaussian, here by their squared excess kurtosis, :math:`(\mathrm{E}[y^4] - 3)^2`.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbss.datasets import make_sources


def whitener(X):
    variances, directions = np.linalg.eigh(np.cov(X.T))
    return directions / np.sqrt(variances) @ directions.T


def rotation(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])


def non_gaussianity(Y):
    return np.sum((np.mean((Y**2) ** 2, axis=0) - 3) ** 2)


A = np.array([[1.3, -0.3], [1.0, 0.6]])
angles = np.arange(181)
sources = {
    "Uniform sources": make_sources(4000, 2, "uniform", random_state=0),
    "Gaussian sources": np.random.default_rng(0).standard_normal((4000, 2)),
}

figure, axes = plt.subplots(2, 4, figsize=(10, 5.2), layout="constrained")
for row, (name, S) in zip(axes, sources.items(), strict=True):
    X = (S - S.mean(axis=0)) @ A.T
    V = whitener(X)
    curve = [non_gaussianity(X @ (rotation(angle) @ V).T) for angle in angles]
    best = angles[np.argmax(curve[:90])]

    steps = {"Mixed": np.eye(2), "Whitened": V, f"Turned by {best}°": rotation(best) @ V}
    for ax, (title, W) in zip(row[[0, 1, 3]], steps.items(), strict=True):
        ax.scatter(*(X @ W.T).T, s=2, color="0.7")
        for column, color in zip((W @ A).T, ("C0", "C1"), strict=True):
            ax.arrow(0, 0, *1.5 * column, width=0.07, color=color)
        ax.set(title=title, aspect="equal", xlim=(-3.5, 3.5), ylim=(-3.5, 3.5))
    row[0].set_ylabel(name, fontsize="large")
    row[2].plot(angles, curve, "k", best, curve[best], "ko")
    row[2].set(title="Non-Gaussianity", xlabel="angle (°)", ylim=(-0.2, 3.2), box_aspect=1)
    row[2].set_xticks(angles[::45])
plt.show()

# %%
# The arrows are the directions of the two sources: the columns of the mixing matrix at that stage.
# Whitening makes them perpendicular, and the rotation lays them on the axes. The curve repeats
# every 90°, as a quarter turn only swaps the outputs and changes a sign. That is why no method can
# know the order or the signs of the sources.
#
# White Gaussian signals look the same from every angle. Their curve is flat, its highest point is
# an accident of the sample, and the arrows end anywhere. So a method that ignores the order of the
# samples can separate at most one Gaussian source. :doc:`/second_order` use that order instead.
