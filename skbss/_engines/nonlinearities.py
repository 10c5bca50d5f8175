"""Nonlinearities of the fixed-point iteration.

Each maps a block of outputs y to g(y) and the row sums of g′(y), and may overwrite y.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.samples import Array, namespace, row_sums

Nonlinearity = Callable[[Array], tuple[Array, Array]]


def tanh(y: Array, alpha: float = 1.0) -> tuple[Array, Array]:
    """Evaluate g = tanh(αy), the derivative of log cosh."""
    xp = namespace(y)
    if alpha != 1:
        y *= alpha
    g = xp.tanh(y)
    return g, alpha * (y.shape[1] - xp.vecdot(g, g))


def gauss(y: Array) -> tuple[Array, Array]:
    """Evaluate g = y exp(-y²/2)."""
    xp = namespace(y)
    g = xp.exp(-0.5 * y * y)
    slope = row_sums(g)
    g *= y
    return g, slope - xp.vecdot(g, y)


def cube(y: Array) -> tuple[Array, Array]:
    """Evaluate g = y³, which makes the contrast kurtosis."""
    g = y * y
    slope = 3 * row_sums(g)
    g *= y
    return g, slope


def signed_power(y: Array, exponent: int) -> tuple[Array, Array]:
    """Evaluate g = sign(y) |y|^exponent, the score of a sub-Gaussian generalised Gaussian."""
    xp = namespace(y)
    # Held where neither g² overflows float32 nor g turns subnormal, which is slow.
    size = xp.clip(xp.abs(y), 0.06, 10.0) if exponent > 3 else xp.abs(y)
    g = size ** float(exponent - 1)
    slope = exponent * row_sums(g)
    g *= y
    return g, slope


def rational_tanh(y: Array) -> tuple[Array, Array]:
    """Evaluate g = y / (1 + y²/4), which behaves like tanh."""
    damping = y * y
    damping += 4
    damping = 4 / damping
    y *= damping
    return y, 2 * namespace(y).vecdot(damping, damping) - row_sums(damping)


def rational_peak(y: Array, sharpness: float) -> tuple[Array, Array]:
    """Evaluate g = y / (1 + b|y|)², for super-Gaussian sources."""
    xp = namespace(y)
    damping = xp.abs(y)
    damping += 1 / sharpness
    damping = (1 / sharpness) / damping
    squared = damping * damping
    y *= squared
    return y, 2 * xp.vecdot(squared, damping) - row_sums(squared)


def from_user(y: Array, function: Callable[..., Any], arguments: dict) -> tuple[Array, Array]:
    """Call a function in scikit-learn's form, which returns g and the row means of g′."""
    # scikit-learn passes a vector in deflation, so functions written for it may expect one.
    given = np.array(y[0] if len(y) == 1 else y, dtype=float)
    result = function(given, **arguments)
    if not isinstance(result, tuple | list) or len(result) != 2 or np.size(result[0]) != y.size:
        raise ValueError("fun must return g(x) and the mean of its derivative along the last axis.")
    g, slope = (np.asarray(part, dtype=y.dtype) for part in result)
    if not (np.isfinite(g).all() and np.isfinite(slope).all()):
        raise ValueError("fun returned NaN or infinity.")
    slope = slope.reshape(y.shape).mean(axis=1) if slope.size == y.size else slope
    return g.reshape(y.shape), np.broadcast_to(slope.ravel(), len(y)) * y.shape[1]
