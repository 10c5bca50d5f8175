"""Solvers report their steps here, and need not know who is listening.

This is the one module that uses scikit-learn's callback API, which is experimental.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from itertools import count
from typing import Any

from sklearn.callback import CallbackSupportMixin, with_callbacks

from .extras import import_extra

__all__ = ["CallbackSupportMixin", "report_step", "watch"]

_listeners: ContextVar[tuple[Callable[[float], None], ...]] = ContextVar("listeners", default=())


def report_step(change: float) -> None:
    """Note one step of a solver, with the figure that it compares with its tolerance."""
    for listener in _listeners.get():
        listener(change)


def watch(estimator: Any, fit: Callable[[], None], X: Any) -> None:
    """Call `fit` under the estimator's callbacks, and give an iterative one ``convergence_``."""
    most_steps = getattr(estimator, "max_iter", 0)
    if getattr(estimator, "verbose", False):
        fit = partial(_under_a_bar, type(estimator).__name__, fit, most_steps)

    changes: list[float] = []
    token = _listeners.set((changes.append,))
    try:
        _as_task(estimator, fit, most_steps, X)
    finally:
        _listeners.reset(token)
    if most_steps:
        estimator.convergence_ = [float(change) for change in changes]


def _under_a_bar(name: str, fit: Callable[[], None], most_steps: int) -> None:
    """Draw with rich alone, since scikit-learn's bar leaves a listening thread after each fit."""
    rich = import_extra("rich.progress", "rich")
    columns = name, rich.BarColumn(), "{task.fields[state]}", rich.TimeElapsedColumn()
    with rich.Progress(*columns, console=import_extra("rich.console", "rich").Console()) as bar:
        task, steps = bar.add_task(name, total=most_steps, state=""), count(1)

        def advance(change: float) -> None:
            step = next(steps)
            state = f"step {step}, change {change:.1e}"
            bar.update(task, completed=min(step, most_steps - 1), state=state)

        _listeners.set((*_listeners.get(), advance))
        fit()
        bar.update(task, completed=most_steps)


@with_callbacks
def _as_task(estimator: Any, fit: Callable[[], None], most_steps: int, X: Any) -> None:
    task = estimator._init_callback_context(max_subtasks=int(most_steps))
    steps_left = iter(range(most_steps))

    def pass_on(change: float) -> None:
        # A solver of several stages can take more steps than it announced.
        if next(steps_left, None) is not None:
            step = task.subcontext(task_name="iteration")
            step.call_on_fit_task_begin(estimator=estimator, X=X)
            step.call_on_fit_task_end(estimator=estimator, X=X)

    _listeners.set((*_listeners.get(), pass_on))
    task.call_on_fit_task_begin(estimator=estimator, X=X)
    fit()
    task.call_on_fit_task_end(estimator=estimator, X=X, reconstruction_attributes={})
