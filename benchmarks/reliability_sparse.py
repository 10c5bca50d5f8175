"""Survey LocalGaussianBSS for wrong results without a warning, and for needless warnings.

    python -m benchmarks.reliability_sparse --csv doc/results/sparse_reliability.csv

Each seed draws a panned mixture of its own: the kind of sound, the number of sources, the length,
the sample rate, and whether there are unequal levels, pauses, noise and rounding to 16 bits.
A result is wrong if the count is, if a direction is over 2° off, or if the mean SDR is more than
3 dB below both 20 dB and that of ShortestPathBSS, which is given the true directions.
"""

import argparse
import warnings
from collections import Counter, defaultdict
from functools import cache

import numpy as np

from skbss import LocalGaussianBSS, ShortestPathBSS
from skbss.metrics import si_sdr

from . import problems
from .side_by_side import write_table
from .sparse import worst_angle

SFREQS = 8000, 11_025, 16_000, 22_050, 32_000, 44_100
MAX_DEGREES, MAX_LOSS_DB, AMPLE_DB = 2, 3, 20
OUTCOMES = "right", "right, warned", "wrong, warned", "wrong, silent"


@cache
def clips(kind, sfreq):
    if kind == "combination":
        return [clip for each in problems.SOUNDS for clip in clips(each, sfreq)[:5]]
    return [problems.read_voice(path, sfreq) for path in problems.recordings(f"{kind}/*.wav")]


def excerpt(clip, n_samples, rng):
    """Cut a stretch in which the clip sounds. A short clip is repeated."""
    while True:
        part = np.resize(np.roll(clip, -rng.integers(len(clip))), n_samples)
        if part.std() > clip.std() / 2:
            return (part - part.mean()) / part.std()


def draw(seed):
    """Return a problem, and the names of its traits."""
    rng = np.random.default_rng(seed)
    kind, n_sources = rng.choice([*problems.SOUNDS, "combination"]), rng.integers(2, 6)
    seconds, sfreq = 8 ** rng.random(), rng.choice(SFREQS)
    n_samples, pool = int(seconds * sfreq), clips(str(kind), int(sfreq))
    chosen = rng.permutation(len(pool))[:n_sources]
    sources = np.column_stack([excerpt(pool[index], n_samples, rng) for index in chosen])
    traits = [str(kind), f"{n_sources} sources", "1 to 3 s" if seconds < 3 else "3 to 8 s"]
    if rng.random() < 0.3:
        traits.append("levels within 20 dB")
        sources *= 10 ** -rng.random(n_sources)
    if rng.random() < 0.3:
        traits.append("pauses")
        for resting in sources, sources[:, rng.integers(n_sources)]:
            start, length = (rng.uniform([0, 0.1], [0.7, 0.3]) * n_samples).astype(int)
            resting[start : start + length] = 0
    places = (np.arange(n_sources) + rng.uniform(-0.3, 0.3, n_sources)) / n_sources
    angles = rng.choice([np.pi / 2, np.pi]) * places + rng.uniform(0, np.pi)
    mixing = np.stack([np.cos(angles), np.sin(angles)])
    X = sources @ mixing.T
    if rng.random() < 0.3:
        traits.append("noise 10 to 40 dB under the weakest")
        X += sources.std(axis=0).min() * 10 ** -rng.uniform(0.5, 2) * rng.standard_normal(X.shape)
    if rng.random() < 0.3:
        traits.append("16 bits")
        X = np.rint(X * (rng.uniform(3000, 32_767) / np.abs(X).max())).astype(np.int16)
    return problems.Problem(X, sources, mixing), traits


def is_right(problem, found, estimates):
    X, sources, mixing = problem
    if found.shape != mixing.shape or worst_angle(mixing, found) > MAX_DEGREES:
        return False
    reached = si_sdr(sources, estimates).mean() + MAX_LOSS_DB
    if reached > AMPLE_DB:
        return True
    baseline = ShortestPathBSS(transformation="mdct", direction_finder=mixing).fit_transform(X)
    return reached > si_sdr(sources, baseline).mean()


def outcome(problem):
    model = LocalGaussianBSS()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        estimates = model.fit_transform(problem.X)
    if is_right(problem, model.mixing_, estimates):
        return "right, warned" if caught else "right"
    return "wrong, warned" if caught else "wrong, silent"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first-seed", type=int, default=20_000, help="the first seed")
    parser.add_argument("--problems", type=int, default=500)
    parser.add_argument("--csv", help="also write the table to this file")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    counts = defaultdict(Counter)
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.problems):
        problem, traits = draw(seed)
        if (result := outcome(problem)) != "right":
            print(f"seed {seed}: {result} ({', '.join(traits)})", flush=True)
        for trait in "all", *traits:
            counts[trait][result] += 1
    table = [
        {"Mixtures": trait, **{name: counts[trait][name] for name in OUTCOMES}}
        for trait in sorted(counts, key=lambda trait: (trait != "all", trait))
    ]
    print(table[0])
    write_table(arguments.csv, table)


if __name__ == "__main__":
    try:
        main()
    except problems.MissingRecordings as error:
        raise SystemExit(str(error)) from None
