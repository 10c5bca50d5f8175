"""Fourth-order cumulants between two outputs, and the rotations that they call for.

With v = y_p + i y_q, a pair's cumulants come down to ξ4 = E v⁴, ξ2 = E |v|²v² and
β = E |v|⁴ − 8. Turning the pair by θ multiplies ξ4 by exp(−4iθ) and ξ2 by exp(−2iθ).
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._core.base import Solution
from .._core.samples import Array, Samples
from .._core.whitening import White
from .cumulants import cumulant_matrices
from .dependence import dependent_outputs
from .fixed_point import step
from .identifiability import gaussian_outputs
from .jacobi import rotated
from .nonlinearities import cube
from .quasi_newton import Point, QuasiNewton
from .start import first_rotation

PairCumulants = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Maps any W to the matrices of cum(y_i, y_i, y_i, y_j) and of cum(y_i, y_i, y_j, y_j)."""

Harmonics = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Maps ξ4, ξ2 and β to the a and b of a contrast Re(a exp(−4iθ) + b exp(−8iθ))."""

_MAX_TENSOR_COMPONENTS = 24  # beyond this, passes over the samples cost less than the tensor
_STEPS_BETWEEN_ROTATIONS = 200
_NEWTON_STEPS = 12


def pair_cumulants(white: Samples) -> PairCumulants:
    """Choose between one pass for the whole cumulant tensor, and one pass for each W."""
    if white.n_channels > _MAX_TENSOR_COMPONENTS:
        return partial(_from_samples, white)
    return partial(_from_tensor, cumulant_matrices(white))


def _from_tensor(matrices: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n = len(W)
    i, j = np.triu_indices(n)
    squares = W[:, i] * W[:, j] * np.where(i == j, 1, np.sqrt(2))  # w wᵀ in the matrices' basis
    slices = (squares @ matrices.reshape(len(i), -1)).reshape(n, n, n)
    projected = W @ slices
    return np.einsum("iik->ik", projected) @ W.T, np.vecdot(projected, W)


def _from_samples(white: Samples, W: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cubic, square = white.mean(_pair_moments, W)
    covariance = W @ W.T
    variance = covariance.diagonal()[:, None]
    return cubic - 3 * variance * covariance, square - variance * variance.T - 2 * covariance**2


def _pair_moments(block: Array, W: Array) -> tuple[Array, Array]:
    y = W @ block
    squares = y * y
    return (squares * y) @ y.T, squares @ squares.T


def weighted_harmonics(
    weight: float, xi4: np.ndarray, xi2: np.ndarray, beta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sinusoid whose peak is the generalised weighted estimate of the angle."""
    return weight * beta * xi4 + (1 - weight) * xi2**2, np.zeros_like(xi4)


def comon_harmonics(
    xi4: np.ndarray, xi2: np.ndarray, beta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the part of the two squared kurtoses that depends on the angle."""
    return (3 * beta * xi4 + 4 * xi2**2) / 16, xi4**2 / 64


def maximise_pairwise(white: White, harmonics: Harmonics, tol: float, max_iter: int) -> Solution:
    """Separate white samples by a pairwise contrast, and name the outputs that it cannot."""
    cumulants = pair_cumulants(white.precise_to(tol / 10))
    solution = rotate_to_peaks(cumulants, harmonics, first_rotation(white), tol, max_iter)
    W = solution.unmixing
    gaussian = gaussian_outputs(white.fast, W, step(white.fast, W, cube))
    return solution.doubting(gaussian or dependent_outputs(white.fast, W))


def rotate_to_peaks(
    cumulants: PairCumulants, harmonics: Harmonics, W: np.ndarray, tol: float, max_iter: int
) -> Solution:
    """Rotate until every pair of outputs is within `tol` of the peak of its contrast.

    One evaluation gives every pair its angle. So quasi-Newton steps turn all the pairs at once,
    and Jacobi rotations are left to move those that rest on a lower peak or a saddle.
    """
    slopes, n_iter = partial(_slopes, cumulants, harmonics), 0
    while True:
        budget = min(_STEPS_BETWEEN_ROTATIONS, max_iter - n_iter)
        W, n_steps, *_ = QuasiNewton().minimise(slopes, W, tol / 2, budget)
        n_iter += n_steps
        angles = np.triu(_peak(*harmonics(*_pair_statistics(*cumulants(W)))) / 4, 1)
        converged = np.abs(angles).max() <= tol
        if converged or n_iter == max_iter:
            return Solution(W, n_iter, converged)
        p, q = _disjoint_pairs(np.abs(angles))
        W, n_iter = rotated(W, p, q, angles[p, q]), n_iter + 1


def _disjoint_pairs(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs p < q that are each the other's largest, from an upper triangle."""
    partners, rows = (sizes + sizes.T).argmax(axis=1), np.arange(len(sizes))
    p = rows[(partners[partners] == rows) & (rows < partners)]
    return p, partners[p]


def _pair_statistics(
    cubic: np.ndarray, square: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return ξ4, ξ2 and β for all pairs."""
    kurtosis = cubic.diagonal()[:, None]
    total = kurtosis + kurtosis.T
    xi4 = total - 6 * square + 4j * (cubic - cubic.T)
    xi2 = kurtosis - kurtosis.T + 2j * (cubic + cubic.T)
    return xi4, xi2, total + 2 * square


def _peak(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the φ that maximises Re(a exp(−iφ) + b exp(−2iφ)), of at most two local maxima.

    Measured from a peak of the second term, it lies in the quadrant of a. There its tangent t
    solves t (|Re a| + 4 |b| / √(1 + t²)) = |Im a|, whose left side rises and is concave.
    """
    origin = np.exp(0.5j * np.angle(b))
    a = a / origin
    across, pull = np.abs(a.imag), 4 * np.abs(b)
    along = np.abs(a.real) + 1e-15 * across + 1e-300
    tangent = np.zeros(a.shape)
    for _ in range(_NEWTON_STEPS):
        cosine = (1 + tangent**2) ** -0.5
        tangent += (across - tangent * (along + pull * cosine)) / (along + pull * cosine**3)
    return np.angle(origin * (np.copysign(1, a.real) + 1j * np.copysign(tangent, a.imag)))


def _slopes(cumulants: PairCumulants, harmonics: Harmonics, W: np.ndarray) -> Point:
    """Evaluate the slope of each pair's contrast.

    The contrasts of the pairs need not be parts of one loss. Infinite noise makes the line search
    go by the slopes alone.
    """
    a, b = harmonics(*_pair_statistics(*cumulants(W)))
    gradient = -(a + 2 * b).imag
    gradient = (gradient - gradient.T) / 2
    curvature = 4 * (np.abs(a) + 4 * np.abs(b)) + 1e-30
    curvature = (curvature + curvature.T) / 2
    error = np.abs(gradient / curvature).max()
    return Point(0.0, np.inf, gradient, lambda g: g / curvature, error)
