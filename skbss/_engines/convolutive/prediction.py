"""Whitening in space and time, by multichannel linear prediction."""

import numpy as np
from scipy.linalg import solve_triangular

from ..._core.samples import Array, Samples, row_sums
from ..._core.whitening import White
from .. import efica
from ..start import inverse_root
from .fir import affordable_depth, as_taps, count_stacks, filtered, stack_covariance

LARGEST_STACK = 2048
_DEFAULT_STACK = 192
_LONGEST_ORDER = 64
_COLOUR_TAPS = 12
_COLOUR_FLOOR = 1e-3  # weaker bands are mostly noise, and are not raised to the rest
_LOADING = 1e-11  # with more channels than sources, the past's covariance is singular
_PREDICTABLE = 1e-5  # a direction with less of its variance left is no source
_NOISE_SHARE = 0.05
_NOISE_KURTOSIS = 0.3


def _prediction_error(white: Samples, order: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the taps of x(t) less its prediction from the past, and that error's covariance.

    Without an `order`, Hannan and Quinn's criterion chooses one.
    """
    m = white.n_channels
    most = min(_LONGEST_ORDER, _DEFAULT_STACK // m)
    depth = affordable_depth(white, most, 20 * m) if order is None else order + 1
    covariance = stack_covariance(white, depth) + _LOADING * np.eye(depth * m)
    # In the coordinates of the past's Cholesky factor, each order adds to the one before.
    factor = np.linalg.cholesky(covariance[m:, m:])
    gains = solve_triangular(factor, covariance[m:, :m], lower=True)
    steps = gains.reshape(-1, m, m)
    errors = covariance[:m, :m] - np.cumsum([np.zeros((m, m)), *steps.mT @ steps], axis=0)
    if order is None:
        count = count_stacks(white, depth)
        price = 2 * np.log(np.log(count + 16)) * m * m / count
        volumes = np.linalg.slogdet(errors + _PREDICTABLE / 10 * np.eye(m))[1]
        order = int(np.argmin(volumes + price * np.arange(depth)))
    size = order * m
    predictor = solve_triangular(factor[:size, :size].T, gains[:size]).T
    return as_taps(np.hstack([np.eye(m), -predictor]), m), errors[order]


def whitening_filter(sensors: Samples, n_sources: int | None, order: int | None) -> np.ndarray:
    """Return taps whose outputs are white and uncorrelated, one for each source.

    Without `n_sources`, prediction errors that are weak and Gaussian count as the sensors' noise.
    """
    whitener = _spatial_whitener(sensors)
    white = sensors.project(whitener)
    taps, error = _prediction_error(white, order)
    values, vectors = np.linalg.eigh(error)
    kept = values > _PREDICTABLE * min(values[-1], 1)
    root = vectors[:, kept] * np.sqrt(values[kept])
    _, sizes, rotation = np.linalg.svd(np.linalg.solve(whitener, root), full_matrices=False)
    taps = rotation @ (root / values[kept]).T @ taps
    if n_sources is None:
        n_sources = len(sizes)
        if sizes[-1] ** 2 < _NOISE_SHARE * sizes[0] ** 2:
            errors = filtered(white, taps)
            second, fourth = errors.mean(_even_moments)
            limit = max(_NOISE_KURTOSIS, 4 * np.sqrt(24 / len(errors)))
            is_noise = np.abs(fourth / second**2 - 3) < min(limit, 1)
            is_noise &= sizes**2 < _NOISE_SHARE * sizes[0] ** 2
            n_sources = np.flatnonzero(~is_noise)[-1] + 1
    return taps[:, :n_sources] @ whitener


def flattening_filters(samples: Samples) -> np.ndarray:
    """Return a short filter for each channel that roughly whitens it, as (n_channels, n_taps)."""
    m, depth = samples.n_channels, affordable_depth(samples, _COLOUR_TAPS, 300)
    own = np.einsum("aibi->iab", stack_covariance(samples, depth).reshape(depth, m, depth, m))
    loading = _COLOUR_FLOOR * own[:, :1, :1] + 10 * _LOADING
    # Sound at the very edge of a run can leave the estimate indefinite.
    loading -= np.minimum(np.linalg.eigvalsh(own)[:, :1, None], 0)
    taps = np.linalg.inv(own + loading * np.eye(depth))[:, 0]
    return taps / np.sqrt(taps[:, :1])


def _even_moments(block: Array) -> tuple[Array, Array]:
    squares = block * block
    return row_sums(squares), row_sums(squares * squares)


def instantaneous_unmixing(errors: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Separate by EFICA what second order leaves. Also return the rows that look Gaussian to it."""
    whitener = _spatial_whitener(errors)
    white = errors.project(whitener)
    samples = White(white.stored("float32"), white, np.eye(white.n_channels))
    found = efica.separate(samples, 1e-5, 200)
    return found.unmixing @ whitener, found.ambiguity.rows if found.ambiguity else np.zeros(0, int)


def _spatial_whitener(samples: Samples) -> np.ndarray:
    values, vectors = np.linalg.eigh(stack_covariance(samples, 1))
    return inverse_root(np.maximum(values, 1e-15 * values[-1] + 1e-100), vectors)
