"""Solvers report their steps here, and need not know who is listening.

This is the one module that uses scikit-learn's callback API, which is experimental.
"""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from sklearn.callback import CallbackSupportMixin, ProgressBar, with_callbacks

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
        import_extra("rich", "rich")
        # A stand-in holds the bar, so that the estimator's own callbacks stay as they are.
        stand_in = type(type(estimator).__name__, (CallbackSupportMixin,), {})()
        fit = partial(_as_task, stand_in.set_callbacks(ProgressBar()), fit, most_steps, X)

    changes: list[float] = []
    token = _listeners.set((changes.append,))
    try:
        _as_task(estimator, fit, most_steps, X)
    finally:
        _listeners.reset(token)
    if most_steps:
        estimator.convergence_ = [float(change) for change in changes]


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
