"""Time OMP beside scikit-learn, or compare cosine packets with dictionaries learned by K-SVD.

    python -m benchmarks.dictionaries [--only WORD] [--seeds N] [--csv FILE]
    python -m benchmarks.dictionaries --study FILE

The study is the first experiment of Gowreesunker and Tewfik: how many atoms three talkers need,
and how many they share.
"""

import argparse
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.linear_model import orthogonal_mp_gram

from skbss import KSVD
from skbss.metrics import shared_atoms
from skbss.transforms import cosine_packet_dictionary, cut_frames, orthogonal_matching_pursuit

from . import problems
from .side_by_side import Row, main

FRAME_LENGTH = 128
ERROR = 0.1  # of a frame's norm, so 0.01 of its energy
PACKETS = cosine_packet_dictionary(FRAME_LENGTH)
SPEECH = "1,025 frames of speech"


def unit_frames(signal):
    frames = cut_frames(signal, FRAME_LENGTH)
    norms = np.linalg.norm(frames, axis=1, keepdims=True)
    return frames / np.where(norms > 0, norms, 1)


def speech_frames(seed):
    return problems.Problem(unit_frames(problems.panned("speech", seed=seed).X[:, 0]))


def our_omp(problem, seed, **limit):
    return lambda: orthogonal_matching_pursuit(problem.X, PACKETS, **limit)


def scikit_learn(problem, seed, **limit):
    gram, products = PACKETS @ PACKETS.T, PACKETS @ problem.X.T
    energies = np.sum(problem.X**2, axis=1)
    return lambda: orthogonal_mp_gram(gram, products, norms_squared=energies, **limit).T


def error_db(codes, problem):
    return "error, dB", 10 * np.log10(np.mean(np.sum((problem.X - codes @ PACKETS) ** 2, axis=1)))


def rows():
    for name, ours, theirs in [
        ("OMP, 10 atoms", {"max_atoms": 10}, {"n_nonzero_coefs": 10}),
        ("OMP, to -20 dB", {"max_error": ERROR}, {"tol": ERROR**2}),
    ]:
        contender, peer = partial(our_omp, **ours), partial(scikit_learn, **theirs)
        yield Row(name, "scikit-learn", SPEECH, contender, peer, error_db)


def count_atoms(talkers, dictionary):
    codes = np.stack([orthogonal_matching_pursuit(t, dictionary, max_error=ERROR) for t in talkers])
    per_frame = np.count_nonzero(codes, axis=2)
    columns = codes.reshape(len(talkers), -1).T
    pairs = list(combinations(range(len(talkers)), 2))
    by_chance = [per_frame[a] @ per_frame[b] / len(dictionary) for a, b in pairs]
    return {
        "Non-zeros of 1, 2, 3": " / ".join(f"{n:,}" for n in per_frame.sum(axis=1)),
        "Shared by 1-2, 1-3, 2-3": " / ".join(f"{shared_atoms(columns[:, p]):,}" for p in pairs),
        "By chance": " / ".join(f"{n:,.0f}" for n in by_chance),
        "Shared by all": shared_atoms(columns),
    }


def study():
    """Learn from the first 6 s of each talker, and code those and the next 6 s."""
    paths = problems.recordings("speech/*.wav")[:3]
    halves = [problems.read_voice(path, 16_000)[:192_000].reshape(2, -1) for path in paths]
    training, held_out = ([unit_frames(talker[half]) for talker in halves] for half in (0, 1))
    dictionaries = {"cosine packets": PACKETS}
    for count, name in enumerate(["K-SVD on 1", "K-SVD on 1, 2", "K-SVD on all"], start=1):
        dictionaries[name] = KSVD(relative_error=ERROR).fit(np.vstack(training[:count])).components_
    return [
        {"Speech": part, "Dictionary": name, **count_atoms(talkers, dictionary)}
        for part, talkers in [("first 6 s", training), ("next 6 s", held_out)]
        for name, dictionary in dictionaries.items()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--study")
    if study_path := parser.parse_known_args()[0].study:
        pd.DataFrame(study()).to_csv(study_path, index=False, lineterminator="\n")
    else:
        main(__doc__, rows(), {SPEECH: speech_frames})
