"""Names of channels, components and estimators, drawn as the text that they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

VERBATIM = {"parse_math": False, "usetex": False}  # or a name with two $ becomes a formula
_MOST_LABELS = 64


def label_ticks(axis: Any, positions: Sequence | np.ndarray, names: Sequence, **style: Any) -> None:
    """Name the positions on an axis, or as many of them as can be read."""
    step = -(-len(names) // _MOST_LABELS)
    size = float(np.clip(320 / len(names[::step]), 5, 10))
    labels = [str(name) for name in names[::step]]
    axis.set_ticks(positions[::step], labels, fontsize=size, **VERBATIM, **style)


def column_names(table: Any, count: int, names: Sequence | None = None) -> list:
    """Return `names`, or those of a DataFrame's columns, or numbers."""
    chosen = list(getattr(table, "columns", range(count)) if names is None else names)
    if len(chosen) != count:
        raise ValueError(f"names needs one entry for each of {count} columns, not {len(chosen)}.")
    return chosen
