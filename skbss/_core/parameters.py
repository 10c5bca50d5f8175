"""Rules for constructor parameters. Names shared by all estimators have one rule here."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np


class Rule(NamedTuple):
    """What a parameter may be, in words and as a test."""

    description: str
    accepts: Callable[[Any], bool]


def _is_integer(value: Any) -> bool:
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool)


def either(*rules: Rule) -> Rule:
    """Accept what any of the rules accepts."""
    description = " or ".join(rule.description for rule in rules)
    return Rule(description, lambda value: any(rule.accepts(value) for rule in rules))


def one_of(*names: str) -> Rule:
    """Accept one of some strings."""
    description = "one of " + ", ".join(map(repr, names))
    return Rule(description, lambda value: isinstance(value, str) and value in names)


NONE = Rule("None", lambda value: value is None)
BOOLEAN = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
CALLABLE = Rule("a callable", callable)
COUNT = Rule("a positive integer", lambda value: _is_integer(value) and value >= 1)
COUNTS = Rule(
    "a sequence of positive integers",
    lambda value: (
        isinstance(value, list | tuple | range | np.ndarray)
        and np.iterable(value)
        and len(value) > 0
        and all(map(COUNT.accepts, value))
    ),
)
TOLERANCE = Rule(
    "a finite number, 0 or more",
    lambda value: isinstance(value, Real) and 0 <= float(value) < np.inf,
)
POSITIVE = Rule(
    "a finite number above 0",
    lambda value: isinstance(value, Real) and 0 < float(value) < np.inf,
)
SHARE = Rule("a fraction between 0 and 1", lambda value: POSITIVE.accepts(value) and value < 1)
SEED = Rule(
    "None, an integer from 0 to 2**32 - 1 or a NumPy random generator",
    lambda value: (
        value is None
        or (_is_integer(value) and 0 <= value < 2**32)
        or isinstance(value, np.random.RandomState | np.random.Generator)
    ),
)

SHARED_RULES = {
    "n_components": either(COUNT, NONE),
    "max_iter": COUNT,
    "tol": TOLERANCE,
    "random_state": SEED,
    "n_jobs": either(Rule("an integer other than 0", lambda n: _is_integer(n) and n != 0), NONE),
    "verbose": BOOLEAN,
    "warm_start": BOOLEAN,
    "sfreq": either(POSITIVE, NONE),
}


def check_parameters(owner: str, values: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    """Raise a ValueError for the first value that breaks its rule."""
    for name, value in values.items():
        rule = rules.get(name) or SHARED_RULES.get(name)
        if rule is not None and not rule.accepts(value):
            raise ValueError(
                f"The {name!r} parameter of {owner} must be {rule.description}. "
                f"Got {value!r} instead."
            )
