"""Parra and Sajda's separation by one generalised eigendecomposition."""

from collections.abc import Mapping
from numbers import Real
from typing import ClassVar

import numpy as np

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, NONE, Rule, either, one_of
from .._core.samples import Samples
from .._core.whitening import White
from .._engines.eigenvalue_spread import spreading_interval
from .._engines.one_lag import separate_at_lag
from .._engines.resolution import equal_eigenvalues, unresolved, window_noise
from .._engines.windowed import N_NOISE_WINDOWS, window_covariances, window_cumulants

_INTERVAL = Rule(
    "a pair (start, stop) with 0 <= start < stop <= 1, other than (0, 1)",
    lambda value: (
        isinstance(value, tuple | list)
        and len(value) == 2
        and all(isinstance(end, Real) for end in value)
        and 0 <= value[0] < value[1] <= 1
        and value[1] - value[0] < 1
    ),
)


@fill_docstring
class GEVD(InstantaneousBSS):
    """The generalised eigenvectors of the covariance and one other statistic.

    Any matrix that is diagonal for the sources separates them, together with the covariance, if its
    eigenvalues differ [1]_. That is quick and has no local minima, but two sources with close
    eigenvalues stay mixed, so it suits few sources and many samples.

    Parameters
    ----------
    %(n_components)s
    statistic : {"nonwhite", "nonstationary", "nongaussian"}, default="nonwhite"
        The second matrix, and with it what must differ between the sources.

        - "nonwhite": the symmetrised covariance at `lag`. Their autocorrelations at that lag.
        - "nonstationary": the covariance within `interval`. Their shares of power in it.
        - "nongaussian": the fourth-order cumulants, summed over the channels. Their excess
          kurtosis times their variance in the channels.
    lag : int, default=1
        The lag in samples, for "nonwhite".
    interval : pair of float, default=None
        The start and the end of the interval for "nonstationary", as shares of the rows used.
        None takes the run of eighths that spreads the eigenvalues best.

    Attributes
    ----------
    %(attributes)s
    interval_ : pair of float
        The interval used. Only for "nonstationary".

    See Also
    --------
    AMUSE : The same as "nonwhite".
    SONS : Uses many intervals and lags at once.
    JADE : Uses all the fourth-order cumulants.

    Notes
    -----
    The cumulant matrix is E[‖x‖² x xᵀ] − R tr R − 2 R², with R the covariance. FOBI takes the same
    matrix of whitened data, and so needs distinct kurtoses. Here x is in the channels' own units:
    sources of one kurtosis separate if their strengths differ, and rescaling a channel changes the
    result.

    References
    ----------
    .. [1] L. Parra and P. Sajda, "Blind source separation via generalized eigenvalue
       decomposition", Journal of Machine Learning Research 4, 2003.

    Examples
    --------
    >>> from skbss import GEVD
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(20_000, 3, "uniform", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = GEVD(statistic="nongaussian").fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 20)
    True
    """

    interval_: tuple[float, float]
    _rules: ClassVar[Mapping[str, Rule]] = {
        "statistic": one_of("nonwhite", "nonstationary", "nongaussian"),
        "lag": COUNT,
        "interval": either(_INTERVAL, NONE),
    }
    _sums_only = False
    _max_components = None

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        statistic: str = "nonwhite",
        lag: int = 1,
        interval: tuple[float, float] | None = None,
    ) -> None:
        self.n_components = n_components
        self.statistic = statistic
        self.lag = lag
        self.interval = interval

    @property
    def _uses_time(self) -> bool:  # type: ignore[override]
        return self.statistic != "nongaussian"

    @property
    def _equivariant(self) -> bool:  # type: ignore[override]
        return self.statistic != "nongaussian"

    @property
    def _exactly_invariant(self) -> bool:  # type: ignore[override]
        return self.statistic != "nonstationary"  # the order of the segments moves the interval

    def _solve(self, white: White) -> Solution:
        if hasattr(self, "interval_"):  # from an earlier fit, perhaps with another statistic
            del self.interval_
        if self.statistic == "nonwhite":
            return separate_at_lag(white, int(self.lag))
        edges = white.exact.window_edges(len(white.exact) / N_NOISE_WINDOWS)
        if self.statistic == "nonstationary":
            return self._by_interval(white.exact, edges)
        return self._by_cumulants(white.exact, edges, (white.patterns**2).sum(axis=0))

    def _by_interval(self, white: Samples, edges: np.ndarray) -> Solution:
        self.interval_ = spreading_interval(white) if self.interval is None else self.interval
        start, stop = (round(end * len(white)) for end in self.interval_)
        if not 0 < stop - start < len(white):
            raise ValueError(
                f"interval={self.interval} holds {stop - start} of the {len(white)} samples. "
                "It must hold some of them, but not all."
            )
        edges = np.union1d(edges, [start, stop])
        inside = (edges[:-1] >= start) & (edges[:-1] < stop)
        parts = window_covariances(white, edges, np.array([0])).parts[:, 0]
        eigenvalues, vectors = np.linalg.eigh(parts[inside].sum(axis=0))
        W = vectors.T
        # Row i solves (1 − λ_i) inside = λ_i outside.
        shares = eigenvalues[:, None]
        variance = (1 - shares) ** 2 * window_noise(W @ parts[inside] @ W.T)
        variance += shares**2 * window_noise(W @ parts[~inside] @ W.T)
        reason = (
            "each has the same share of its power in the interval as another. Move the interval. "
            "SOBI can separate sources whose spectra differ, and EFICA non-Gaussian ones."
        )
        # The search widens a gap of noise about as much as a sum of four matrices can.
        rows = equal_eigenvalues(eigenvalues, variance, 4 if self.interval is None else 1)
        return Solution(W, ambiguity=unresolved(rows, reason))

    def _by_cumulants(self, white: Samples, edges: np.ndarray, variances: np.ndarray) -> Solution:
        # The white components are principal ones, so ‖x‖² is their squares weighted by `variances`.
        zero = np.array([0])
        cumulants = window_cumulants(white, edges, zero, variances / variances[0])
        eigenvalues, vectors = np.linalg.eigh(cumulants.total[0])
        W = vectors.T
        fourth = W @ cumulants.deviations[:, 0] @ W.T
        second = W @ window_covariances(white, edges, zero).deviations[:, 0] @ W.T
        variance = window_noise(fourth - eigenvalues[:, None] * second)
        reason = (
            "each has the same product of kurtosis and strength as another. EFICA can separate "
            "any non-Gaussian sources, and SOBI those whose spectra differ."
        )
        return Solution(
            W, ambiguity=unresolved(equal_eigenvalues(eigenvalues, variance, 1), reason)
        )
