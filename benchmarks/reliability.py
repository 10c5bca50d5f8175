"""Count how often the recommended estimators are wrong without a warning, or warn needlessly.

    python -m benchmarks.reliability [NAME...] [--problems N] [--first-seed N] [--csv FILE]

Each seed draws a problem that fits the estimator's model. A fit is wrong if some output holds its
source less than 10 dB above the others, and 6 dB less clearly than the best linear filter does. A
warning is needless if every output holds its source 15 dB above the others. Rows that a fit
reports as glitches do not count.
"""

import argparse
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import signal
from scipy.optimize import linear_sum_assignment

import skbss
from skbss.datasets import make_mixture, make_sources

from . import problems

WRONG_DB, SHORTFALL_DB, RIGHT_DB = 10, 6, 15
SYNTHETIC = ["laplace", "uniform", "skewed", "autoregressive", "modulated"]


def phase(rng, n_samples):
    """Return a steady phase, of at least four cycles and at least eight samples to a cycle."""
    cycles = np.exp(rng.uniform(np.log(4), np.log(n_samples / 8)))
    return 2 * np.pi * (cycles * np.arange(n_samples) / n_samples + rng.random())


def wave(rng, n_samples):
    """Draw a sine, square or sawtooth wave, at times with noise as in scikit-learn's example."""
    shape = [np.sin, signal.square, signal.sawtooth][rng.integers(3)]
    return shape(phase(rng, n_samples)) + rng.choice([0, 0.2]) * rng.standard_normal(n_samples)


def independent_waves(count, rng, n_samples):
    """Draw again any wave that is so near another in frequency that the two correlate."""
    waves = [wave(rng, n_samples)]
    while len(waves) < count:
        another = wave(rng, n_samples)
        if np.abs(np.corrcoef(another, waves)[0, 1:]).max() < 0.2:
            waves.append(another)
    return waves


def heartbeat(rng, n_samples):
    period = rng.uniform(60, 250)
    beats = np.cumsum(period * rng.normal(1, 0.05, int(n_samples / period) + 9)) - 3 * period
    offsets = (np.arange(n_samples) - beats[np.searchsorted(beats, np.arange(n_samples))]) / period
    waves = [(0.15, -0.7, 0.03), (1, -0.5, 0.012), (-0.25, -0.47, 0.012), (0.3, -0.25, 0.05)]
    trace = sum(
        height * np.exp(-(((offsets - at) / width) ** 2) / 2) for height, at, width in waves
    )
    return trace + 0.01 * rng.standard_normal(n_samples)


def slow(rng, n_samples):
    """Draw a random walk, or nearly one, whose steps are not Gaussian."""
    steps = rng.laplace(size=n_samples) if rng.random() < 0.5 else rng.uniform(-1, 1, n_samples)
    return signal.lfilter([1], [1, -rng.choice([1, 0.999, 0.99])], steps)


def spikes(rng, n_samples):
    share = max(rng.choice([0.002, 0.01, 0.05]), 10 / n_samples)
    return rng.standard_normal(n_samples) * (rng.random(n_samples) < share)


DRAWN = {
    "waves": wave,
    "binary": lambda rng, n_samples: rng.random(n_samples) < rng.uniform(0.1, 0.5),
    "spikes": spikes,
    "heartbeats": heartbeat,
    "heavy tails": lambda rng, n_samples: rng.standard_t(rng.choice([1, 2, 3, 5]), n_samples),
    "slow": slow,
}
KINDS = (*SYNTHETIC, *DRAWN, "speech", "music")
NON_GAUSSIAN = tuple(kind for kind in KINDS if kind not in ("autoregressive", "slow"))
MODELS = {
    "AutoICA": KINDS,
    "TimeFrequencyICA": ("speech", "music"),
    "AMICA": NON_GAUSSIAN,
    "StableICA": NON_GAUSSIAN,
}
FAULTS = ["Silently wrong", "Wrong, with a warning", "Needless warning"]
read_voice = cache(problems.read_voice)


def sounds(kinds, count, rng, n_samples):
    """Cut excerpts of different recordings. None is a pause, which would hold only hiss."""
    paths = [path for kind in kinds for path in problems.recordings(f"{kind}/*.wav")]
    for index in rng.permutation(len(paths))[:count]:
        clip = read_voice(paths[index])
        starts = rng.integers(max(len(clip) - n_samples, 1), size=3)
        yield max((np.resize(clip[start:], n_samples) for start in starts), key=np.std)


def columns_of(kind, count, rng, n_samples):
    if kind in SYNTHETIC:
        return list(make_sources(n_samples, count, kind, random_state=rng).T)
    if kind == "waves":
        return independent_waves(count, rng, n_samples)
    if kind in DRAWN:
        return [DRAWN[kind](rng, n_samples) for _ in range(count)]
    return list(
        sounds(["speech"] if kind == "speech" else problems.SOUNDS[1:], count, rng, n_samples)
    )


class Drawn(NamedTuple):
    """A problem, and what it is made of."""

    family: str
    kinds: list[str]
    X: np.ndarray
    sources: np.ndarray
    mixing: np.ndarray
    snr_db: float | None


def draw(seed, kinds=KINDS):
    """Draw 2 to 12 sources of 2,000 to 50,000 samples, mostly few and short."""
    rng = np.random.default_rng(seed)
    n_sources, n_samples = int(2 * 6.5 ** rng.random() ** 1.3), int(2000 * 25 ** rng.random() ** 2)
    family = "mixed" if rng.random() < 0.35 else str(rng.choice(kinds))
    chosen = list(rng.choice(kinds, n_sources)) if family == "mixed" else n_sources * [family]
    names, columns = [], []
    for kind in sorted(set(chosen)):
        columns += columns_of(kind, chosen.count(kind), rng, n_samples)
        names += [str(kind)] * (len(columns) - len(names))
    if rng.random() < 0.15 and "laplace" in kinds:
        names[0], columns[0] = "gaussian", rng.standard_normal(n_samples)
    sources = np.column_stack(columns).astype(float)
    sources = (sources - sources.mean(axis=0)) / sources.std(axis=0)
    snr_db, condition = [(None, None), (None, None), (None, 1e5), (30, 3), (40, 10)][
        rng.integers(5)
    ]
    X, mixing = make_mixture(sources, snr_db=snr_db, condition_number=condition, random_state=rng)
    return Drawn(family, names, X, sources, mixing, snr_db)


def worst_sir(gains):
    """Return the least ratio of an output's source to the others in it, in dB."""
    shares = gains**2 / (gains**2).sum(axis=1, keepdims=True)
    least = shares[linear_sum_assignment(shares, maximize=True)].min()
    return 10 * np.log10(least / max(1 - least, 1e-15))


def outcome(name, drawn):
    with warnings.catch_warnings(record=True, action="always") as caught:
        fitted = getattr(skbss, name)().fit(drawn.X)
    rows = np.delete(np.arange(len(drawn.X)), getattr(fitted, "glitches_", []))
    X, sources = drawn.X[rows], drawn.sources[rows]
    mixing = drawn.mixing * sources.std(axis=0)
    sir = worst_sir(fitted.components_ @ mixing)
    best = np.linalg.lstsq(X - X.mean(axis=0), sources)[0].T
    is_wrong = sir < min(WRONG_DB, worst_sir(best @ mixing) - SHORTFALL_DB)
    return {
        "Sources": drawn.family,
        "Worst SIR": sir,
        "Silently wrong": is_wrong and not caught,
        "Wrong, with a warning": is_wrong and bool(caught),
        "Needless warning": sir > RIGHT_DB and bool(caught),
        "Warnings": " ".join(str(each.message)[:50] for each in caught),
    }


def survey(name, seeds):
    return pd.DataFrame([outcome(name, draw(seed, MODELS[name])) for seed in seeds], index=seeds)


def summary(outcomes):
    at_fault = outcomes[outcomes[FAULTS].any(axis=1)]["Sources"].value_counts()
    return {
        "Problems": len(outcomes),
        "Median of the worst SIR (dB)": round(outcomes["Worst SIR"].median()),
        **outcomes[FAULTS].sum(),
        "Their sources": ", ".join(f"{kind} {count}" for kind, count in at_fault.items()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"of {', '.join(MODELS)}; by default all")
    parser.add_argument("--problems", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--csv", type=Path, help="its rows for other estimators are kept")
    arguments = parser.parse_args()

    seeds, rows = range(arguments.first_seed, arguments.first_seed + arguments.problems), []
    for name in arguments.names or MODELS:
        outcomes = survey(name, seeds)
        print(name, outcomes[outcomes[FAULTS].any(axis=1)].round(1).to_string(), "", sep="\n")
        rows.append({"Estimator": name, "First seed": seeds[0], **summary(outcomes)})
    table = pd.DataFrame(rows)
    print(table.to_string(index=False))
    if arguments.csv:
        earlier = [pd.read_csv(arguments.csv)] if arguments.csv.exists() else []
        latest = pd.concat([*earlier, table]).drop_duplicates("Estimator", keep="last")
        order = list(MODELS).index
        latest.sort_values("Estimator", key=lambda names: names.map(order)).to_csv(
            arguments.csv, index=False
        )


if __name__ == "__main__":
    main()
