"""The rules for the arguments of the transforms and decompositions."""

from typing import Any

from .._core.parameters import COUNT, NONE, TOLERANCE, Rule, check_parameters, either

LONGEST_FRAME = 2**24
LONGEST_ATOM = 2048  # where a square matrix of that size is needed
RULES = {
    "frame_length": Rule(
        f"an integer from 2 to {LONGEST_FRAME:,}",
        lambda value: COUNT.accepts(value) and 2 <= value <= LONGEST_FRAME,
    ),
    "n_levels": either(COUNT, NONE),
    "max_atoms": either(COUNT, NONE),
    "noise_variance": TOLERANCE,
    "relative_error": Rule(
        "a number from 0 to below 1", lambda value: TOLERANCE.accepts(value) and value < 1
    ),
}


def check_frame_length(owner: str, frame_length: Any) -> int:
    """Return a Python integer, whose arithmetic cannot overflow."""
    check_parameters(owner, {"frame_length": frame_length}, RULES)
    return int(frame_length)
