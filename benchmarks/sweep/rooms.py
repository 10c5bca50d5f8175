"""The estimators that separate each frequency bin, at their peers' frames and iterations."""

from functools import lru_cache, partial

import numpy as np
import pyroomacoustics as pra
from scipy import signal
from ssspy.bss.fdica import AuxLaplaceFDICA

import skbss
from skbss._engines.convolutive.bins import most_frames
from skbss.transforms import STFT

from .cases import Estimator, Yardstick
from .floors import FFT, Factorization, Product

N_ITER, N_SOURCES, N_TAPS, SYLLABLE = 20, 3, 16, 2000
SIZES = (3, 1_000), (3, 20_000), (3, 200_000), (3, 2_000_000), (16, 20_000), (16, 200_000)


@lru_cache(8)
def room(n_channels, n_samples):
    """Filter three noises whose levels change as syllables do, and add faint sensor noise."""
    rng = np.random.default_rng([n_channels, n_samples])
    times = np.arange(n_samples) / min(SYLLABLE, n_samples / 30)
    knots = rng.random((N_SOURCES, int(times[-1]) + 2)) ** 3 + 0.02
    levels = np.array([np.interp(times, np.arange(len(each)), each) for each in knots])
    sources = levels * rng.standard_normal(levels.shape)
    responses = rng.standard_normal((n_channels, N_SOURCES, N_TAPS)) * 0.6 ** np.arange(N_TAPS)
    X = [signal.oaconvolve(sources, each, axes=1).sum(axis=0)[:n_samples] for each in responses]
    return np.column_stack(X) + 1e-3 * rng.standard_normal((n_samples, n_channels))


def frame_length(X):
    return min(2 ** int(np.log2(len(X) / 30)), 4096)


def same_work(name, X):
    return getattr(skbss, name)(N_SOURCES, frame_length=frame_length(X), max_iter=N_ITER, tol=0)


def peer(name, separate, most_values, only_square=False):
    """Describe a peer of (n_frames, n_frequencies, n_channels) spectra. Its time has our STFT."""

    def call(X):
        np.random.seed(0)  # noqa: NPY002 (pyroomacoustics draws from it)
        separate(np.ascontiguousarray(STFT(frame_length(X)).forward(X).transpose(2, 0, 1)))

    def prepare(X):
        runs = X.size * X.shape[1] <= most_values and not (only_square and X.shape[1] > N_SOURCES)
        return partial(call, X) if runs else None

    return Yardstick(name, prepare)


def pyroomacoustics(function, *limits, **options):
    separate = partial(function, n_src=N_SOURCES, n_iter=N_ITER, **options)
    return peer("pyroomacoustics", separate, *limits)


def ssspy_fdica(spectra):
    return AuxLaplaceFDICA(record_loss=False)(spectra.T, n_iter=N_ITER)


def sweeps(fitted, X, size=None, n_rows=N_SOURCES, n_factor_products=0):
    """Return the floor of the spectra, their whitening and the sweeps, in `size` dimensions."""
    length, n_channels = fitted.frame_length_, X.shape[1]
    n_bins, size, n_iter = length // 2 + 1, min(size or n_channels, n_channels), fitted.n_iter_
    n_frames = min((len(X) - length) // fitted.hop_length_ + 1, most_frames(n_bins, size))
    floor = [
        (1, FFT(length, n_frames * n_channels, "float64")),
        (1, Product(n_channels, n_frames, n_channels, "complex128", n_bins)),
        (1, Factorization("eigh", n_channels, "complex128", n_bins)),
        (1, Product(size, n_channels, n_frames, "complex128", n_bins)),
        (n_iter, Product(n_rows, size**2, n_frames, stack=n_bins)),  # the outputs' powers
        (n_iter, Product(n_rows, n_frames, size**2, stack=n_bins)),  # weighted covariances
        (n_iter * n_rows, Factorization("cholesky", size, "complex128", n_bins)),
    ]
    if n_factor_products:
        factors = Product(n_bins, fitted.n_bases, n_frames, stack=N_SOURCES)
        floor.append((n_iter * n_factor_products, factors))
    return floor


def filtering(fitted, X):
    n_bins, n_outputs, n_channels = fitted.components_.shape
    n_frames = len(X) // fitted.hop_length_
    return [
        (1, FFT(fitted.frame_length_, n_frames * (n_channels + n_outputs), "float64")),
        (1, Product(n_outputs, n_channels, n_frames, "complex128", n_bins)),
    ]


def wiener_filtering(fitted, X):
    """Add the three products of each of the 20 steps that fit the patterns' levels."""
    n_frames = len(X) // fitted.hop_length_
    factors = Product(len(fitted.components_), fitted.n_bases, n_frames, "float64", N_SOURCES)
    return [*filtering(fitted, X), (60, factors)]


def case(name, floor, transform_floor=filtering, **options):
    options = {"make": partial(same_work, name), "sizes": SIZES} | options
    return Estimator(name, room, floor=floor, transform_floor=transform_floor, **options)


CASES = [
    case(
        "FDICA",
        partial(sweeps, size=N_SOURCES),
        peer=peer("ssspy", ssspy_fdica, 2e6, True),
    ),
    case("AuxIVA", sweeps, peer=pyroomacoustics(pra.bss.auxiva, 6e6)),
    case(
        "ILRMA",
        partial(sweeps, n_factor_products=7),
        peer=pyroomacoustics(pra.bss.ilrma, 2e6, True, n_components=16),
    ),
    case(
        "FastMNMF",
        lambda fitted, X: sweeps(fitted, X, n_rows=X.shape[1], n_factor_products=10),
        wiener_filtering,
        peer=pyroomacoustics(pra.bss.fastmnmf2, 2e6, n_components=16),
        sizes=(*SIZES[:4], (8, 20_000), (8, 200_000)),
        reason="transform refits the levels, with divisions at each point",
    ),
    case(
        "RoomBSS",
        partial(sweeps, size=8),
        make=lambda X: skbss.RoomBSS(N_SOURCES),
        sizes=(*SIZES[:4], (20, 20_000), (20, 200_000)),
        reason="aligns the bins, fits several frame lengths and checks its outputs",
    ),
]
