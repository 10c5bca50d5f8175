"""The estimators of fourth-order cumulants, and RADICAL."""

from .floors import Factorization, Product, gradient_steps, whitening
from .instantaneous import case, non_gaussian

SIZES = ((3, 1_000), (3, 200_000), (3, 2_000_000), (20, 20_000), (20, 200_000), (128, 20_000))


def fourth_moments(X):
    """Return the floor of whitening and of the moments of all pairs of pairs, a symmetric half."""
    n_samples, n = X.shape
    n_pairs = n * (n + 1) // 2
    return [*whitening(n, n_samples), (0.5, Product(n_pairs, n_samples, n_pairs))]


def jade(fitted, X):
    n = X.shape[1]
    return [*fourth_moments(X), (2 * fitted.n_iter_, Product(n * n * (n + 1) // 2, n, n))]


def one_matrix(fitted, X):
    n_samples, n = X.shape
    return [
        *whitening(n, n_samples),
        (1, Product(n, n_samples, n, "float64")),
        (1, Factorization("eigh", n)),
    ]


def pairwise(fitted, X):
    """Count the cheaper of a gradient for each step, and the moments that serve all the steps."""
    n, n_steps = X.shape[1], len(fitted.convergence_)
    if (n * (n + 1) / 2) ** 2 / 2 < 2 * n**2 * n_steps:
        return fourth_moments(X)
    return whitening(*X.T.shape) + gradient_steps(n_steps, *X.T.shape)


CHECKS = "with few channels, the fourth powers and the checks of the outputs are elementwise work"
CASES = [
    case("JADE", non_gaussian, jade, sizes=SIZES[:-1], reason=CHECKS),
    case("ComonICA", non_gaussian, pairwise, sizes=SIZES, reason=CHECKS),
    case("OGWE", non_gaussian, pairwise, sizes=SIZES, reason=CHECKS),
    case("FOBI", non_gaussian, one_matrix, sizes=SIZES, reason=CHECKS),
    case("ERICA", non_gaussian, pairwise, sizes=SIZES, reason=CHECKS),
    case(
        "RADICAL",
        non_gaussian,
        sizes=((3, 1_000), (3, 200_000), (3, 2_000_000), (20, 20_000)),
        reason="sorts each pair of outputs at each angle",
    ),
]
