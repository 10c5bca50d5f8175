"""Maximum likelihood for Gaussian sources that are autoregressive within each block of time.

Tichavský, Yeredor and Koldovský, "A fast asymptotically efficient algorithm for blind separation
of a linear mixture of block-wise stationary autoregressive processes", ICASSP, 2009. One block
is WASOBI, and order 0 is BGSEP.

The lagged sums are divided by the length of their block, whatever their number of terms. Every
output's autocovariance is then positive definite, so its fitted model is stable, and there is a
likelihood for each step to raise.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from .._core.base import Ambiguity, Solution
from .._core.samples import Array, Samples, namespace
from .._core.whitening import White
from .identifiability import output_spectra, pair_colour
from .lagged import check_lag, default_lags, lagged_covariances
from .leaks import leaking_outputs
from .oblique import diagonals, maximise_likelihood, spanning_start, uniformly_weighted
from .resolution import shared_loudness
from .start import unit_rows

_BLOCK_LENGTH = 250
_SILENCE = 1e-10  # the total variance below which a block of white samples is left out
_VARIANCE_FLOOR = 1e-6  # added to each variance in a block, as a share of their total
_MAX_CORRELATION = 0.5
_LEAST_SIR = 32  # predicted, of a pair that only a steady difference parts
_START_STEPS = 3  # of U-WEDGE, which halve the steps that the likelihood then needs


class Covariances(NamedTuple):
    """All that the likelihood needs to know of white samples."""

    matrices: np.ndarray  # (order + 1, n_blocks, n, n), symmetric
    lengths: np.ndarray  # of the blocks

    def project(self, basis: np.ndarray) -> "Covariances":
        """Return the covariances of ``basis @ samples``."""
        return self._replace(matrices=basis @ self.matrices @ basis.T)

    @property
    def stack(self) -> np.ndarray:
        """The matrices along one axis."""
        return self.matrices.reshape(-1, *self.matrices.shape[2:])

    def model(self, profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fit each output in each block, as an `oblique.SourceModel`."""
        n, shares = len(profiles), self.lengths / self.lengths.sum()
        filters, variances = levinson(profiles.reshape(n, -1, len(shares)).swapaxes(0, 1))
        weights = _autocorrelation(filters) * (shares / variances)
        weights[1:] *= 2
        return np.log(variances) @ shares, weights.swapaxes(0, 1).reshape(n, -1)

    def ratios(self, W: np.ndarray) -> np.ndarray:
        """Return φ, where φ_ij is the mean ratio of output j's spectrum to output i's."""
        profiles = diagonals(W, self.stack).T
        return self.model(profiles)[1] @ profiles.T

    def pooled(self) -> "Covariances":
        """Return the blocks as one."""
        total = self.lengths.sum(keepdims=True)
        matrices = np.tensordot(self.lengths / total, self.matrices, (0, 1))
        return Covariances(matrices[:, None], total)


def choose_order(white: Samples, order: int | None, most: int) -> int:
    """Return `order`, or for None `most`, or less where the data is short."""
    if order is not None:
        return check_lag(white, int(order))
    return min(len(default_lags(white, most)), int(white.run_lengths.max()) - 1)


def block_edges(white: Samples, n_blocks: int | None, order: int) -> np.ndarray:
    """Cut the samples into about `n_blocks` blocks, or for None into blocks that suit them."""
    n_samples, n = len(white), white.n_channels
    if n_blocks is None:
        length = max(min(_BLOCK_LENGTH, n_samples / 10), 4 * n, 25 * (order + 1))
        return white.window_edges(length)
    # In a shorter block, some output could be predicted exactly whatever the sources are.
    if n_blocks > 1 and n_blocks * (shortest := n + order + 1) > n_samples:
        raise ValueError(
            f"n_blocks={n_blocks} is too many for {n_samples} samples: a block needs at least "
            f"{shortest} samples for {n} components at order {order}."
        )
    return white.window_edges(n_samples / n_blocks)


def covariances(
    white: White, order: int, tol: float, edges: np.ndarray | None = None
) -> Covariances:
    """Compute the lags 0 to `order` between each two `edges`, or over all the samples."""
    samples = white.precise_to(tol)
    if edges is None or len(edges) == 2:
        means, counts = lagged_covariances(samples, np.arange(order + 1))
        matrices = means * (counts / len(samples))[:, None, None]
        matrices[0] *= 1 + _spectral_floor(len(samples))
        return Covariances(matrices[:, None], np.array([len(samples)]))

    matrices, lengths = _audible_blocks(samples, order, edges)
    try:
        np.linalg.cholesky(_with_floor(matrices[0], _VARIANCE_FLOOR / 10))
    except np.linalg.LinAlgError:  # where sources fall silent, float32 may err by the floor
        matrices, lengths = _audible_blocks(white.exact, order, edges)
    if not len(lengths):
        return covariances(white, order, tol)
    if order > 1:
        matrices[0] *= 1 + _spectral_floor(lengths)[:, None, None]
    matrices[0] = _with_floor(matrices[0], _VARIANCE_FLOOR)
    return Covariances(matrices, lengths)


def _with_floor(matrices: np.ndarray, share: float) -> np.ndarray:
    floors = share * np.einsum("bii->b", matrices)
    return matrices + floors[:, None, None] * np.eye(matrices.shape[1])


def _spectral_floor(length: int | np.ndarray) -> np.ndarray:
    """Return a floor for each source's spectrum, as a share of its variance, which adds no bias.

    A block's ends leak about 1 / length into every band, alike in all sources. Without the floor,
    that leak would rule any band that is otherwise empty.
    """
    return np.clip(20 / length, 1e-5, 1e-2)


def _audible_blocks(white: Samples, order: int, edges: np.ndarray) -> Covariances:
    sums, lengths = np.stack(white.per_window(edges, _centred_sums, order)), np.diff(edges)
    matrices = (sums + sums.mT) / (2 * lengths[:, None, None])
    audible = np.einsum("bii->b", matrices[0]) > _SILENCE
    return Covariances(matrices.compress(audible, axis=1), lengths[audible])


def _centred_sums(windows: Array, age: Array, order: int) -> tuple[Array, ...]:
    """Sum the lagged products about each window's own mean.

    About the recording's mean, silent sources would be constants, and so perfectly correlated.
    """
    xp, length = namespace(windows), windows.shape[2]
    weights = [xp.astype(age >= lag, windows.dtype) for lag in range(order + 1)]
    centred = windows - (windows @ weights[0].mT) / xp.sum(weights[0], axis=2, keepdims=True)
    if order == 1:
        # Burg's estimate counts the ends by half, so a smooth source is as predictable as it looks.
        weights[0] = (weights[1] + xp.roll(weights[1], -1, axis=2)) / 2
    lags = [min(lag, length) for lag in range(order + 1)]
    return tuple(
        (centred * weight)[:, :, lag:] @ centred[:, :, : length - lag].mT
        for lag, weight in zip(lags, weights, strict=True)
    )


def levinson(autocovariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the prediction-error filters and their output variances. Lags are on axis 0."""
    filters = np.zeros(autocovariances.shape)
    filters[0] = 1
    variances = autocovariances[0]
    for k in range(1, len(filters)):
        residue = (filters[:k] * autocovariances[k:0:-1]).sum(axis=0)
        reflection = residue / variances
        filters[1 : k + 1] -= reflection * filters[k - 1 :: -1]
        variances = variances - reflection * residue
    return filters, variances


def _autocorrelation(filters: np.ndarray) -> np.ndarray:
    result = filters.copy()
    for k in range(1, len(filters)):
        result[:-k] += filters[k] * filters[k:]
    return result


def separate(
    white: White, order: int, edges: np.ndarray | None, tol: float, max_iter: int, reason: str
) -> Solution:
    """Fit the model, and give `reason` for any outputs that it cannot tell apart."""
    statistics = covariances(white, order, tol, edges)
    solution = fit(statistics, tol, max_iter, white.start)
    W = solution.unmixing
    if (alike := alike_outputs(white.fast, statistics, W).any(axis=1)).any():
        return solution._replace(ambiguity=Ambiguity(np.flatnonzero(alike), reason))
    return solution._replace(ambiguity=_correlated_outputs(W) or leaking_outputs(white.fast, W))


def _correlated_outputs(W: np.ndarray) -> Ambiguity | None:
    """Find outputs too correlated to be sources, which the likelihood alone does not rule out."""
    (rows,) = np.nonzero((np.abs(W @ W.T) > _MAX_CORRELATION).sum(axis=1) > 1)
    reason = (
        "they are strongly correlated, so the model does not fit them. SOBI can separate sources "
        "that vary slowly, and EFICA can separate non-Gaussian ones."
    )
    return Ambiguity(rows, reason) if len(rows) else None


def fit(
    statistics: Covariances, tol: float, max_iter: int, start: np.ndarray | None = None
) -> Solution:
    """Maximise the likelihood, and predict the interference between the outputs."""
    stack = statistics.stack
    if start is None:
        identity = np.eye(stack.shape[1])
        start = spanning_start(stack, identity)
        start = uniformly_weighted(stack, identity, start, 0, _START_STEPS).unmixing
    solution = maximise_likelihood(stack, statistics.model, start, tol, max_iter)
    W = unit_rows(solution.unmixing)
    ratios = statistics.ratios(W)
    interference = ratios.T / _contrast(ratios) / statistics.lengths.sum()
    np.fill_diagonal(interference, 0)
    return solution._replace(unmixing=W, interference=interference)


def _contrast(ratios: np.ndarray) -> np.ndarray:
    """Return φ_ij φ_ji − 1, which is zero for proportional spectra."""
    return np.maximum(ratios * ratios.T - 1, 1e-15)


def alike_outputs(white: Samples, statistics: Covariances, W: np.ndarray) -> np.ndarray:
    """Mark the pairs of outputs whose fitted models differ by no more than sampling noise.

    The solver picks the extremes of that noise among all the sources of one model. A single block
    cannot follow a pair's common envelope, which then widens its noise.
    """
    n_lags, n_blocks, n, _ = statistics.matrices.shape
    n_parameters = n_lags * n_blocks
    widening = shared_loudness(white, W) if n_lags > 1 else 1
    squares = _chi_squares(white, statistics, W) / (widening if n_blocks == 1 else 1)
    excess = np.sqrt(squares) - np.sqrt(n_parameters - 1) - 1.5
    others = ~np.eye(n, dtype=bool)
    group_size = 1 + (others & (excess <= np.sqrt(min(n, n_parameters)))).sum(axis=1)
    choices = np.minimum(np.minimum.outer(group_size, group_size), n_parameters)
    alike = others & (excess <= np.sqrt(choices))
    if alike.any() and n_lags > 1 and n_blocks > 1:
        # A steady difference shows better in all the blocks together. It parts a pair only if it
        # also outweighs the noise of the blocks' own parameters.
        steady = _chi_squares(white, statistics.pooled(), W) / widening
        alike &= 4 * steady**2 < _LEAST_SIR * (steady + n_parameters)
    return alike


def _chi_squares(white: Samples, statistics: Covariances, W: np.ndarray) -> np.ndarray:
    """Return each pair's contrast, as a χ² with a degree for each parameter but the scale."""
    n_lags, n_blocks = statistics.matrices.shape[:2]
    n_samples = statistics.lengths.sum()

    # Colour that the order leaves unexplained makes fewer of the samples independent.
    length = int(n_samples // n_blocks)
    spectra = output_spectra(white, W, min(max(2 * length, 256), 2048))
    filters = levinson(diagonals(W, statistics.pooled().stack))[0].T
    gains = np.abs(fft.rfft(filters, 2 * spectra.shape[1] - 2)) ** 2 + 1e-30
    inflation = pair_colour(spectra * gains)
    # The χ² law needs many independent samples in a block. The constants are from simulation.
    inflation *= (1 + (n_lags + 3 + 4 * pair_colour(spectra)) / length) ** 2
    return _contrast(statistics.ratios(W)) * n_samples / 4 / inflation
