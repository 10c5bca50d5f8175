"""EASI: equivariant adaptive separation via independence."""

from collections.abc import Mapping
from dataclasses import fields
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.backends import is_chunked
from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, Rule
from .._core.samples import Samples
from .._core.separator import output_dtype
from .._core.validation import check_recording, refuse_chunks, warn
from .._core.whitening import White, Whitening, refuse_large_values, sorted_probe
from .._engines import easi
from .._engines.feedback import pair_with_channels
from .._engines.start import starting_rotation, unit_rows
from .._engines.tracker import Tracker, stability_moments
from ..exceptions import DataWarning

LEARNING_RATE = Rule(
    "a number above 0 and at most 1",
    lambda value: isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) <= 1,
)
_START_ROWS = 200
_START_ROWS_PER_CHANNEL = 10


@fill_docstring
class EASI(InstantaneousBSS):
    """Equivariant adaptive separation via independence, which can follow a drifting mixture.

    The unmixing matrix learns by ``B ← B - λ (y yᵀ - I + g(y) yᵀ - y g(y)ᵀ) B`` [1]_. The update
    depends on the outputs alone, so a badly conditioned mixture is separated as fast as any other.
    `partial_fit` applies it to a stream, and `fit` finds where its mean over a recording vanishes.
    Sources may be sub- or super-Gaussian, and at most one may be Gaussian.

    Parameters
    ----------
    %(n_components)s
    learning_rate : float, default=1e-3
        λ for each row in `partial_fit`, which remembers about ``1 / learning_rate`` rows. A higher
        rate follows a faster drift, and leaves proportionally more interference. The memory should
        span many changes of the sources' loudness, so speech does better with a lower rate.
    batch_size : int, default=10
        The rows in one update of `partial_fit`. 1 is the paper's rule, and more is faster. Keep
        ``batch_size * learning_rate`` well below 1.
    max_iter : int, default=1000
        The most iterations of `fit` over all the samples.
    tol : float, default=1e-5
        `fit` stops when no entry of the mean update, without λ, is above this.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    n_samples_seen_ : int
        The number of rows given to the last `fit` and to `partial_fit` since.
    n_iter_ : int
        The number of iterations of `fit`. `partial_fit` does not set it.
    converged_ : bool
        Whether `fit` reached `tol`. If not, it warns. `partial_fit` has no stopping rule, and does
        not set it.
    %(convergence)s

    See Also
    --------
    Picard : Reaches the solution of `fit` by a quasi-Newton method.

    Notes
    -----
    The paper leaves g open. Here it is ``±4 (tanh y - c y)``, where c makes it uncorrelated with y
    and each output's sign is learned from the paper's stability condition.

    `fit` whitens exactly, gives each pair of outputs its own λ, and has the momentum and the
    saddle-point test of :class:`FastICA`. Its solution is that of Picard-O.

    `partial_fit` uses the paper's normalised update, averaged over a batch, and also tracks the
    mean. Unlike the paper, it slows the growth of an output that has fallen below half the size
    of another, so that a source can pause and come back in its place.

    References
    ----------
    .. [1] J.-F. Cardoso and B. H. Laheld, "Equivariant adaptive source separation", IEEE Trans.
       Signal Processing 44(12), 1996.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import EASI
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(20_000, kind=["laplace", "uniform", "uniform"], random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> easi = EASI()
    >>> for chunk in np.split(X, 100):
    ...     easi = easi.partial_fit(chunk)
    >>> print(si_sdr(sources, easi.transform(X)).min() > 20)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"learning_rate": LEARNING_RATE, "batch_size": COUNT}
    _numpy_only = True  # `partial_fit` scans the rows
    n_samples_seen_: int
    _moments: np.ndarray  # as the other fields of `Tracker` are kept
    _waiting: np.ndarray  # rows that do not yet fill a batch, or the start
    _max_components = None

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        learning_rate: float = 1e-3,
        batch_size: int = 10,
        max_iter: int = 1000,
        tol: float = 1e-5,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def partial_fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Adapt to the next rows of a stream, from the start or from where `fit` ended.

        Each component keeps its place and sign, and stays near unit variance. Rows wait until they
        fill a batch, so it does not matter how the stream is cut. Rows that repeat the one before
        (digital silence) are skipped. There is no test of convergence or of Gaussian sources.

        Without `fit`, the first 200 rows, or 10 for each channel if that is more, fix the number
        of components and the start. Until they have come, the components are the standardised
        channels. If their rank is not full, the start uses all the rows given so far.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_channels)
            One or more rows, which follow those of the last call.
        y : ignored
            Present for pipelines.

        Returns
        -------
        self
            The updated estimator.
        """
        self._check_parameters()
        with self._unchanged_on_failure():
            is_first = not hasattr(self, "components_")
            if is_chunked(X):
                refuse_chunks(self)
            X = check_recording(self, X, reset=is_first)
            if is_first:
                self._open_stream(X.shape[1], 0)
            rows = np.concatenate([self._waiting, self._new_rows(X)])
            self.n_samples_seen_ += len(X)
            n_needed = max(_START_ROWS, _START_ROWS_PER_CHANNEL * X.shape[1])
            if hasattr(self, "_moments"):
                tracker = Tracker(*(getattr(self, f"_{field.name}") for field in fields(Tracker)))
            elif len(rows) >= n_needed:
                tracker = self._start(rows, n_needed)
            else:
                self._waiting = rows
                self._pass_channels_through(output_dtype(X))
                return self

            n_used = len(rows) - len(rows) % self.batch_size
            batches = rows[:n_used].reshape(-1, self.batch_size, X.shape[1]).mT
            unexplained = tracker.scan(batches, float(self.learning_rate))
            self._waiting = rows[n_used:].copy()
            self._keep(tracker)
            self._publish(tracker, output_dtype(X))
            if unexplained and self.n_components_ == self.rank_ != self.n_components:
                warn(
                    f"X has outgrown the rank of {self.rank_} that it had at the start, so the "
                    "components may be mixtures. Call fit on rows in which all sources are active.",
                    DataWarning,
                )
        return self

    def _solve(self, white: White) -> Solution:
        solution = easi.separate(white, self.tol, self.max_iter, self.random_state)
        moments = stability_moments(white.fast, solution.unmixing)
        return solution._replace(per_row={"_moments": moments})

    def _store(
        self, solution: Solution, whitening: Whitening, n_samples: int, dtype: str
    ) -> np.ndarray:
        order = super()._store(solution, whitening, n_samples, dtype)
        rows = solution.unmixing[order]
        signs = np.sign(np.vecdot(self.components_ @ whitening.inverse[:, : len(rows)], rows))
        self._keep(Tracker.at(whitening, signs[:, None] * rows, self._moments))
        self._open_stream(len(whitening.mean), n_samples)
        return order

    def _rescale_channels(self, scales: np.ndarray) -> None:
        super()._rescale_channels(scales)
        for name, factor in (
            ("_mean", scales),
            ("_unmixing", 1 / scales),
            ("_mixing", scales[:, None]),
        ):
            if hasattr(self, name):  # not while a stream waits for enough rows
                setattr(self, name, getattr(self, name) * factor)

    def _open_stream(self, n_channels: int, n_samples_seen: int) -> None:
        self._waiting = self._last_row = np.empty((0, n_channels))
        self.n_samples_seen_ = n_samples_seen

    def _new_rows(self, X: np.ndarray) -> np.ndarray:
        """Return the rows that differ from the one before. On silence, B would grow without end."""
        rows = np.concatenate([self._last_row, X], dtype=float)
        refuse_large_values(Samples.of(X))
        is_new = np.r_[not len(self._last_row), (rows[1:] != rows[:-1]).any(axis=1)]
        self._last_row = rows[-1:].copy()
        return rows[is_new]

    def _start(self, rows: np.ndarray, n_needed: int) -> Tracker:
        """Start from a point that depends on the sources alone, as every later step does."""
        for raw in Samples.of(rows[:n_needed]), Samples.of(rows):
            whitening = self._whiten(raw, sorted_probe(raw))
            if len(whitening.matrix) == rows.shape[1]:
                break  # otherwise a source may only be late
        self.rank_ = len(whitening.matrix)
        white = whitening.apply(raw, self._count_components(whitening, len(raw)))
        W = starting_rotation(white, self.random_state)
        # Each component takes over from the channel most like it, whatever the units.
        patterns = unit_rows(whitening.inverse)[:, : len(W)] @ W.T
        channels = pair_with_channels(patterns)
        signs = np.copysign(1, patterns[channels, np.arange(len(W))])
        W = (signs[:, None] * W)[np.argsort(channels)]
        return Tracker.at(whitening, W, stability_moments(white, W))

    def _pass_channels_through(self, dtype: str) -> None:
        mean, deviation = self._waiting.mean(axis=0), (self._waiting - self._waiting[0]).std(axis=0)
        deviation[deviation == 0] = 1
        self.rank_ = len(mean)
        count = self.n_components if COUNT.accepts(self.n_components) else self.rank_
        chosen = np.eye(min(count, self.rank_), self.rank_)  # type: ignore[type-var, arg-type]
        left_out = float((deviation[len(chosen) :] ** 2).sum())
        model = Tracker(mean, chosen / deviation, (chosen * deviation).T, np.empty(0), left_out)
        self._publish(model, dtype)

    def _keep(self, tracker: Tracker) -> None:
        self.__dict__.update({f"_{name}": value for name, value in vars(tracker).items()})

    def _publish(self, tracker: Tracker, dtype: str) -> None:
        self.components_ = tracker.unmixing.astype(dtype)
        self.mixing_ = tracker.mixing.astype(dtype)
        self.mean_ = tracker.mean.astype(dtype)
        variances = (tracker.mixing**2).sum(axis=0)
        ratios = variances / (variances.sum() + tracker.residual_variance)
        self.explained_variance_ratio_ = ratios.astype(dtype)
        self.n_components_ = len(variances)
