"""The methods that every estimator has, whatever its family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from math import prod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..exceptions import DataWarning, IdentifiabilityWarning
from .backends import Array, beside, dtype_name, is_chunked, is_complex, is_foreign
from .parameters import Rule, check_parameters
from .progress import CallbackSupportMixin, watch
from .samples import Samples
from .threads import block_threads
from .validation import (
    check_component_indices,
    check_recording,
    check_sources,
    kept_samples,
    refuse_chunks,
    refuse_non_finite,
    samples_class,
    warn,
)


class Separator(
    CallbackSupportMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC
):
    """Checks the arguments of the public methods. A family's base class does the rest."""

    n_components_: int
    components_: np.ndarray
    mixing_: np.ndarray
    mean_: np.ndarray
    _rules: ClassVar[Mapping[str, Rule]] = {}
    _family_rules: ClassVar[Mapping[str, Rule]] = {}
    _max_components: ClassVar[int | None] = None
    _accepts_complex: ClassVar[bool] = False
    # Which invariances hold. The contract tests check each one that is declared.
    _uses_time: ClassVar[bool] = False  # if not, the order of the rows does not matter
    _equivariant: ClassVar[bool] = True  # at full rank, the mixing and the units do not matter
    _exactly_invariant: ClassVar[bool] = True  # to solver tolerance, not only statistically
    # Which back ends it can use. The manual's table of them is checked against these.
    _numpy_only: ClassVar[bool] = True  # sorts, bins or scans, which the array API cannot
    _sums_only: ClassVar[bool] = False  # `fit` keeps nothing that grows with the samples
    _transforms_chunks: ClassVar[bool] = False  # each row of a result needs only its own row

    @abstractmethod
    def _fit(self, raw: Samples, dtype: str) -> None:
        """Refuse NaN and infinity, and set the fitted attributes in `dtype`."""

    @abstractmethod
    def _transform(self, X: np.ndarray) -> np.ndarray:
        """Refuse NaN and infinity, as the next two do, and return the sources."""

    @abstractmethod
    def _inverse_transform(self, sources: np.ndarray) -> np.ndarray:
        """Return the channels."""

    @abstractmethod
    def _remove(self, X: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Return `X` less the sources with these indices."""

    @abstractmethod
    def _score(self, raw: Samples) -> float:
        """Return the family's log-likelihood of finite samples."""

    def fit(
        self,
        X: ArrayLike,
        y: Any = None,
        *,
        sample_mask: ArrayLike | None = None,
        segments: ArrayLike | None = None,
    ) -> Self:
        """Estimate the unmixing and the mixing.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_channels)
            The mixed signals. They are not changed.
        y : ignored
            Present for pipelines and searches.
        sample_mask : array-like of bool, shape (n_samples,), default=None
            True for the rows to use. The others may hold anything, NaN included, and no lag or
            frame reaches across them.
        segments : array-like of shape (n_samples,), default=None
            A label for each row, such as its epoch. No lag or frame crosses a change of label.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._check_parameters()
        with self._unchanged_on_failure():
            reset = not self._starts_warm()
            self._forget_stream()
            X = check_recording(self, X, reset=reset, min_samples=2)
            if is_chunked(X) and not self._sums_only:
                refuse_chunks(self)
            raw = kept_samples(X, sample_mask, segments)
            if X.shape[1] > 2 * X.shape[0]:
                warn(
                    f"X has {X.shape[1]} channels but only {X.shape[0]} samples. Is it "
                    "transposed? The shape must be (n_samples, n_channels).",
                    DataWarning,
                )
            self._run_fit(partial(self._fit, raw, output_dtype(X)), X)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Recover the sources. For an instantaneous model, ``(X - mean_) @ components_.T``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_channels)
            The mixed signals.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The sources, in float32 if `X` is and in float64 otherwise.
        """
        return self._transform(self._checked(X, "transform"))

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Mix sources back into channels, with `mixing_` and `mean_`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            The sources.

        Returns
        -------
        ndarray of shape (n_samples, n_channels)
            The channels, without whatever the model left out. `remove` keeps that part.
        """
        check_is_fitted(self)
        sources = check_sources(self, X)
        if sources.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {sources.shape[1]} columns, but {type(self).__name__} has "
                f"{self.n_components_} components."
            )
        self._check_place(sources, "inverse_transform")
        return self._inverse_transform(sources)

    def remove(self, X: ArrayLike, components: Any) -> Any:
        """Subtract some sources from the channels, and keep everything else.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_channels)
            The mixed signals. They are not changed.
        components : int, str or array-like
            The sources to remove: indices, names from `get_feature_names_out`, or a boolean mask.

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_channels)
            The cleaned channels. A pandas DataFrame keeps its index and columns.
        """
        recording = self._checked(X, "remove")
        chosen = check_component_indices(components, self.get_feature_names_out())
        cleaned = self._remove(recording, chosen)
        frame: Any = X
        if hasattr(frame, "iloc"):
            return type(frame)(cleaned, index=frame.index, columns=frame.columns)
        return cleaned

    def score(
        self,
        X: ArrayLike,
        y: Any = None,
        *,
        sample_mask: ArrayLike | None = None,
        segments: ArrayLike | None = None,
    ) -> float:
        """Return the blind log-likelihood per sample. Higher is better.

        The estimators of a family share one definition, so their scores on the same data
        compare; see :ref:`scoring`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_channels)
            The mixed signals, in their order in time.
        y : ignored
            To score against true sources, use :func:`skbss.metrics.sdr_scorer`.
        sample_mask : array-like of bool, shape (n_samples,), default=None
            True for the rows to use, as in `fit`.
        segments : array-like of shape (n_samples,), default=None
            A label for each row, as in `fit`.

        Returns
        -------
        float
            The log-likelihood in nats per sample.
        """
        recording = self._checked(X, "score")
        raw = kept_samples(recording, sample_mask, segments)
        with block_threads(prod(recording.shape)):
            refuse_non_finite(raw)
            return self._score(raw)

    def _check_parameters(self) -> None:
        check_parameters(type(self).__name__, vars(self), {**self._family_rules, **self._rules})

    def _forget_stream(self) -> None:
        """Drop whatever `partial_fit` has gathered."""

    def _starts_warm(self) -> bool:
        return bool(getattr(self, "warm_start", False)) and self.__sklearn_is_fitted__()

    def _run_fit(self, fit: Callable[[], None], X: Array) -> None:
        """Call `fit` with threads and callbacks, and put the fitted arrays where `X` is."""
        with block_threads(prod(X.shape)):
            watch(self, fit, X)
        if is_foreign(X):
            for name, value in vars(self).items():
                if name.endswith("_") and isinstance(value, np.ndarray):
                    setattr(self, name, beside(X, value))

    def _checked(self, X: Any, method: str) -> Array:
        check_is_fitted(self)
        recording = check_recording(self, X, reset=False)
        self._check_place(recording, method)
        return recording

    def _check_place(self, X: Array, method: str) -> None:
        """With dispatch on, hold to scikit-learn's rule that nothing moves between devices."""
        fitted = self.components_
        if not (is_foreign(X) or is_foreign(fitted)) or not get_config()["array_api_dispatch"]:
            return
        if type(X) is not type(fitted) or X.device != fitted.device:
            raise ValueError(
                f"Inputs to {type(self).__name__}.{method}() must use the same namespace and "
                "device as those given to fit. Move X, or fit on an array like it."
            )

    def _view(self, X: Array) -> Samples:
        """Work in float32 only if both `X` and the fitted matrices are."""
        precision = "float64" if precision_of(X) == "float64" else precision_of(self.mean_)
        return samples_class(X)(X.T, precision)

    def _within_rank(self, count: int, rank: int) -> int:
        if count > rank:
            warn(f"n_components={count} is above the rank of X. Using {rank}.", DataWarning)
        return min(count, rank)

    def _warn_of_mixtures(self, order: np.ndarray, rows: np.ndarray, reason: str) -> None:
        """Name the components that some of a solver's rows have become."""
        components = np.flatnonzero(np.isin(order, rows)).tolist()
        warn(
            f"{type(self).__name__} cannot tell components {components} apart, so they may be "
            f"mixtures: {reason}",
            IdentifiabilityWarning,
        )

    def _store_convergence(
        self,
        n_iter: int,
        converged: bool,
        advice: str = "Raise max_iter or tol, or lower n_components if some components are "
        "only noise.",
    ) -> None:
        self.n_iter_, self.converged_ = max(n_iter, 1), bool(converged)
        if not converged:
            message = f"{type(self).__name__} did not converge in {n_iter} iterations. {advice}"
            warn(message, ConvergenceWarning)

    @contextmanager
    def _unchanged_on_failure(self) -> Iterator[None]:
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.array_api_support = not self._numpy_only
        return tags


def output_dtype(X: np.ndarray) -> str:
    """Name the dtype of the fitted matrices for `X`."""
    if is_complex(X):
        return "complex64" if precision_of(X) == "float32" else "complex128"
    return precision_of(X)


def precision_of(X: np.ndarray) -> str:
    """Name the precision of results for `X`."""
    if isinstance(X, np.ndarray):  # whose dtypes take microseconds to name themselves
        return "float32" if X.dtype.char in "fF" else "float64"
    return "float32" if dtype_name(X) in ("float32", "complex64") else "float64"
