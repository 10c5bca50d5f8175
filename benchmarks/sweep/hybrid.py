"""The estimators that use several kinds of structure."""

from functools import lru_cache

import numpy as np
from scipy import signal

from .cases import SIZES
from .floors import FFT, Product
from .instantaneous import case, iterations, non_gaussian, structured

HOP = 64


@lru_cache(2)
def half_coloured(n_channels, n_samples):
    """Mix heavy-tailed white sources with Gaussian ones that each have their own resonance."""
    rng = np.random.default_rng([n_channels, n_samples])
    sources = rng.laplace(size=(n_channels, n_samples))
    for source, pitch in zip(sources[::2], np.linspace(0.1, 3, len(sources[::2])), strict=True):
        noise = rng.standard_normal(n_samples)
        source[:] = signal.lfilter([1], [1, -1.8 * np.cos(pitch), 0.81], noise)
    return (sources / sources.std(axis=1, keepdims=True)).T @ rng.standard_normal((n_channels,) * 2)


def newton_steps(fitted, X):
    """Return the floor of an MDCT, and of steps that sum a curvature as well as a gradient."""
    n_samples, n = X.shape
    mdct = (1, FFT(HOP, n * n_samples // HOP))
    return [*iterations(fitted, X), mdct, (fitted.n_iter_, Product(n, n_samples, n))]


def lags(order, X):
    return [(order + 1, Product(X.shape[1], len(X), X.shape[1]))]


def refits(fitted, X):
    """Return the floor of three fits to all the samples, and of the others to half."""
    whole, half = iterations(fitted.estimator_, X), iterations(fitted.estimator_, X[::2])
    return 3 * whole + fitted.n_refits * half


def competition(fitted, X):
    """Return the floor of the longest run whose outputs were used. The other runs are left out."""
    return iterations(fitted, X) + lags(fitted.order_, X)


CASES = [
    case(
        "AutoICA",
        half_coloured,
        lambda fitted, X: newton_steps(fitted, X) + lags(16, X),
        reason="fits four kinds of model to each output, and looks its scores up in tables",
    ),
    case(
        "TimeFrequencyICA",
        structured,
        newton_steps,
        reason="smooths each output's power twice in every step, and tests the result for noise",
    ),
    case(
        "StableICA",
        non_gaussian,
        refits,
        sizes=SIZES[:-1],
        reason="23 fits, each with its own checks, masked rows and random start",
    ),
    *(
        case(
            name,
            half_coloured,
            competition,
            sizes=SIZES[:-1],
            reason="runs both methods again after each split, while the floor counts one run",
        )
        for name in ("COMBI", "MultiCOMBI")
    ),
]
