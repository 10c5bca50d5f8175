"""Print AMICA beside the jamica package on real EEG.

    python -m benchmarks.amica [--csv FILE]

Install JAX first: without it, jamica takes many times as long.
"""

import jamica

from skbss import AMICA

from . import problems
from .side_by_side import Row, main

N_ITERATIONS = 600
EEG = "EEG 64 × 19,920"


def ours(problem, seed):
    return lambda: AMICA().fit(problem.X).components_


def peer(problem, seed):
    def run():
        config = jamica.AmicaConfig(max_iter=N_ITERATIONS)
        result = jamica.Amica(config, random_state=seed).fit(problem.X.T)
        return result.unmixing_matrix_white_ @ result.whitener_

    return run


if __name__ == "__main__":
    row = Row("AMICA", f"jamica ({N_ITERATIONS} iterations)", EEG, ours, peer, most_seeds=1)
    main(__doc__, [row], {EEG: lambda seed: problems.eeg()})
