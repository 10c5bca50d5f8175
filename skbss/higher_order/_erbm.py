"""ICA by entropy rate bound minimisation."""

from collections.abc import Mapping
from typing import Any, ClassVar

from .._core.backends import to_numpy
from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, NONE, Rule, either
from .._core.whitening import White
from .._engines.entropy_rate import minimise_entropy_rate
from .._engines.lagged import check_lag, default_lags

_DEFAULT_ORDER = 10


@fill_docstring
class ERBM(InstantaneousBSS):
    """Entropy rate bound minimisation (ICA-ERBM), also called full blind source separation (FBSS).

    Each source is taken for filtered independent noise. ERBM learns a filter that undoes this for
    each output, and minimises the bound of :class:`EBM` on the entropy of what is left [1]_. So it
    uses both spectra and non-Gaussianity, and fails only where Gaussian sources have equal
    spectra. The rows of `X` must be in their order in time. It holds the covariance of all lagged
    components.

    Parameters
    ----------
    %(n_components)s
    order : int, default=None
        The longest lag of each filter, which has ``order + 1`` taps. None means 10, but at most a
        fiftieth of the samples and a third of a typical segment.
    %(max_iter)s
    tol : float, default=3e-4
        Stop when no entry of the relative gradient is above this, or when no longer step lowers
        the cost. The cost has kinks, so its gradient need not vanish.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    order_ : int
        The order used.
    filters_ : ndarray of shape (n_components, order + 1)
        The taps that turn each source into its innovations, at unit variance.
    %(iteration_attributes)s

    See Also
    --------
    EBM : The same without filters, and much faster.
    SOBI : Uses the spectra alone.

    Notes
    -----
    The cost is the paper's. The unmixing matrix and the filters are optimised together by
    L-BFGS, not in turn by gradient steps, from a few iterations of :class:`EBM` on the unfiltered
    data. The filters need not have minimum phase: each starts from the better of linear prediction
    and blind deconvolution by kurtosis. The cost has many local minima in the filters, so results
    from different starts agree only statistically.

    References
    ----------
    .. [1] X.-L. Li and T. Adalı, "Blind spatiotemporal separation of second and/or higher-order
       correlated sources by entropy rate minimization", ICASSP, 2010.

    Examples
    --------
    >>> from skbss import ERBM
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> kinds = ["autoregressive", "autoregressive", "laplace", "uniform"]
    >>> sources = make_sources(5000, kind=kinds, random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = ERBM().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"order": either(COUNT, NONE)}
    _max_components = 128
    _uses_time = True
    _exactly_invariant = False

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        order: int | None = None,
        max_iter: int = 1000,
        tol: float = 3e-4,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.order = order
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        order = self.order or len(default_lags(white.fast, _DEFAULT_ORDER))
        self.order_ = check_lag(white.fast, int(order))
        earlier = to_numpy(getattr(self, "filters_", [])).astype(float)
        return minimise_entropy_rate(
            white, self.order_, self.tol, self.max_iter, self.random_state, earlier
        )
