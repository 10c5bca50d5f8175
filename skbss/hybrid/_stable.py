"""StableICA: which components come back when the start and the samples change."""

from collections.abc import Mapping
from copy import copy
from typing import Any, ClassVar

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, NONE, Rule, either
from .._core.samples import Samples
from .._core.validation import warn
from .._core.whitening import White
from .._engines.clusters import cluster_similarity, margins, match_refits, similarity
from .._engines.start import unit_rows
from .._engines.tones import shared_tones
from ..exceptions import DataWarning
from ..higher_order import ComplexFastICA, FastICA
from ._refits import Fit, Recording, fit_quietly, halves, refit, restarted, white_patterns

_N_RESTARTS = 2  # further fits to all the samples
_CLEAR_GAIN = 0.02  # in summed similarity; fits that reach the same optimum differ by less
_MOST_BLOCKS = 64
_FEWEST_BLOCKS, _BLOCK_ROWS = 12, 500  # for methods that use time
_MODEL = ("components_", "mixing_", "mean_", "explained_variance_ratio_", "n_components_", "rank_")


@fill_docstring
class StableICA(InstantaneousBSS):
    """Any instantaneous estimator, with a measure of how far each component can be trusted.

    Like ICASSO [1]_, it refits the estimator from other starts on resamples of the data, and
    clusters all the components by the correlation of their outputs. A source gives a tight
    cluster, far from the others. Directions that the estimator cannot tell apart, such as those
    of a Gaussian subspace for `FastICA`, come out differently each time. Stability shows variance
    and not bias: a mixture that the estimator prefers on all the data is stable too. It
    warns of such a pair if the two plainly hold the same tones.

    Parameters
    ----------
    estimator : estimator, default=None
        One of skbss's estimators for instantaneous mixtures. None means `FastICA`, or
        `ComplexFastICA` for complex data.
    n_components : int, float or "mle", default=None
        If not None, it takes the place of the estimator's own.
    n_refits : int, default=20
        The number of resamples. Each keeps one block at random of every two in a row.
    block_length : int, default=None
        The samples in a block. It should be well above the estimator's lags and frames, and above
        the signals' memory. None gives 64 blocks, or for a method that uses time as few as 12, to
        keep them 500 samples long.
    n_jobs : int, default=None
        The number of processes that refit, as in scikit-learn. The result does not depend on it.
    random_state : int, Generator or RandomState, default=None
        Chooses the resamples and the starts. None gives the same ones on every run.

    Attributes
    ----------
    %(attributes)s
    stability_ : ndarray of shape (n_components,)
        The mean absolute correlation within each component's cluster, less that with the nearest
        other cluster. It is above 0.9 for a well-determined source, and about 0.5 or less for an
        arbitrary direction.
    cluster_similarity_ : ndarray of shape (n_components, n_components)
        The mean absolute correlation between the members of two clusters. Components that the
        refits mix with each other form a block.
    refit_similarity_ : ndarray of shape (n_refits, n_components)
        The absolute correlation of each component with its counterpart in each refit, or
        zero if that refit did not find one.
    estimator_ : estimator
        The fit to all the samples that `components_` comes from. Only its warnings are passed on.

    Notes
    -----
    It departs from the paper in four ways.

    - Halves drawn without replacement vary as much as bootstrap samples, but hold no ties, which
      would mislead the methods that estimate a density.
    - A cluster takes exactly one component of each refit, by optimal assignment, where the paper
      uses average linkage.
    - The components are those of the one fit to all the samples, from up to three starts, that
      agrees best with the refits. Centrotypes from different refits need not be invertible.
    - The paper's index subtracts the similarity to all other clusters, which many unrelated
      components would dilute. `stability_` is also lowered for a component outside its cluster.

    References
    ----------
    .. [1] J. Himberg, A. Hyvärinen and F. Esposito, "Validating the independent components of
       neuroimaging time series via clustering and visualization", NeuroImage 22(3), 2004.

    Examples
    --------
    >>> from skbss import EFICA, StableICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> X, _ = make_mixture(make_sources(10_000, 3, random_state=0), random_state=0)
    >>> StableICA(EFICA()).fit(X).stability_ > 0.9
    array([ True,  True,  True])
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "estimator": Rule(
            "None or one of skbss's estimators for instantaneous mixtures, such as FastICA()",
            lambda value: value is None or isinstance(value, InstantaneousBSS),
        ),
        "n_refits": Rule(
            "an integer of 2 or more", lambda value: COUNT.accepts(value) and value > 1
        ),
        "block_length": either(COUNT, NONE),
    }
    _accepts_complex = True
    _numpy_only, _sums_only = True, False
    _max_components = None

    def __init__(
        self,
        estimator: Any = None,
        n_components: int | float | str | None = None,
        *,
        n_refits: int = 20,
        block_length: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_components = n_components
        self.n_refits = n_refits
        self.block_length = block_length
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def _uses_time(self) -> bool:  # type: ignore[override]
        return getattr(self.estimator, "_uses_time", False)

    def _solve(self, white: White) -> Solution:
        raise NotImplementedError("StableICA leaves the solving to its estimator.")

    def _fit(self, raw: Samples, dtype: str) -> None:
        default = ComplexFastICA() if raw.is_complex else FastICA()
        estimator = clone(default if self.estimator is None else self.estimator)
        if self.n_components is not None:
            estimator.set_params(n_components=self.n_components)
        edges, recording = self._block_edges(raw), Recording.of(raw)
        first = fit_quietly(estimator, recording)
        estimator.set_params(n_components=first.estimator.n_components_)
        patterns = white_patterns(raw)

        generator = np.random.default_rng(0 if self.random_state is None else self.random_state)
        tasks = [
            delayed(refit)(restarted(estimator, generator), recording, edges, chosen, patterns)
            for chosen in halves(len(edges) - 1, self.n_refits, generator)
        ] + [
            delayed(fit_quietly)(restarted(estimator, generator), recording)
            for _ in range(_N_RESTARTS if hasattr(estimator, "random_state") else 0)
        ]
        results = Parallel(self.n_jobs)(tasks)
        refits, restarts = np.array(results[: self.n_refits]), results[self.n_refits :]

        def agreement(fit: Fit) -> float:
            centres = unit_rows(fit.estimator.components_ @ patterns)
            total = match_refits(centres, refits)[1].mean(axis=0).sum()
            return total + _CLEAR_GAIN * (fit is first)

        self.estimator_, caught = max([first, *restarts], key=agreement)
        for name in _MODEL:
            setattr(self, name, getattr(self.estimator_, name))
        self._store_clusters(unit_rows(self.components_ @ patterns), refits)
        for message, category in caught:
            warn(message, category)
        # The refits can agree on a false optimum.
        if not caught and (mixed := shared_tones(self._centred(raw).project(self.components_))):
            self._warn_of_mixtures(np.arange(self.n_components_), *mixed)
        if n_failed := np.count_nonzero(~refits.any(axis=(1, 2))):
            warn(
                f"{type(estimator).__name__} could not fit {n_failed} of the {self.n_refits} "
                "resamples, which lowers stability_. Give it more samples, or raise block_length.",
                DataWarning,
            )

    def _rescale_channels(self, scales: np.ndarray) -> None:
        super()._rescale_channels(scales)
        self.estimator_ = copy(self.estimator_)
        self.estimator_._rescale_channels(scales)

    def _block_edges(self, raw: Samples) -> np.ndarray:
        n_samples = len(raw)
        if self.block_length is None:
            n_long = max(n_samples // _BLOCK_ROWS, _FEWEST_BLOCKS)
            n_blocks = min(n_long, _MOST_BLOCKS) if self._uses_time else _MOST_BLOCKS
            return raw.window_edges(n_samples / n_blocks)
        if n_samples < 8 * self.block_length:
            raise ValueError(
                f"block_length={self.block_length} leaves too few ways to resample {n_samples} "
                "samples. It can be at most an eighth of them."
            )
        return raw.window_edges(self.block_length)

    def _store_clusters(self, centres: np.ndarray, refits: np.ndarray) -> None:
        clusters, self.refit_similarity_ = match_refits(centres, refits)
        self.cluster_similarity_ = cluster_similarity(clusters)
        # A tight cluster is no credit to a component that lies outside it.
        to_centres = similarity(centres, clusters).mean(axis=0)
        self.stability_ = np.minimum(margins(self.cluster_similarity_), margins(to_centres))
