"""The feedback network y = x − C y, which learns by ΔC_ij = η E[f(y_i) y_j] for i ≠ j.

Jutten and Hérault, "Blind separation of sources, part I", Signal Processing 24(1), 1991.

The inputs are x = `channels` @ z for white z. The outputs (I + C)⁻¹ x are computed from z, in which
float32 keeps the weak directions of a badly conditioned mixture.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._core.base import Solution
from .._core.progress import report_step
from .._core.samples import Array, Samples, namespace, row_sums
from .choices import Choices
from .quasi_newton import solve_pairs
from .start import unit_rows

_FIRST_RATE = 0.5
_LAST_RATE = 1e8
_MAX_CHANGE = 0.3  # the most of one output that an implicit step may add to another
_CURVATURE_FLOOR = 0.02


def pair_with_channels(patterns: np.ndarray) -> np.ndarray:
    """Give each column a row of its own, so that the product of those entries is largest."""
    return linear_sum_assignment(np.log(np.abs(patterns.T) + 1e-300), maximize=True)[1]


def learn(
    white: Samples,
    channels: np.ndarray,
    learning_rate: float | None,
    tol: float,
    W: np.ndarray,
    max_iter: int,
) -> Solution:
    """Adapt the network that has the outputs W z, until no E[f(y_i) y_j] is above `tol`.

    With no `learning_rate`, the steps are implicit and their rate doubles each time.
    """
    n = len(W)
    W, last_change = unit_rows(W), np.zeros((n, n))
    cubed = Choices(np.zeros(n, dtype=bool))
    rate, damping = _FIRST_RATE, 1.0
    for n_iter in range(max_iter + 1):
        signal, slopes = _signal_and_slopes(white, W, cubed)
        gain = signal.diagonal()[:, None].copy()
        np.fill_diagonal(signal, 0)
        report_step(size := np.abs(signal).max())
        converged = size <= tol
        if converged or n_iter == max_iter:
            break

        patterns = channels @ np.linalg.inv(W)
        order = pair_with_channels(patterns)
        network = patterns[order] / patterns[order].diagonal()  # I + C
        scales = patterns[order].diagonal()  # of y, against unit variance; they hold the signs
        if learning_rate is None:
            step, change = _implicit_step(network, scales, signal, slopes, gain, rate)
            # The Jacobian is that of independent outputs, so on real data a step can overshoot.
            overshoots = np.vdot(change, last_change) < -0.5 * np.vdot(last_change, last_change)
            damping = damping / 2 if overshoots else min(1.2 * damping, 1)
            step *= min(damping, _MAX_CHANGE / np.abs(change).max())
            rate, last_change = min(2 * rate, _LAST_RATE), change
        else:
            step = learning_rate * np.outer(np.sign(scales), np.sign(scales)) * signal
        try:
            moved = np.linalg.solve(network + step, channels[order])
        except np.linalg.LinAlgError:
            break
        moved = unit_rows(moved * np.sign(scales)[:, None])
        if not np.linalg.cond(moved) < 1e12:  # the feedback has run away
            break
        W = moved
    return Solution(W, n_iter, converged)


def _implicit_step(
    network: np.ndarray,
    scales: np.ndarray,
    signal: np.ndarray,
    slopes: np.ndarray,
    gain: np.ndarray,
    rate: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Solve ΔC = `rate` · (the signal after the step), to first order. Also return its effect.

    The effect Δ takes the standardised outputs u to u − Δ u, and lowers the signal by
    ``slopes * Δ + gain * Δ.T``. `solve_pairs` inverts that, and turns it away from saddles.
    """
    n, signs = len(network), np.sign(scales)
    curvature = slopes / gain
    upper = np.triu(np.ones((n, n)), 1)
    from_upper, from_lower = (
        solve_pairs(curvature, part / gain, _CURVATURE_FLOOR) for part in (upper, upper.T)
    )
    own = from_upper * upper + from_lower * upper.T
    opposite = from_upper * upper.T + from_lower * upper
    feedback = np.linalg.inv(network * scales)

    i, j = np.nonzero(upper + upper.T)
    system = feedback[np.ix_(i, i)] * (j[:, None] == j) * scales[j]
    transposed = (i[:, None] == j) & (j[:, None] == i)
    inverse_jacobian = np.diag(own[i, j]) + transposed * opposite[i, j][:, None]
    system += inverse_jacobian * (signs[i] * signs[j]) / rate
    step = np.zeros((n, n))
    step[i, j] = np.linalg.solve(system, inverse_jacobian @ signal[i, j])
    return step, feedback @ step * scales


def _signal_and_slopes(white: Samples, W: np.ndarray, cubed: Choices) -> list[np.ndarray]:
    """Return E[f(y_i) y_j] and E[f′(y_i) y_j²], after choosing each output's f."""

    def means() -> list[np.ndarray]:
        return white.mean(_sums, W, cubed.current[:, None] if cubed.current.any() else None)

    fourth_moment, tanh_stability, *products = means()
    # Each f is stable on an output for which E[f′] > E[y f].
    return means()[2:] if cubed.follow((fourth_moment < 3) & (tanh_stability < 0)) else products


def _sums(block: Array, W: Array, cubed: Array | None) -> tuple[Array, Array, Array, Array]:
    xp = namespace(block)
    y = W @ block
    f, squares = xp.tanh(y), y * y
    slope = 1 - f * f
    stability = row_sums(slope) - xp.vecdot(f, y)
    if cubed is not None:
        f += cubed * (squares * y - f)
        slope += cubed * (3 * squares - slope)
    return xp.vecdot(squares, squares), stability, f @ y.T, slope @ squares.T
