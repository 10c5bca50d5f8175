"""WASOBI: lagged covariances, weighted as is best for autoregressive sources."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from .._core.base import Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, NONE, Rule, either
from .._core.whitening import White
from .._engines.block_autoregressive import choose_order, separate
from .._engines.partial_fit import StreamingBSS

_DEFAULT_ORDER = 10


@fill_docstring
class WASOBI(StreamingBSS):
    """Weights-adjusted second-order blind identification.

    It fits an autoregressive model to each output, and weighs the lagged covariances of each pair
    by those models [1]_ [2]_. On Gaussian autoregressive sources it nears the Cramér-Rao bound.
    The outputs are not forced to be uncorrelated. The sources' spectra must differ, and the rows
    of `X` must be in their order in time. It trusts weak bands most, so sensor noise that fills
    them harms it more than `SOBI`.

    Parameters
    ----------
    %(n_components)s
    order : int, default=None
        The order of the models, which is also the longest lag. None means 10, but at most a
        fiftieth of the samples and a third of a typical segment.
    max_iter : int, default=1000
        The most quasi-Newton steps. They use the covariances alone, not the samples.
    tol : float, default=1e-6
        Stop when each entry of the relative gradient, over the root of its curvature, is below
        this.
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    order_ : int
        The order used.
    isr_ : ndarray of shape (n_components, n_components)
        The predicted power of source ``j`` in output ``i``, relative to that output's own source,
        if the model holds. The diagonal is zero.
    n_iter_ : int
        The number of quasi-Newton steps.
    converged_ : bool
        Whether `tol` was reached. If not, `fit` warns.
    %(convergence)s

    See Also
    --------
    SOBI : Equal weights, and uncorrelated outputs.
    BARBI : The same model in each of several blocks.

    Notes
    -----
    The weighted diagonalisation of [2]_ has the stationary points of the Gaussian likelihood.
    That likelihood is maximised here to `tol`, in place of three rounds of reweighting. A floor
    under each spectrum, which falls with the number of samples, replaces the limit on the poles'
    radius.

    References
    ----------
    .. [1] A. Yeredor, "Blind separation of Gaussian sources via second-order statistics with
       asymptotically optimal weighting", IEEE Signal Processing Letters 7(7), 2000.
    .. [2] P. Tichavský and A. Yeredor, "Fast approximate joint diagonalization incorporating
       weight matrices", IEEE Trans. Signal Processing 57(3), 2009.

    Examples
    --------
    >>> from skbss import WASOBI
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(20_000, kind="autoregressive", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = WASOBI().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"order": either(COUNT, NONE)}
    _uses_time = True

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        order: int | None = None,
        max_iter: int = 1000,
        tol: float = 1e-6,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.order = order
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _stream_lags(self) -> tuple[np.ndarray, int]:
        return np.arange((self.order or _DEFAULT_ORDER) + 1), self.order or 0

    def _solve(self, white: White) -> Solution:
        self.order_ = choose_order(white.exact, self.order, _DEFAULT_ORDER)
        reason = (
            "each has the spectrum of another at this order. EFICA can separate non-Gaussian "
            "sources of equal spectra, and BARBI those whose loudness or spectrum varies."
        )
        return separate(white, self.order_, None, self.tol, self.max_iter, reason)
