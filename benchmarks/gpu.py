"""Time fits on a GPU beside scikit-learn's FastICA on the same machine's CPUs.

    SCIPY_ARRAY_API=1 python -m benchmarks.gpu [--seeds N] [--csv FILE]

It needs PyTorch and CuPy. A time runs from the NumPy array on the host to the unmixing matrix
back on the host.
"""

import argparse
import os
import time

import cupy
import numpy as np
import sklearn
import torch
from sklearn import decomposition

import skbss
from skbss.metrics import study_index

from . import problems
from .side_by_side import write_table

N_CHANNELS, N_SAMPLES = 128, 2_000_000
LIBRARIES = {
    "PyTorch": (lambda X: torch.from_numpy(X).cuda(), lambda W: W.cpu().numpy()),
    "CuPy": (cupy.asarray, cupy.asnumpy),
    "NumPy": (np.asarray, np.asarray),
}
PEER = ("scikit-learn's FastICA", "NumPy")
FITS = [
    PEER,
    ("FastICA", "NumPy"),
    ("FastICA", "CuPy"),
    *((name, "PyTorch") for name in ("FastICA", "EFICA", "Picard", "Infomax")),
]


def fit(name, library, X, seed):
    if (name, library) == PEER:
        return decomposition.FastICA(random_state=seed).fit(X).components_
    to_device, to_host = LIBRARIES[library]
    with sklearn.config_context(array_api_dispatch=True):
        return to_host(getattr(skbss, name)().fit(to_device(X)).components_)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--csv", help="also write the table to this file")
    arguments = parser.parse_args()
    print(f"{torch.cuda.get_device_name()} and {len(os.sched_getaffinity(0))} CPU cores")

    # A library's first calls load and compile its kernels.
    for each in FITS:
        fit(*each, problems.laplace(8, 20_000).X, 0)
    runs = {each: [] for each in FITS}
    for seed in range(arguments.seeds):
        problem = problems.laplace(N_CHANNELS, N_SAMPLES, seed)
        for each in FITS:
            start = time.perf_counter()
            unmixing = fit(*each, problem.X, seed)
            runs[each].append((time.perf_counter() - start, study_index(unmixing, problem.mixing)))
            print(*each, *runs[each][-1], flush=True)

    medians = {each: np.median(results, axis=0) for each, results in runs.items()}
    table = [
        {
            "Estimator": name,
            "Array": library,
            "Time, s": f"{seconds:.2f}",
            "Speed-up": f"{medians[PEER][0] / seconds:.0f}×",
            "Index, dB": f"{index:.2f}",
        }
        for (name, library), (seconds, index) in medians.items()
    ]
    print(*table, sep="\n")
    write_table(arguments.csv, table)


if __name__ == "__main__":
    main()
