"""Fit several separators to one mixture, and tabulate the results."""

import sys
import threading
import time
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from .._core.extras import import_extra
from .._core.parameters import check_parameters
from ._problem import Problem

_FIT_COLUMNS = {
    "n_components": "Int64",
    "fit_time": "float64",
    "cpu_time": "float64",
    "n_iter": "Int64",
    "converged": "boolean",
    "warnings": "string",
    "error": "string",
}
# Warning filters and the CPU clock belong to the process, so its threads have to take turns.
_one_fit_at_a_time = threading.RLock()

Row = dict[str, Any]


def compare(
    estimators: Mapping[Any, Any] | Iterable[Any],
    X: ArrayLike,
    sources: ArrayLike | None = None,
    mixing: ArrayLike | None = None,
    *,
    n_jobs: int | None = None,
    verbose: bool = True,
) -> Any:
    """Fit a clone of each estimator to one mixture, and return a table of scores and times.

    An estimator's warnings and failure go into its row, and the others carry on. This needs
    pandas.

    Parameters
    ----------
    estimators : dict or list
        Names and estimators, or estimators alone, which are then named by their ``repr``. Anything
        with ``fit`` and ``transform`` will do, pipelines included. They are not changed.
    X : array-like of shape (n_samples, n_channels)
        The mixture, real or complex.
    sources : array-like of shape (n_samples, n_sources), default=None
        The true sources, if known.
    mixing : array-like of shape (n_channels, n_sources), default=None
        The true mixing matrix, if known. Without `sources`, they count as equal in variance.
    n_jobs : int, default=None
        The number of processes, as in joblib: None is one, and -1 is one for each core.
    verbose : bool, default=True
        Print a line to stderr as each result arrives.

    Returns
    -------
    pandas.DataFrame
        One row for each estimator, in the order given and indexed by name. A value that is not
        defined for an estimator is missing. :ref:`comparing` defines the columns:

        - ``score`` and ``mutual_information_reduction``;
        - with `sources`, ``sdr``, ``spearman_matched`` and ``spearman_unmatched``;
        - with `mixing`, ``study_index`` and ``amari_distance``;
        - ``n_components``, ``fit_time``, ``cpu_time``, ``n_iter``, ``converged``, ``warnings``
          and ``error``.

    Notes
    -----
    The ``score`` method of another package, or of a pipeline, is never called. The linear map is
    recovered from ``transform`` by least squares and given this package's blind log-likelihood,
    so that the whole column compares.

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> from skbss import EFICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.model_selection import compare
    >>> sources = make_sources(5000, 3, random_state=0)
    >>> X, mixing = make_mixture(sources, random_state=0)
    >>> table = compare([PCA(), EFICA()], X, sources, mixing, verbose=False)
    >>> table["sdr"].idxmax(), table["score"].idxmax()
    ('EFICA()', 'EFICA()')
    """
    pd = import_extra("pandas", "pandas")
    check_parameters("compare", {"n_jobs": n_jobs}, {})
    named = _name_estimators(estimators)
    problem = Problem(X, sources, mixing)

    names, rows = list(named), {}
    for position, row in _results(list(named.values()), problem, n_jobs):
        rows[position] = row
        if verbose:
            progress = f"[{len(rows)}/{len(names)}] {names[position]}: {_outcome(row)}"
            print(progress, file=sys.stderr, flush=True)
    columns = dict.fromkeys(problem.score_names, "float64") | _FIT_COLUMNS
    index = pd.Index(names, name="estimator", tupleize_cols=False)
    return pd.DataFrame([rows[i] for i in sorted(rows)], index, list(columns)).astype(columns)


def _name_estimators(estimators: Any) -> dict[Any, Any]:
    if isinstance(estimators, Mapping):
        named = dict(estimators)
    elif np.iterable(estimators) and not hasattr(estimators, "fit"):
        named, seen = {}, Counter[str]()
        for estimator in estimators:
            name = " ".join(repr(estimator).split())
            seen[name] += 1
            named[name if seen[name] == 1 else f"{name} #{seen[name]}"] = estimator
    else:
        raise ValueError(f"estimators must be a dict or a list of estimators. Got {estimators!r}.")
    if not named:
        raise ValueError("estimators is empty: there is nothing to compare.")
    for estimator in named.values():
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            raise ValueError(
                f"estimators must hold instances with fit and transform, such as EFICA(). "
                f"Got {estimator!r}."
            )
    return named


def _results(
    estimators: list[Any], problem: Problem, n_jobs: int | None
) -> Iterator[tuple[int, Row]]:
    """Yield each estimator's position and row, as they are finished."""
    # scikit-learn's Parallel would carry its settings too, but it resets warning filters unlocked.
    config = get_config()
    waiting = {i: delayed(_evaluate)(i, each, problem, config) for i, each in enumerate(estimators)}
    # A worker that is killed, or an estimator that cannot be pickled, stops the whole pool.
    # Running the rest one by one finds the culprit.
    with suppress(Exception):
        pool = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        for position, row in pool(list(waiting.values())):
            del waiting[position]
            yield position, row
    for position, task in waiting.items():
        try:
            yield from Parallel(n_jobs)([task])
        except Exception as error:
            yield position, {"error": _describe(error)}


def _evaluate(position: int, estimator: Any, problem: Problem, config: dict) -> tuple[int, Row]:
    row: Row = {}
    with (
        _one_fit_at_a_time,
        config_context(**config),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        try:
            fitted, X = clone(estimator, safe=False), problem.copy_of_X()
            wall, cpu = time.perf_counter(), time.process_time()
            fitted.fit(X)
            row.update(fit_time=time.perf_counter() - wall, cpu_time=time.process_time() - cpu)
            warned = any(issubclass(each.category, ConvergenceWarning) for each in caught)
            row.update(_convergence(fitted, warned))
            for name, value in problem.measure(fitted):
                row[name] = value
        except Exception as error:
            row["error"] = _describe(error)
    if caught:
        row["warnings"] = "\n".join(dict.fromkeys(_describe(each.message) for each in caught))
    return position, row


def _convergence(fitted: Any, warned: bool) -> Row:
    """Read the iteration count and verdict of a separator, which may end a pipeline or search."""
    if isinstance(fitted, Pipeline):
        iterative = [step for _, step in fitted.steps if hasattr(step, "n_iter_")]
        return _convergence(iterative[-1] if iterative else fitted[-1], warned)
    if hasattr(fitted, "best_estimator_"):
        return _convergence(fitted.best_estimator_, False)  # the warning may be a loser's
    n_iter, max_iter = getattr(fitted, "n_iter_", None), getattr(fitted, "max_iter", None)
    n_iter = None if n_iter is None else int(np.max(n_iter))
    converged: bool | None
    if hasattr(fitted, "converged_"):
        converged = bool(fitted.converged_)
    elif warned:
        converged = False
    else:  # some solvers reach their limit in silence
        converged = None if n_iter is None or max_iter is None else bool(n_iter < max_iter)
    return {"n_iter": n_iter, "converged": converged}


def _describe(problem: BaseException | str) -> str:
    return f"{type(problem).__name__}: {problem}"


def _outcome(row: Row) -> str:
    if "error" in row:
        return f"failed with {row['error'].splitlines()[0]}"
    return f"{row['fit_time']:.3g} s" + (", with warnings" if "warnings" in row else "")
