"""The estimator contract for instantaneous mixtures."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from .backends import Array, namespace, to_numpy
from .dimension import count_above_noise, count_for_share
from .glitches import warn_of_glitches
from .outliers import holds_glitches
from .parameters import COUNT, NONE, SHARE, Rule, either, one_of
from .samples import Samples, subtract
from .score import log_likelihood
from .separator import Separator, precision_of
from .threads import block_threads
from .validation import refuse_non_finite
from .whitening import White, Whitening, fit_whitening, rank_surely_above, sorted_probe

_LEAST_WARM_SPAN = 0.02  # a start with a smaller singular value is worse than none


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

    def settling(self, rows: np.ndarray, found: np.ndarray) -> "Solution":
        """Replace some rows by ones that another method is sure of."""
        W = self.unmixing.copy()
        W[rows] = found
        is_doubted = self.ambiguity and len(np.setdiff1d(self.ambiguity.rows, rows)) > 1
        return self._replace(
            unmixing=W,
            converged=self.converged or len(rows) == len(W),
            ambiguity=self.ambiguity if is_doubted else None,
        )


class InstantaneousBSS(Separator):
    """Validation, whitening, order, sign and scale. A subclass adds parameters and `_solve`."""

    n_components: int | float | str | None
    _family_rules: ClassVar[Mapping[str, Rule]] = {
        "n_components": either(COUNT, SHARE, one_of("mle"), NONE)
    }
    _withstands_glitches: ClassVar[bool] = False
    # None is for a method whose steps are a few products and decompositions of n × n matrices.
    _max_components: ClassVar[int | None] = 512
    _numpy_only = False
    _sums_only = _transforms_chunks = True

    @abstractmethod
    def _solve(self, white: White) -> Solution:
        """Separate white samples."""

    def _fit(self, raw: Samples, dtype: str) -> None:
        probe = sorted_probe(raw)
        limit = self._component_limit(raw.is_complex)
        if limit and self.n_components is None and rank_surely_above(limit, raw, probe):
            self._refuse_too_many(raw.n_channels, raw.is_complex)
        whitening = self._whiten(raw, probe)
        has_glitches = not self._withstands_glitches and holds_glitches(raw, probe)
        if has_glitches:
            warn_of_glitches(raw, probe)
        count = self._count_components(whitening, len(raw))
        self._refuse_too_many(count, raw.is_complex)
        exact = whitening.apply(raw, count)
        patterns = whitening.inverse[:, :count]
        white = White(exact.cached("float32"), exact, patterns, self._warm_start(patterns))
        solution = self._solve(white)
        if has_glitches:  # which also make sources look alike, and no other estimator is the remedy
            solution = solution._replace(ambiguity=None)
        self._report(solution, self._store(solution, whitening, len(raw), dtype))

    def _transform(self, X: Array) -> Array:
        return _evaluate(X, self._centred(self._view(X)).project(to_numpy(self.components_)))

    def _inverse_transform(self, sources: Array) -> Array:
        mean, _, mixing = self._model()
        return _evaluate(sources, self._view(sources).project(mixing).map(subtract, -mean))

    def _remove(self, X: Array, chosen: np.ndarray) -> Array:
        mean, unmixing, mixing = self._model()
        return _evaluate(X, self._view(X).map(_without, mean, unmixing[chosen], mixing[:, chosen]))

    def _score(self, raw: Samples) -> float:
        _, unmixing, mixing = self._model()
        return log_likelihood(self._centred(raw), unmixing, mixing, self.rank_ - self.n_components_)

    def _model(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the mean as a column, the unmixing and the mixing, on the host."""
        return to_numpy(self.mean_)[:, None], to_numpy(self.components_), to_numpy(self.mixing_)

    def _rescale_channels(self, scales: np.ndarray) -> None:
        """Make the fit hold for channels that are `scales` times as large. Overwrite no array."""
        self.mean_, self.components_ = self.mean_ * scales, self.components_ / scales
        self.mixing_ = self.mixing_ * scales[:, None]

    def _earlier_components(self) -> np.ndarray | None:
        """Return the components whose places and signs this fit is to keep."""
        return to_numpy(self.components_) if self._starts_warm() else None

    def _warm_start(self, patterns: np.ndarray) -> np.ndarray | None:
        """Express the earlier components in white coordinates, if they still span them."""
        if not self._starts_warm() or self.n_components_ != patterns.shape[1]:
            return None
        start = _directions(to_numpy(self.components_) @ patterns)
        if np.iscomplexobj(start) != np.iscomplexobj(patterns):
            return None
        return start if np.linalg.svd(start, compute_uv=False)[-1] > _LEAST_WARM_SPAN else None

    def _whiten(self, raw: Samples, probe: np.ndarray) -> Whitening:
        return fit_whitening(raw, probe)

    def _count_components(self, whitening: Whitening, n_samples: int) -> int:
        rank = len(whitening.matrix)
        if isinstance(self.n_components, str):
            return count_above_noise(whitening.variances, n_samples)
        if self.n_components is not None and self.n_components < 1:
            return count_for_share(whitening.variances, float(self.n_components))
        return self._within_rank(int(self.n_components or rank), rank)

    def _component_limit(self, is_complex: bool) -> int | None:
        return self._max_components

    def _refuse_too_many(self, count: int, is_complex: bool) -> None:
        limit = self._component_limit(is_complex)
        if limit is not None and count > limit:
            other = "ComplexFastICA" if is_complex else "Picard or FastICA"
            raise ValueError(
                f"{type(self).__name__} is limited to {limit} components, and X would give "
                f"up to {count}. Set a smaller n_components, or use {other}."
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
        if (earlier := self._earlier_components()) is not None:
            _follow(earlier, mixing, order, signs)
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
        if solution.ambiguity is not None:
            self._warn_of_mixtures(order, *solution.ambiguity)
        if hasattr(self, "max_iter"):
            self._store_convergence(solution.n_iter, solution.converged)

    def _centred(self, raw: Samples) -> Samples:
        return raw.map(subtract, to_numpy(self.mean_)[:, None])


def _follow(earlier: np.ndarray, mixing: np.ndarray, order: np.ndarray, signs: np.ndarray) -> None:
    """Change `order` and `signs` so that each source follows the earlier output most like it."""
    gains = _directions(earlier @ mixing)
    outputs, sources = linear_sum_assignment(np.abs(gains), maximize=True)
    order[:] = np.concatenate([sources, order[~np.isin(order, sources)]])
    matched = gains[outputs, sources] if np.iscomplexobj(signs) else gains[outputs, sources].real
    signs[sources] = np.sign(matched) + (matched == 0)


def _directions(rows: np.ndarray) -> np.ndarray:
    """Scale rows to unit length, though the units of two fits may be too far apart to square."""
    return rows / np.maximum(np.hypot.reduce(np.abs(rows), axis=1, keepdims=True), 1e-300)


def _without(block: Array, mean: Array, unmixing: Array, mixing: Array) -> Array:
    return block - mixing @ (unmixing @ (block - mean))


def _evaluate(X: Array, result: Samples) -> Array:
    """Compute a function of `X`, as (n_samples, n_columns) in the dtype due. Dask's stays lazy."""
    with block_threads(X.shape[0] * X.shape[1]):
        return result.evaluated(precision_of(X), _stored_if_finite).T


def _stored_if_finite(result: Samples, precision: str) -> Samples:
    with np.errstate(invalid="ignore"):
        stored = result.stored(precision)
    # NaN and infinity in the input reach the output, where they are quicker to find.
    xp = namespace(stored.values)
    if not xp.all(xp.isfinite(stored.values)):
        refuse_non_finite(Samples(result.values)._with(first_row=result.first_row))
    return stored
