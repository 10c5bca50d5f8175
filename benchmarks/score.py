"""Print how well the blind score ranks the instantaneous estimators by their true SDR.

    python -m benchmarks.score [--seeds N] [--first-seed N] [--csv FILE]

Every estimator is fitted at its defaults to each mixture, and scored on the same samples.
"""

import argparse
import csv
import warnings
from functools import partial

import numpy as np
from scipy.stats import spearmanr

import skbss
from skbss._core.base import InstantaneousBSS
from skbss.datasets import make_mixture, make_sources
from skbss.metrics import si_sdr

from . import problems

N_SOURCES, N_SAMPLES = 6, 20_000
# One has no real form, and the other would repeat FastICA.
LEFT_OUT = ("SUT", "StableICA")


def autoregressive(n_sources, n_samples, seed):
    sources = make_sources(n_samples, n_sources, "autoregressive", random_state=seed)
    X, mixing = make_mixture(sources, random_state=seed)
    return problems.Problem(X, sources, mixing)


KINDS = {
    "speech": problems.speech,
    "Laplace": problems.laplace,
    "Gaussian autoregressive": autoregressive,
}


def estimators():
    exported = (getattr(skbss, name) for name in skbss.__all__ if name not in LEFT_OUT)
    return [
        cls() for cls in exported if isinstance(cls, type) and issubclass(cls, InstantaneousBSS)
    ]


def scores_and_sdrs(candidates, problem):
    fitted = [candidate.fit(problem.X) for candidate in candidates]
    sdrs = [si_sdr(problem.sources, each.transform(problem.X)).mean() for each in fitted]
    return np.array([each.score(problem.X) for each in fitted]), np.array(sdrs)


def summary(name, make_problem, seeds):
    candidates = estimators()
    trials = [scores_and_sdrs(candidates, make_problem(seed)) for seed in seeds]
    correlations = [spearmanr(scores, sdrs).statistic for scores, sdrs in trials]
    losses = [sdrs.max() - sdrs[scores.argmax()] for scores, sdrs in trials]
    return {
        "Sources": f"{name} {N_SOURCES} × {N_SAMPLES:,}",
        "Estimators": len(candidates),
        "Median correlation": f"{np.median(correlations):.2f}",
        "Lowest correlation": f"{min(correlations):.2f}",
        "Median SDR of its choice below the best, dB": f"{np.median(losses):.1f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--csv", help="also write the table to this file")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    table = []
    for name, make in KINDS.items():
        try:
            table.append(summary(name, partial(make, N_SOURCES, N_SAMPLES), seeds))
        except problems.MissingRecordings as error:
            print(f"{name} is skipped: {error}")
            continue
        print("; ".join(f"{key}: {value}" for key, value in table[-1].items()), flush=True)
    if arguments.csv:
        with open(arguments.csv, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, table[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(table)


if __name__ == "__main__":
    main()
