"""Separate talkers in measured rooms, beside pyroomacoustics and ssspy.

    python -m benchmarks.rooms {sdr,speed,real-time} [--only WORD] [--seeds N] [--csv FILE]

The peers are slow: `sdr` takes about six minutes on two cores, and `speed` two.
"""

import argparse
import warnings
from functools import partial
from itertools import product

import numpy as np
import pyroomacoustics as pra
from joblib import Parallel, delayed
from ssspy.bss.fdica import AuxLaplaceFDICA

import skbss
from skbss.metrics import si_sdr
from skbss.transforms import STFT

from . import problems
from .side_by_side import Row, compare, seconds_and_result, write_table

SFREQ, FRAME, HOP, N_ITER = 16_000, 4096, 1024, 50
ROOMS = {"dry": "lab_dry_7mic", "live": "lab_live_7mic"}
SIZES = (2, 2), (3, 3), (4, 2)  # microphones, talkers


def ours(name, X, n_sources, **options):
    return getattr(skbss, name)(n_sources, **options).fit_transform(X)


def peer(separate, X, n_sources):
    """Run a peer on (n_frames, n_frequencies, n_channels) spectra."""
    np.random.seed(0)  # noqa: NPY002 (pyroomacoustics draws from it)
    stft = STFT(FRAME, HOP)
    spectra = np.ascontiguousarray(stft.forward(X).transpose(2, 0, 1))
    return stft.inverse(separate(spectra, n_sources).transpose(1, 2, 0), len(X))


def pyroomacoustics(function, **options):
    return partial(peer, lambda spectra, n: function(spectra, n, n_iter=N_ITER, **options))


def ssspy_fdica(spectra, n_sources):
    return AuxLaplaceFDICA(record_loss=False)(spectra.T, n_iter=20).T


METHODS = {
    "pyroomacoustics AuxIVA, Laplace": pyroomacoustics(pra.bss.auxiva),
    "pyroomacoustics AuxIVA, Gauss": pyroomacoustics(pra.bss.auxiva, model="gauss"),
    "pyroomacoustics ILRMA": pyroomacoustics(pra.bss.ilrma),
    "pyroomacoustics FastMNMF2": pyroomacoustics(pra.bss.fastmnmf2),
    "ssspy FDICA": partial(peer, ssspy_fdica),
    **{
        f"skbss {name}": partial(ours, name)
        for name in ("AuxIVA", "ILRMA", "FastMNMF", "FDICA", "RoomBSS")
    },
    "skbss RoomBSS, peers' frame": partial(ours, "RoomBSS", frame_length=FRAME),
}
ONLY_SQUARE = {"pyroomacoustics ILRMA", "ssspy FDICA"}
NAMESAKES = {"AuxIVA": "AuxIVA, Gauss", "ILRMA": "ILRMA", "FastMNMF": "FastMNMF2"}


def mean_sdr(estimates, problem):
    return "SDR, dB", si_sdr(problem.sources, estimates).mean()


def one_sdr(separate, room, size, seed):
    problem = problems.room(room, *size, seed)
    return mean_sdr(separate(problem.X, size[1]), problem)[1]


def sdr_table(only, seeds):
    for method, separate in METHODS.items():
        if only not in method:
            continue
        line = {"Method": method}
        for (label, room), size in product(ROOMS.items(), SIZES):
            column = "{} {}×{}".format(label, *size)
            line[column] = ""
            if size[0] == size[1] or method not in ONLY_SQUARE:
                runs = (delayed(one_sdr)(separate, room, size, seed) for seed in range(seeds or 5))
                sdrs = Parallel(-1)(runs)
                line[column] = f"{np.mean(sdrs):.1f} ({np.min(sdrs):.1f})"
        yield line


def prepared(separate):
    return lambda problem, seed: partial(separate, problem.X, problem.sources.shape[1])


def speed_table(only, seeds):
    same_work = {"frame_length": FRAME, "hop_length": HOP, "max_iter": N_ITER, "tol": 0}
    for (name, namesake), size in product(NAMESAKES.items(), SIZES):
        method, label = f"pyroomacoustics {namesake}", "dry {}×{}".format(*size)
        if only in f"{name} {label}" and (size[0] == size[1] or method not in ONLY_SQUARE):
            calls = map(prepared, (partial(ours, name, **same_work), METHODS[method]))
            row = Row(name, "pyroomacoustics", label, *calls, mean_sdr)
            yield compare(row, partial(problems.room, ROOMS["dry"], *size), seeds or 1)


def real_time_table(only, seeds):
    for size in (*SIZES, (7, 2)):
        label = "dry {}×{}".format(*size)
        if only in label:
            Xs = [problems.room(ROOMS["dry"], *size, seed).X for seed in range(seeds or 5)]
            times = [seconds_and_result(partial(ours, "RoomBSS", X, size[1]))[0] for X in Xs]
            seconds = np.median(times)
            yield {
                "Problem": label,
                "Time, s": f"{seconds:.2f}",
                "Faster than real time": f"{len(Xs[0]) / SFREQ / seconds:.0f}×",
            }


def main():
    tables = {"sdr": sdr_table, "speed": speed_table, "real-time": real_time_table}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", choices=tables)
    parser.add_argument("--only", default="", help="run the rows that mention this")
    parser.add_argument("--seeds", type=int, help="5 by default, and 1 for speed")
    parser.add_argument("--csv", help="also write the table to this file")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    table = []
    for line in tables[arguments.table](arguments.only, arguments.seeds):
        table.append(line)
        for cells in [line.keys()] * (len(table) == 1) + [line.values()]:
            first, *rest = cells
            print(f"{first:32}", *(f"{cell:14}" for cell in rest), flush=True)
    write_table(arguments.csv, table)


if __name__ == "__main__":
    main()
