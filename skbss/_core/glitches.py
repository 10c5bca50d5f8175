"""Find the few huge values that would take over the covariance."""

import numpy as np

from ..exceptions import DataWarning
from .samples import Array, Samples, namespace
from .validation import name_rows, rows_where, warn

GLITCH_DEVIATIONS = 100
_MIN_ROWS = 30  # to know what is normal
_MAX_SHARE = 0.01  # more than this is how the signal is


def warn_of_glitches(raw: Samples, probe: np.ndarray) -> None:
    """Name the rows of any glitches, and the remedy."""
    if len(glitches := find_glitches(raw, probe)):
        warn(
            f"X has glitches of over {GLITCH_DEVIATIONS} deviations in "
            f"{name_rows(glitches)}, which can ruin the separation. Leave them out with "
            "fit(X, sample_mask=keep), where keep is False at those rows.",
            DataWarning,
        )


def find_glitches(raw: Samples, probe: np.ndarray) -> np.ndarray:
    """Return the rows in which a channel is `GLITCH_DEVIATIONS` from its median, if few."""
    if raw.is_complex:
        raw, probe = raw.as_real(), np.concatenate([probe.real, probe.imag])
    n_probed = probe.shape[1]
    if n_probed < _MIN_ROWS:
        return np.empty(0, dtype=int)
    tail = n_probed // 50 + 1
    # The outer quantiles follow a spiky signal such as ECG, which the median deviation does not.
    deviation = (probe[:, -1 - tail] - probe[:, tail]) / 4
    reach = np.where(deviation > 0, GLITCH_DEVIATIONS * deviation, np.inf)
    median = probe[:, n_probed // 2]
    lower, upper = median - reach, median + reach
    if not raw.sum(_leaves_range, float(lower.max()), float(upper.min()))[0]:
        return np.empty(0, dtype=int)
    rows = rows_where(raw, _outside, lower[:, None], upper[:, None])
    return rows if len(rows) <= max(_MAX_SHARE * len(raw), 10) else rows[:0]


def _leaves_range(block: Array, lower: float, upper: float) -> tuple[Array]:
    xp = namespace(block)
    return (xp.astype((xp.min(block) < lower) | (xp.max(block) > upper), block.dtype),)


def _outside(block: Array, lower: Array, upper: Array) -> Array:
    return namespace(block).any((block < lower) | (block > upper), axis=0)
