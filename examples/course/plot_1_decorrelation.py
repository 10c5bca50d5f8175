r"""
1. Decorrelation is not enough
==============================

Independent signals are uncorrelated, so a first idea is to unmix :math:`x = As` by removing the
correlation, as principal component analysis (PCA) does. Two uniform sources fill a square, and
mixing shears it. PCA, scaled to unit variance, makes it a square again, but a tilted one.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbss import FastICA
from skbss.datasets import make_sources

S = make_sources(4000, 2, "uniform", random_state=0)
A = np.array([[1.0, 0.6], [0.5, 1.0]])
X = S @ A.T

variances, directions = np.linalg.eigh(np.cov(X.T))
stages = {
    "Sources": S,
    "Mixture": X,
    "PCA": X @ directions / np.sqrt(variances),
    "ICA": FastICA().fit_transform(X),
}

figure, axes = plt.subplots(1, 4, figsize=(10, 3.7), sharex=True, sharey=True, layout="constrained")
for ax, (name, Y) in zip(axes, stages.items(), strict=True):
    ax.scatter(*Y.T, c=S[:, 0], s=2)
    ax.set(title=name, box_aspect=1, xlim=(-3, 3), ylim=(-3, 3))
    ax.set_xlabel(
        f"correlation: {np.corrcoef(Y.T)[0, 1]:z.2f}\n"
        f"of the squares: {np.corrcoef(Y.T**2)[0, 1]:z.2f}"
    )
figure.suptitle("Each point is a sample, coloured by the value of the first source")
plt.show()

# %%
# PCA's outputs are uncorrelated, but not independent: near a corner, where one is large, the other
# must be small. So their squares are correlated. Independence asks that *every* function of one
# output be uncorrelated with every function of the other. Independent component analysis (ICA) uses
# some of these further conditions. Its square is upright, and the colour follows one axis.
#
# No cleverer use of the covariance would help. If :math:`y` has covariance :math:`I` and :math:`R`
# is orthogonal, then :math:`Ry` has covariance :math:`RR^\top = I` too. The covariance cannot tell
# one tilt from another:

for degrees in (0, 20, 45):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    Y = stages["ICA"] @ np.array([[cos, sin], [-sin, cos]])
    print(
        f"ICA's outputs turned by {degrees:2}°: correlation {np.corrcoef(Y.T)[0, 1]:z.2f}, "
        f"of the squares {np.corrcoef(Y.T**2)[0, 1]:z5.2f}"
    )
