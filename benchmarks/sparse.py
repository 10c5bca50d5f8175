"""Measure the sparse estimators on panned recordings.

    python -m benchmarks.sparse separation --csv doc/results/sparse_separation.csv
    python -m benchmarks.sparse speed --csv doc/results/sparse_speed.csv
    python -m benchmarks.sparse directions --csv doc/results/sparse_directions.csv
    python -m benchmarks.sparse pursuits --csv doc/results/sparse_pursuits.csv

"pursuits" is Gowreesunker and Tewfik's comparison of decompositions for finding directions in
noise. Everything is blind: no estimator is told the directions or their number.
"""

import argparse
import warnings
from functools import partial

import numpy as np
from scipy import signal

from skbss import GibbsBSS, HoughBSS, LocalGaussianBSS, ShortestPathBSS
from skbss._engines.sparse.histogram import above_noise, histogram_peaks, noise_level
from skbss.metrics import si_sdr
from skbss.transforms import decompose, mdct

from . import problems
from .side_by_side import peak_bytes, seconds_and_result, write_table

SFREQ = 16_000
ESTIMATORS = HoughBSS, ShortestPathBSS, GibbsBSS, LocalGaussianBSS
KINDS = "speech", "music", "percussion"
SCENES = {
    **{f"{count} talkers": {"n_sources": count} for count in (2, 3, 4, 5)},
    "3 talkers, 10 dB SNR": {"snr_db": 10},
    "3 talkers, 0 dB SNR": {"snr_db": 0},
    "3 talkers within 45°": {"span_deg": 45},
    "3 instruments": {"kind": "music"},
    "3 drums": {"kind": "percussion"},
}
PURSUITS = {
    "MDCT": None,
    "MP": "mp",
    "multichannel MP": "multichannel_mp",
    "OMP": "omp",
    "BESS": "bess",
}


def worst_angle(mixing, found):
    """Return the largest angle in degrees from a true direction to the nearest one found."""
    mixing, found = (each / np.linalg.norm(each, axis=0) for each in (mixing, found))
    return np.degrees(np.arccos(np.abs(mixing.T @ found).max(axis=1, initial=0).clip(max=1))).max()


def summary(mixings, found):
    """Say how often the count was right, and how far off the worst direction usually is."""
    n_right = sum(true.shape == each.shape for true, each in zip(mixings, found, strict=True))
    error = np.median(list(map(worst_angle, mixings, found)))
    return f"{n_right}/{len(found)}, {error:.2f}°"


def separation(n_seeds=5):
    mixtures = {kind: [problems.panned(kind, 3, seed) for seed in range(n_seeds)] for kind in KINDS}
    for estimator in ESTIMATORS:
        row = {"SDR (dB)": estimator.__name__}
        for kind, cases in mixtures.items():
            scores = [si_sdr(case.sources, estimator().fit_transform(case.X)) for case in cases]
            row[kind] = f"{np.mean(scores):.1f}"
        yield row


def speed(n_seeds=3):
    cases = [problems.panned("speech", 3, seed).X for seed in range(n_seeds)]
    long = np.resize(signal.resample_poly(cases[0], 441, 160), (600 * 44_100, 2))
    pipeline = HoughBSS(transformation="mdct", decomposition="bess")
    for estimator in [*(each() for each in ESTIMATORS), pipeline]:
        runs = [seconds_and_result(partial(estimator.fit_transform, X))[0] for X in cases]
        row = {
            "Estimator": "HoughBSS, BESS" if estimator is pipeline else type(estimator).__name__,
            "4.1 s at 16 kHz (s)": f"{np.median(runs):.3f}",
            "× real time": f"{len(cases[0]) / SFREQ / np.median(runs):.3g}",
            "10 min at 44.1 kHz (s)": "",
            "Peak with the input (GB)": "",
        }
        if estimator is not pipeline and not isinstance(estimator, GibbsBSS):
            traced = partial(peak_bytes, partial(estimator.fit_transform, long))
            seconds, peak = seconds_and_result(traced)
            row["10 min at 44.1 kHz (s)"] = f"{seconds:.0f}"
            row["Peak with the input (GB)"] = f"{(peak + long.nbytes) / 1e9:.2f}"
        yield row


def directions(n_seeds=20):
    for name, scene in SCENES.items():
        cases = [problems.panned(seed=seed, **scene) for seed in range(n_seeds)]
        row = {"Mixture": name}
        for finder in "votes", "histogram", "demix":
            model = HoughBSS(transformation="mdct", direction_finder=finder)
            found = [model.fit(case.X).mixing_ for case in cases]
            row[finder] = summary([case.mixing for case in cases], found)
        yield row


def as_published(X, method):
    """Take the peaks of the codes of the atoms that both channels share, and nothing more."""
    points = mdct(X).coefficients
    if method is None:
        points = above_noise(points)
    else:
        codes = decompose(
            X, decomposition=method, noise_variance=noise_level(points) ** 2
        ).coefficients
        points = codes[codes.all(axis=1)]
    peaks, support = histogram_peaks(points)
    return peaks[:, support >= 1]


def pursuits(n_seeds=3):
    cases = {
        snr_db: [problems.panned("speech", 3, seed, snr_db) for seed in range(n_seeds)]
        for snr_db in (20, 10, 0)
    }
    for name, method in PURSUITS.items():
        model = HoughBSS(transformation="mdct", decomposition=method, direction_finder="histogram")
        for way in "as published", "HoughBSS":
            row = {"Decomposition": name, "Histogram": way}
            for snr_db, noisy in cases.items():
                found = [
                    model.fit(case.X).mixing_ if way == "HoughBSS" else as_published(case.X, method)
                    for case in noisy
                ]
                row[f"{snr_db} dB SNR"] = summary([case.mixing for case in noisy], found)
            yield row


def main():
    tables = {table.__name__: table for table in (separation, speed, directions, pursuits)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", choices=tables)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--csv", help="also write the table to this file")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    table = []
    for row in tables[arguments.table](*[arguments.seeds] if arguments.seeds else []):
        for line in [row.keys()] * (not table) + [row.values()]:
            print("".join(f"{cell:26}" for cell in line).rstrip(), flush=True)
        table.append(row)
    write_table(arguments.csv, table)


if __name__ == "__main__":
    try:
        main()
    except problems.MissingRecordings as error:
        raise SystemExit(str(error)) from None
