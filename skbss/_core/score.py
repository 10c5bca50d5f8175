"""The blind log-likelihood of instantaneous models.

Each source is predicted linearly as far as that pays. What is left gets the best of three models:
a Gaussian, a histogram, and a histogram under a variance that follows the recent past. So the
score sees colour, non-Gaussianity and non-stationarity, and no estimator's own model is favoured.
Every model pays for its parameters, so that one which only fits noise loses.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import xlogy

from .backends import Array, namespace
from .samples import Samples

_ORDER = 12  # the highest of the linear prediction
_WINDOW = 48  # rows that the local variance is taken from
_FLOOR = 1e-8  # relative variance at which digital silence stops paying
_RANGE = 10.0  # of the warped axis: values to 2,000 deviations
_CORE = 0.2  # the warped axis is linear within this many deviations
_BIN_WIDTH = 2.0  # on the warped axis, times the cube root of the number of samples
_TICKS = 1024  # places within a bin; integers add up exactly, and several times as fast
_BLURS = (0.4, 1.0, 2.0, 4.0)  # in bins
_FREEDOM = 2.0  # a histogram's effective number of parameters, times the width of its blur
_GAUSSIAN_ENTROPY = np.log(2 * np.pi * np.e) / 2


def log_likelihood(
    centred: Samples, unmixing: np.ndarray, mixing: np.ndarray, n_discarded: int
) -> float:
    """Return the score in nats a sample. The discarded dimensions are white Gaussian noise."""
    sources = centred.project(unmixing)
    n_parts = 2 if sources.is_complex else 1
    if sources.is_complex:
        # Each becomes two real sources, along the axes on which they are uncorrelated.
        (pseudo_variance,) = sources.mean(_pseudo_variance)
        sources = centred.project(np.exp(-0.5j * np.angle(pseudo_variance))[:, None] * unmixing)
    code_length = _entropy_rates(sources.as_real()).sum() + n_parts * _log_volume(mixing)
    # Without this, a component that holds only noise would tie with its being discarded.
    n_parameters = n_parts * len(unmixing) * (len(unmixing) + n_discarded)
    code_length += n_parameters * _parameter_cost(len(centred))
    if size := n_parts * n_discarded:
        (power,) = centred.mean(_residual_power, unmixing, mixing)
        code_length += size * (_GAUSSIAN_ENTROPY + np.log(max(power / size, 1e-300)) / 2)
    return -float(code_length)


def _parameter_cost(n_samples: int) -> float:
    """Return Schwarz's price of one parameter, in nats a sample."""
    return np.log(n_samples) / (2 * n_samples)


def _entropy_rates(sources: Samples) -> np.ndarray:
    """Return each zero-mean source's code length in nats a sample, its model's cost included."""
    n_samples, has_joins = len(sources), len(sources.run_lengths) > 1
    order = min(_ORDER, n_samples // 10)
    (autocovariance,) = sources.mean(_autocovariance, order, has_joins, overlap=order)
    deviation = np.sqrt(np.maximum(autocovariance[:, :1], _FLOOR**2))
    taps, prediction_length = _predictors(autocovariance / deviation**2, n_samples)

    bin_width = _BIN_WIDTH * n_samples ** (-1 / 3)
    n_half = int(_RANGE / bin_width) + 1
    steady, varying, log_variance = sources.mean(
        _histograms, 1 / deviation, taps, bin_width, n_half, has_joins, overlap=order + _WINDOW
    )
    entropies = _entropies(np.stack([steady, varying]) / _TICKS, bin_width, n_samples)
    entropies[1] += log_variance / 2
    best = entropies.min(axis=0, initial=_GAUSSIAN_ENTROPY)
    return best + prediction_length + np.log(deviation[:, 0])


def _entropies(masses: np.ndarray, bin_width: float, n_samples: int) -> np.ndarray:
    """Return the code length of each histogram, under the smoothed form of it that codes best.

    The smoother that is, the less noise there is in the difference between two scores.
    """
    lengths = []
    for blur in _BLURS:
        density = gaussian_filter1d(masses, blur, mode="constant")
        cost = _FREEDOM / (blur * bin_width) * _parameter_cost(n_samples)
        lengths.append(cost - xlogy(masses, density).sum(axis=-1))
    centres = bin_width * (np.arange(masses.shape[-1]) - masses.shape[-1] // 2)
    return np.min(lengths, axis=0) + masses @ np.log(bin_width * _CORE * np.cosh(centres))


def _predictors(autocorrelation: np.ndarray, n_samples: int) -> tuple[np.ndarray, np.ndarray]:
    """Choose each source's order. Return filters to errors of unit variance, and their nats."""
    lags = np.arange(autocorrelation.shape[1])
    toeplitz = autocorrelation[:, np.abs(lags[:, None] - lags)]
    toeplitz[:, lags, lags] = 1 + _FLOOR
    # Row p of the inverse factor is the filter of order p, backwards.
    filters = np.linalg.inv(np.linalg.cholesky(toeplitz))
    lengths = lags * _parameter_cost(n_samples) - np.log(filters[:, lags, lags])
    orders = lengths.argmin(axis=1)[:, None]
    places = orders - lags[: orders.max() + 1]
    taps = filters[np.arange(len(orders))[:, None], orders, places]
    return np.where(places >= 0, taps, 0), lengths.min(axis=1)


def _log_volume(mixing: np.ndarray) -> float:
    """Return the log of the factor by which `mixing` stretches volumes."""
    # QR keeps its accuracy on channels of very different units if the largest come first.
    mixing = mixing.astype(np.result_type(mixing, float))
    by_size = np.argsort(-np.abs(mixing).max(axis=1))
    return float(np.log(np.abs(np.linalg.qr(mixing[by_size]).R.diagonal())).sum())


def _pseudo_variance(block: Array) -> tuple[Array]:
    return (namespace(block).sum(block * block, axis=1),)


def _residual_power(block: Array, unmixing: Array, mixing: Array) -> tuple[Array]:
    xp = namespace(block)
    residual = block - mixing @ (unmixing @ block)
    return (xp.abs(xp.sum(xp.vecdot(residual, residual))),)


def _autocovariance(block: Array, age: Array, order: int, has_joins: bool) -> tuple[Array]:
    xp = namespace(block)
    now, ages = block[:, order:], age if has_joins else None
    pasts = (_delayed(block, lag, now.shape[1], ages) for lag in range(order + 1))
    return (xp.stack([xp.vecdot(now, past) for past in pasts], axis=1),)


def _delayed(block: Array, lag: int, n_rows: int, age: Array | None) -> Array:
    """Return the last `n_rows` as they were `lag` earlier, and zero where their run is younger.

    A single run needs no `age`, as zeros come before it.
    """
    past = block[:, block.shape[1] - n_rows - lag : block.shape[1] - lag]
    if age is None:
        return past
    return past * namespace(block).astype(age[-n_rows:] >= lag, block.dtype)


def _histograms(
    block: Array,
    age: Array,
    gain: Array,
    taps: Array,
    bin_width: float,
    n_half: int,
    has_joins: bool,
) -> tuple[Array, Array, Array]:
    """Bin the prediction errors, as they are and over their recent deviation, and sum its log."""
    xp = namespace(block)
    n_rows = age.shape[0]
    # The window reaches back into the overlap, as far as the first row's run does.
    lead = age[0] + xp.arange(-_WINDOW, 0, dtype=age.dtype, device=age.device)
    ages = xp.concat([lead, age]) if has_joins else None
    # Single precision serves for each value, but not for sums of them.
    values, taps = xp.astype(block * gain, xp.float32), xp.astype(taps, xp.float32)
    errors = taps[:, :1] * values[:, -_WINDOW - n_rows :]
    for lag in range(1, taps.shape[1]):
        errors += taps[:, lag : lag + 1] * _delayed(values, lag, _WINDOW + n_rows, ages)

    # The overall variance, which is one, stands in for rows that the run does not have.
    missing = xp.clip(_WINDOW - xp.astype(age, xp.float32), 0.0, float(_WINDOW))
    variance = _recent_sums(errors * errors, ages) + (missing + _FLOOR * _WINDOW)
    variance /= _WINDOW
    errors = errors[:, _WINDOW:]
    return (
        _histogram(errors, bin_width, n_half),
        _histogram(errors / xp.sqrt(variance), bin_width, n_half),
        xp.sum(xp.log(variance), axis=1, dtype=block.dtype),
    )


def _recent_sums(values: Array, age: Array | None) -> Array:
    """Sum the `_WINDOW` rows before each that has so many, by doubling the span."""
    n_rows = values.shape[1] - 3
    sums: Array = sum(_delayed(values, lag, n_rows, age) for lag in (1, 2, 3))
    span = 3
    while span < _WINDOW:
        n_rows -= span
        sums = sums[:, span:] + _delayed(sums, span, n_rows, age)
        span *= 2
    return sums


def _histogram(values: Array, bin_width: float, n_half: int) -> Array:
    """Bin each row on an axis that widens into the tails, in units of 1 / `_TICKS` samples.

    A value is shared between two bins, which makes the score smooth in the data. The array API
    cannot scatter, so the values are sorted and the bins' edges are found among them.
    """
    xp = namespace(values)
    warped = xp.asinh(values * (1 / _CORE))
    warped *= _TICKS / bin_width
    limit = float((n_half - 1) * _TICKS)
    ticks = xp.sort(xp.astype(xp.clip(warped, -limit, limit), xp.int32), axis=1, stable=False)
    reach = max(-int(xp.min(ticks[:, 0])), int(xp.max(ticks[:, -1]))) // _TICKS + 1
    # Each row gets its own stretch of one long axis, with only the bins that this block reaches.
    n_rows, n_bins = values.shape[0], 2 * reach + 1
    edges = xp.arange(0, (n_rows * n_bins + 1) * _TICKS, _TICKS, device=values.device)
    ticks = xp.astype(ticks, edges.dtype)
    ticks += edges[reach::n_bins, None]
    ticks = xp.reshape(ticks, (-1,))
    below = xp.searchsorted(ticks, edges)
    totals = xp.take(xp.cumulative_sum(ticks, include_initial=True), below)
    counts = below[1:] - below[:-1]
    passed_up = totals[1:] - totals[:-1] - counts * edges[:-1]
    masses = counts * _TICKS - passed_up
    masses[1:] += passed_up[:-1]
    tail = xp.zeros((n_rows, n_half - reach), dtype=masses.dtype, device=values.device)
    return xp.concat([tail, xp.reshape(masses, (n_rows, n_bins)), tail], axis=1)
