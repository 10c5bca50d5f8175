"""The matrix operations and FFTs that a method cannot avoid, timed on their own.

A floor is a list of ``(count, operation)``. Elementwise work, sorting and copying are never in it.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft


def _filled(shape, dtype):
    return np.resize(np.random.default_rng(0).standard_normal(10_007).astype(dtype), shape)


class Product(NamedTuple):
    """A stack of (rows × inner) @ (inner × columns)."""

    rows: int
    inner: int
    columns: int
    dtype: str = "float32"
    stack: int = 1

    def prepare(self):
        left = _filled((self.stack, self.rows, self.inner), self.dtype)
        if self.inner > self.columns:  # a sum over samples, which lie along rows in both factors
            right = _filled((self.stack, self.columns, self.inner), self.dtype).mT
        else:
            right = _filled((self.stack, self.inner, self.columns), self.dtype)
        out = left @ right
        return lambda: np.matmul(left, right, out=out)


class FFT(NamedTuple):
    """A stack of FFTs of real frames. An inverse or a cosine transform counts as one."""

    length: int
    stack: int = 1
    dtype: str = "float32"

    def prepare(self):
        frames = _filled((self.stack, self.length), self.dtype)
        return lambda: fft.rfft(frames)


class Factorization(NamedTuple):
    """A stack of `numpy.linalg` calls, such as "eigh" or "inv", on positive definite matrices."""

    function: str
    size: int
    dtype: str = "float64"
    stack: int = 1

    def prepare(self):
        roots = _filled((self.stack, self.size, self.size), self.dtype)
        matrices = roots @ roots.mT + np.eye(self.size, dtype=self.dtype)
        return lambda: getattr(np.linalg, self.function)(matrices)


def whitening(n_channels, n_samples, dtype="float64"):
    """Return the floor of a covariance, its eigenvectors and the white data."""
    return [
        (1, Product(n_channels, n_samples, n_channels, dtype)),
        (1, Factorization("eigh", n_channels)),
        (1, Product(n_channels, n_channels, n_samples, dtype)),
    ]


def gradient_steps(count, n_channels, n_samples, dtype="float32"):
    """Return the floor of steps that each compute the outputs, and sum a product with them."""
    return [
        (count, Product(n_channels, n_channels, n_samples, dtype)),
        (count, Product(n_channels, n_samples, n_channels, dtype)),
    ]
