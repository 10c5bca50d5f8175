"""The blind log-likelihood of sparse models.

A coefficient, one value for each channel, is coded by its length and then by its direction. The
lengths have a histogram, which is cheap where the transform is sparse. At each length the
directions are a mixture of a uniform law and of rings around the sources' directions, which is
cheap where coefficients lie on the columns of the mixing matrix.
"""

import numpy as np
from scipy.special import betainc, gammaln, xlogy

from .histogram import count_below

# In deviations of white data. Finer detail is not coded, or silence would outweigh the sources.
_LENGTHS = 0.2 * np.sqrt(2) ** np.arange(32)
_RINGS = 2.0 ** np.arange(-7, 0)  # the sines of their outer angles
_N_STEPS = 40


def count_cells(coefficients: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Count white coefficients by length, by nearest direction and by ring around it."""
    columns = np.ascontiguousarray(coefficients.T)
    powers = np.einsum("ck,ck->k", columns, columns)
    along = np.square(directions.T @ columns)
    best, nearest = along[0], np.zeros(len(powers), np.intp)
    for index, row in enumerate(along[1:], 1):  # several times as fast as argmax on a short axis
        np.maximum(nearest, index * (row > best), out=nearest)
        np.maximum(best, row, out=best)
    shells = count_below(_LENGTHS[:-1] ** 2 * len(directions), powers)
    rings = count_below(_RINGS**2, 1 - best / np.maximum(powers, 1e-30))
    rings[shells == 0] = len(_RINGS)
    shape = len(_LENGTHS), directions.shape[1], len(_RINGS) + 1
    cells = np.ravel_multi_index((shells, nearest, rings), shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def log_likelihood(counts: np.ndarray, n_channels: int) -> float:
    """Return nats a coefficient, less the cost of the weights that were fitted to `counts`."""
    per_shell = counts.sum(axis=(1, 2))
    total, half = per_shell.sum(), n_channels / 2
    log_balls = n_channels * np.log(_LENGTHS * np.sqrt(np.pi * n_channels)) - gammaln(half + 1)
    log_balls[1:] += np.log1p(-np.exp(-np.diff(log_balls)))
    of_lengths = (xlogy(per_shell, per_shell / total) - per_shell * log_balls).sum()

    areas = np.diff(betainc(half - 0.5, 0.5, _RINGS**2), prepend=0).clip(1e-300)
    in_rings, sizes = counts[..., :-1], np.maximum(per_shell, 1)[:, None, None]
    weights = in_rings / sizes / 2
    for _ in range(_N_STEPS):  # expectation-maximisation
        uniform = np.maximum(1 - weights.sum(axis=(1, 2), keepdims=True), 1e-12)
        densities = uniform + weights / areas
        weights = in_rings / sizes * (1 - uniform / densities)
    of_directions = xlogy(in_rings, densities).sum()
    of_directions += xlogy(counts[..., -1], uniform[..., 0]).sum()

    n_weights = np.count_nonzero(per_shell) + np.count_nonzero(in_rings)
    cost = n_weights + counts.shape[1] * (n_channels - 1) * np.log(total)
    return float(of_lengths + of_directions - cost) / total
