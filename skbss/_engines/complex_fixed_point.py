"""The fixed-point step for contrasts E[G(|y|²)] of complex outputs, and its saddle test.

Novey and Adalı, "On extending the complex FastICA algorithm to noncircular sources", IEEE TSP
56(5), 2008. With u = |y|², g = G′ and P = E[z zᵀ], a row becomes

    E[g y zᴴ] − E[g + u g′] w − E[g′ y²] w̄ P̄.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._core.base import Ambiguity, Solution
from .._core.samples import Array, Samples, adjoint, namespace, row_sums
from .._core.whitening import White
from .cumulants import pseudo_covariance
from .dependence import dependent_outputs
from .fixed_point import Refitted, Step, approach, symmetric
from .identifiability import gaussian_outputs
from .saddles import solve_past_saddles
from .start import coarse_samples, first_rotation

_MAX_ROUNDS = 5
_DEPENDENCE = 0.15  # cross-cumulants, as a share of the two kurtoses


def power_step(
    white: Samples,
    W: np.ndarray,
    exponent: np.ndarray | float,
    offset: float,
    pseudo: np.ndarray | None,
) -> Step:
    """Evaluate the step for G = (u + offset)^c / c, which at c = 0 is the logarithm.

    A column gives each row its own c. Without `pseudo`, the sources are taken as circular.
    """
    correlation, slope, twist, power = white.mean(_sums, W, exponent, offset)
    rows = correlation - slope[:, None] * W
    if pseudo is not None:
        rows -= twist[:, None] * (W @ pseudo).conj()
    mu = np.vecdot(W, correlation).real
    # Scaled to E[g u] = 1, as a score is, or large exponents would rule the orthogonalisation.
    return Step(rows / mu[:, None], np.vecdot(W, rows).real / mu, power / mu**2 - 1)


def _sums(block: Array, W: Array, exponent: Array, offset: float) -> tuple[Array, ...]:
    xp = namespace(block)
    y = W @ block
    u = xp.abs(y)
    u *= u
    g = (u + offset) ** (exponent - 1)
    slope = g / (u + offset)
    slope *= exponent - 1
    twist = row_sums(slope * y * y)
    y *= g
    return y @ adjoint(block), row_sums(g) + xp.vecdot(u, slope), twist, xp.vecdot(g * g, u)


def separate(
    white: White, update: Callable[..., Step], tol: float, max_iter: int, random_state: Any
) -> Solution:
    """Iterate ``update(samples, W, pseudo)`` symmetrically, past any saddle points."""

    def rule(pseudo: np.ndarray) -> Refitted:
        return Refitted(partial(update, pseudo=pseudo))

    def approach_on(subset: Samples, W: np.ndarray) -> np.ndarray:
        return approach(subset, rule(pseudo_covariance(subset)), W)

    coarse = coarse_samples(white.fast)
    W = first_rotation(white, random_state, coarse, approach_on)
    pseudo = pseudo_covariance(white.precise_to(tol**0.5))
    solve = partial(symmetric, white, rule(pseudo), tol)
    if white.fast.is_complex:
        solution = _solve_past_complex_saddles(solve, white.fast, pseudo, W, max_iter)
    else:
        solution, _ = solve_past_saddles(solve, white.fast, coarse, W, max_iter)
        solution = solution.doubting(dependent_outputs(white.fast, solution.unmixing))
    W = solution.unmixing
    # The test of Gaussianity is calibrated for smooth contrasts, such as √(1 + u).
    statistics = power_step(white.fast, W, 0.5, 1.0, pseudo)
    ambiguity = gaussian_outputs(white.fast, W, statistics)
    return solution.doubting(ambiguity)


def kurtosis_step(white: Samples, W: np.ndarray) -> Step:
    """Return the statistics of the fourth cumulant, for real or complex outputs."""
    return power_step(white, W, 2.0, 1e-12, pseudo_covariance(white))


def _solve_past_complex_saddles(
    solve: Callable[[np.ndarray, int], Solution],
    white: Samples,
    pseudo: np.ndarray,
    W: np.ndarray,
    max_iter: int,
) -> Solution:
    """Test the solution by kurtosis, which sees what a contrast of |y| cannot.

    For binary sources, s₁ + i s₂ has as constant a modulus as s₁ alone.
    """
    noise, n_iter = 10 / len(white) ** 0.5, 0
    for _ in range(_MAX_ROUNDS):
        solution = solve(W, max_iter - n_iter)
        n_iter += solution.n_iter
        cross, twisted = _pair_cumulants(white, solution.unmixing, pseudo)
        turned = _turn_saddles(solution.unmixing, cross, twisted, noise)
        if turned is None or not solution.converged:
            break
        W = turned
    own = np.abs(cross.diagonal())
    dependent = np.abs(cross) + np.abs(twisted) > _DEPENDENCE * (own[:, None] + own) + noise
    np.fill_diagonal(dependent, False)
    reason = "the iteration settles where they are still dependent. JADE can separate them."
    ambiguity = Ambiguity(np.flatnonzero(dependent.any(axis=1)), reason)
    return solution._replace(n_iter=n_iter, ambiguity=ambiguity if dependent.any() else None)


def _pair_cumulants(
    white: Samples, W: np.ndarray, pseudo: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return cum(a, ā, b, b̄) and cum(a, b̄, a, b̄) for all pairs of outputs."""
    moduli, squares = white.mean(_pair_moments, W)
    pseudo = W @ pseudo @ W.T
    rho = pseudo.diagonal()
    return moduli - 1 - np.eye(len(W)) - np.abs(pseudo) ** 2, squares - np.outer(rho, rho.conj())


def _turn_saddles(
    W: np.ndarray, cross: np.ndarray, twisted: np.ndarray, noise: float
) -> np.ndarray | None:
    """Turn by 45°, at the best phase, each pair whose kurtoses clearly grow by it."""
    kurtosis = cross.diagonal()
    steady = (kurtosis[:, None] + kurtosis) / 2 + 2 * cross
    before = np.abs(kurtosis)[:, None] + np.abs(kurtosis)
    gain = np.triu(np.abs(steady) + np.abs(twisted) - 1.2 * before - noise, 1)
    if gain.max() <= 0:
        return None
    W = W.copy()
    while gain.max() > 0:
        a, b = np.unravel_index(gain.argmax(), gain.shape)
        phase = np.exp(0.5j * np.angle(twisted[a, b] * steady[a, b]))
        W[[a, b]] = np.array([[1, phase], [1, -phase]]) @ W[[a, b]] / np.sqrt(2)
        gain[[a, b]] = gain[:, [a, b]] = 0
    return W


def _pair_moments(block: Array, W: Array) -> tuple[Array, Array]:
    squares = (W @ block) ** 2
    u = namespace(block).abs(squares)
    return u @ u.T, squares @ adjoint(squares)
