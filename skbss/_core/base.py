"""The estimator contract for instantaneous mixtures."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..exceptions import DataWarning, IdentifiabilityWarning
from .glitches import warn_of_glitches
from .samples import Samples, subtract
from .score import log_likelihood
from .separator import Separator, precision_of
from .threads import block_threads
from .validation import refuse_non_finite, warn
from .whitening import White, Whitening, fit_whitening, sorted_probe


class Ambiguity(NamedTuple):
    """Rows of an unmixing matrix that a method could not tell apart."""

    rows: np.ndarray
    reason: str  # why, and which estimator can


class Solution(NamedTuple):
    """What a solver found for white data."""

    unmixing: np.ndarray  # square; the scale, sign and order of its rows are free
    n_iter: int = 0
    converged: bool = True
    ambiguity: Ambiguity | None = None
    interference: np.ndarray | None = None  # predicted between the rows, if the method can
    per_row: Mapping[str, np.ndarray] | None = None  # fitted attributes to put in the same order
    last_step: Any = None  # an engine's final statistics, which save its caller a pass

    def doubting(self, ambiguity: Ambiguity | None) -> "Solution":
        """Add a finding, which takes the place of any earlier one."""
        return self if ambiguity is None else self._replace(ambiguity=ambiguity)


class InstantaneousBSS(Separator):
    """Validation, whitening, order, sign and scale. A subclass adds parameters and `_solve`."""

    n_components: int | None

    @abstractmethod
    def _solve(self, white: White) -> Solution:
        """Separate white samples."""

    def _fit(self, raw: Samples, dtype: str) -> None:
        probe = sorted_probe(raw)
        whitening = self._whiten(raw, probe)
        warn_of_glitches(raw, probe)
        count = self._count_components(len(whitening.matrix))
        self._refuse_too_many(count, raw.is_complex)
        exact = whitening.apply(raw, count)
        solution = self._solve(White(exact.stored("float32"), exact, whitening.inverse[:, :count]))
        self._report(solution, self._store(solution, whitening, len(raw), dtype))

    def _transform(self, X: np.ndarray) -> np.ndarray:
        return _evaluate(X, self._centred(self._view(X)).project(self.components_))

    def _inverse_transform(self, sources: np.ndarray) -> np.ndarray:
        mixed = self._view(sources).project(self.mixing_)
        return _evaluate(sources, mixed.map(subtract, -self.mean_[:, None]))

    def _remove(self, X: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        share = self.mean_[:, None], self.components_[chosen], self.mixing_[:, chosen]
        return _evaluate(X, self._view(X).map(_without, *share))

    def _score(self, raw: Samples) -> float:
        n_discarded = self.rank_ - self.n_components_
        return log_likelihood(self._centred(raw), self.components_, self.mixing_, n_discarded)

    def _whiten(self, raw: Samples, probe: np.ndarray) -> Whitening:
        return fit_whitening(raw, probe)

    def _count_components(self, rank: int) -> int:
        count = rank if self.n_components is None else int(self.n_components)
        if count > rank:
            warn(f"n_components={count} is above the rank of X. Using {rank}.", DataWarning)
            count = rank
        return count

    def _component_limit(self, is_complex: bool) -> int | None:
        return self._max_components

    def _refuse_too_many(self, count: int, is_complex: bool) -> None:
        limit = self._component_limit(is_complex)
        if limit is not None and count > limit:
            other = "ComplexFastICA" if is_complex else "Picard or FastICA"
            raise ValueError(
                f"{type(self).__name__} is limited to {limit} components, and X would give "
                f"{count}. Set a smaller n_components, or use {other}."
            )

    def _store(
        self, solution: Solution, whitening: Whitening, n_samples: int, dtype: str
    ) -> np.ndarray:
        """Set the fitted attributes. Return the solver's rows in the order of the components."""
        unmixing = solution.unmixing / np.linalg.norm(solution.unmixing, axis=1, keepdims=True)
        count = len(unmixing)
        mixing = whitening.inverse[:, :count] @ np.linalg.inv(unmixing)
        ratios = np.vecdot(mixing.T, mixing.T).real / whitening.total_variance
        order = np.argsort(-ratios, kind="stable")
        signs = np.sign(mixing[np.abs(mixing).argmax(axis=0), np.arange(count)])
        components = (signs[:, None] * unmixing @ whitening.matrix[:count])[order]
        if np.abs(components).max() > float(np.finfo(dtype).max):
            raise ValueError(f"X is too small to invert in {dtype}. Rescale it.")
        self.components_ = components.astype(dtype)
        self.mixing_ = (mixing / signs)[:, order].astype(dtype)
        self.mean_ = whitening.mean.astype(dtype)
        self.explained_variance_ratio_ = ratios[order].astype(self.mean_.real.dtype)
        self.n_components_ = count
        self.rank_ = len(whitening.matrix)
        for name, values in (solution.per_row or {}).items():
            setattr(self, name, values[order])
        if solution.interference is not None:
            self.isr_ = solution.interference[np.ix_(order, order)]
        return order

    def _report(self, solution: Solution, order: np.ndarray) -> None:
        name = type(self).__name__
        if solution.ambiguity is not None:
            components = np.flatnonzero(np.isin(order, solution.ambiguity.rows)).tolist()
            message = f"{name} cannot tell components {components} apart, so they may be mixtures"
            warn(f"{message}: {solution.ambiguity.reason}", IdentifiabilityWarning)
        if hasattr(self, "max_iter"):
            self._store_convergence(solution.n_iter, solution.converged)

    def _view(self, X: np.ndarray) -> Samples:
        """Work in float32 only if both `X` and the fitted matrices are."""
        return Samples(X.T, "float64" if precision_of(X) == "float64" else precision_of(self.mean_))

    def _centred(self, raw: Samples) -> Samples:
        return raw.map(subtract, self.mean_[:, None])


def _without(block: np.ndarray, mean: np.ndarray, unmixing: np.ndarray, mixing: np.ndarray) -> Any:
    return block - mixing @ (unmixing @ (block - mean))


def _evaluate(X: np.ndarray, result: Samples) -> np.ndarray:
    """Compute a lazy function of `X`, as (n_samples, n_columns) in the dtype due."""
    with block_threads(X.size), np.errstate(invalid="ignore"):
        stored = result.stored(precision_of(X))
        # NaN and infinity in the input reach the output, where they are quicker to find.
        if not np.isfinite(stored.values).all():
            refuse_non_finite(Samples.of(X))
    return stored.values.T
