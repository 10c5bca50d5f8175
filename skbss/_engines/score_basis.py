"""The least-squares estimate of a score ψ = −p′/p as θᵀh(y), with θ = E[hhᵀ]⁻¹ E[h′].

Pham and Garat, "Blind separation of mixture of independent sources through a quasi-maximum
likelihood approach", IEEE TSP 45(7), 1997.
"""

import numpy as np

from .._core.samples import Array, namespace

_SHARPNESS = 6.0


def basis(y: Array, n_rows: Array, skewed: bool = False) -> tuple[list[Array], Array, Array]:
    """Return the functions h(y), and the sums of hhᵀ and of h′ along the last axis.

    They are y, y³ and y / (1 + 6|y|)², followed if `skewed` by y² and 1. Only `n_rows` values
    count, for each sum or for all. Any others must be zeros, and then `skewed` must be false.
    """
    xp = namespace(y)
    square = y * y
    damping = xp.abs(y)
    damping += 1 / _SHARPNESS
    damping = (1 / _SHARPNESS) / damping
    peak = damping * damping
    ones = xp.ones(y.shape[-1], dtype=y.dtype, device=y.device)
    power = xp.vecdot(y, y)
    peak_slope = 2 * xp.vecdot(peak, damping) - xp.vecdot(peak, ones) - (y.shape[-1] - n_rows)
    peak *= y
    values = [y, square * y, peak]
    slopes = [xp.zeros_like(power) + n_rows, 3 * power, peak_slope]
    if skewed:
        values += [square, xp.ones_like(y)]
        slopes += [2 * xp.vecdot(y, ones), xp.zeros_like(power)]
    indices = range(len(values))
    products = [[xp.vecdot(values[i], values[j]) for j in range(i + 1)] for i in indices]
    gram = xp.stack([products[max(i, j)][min(i, j)] for i in indices for j in indices], axis=-1)
    return values, xp.reshape(gram, (*power.shape, len(values), -1)), xp.stack(slopes, axis=-1)


def score_coefficients(gram: np.ndarray, slope: np.ndarray, ridge: float = 1e-6) -> np.ndarray:
    """Return θ from stacks of E[hhᵀ] and E[h′], or of their sums. Then E[ψ²] is θ · E[h′].

    The functions are dependent where y takes few values, as in silence. θ is then large but
    finite, and it is zero for a function that vanishes on every sample. `ridge` must exceed the
    relative rounding error of the sums, which the default does for short ones in float32.
    """
    power = np.diagonal(gram, axis1=-2, axis2=-1)
    scale = (power > 1e-30) / np.sqrt(np.maximum(power, 1e-30))
    balanced = gram * scale[..., :, None] * scale[..., None, :] + ridge * np.eye(gram.shape[-1])
    return scale * np.linalg.solve(balanced, (scale * slope)[..., None])[..., 0]
