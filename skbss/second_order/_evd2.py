"""EVD2: the eigenvectors of a weighted sum of lagged covariances."""

from .._core.base import Solution
from .._core.whitening import White
from .._engines.lagged import lagged_covariances
from .._engines.weighted_sum import separate_by_weighted_sum
from ._lags import LaggedBSS, Lags, choose_lags, fill_docstring


@fill_docstring
class EVD2(LaggedBSS):
    """One eigendecomposition of a weighted sum of lagged covariances.

    After robust whitening, it weighs the lags so that the eigenvalues of their sum lie far apart
    [1]_. Each pair of sources then needs to differ at only one lag, and not all at the same one.
    They may be Gaussian, and the rows of `X` must be in their order in time. With many sources the
    eigenvalues crowd, and joint diagonalisation does better.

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
    SOBI : Diagonalises the same matrices jointly.
    EVD24 : Adds fourth-order cumulants to the sum.

    Notes
    -----
    The structure is that of [1]_ and of ICALAB's evd, whose lags and optimiser are not known. Here
    the weights have unit length and maximise the product of the gaps between all the eigenvalues,
    by BFGS from the best single lag or from equal weights.

    References
    ----------
    .. [1] P. Georgiev and A. Cichocki, "Blind source separation via symmetric eigenvalue
       decomposition", ISSPA, 2001.

    Examples
    --------
    >>> from skbss import EVD2
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(20_000, 3, "autoregressive", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = EVD2().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _sums_only = False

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
        return separate_by_weighted_sum(white.fast, lags, lagged, counts, whitener)
