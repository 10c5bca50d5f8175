"""Count how often RoomBSS is wrong without a warning, or warns needlessly.

    python -m benchmarks.reliability_rooms [--problems N] [--first-seed N] [--csv FILE]

Each seed draws a recording that fits the model. A fit is wrong if some output holds its source less
than 10 dB above the others, and 6 dB less clearly than the best linear filter does. That filter is
fitted to the true sources by least squares, in frames of a quarter of a second. A warning is
needless if every output holds its source 15 dB above the others.
"""

import argparse
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import signal
from scipy.optimize import linear_sum_assignment

from skbss import RoomBSS
from skbss.datasets import make_room_mixture
from skbss.transforms import STFT

from . import problems
from .reliability import FAULTS, RIGHT_DB, SHORTFALL_DB, WRONG_DB, read_voice

MEASURED = {"dry lab": "lab_dry_7mic", "live lab": "lab_live_7mic", "head": "anechoic_binaural"}
MEASURED_SFREQ = 16_000
LEAST_DEGREES = 30


class Drawn(NamedTuple):
    """A recording, and what it is made of."""

    family: str
    room: str
    sfreq: int
    n_components: int | None
    X: np.ndarray
    images: np.ndarray  # (n_samples, n_sources, n_mics)


def sounds(kinds, rng, n_samples, sfreq):
    """Cut an excerpt of another recording for each kind. None is a pause, which is only hiss."""
    left = {
        kind: list(rng.permutation(problems.recordings(f"{kind}/*.wav")))
        for kind in problems.SOUNDS
    }
    for kind in kinds:
        clip = read_voice(left[kind].pop(), sfreq)
        starts = rng.integers(max(len(clip) - n_samples, 1), size=3)
        yield max((np.resize(clip[start:], n_samples) for start in starts), key=np.std)


def seats_apart(azimuths, count, rng):
    """Choose seats in one half of the room, where a line of microphones has no mirror images."""
    while True:
        seats = rng.permutation(np.flatnonzero(azimuths <= 180))[:count]
        if np.diff(np.sort(azimuths[seats])).min() >= LEAST_DEGREES:
            return seats


def measured_images(room, sources, n_mics, rng, sfreq):
    measured = np.load(problems.recordings(f"rooms/{MEASURED[room]}.npz")[0])
    responses, azimuths = measured["rir"].astype(float), measured["source_azimuth_deg"]
    seats = seats_apart(azimuths, sources.shape[1], rng)
    responses = responses[:, rng.permutation(responses.shape[1])[:n_mics]][..., seats]
    responses = signal.resample_poly(responses.mT, sfreq, MEASURED_SFREQ)
    return signal.fftconvolve(sources[..., None], responses, axes=0)[: len(sources)]


def simulated_images(sources, n_mics, rng, sfreq):
    count, azimuths = sources.shape[1], np.arange(15.0, 166)
    return make_room_mixture(
        sources,
        sfreq=sfreq,
        mic_positions=0.04 * 8 ** rng.random() * np.arange(n_mics),
        directions=azimuths[seats_apart(azimuths, count, rng)],
        distance=rng.uniform(0.8, 1.8, count),
        reverberation_time=rng.uniform(0.1, 0.35),
        room_size=rng.uniform([5, 5, 2.5], [8, 7, 3.5]),
    )[1]


def draw(seed):
    """Draw 3 to 12 s of 2 to 4 sources and microphones, mostly short and few."""
    rng = np.random.default_rng(seed)
    sfreq = int(rng.choice([8000, 16_000, 44_100], p=[0.65, 0.32, 0.03]))
    n_samples = int(3 * 4 ** rng.random() ** 1.5 * sfreq)
    sizes = [(2, 2), (3, 2), (3, 3), (4, 2), (4, 3), (4, 4)]
    n_mics, n_sources = rng.choice(sizes, p=[0.55, 0.13, 0.17, 0.06, 0.06, 0.03]).tolist()
    family = str(rng.choice(["speech", "speech and music", "music"], p=[0.8, 0.1, 0.1]))
    kinds = list(rng.choice(problems.SOUNDS[1:], n_sources))
    n_talkers = {"speech": n_sources, "speech and music": n_sources - 1, "music": 0}[family]
    kinds[:n_talkers] = ["speech"] * n_talkers
    sources = np.column_stack(list(sounds(kinds, rng, n_samples, sfreq)))
    sources -= sources.mean(axis=0)

    room = str(rng.choice([*MEASURED, "simulated"], p=[0.3, 0.2, 0.1, 0.4]))
    if room == "simulated" or (room == "head" and n_mics > 2):
        room, images = "simulated", simulated_images(sources, n_mics, rng, sfreq)
    else:
        images = measured_images(room, sources, n_mics, rng, sfreq)
    levels = 10 ** (rng.uniform(-8, 0, n_sources) / 20 + rng.uniform(-3, 4))
    images *= (levels / images.std(axis=(0, 2)))[:, None]
    X = images.sum(axis=1)
    X += 10 ** (-rng.choice([60, 40, 30, 20]) / 20) * X.std() * rng.standard_normal(X.shape)
    return Drawn(family, room, sfreq, n_sources if rng.random() < 0.75 else None, X, images)


def worst_sir(filters, stft, images):
    """Return the least ratio of an output's source to the others in it, in dB."""
    outputs = (
        stft.inverse(filters @ stft.forward(image), len(image)) for image in images.swapaxes(0, 1)
    )
    powers = np.array([each.var(axis=0) for each in outputs])
    shares = powers / powers.sum(axis=0)
    least = shares[linear_sum_assignment(powers / powers.sum(axis=1)[:, None], maximize=True)].min()
    return 10 * np.log10(least / max(1 - least, 1e-15))


def best_sir(drawn):
    stft = STFT(4 * round(0.064 * drawn.sfreq))
    heard, wanted = stft.forward(drawn.X), stft.forward(drawn.images[..., 0])
    filters = np.linalg.solve(heard @ heard.conj().mT, heard @ wanted.conj().mT).conj().mT
    return worst_sir(filters, stft, drawn.images)


def outcome(drawn):
    with warnings.catch_warnings(record=True, action="always") as caught:
        fitted = RoomBSS(drawn.n_components, sfreq=drawn.sfreq).fit(drawn.X)
    stft = STFT(fitted.frame_length_, fitted.hop_length_, fitted.window_)
    sir = worst_sir(fitted.components_, stft, drawn.images)
    is_wrong = sir < WRONG_DB and sir < best_sir(drawn) - SHORTFALL_DB
    return {
        "Sources": drawn.family,
        "Room": drawn.room,
        "Worst SIR": sir,
        "Silently wrong": is_wrong and not caught,
        "Wrong, with a warning": is_wrong and bool(caught),
        "Needless warning": sir > RIGHT_DB and bool(caught),
        "Warned": bool(caught),
        "Warnings": " ".join(str(each.message)[:70] for each in caught),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--problems", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--csv")
    arguments = parser.parse_args()

    seeds = range(arguments.first_seed, arguments.first_seed + arguments.problems)
    outcomes = pd.DataFrame([outcome(draw(seed)) for seed in seeds], index=seeds)
    misjudged = outcomes["Silently wrong"] | outcomes["Needless warning"]
    print(outcomes[misjudged].round(1).to_string(), end="\n\n")
    groups = pd.concat([outcomes, outcomes.assign(Sources="all")]).groupby("Sources")
    table = groups[[*FAULTS, "Warned"]].sum().rename(columns={"Warned": "Any warning"})
    table.insert(0, "Median of the worst SIR (dB)", groups["Worst SIR"].median().round())
    table.insert(0, "Problems", groups.size())
    table = table.astype(int).sort_values("Problems")
    print(table.to_string())
    if arguments.csv:
        table.to_csv(arguments.csv)


if __name__ == "__main__":
    main()
