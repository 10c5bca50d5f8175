"""`partial_fit` for the estimators whose statistics add up."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.backends import to_numpy
from .._core.base import InstantaneousBSS
from .._core.glitches import warn_of_glitches
from .._core.samples import Samples
from .._core.separator import output_dtype
from .._core.validation import check_recording, check_rows, samples_class, warn
from .._core.whitening import refuse_large_values, sorted_probe
from ..exceptions import DataWarning
from .streams import Stream, StreamedWhite, Summed

_MOST_FOURTH_ORDER_CHANNELS = 64
_MOST_LAGGED_SUMS = 2**27


class StreamingBSS(InstantaneousBSS):
    """A subclass names its statistics. Its `_solve` takes them from the exact white samples."""

    _sums_fourth_moments: ClassVar[bool] = False
    _stream: dict[str, Any]
    _last_label: Any  # of the last row's segment, in a list that is empty if it was masked

    def _stream_lags(self) -> tuple[np.ndarray, int]:
        """Return all the lags that `_solve` may use, and the longest that it cannot do without."""
        return np.zeros(0, dtype=int), 0

    def partial_fit(
        self,
        X: ArrayLike,
        y: Any = None,
        *,
        sample_mask: ArrayLike | None = None,
        segments: ArrayLike | None = None,
    ) -> Self:
        """Add the next rows of a stream, and solve as `fit` would on all its rows so far.

        Lags reach across the joins, so it does not matter how the stream is cut. Each component
        keeps its place and sign from call to call. The estimator stays unfitted while the rows
        are constant or fewer than a given lag needs. See :ref:`streams`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_channels)
            One or more rows, which follow those of the last call.
        y : ignored
            Present for pipelines.
        sample_mask : array-like of bool, shape (n_samples,), default=None
            True for the rows to use, as in `fit`.
        segments : array-like of shape (n_samples,), default=None
            A label for each row, as in `fit`. A segment may span several calls.

        Returns
        -------
        self
            The updated estimator.
        """
        self._check_parameters()
        with self._unchanged_on_failure():
            is_open, is_fitted = hasattr(self, "_stream"), self.__sklearn_is_fitted__()
            X = check_recording(self, X, reset=not (is_open or is_fitted))
            keep, labels = check_rows(X, sample_mask, segments)
            label = None if labels is None else labels[:1].tolist()[0]
            joins = is_open and (keep is None or keep[0]) and self._last_label == [label]
            self._last_label = [None] if labels is None else labels[-1:].tolist()
            if keep is not None and not keep[-1]:
                self._last_label = []
            if keep is None or keep.any():
                chunk = samples_class(X).of(X, keep, labels)
                self._run_fit(partial(self._add, chunk, bool(joins), output_dtype(X)), X)
        return self

    def _forget_stream(self) -> None:
        for name in ("_stream", "_last_label"):
            self.__dict__.pop(name, None)

    def _add(self, chunk: Samples, joins: bool, dtype: str) -> None:
        refuse_large_values(chunk)
        lags, needed_lag = self._stream_lags()
        stream = self._open_stream(chunk, lags).extended(chunk, joins)
        self._stream = vars(stream)
        if not stream.basis.any() or stream.run_lengths.max() <= needed_lag:
            return

        summed, excerpt = Summed(stream), Samples(stream.excerpt)
        probe = sorted_probe(excerpt)
        whitening = self._whiten(excerpt if len(excerpt) == len(summed) else summed, probe)
        warn_of_glitches(chunk, probe)
        count = self._count_components(whitening, len(summed))
        self._refuse_too_many(count, chunk.is_complex)
        fast, patterns = whitening.apply(excerpt, count), whitening.inverse[:, :count]
        exact, start = whitening.apply(summed, count), self._warm_start(patterns)
        solution = self._solve(StreamedWhite(fast.stored("float32"), exact, patterns, start))
        self._report(solution, self._store(solution, whitening, len(summed), dtype))

    def _open_stream(self, chunk: Samples, lags: np.ndarray) -> Stream:
        name = type(self).__name__
        if hasattr(self, "_stream"):
            stream = Stream(**self._stream)
            if not np.isin(lags, stream.lags).all():
                raise ValueError(f"{name} has no sums for the new lags. Clone it to start again.")
            if chunk.is_complex != np.iscomplexobj(stream.excerpt):
                raise ValueError("The chunks of a stream must be all real or all complex.")
            return stream

        n_parts = 1 + chunk.is_complex
        limit = int((_MOST_LAGGED_SUMS / (len(lags) + 1)) ** 0.5)
        limit = (_MOST_FOURTH_ORDER_CHANNELS if self._sums_fourth_moments else limit) // n_parts
        if chunk.n_channels > limit:
            raise ValueError(
                f"{name}.partial_fit is limited to {limit} channels, and X has {chunk.n_channels}. "
                "Is it transposed? If not, call fit on a memmap or a Dask array."
            )
        if self.__sklearn_is_fitted__():
            warn(
                f"{name}.partial_fit starts a new stream, without the rows given to fit. To keep "
                "them, give them to partial_fit too.",
                DataWarning,
            )
        return Stream.open(chunk.to_numpy(0, 1), lags, self._sums_fourth_moments)

    def _earlier_components(self) -> np.ndarray | None:
        if hasattr(self, "_stream") and self.__sklearn_is_fitted__():
            return to_numpy(self.components_)
        return super()._earlier_components()
