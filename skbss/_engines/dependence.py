"""Outputs that are plainly still mixtures, by a dependence that real sources do not have.

Real sources often rise and fall in loudness together, so that proves nothing. But one output that
follows the square of another betrays a shared skewed source, and two that cannot both be large
betray shared sub-Gaussian ones.
"""

import numpy as np

from .._core.base import Ambiguity
from .._core.samples import Array, Samples
from .start import polar, unit_rows, worst_match

_CROSS_SKEW = 0.1  # of E[a² b] / √E[a⁴ b²]
_FAINT_SKEW, _MOVED = 3, 0.99  # in deviations; a correlation
_GROSS_CROSS_SKEW = 0.22  # sums of binary sources have more
_SPIKY = 20  # E[y⁴]
_SKEW_ITERATIONS = 20
_HEAVY = 1.0  # an excess kurtosis


def dependent_outputs(white: Samples, W: np.ndarray) -> Ambiguity | None:
    """Find outputs that share skewed or sub-Gaussian sources."""
    return None if white.is_complex else find_dependence(white, W)[0]


def find_dependence(white: Samples, W: np.ndarray) -> tuple[Ambiguity | None, np.ndarray | None]:
    """Also return W turned to the skewed sources, if its real outputs share any."""
    noise, turned = 6 / len(white) ** 0.5, None
    cross_skew, fourth = _cross_statistics(white, W)
    skewed = cross_skew > max(_CROSS_SKEW, noise)
    if len(rows := np.flatnonzero(skewed.any(axis=1))):
        turned = turn_to_skewness(white, W, rows)
        # Sources may be dependent in themselves, as blinks and eye movements are. No turn helps.
        skewed &= _cross_statistics(white, turned[rows])[0].max() < cross_skew.max() / 2
    kurtosis = fourth.diagonal() - 3
    lighter = np.minimum.outer(kurtosis, kurtosis)
    spread = np.sqrt(np.maximum(kurtosis + 2, 0))  # of an output's square
    exclusive = (lighter < 0) & (fourth - 1 < lighter / 6 - noise * np.outer(spread, spread))
    # Two sounds that take turns are exclusive too, but then one has heavy tails.
    dependent = skewed | exclusive & (np.maximum.outer(kurtosis, kurtosis) < _HEAVY)
    np.fill_diagonal(dependent, False)
    if not dependent.any():
        return None, None
    reason = (
        "it leaves them dependent. PearsonICA can separate skewed sources, and EFICA can separate "
        "sub-Gaussian ones. Waves of nearly one frequency need a longer recording."
    )
    mixed = Ambiguity(np.flatnonzero(dependent.any(axis=1)), reason)
    return mixed, turned if skewed.any() else None


def may_share_skew(cross: np.ndarray, fourth: np.ndarray, n_samples: int) -> bool:
    """Tell from E[y_k² y_l] and E[y_k⁴] whether `find_dependence` is worth a pass."""
    sizes = np.abs(cross) / np.maximum(0.7 * np.sqrt(fourth), 1.3)[:, None]
    np.fill_diagonal(sizes, 0)
    return sizes.max() > max(_CROSS_SKEW, 6 / n_samples**0.5)


def may_be_chance(white: Samples, W: np.ndarray) -> bool:
    """Tell whether outputs share only a little skew, or only spikes that may have coincided."""
    cross_skew, fourth = _cross_statistics(white, W)
    has_spikes = np.maximum.outer(fourth.diagonal(), fourth.diagonal()) > _SPIKY
    return bool((has_spikes | (cross_skew < _GROSS_CROSS_SKEW)).all())


def more_skewed(white: Samples, W: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
    """Return W with those of `rows` turned that may share skew, if that moves them far."""
    cross_skew = _cross_statistics(white, W[rows])[0]
    rows = rows[cross_skew.max(axis=1) > _FAINT_SKEW / len(white) ** 0.5]
    if len(rows) < 2:
        return None
    turned = turn_to_skewness(white, W, rows)
    return turned if worst_match(turned[rows], W[rows]) < _MOVED else None


def turn_to_skewness(white: Samples, W: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Rotate some rows among themselves until they are most skewed."""
    basis = polar(W[rows])
    outputs, rotation = white.project(basis), np.eye(len(rows))
    for _ in range(_SKEW_ITERATIONS):
        rotation = polar(outputs.mean(_skew_step, rotation)[0])
    turned = W.copy()
    turned[rows] = rotation @ basis * np.linalg.norm(W[rows], axis=1).mean()
    return turned


def _cross_statistics(white: Samples, W: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how far either output of a pair follows the other's square, and E[a² b²]."""
    cross, fourth, power = white.mean(_cross_moments, unit_rows(W))
    sizes = np.abs(cross) / np.sqrt(np.maximum(power, 1e-12))
    np.fill_diagonal(sizes, 0)
    return np.maximum(sizes, sizes.T), fourth


def _skew_step(block: Array, W: Array) -> tuple[Array]:
    return ((W @ block) ** 2 @ block.T,)


def _cross_moments(block: Array, W: Array) -> tuple[Array, Array, Array]:
    y = W @ block
    squares = y * y
    return squares @ y.T, squares @ squares.T, (squares * squares) @ squares.T
