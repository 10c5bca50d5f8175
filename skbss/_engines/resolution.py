"""Find outputs that the second-order methods leave unresolved.

As in `identifiability`, a difference counts if it stands above the sampling noise of the pair's
off-diagonal entries, by a margin that grows with the number of like sources.
"""

import numpy as np

from .._core.base import Ambiguity
from .._core.samples import Array, Samples, namespace, row_sums
from .identifiability import SPECTRUM_FRAME, equal_spectra, like_rows, output_spectra
from .robust_whitening import Whitener

_LOUDNESS_ROWS = 4096
_PROPORTIONAL = (
    " Robust whitening also hides a common factor between autocorrelations, which "
    'whitening="standard" sees.'
)


def unresolved(rows: np.ndarray, reason: str, whitener: Whitener | None = None) -> Ambiguity | None:
    """Name `rows`, if there are any, and what robust whitening may have to do with it."""
    if whitener is not None and whitener.is_robust:
        reason += _PROPORTIONAL
    return Ambiguity(rows, reason) if len(rows) else None


def proportional_spectra(
    white: Samples,
    W: np.ndarray,
    lags: np.ndarray,
    counts: np.ndarray,
    matrices: np.ndarray,
    whitener: Whitener | None = None,
) -> Ambiguity | None:
    """Run `equal_spectra` on rows W that have unit size in the whitened matrix.

    It takes the noise to be that of steady outputs of unit variance. Scaling by the largest
    variance and the largest `shared_loudness` can only overstate the noise, so the suspects are
    tried again among themselves.
    """
    rows, factors = np.arange(len(W)), shared_loudness(white, W)
    while True:
        scaled = W[rows] / np.linalg.norm(W[rows], axis=1).max()
        fewer = counts / factors[np.ix_(rows, rows)].max()
        ambiguity = equal_spectra(white, scaled, lags, fewer, matrices)
        if ambiguity is None:
            return None
        if len(ambiguity.rows) == len(rows):
            return unresolved(rows, ambiguity.reason, whitener)
        rows = rows[ambiguity.rows]


def shared_loudness(white: Samples, W: np.ndarray) -> np.ndarray:
    """Return by how much a common envelope widens the variance of each pair's products."""
    power, products = white.spread(_LOUDNESS_ROWS).mean(_squared_products, W)
    factors = products / np.maximum(np.outer(power, power), 1e-300)
    np.fill_diagonal(factors, 1)
    return np.maximum(factors, 1)


def _squared_products(block: Array, W: Array) -> tuple[Array, Array]:
    squares = namespace(block).abs(W @ block) ** 2
    return row_sums(squares), squares @ squares.T


def spectrally_alike(
    white: Samples,
    W: np.ndarray,
    suspects: np.ndarray,
    lags: np.ndarray,
    counts: np.ndarray,
    matrices: np.ndarray,
    whitener: Whitener,
) -> np.ndarray:
    """Return the `suspects`, rows of W, that `proportional_spectra` does not clear."""
    if not len(suspects):
        return suspects
    ambiguity = proportional_spectra(white, W[suspects], lags, counts, matrices, whitener)
    return suspects[:0] if ambiguity is None else suspects[ambiguity.rows]


def lagged_noise(
    white: Samples,
    W: np.ndarray,
    eigenvalues: np.ndarray,
    lags: np.ndarray,
    weights: np.ndarray,
    whitener: Whitener,
) -> np.ndarray:
    """Return the variance of w_i (M − λ_i F) w_jᵀ times the number of samples.

    M is the weighted sum of the lagged covariances and F the whitened matrix. By Bartlett's formula
    it is the mean over frequency of S_i S_j (M(ω) − λ_i F(ω))².
    """
    spectra = output_spectra(white, W, max(SPECTRUM_FRAME, 4 * int(lags.max())))
    spectra *= np.vecdot(W, W)[:, None]
    frequencies = np.linspace(0, np.pi, spectra.shape[1])
    summed = weights @ np.cos(np.outer(lags, frequencies))
    whitened = whitener.weights @ np.cos(np.outer(whitener.lags, frequencies))
    response = summed - eigenvalues[:, None] * whitened
    return (spectra * response**2) @ spectra.T * (len(frequencies) - 1) * shared_loudness(white, W)


def window_noise(deviations: np.ndarray) -> np.ndarray:
    """Return the variance of a sum over windows (axis 0). Slow sources tie neighbours together."""
    neighbours = (deviations[1:] * deviations[:-1]).sum(axis=0)
    return (deviations**2).sum(axis=0) + 2 * np.maximum(neighbours, 0)


def equal_eigenvalues(eigenvalues: np.ndarray, variance: np.ndarray, n_matrices: int) -> np.ndarray:
    """Find the rows whose gaps may be noise, in a sum of `n_matrices` chosen to widen them."""
    deviation = np.sqrt(np.maximum(variance + variance.T, 1e-30) / 2)
    distances = np.abs(eigenvalues[:, None] - eigenvalues) / 2 / deviation
    # For one matrix, two like sources pass this limit once in 2000 fits.
    return np.flatnonzero((distances <= np.sqrt(n_matrices) + 2.9).sum(axis=1) > 1)


def equal_block_profiles(D: np.ndarray) -> np.ndarray:
    """Find rows whose diagonals agree in jointly diagonalised D, (n_blocks, n_lags, n, n).

    For like sources, half the difference of the diagonals is noise of the same size as the
    off-diagonal entries. The statistic is Mauchly's for that equality.
    """
    n = D.shape[2]
    profiles = np.einsum("blii->ibl", D)
    loudness = np.linalg.norm(profiles, axis=2)
    distances = np.zeros((n, n))
    for i in range(n):
        gaps, couplings = (profiles[i] - profiles) / 2, D[:, :, i].transpose(2, 0, 1)
        by_block = loudness[i] * loudness
        # A few loud blocks can hold all the noise. At equal loudness the others count too, but
        # not the quietest, which hold little but the error of the mean.
        level = loudness[i] + loudness
        scales = 1 / (level + level.mean(axis=1, keepdims=True) / 10 + 1e-30)
        levelled = gaps * scales[..., None], couplings * scales[..., None], by_block * scales**2
        distances[i] = np.maximum(_mauchly(gaps, couplings, by_block), _mauchly(*levelled))

    # Two like sources pass this limit once in 200 fits.
    return like_rows(lambda size: distances <= 1.5 + 1.25 * np.sqrt(size), n)


def _mauchly(gaps: np.ndarray, couplings: np.ndarray, by_block: np.ndarray) -> np.ndarray:
    """Compare two (n, n_blocks, n_lags) arrays, whose noise has a variance `by_block`."""
    signal, noise = ((each**2).sum(axis=(1, 2)) + 1e-30 for each in (gaps, couplings))
    across_lags = couplings.mT @ couplings  # which colour ties together
    lag_freedom = noise**2 / ((across_lags**2).sum(axis=(1, 2)) + 1e-60)
    block_freedom = by_block.sum(axis=1) ** 2 / ((by_block**2).sum(axis=1) + 1e-60)
    excess = np.log1p(np.maximum(signal - noise, 0) ** 2 / (4 * signal * noise))
    return np.sqrt(np.maximum(lag_freedom * block_freedom - 1, 0) * excess)
