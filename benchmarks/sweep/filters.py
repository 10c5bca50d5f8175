"""Beamformers, cross-power methods, short filters in time, and the plane-wave functions."""

from functools import lru_cache, partial

import numpy as np
from scipy import fft

import skbss
from skbss.convolutive import beam_response, source_directions, steering_vectors

from ..short_filters import convolve, cross_filters, lossless_filters, random_filters
from .cases import Estimator, Function
from .floors import FFT, Factorization, Product

SFREQ, DIRECTIONS = 16_000, (50, 120)
ARRAYS = ((3, 1_000), (3, 200_000), (3, 2_000_000), (20, 20_000), (20, 200_000), (128, 20_000))
PAIRS = ((2, 1_000), (2, 20_000), (2, 200_000), (2, 2_000_000))
FEW = ((3, 1_000), (3, 20_000), (3, 200_000), (3, 2_000_000), (16, 20_000))


def line(n_channels):
    return np.linspace(0, min(0.08 * (n_channels - 1), 1), n_channels)


@lru_cache(4)
def plane_waves(n_channels, n_samples):
    """Record two noises, whose levels vary apart, with a line of microphones."""
    rng = np.random.default_rng([n_channels, n_samples])
    stretch = min(n_samples // 20, 4000)
    levels = np.exp(rng.uniform(-2.5, 0, (n_samples // stretch, 2))).repeat(stretch, axis=0)
    spectra = fft.rfft(levels * rng.standard_normal(levels.shape), axis=0)
    waves = steering_vectors(line(n_channels), DIRECTIONS, fft.rfftfreq(n_samples, 1 / SFREQ))
    X = fft.irfft(np.matvec(waves, spectra), n_samples, axis=0)
    return X + 0.003 * rng.standard_normal(X.shape)


def _mixed(filters, n_channels, n_samples):
    rng = np.random.default_rng([n_channels, n_samples])
    taps = filters(rng)
    return convolve(taps, rng.laplace(size=(n_samples, taps.shape[2]))).sum(axis=1)


@lru_cache(4)
def crosstalk(n_channels, n_samples):
    return _mixed(cross_filters, n_channels, n_samples)


@lru_cache(4)
def lossless(n_channels, n_samples):
    filters = partial(lossless_filters, n_sources=n_channels, length=2)
    return _mixed(filters, n_channels, n_samples)


@lru_cache(4)
def tall(n_channels, n_samples):
    filters = partial(random_filters, n_channels=n_channels, n_sources=max(n_channels // 2, 2))
    return _mixed(filters, n_channels, n_samples)


def _framed(fitted, X, n_signals, n_rows, summed=False):
    """Return the FFTs of some signals' frames, and a product with the channels in each bin."""
    length, m = fitted.frame_length_, X.shape[1]
    n_frames = max(len(X) // fitted.hop_length_, 1)
    some = min(n_frames, 64)
    shape = (n_rows, some, m) if summed else (n_rows, m, some)
    return [
        (n_frames / some, FFT(length, n_signals * some, "float64")),
        (n_frames / some, Product(*shape, "complex128", length // 2 + 1)),
    ]


def filtering(fitted, X):
    return _framed(fitted, X, X.shape[1] + fitted.n_components_, fitted.n_components_)


def scoring(fitted, X):
    """Add the spectra and covariances of at most 1024 frames, with their eigenvalues."""
    m = X.shape[1]
    length = 2 ** int(np.log2(min(len(X) / 24, 1024)))
    n_frames, n_bins = min(2 * len(X) // length, 1024), length // 2 + 1
    return [
        *filtering(fitted, X),
        (1, FFT(length, (m + fitted.n_components_) * n_frames, "float64")),
        (1, Product(m, n_frames, m, "complex128", n_bins)),
        (1, Factorization("eigvalsh", m, "complex128", n_bins)),
    ]


def covariances(fitted, X):
    """Return the floor of the channels' covariance, in time and in each bin."""
    m = X.shape[1]
    return [(1, Product(m, len(X), m, "float64")), *_framed(fitted, X, m, m, summed=True)]


def _solves(fitted, X, count):
    return [(count, Factorization("cholesky", X.shape[1], "complex128", len(fitted.mixing_)))]


def minimum_variance(fitted, X):
    return covariances(fitted, X) + _solves(fitted, X, 1)


def _cross_powers(fitted, X):
    """Add the blocks' covariances, and their products with each row in each sweep."""
    m, n_frames = X.shape[1], len(X) // fitted.hop_length_
    n_blocks, n_rows = np.clip(n_frames // 16, 16, 64), fitted.n_iter_ * fitted.n_components_
    return [
        *covariances(fitted, X),
        *_framed(fitted, X[: 1024 * fitted.hop_length_], m, m, summed=True),
        (n_rows, Product(n_blocks * m, m, 1, "complex128", len(fitted.mixing_))),
        (n_rows, Product(m, n_blocks, m, "complex128", len(fitted.mixing_))),
    ]


def geometric(fitted, X):
    return _cross_powers(fitted, X) + _solves(fitted, X, fitted.n_iter_ * fitted.n_components_)


def parra_spence(fitted, X):
    n_rows, n_taps, m = fitted.taps_.shape
    solves = fitted.n_iter_ * n_rows, Factorization("cholesky", n_taps * (m - 1))
    return [*_cross_powers(fitted, X), solves]


def _passes(count, fitted, X):
    """Return the floor of filtering the channels, or of correlating them with the outputs."""
    n_rows, n_taps, m = fitted.taps_.shape
    some = min(len(X), 4096)
    return [(count * len(X) / some, Product(n_rows, n_taps * m, some))]


def cumulant_steps(fitted, X):
    return covariances(fitted, X) + _passes(2 * len(fitted.convergence_), fitted, X)


def second_order(fitted, X):
    """Add the lagged covariances that choose the length, and the filter that they give."""
    lagged = len(X) / 1000, Product(X.shape[1], 1000, min(192, len(X) // 20), "float64")
    return [*covariances(fitted, X), lagged, *_passes(1, fitted, X)]


def squared_cumulants(fitted, X):
    return second_order(fitted, X) + _passes(2 * len(fitted.convergence_), fitted, X)


def pajod(fitted, X):
    size = fitted.n_components_ * fitted.filter_length_
    pairs = size * (size + 1) // 2
    return [*second_order(fitted, X), (len(X) / 1000, Product(pairs, 1000, pairs))]


def steered(name, floor, sizes=ARRAYS, directions=DIRECTIONS, **options):
    def make(X):
        return getattr(skbss, name)(line(X.shape[1]), directions, SFREQ)

    return Estimator(name, plane_waves, make, floor, filtering, scoring, sizes=sizes, **options)


def blind(name, data, floor, sizes, arguments=(), **options):
    def make(X):
        return getattr(skbss, name)(*arguments)

    return Estimator(name, data, make, floor, filtering, scoring, sizes=sizes, **options)


def _beams(n_channels, n_samples):
    """Fit beams with as many bins as a frame of `n_samples` has."""
    beams = skbss.DelayAndSum(line(n_channels), DIRECTIONS, SFREQ, frame_length=n_samples)
    return (beams.fit(plane_waves(n_channels, 20_000)),)


def _responses(n_bins, beams, n_directions):
    return [(1, Product(2, beams.n_features_in_, n_directions, "complex128", n_bins))]


FRAMES = ((3, 400), (3, 4_000), (20, 400), (20, 4_000), (128, 400))
SCORE = "score takes logarithms at each point of a spectrogram, and sorts each output"
FRAMING = "with few channels, cutting and tapering the frames outweighs their FFTs"
CROSS_FILTERS = f"each step whitens the outputs and correlates them over many lags; {SCORE}"
CHECKS = "tests the outputs for leaks, and regresses the channels on them"
CASES = [
    steered("DelayAndSum", covariances, reason="adds up a large covariance in each bin"),
    steered("LCMV", minimum_variance, throughout=True, reason=SCORE),
    steered("GSC", minimum_variance, reason=FRAMING),
    blind("SidelobeCanceller", plane_waves, minimum_variance, ARRAYS),
    steered("GeometricBSS", geometric, ARRAYS[:-1], reason=FRAMING),
    blind("ParraSpence", plane_waves, parra_spence, FEW, arguments=[2]),
    blind("NguyenThiJutten", crosstalk, cumulant_steps, PAIRS, reason=CROSS_FILTERS),
    blind(
        "YellinWeinstein", crosstalk, cumulant_steps, PAIRS, throughout=True, reason=CROSS_FILTERS
    ),
    blind(
        "SquaredCumulantBSS",
        lossless,
        squared_cumulants,
        FEW,
        reason="searches with 24 taps before it shortens them, and tests the outputs for leaks",
    ),
    blind(
        "PAJOD",
        lossless,
        pajod,
        FEW,
        reason="searches with longer filters first, one Jacobi rotation at a time",
    ),
    blind(
        "SubspaceBSS",
        tall,
        second_order,
        FEW,
        reason="solves an eigenproblem for each count and length, and tests the outputs for leaks",
    ),
    blind("LinearPredictionBSS", tall, second_order, FEW, reason=CHECKS),
    Function(
        "steering_vectors",
        lambda m, n: (line(m), np.arange(181), fft.rfftfreq(n, 1 / SFREQ)),
        steering_vectors,
        sizes=FRAMES,
    ),
    Function(
        "beam_response",
        _beams,
        beam_response,
        lambda result, beams: _responses(len(result.gains), beams, 181),
        sizes=FRAMES,
        reason="makes a plane wave for each bin and direction",
    ),
    Function(
        "source_directions",
        _beams,
        source_directions,
        lambda _, beams: _responses(min(len(beams.mixing_), 300), beams, 361),
        sizes=FRAMES,
        reason="takes a complex exponential for each bin, microphone and angle",
    ),
]
