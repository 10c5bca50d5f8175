"""Evidence that filtered outputs are still mixtures, in the units of a leak's share of power."""

import numpy as np
from scipy import fft

from ..._core.samples import Samples
from .fir import Separation, correlations, excerpt, filtered
from .prediction import flattening_filters

_LEAK = 0.03  # -15 dB
_CUMULANT_LEAK = 0.01  # the solvers cancel these where they can, so what is left understates it
_SIGNIFICANT = 5.0  # standard errors, for the largest of many statistics
_ONE_TEST = 3.4  # and for one alone
_MOST_ROWS = 2**16  # so many show any leak that matters
_FRAMES = (4, 32, 256, 2048)  # a short frame sees a leak at few lags best, and a long one echoes
_MIN_FRAMES = 8
_LONGEST_DELAY = 128
_LEAST_SPREAD = 0.5  # a binary source's magnitude varies by nothing but its leak
_PEAK_WIDTHS = (1, 4, 12)
_MEMORY = 0.75 ** np.arange(8)  # weights of the first lags
_BLOCK_ROWS = 1024
_NEAR_LAGS = 10
_NEIGHBOURS = 27  # values around a sample, of all the outputs


def doubtful_outputs(
    sensors: Samples, found: Separation, deconvolved: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the outputs that depend on another, and those too Gaussian for the taps fitted.

    `deconvolved` says that the samples of each output should be independent too. With a source too
    many, outputs can be made almost independent of each other, but not of their own past.
    """
    outputs = filtered(excerpt(sensors, _MOST_ROWS), found.taps)
    flatteners = flattening_filters(outputs).T[:, None] * np.eye(outputs.n_channels)
    y = _standardised(filtered(outputs, flatteners).to_numpy().copy()).astype(np.float32)
    cubic = y * (y * y - 3)
    kurtosis = np.abs(np.vecdot(cubic, y).astype(float)) / y.shape[1] + 1e-12
    tap_variance = np.mean(cubic * cubic, axis=1) / (kurtosis**2 * len(sensors))

    dependent = np.zeros((len(y), len(y)), bool)
    for size in (size for size in _FRAMES if size * _MIN_FRAMES <= y.shape[1]):
        plain, cubed = _spectra(y, size), _spectra(cubic, size)
        dependent |= _correlated(plain, plain, _LEAK)
        dependent |= _correlated(cubed, plain, _CUMULANT_LEAK * kurtosis[:, None] ** 2)
    if y.shape[1] >= _MIN_FRAMES * _LONGEST_DELAY:
        magnitudes = _standardised(np.abs(y), _LEAST_SPREAD)
        dependent |= _share_magnitudes(magnitudes, deconvolved)
        if deconvolved:
            limit = 2 * _CUMULANT_LEAK + len(y) * found.n_free * tap_variance
            dependent |= _signs_are_predictable(y, limit) or _sizes_are_predictable(y, magnitudes)
    np.fill_diagonal(dependent, False)

    # The search itself gives noise about three taps' worth of kurtosis.
    gaussian = tap_variance * (found.n_free + 3) > _LEAK
    gaussian &= gaussian.sum() > 1  # the others fix a lone one
    return np.flatnonzero((dependent | dependent.T).any(axis=1)), np.flatnonzero(gaussian)


def _standardised(signals: np.ndarray, least: float = 1e-30) -> np.ndarray:
    centred = signals - signals.mean(axis=1, keepdims=True)
    deviations = np.sqrt(np.vecdot(centred, centred) / centred.shape[1])
    return centred / np.maximum(deviations, least)[:, None]


def _share_magnitudes(magnitudes: np.ndarray, deconvolved: bool) -> np.ndarray:
    """Mark the pairs whose magnitudes correlate at a few lags far more than at those around.

    A shared source does that. Sources that merely grow loud together correlate at all the lags.
    """
    n, n_samples = magnitudes.shape
    products = correlations(magnitudes.T, magnitudes.T, np.array([n_samples]), _LONGEST_DELAY)
    products = fft.fftshift(products, axes=2) - np.median(products, axis=2, keepdims=True)
    totals, marks = (
        np.cumulative_sum(products, axis=2, include_initial=True),
        np.zeros((n, n), bool),
    )
    for width in _PEAK_WIDTHS:
        sums = np.abs(totals[..., width:] - totals[..., :-width])
        noise = np.maximum(1.48 * np.median(sums, axis=2), np.sqrt(width / n_samples))
        marks |= sums.max(axis=2) > np.maximum(_SIGNIFICANT * noise, 2 * _LEAK)
    if deconvolved:
        own = products[..., _LONGEST_DELAY + 1 :].sum(axis=(0, 1)) / n
        memory = abs(own[: len(_MEMORY)] @ _MEMORY)
        noise = max(1.48 * np.median(np.abs(own)), n_samples**-0.5) * np.linalg.norm(_MEMORY)
        marks |= memory > max(_ONE_TEST * noise, 2 * _CUMULANT_LEAK)
    return marks


def _signs_are_predictable(y: np.ndarray, limit: np.ndarray) -> bool:
    """Tell whether a soft sign of some output, which the solvers ignore, sees over `limit` leak."""
    n_samples = y.shape[1]
    signs = np.tanh(4 * y)
    linear = np.vecdot(signs, y) / n_samples
    slopes = 4 * (1 - np.vecdot(signs, signs) / n_samples) - linear
    signs -= linear[:, None] * y
    squares = correlations(signs.T, y.T, np.array([n_samples]), _NEAR_LAGS) ** 2
    noise = np.vecdot(signs, signs) / n_samples**2
    excess = squares.sum(axis=(1, 2)) - squares[0].size * noise
    is_sure = excess > _ONE_TEST * np.sqrt(2 * squares[0].size) * noise
    return bool((is_sure & (excess > limit * slopes**2)).any())


def _sizes_are_predictable(y: np.ndarray, magnitudes: np.ndarray) -> bool:
    """Tell whether the covariance of the values around a sample changes with its magnitude."""
    n, n_samples = y.shape
    reach = min(max((_NEIGHBOURS // n - 1) // 2, 1), 4)
    size = (2 * reach + 1) * n
    all_sums, all_variances = np.zeros((2, n, size, size))
    for start in range(reach, n_samples - reach, _BLOCK_ROWS):
        stop = min(start + _BLOCK_ROWS, n_samples - reach)
        around = np.concatenate(
            [y[:, start + lag : stop + lag] for lag in range(-reach, reach + 1)]
        )
        weighted = around * magnitudes[:, None, start:stop]
        all_sums += weighted @ around.T
        all_variances += (weighted * weighted) @ (around * around).T
    for i, (sums, variances) in enumerate(zip(all_sums, all_variances + 1e-20, strict=True)):
        is_tested = np.triu(np.ones((size, size), bool))
        is_tested[reach * n + i] = is_tested[:, reach * n + i] = False
        # A slow envelope raises the power of an output at all these lags alike.
        powers = np.where(is_tested.diagonal(), sums.diagonal(), np.nan).reshape(-1, n)
        np.fill_diagonal(sums, powers - np.nanmean(powers, axis=0))
        excess = np.sum(sums[is_tested] ** 2 / variances[is_tested] - 1)
        if excess > max(_ONE_TEST * np.sqrt(2 * is_tested.sum()), _LEAK**2 * n_samples):
            return True
    return False


def _spectra(signals: np.ndarray, size: int) -> np.ndarray:
    """Return (n_frequencies, n_signals, n_frames), whose products average to correlations."""
    frames = signals[:, : signals.shape[1] // size * size].reshape(len(signals), -1, size)
    return np.ascontiguousarray(fft.rfft(frames, norm="ortho")[..., 1:].transpose(2, 0, 1))


def _correlated(a: np.ndarray, b: np.ndarray, limit: float | np.ndarray) -> np.ndarray:
    """Mark the pairs whose squared correlations, summed over the lags, are surely above `limit`.

    Products of two different frames estimate that sum without bias, whatever the signals' law.
    """
    power_a, power_b, n_frames = np.abs(a) ** 2, np.abs(b) ** 2, a.shape[2]
    own = power_a @ power_b.mT
    total = np.sum(np.abs(a @ b.conj().mT) ** 2 - own, axis=0)
    variance = np.sum(own**2 - power_a**2 @ power_b.mT**2, axis=0)
    error, least = np.sqrt(np.maximum(variance, 0)), limit * len(a) * n_frames * (n_frames - 1)
    significant = _SIGNIFICANT * (1 + 3 / np.sqrt(len(a)))  # few bins give a χ² tail
    return total > np.maximum(significant * error, least + error)
