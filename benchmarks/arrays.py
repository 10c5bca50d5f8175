"""Interference reduction by beamformers and cross-power methods, in simulated and measured rooms.

Run ``python -m benchmarks.arrays``. All talkers are active during every fit.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks import problems
from benchmarks.side_by_side import write_table
from skbss import LCMV, DelayAndSum, GeometricBSS, ParraSpence
from skbss.datasets import make_room_mixture
from skbss.metrics import si_sdr

SFREQ = 16_000
RESULTS = Path(__file__).parents[1] / "doc" / "results"
# Microphones, their spacing in metres, talkers, and the reverberation time in seconds.
SCENES = [
    (2, 0.3, 2, 0.0),
    (2, 0.3, 2, 0.1),
    (2, 0.3, 2, 0.2),
    (4, 0.1, 2, 0.0),
    (4, 0.1, 2, 0.1),
    (4, 0.1, 2, 0.2),
    (3, 0.1, 3, 0.0),
    (6, 0.1, 3, 0.0),
    (6, 0.1, 3, 0.1),
    (6, 0.1, 3, 0.2),
]
MEASURED = [(2, 2), (4, 2), (7, 3)]


def methods(positions, directions):
    geometry = positions, directions, SFREQ
    return {
        "DelayAndSum": DelayAndSum(*geometry),
        "MVDR": LCMV(*geometry),
        "GeometricBSS": GeometricBSS(*geometry),
        "GeometricBSS, released": GeometricBSS(*geometry, constraint="none"),
        "ParraSpence": ParraSpence(len(directions)),
    }


def simulate(n_mics, spacing, n_talkers, reverberation_time, seed):
    """Seat talkers 1.5 m from a line. Return X, their images, the positions and the azimuths."""
    rng = np.random.default_rng(seed)
    paths = rng.permutation(problems.recordings("speech/*.wav"))[:n_talkers]
    voices = np.column_stack([problems.read_voice(path, SFREQ) for path in paths])
    seats = np.linspace(0, 180, n_talkers + 2)[1:-1]
    directions, positions = seats + rng.uniform(-10, 10, n_talkers), spacing * np.arange(n_mics)
    X, images = make_room_mixture(
        voices / voices.std(axis=0),
        mic_positions=positions,
        directions=directions,
        reverberation_time=reverberation_time,
        snr_db=40,
        random_state=seed,
    )
    return X, images, positions, directions


def interference_reduction(estimator, images):
    """Return the mean gain in signal-to-interference ratio over the first microphone, in dB."""
    powers = np.array(
        [
            estimator.transform(image + estimator.mean_).var(axis=0)
            for image in images.swapaxes(0, 1)
        ]
    )
    after = 10 * np.log10(powers / (powers.sum(axis=0) - powers))
    heard = images[..., 0].var(axis=0)
    before = 10 * np.log10(heard / (heard.sum() - heard))
    return after[linear_sum_assignment(after, maximize=True)].mean() - before.mean()


def simulated_row(scene, seeds):
    figures = {}
    for seed in seeds:
        X, images, positions, directions = simulate(*scene, seed)
        for name, estimator in methods(positions, directions).items():
            sdr = si_sdr(images[..., 0], estimator.fit_transform(X)).mean()
            figures.setdefault(name, []).append([interference_reduction(estimator, images), sdr])
    n_mics, spacing, n_talkers, reverberation_time = scene
    return {
        "Microphones × talkers": f"{n_mics} × {n_talkers}, {100 * spacing:.0f} cm apart",
        "Reverberation": f"{reverberation_time} s" if reverberation_time else "none",
    } | {name: "{:.1f} / {:.1f}".format(*np.mean(each, axis=0)) for name, each in figures.items()}


def measured_row(n_mics, n_talkers, seeds):
    figures = {}
    for seed in seeds:
        X, sources, positions, directions = problems.room("lab_dry_7mic", n_mics, n_talkers, seed)
        figures.setdefault("Microphone", []).append(si_sdr(sources, X[:, [0] * n_talkers]).mean())
        for name, estimator in methods(positions, directions).items():
            figures.setdefault(name, []).append(si_sdr(sources, estimator.fit_transform(X)).mean())
    return {"Microphones × talkers": f"{n_mics} × {n_talkers}"} | {
        name: f"{np.mean(each):.1f}" for name, each in figures.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[5, 6, 7])
    parser.add_argument("--output", type=Path, default=RESULTS, help="the folder for the tables")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # the hard rooms are here to show where the methods fail
    tables = {
        "arrays.csv": (simulated_row(scene, arguments.seeds) for scene in SCENES),
        "arrays_measured.csv": (measured_row(*size, arguments.seeds) for size in MEASURED),
    }
    for name, rows in tables.items():
        table = []
        for row in rows:
            print(row, flush=True)
            table.append(row)
        write_table(arguments.output / name, table)


if __name__ == "__main__":
    try:
        main()
    except problems.MissingRecordings as error:
        raise SystemExit(str(error)) from None
