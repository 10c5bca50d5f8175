"""Digital silence, which a density fitted to the outputs would take for a spike in each."""

from collections.abc import Callable

import numpy as np

from .._core.base import Solution
from .._core.samples import Array, namespace, subtract
from .._core.whitening import White, mean_and_covariance
from .start import inverse_root

_PROBE_ROWS = 256
_LEAST_SHARE = 0.05
_MOST_DISTORTION = 1.5


def solve_without_silence(solve: Callable[[White], Solution], white: White) -> Solution:
    """Leave out the rows that all hold one value, if the others are white but for their scale.

    Otherwise those rows are no pause, but a value that the sources often take, and belong to them.
    """
    probe = white.fast.spread(_PROBE_ROWS).to_numpy()
    _, first, counts = np.unique(probe[0], return_index=True, return_counts=True)
    if counts.max() < _LEAST_SHARE * _PROBE_ROWS or len(counts) < 20:
        return solve(white)
    audible = white.fast.where(_differs, probe[:, first[counts.argmax()], None])
    mean, covariance = mean_and_covariance(white.exact.only(audible))
    variances, axes = np.linalg.eigh(covariance)
    if variances[-1] > _MOST_DISTORTION * variances[0]:
        return solve(white)
    whitener = inverse_root(variances, axes)
    exact = white.exact.only(audible).map(subtract, mean[:, None]).project(whitener)
    patterns = white.patterns @ np.linalg.inv(whitener)
    start = None if white.start is None else white.start @ np.linalg.inv(whitener)
    solution = solve(White(exact.cached("float32"), exact, patterns, start))
    return solution._replace(unmixing=solution.unmixing @ whitener)


def _differs(block: Array, value: Array) -> Array:
    xp = namespace(block)
    return xp.any(xp.abs(block - value) > 1e-6, axis=0)
