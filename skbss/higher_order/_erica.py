"""ERICA: separation by fourth-order cumulants alone."""

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.whitening import White
from .._engines.dependence import dependent_outputs
from .._engines.erica import cancel_cross_cumulants
from .._engines.fixed_point import step
from .._engines.identifiability import gaussian_outputs
from .._engines.kurtosis_gaps import gaussian_kurtoses
from .._engines.nonlinearities import cube
from .._engines.pair_cumulants import comon_harmonics, pair_cumulants, rotate_to_peaks
from .._engines.start import starting_rotation

_START_TOL = 1e-2
_START_STEPS = 100


@fill_docstring
class ERICA(InstantaneousBSS):
    """Equivariant robust ICA, which Gaussian noise does not bias.

    It seeks outputs whose cross-cumulants ``cum(y_i, y_j, y_j, y_j)`` vanish, and does not make
    them uncorrelated [1]_. Gaussian noise of any covariance adds nothing to those cumulants, so
    the mixing matrix stays consistent under it. The outputs still hold the noise. Without noise it
    is less accurate than :class:`JADE`.

    At most one source may have zero excess kurtosis, and fourth moments are sensitive to outliers.
    The iteration descends no loss, and need not converge if the sources are dependent. Beside
    sources with kurtoses in the hundreds it can stray from a good start, without a warning.

    Parameters
    ----------
    %(n_components)s
    max_iter : int, default=1000
        The most iterations.
    tol : float, default=1e-4
        Stop when no cross-cumulant is above this, with the outputs scaled to a fourth cumulant
        of ±1.
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    n_iter_ : int
        The number of iterations.
    converged_ : bool
        Whether `tol` was reached. If not, `fit` warns.
    %(convergence)s

    See Also
    --------
    JADE : Trusts the covariance too, which is better where there is little noise.

    Notes
    -----
    The update and its step size are the paper's. Here it starts from a rough :class:`ComonICA`,
    the outputs are rescaled exactly before each step, the step does not decay, and there are no
    random restarts.

    The paper allows no Gaussian source, which would leak freely into every output. Here an output
    whose kurtosis at the start is within sampling noise of zero is made uncorrelated with the
    others instead, so noise does bias that one.

    References
    ----------
    .. [1] S. Cruces, L. Castedo and A. Cichocki, "Robust blind source separation algorithms using
       cumulants", Neurocomputing 49, 2002.

    Examples
    --------
    >>> from skbss import ERICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, 3, "uniform", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = ERICA().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _max_components = 320

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        cumulants = pair_cumulants(white.precise_to(self.tol / 10))
        if (W := white.start) is None:
            W = starting_rotation(white.fast)
            W = rotate_to_peaks(cumulants, comon_harmonics, W, _START_TOL, _START_STEPS).unmixing
        statistics = step(white.fast, W, cube)
        gaussian = gaussian_kurtoses(white.fast, W, statistics.tau)
        if (ambiguity := gaussian_outputs(white.fast, W, statistics)) is not None:
            gaussian[ambiguity.rows] = True
        solution = cancel_cross_cumulants(cumulants, gaussian, W, self.tol, self.max_iter)
        return solution.doubting(ambiguity or dependent_outputs(white.fast, W))
