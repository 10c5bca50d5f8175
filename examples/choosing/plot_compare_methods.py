"""
Which method suits which sources
================================

Each method relies on one kind of structure, or a few. :func:`~skbss.model_selection.compare` shows
what happens when that structure is missing. A cross marks a fit that warned.
"""

import matplotlib.pyplot as plt
import numpy as np

import skbss
from skbss.datasets import make_mixture, make_sources
from skbss.model_selection import compare

names = ["FastICA", "EFICA", "JADE", "PearsonICA", "EBM", "BlockEFICA", "SOBI", "WASOBI", "BGSEP"]
names += ["BARBI", "COMBI", "ERBM"]
estimators = {name: getattr(skbss, name)() for name in names}
kinds = ["laplace", "uniform", "skewed", "autoregressive", "modulated"]

tables = []
for kind in kinds:
    sources = make_sources(10_000, 4, kind, random_state=0)
    X, mixing = make_mixture(sources, random_state=0)
    tables.append(compare(estimators, X, sources, mixing, verbose=False))
print(tables[-1][["sdr", "study_index", "score", "fit_time"]].round(3))

sdr = np.column_stack([table["sdr"] for table in tables])
warned = np.column_stack([table["warnings"].notna() for table in tables])
figure, ax = plt.subplots(figsize=(7, 5), layout="constrained")
ax.imshow(sdr, cmap="Blues", vmin=0, vmax=50, aspect="auto")
for (row, column), value in np.ndenumerate(sdr):
    text = f"{value:.0f}" + " ×" * int(warned[row, column])
    ax.text(column, row, text, ha="center", va="center", color="white" if value > 28 else "black")
ax.set(xticks=range(len(kinds)), xticklabels=kinds, title="Mean SDR (dB)")
ax.set(yticks=range(len(names)), yticklabels=names)
plt.show()
