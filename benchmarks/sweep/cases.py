"""What the sweep needs to know of an estimator or a function, and how it times one."""

import time
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ..side_by_side import peak_bytes

# Channels and samples. Growth is taken between sizes that differ tenfold in samples.
SIZES = (
    (3, 1_000),
    (3, 200_000),
    (3, 2_000_000),
    (20, 20_000),
    (20, 200_000),
    (128, 20_000),
    (128, 200_000),
)
_SEARCH_SECONDS = 0.2  # about what the fits of a search add up to, where 20 candidates reach it


class Yardstick(NamedTuple):
    """A peer. ``prepare(data)`` returns, untimed, the call that is timed."""

    name: str
    prepare: Callable


class Function(NamedTuple):
    """A metric or a transform."""

    name: str
    data: Callable  # (n_channels, n_samples) -> a tuple of arguments
    call: Callable
    floor: Callable | None = None  # (result, *arguments) -> a floor
    peer: Yardstick | None = None  # prepared with the tuple of arguments
    sizes: tuple = SIZES
    reason: str = ""  # why it takes over five times its floor

    def rows(self, size, timer):
        arguments = self.data(*size)
        call = partial(self.call, *arguments)
        floor = self.floor and (lambda result: self.floor(result, *arguments))
        yield timer.row("call", call, floor, self.peer, arguments, _is_tenfold(size, self.sizes))
        if size == _usual(self.sizes):
            seconds = timer.seconds(call)[0]
            for name, convert in _CONVERSIONS.items():
                converted = [convert(each) if _is_long(each) else each for each in arguments]
                yield timer.beside(name, partial(self.call, *converted), "float64", seconds)


class Estimator(NamedTuple):
    """An estimator, on data that fits its model."""

    name: str
    data: Callable  # (n_channels, n_samples) -> X
    make: Callable  # X -> an unfitted estimator
    floor: Callable  # (fitted, X) -> the floor of `fit`
    transform_floor: Callable | None = None
    score_floor: Callable | None = None
    peer: Yardstick | None = None  # of `fit`, prepared with X
    sizes: tuple = SIZES
    reason: str = ""  # why `fit` or another call takes over five times its floor
    throughout: bool = False  # time `transform` and `score` at every size, not at the usual one

    def rows(self, size, timer):
        X = self.data(*size)
        estimator, grows = self.make(X), _is_tenfold(size, self.sizes)
        fit = timer.row(
            "fit", partial(estimator.fit, X), lambda _: self.floor(_, X), self.peer, X, grows
        )
        yield fit
        if self.throughout or size == _usual(self.sizes):
            for name, floor in [("transform", self.transform_floor), ("score", self.score_floor)]:
                if hasattr(estimator, name):
                    call = partial(getattr(estimator, name), X)
                    of_fit = floor and (lambda _, floor=floor: floor(estimator, X))
                    yield timer.row(name, call, of_fit, traced=grows and self.throughout)
        if size == _usual(self.sizes):
            yield from _other_interfaces(estimator, X, timer)


def _other_interfaces(estimator, X, timer):
    seconds = timer.seconds(partial(estimator.fit_transform, X))[0]
    for name, convert in _CONVERSIONS.items():
        call = partial(clone(estimator).fit_transform, convert(X))
        yield timer.beside(name, call, "float64", seconds)
    pipeline = make_pipeline(FunctionTransformer(), clone(estimator))
    yield timer.beside("Pipeline", partial(pipeline.fit_transform, X), "alone", seconds)
    if timer.searches and hasattr(estimator, "score"):
        name, value = next(iter(estimator.get_params(deep=False).items()))
        grid = {name: [value] * int(np.clip(_SEARCH_SECONDS / seconds, 2, 20))}
        search = partial(GridSearchCV, estimator, grid, cv=KFold(2), refit=False)
        Parallel(2)(delayed(repr)(estimator) for _ in range(4))  # start the workers, untimed
        seconds = timer.seconds(partial(search().fit, X))[0]
        yield timer.beside("n_jobs=2", partial(search(n_jobs=2).fit, X), "serial", seconds)


_CONVERSIONS = {
    "float32": lambda X: X.astype("complex64" if X.dtype.kind == "c" else "float32"),
    "DataFrame": pd.DataFrame,
}


def _is_long(argument):
    return getattr(argument, "ndim", 0) == 2 and len(argument) > argument.shape[1]


def _usual(sizes):
    """Choose the size at which the other interfaces are timed."""
    return (20, 20_000) if (20, 20_000) in sizes else sizes[min(1, len(sizes) - 1)]


def _is_tenfold(size, sizes):
    """Say whether a size has a partner of ten times or a tenth the samples."""
    return (size[0], 10 * size[1]) in sizes or (size[0], size[1] / 10) in sizes


class Timer:
    """Takes the quickest of a few calls, since a shared host only ever adds time."""

    def __init__(self, clock=time.perf_counter, searches=True, traces=True):
        self.clock, self.searches, self.traces = clock, searches, traces
        self._operation_seconds = cache(lambda _, each: self.seconds(each.prepare())[0])

    def seconds(self, call):
        times = []
        while sum(times) < 0.05 or (len(times) < 3 and sum(times) < 1):
            result = None  # or a large one would make the next call touch new memory
            start = self.clock()
            result = call()
            times.append(self.clock() - start)
        return min(times), result

    def row(self, name, call, floor=None, peer=None, data=None, traced=False):
        seconds, result = self.seconds(call)
        row = {"Call": name, "Seconds": seconds}
        if traced and self.traces:
            row["Peak bytes"] = peak_bytes(call)
        if peer is not None and (peers_call := peer.prepare(data)) is not None:
            row |= {"Beside": peer.name, "Its seconds": self.seconds(peers_call)[0]}
        elif floor is not None:
            each = [n * self._operation_seconds(type(op), op) for n, op in floor(result)]
            row |= {"Beside": "floor", "Its seconds": sum(each)}
        if "Beside" in row:
            time.sleep(0.1)  # BLAS threads spin for a while after their last call
        return row

    def beside(self, name, call, other, its_seconds):
        return self.row(name, call) | {"Beside": other, "Its seconds": its_seconds}
