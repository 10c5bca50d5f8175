"""EGLD: scores from the extended generalised lambda distribution."""

from typing import Any

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.whitening import White
from .._engines import moment_scores


@fill_docstring
class EGLD(InstantaneousBSS):
    """ICA with scores from the extended generalised lambda distribution.

    In every step of symmetric FastICA, each output's nonlinearity is the score of a density with
    the output's skewness and kurtosis: a generalised lambda law for heavy tails, and a beta law for
    light ones [1]_. It separates skewed sources even if their kurtosis is a Gaussian's. At most one
    source may be Gaussian in both moments, and four moments say little about a density with
    several modes. The outputs are uncorrelated.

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
    PearsonICA : Fits only densities that are near the Gaussian in kurtosis.

    Notes
    -----
    The lambda law is used where ``m4 > 2.2 + 2 * m3**2`` for the third and fourth moments ``m3``
    and ``m4``. This border was not checked against the authors' program. The law's shape is found
    by Newton's method. tanh takes over where no shape matches, and where the beta law is nearly
    flat or U-shaped. Scores are limited to ±20 and interpolated from a table. The search starts
    with tanh, and an output stays in its family after ten changes. With fewer than 200 samples,
    tanh is used throughout.

    References
    ----------
    .. [1] J. Eriksson, J. Karvanen and V. Koivunen, "Source distribution adaptive maximum
       likelihood estimation of ICA model", ICA, 2000.

    Examples
    --------
    >>> from skbss import EGLD
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, kind=["skewed", "skewed", "laplace"], random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = EGLD().fit_transform(X)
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
        model = moment_scores.EXTENDED_LAMBDA
        return moment_scores.solve(white, model, self.tol, self.max_iter, self.random_state)
