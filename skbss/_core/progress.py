"""Solvers report their steps here, and need not know who is listening."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

_changes: ContextVar[list[float] | None] = ContextVar("changes", default=None)


def report_step(change: float) -> None:
    """Note one step of a solver, with the figure that it compares with its tolerance."""
    if (changes := _changes.get()) is not None:
        changes.append(change)


@contextmanager
def watching(estimator: Any) -> Iterator[None]:
    """Follow one fit, and give an iterative estimator its ``convergence_``."""
    changes: list[float] = []
    token = _changes.set(changes)
    try:
        yield
    finally:
        _changes.reset(token)
    if hasattr(estimator, "max_iter"):
        estimator.convergence_ = np.array(changes, dtype=float)
