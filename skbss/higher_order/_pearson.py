"""Pearson-ICA: scores from the Pearson system, matched to the moments."""

from typing import Any

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.whitening import White
from .._engines import moment_scores


@fill_docstring
class PearsonICA(InstantaneousBSS):
    """ICA with scores from the Pearson system of densities, which makes use of skewness.

    In every step of symmetric FastICA, each output's nonlinearity is the score of the Pearson
    density with the output's skewness and kurtosis [1]_. So it separates skewed sources even if
    their kurtosis is a Gaussian's. At most one source may be Gaussian in both moments. The outputs
    are uncorrelated.

    Parameters
    ----------
    %(n_components)s
    %(max_iter)s
    tol : float, default=1e-4
        It stops when a step turns each component by ``1 - |cos|`` less than this.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    %(iteration_attributes)s

    See Also
    --------
    EGLD : Also fits heavy and light tails, where this method uses tanh.

    Notes
    -----
    The Pearson score is used where ``2.6 <= m4 <= 4 + m3**2`` for the third and fourth moments
    ``m3`` and ``m4``, and tanh elsewhere. On heavy-tailed sources such as speech the result is
    therefore FastICA's. Scores are limited to ±20 towards the edges of a bounded density, and are
    interpolated from a table. The search starts with tanh, and an output that keeps crossing the
    border is left on one side after ten changes. With fewer than 200 samples, tanh is used
    throughout.

    References
    ----------
    .. [1] J. Karvanen, J. Eriksson and V. Koivunen, "Pearson system based method for blind
       separation", ICA, 2000.

    Examples
    --------
    >>> from skbss import PearsonICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, kind=["skewed", "skewed", "laplace"], random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = PearsonICA().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        model = moment_scores.PEARSON
        return moment_scores.solve(white, model, self.tol, self.max_iter, self.random_state)
