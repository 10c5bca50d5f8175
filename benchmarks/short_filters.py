"""Run each time-domain estimator, with default settings, on mixtures that fit its model.

    python -m benchmarks.short_filters [--seeds N] [--csv FILE]

Each figure is that of a fit's worst source. SIR is its power over the other sources' in its
output. SDR compares its images at all the channels with the true ones, and allows no filter.
"""

import argparse
import warnings
from functools import partial

import numpy as np
from scipy import signal, stats
from scipy.optimize import linear_sum_assignment

from benchmarks.side_by_side import write_table
from skbss import (
    PAJOD,
    LinearPredictionBSS,
    NguyenThiJutten,
    SquaredCumulantBSS,
    SubspaceBSS,
    YellinWeinstein,
)
from skbss.datasets import make_sources

N_SAMPLES = 50_000


def cross_filters(rng, length=4, gain=0.6):
    """Draw unit direct paths, and two random cross filters of this peak gain."""
    cross = rng.standard_normal((length, 2))
    cross *= gain / np.abs(np.fft.rfft(cross, 256, axis=0)).max(axis=0)
    taps = np.eye(length, 1)[..., None] * np.eye(2)
    taps[:, 0, 1], taps[:, 1, 0] = cross.T
    return taps


def random_filters(rng, n_channels=4, n_sources=2, length=3):
    return rng.standard_normal((length, n_channels, n_sources))


def lossless_filters(rng, n_sources=2, length=3):
    """Chain random rotations, with one channel delayed between each and the next."""
    taps = stats.ortho_group.rvs(n_sources, random_state=rng)[None]
    for _ in range(length - 1):
        taps = np.concatenate([taps, np.zeros_like(taps[:1])])
        taps[:, 0] = np.roll(taps[:, 0], 1, axis=0)
        taps = stats.ortho_group.rvs(n_sources, random_state=rng) @ taps
    return taps


def convolve(taps, sources):
    """Return the images, of shape (n_samples, n_sources, n_channels)."""
    return signal.fftconvolve(sources[:, :, None], taps.mT, axes=0)[: len(sources)]


def draw_images(filters, seed, kind="laplace", n_samples=N_SAMPLES):
    taps = filters(np.random.default_rng(seed))
    return convolve(taps, make_sources(n_samples, taps.shape[2], kind, random_state=seed))


def worst_sir_and_sdr(model, images):
    assert model.n_components_ == images.shape[1]
    images = images - images.mean(axis=0)
    parts = np.stack([model.images(image + model.mean_) for image in images.swapaxes(0, 1)])
    power = np.sum(parts[..., model.reference_mic_] ** 2, axis=1)
    _, order = linear_sum_assignment(power / power.sum(axis=0), maximize=True)
    own = power[:, order].diagonal()
    errors = np.sum((parts.sum(axis=0)[:, order] - images) ** 2, axis=(0, 2))
    ratios = own / (power[:, order].sum(axis=0) - own), np.sum(images**2, axis=(0, 2)) / errors
    return 10 * np.log10(np.min(ratios, axis=1))


CROSS = "2 × 2, cross filters of 4 taps", cross_filters
LOSSLESS = "2 × 2, lossless, 3 taps", lossless_filters
THREE = "3 × 3, lossless, 3 taps", partial(lossless_filters, n_sources=3)
SQUARE = "2 × 2, random, 3 taps", partial(random_filters, n_channels=2)
TALL = "4 × 2, random, 3 taps", random_filters
LONG = "3 × 2, random, 6 taps", partial(random_filters, n_channels=3, length=6)
ROWS = [
    (NguyenThiJutten(), *CROSS),
    (NguyenThiJutten(statistic="moment"), *CROSS),
    (YellinWeinstein(), *CROSS),
    *[(SquaredCumulantBSS(), *mixture) for mixture in (LOSSLESS, THREE, SQUARE)],
    *[(PAJOD(), *mixture) for mixture in (LOSSLESS, THREE)],
    *[(SubspaceBSS(), *mixture) for mixture in (TALL, LONG)],
    *[(LinearPredictionBSS(), *mixture) for mixture in (TALL, LONG)],
]


def measure(model, mixture, filters, n_seeds):
    figures, n_warned = [], 0
    for seed in range(n_seeds):
        images = draw_images(filters, seed)
        X = images.sum(axis=1)
        with warnings.catch_warnings(record=True, action="always") as caught:
            model.fit(X)
        n_warned += bool(caught)
        figures.append(worst_sir_and_sdr(model, images))
    median, lowest = np.median(figures, axis=0), np.min(figures, axis=0)
    return {
        "Estimator": repr(model),
        "Channels × sources, filters": mixture,
        "SIR, dB": f"{median[0]:.1f} ({lowest[0]:.1f})",
        "SDR, dB": f"{median[1]:.1f} ({lowest[1]:.1f})",
        "Warned": f"{n_warned} of {n_seeds}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--csv", help="also write the table to this file")
    arguments = parser.parse_args()
    table = []
    for row in ROWS:
        table.append(measure(*row, arguments.seeds))
        print("{:37}{:32}SIR {:13}SDR {:13}warned {}".format(*table[-1].values()))
    write_table(arguments.csv, table)


if __name__ == "__main__":
    main()
