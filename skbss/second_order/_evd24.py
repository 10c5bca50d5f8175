"""EVD24: the eigenvectors of a weighted sum of lagged covariances and cumulants."""

from .._core.base import Solution
from .._core.whitening import White
from .._engines.lagged import lagged_covariances
from .._engines.weighted_sum import delayed_cumulants, separate_by_weighted_sum
from ._lags import LaggedBSS, Lags, choose_lags, fill_docstring


@fill_docstring
class EVD24(LaggedBSS):
    """One eigendecomposition of a weighted sum of second- and fourth-order statistics.

    It adds delayed cumulant matrices to the lagged covariances of :class:`EVD2` [1]_. So it
    separates coloured Gaussian sources and white sources of distinct kurtosis, also in one mixture.
    White sources of one density stay mixed, and fourth moments are sensitive to outliers.

    Parameters
    ----------
    %(n_components)s
    lags : int or sequence of int, default=None
        The lags in samples. An integer p means 1 to p. None means 1 to 10, but at most a fiftieth
        of the samples and a third of a typical segment.
    whitening : {"standard", "robust"}, default="robust"
        "robust" whitens by lagged covariances, which white sensor noise does not bias; see
        :ref:`robust-whitening`. The outputs are then not exactly uncorrelated.
    %(whitening_lags)s

    Attributes
    ----------
    %(attributes)s
    lags_ : ndarray of shape (n_lags,)
        The lags used.
    %(whitening_used)s

    See Also
    --------
    EVD2 : The covariances alone.
    JADE : Separates white sources of one density too.

    Notes
    -----
    This is a reconstruction of the method of [1]_, ICALAB's evd24, whose details are not known.
    For white z and C(p) = E[z(t) z(t − p)ᵀ], the cumulant matrix is
    E[‖z(t − p)‖² z(t) z(t)ᵀ] − n I − 2 C(p) C(p)ᵀ. It is taken at lag zero and at the `lags` that
    are below a 128th of the samples. Each is scaled to the sampling noise of a lagged covariance,
    and the weights are then chosen as in :class:`EVD2`.

    References
    ----------
    .. [1] P. Georgiev and A. Cichocki, "Robust blind source separation utilizing second and fourth
       order statistics", ICANN, 2002.

    Examples
    --------
    >>> from skbss import EVD24
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(20_000, 3, ["autoregressive", "laplace", "uniform"], random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = EVD24().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 20)
    True
    """

    _sums_only = False
    _max_components = 192

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        lags: Lags = None,
        whitening: str = "robust",
        whitening_lags: Lags = None,
    ) -> None:
        self.n_components = n_components
        self.lags = lags
        self.whitening = whitening
        self.whitening_lags = whitening_lags

    def _solve(self, white: White) -> Solution:
        self.lags_ = lags = choose_lags(white.fast, self.lags, 10)
        lagged, counts = lagged_covariances(white.exact, lags)
        whitener = self._fit_whitener(white.exact, lagged, counts)
        cumulants = delayed_cumulants(white.exact, lags)
        return separate_by_weighted_sum(white.fast, lags, lagged, counts, whitener, cumulants)
