"""SOBI: joint diagonalisation of lagged covariances."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from .._core.base import Solution
from .._core.parameters import Rule, one_of
from .._core.whitening import White
from .._engines.jacobi import diagonalise_orthogonally
from .._engines.lagged import lagged_covariances
from .._engines.partial_fit import StreamingBSS
from .._engines.resolution import proportional_spectra
from .._engines.start import warm_rotation
from ._lags import WHITENING_LAGS, LaggedBSS, Lags, choose_lags, fill_docstring, listed_lags

_DEFAULT_LAGS = 100


@fill_docstring
class SOBI(LaggedBSS, StreamingBSS):
    """Second-order blind identification.

    It rotates white data until its lagged covariance matrices are as diagonal as they can be [1]_.
    The sources may be Gaussian, but their spectra must differ, and the rows of `X` must be in
    their order in time. Complex input works too.

    Parameters
    ----------
    %(n_components)s
    lags : int or sequence of int, default=None
        The lags in samples. An integer p means 1 to p. None means 1 to 100, but at most a
        fiftieth of the samples and a third of a typical segment.
    weighting : {"equal", "frobenius"}, default="equal"
        "frobenius" multiplies each matrix by its own norm, so that lags of little correlation
        count for less.
    whitening : {"standard", "robust"}, default="standard"
        "robust" whitens by lagged covariances, which white sensor noise does not bias; see
        :ref:`robust-whitening`. The outputs are then not exactly uncorrelated.
    %(whitening_lags)s
    max_iter : int, default=1000
        The most iterations of :func:`skbss.linalg.jacobi`.
    tol : float, default=1e-6
        Stop when no Jacobi rotation has a sine above this.
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    lags_ : ndarray of shape (n_lags,)
        The lags used.
    %(whitening_used)s
    n_iter_ : int
        The number of iterations of the diagonaliser.
    converged_ : bool
        Whether `tol` was reached. If not, `fit` warns.
    %(convergence)s

    See Also
    --------
    AMUSE : The closed form for a single lag.

    Notes
    -----
    The matrices are symmetrised, and the paper gives them equal weights. The program of Belouchrani
    and Cichocki is ``SOBI(lags=4, weighting="frobenius")``. Cichocki's acsobiro (SOBI-RO) is
    ``SOBI(weighting="frobenius", whitening="robust", whitening_lags=1)``, except that it whitens by
    the singular values of an unsymmetrised matrix, also where the autocorrelations at lag one
    vanish or differ in sign.

    References
    ----------
    .. [1] A. Belouchrani, K. Abed-Meraim, J.-F. Cardoso and E. Moulines, "A blind source
       separation technique using second-order statistics", IEEE Trans. Signal Processing 45(2),
       1997.

    Examples
    --------
    >>> from skbss import SOBI
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(20_000, 3, "autoregressive", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = SOBI(lags=10).fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        **LaggedBSS._rules,
        "weighting": one_of("equal", "frobenius"),
    }
    _accepts_complex = True

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        lags: Lags = None,
        weighting: str = "equal",
        whitening: str = "standard",
        whitening_lags: Lags = None,
        max_iter: int = 1000,
        tol: float = 1e-6,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.lags = lags
        self.weighting = weighting
        self.whitening = whitening
        self.whitening_lags = whitening_lags
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _stream_lags(self) -> tuple[np.ndarray, int]:
        uses = [(self.lags, _DEFAULT_LAGS), (self.whitening_lags, WHITENING_LAGS)]
        uses = uses[: 1 + (self.whitening == "robust")]
        lags = [listed_lags(default if given is None else given) for given, default in uses]
        return np.concatenate(lags), max(1 if given is None else np.max(given) for given, _ in uses)

    def _solve(self, white: White) -> Solution:
        samples = white.precise_to(self.tol)
        self.lags_ = lags = choose_lags(samples, self.lags, _DEFAULT_LAGS)
        matrices, counts = lagged_covariances(samples, lags)
        whitener = self._fit_whitener(samples, matrices, counts)
        Q = whitener.matrix
        targets = Q @ matrices @ Q if whitener.is_robust else matrices
        if self.weighting == "frobenius":
            by_lag = targets.reshape(len(lags), -1)
            targets = (by_lag * np.linalg.norm(by_lag, axis=1)[:, None]).reshape(targets.shape)
        solution = diagonalise_orthogonally(
            targets, self.tol, self.max_iter, warm_rotation(white, Q)
        )
        W = solution.unmixing @ Q
        ambiguity = proportional_spectra(white.fast, W, lags, counts, matrices, whitener)
        return solution._replace(unmixing=W, ambiguity=ambiguity)
