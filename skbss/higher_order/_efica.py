"""EFICA: FastICA with a nonlinearity for each source."""

from typing import Any

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.whitening import White
from .._engines import efica


@fill_docstring
class EFICA(InstantaneousBSS):
    """Efficient FastICA, which nears the Cramér-Rao bound on generalised Gaussian sources.

    It runs symmetric FastICA, tunes each component with a nonlinearity chosen from its fourth
    moment, and then weighs the components against each other by their predicted accuracy [1]_.
    The outputs are not forced to be uncorrelated. At most one source may be Gaussian, and skewness
    is of no use to it.

    Parameters
    ----------
    %(n_components)s
    max_iter : int, default=1000
        The most iterations of the symmetric stage over all the samples. Tuning takes up to 50
        more.
    tol : float, default=1e-4
        The symmetric stage stops when a step turns each component by ``1 - |cos|`` less than
        this. Tuning stops at a tenth of it.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    isr_ : ndarray of shape (n_components, n_components)
        The predicted power of source ``j`` in output ``i``, relative to that output's own source,
        if the samples are independent. The diagonal is zero.
    %(iteration_attributes)s

    See Also
    --------
    FastICA : The first stage alone.

    Notes
    -----
    The nonlinearities are the rational ones of [2]_. Sub-Gaussian sources get powers up to the
    14th; the separate score that the authors later added for bimodal sources is not used.

    References
    ----------
    .. [1] Z. Koldovský, P. Tichavský and E. Oja, "Efficient variant of algorithm FastICA for
       independent component analysis attaining the Cramér-Rao lower bound", IEEE Trans. Neural
       Networks 17(5), 2006.
    .. [2] P. Tichavský, Z. Koldovský and E. Oja, "Speed and accuracy enhancement of linear ICA
       techniques using rational nonlinear functions", ICA, 2007.

    Examples
    --------
    >>> from skbss import EFICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, 3, "uniform", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = EFICA().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 35)
    True
    """

    _max_components = None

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
        return efica.separate(white, self.tol, self.max_iter, self.random_state)
