"""Find kurtoses that differ from each other, or from a Gaussian's, only by sampling noise."""

import numpy as np

from .._core.base import Ambiguity
from .._core.samples import Array, Samples, namespace
from .identifiability import highest_gaussian_score, widening

# Half the gap between two equal eigenvalues, over the noise of the entry between them, is χ with
# two degrees of freedom. This is its 99.5th percentile.
_HIGHEST_CHANCE_GAP = 3.25


def equal_kurtoses(
    white: Samples, W: np.ndarray, eigenvalues: np.ndarray, n_samples: int
) -> Ambiguity | None:
    """Compare the gaps between eigenvalues of E[|y|² y yᵀ] with the noise of its other entries."""
    moments = white.mean(_weighted_squares, W)
    # After whitening, a sample adds y_i y_j (|y|² − λ) to an entry, for λ the pair's mean.
    middle = (eigenvalues[:, None] + eigenvalues) / 2
    weights = np.stack([middle**2, -2 * middle, np.ones_like(middle)])
    variance = (weights * moments).sum(axis=0)
    # For two sub-Gaussian sources that noise is the greatest, and turns the outputs by 45°. There
    # it shows in (y_i² − y_j²) / 2 instead.
    own = np.einsum("kii->ki", moments)
    turned = (weights * ((own[:, :, None] + own[:, None]) / 2 - moments)).sum(axis=0) / 2
    variance = np.where(own[0, :, None] + own[0] < 6, np.maximum(variance, turned), variance)
    factors = widening(white, W)
    variance *= np.minimum.outer(factors, factors)
    half_gaps = eigenvalues - middle
    close = n_samples * half_gaps**2 <= _HIGHEST_CHANCE_GAP**2 * variance + 1e-6
    np.fill_diagonal(close, False)
    if not close.any():
        return None
    return Ambiguity(
        np.flatnonzero(close.any(axis=1)),
        "each has the kurtosis of another at this number of samples. EFICA can separate "
        "non-Gaussian sources of equal kurtoses, and SOBI Gaussian ones whose spectra differ.",
    )


def gaussian_kurtoses(white: Samples, W: np.ndarray, kurtoses: np.ndarray) -> np.ndarray:
    """Mark the outputs whose excess kurtosis a search of Gaussian noise could have found."""
    scores = np.abs(kurtoses) * np.sqrt(len(white) / 24 / widening(white, W))
    return scores < highest_gaussian_score(2)


def _weighted_squares(block: Array, W: Array) -> tuple[Array, ...]:
    """Sum y_i² y_j² times 1, |y|² and |y|⁴."""
    squares = (W @ block) ** 2
    weighted = squares * namespace(block).sum(squares, axis=0)
    return squares @ squares.T, weighted @ squares.T, weighted @ weighted.T
