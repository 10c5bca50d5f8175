"""What the sparse estimators accept: their parameters, the channels, and given directions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.parameters import COUNT, NONE, Rule, either, one_of
from .._core.samples import Samples
from .._core.whitening import Whitening, fit_whitening, rank_surely_above
from .._engines.sparse.coordinates import unit
from ..transforms import DECOMPOSITION_NAMES, TRANSFORM_NAMES


def _is_matrix(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray)
        and value.ndim == 2
        and value.dtype.kind in "iuf"
        and bool(value.size and np.isfinite(value).all())
    )


def atoms_of(value: Any) -> Any:
    """Replace a fitted dictionary with its atoms, and leave anything else."""
    return getattr(value, "components_", value)


RULES: Mapping[str, Rule] = {
    "transformation": either(
        one_of("stft", *TRANSFORM_NAMES),
        Rule(
            "a dictionary: a fitted KSVD (in a parameter grid, its components_), or a finite "
            "array of shape (n_atoms, frame_length)",
            lambda value: _is_matrix(atoms_of(value)),
        ),
    ),
    "frame_length": either(
        Rule("an integer of at least 2", lambda value: COUNT.accepts(value) and value >= 2),
        NONE,
    ),
    "decomposition": either(one_of(*DECOMPOSITION_NAMES), NONE),
    "direction_finder": either(
        one_of("auto", "votes", "histogram", "demix"),
        Rule("a finite array of shape (n_channels, n_components)", _is_matrix),
    ),
}


def checked_whitening(name: str, limit: int, raw: Samples, probe: np.ndarray) -> Whitening:
    """Whiten, and refuse too few or too many independent channels."""
    whitening = None if rank_surely_above(limit, raw, probe) else fit_whitening(raw, probe)
    if whitening is None or len(whitening.matrix) > limit:
        raise ValueError(
            f"{name} is limited to {limit} independent channels, and X has more. With so "
            "many, use Picard or SOBI."
        )
    if len(whitening.matrix) < 2:
        cause = (
            "X has only 1 feature(s)"
            if len(whitening.mean) == 1
            else "the channels of X are identical, up to a gain, or all but one are constant"
        )
        raise ValueError(
            f"{name} tells sources apart by their directions, which takes two "
            f"channels that differ, but {cause}."
        )
    return whitening


def given_directions(mixing: np.ndarray, count: int | None, whitening: Whitening) -> np.ndarray:
    """Check the columns that the user gave, and return them in white coordinates."""
    shape = len(whitening.mean), count or mixing.shape[1]
    if mixing.shape != shape:
        raise ValueError(
            f"direction_finder must have shape (n_channels, n_components) = {shape}, "
            f"not {mixing.shape}."
        )
    directions = whitening.matrix @ mixing
    if not directions.any(axis=0).all():
        raise ValueError("direction_finder has a column that is zero in every live channel.")
    directions = unit(directions)
    if np.triu(np.abs(directions.T @ directions), 1).max() > 1 - 1e-12:
        raise ValueError("direction_finder has two columns with the same direction.")
    return directions
