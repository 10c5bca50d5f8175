"""Energies of projections on delayed copies of signals, without forming their Gram matrix."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .._engines.arrays import padded

_SHORTEST_FFT = 256
_VALUES_PER_BATCH = 2**19
_LOADING = 4 * np.finfo(float).eps


def lagged_products(signals: NDArray, n_delayed: int, n_lags: int) -> NDArray:
    """Return ``out[i, lag, j] = Σ_t signals[t - lag, i] * conj(signals[t, j])``, i < n_delayed.

    Short FFTs of overlapping blocks keep the time linear in the samples.
    """
    n_samples, n_signals = signals.shape
    forward, inverse = (fft.fft, fft.ifft) if np.iscomplexobj(signals) else (fft.rfft, fft.irfft)
    n_fft = fft.next_fast_len(max(_SHORTEST_FFT, 4 * n_lags), real=True)
    hop = n_fft - n_lags + 1
    batch_length = hop * max(16, _VALUES_PER_BATCH // (n_fft * n_signals))
    spectrum: NDArray | float = 0.0
    for start in range(0, n_samples, batch_length):
        n_blocks = -(-min(batch_length, n_samples - start) // hop)
        length = n_blocks * hop + n_lags - 1
        batch = signals[start : start + length].T
        batch = padded(batch, after=length - batch.shape[1])
        blocks = np.lib.stride_tricks.sliding_window_view(batch, n_fft, axis=1)[:, ::hop]
        early = forward(blocks[:n_delayed, :, :hop], n_fft).transpose(2, 0, 1)
        late = forward(blocks).transpose(2, 1, 0)
        spectrum = spectrum + np.conj(early, order="C") @ np.ascontiguousarray(late)
    return inverse(spectrum, n_fft, axis=0)[:n_lags].conj().transpose(1, 0, 2)


def projected_energy(products: NDArray) -> NDArray:
    """Return the energy of each target's projection on all delays of a set of basis signals.

    ``products`` is (n_sets, n_basis, n_lags, n_basis + n_targets): for each set, the
    `lagged_products` of its unit-energy basis with itself and then with the targets. The
    result is (n_sets, n_targets).
    """
    n_basis = products.shape[1]
    # Band-limited, repeated or short signals make the Gram matrix singular. A ridge the size of
    # its rounding error, growing if that is not enough, discounts only unresolvable directions.
    gram_norm = np.abs(products[..., :n_basis]).sum(axis=(2, 3)).max(axis=1)
    ridge = _LOADING * gram_norm[:, None, None] * np.eye(n_basis, products.shape[3])
    while True:
        loaded = products.copy()
        loaded[:, :, 0] += ridge
        try:
            return _schur_energy(loaded)
        except np.linalg.LinAlgError:
            ridge *= 10


def _schur_energy(products: NDArray) -> NDArray:
    """Run the block Schur recursion, which is quadratic in the lags where Cholesky is cubic.

    The errors of predicting the basis backward from 0, 1, 2... later samples are orthogonal to
    each other and span its delays, so their shares of a target's energy add up. A lattice takes
    the forward and backward errors from one order to the next; only their products with the
    signals are tracked. Raises LinAlgError if the Gram matrix is not positive definite.
    """
    n_sets, n_basis, n_lags, width = products.shape
    # Lags lie side by side in each row, so a delay is a shift by `width`.
    forward = backward = products.reshape(n_sets, n_basis, n_lags * width)
    covariances = np.empty((n_lags, 2, n_sets, n_basis, n_basis), products.dtype)
    with_targets = np.empty((n_lags, n_sets, n_basis, width - n_basis), products.dtype)
    cross = np.empty_like(covariances[0])
    backward_covariance = backward[..., :n_basis]
    for order in range(n_lags):
        covariances[order, 0] = forward[..., :n_basis]
        covariances[order, 1] = backward_covariance
        with_targets[order] = backward[..., n_basis:width]
        if order == n_lags - 1:
            break
        forward, backward = forward[..., :-width], backward[..., width:]
        cross[1] = backward[..., :n_basis]
        cross[0] = cross[1].conj().mT
        to_backward, to_forward = np.linalg.solve(covariances[order], cross).conj().mT
        backward_covariance = backward_covariance - to_backward @ cross[0]
        forward, backward = forward - to_forward @ backward, backward - to_backward @ forward
    factors = np.linalg.cholesky(covariances)[:, 1]
    return np.sum(np.abs(np.linalg.solve(factors, with_targets)) ** 2, axis=(0, 2))
