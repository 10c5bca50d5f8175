"""Compare the recommended estimators with the leading named ones, on each kind of source.

    python -m benchmarks.choosing [--seeds N] [--first-seed N] [--csv FILE]

Figures are the study index in dB, as medians over the seeds. Lower is better.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd

import skbss
from skbss.datasets import make_mixture, make_sources
from skbss.metrics import study_index

from . import problems

N_SAMPLES = 50_000
ESTIMATORS = """
    AutoICA TimeFrequencyICA FastICA EFICA BlockEFICA PearsonICA MutualInformationICA EBM ERBM
    WASOBI BGSEP BARBI MultiCOMBI
""".split()  # noqa: SIM905


def synthetic(kinds, seed):
    sources = make_sources(N_SAMPLES, kind=kinds, random_state=seed)
    X, mixing = make_mixture(sources, random_state=seed)
    return problems.Problem(X, sources, mixing)


def all_kinds(seed):
    """Mix two sources of each kind."""
    kinds = 2 * ["laplace", "uniform", "skewed", "autoregressive", "modulated"]
    voices = problems.speech(2, N_SAMPLES, seed).sources
    sources = np.hstack([synthetic(kinds, seed).sources, voices])
    X, mixing = make_mixture(sources, random_state=seed)
    return problems.Problem(X, sources, mixing)


PROBLEMS = {
    "Speech": partial(problems.speech, 8),
    "Noisy speech": partial(problems.speech, 8, snr_db=40),
    "Laplace": partial(synthetic, 8 * ["laplace"]),
    "Uniform and Laplace": partial(synthetic, 4 * ["uniform", "laplace"]),
    "Skewed": partial(synthetic, 8 * ["skewed"]),
    "Autoregressive": partial(synthetic, 8 * ["autoregressive"]),
    "Modulated": partial(synthetic, 8 * ["modulated"]),
    "All kinds": all_kinds,
}


def index(name, problem):
    with warnings.catch_warnings(action="ignore"):  # most methods rightly object to some kinds
        return study_index(getattr(skbss, name)().fit(problem.X).components_, problem.mixing)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--csv")
    arguments = parser.parse_args()

    table = pd.DataFrame(index=pd.Index(ESTIMATORS, name="Estimator"))
    for title, make in PROBLEMS.items():
        drawn = [make(seed=arguments.first_seed + step) for step in range(arguments.seeds)]
        table[title] = [np.median([index(name, each) for each in drawn]) for name in ESTIMATORS]
    print(table.round(1).to_string())
    if arguments.csv:
        table.rename(index=":class:`~skbss.{}`".format).round(1).to_csv(arguments.csv)


if __name__ == "__main__":
    main()
