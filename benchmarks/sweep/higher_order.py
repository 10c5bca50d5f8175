"""The estimators that iterate on a nonlinearity, a likelihood or an entropy."""

from functools import lru_cache, partial

import mne
import numpy as np
import picard
from sklearn import decomposition

from skbss._engines.start import coarse_size

from .cases import SIZES, Yardstick
from .floors import Factorization, Product, gradient_steps, whitening
from .instantaneous import case, non_gaussian, projection

ALL_BUT_THE_LARGEST = SIZES[:-1]


@lru_cache(2)
def circular(n_channels, n_samples):
    """Mix complex sources of uniform phase, heavy-tailed to different degrees."""
    rng = np.random.default_rng([n_channels, n_samples])
    values = rng.standard_normal((n_samples, 2 * n_channels)).view(complex)
    mixing = rng.standard_normal((n_channels, 2 * n_channels)).view(complex)
    return values * np.abs(values) ** np.linspace(0.4, 1, n_channels) @ mixing


def steps(fitted, X, n_tuning_steps=0):
    """Return the floor of whitening, and of each step's gradient and small solve.

    The steps that `n_iter_` leaves out come first, and are taken on a subset where that pays.
    """
    n, n_samples = X.T.shape
    dtype, n_steps = "complex64" if np.iscomplexobj(X) else "float32", len(fitted.convergence_)
    return [
        *whitening(n, n_samples, X.dtype.name),
        *gradient_steps(n_steps - fitted.n_iter_, n, coarse_size(n, n_samples), dtype),
        *gradient_steps(fitted.n_iter_ + n_tuning_steps, n, n_samples, dtype),
        (n_steps, Factorization("inv", n, X.dtype.name)),
    ]


tuned_steps = partial(steps, n_tuning_steps=1)


def filtered_steps(fitted, X):
    n, n_samples = X.T.shape
    return [*steps(fitted, X), (fitted.order_ + 1, Product(n, n_samples, n, "float64"))]


def implicit_steps(fitted, X):
    n = X.shape[1]
    return [*steps(fitted, X), (fitted.n_iter_, Factorization("cholesky", n * (n - 1)))]


def _scikit_learn(X):
    return partial(decomposition.FastICA(random_state=0).fit, X) if X.size < 1e7 else None


def _python_picard(X):
    is_quick = X.size < 5e6 and X.shape[1] < 100
    return partial(picard.picard, X.T, random_state=0) if is_quick else None


def _mne(X):
    if X.size > 5e5:
        return None
    white = decomposition.PCA(whiten=True).fit_transform(X)
    return partial(mne.preprocessing.infomax, white, extended=True, rng=0, verbose="error")


def adaptive(name, reason="", floor=steps, data=non_gaussian, sizes=ALL_BUT_THE_LARGEST):
    return case(name, data, floor, sizes=sizes, reason=reason)


TABLES = "looks up each value's score in a table"
CASES = [
    case(
        "FastICA",
        non_gaussian,
        steps,
        peer=Yardstick("scikit-learn", _scikit_learn),
        throughout=True,
        score_floor=projection,
        reason="score bins every value twice",
    ),
    case("Picard", non_gaussian, steps, peer=Yardstick("python-picard", _python_picard)),
    case("Infomax", non_gaussian, steps, peer=Yardstick("MNE", _mne)),
    case("EFICA", non_gaussian, tuned_steps),
    adaptive("BlockEFICA", "refits a score to each block in every tuning step", tuned_steps),
    adaptive("PearsonICA", TABLES),
    adaptive("EGLD", TABLES),
    adaptive("FlexICA", TABLES),
    adaptive(
        "AMICA",
        "takes a logarithm and two exponentials of each value for each term",
        sizes=((3, 1_000), (3, 10_000), (3, 100_000), (20, 10_000), (128, 20_000)),
    ),
    adaptive("EBM", "evaluates four functions of each value"),
    adaptive(
        "ERBM",
        "filters each output forwards and backwards in every step",
        filtered_steps,
        sizes=tuple(size for size in ALL_BUT_THE_LARGEST if size[1] < 2_000_000),
    ),
    adaptive("MutualInformationICA", "bins each output in every step"),
    adaptive(
        "ComplexFastICA", "takes moduli and their powers, and tests for saddles", data=circular
    ),
    adaptive("ACMN", "takes logarithms and powers of each value to fit the shapes", data=circular),
    adaptive("EASI"),
    adaptive("HeraultJutten", "measures a Jacobian in every step", implicit_steps, sizes=SIZES[:5]),
]
