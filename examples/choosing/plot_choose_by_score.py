"""
Grid search without the true sources
====================================

Every estimator has the same blind ``score``, so ``GridSearchCV`` can choose the method and the
number of sources from the mixture alone. Here the sources are known, which shows whether it chose
well.
"""

import warnings

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from skbss import AMUSE, EFICA, JADE, SOBI, FastICA
from skbss.datasets import make_mixture, make_sources
from skbss.metrics import sdr_scorer

# Candidates that do not suit the sources say so. In a search that is expected.
warnings.filterwarnings("ignore", ".*(cannot tell components|did not converge)")

# %%
# Which method?
# -------------
# Uniform sources need a method that sees non-Gaussianity, and Gaussian autoregressive ones a method
# that sees colour. The folds are unshuffled, so that the samples keep their order in time.

candidates = [FastICA(), EFICA(), JADE(), SOBI(), AMUSE()]
search = GridSearchCV(
    Pipeline([("bss", FastICA())]),
    {"bss": candidates},
    scoring={"blind": lambda model, X, y: model.score(X), "sdr": sdr_scorer},
    refit="blind",
    cv=3,
)

figure, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
for ax, kind in zip(axes, ["uniform", "autoregressive"], strict=True):
    sources = make_sources(15_000, 4, kind, random_state=0)
    X, _ = make_mixture(sources, random_state=0)
    results = search.fit(X, sources).cv_results_
    print(f"{kind} sources: the blind score chose {search.best_params_['bss']}")

    points = zip(candidates, results["mean_test_sdr"], results["mean_test_blind"], strict=True)
    for (candidate, sdr, score), marker in zip(points, "osD^v", strict=True):
        ax.plot(sdr, score, marker, label=type(candidate).__name__)
    ax.set(title=f"{kind} sources", xlabel="true SDR (dB)", ylabel="blind score (nats)")
axes[0].legend()

# %%
# How many sources?
# -----------------
# Five sources reach twelve noisy channels. The score climbs steeply while each new component holds
# a source, and falls slowly once they hold only noise.

X, _ = make_mixture(make_sources(6000, 5, random_state=0), n_channels=12, snr_db=10, random_state=0)
counts = range(1, 13)
search = GridSearchCV(JADE(), {"n_components": counts}, cv=3).fit(X)
print(f"the blind score chose {search.best_params_}")

figure, ax = plt.subplots(figsize=(6, 3.5), layout="constrained")
ax.plot(counts, search.cv_results_["mean_test_score"] - search.best_score_, "o-")
ax.set_yscale("symlog", linthresh=0.1)
ax.set(
    xticks=counts,
    xlabel="n_components",
    ylabel="blind score less its best (nats)",
    ylim=(-20, 0.02),
)
plt.show()
