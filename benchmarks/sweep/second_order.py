"""The second-order estimators, and the joint diagonalisers."""

from functools import lru_cache

import numpy as np
from pyriemann.geometry import ajd

from skbss import linalg

from .cases import Function, Yardstick
from .floors import FFT, Factorization, Product, whitening
from .instantaneous import case, structured

SIZES = ((3, 1_000), (3, 200_000), (3, 2_000_000), (20, 20_000), (20, 200_000), (128, 20_000))


@lru_cache(2)
def non_circular(n_channels, n_samples):
    """Mix complex Gaussian sources whose circularity coefficients are evenly spaced."""
    rng = np.random.default_rng([n_channels, n_samples])
    real, imaginary = rng.standard_normal((2, n_samples, n_channels))
    circularity = np.linspace(0.05, 0.95, n_channels)
    sources = real * np.sqrt(1 + circularity) + 1j * imaginary * np.sqrt(1 - circularity)
    return sources @ (rng.standard_normal((n_channels, n_channels, 2)) @ [1, 1j])


def sums(count, X, dtype="float32"):
    """Return the floor of whitening, and of `count` matrices summed over the samples."""
    return [*whitening(*X.T.shape), (count, Product(X.shape[1], len(X), X.shape[1], dtype))]


def congruences(count, n, n_matrices, dtype="float32"):
    """Return the floor of steps that each compute W M Wᵀ for a stack of matrices."""
    return [(2 * count, Product(n * n_matrices, n, n, dtype))]


def one_matrix(fitted, X):
    return [*sums(1, X, "float64"), (1, Factorization("eigh", X.shape[1]))]


def pseudo_covariance(fitted, X):
    n_samples, n = X.shape
    return [
        *whitening(n, n_samples, "complex128"),
        (1, Product(n, n_samples, n, "complex128")),
        (1, Factorization("eigh", 2 * n)),
    ]


def chosen_lag(fitted, X):
    """Count the two rounds that the search takes unless it stays at lag one."""
    n_samples, n = X.shape
    each = [
        (1, Product(n, n_samples, n)),
        (1, Factorization("eigh", n)),
        (1, Product(n, n, n_samples)),
        (1, FFT(min(n_samples, 8192), n * max(n_samples // 8192, 1))),
    ]
    return whitening(n, n_samples) + each * (1 + (fitted.lag_ > 1))


def weighted_sum(n_matrices):
    def floor(fitted, X):
        count = n_matrices(len(fitted.lags_))
        return [*sums(count, X, "float64"), (count + 2, Factorization("eigh", X.shape[1]))]

    return floor


def joint(fitted, X):
    n_lags = len(fitted.lags_)
    n_matrices = n_lags * getattr(fitted, "n_blocks_", 1)
    return sums(n_lags, X) + congruences(fitted.n_iter_, X.shape[1], n_matrices)


def likelihood(fitted, X):
    """Count half a congruence a step, since the gradient needs only W M."""
    n_lags = getattr(fitted, "order_", 0) + 1
    n_matrices = n_lags * getattr(fitted, "n_blocks_", 1)
    return sums(n_lags, X) + congruences(fitted.n_iter_ / 2, X.shape[1], n_matrices, "float64")


def _covariances(n, n_matrices, mixing, rng):
    sources = rng.standard_normal((n_matrices, n, 10 * n))
    mixed = mixing @ (sources * rng.uniform(0.2, 1, (n_matrices, n, 1)))
    return (mixed @ mixed.mT / (10 * n),)


def rotated(n, n_matrices):
    """Draw sample covariances of sources whose variances vary, under an orthogonal mixing."""
    rng = np.random.default_rng([n, n_matrices])
    return _covariances(n, n_matrices, np.linalg.qr(rng.standard_normal((n, n)))[0], rng)


def mixed(n, n_matrices):
    """Draw the same under any mixing."""
    rng = np.random.default_rng([n, n_matrices])
    return _covariances(n, n_matrices, rng.standard_normal((n, n)), rng)


def diagonaliser(function, data, peer, largest):
    """Describe a function whose sizes count matrices, not samples. The peer keeps its defaults."""

    def prepare(arguments):
        return (lambda: peer(*arguments)) if arguments[0].shape[1] <= largest else None

    def floor(result, matrices):
        return congruences(result.n_iter, matrices.shape[1], len(matrices), "float64")

    sizes = (3, 10), (20, 100), (20, 1_000), (128, 100)
    return Function(
        function.__name__, data, function, floor, Yardstick("pyRiemann", prepare), sizes
    )


CASES = [
    case("AMUSE", structured, one_matrix, sizes=SIZES),
    case(
        "MolgedeySchuster",
        structured,
        chosen_lag,
        sizes=SIZES,
        reason="pads and squares spectra to choose the lag",
    ),
    case("GEVD", structured, one_matrix, sizes=SIZES),
    case("EVD2", structured, weighted_sum(lambda n_lags: n_lags), sizes=SIZES),
    case(
        "EVD24",
        structured,
        weighted_sum(lambda n_lags: 2 * n_lags + 1),
        sizes=SIZES,
        reason="keeps and reduces the cumulants of each window, to know their noise",
    ),
    case("SOBI", structured, joint, sizes=SIZES),
    case(
        "SONS",
        structured,
        joint,
        sizes=SIZES,
        reason="on short data, the Jacobi sweep and the whitening search are many small calls",
    ),
    case("WASOBI", structured, likelihood, sizes=SIZES),
    case("BGSEP", structured, likelihood, sizes=SIZES),
    case("BARBI", structured, likelihood, sizes=SIZES),
    case("SUT", non_circular, pseudo_covariance, sizes=SIZES),
    diagonaliser(linalg.jacobi, rotated, ajd.rjd, 20),
    diagonaliser(linalg.uwedge, mixed, ajd.uwedge, 128),
    diagonaliser(linalg.logdet, mixed, ajd.ajd_pham, 20),
]
