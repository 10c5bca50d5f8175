"""Rerun Tan and Févotte's study of how a transform's sparsity bears on separation.

    python -m benchmarks.transform_study [--seeds N] [--out FILE]

GibbsBSS separates three sources from noisy stereo in each of eight transforms. It prints the means
over sources and seeds, and writes them.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from skbss import GibbsBSS
from skbss.metrics import bss_eval, sparsity_index
from skbss.transforms import expand

from . import problems

KINDS = (*problems.SOUNDS, "combination")
TRANSFORMS = {
    "identity": "identity",
    "dct": "DCT",
    "mdct": "MDCT",
    "vaidyanathan": "Vaidyanathan",
    "symmlet": "Symmlet 8",
    "best_basis": "best basis",
    "short_time_dct": "short-time DCT",
    "hybrid": "hybrid",
}
RATIOS = ("SDR", "SIR", "SAR", "SNR")
FRAME_LENGTH, SNR_DB = 1024, 30


def measure(problem, name):
    X, sources, mixing = problem
    # One finder starts every chain, so that the transforms differ only in what the sampler does.
    model = GibbsBSS(3, transformation=name, frame_length=FRAME_LENGTH, direction_finder="votes")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimates = model.fit_transform(X)
    ratios = bss_eval(sources, estimates, filter_length=1, noise=X - sources @ mixing.T)
    indices = [sparsity_index(expand(s, name, FRAME_LENGTH).coefficients) for s in sources.T]
    return {
        "Sparsity index": sum(indices)[0] / len(indices),
        **{ratio: getattr(ratios, ratio.lower()).mean() for ratio in RATIOS},
        "Converged": model.converged_,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("doc/results/transform_study.csv"))
    arguments = parser.parse_args()

    rows = []
    for kind in KINDS:
        for seed in range(arguments.seeds):
            print(f"{kind}, seed {seed}", flush=True)
            problem = problems.panned(kind, 3, seed, SNR_DB)
            for name, label in TRANSFORMS.items():
                rows.append({"Sources": kind, "Transform": label, **measure(problem, name)})
    groups = pd.DataFrame(rows).groupby(["Sources", "Transform"], sort=False)
    table = groups.mean().assign(Converged=groups["Converged"].sum())
    table.to_csv(arguments.out, float_format="%.1f")
    print(table.to_string(float_format="{:.1f}".format))
    matrices = table.groupby("Sources", sort=False).corr(method="spearman")
    correlations = matrices.xs("Sparsity index", level=1)[list(RATIOS)]
    print(f"\nRank correlation with the sparsity index\n{correlations.round(2)}")


if __name__ == "__main__":
    main()
