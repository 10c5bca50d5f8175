"""Centring, rank and whitening, from the covariance."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import numpy as np

from .backends import Array, namespace
from .rounding import (
    is_average_referenced,
    largest_quantisation_floor,
    quantisation_floor,
    rounding_floor,
)
from .samples import Samples, first_two_moments, subtract
from .validation import refuse_non_finite

_PROBE_ROWS = 512
_MANY_CHANNELS = 400  # from here on, whitening is too slow to come before a refusal
_SAFE_EIGENVALUE = 1e-7  # below this, a covariance has too few digits left to whiten by
_SIZE_LIMIT = 1e140  # squares and their sums must neither overflow nor vanish


@dataclass(frozen=True)
class Whitening:
    """The principal components of a recording, at unit variance."""

    mean: np.ndarray
    matrix: np.ndarray  # (rank, n_channels): centred channels to white components
    inverse: np.ndarray  # (n_channels, rank): the channels' regression on those components
    total_variance: float
    shift: np.ndarray | None = None  # subtracted before any product, where the offset is large

    @property
    def variances(self) -> np.ndarray:
        """The variance of each principal component in the channels, from the largest down."""
        return np.linalg.norm(self.inverse, axis=0) ** 2

    def apply(self, raw: Samples, n_components: int) -> Samples:
        """Whiten `raw` in float64 as it is read."""
        matrix = self.matrix[:n_components]
        offset = self.mean if self.shift is None else self.mean - self.shift
        return _shifted(raw, self.shift).project(matrix).map(subtract, (matrix @ offset)[:, None])


@dataclass(frozen=True)
class White:
    """White samples, as the solvers get them."""

    fast: Samples  # stored in float32
    exact: Samples  # whitened again in float64 on every pass
    patterns: np.ndarray  # (n_channels, n): the recording's channels in terms of these
    start: np.ndarray | None = None  # the unmixing of an earlier fit, for `warm_start`

    def precise_to(self, tol: float) -> Samples:
        """Choose for a single pass whose sums a solver will work to `tol`."""
        return self.fast if tol >= 1e-6 else self.exact


def sorted_probe(raw: Samples) -> np.ndarray:
    """Return a few hundred values of each channel, sorted (real and imaginary parts apart)."""
    probe = np.sort(np.ascontiguousarray(raw.as_real().spread(_PROBE_ROWS).to_numpy()), axis=1)
    size = np.maximum(-probe[:, 0], probe[:, -1])
    if not size.max() < _SIZE_LIMIT:
        _raise_for_size(raw)
    if ((size > 0) & (size < 1 / _SIZE_LIMIT)).any():
        raise ValueError(f"X has a channel whose values are below {1 / _SIZE_LIMIT:g}. Rescale it.")
    return probe[: raw.n_channels] + 1j * probe[raw.n_channels :] if raw.is_complex else probe


def fit_whitening(raw: Samples, probe: np.ndarray) -> Whitening:
    """Find the mean, the rank and the principal components of `raw`."""
    n_channels, n_probed = probe.shape
    # The median is a value of the channel, so a constant channel becomes exactly zero.
    median = probe[:, n_probed // 2]
    spread = probe[:, 3 * n_probed // 4] - probe[:, n_probed // 4]
    shift = median if (np.abs(median) > 2 * np.abs(spread)).any() else None
    shifted = _shifted(raw, shift)

    wide = n_channels > len(raw)
    with np.errstate(over="ignore", invalid="ignore"):
        if wide:
            values = shifted.to_numpy()
            mean, variance = values.mean(axis=1), values.var(axis=1)
        else:
            mean, covariance = mean_and_covariance(shifted)
            variance = covariance.diagonal().real
    if not variance.max() < _SIZE_LIMIT**2:
        _raise_for_size(raw)
    live = np.flatnonzero(variance > 0)
    if not len(live):
        raise ValueError("X is constant (or all zeros) in every channel: nothing to separate.")
    deviation = np.sqrt(variance[live])

    # `factor @ factorᴴ` is the covariance of the live channels.
    weakest = 0.0
    if wide:
        factor = (values - mean[:, None])[live] / np.sqrt(len(raw))
    else:
        correlation = covariance[live[:, None], live] / deviation / deviation[:, None]
        eigenvalues, vectors = np.linalg.eigh(correlation)
        scales = np.sqrt(np.maximum(eigenvalues, 1e-15 * eigenvalues[-1]))
        factor = deviation[:, None] * vectors * scales
        matrix = (vectors / scales).T.conj() / deviation
        if eigenvalues[0] > _SAFE_EIGENVALUE:
            weakest = scales[0]
        else:
            centred = shifted.map(subtract, mean[:, None])
            nearly_white = centred.project(_widen(matrix, live, n_channels))
            eigenvalues, vectors = np.linalg.eigh(mean_and_covariance(nearly_white)[1])
            factor = factor @ (vectors * np.sqrt(np.maximum(eigenvalues, 0)))

    mean = mean if shift is None else mean + shift
    probe = probe[live]
    floor = rounding_floor(probe, mean[live], deviation)
    highest = np.maximum(floor, largest_quantisation_floor(probe))
    if (highest >= weakest * deviation).any() or is_average_referenced(factor, highest):
        matrix, factor = _above_floor(factor, np.maximum(floor, quantisation_floor(probe)))

    directions, _, rotation = np.linalg.svd(factor, full_matrices=False)
    rotation *= np.where(directions[0].real < 0, -1.0, 1.0)[:, None]  # scikit-learn's signs
    return Whitening(
        mean,
        _widen(rotation @ matrix, live, n_channels),
        _widen(rotation.conj() @ factor.T, live, n_channels).T,
        float(deviation @ deviation),
        shift,
    )


def rank_surely_above(limit: int, raw: Samples, probe: np.ndarray) -> bool:
    """Tell from the first of very many channels whether the rank is above `limit`."""
    count = limit + limit // 4 + 2
    if raw.n_channels > max(count, _MANY_CHANNELS):
        with suppress(ValueError):  # these may be dead, or else the full whitening will say why
            first = raw.map(partial(_first_channels, count=count), n_channels=count)
            return len(fit_whitening(first, probe[:count]).matrix) > limit
    return False


def _first_channels(block: Array, count: int) -> Array:
    return block[:count, ...]


def _above_floor(factor: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whiten the directions that stand above the floor. Return that matrix and its inverse."""
    share = floor / floor.sum() * is_average_referenced(factor, floor)
    referenced = factor - np.outer(share, factor.sum(axis=0))
    directions, sizes, rotation = np.linalg.svd(referenced / floor[:, None], full_matrices=False)
    rank = np.count_nonzero(sizes > 1)
    if rank == 0:
        raise ValueError(
            "X varies only in its last digits, so it holds nothing but rounding error. "
            "Remove the offset before converting to a lower precision."
        )
    matrix = (directions[:, :rank] / sizes[:rank]).T.conj() / floor
    return matrix - (matrix @ share)[:, None], factor @ rotation[:rank].T.conj()


def mean_and_covariance(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Return both in one pass. The mean must not be far above the deviation."""
    mean, products = samples.mean(first_two_moments)
    return mean, products - mean[:, None] * mean.conj()


def _shifted(raw: Samples, shift: np.ndarray | None) -> Samples:
    return raw if shift is None else raw.map(subtract, shift[:, None])


def _widen(matrix: np.ndarray, live: np.ndarray, n_channels: int) -> np.ndarray:
    """Give the dead channels zero columns."""
    widened = np.zeros((len(matrix), n_channels), matrix.dtype)
    widened[:, live] = matrix
    return widened


def refuse_large_values(raw: Samples) -> None:
    """Raise if a value is not finite, or so large that its square is not."""
    if len(raw.where(_too_large)):
        _raise_for_size(raw)


def _too_large(block: Array) -> Array:
    xp = namespace(block)
    return ~xp.all(xp.abs(block) < _SIZE_LIMIT, axis=0)


def _raise_for_size(raw: Samples) -> NoReturn:
    refuse_non_finite(raw)
    raise ValueError(f"X has values beyond {_SIZE_LIMIT:g}, whose squares overflow. Rescale it.")
