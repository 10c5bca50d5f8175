"""The tightest of four maximum-entropy bounds on the entropy of a unit-variance output.

Li and Adalı, "Independent component analysis by entropy bound minimization", IEEE TSP 58(10),
2010. The measuring functions G are u⁴, |u| / (1 + |u|), u|u| / (10 + |u|) and u / (1 + u²).
"""

from collections.abc import Callable
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from .._core.samples import Array, Samples, namespace, row_sums
from .mutual_information import Marginals

_N_FUNCTIONS = 4


@cache
def _splines() -> list[CubicHermiteSpline]:
    lines = (files(__package__) / "entropy_bounds.csv").read_text().splitlines()
    table = np.loadtxt(lines, delimiter=",")
    return [CubicHermiteSpline(*table[table[:, 0] == j, 1:].T) for j in range(_N_FUNCTIONS)]


def negentropy_bounds(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower bounds J(E[G]) and their slopes, given one row of moments for each G."""
    bounds, slopes = np.empty((2, *moments.shape))
    for j, spline in enumerate(_splines()):
        inside = np.minimum(np.maximum(moments[j], spline.x[0]), spline.x[-1])
        slopes[j] = spline(inside, 1)
        bounds[j] = spline(inside) + slopes[j] * (moments[j] - inside)
    return bounds, slopes


def measure(u: Array, chosen: tuple[int, ...]) -> tuple[Array, Array]:
    """Return the row sums of each G(u), and G′(u) for the function `chosen` for each row."""
    xp = namespace(u)
    size, square = xp.abs(u), u * u
    near, far, bell = 1 / (1 + size), 1 / (10 + size), 1 / (1 + square)
    sums = [
        xp.vecdot(square, square),
        xp.vecdot(size, near),
        xp.vecdot(u, size * far),
        xp.vecdot(u, bell),
    ]
    derivatives = [
        lambda: 4 * square * u,
        lambda: u / (size + 1e-30) * near * near,
        lambda: size * (20 + size) * far * far,
        lambda: bell * (2 * bell - 1),
    ]
    first, *others = set(chosen)
    g = derivatives[first]()
    for j in others:
        rows = xp.asarray([[each == j] for each in chosen], dtype=u.dtype, device=u.device)
        g *= 1 - rows  # several times as fast as `where`
        g += rows * derivatives[j]()
    return xp.stack(sums), g


class EntropyBound:
    """The entropy estimator. It remembers each row's best function, which saves a pass."""

    def __init__(self) -> None:
        self._chosen: tuple[int, ...] = ()

    def __call__(self, white: Samples, W: np.ndarray) -> Marginals:
        """Evaluate the bound at unit rows W."""
        negentropy, slope, (correlation, mean, power) = self.tightest(
            lambda chosen: white.mean(_sums, W, chosen, row_size=2 * len(W)), len(W)
        )
        nonlinear_power = power - mean**2 - np.vecdot(correlation, W) ** 2
        return Marginals(negentropy, -slope[:, None] * correlation, 1 + slope**2 * nonlinear_power)

    def tightest(
        self, run_pass: Callable[[tuple[int, ...]], list[np.ndarray]], n_rows: int
    ) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """Return each row's best J, its slope, and the statistics of that function's derivative.

        ``run_pass(chosen)`` returns the means of `measure`'s sums, and then those statistics.
        """
        guess = self._chosen if len(self._chosen) == n_rows else (1,) * n_rows
        moments, *statistics = run_pass(guess)
        bounds, slopes = negentropy_bounds(moments)
        best = bounds.argmax(axis=0), np.arange(n_rows)
        self._chosen = tuple(best[0].tolist())
        if self._chosen != guess:
            _, *statistics = run_pass(self._chosen)
        return bounds[best], slopes[best], statistics


def _sums(block: Array, W: Array, chosen: tuple[int, ...]) -> tuple[Array, ...]:
    sums, g = measure(W @ block, chosen)
    return sums, g @ block.T, row_sums(g), namespace(g).vecdot(g, g)
