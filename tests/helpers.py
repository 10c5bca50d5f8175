"""Estimators, signals and measures that many tests share."""

import numpy as np
from scipy import signal
from scipy.optimize import linear_sum_assignment
from sklearn.base import BaseEstimator

import skbss
from skbss._core.base import InstantaneousBSS
from tests.adapters import make

EXPORTED = [
    item
    for item in (getattr(skbss, name) for name in skbss.__all__)
    if isinstance(item, type) and issubclass(item, BaseEstimator)
]
# Options that take another path through a solver.
VARIANTS = [
    skbss.FastICA(algorithm="deflation"),
    skbss.Picard(ortho=False, extended=False),
    skbss.Infomax(extended=False),
    skbss.JADE(n_matrices="components", diagonalizer="uwedge"),
    skbss.MutualInformationICA(score_estimator="least-squares"),
    skbss.MutualInformationICA(score_estimator="gram-charlier"),
    skbss.BARBI(order=2),
    skbss.GEVD(statistic="nonstationary"),
    skbss.SOBI(weighting="frobenius", whitening="robust"),
    skbss.AuxIVA(update="iss", model="laplace"),
    skbss.HoughBSS(direction_finder="histogram"),
    skbss.ShortestPathBSS(transformation="mdct"),
    make(skbss.NguyenThiJutten, statistic="moment"),
    make(skbss.LCMV, nulls=True),
    make(skbss.GeometricBSS, constraint="none"),
]
ALL_ESTIMATORS = [make(cls) for cls in EXPORTED] + VARIANTS
_INSTANTANEOUS = [each for each in ALL_ESTIMATORS if isinstance(each, InstantaneousBSS)]
# SUT can only whiten real data. The complex form of the contract covers it.
ESTIMATORS = [each for each in _INSTANTANEOUS if not isinstance(each, skbss.SUT)]
COMPLEX_ESTIMATORS = [
    cls() for cls in EXPORTED if issubclass(cls, InstantaneousBSS) and cls._accepts_complex
]


def rich_sources(n_sources=3, n_samples=6000, seed=0):
    """Sources that every method can separate: they differ in spectrum, envelope and kurtosis."""
    rng = np.random.default_rng(seed)
    time = np.linspace(0, 1, n_samples)
    columns = []
    for index, pole in enumerate(np.linspace(0.7, -0.6, n_sources)):
        draw = rng.laplace if index == n_sources - 1 else rng.normal
        coloured = signal.lfilter([1], [1, -pole], draw(size=n_samples))
        wave = np.sin(2 * np.pi * (index + 1) * time + 2 * index)
        columns.append(coloured * np.exp((0.45 + 0.45 * index) * wave))
    return standardise(np.column_stack(columns))


def standardise(S):
    return (S - S.mean(axis=0)) / S.std(axis=0)


def mixing_matrix(n_channels, n_sources=None, seed=0):
    """A random matrix that is well conditioned."""
    rng = np.random.default_rng(seed)
    n_sources = n_sources or n_channels
    left, _, right = np.linalg.svd(rng.standard_normal((n_channels, n_sources)), False)
    return left * np.linspace(1, 3, n_sources) @ right


def mix(S, seed=0):
    return S @ mixing_matrix(S.shape[1], seed=seed).T


def worst_sdr(S, Y):
    """The SDR in dB of the worst source, after matching."""
    assert S.shape == Y.shape
    S, Y = (standardise(np.asarray(Z, dtype=np.result_type(Z, float))) for Z in (S, Y))
    squared = np.abs(S.conj().T @ Y / len(S)) ** 2
    worst = squared[linear_sum_assignment(squared, maximize=True)].min()
    return 10 * np.log10(worst / max(1 - worst, 1e-15))


def same_db(estimator):
    """How closely two fits to equivalent data must agree, as the estimator declares."""
    return 60 if estimator._exactly_invariant else 15


def interference(estimator, mixing):
    """The matrix of interference-to-signal ratios, in the order of the sources."""
    power = np.abs(estimator.components_ @ mixing) ** 2
    power = power[linear_sum_assignment(power.T, maximize=True)[1]]
    return power / power.diagonal()[:, None] - np.eye(len(power))


def mean_isr_db(estimator, draw, n_trials=15):
    """The mean off-diagonal interference over trials of ``draw(rng)``."""
    total = 0
    for seed in range(n_trials):
        S = standardise(draw(np.random.default_rng(seed)))
        n = S.shape[1]
        mixing = mixing_matrix(n, seed=seed)
        total += interference(estimator.fit(S @ mixing.T), mixing).sum() / (n * (n - 1))
    return 10 * np.log10(total / n_trials)


def autoregressive(rng, n_samples, *denominators):
    noise = rng.standard_normal((len(denominators), n_samples + 200))
    filtered = [signal.lfilter([1], a, e)[200:] for a, e in zip(denominators, noise, strict=True)]
    return standardise(np.column_stack(filtered))


def rich_complex_sources(seed=0):
    """Like `rich_sources`, and of different circularity."""
    return standardise(rich_sources(seed=seed) + [0.1j, 0.5j, 0.9j] * rich_sources(seed=seed + 1))


def complex_mixing(n_channels, n_sources=None, seed=0):
    phases = np.exp(2j * np.pi * np.random.default_rng(seed).random((n_channels, 1)))
    turn = np.linalg.qr(phases * mixing_matrix(n_channels, seed=seed + 1) + np.eye(n_channels))[0]
    return turn @ mixing_matrix(n_channels, n_sources, seed)
