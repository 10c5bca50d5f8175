"""How many components to keep, from the variances of the principal components."""

import numpy as np
from scipy.special import gammaln


def count_for_share(variances: np.ndarray, share: float) -> int:
    """Return the fewest leading components that hold `share` of the variance."""
    held = np.cumsum(variances) / variances.sum()
    return min(int(np.searchsorted(held, share)) + 1, len(variances))


def count_above_noise(variances: np.ndarray, n_samples: int) -> int:
    """Return the most probable number of components above noise of equal variance in the rest.

    Minka, "Automatic choice of dimensionality for PCA", NIPS 13, 2000. One dimension of noise
    cannot be told from a source, so it is kept.
    """
    size = len(variances)
    if size < 3:
        return size
    variances = variances / variances[0]
    counts = np.arange(1, size)
    leading = variances[:-1]
    noise = np.cumsum(variances[::-1])[::-1][1:] / (size - counts)
    log_likelihood = -n_samples / 2 * (np.cumsum(np.log(leading)) + (size - counts) * np.log(noise))
    halves = (size - counts + 1) / 2
    log_prior = np.cumsum(gammaln(halves) - halves * np.log(np.pi) - np.log(2))

    # The curvature of turning a kept axis i to a later axis j is N (λ_i − λ_j)(1/μ_j − 1/λ_i),
    # where μ_j is λ_j for a kept axis and the noise for any other.
    later = np.triu(np.ones((size - 1, size), dtype=bool), 1)
    gaps = _log(leading[:, None] - variances).sum(axis=1, where=later)
    among_kept = _log(1 / variances - 1 / leading[:, None]).sum(axis=0, where=later)[:-1]
    to_noise = _log(1 / noise - 1 / leading[:, None]).sum(axis=0, where=later[:, 1:])
    n_angles = size * counts - counts * (counts + 1) / 2
    log_curvature = np.cumsum(gaps + among_kept) + (size - counts) * to_noise
    log_volume = (n_angles + counts) / 2 * np.log(2 * np.pi / n_samples) - log_curvature / 2

    best = int(np.argmax(log_likelihood + log_prior + log_volume)) + 1
    return size if best == size - 1 else best


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, 1e-300))
