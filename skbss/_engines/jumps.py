"""Part sources that jump from level to level, by the directions of their jumps.

Such a source has few levels, so its histogram and its spectrum prove little. But sources seldom
jump at once, and then the step of the outputs is a column of their mixing matrix.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._core.base import Solution
from .._core.samples import Samples
from .start import unit_rows

_SMOOTH = 0.9  # a correlation of neighbouring samples
_TOWERING, _SUDDEN = 4, 3  # a jump's length over that of four steps in five, and of its neighbours
_LEAST_JUMP = 0.01
_FEWEST_JUMPS, _MOST_JUMPS = 8, 1000
_PARALLEL, _NEAR = 0.97, 0.9  # cosines
_MOST_STRAY = 0.2  # of the jumps' power
_LEAST_LEAK, _BEYOND_CHANCE = 0.07, 5
_MOST_CORRELATION, _SINGULAR = 0.4, 0.05
_MOST_SAMPLES = 2**18


def part_jumps(white: Samples, solution: Solution, lag_one: np.ndarray) -> Solution | None:
    """Leave each source's jumps to one output. Return None if no output shares any."""
    W = unit_rows(solution.unmixing)
    if len(rows := np.flatnonzero(lag_one > _SMOOTH)) < 2:
        return None
    jumps = _jumps(white.project(W[rows]))
    groups = _parallel_groups(jumps)
    if not 0 < len(groups) <= len(rows):
        return None
    columns, errors = np.array([_direction(group) for group in groups]).swapaxes(0, 1)
    gains, is_leaky = np.eye(len(rows)), False
    for source, output in zip(*linear_sum_assignment(columns**2, maximize=True), strict=True):
        is_leak = np.abs(columns[source]) > np.maximum(_LEAST_LEAK, _BEYOND_CHANCE * errors[source])
        is_leaky |= bool(np.delete(is_leak, output).any())
        gains[:, output] = columns[source]
    if not is_leaky or np.linalg.svd(gains, compute_uv=False)[-1] < _SINGULAR:
        return None
    parted = unit_rows(np.linalg.solve(gains, W[rows]))
    if np.abs(np.triu(parted @ parted.T, 1)).max() > _MOST_CORRELATION:
        return None
    if len(groups) == len(rows):
        return solution.settling(rows, parted)
    W[rows] = parted  # the outputs that jump can still hold those that do not
    return solution._replace(unmixing=W)


def _jumps(outputs: Samples) -> np.ndarray:
    """Return the longest of the steps that stand alone, as rows."""
    steps = np.diff(outputs.to_numpy(0, min(len(outputs), _MOST_SAMPLES)))
    ends = np.cumsum(outputs.run_lengths) - 1
    steps[:, ends[ends < steps.shape[1]]] = 0
    lengths = np.sqrt(np.einsum("it,it->t", steps, steps))
    least = max(_TOWERING * np.quantile(lengths[:: 1 + len(lengths) // 1000], 0.8), _LEAST_JUMP)
    beside = np.maximum(lengths[:-2], lengths[2:])
    at = 1 + np.flatnonzero(lengths[1:-1] > np.maximum(least, _SUDDEN * beside))
    return steps[:, at[np.argsort(lengths[at])[-_MOST_JUMPS:]]].T.astype(float)


def _parallel_groups(jumps: np.ndarray) -> list[np.ndarray]:
    """Sort the jumps by direction. There are no groups if many jumps belong to none."""
    units, power = unit_rows(jumps), np.vecdot(jumps, jumps)
    is_parallel, is_free = np.abs(units @ units.T) > _PARALLEL, np.ones(len(jumps), dtype=bool)
    groups: list[np.ndarray] = []
    while (counts := is_parallel[is_free].sum(axis=0) * is_free).max(initial=0) >= _FEWEST_JUMPS:
        members = is_parallel[counts.argmax()] & is_free
        # Noise scatters the small jumps of a group that has been found.
        if all(abs(_direction(group)[0] @ units[counts.argmax()]) < _NEAR for group in groups):
            groups.append(jumps[members])
        is_free &= ~members
    return groups if power[is_free].sum() <= _MOST_STRAY * power.sum() else []


def _direction(jumps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the unit vector along some jumps, and the deviation of each entry."""
    direction = np.linalg.eigh(jumps.T @ jumps)[1][:, -1]
    sizes = jumps @ direction
    errors = (jumps - np.outer(sizes, direction)) * sizes[:, None]
    return direction, np.linalg.norm(errors, axis=0) / (sizes @ sizes)
