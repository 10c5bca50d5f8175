"""Whole blocks go to threads, and BLAS keeps to one thread meanwhile.

The products are too small for BLAS to split well, and its threads would leave the element-wise
work to one core.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# The BLAS limit may be process-wide, and only the thread that set it can lift it.
_blas_owner = threading.Lock()
_FEW_VALUES = 10_000


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _Helpers:
    """The threads that work beside the caller's. They start when first needed."""

    def __init__(self, count: int, cleanup: ExitStack) -> None:
        self.count = count
        self._cleanup = cleanup
        self._pool: ThreadPoolExecutor | None = None

    def run_beside_caller(self, work: Callable[[], None], count: int) -> None:
        if self._pool is None:
            # Where the limit is per thread (MKL, OpenMP), each helper has to set its own.
            pool = ThreadPoolExecutor(self.count, "skbss", _limit_this_thread)
            self._pool = self._cleanup.enter_context(pool)
        futures = [self._pool.submit(copy_context().run, work) for _ in range(count)]
        try:
            work()
        finally:
            # In a nested call, one that has not started may be queued behind this very thread.
            futures = [future for future in futures if not future.cancel()]
            wait(futures)
        for future in futures:
            future.result()


def _limit_this_thread() -> None:
    for library in _blas().lib_controllers:
        if library.num_threads > 1:
            library.set_num_threads(1)


_helpers: ContextVar[_Helpers | None] = ContextVar("helpers", default=None)


@contextmanager
def block_threads(n_values: int) -> Iterator[None]:
    """Lend BLAS's threads to `for_each`, so that limits set by the user or by joblib hold.

    A caller with few values, or one that finds the threads lent to another, works alone and
    changes no setting.
    """
    if n_values < _FEW_VALUES or not _blas_owner.acquire(blocking=False):
        yield
        return
    with ExitStack() as cleanup:
        cleanup.callback(_blas_owner.release)
        n_threads = min((library.num_threads for library in _blas().lib_controllers), default=1)
        cleanup.enter_context(_blas().limit(limits=1))
        cleanup.callback(_helpers.reset, _helpers.set(_Helpers(n_threads - 1, cleanup)))
        yield


def for_each(
    compute: Callable[[Any], Any], items: Sequence[Any], consume: Callable[[Any], Any]
) -> None:
    """Call ``consume(compute(item))`` for each item: compute in parallel, consume in order.

    The fixed order makes sums independent of the number of threads.
    """
    helpers = _helpers.get()
    n_helpers = min(helpers.count, len(items) - 1) if helpers else 0
    if helpers is None or n_helpers < 1:
        for item in items:
            consume(compute(item))
        return

    unclaimed = list(reversed(range(len(items))))
    finished: dict[int, Any] = {}
    n_consumed = 0
    lock = threading.Lock()

    def work() -> None:
        nonlocal n_consumed
        try:
            while True:
                with lock:
                    while n_consumed in finished:
                        consume(finished.pop(n_consumed))
                        n_consumed += 1
                    if not unclaimed:
                        return
                    index = unclaimed.pop()
                finished[index] = compute(items[index])
        finally:
            with lock:
                unclaimed.clear()  # after an error or Ctrl-C, the other threads stop too

    helpers.run_beside_caller(work, n_helpers)
