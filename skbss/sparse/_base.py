"""The estimator contract for sources that are sparse in a transform."""

from collections.abc import Mapping
from contextvars import ContextVar
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.glitches import warn_of_glitches
from .._core.parameters import Rule
from .._core.samples import Samples, subtract
from .._core.separator import Separator, precision_of
from .._core.threads import block_threads
from .._core.validation import refuse_non_finite, warn
from .._core.whitening import Whitening, sorted_probe
from .._engines.sparse.coordinates import MAX_SPREAD, unit, working_coordinates
from .._engines.sparse.directions import find_directions
from .._engines.sparse.doubts import clipping
from .._engines.sparse.expansions import exact_expansion
from .._engines.sparse.frame_lengths import sparsest_length
from .._engines.sparse.pieces import Pieces, Span
from .._engines.sparse.points import basis_points, pursuit_points
from .._engines.sparse.score import count_cells, log_likelihood
from ..exceptions import IdentifiabilityWarning
from ..transforms import Expansion, expand
from ._checks import RULES, atoms_of, checked_whitening, given_directions

_ORTHONORMAL = ("identity", "dct", "mdct", "vaidyanathan", "symmlet", "best_basis")

# `fit` has to separate the recording to scale the sources, and leaves them here on request.
_fitted_sources: ContextVar[list[np.ndarray] | None] = ContextVar("sources", default=None)


class SparseBSS(Separator):
    """Everything but the estimate of the sources' coefficients.

    A subclass works in *working coordinates*: the centred channels, turned into the subspace that
    the sources span and divided by one number, so that the mean variance is one and white noise
    stays white. (Only channels too ill-conditioned for that are whitened.) A *piece* is a float64
    array (n_rows, n_dimensions) of any length from 1, within one run and of bounded size.
    *Directions* are unit columns, (n_dimensions, n_sources), with n_dimensions <= n_sources; there
    may be a single dimension. The subclass keeps its own order, sign and scale throughout.

    A subclass with an `__init__` of its own stores `n_components`, and those it offers of
    `transformation`, `frame_length`, `decomposition` and `direction_finder`; the others keep the
    defaults below. It extends `_rules` (``{**SparseBSS._rules, ...}``), takes its docstring's
    entries from `_docs.py`, and overrides:

    `_estimate(coefficients, directions)`
        The sources' coefficients from the mixture's, in the chosen transformation. Or instead
    `_separate(piece)`
        the sources of a piece, from `self._directions`, by transforms of its own. Both run in
        threads and change no state. Then `_reach()` is the margin that a piece needs.
    `_learn(pieces, directions)`
        Optional: set fitted attributes (a noise level, windows, convergence) and return the
        directions, refined or not. `pieces.excerpt()` is a bounded list of pieces, and
        `self._expand(piece)` an `Expansion` with an exact inverse.
    `_choose_frame_length(pieces)`
        Optional: `frame_length_`, when `frame_length` is None. `score` uses it too.
    `_describe(to_channels)`
        Optional, and last: turn what `_learn` found into public attributes. Component ``i`` is
        ``self._gains[i]`` times the subclass's source ``self._order[i]``, and `to_channels`,
        (n_channels, n_dimensions), takes working coordinates to centred channels.
    """

    transformation: Any = "mdct"
    frame_length: int | None = None
    decomposition: str | None = None
    direction_finder: Any = "auto"

    _rules: ClassVar[Mapping[str, Rule]] = RULES
    # scikit-learn's checks of row order fit one component, which is a plain projection unless a
    # subclass also removes noise.
    _reads_neighbours: ClassVar[bool] = False
    _max_components: ClassVar[int] = 64  # independent channels
    _uses_time = True
    _equivariant = False
    _exactly_invariant = False
    _numpy_only = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        transformation: Any = "stft",
        frame_length: int | None = None,
        decomposition: str | None = None,
        direction_finder: Any = "auto",
    ) -> None:
        self.n_components = n_components
        self.transformation = transformation
        self.frame_length = frame_length
        self.decomposition = decomposition
        self.direction_finder = direction_finder

    def _estimate(self, coefficients: np.ndarray, directions: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _separate(self, piece: np.ndarray) -> np.ndarray:
        expansion = self._expand(piece)
        return expansion.synthesize(self._estimate(expansion.coefficients, self._directions))

    def _reach(self) -> int:
        return 2 * self.frame_length_

    def _learn(self, pieces: Pieces, directions: np.ndarray) -> np.ndarray:
        return directions

    def _describe(self, to_channels: np.ndarray) -> None:
        """Do nothing, unless a subclass has attributes for each source."""

    def _choose_frame_length(self, pieces: Pieces) -> int:
        return sparsest_length(pieces)

    def _expand(self, piece: np.ndarray) -> Expansion:
        transformation = atoms_of(self.transformation)
        return exact_expansion(piece, transformation, self.frame_length_, self.decomposition)

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        if hasattr(self.transformation, "components_"):
            twin.transformation = deepcopy(self.transformation)
        return twin

    def fit_transform(self, X: ArrayLike, y: Any = None, **metadata: Any) -> np.ndarray:
        """Fit, and return the sources of `X`, without separating it a second time.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_channels)
            The mixed signals.
        y : ignored
            Present for pipelines and searches.
        **metadata
            `sample_mask` and `segments`, as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The same as ``fit(X).transform(X)``.
        """
        if any(value is not None for value in metadata.values()):
            return self.fit(X, y, **metadata).transform(X)
        sources: list[np.ndarray] = []
        token = _fitted_sources.set(sources)
        try:
            self.fit(X, y, **metadata)
        finally:
            _fitted_sources.reset(token)
        return sources.pop()

    def _fit(self, raw: Samples, dtype: str) -> None:
        probe = sorted_probe(raw)
        whitening = checked_whitening(type(self).__name__, self._max_components, raw, probe)
        if np.abs(whitening.matrix).max() * MAX_SPREAD > float(np.finfo(dtype).max):
            raise ValueError(f"X is too small to invert in {dtype}. Rescale it.")
        warn_of_glitches(raw, probe)
        self._mean, self._whitening = whitening.mean, whitening.matrix
        self._log_volume = float(np.log(np.linalg.norm(whitening.inverse, axis=0)).sum())
        white = Pieces(self._centred(raw).project(self._whitening))
        self.frame_length_ = int(self.frame_length or self._choose_frame_length(white))

        if isinstance(self.direction_finder, np.ndarray):
            directions = given_directions(self.direction_finder, self.n_components, whitening)
        else:
            directions = self._find_directions(raw, white, whitening)
        self._to_working, to_channels = working_coordinates(whitening, directions)
        directions = unit(self._to_working @ whitening.inverse @ directions)
        self._directions = unit(self._learn(self._pieces(raw), directions))
        self._store(raw, whitening, to_channels, dtype)
        self._describe(to_channels)

    def _find_directions(self, raw: Samples, white: Pieces, whitening: Whitening) -> np.ndarray:
        """Return the directions in white coordinates, and warn if they are doubtful."""
        finder, transformation = self.direction_finder, atoms_of(self.transformation)
        name = transformation if isinstance(transformation, str) else None
        if finder == "auto" and (self.decomposition or name == "identity"):
            finder = "histogram"
        if self.decomposition is None:
            points = basis_points(lambda piece: self._expand(piece).coefficients)
        else:
            points = pursuit_points(None if name else transformation, self.decomposition)
        directions, doubt = find_directions(white, whitening, finder, self.n_components, points)
        if self.n_components is None:
            doubt = clipping(Pieces(raw)) or doubt
        if doubt is not None:
            warn(f"{type(self).__name__} {doubt}", IdentifiabilityWarning)
        return directions

    def _store(
        self, raw: Samples, whitening: Whitening, to_channels: np.ndarray, dtype: str
    ) -> None:
        """Separate the recording, to give the sources their scale, order and sign."""
        count, wanted = self._directions.shape[1], _fitted_sources.get()
        sources = np.empty((len(raw) if wanted is not None else 0, count), dtype)

        def moments(piece: np.ndarray, span: Span) -> np.ndarray:
            part = self._separate(piece)[span.own].astype(float, copy=False)
            if wanted is not None:
                sources[span.start : span.stop] = part
            return np.array([part.T @ np.ones(len(part)), np.vecdot(part.T, part.T)])

        pieces = self._pieces(raw).thinned()
        n_rows = sum(span.stop - span.start for span in pieces.spans)
        mean, power = np.sum(pieces.each(moments), axis=0) / n_rows
        deviations = np.sqrt(np.maximum(power - mean**2, 1e-30))
        mixing = to_channels @ self._directions * deviations
        ratios = np.vecdot(mixing.T, mixing.T) / whitening.total_variance
        is_given = isinstance(self.direction_finder, np.ndarray)
        self._order = np.arange(count) if is_given else np.argsort(-ratios, kind="stable")
        signs = np.sign(mixing[np.abs(mixing).argmax(axis=0), np.arange(count)])
        self._gains = (signs / deviations)[self._order]
        mixing = (mixing * signs)[:, self._order]
        self.mixing_, self.components_ = mixing.astype(dtype), np.linalg.pinv(mixing).astype(dtype)
        self.mean_ = whitening.mean.astype(dtype)
        self.explained_variance_ratio_ = ratios[self._order].astype(dtype)
        self.n_components_, self.rank_ = count, len(whitening.matrix)
        if wanted is not None:
            for span in pieces.spans:
                rows = slice(span.start, span.stop)
                sources[rows] = self._as_components(sources[rows])
            wanted.append(sources)

    def _transform(self, X: np.ndarray) -> np.ndarray:
        sources = np.empty((len(X), self.n_components_), precision_of(X))

        def store(piece: np.ndarray, span: Span) -> None:
            sources[span.start : span.stop] = self._as_components(self._separate(piece)[span.own])

        with block_threads(X.size):
            refuse_non_finite(raw := Samples.of(X))
            self._pieces(raw).each(store)
        return sources

    def _inverse_transform(self, sources: np.ndarray) -> np.ndarray:
        refuse_non_finite(Samples.of(sources))
        channels = sources @ self.mixing_.T
        channels += self.mean_
        return channels.astype(precision_of(sources), copy=False)

    def _remove(self, X: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        cleaned = X.astype(precision_of(X))

        def subtract_share(piece: np.ndarray, span: Span) -> None:
            sources = self._as_components(self._separate(piece)[span.own])
            cleaned[span.start : span.stop] -= sources[:, chosen] @ self.mixing_[:, chosen].T

        with block_threads(X.size):
            refuse_non_finite(raw := Samples.of(X))
            if len(chosen):
                self._pieces(raw).each(subtract_share)
        return cleaned

    def _score(self, raw: Samples) -> float:
        directions = unit(self._whitening @ self.mixing_)
        is_basis = isinstance(self.transformation, str) and self.transformation in _ORTHONORMAL
        basis = self.transformation if is_basis else "mdct"

        def count(piece: np.ndarray, _: Span) -> np.ndarray:
            return count_cells(expand(piece, basis, self.frame_length_).coefficients, directions)

        counts = np.sum(Pieces(self._centred(raw).project(self._whitening)).each(count), axis=0)
        return log_likelihood(counts, self.rank_) - self._log_volume

    def _centred(self, raw: Samples) -> Samples:
        return raw.map(subtract, self._mean[:, None])

    def _pieces(self, raw: Samples) -> Pieces:
        return Pieces(self._centred(raw).project(self._to_working), self._reach())

    def _as_components(self, sources: np.ndarray) -> np.ndarray:
        return (sources.T[self._order] * self._gains[:, None]).T
