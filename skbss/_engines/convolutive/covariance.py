"""Weighted covariances of short-time spectra, as real matrix products.

A Hermitian m x m matrix holds m**2 real numbers. With those of ``x x^H`` stored for every frame,
any weighted covariance is one real matrix product, and so is the power of any filter's output.
"""

from functools import cache
from math import isqrt

import numpy as np


def cross_products(spectra: np.ndarray) -> np.ndarray:
    """Return the real numbers in each frame's ``x x^H``, in the precision of `spectra`.

    `spectra` is (n_bins, n_channels, n_frames) and the result (n_bins, n_channels**2, n_frames).
    In single precision, bring the spectra to about unit size first, and whiten them if directions
    more than 50 dB under the strongest matter.
    """
    n_bins, n_channels, n_frames = spectra.shape
    real, imag = np.ascontiguousarray(spectra.real), np.ascontiguousarray(spectra.imag)
    products = np.empty((n_bins, n_channels, n_channels, n_frames), real.dtype)
    for i in range(n_channels):
        # Real parts lie on and above the diagonal, and imaginary parts below it.
        upper, lower = products[:, i, i:], products[:, i, :i]
        np.multiply(real[:, i, None], real[:, i:], out=upper)
        upper += imag[:, i, None] * imag[:, i:]
        np.multiply(imag[:, i, None], real[:, :i], out=lower)
        lower -= real[:, i, None] * imag[:, :i]
    return products.reshape(n_bins, n_channels**2, n_frames)


def weighted_covariances(products: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the sums over frames of ``weight * x x^H``, as (n_bins, n_sets, m, m) in complex128.

    `weights` is (n_sets, n_frames), as for the indicators of time blocks, or
    (n_bins, n_sets, n_frames). For means, give weights that sum to one.
    """
    weights = weights.astype(products.dtype, copy=False)
    n_bins, size, n_frames = products.shape
    if weights.ndim == 2:
        # With so few sets, a matrix-vector product for each is twice as quick as one for all.
        sums = np.matvec(products.reshape(-1, n_frames), weights)
        sums = sums.reshape(-1, n_bins, size).swapaxes(0, 1)
    else:
        sums = weights @ products.mT
    n_channels = isqrt(size)
    entries = sums.astype(float, order="C").reshape(-1, size) @ _hermitian_basis(n_channels)
    return entries.view(complex).reshape(n_bins, -1, n_channels, n_channels)


def power_coefficients(rows: np.ndarray) -> np.ndarray:
    """Return the weights of the cross products in ``|row @ x|**2``, in float32.

    `rows` is (n_bins, n_rows, n_channels) and the result (n_bins, n_rows, n_channels**2).
    """
    n_channels = rows.shape[2]
    coefficients = cross_products(rows.transpose(1, 2, 0).conj())
    coefficients *= 2 - np.eye(n_channels).reshape(-1, 1)
    return coefficients.mT.astype(np.float32, order="C").swapaxes(0, 1)


@cache
def _hermitian_basis(n_channels: int) -> np.ndarray:
    """Row k is the matrix that product k stands for, with real and imaginary parts interleaved."""
    basis = np.zeros((n_channels,) * 4, complex)
    for i, j in np.ndindex(n_channels, n_channels):
        basis[i, j, i, j] = 1 if j >= i else 1j
        basis[i, j, j, i] = basis[i, j, i, j].conjugate()
    return basis.reshape(n_channels**2, -1).view(float)
