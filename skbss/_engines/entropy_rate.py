"""Entropy-rate bound minimisation: Σ [H(a ∗ y) − mean log|A(ω)|] − log|det W|, over W and a.

Li and Adalı, "Blind spatiotemporal separation of second and/or higher-order correlated sources by
entropy rate minimization", ICASSP 2010. H is the entropy bound of EBM.

The optimiser's *state* is W with each row's filter taps appended. Its steps are relative in W, and
for the taps are taken in coordinates that whiten the output's lagged copies.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from .._core.base import Ambiguity, Solution
from .._core.samples import Array, Samples, namespace, row_sums
from .._core.whitening import White
from .entropy_bound import EntropyBound, measure
from .identifiability import equal_spectra, highest_gaussian_score
from .lagged import lagged_covariances
from .mutual_information import (
    CURVATURE_FLOOR,
    loss_noise,
    minimise_mutual_information,
    move_unit_rows,
)
from .quasi_newton import Point, QuasiNewton, solve_pairs
from .start import inverse_root

_NOISE_FLOOR = 1e-8  # white power added to each output, so that none is exactly predictable
_FREQUENCIES_A_TAP = 128
_CUBIC_ITERATIONS = 6
_START_TOL = 1e-2
_START_ITERATIONS = 30


def minimise_entropy_rate(
    white: White, order: int, tol: float, max_iter: int, random_state: Any, earlier: np.ndarray
) -> Solution:
    """Fit a filter of `order` + 1 taps to each output of EBM, then descend on both together.

    A warm start also offers the `earlier` filters. `per_row` holds the new ones.
    """
    if (W := white.start) is None:
        W = minimise_mutual_information(
            white, EntropyBound(), _START_TOL, _START_ITERATIONS, random_state
        ).unmixing
    cost = EntropyRate(white, order, tol)
    taps = cost.starting_filters(W)
    if white.start is not None and earlier.shape == taps.shape:
        is_better = cost.rates(W, earlier).rate < cost.rates(W, taps).rate
        taps[is_better] = earlier[is_better]
    state = np.hstack([W, taps])
    solution = QuasiNewton(cost.move, resolution=tol).minimise(cost.evaluate, state, tol, max_iter)
    W, taps = np.hsplit(solution.unmixing, [len(W)])
    return solution._replace(
        unmixing=W,
        ambiguity=_ambiguity(white.fast, W, order, cost.rates(W, taps).negentropy),
        per_row={"filters_": cost.normalised(W, taps)},
    )


class _Rates(NamedTuple):
    """The entropy rates of some outputs, up to a constant."""

    rate: np.ndarray
    negentropy: np.ndarray  # of the filtered output
    information: np.ndarray  # E[ψ²] of the filtered output
    by_rows: np.ndarray  # the gradient with respect to W
    by_taps: np.ndarray  # the gradient with respect to the whitened taps
    power: np.ndarray  # of output l under filter k, relative to output k under it


class EntropyRate:
    """The cost, over the rows that have `order` earlier rows in their run."""

    def __init__(self, white: White, order: int, tol: float) -> None:
        self._white, self._order = white.precise_to(tol), order
        self._count = int(np.maximum(white.fast.run_lengths - order, 0).sum())
        self._bound = EntropyBound()
        n_taps, size = order + 1, (order + 1) * white.fast.n_channels
        # With this, a filtered output's variance is known before the pass that needs it.
        (products,) = white.exact.sum(_lag_products, order, overlap=order, row_size=size // 4)
        covariance = products / self._count + _NOISE_FLOOR * np.eye(size)
        self._covariance = covariance.reshape(n_taps, -1, size)

    def evaluate(self, state: np.ndarray) -> Point:
        """Return the cost at a state."""
        n = len(state)
        W = state[:, :n]
        rates = self.rates(W, state[:, n:])
        gradient = np.hstack([rates.by_rows @ W.T - np.eye(n), rates.by_taps])
        information = rates.information[:, None]

        def precondition(direction: np.ndarray) -> np.ndarray:
            relative = solve_pairs(information * rates.power, direction[:, :n], CURVATURE_FLOOR)
            return np.hstack([relative, direction[:, n:] / information])

        loss = rates.rate.sum() - np.linalg.slogdet(W)[1]
        noise = loss_noise(self._white, rates.negentropy)
        return Point(loss, noise, gradient, precondition, np.abs(gradient).max())

    def move(self, state: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Apply a step to a state."""
        n = len(state)
        own = self._lag_covariances(state[:, :n])[1]
        taps = _unit_power(own, state[:, n:]) + _apply(_whiteners(own), step[:, n:])
        return np.hstack([move_unit_rows(state[:, :n], step[:, :n]), taps])

    def rates(self, W: np.ndarray, taps: np.ndarray) -> _Rates:
        """Evaluate each output of unit rows W under its filter, in one pass or rarely two."""
        mixed, own = self._lag_covariances(W)
        taps = _unit_power(own, taps)
        negentropy, slope, (by_rows, by_taps, mean, power) = self._bound.tightest(
            partial(self._mean, _bound_sums, W, taps), len(W)
        )
        mu = np.vecdot(by_taps, taps)
        information = 1 + slope**2 * np.maximum(power - mean**2 - mu**2, 0)

        # The score is −J′G′(u) + linear · u, which makes E[uψ] = 1.
        slope, linear = slope[:, None], (1 + slope * mu)[:, None]
        with_innovation = np.einsum("ki,ikjl->kjl", taps, mixed)
        by_rows = linear * (taps[:, None] @ with_innovation)[:, 0] - slope * by_rows
        log_gain, by_gain = _log_gain(taps)
        by_taps = linear * _apply(own, taps) - slope * by_taps - by_gain
        return _Rates(
            -negentropy - log_gain,
            negentropy,
            information,
            by_rows,
            _apply(_whiteners(own), by_taps),
            np.vecdot(taps @ own, taps).T,
        )

    def starting_filters(self, W: np.ndarray) -> np.ndarray:
        """Choose for each output between linear prediction and blind deconvolution by kurtosis.

        Prediction gives minimum phase, and descent cannot carry a zero across the unit circle.
        """
        own = self._lag_covariances(W)[1]
        inverse = np.linalg.inv(own)
        predictors = _unit_power(own, inverse[:, 0])
        taps = _whiteners(own)[:, (self._order + 1) // 2]
        for _ in range(_CUBIC_ITERATIONS):
            (lagged,) = self._mean(_cubic_sums, W, taps)
            taps = _unit_power(own, _apply(inverse, lagged) - 3 * taps)
        gain = self.rates(W, predictors).rate - self.rates(W, taps).rate
        # Gaussian outputs gain this much by chance, as every phase fits them.
        return np.where(gain[:, None] > (self._order + 1) / self._count, taps, predictors)

    def normalised(self, W: np.ndarray, taps: np.ndarray) -> np.ndarray:
        """Scale each filter to an output of unit variance, with its largest tap positive."""
        largest = np.take_along_axis(taps, np.abs(taps).argmax(axis=1)[:, None], axis=1)
        return _unit_power(self._lag_covariances(W)[1], taps * np.sign(largest))

    def _lag_covariances(self, W: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return E[y_k(t−i) z_l(t−j)] as [i, k, j, l], and E[y_k(t−i) y_k(t−j)] as [k, i, j]."""
        mixed = (W @ self._covariance).reshape(2 * (self._order + 1, len(W)))
        return mixed, np.vecdot(mixed, W[:, None]).swapaxes(0, 1)

    def _mean(
        self,
        kernel: Callable[..., tuple[Array, ...]],
        W: np.ndarray,
        taps: np.ndarray,
        *arguments: Any,
    ) -> list[np.ndarray]:
        sums = self._white.sum(
            kernel, W, taps, *arguments, overlap=self._order, row_size=2 * len(W)
        )
        return [total / self._count for total in sums]


def _apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.vecdot(matrices, vectors[:, None])


def _whiteners(own: np.ndarray) -> np.ndarray:
    eigenvalues, vectors = np.linalg.eigh(own)
    return inverse_root(eigenvalues, vectors)


def _unit_power(own: np.ndarray, taps: np.ndarray) -> np.ndarray:
    return taps / np.sqrt(np.vecdot(_apply(own, taps), taps))[:, None]


def _log_gain(taps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean over frequency of log|A(ω)|, and its gradient."""
    n_taps = taps.shape[1]
    response = fft.rfft(taps, _FREQUENCIES_A_TAP * n_taps)
    power = np.abs(response) ** 2 + 1e-12
    return fft.irfft(np.log(power))[:, 0] / 2, fft.irfft(response / power)[:, :n_taps]


def _lags(block: Array, order: int) -> list[Array]:
    return [block[:, order - lag : block.shape[1] - lag] for lag in range(order + 1)]


def _where_valid(values: Array, age: Array, order: int) -> Array:
    xp = namespace(values)
    return values if int(xp.min(age)) == order else values * xp.astype(age == order, values.dtype)


def _lag_products(block: Array, age: Array, order: int) -> tuple[Array]:
    stacked = _where_valid(namespace(block).concat(_lags(block, order)), age, order)
    return (stacked @ stacked.T,)


def _innovations(outputs: list[Array], age: Array, taps: Array) -> Array:
    u = taps[:, :1] * outputs[0]
    for lag in range(1, len(outputs)):
        u += taps[:, lag : lag + 1] * outputs[lag]
    return _where_valid(u, age, len(outputs) - 1)


def _with_each_lag(g: Array, outputs: list[Array]) -> Array:
    xp = namespace(g)
    return xp.stack([xp.vecdot(g, y) for y in outputs], axis=1)


def _bound_sums(
    block: Array, age: Array, W: Array, taps: Array, chosen: tuple[int, ...]
) -> tuple[Array, ...]:
    """Sum each G(u), the chosen one's derivatives by W and by the taps, and its G′ and G′²."""
    xp, order = namespace(block), taps.shape[1] - 1
    outputs = _lags(W @ block, order)
    sums, g = measure(_innovations(outputs, age, taps), chosen)
    g = _where_valid(g, age, order)
    # Filtering g backwards in time leaves one product with the block, not one for each lag.
    backwards = xp.zeros((g.shape[0], block.shape[1]), dtype=g.dtype, device=g.device)
    for lag in range(order + 1):
        backwards[:, order - lag : block.shape[1] - lag] += taps[:, lag : lag + 1] * g
    return sums, backwards @ block.T, _with_each_lag(g, outputs), row_sums(g), xp.vecdot(g, g)


def _cubic_sums(block: Array, age: Array, W: Array, taps: Array) -> tuple[Array]:
    outputs = _lags(W @ block, taps.shape[1] - 1)
    u = _innovations(outputs, age, taps)
    return (_with_each_lag(u * u * u, outputs),)


def _ambiguity(
    white: Samples, W: np.ndarray, order: int, negentropy: np.ndarray
) -> Ambiguity | None:
    """Find outputs with Gaussian innovations and the spectrum of another such output."""
    scores = np.sqrt(2 * len(white) * np.maximum(negentropy, 0))
    suspects = np.arange(len(W))
    while len(suspects) > 1:
        like_noise = scores[suspects] < highest_gaussian_score(len(suspects))
        if like_noise.all():
            break
        suspects = suspects[like_noise]
    else:
        return None
    lags = np.arange(1, order + 1)
    matrices, counts = lagged_covariances(white, lags)
    equal = equal_spectra(white, W[suspects], lags, counts, matrices)
    return equal and Ambiguity(
        suspects[equal.rows],
        f"they look Gaussian, and their autocorrelations agree up to order={order}. SOBI can "
        "separate Gaussian sources that differ at longer lags. If they are only noise, ignore "
        "them or lower n_components.",
    )
