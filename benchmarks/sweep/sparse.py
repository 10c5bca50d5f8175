"""The sparse family, on tones that come and go."""

from functools import lru_cache
from math import comb

import numpy as np

import skbss

from .cases import Estimator
from .floors import FFT, Product, whitening

_NOTE = 500  # samples
_SIZES = ((3, 1_000), (3, 20_000), (3, 200_000), (3, 2_000_000), (20, 20_000), (20, 200_000))


@lru_cache(4)
def notes(n_channels, n_samples):
    """Pan one source more than there are channels, or 8 sources into many channels with noise."""
    rng, n_sources = np.random.default_rng([n_channels, n_samples]), min(n_channels + 1, 8)
    times, sources = np.arange(_NOTE), np.zeros((n_samples + 2 * _NOTE, n_sources))
    for source in sources.T:
        for start in rng.integers(n_samples + _NOTE, size=n_samples // 200 + 2):
            tone = np.cos(rng.uniform(0.1, 3) * times + rng.uniform(0, 7))
            source[start : start + _NOTE] += np.sin(np.pi * times / _NOTE) ** 2 * tone
    X = sources[_NOTE:-_NOTE] @ rng.standard_normal((n_sources, n_channels))
    return X + 1e-3 * rng.standard_normal(X.shape) if n_channels > n_sources else X


def _spectra(n_signals, X, frame_length, overlap, dtype):
    n_frames = n_signals * (overlap * len(X) // frame_length + 1)
    stack = min(n_frames, max(2**17 // frame_length, 1))  # which stays in the cache
    return n_frames / stack, FFT(frame_length, stack, dtype)


def _shape(fitted):
    """Return the dimensions that the sources span, and their number."""
    return min(fitted.rank_, fitted.n_components_), fitted.n_components_


def _in_the_stft(fitted, X, n_products):
    """Return the floor of an STFT, of products with its coefficients, and of the way back."""
    size, count = _shape(fitted)
    return [
        (1, Product(size, X.shape[1], len(X), "float64")),
        _spectra(size + count, X, fitted.frame_length_, 4, "float64"),
        (n_products * 4 * len(X) / 4096, Product(count, size, 4096, "float64")),
    ]


def nearest(fitted, X):
    return _in_the_stft(fitted, X, 1)


def shortest(fitted, X):
    size, count = _shape(fitted)
    return _in_the_stft(fitted, X, comb(count, size) * size / count)


def sampled(fitted, X):
    # Each sweep mixes a draw, forms the covariances, and takes two solutions to the sources.
    return _in_the_stft(fitted, X, (fitted.n_draws + 8) * (3 + _shape(fitted)[0]))


def _chain(fitted, X):
    """Return the floor of a sampler's sweeps: covariances for the draw and for each proposal."""
    (size, count), n_sweeps = _shape(fitted), getattr(fitted, "n_iter_", 0)
    covariances = Product(size * size, count, min(4 * len(X), 9216), "float64")
    return [(n_sweeps * (count + 3), covariances)] if n_sweeps else []


def filtered(fitted, X):
    size, count = _shape(fitted)
    floor = [(1, Product(size, X.shape[1], len(X), "float64"))]
    if size == count and not fitted.noise_variance_:
        return [*floor, (1, Product(count, size, len(X), "float64"))]
    # Five Wiener filters, and the sources are analysed again before all but the first.
    spectra = _spectra(size + 9 * count, X, fitted.frame_length_, 2, "float32")
    return [*floor, spectra, (5, Product(size * (size + 2), count, len(X)))]


def scored(fitted, X):
    return [
        (1, Product(fitted.rank_, X.shape[1], len(X), "float64")),
        _spectra(fitted.rank_, X, fitted.frame_length_ // 2, 1, "float64"),
        (1, Product(fitted.n_components_, fitted.rank_, len(X), "float64")),
    ]


def case(name, separation, **options):
    def fit(fitted, X):
        votes = [_spectra(fitted.rank_, X, 2**power, 2, "float32") for power in range(6, 14)]
        return whitening(*X.T.shape) + votes + _chain(fitted, X) + separation(fitted, X)

    return Estimator(
        name, notes, lambda X: getattr(skbss, name)(), fit, separation, scored, **options
    )


_DIRECT = {"sizes": (*_SIZES, (64, 20_000)), "throughout": True}
CASES = [
    case(
        "HoughBSS",
        nearest,
        reason="tests and bins every tile, and elects among the votes",
        **_DIRECT,
    ),
    case("ShortestPathBSS", shortest, reason="tests every tile, and compares norms", **_DIRECT),
    case("LocalGaussianBSS", filtered, reason="solves a small system at each point", **_DIRECT),
    case(
        "GibbsBSS",
        sampled,
        sizes=((3, 4_000), (3, 1_000), (3, 40_000)),
        reason="draws and weighs each coefficient at each sweep",
    ),
]
