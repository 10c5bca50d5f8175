"""Molgedey and Schuster's method, with a lag that it chooses itself."""

from collections.abc import Mapping
from typing import ClassVar

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, NONE, Rule, either
from .._core.whitening import White
from .._engines.one_lag import separate_at_lag, spreading_lag
from ._lags import choose_lags


@fill_docstring
class MolgedeySchuster(InstantaneousBSS):
    """Decorrelation at one lag, chosen so that the sources differ most there.

    It finds the outputs that are uncorrelated both at lag zero and at one other lag [1]_. Starting
    from lag one, it moves to the lag at which the outputs' autocorrelations are best spread, and
    separates again, until a lag recurs [2]_. The sources may be Gaussian, but there must be one lag
    at which all their autocorrelations differ, and the rows of `X` must be in their order in time.

    Parameters
    ----------
    %(n_components)s
    lag : int, default=None
        The lag in samples. None chooses it.
    max_lag : int, default=None
        The longest lag to choose. None means 1000, but at most a fiftieth of the samples and a
        third of a typical segment.

    Attributes
    ----------
    %(attributes)s
    lag_ : int
        The lag used.

    See Also
    --------
    AMUSE : The same at a given lag.
    SOBI : Uses many lags at once.

    Notes
    -----
    This is the form of the DTU toolbox's icaMS. It symmetrises the lagged covariance, where [1]_
    does not and can get complex eigenvectors. The best lag is that at which the sorted
    autocorrelations of n outputs rise most nearly in steps of 1 / (n − 1), in the sum of absolute
    errors. The search takes at most ten rounds.

    References
    ----------
    .. [1] L. Molgedey and H. G. Schuster, "Separation of a mixture of independent signals using
       time delayed correlations", Physical Review Letters 72(23), 1994.
    .. [2] T. Kolenda, L. K. Hansen and J. Larsen, "Signal detection using ICA: application to chat
       room topic spotting", ICA, 2001.

    Examples
    --------
    >>> from skbss import MolgedeySchuster
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(20_000, 3, "autoregressive", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = MolgedeySchuster().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = dict.fromkeys(["lag", "max_lag"], either(COUNT, NONE))
    _uses_time = True
    _sums_only = False
    _max_components = None

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        lag: int | None = None,
        max_lag: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.lag = lag
        self.max_lag = max_lag

    def _solve(self, white: White) -> Solution:
        if self.lag is None:
            n_choices = len(choose_lags(white.fast, self.max_lag, 1000))
            self.lag_ = spreading_lag(white.fast, n_choices)
        else:
            n_choices, self.lag_ = 1, int(self.lag)
        return separate_at_lag(white, self.lag_, n_choices)
