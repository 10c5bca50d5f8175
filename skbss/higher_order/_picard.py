"""Picard: maximum-likelihood ICA by preconditioned L-BFGS."""

from collections.abc import Mapping
from typing import Any, ClassVar

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import BOOLEAN, Rule
from .._core.whitening import White
from .._engines.likelihood import maximise_likelihood


@fill_docstring
class Picard(InstantaneousBSS):
    """Maximum-likelihood independent component analysis by preconditioned L-BFGS.

    It converges to high precision on real data, where the model holds only roughly. At most one
    source may be Gaussian. The two switches give four methods:

    ========= ============ ==============================================================
    ``ortho`` ``extended`` Solution
    ========= ============ ==============================================================
    True      True         Picard-O [2]_, which is symmetric FastICA's
    True      False        The same, for super-Gaussian sources only
    False     True         Extended Infomax's
    False     False        icaML's: the likelihood of the density 1 / (π cosh y) [1]_
    ========= ============ ==============================================================

    Parameters
    ----------
    %(n_components)s
    ortho : bool, default=True
        Keep the sources exactly uncorrelated. Without that constraint, very sparse sources come
        out more accurately.
    extended : bool, default=True
        Learn whether each source is super- or sub-Gaussian. If False, all are taken as
        super-Gaussian, and `fit` warns when that leaves some mixed.
    %(max_iter)s
    tol : float, default=1e-7
        Stop when no entry of the relative gradient is above this.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    %(iteration_attributes)s

    See Also
    --------
    FastICA : A rougher answer in fewer iterations.

    Notes
    -----
    Steps are applied by the Cayley transform. The orthogonal form is preconditioned by the
    measured curvature of each pair, where the paper assumes independence. The result passes the
    saddle-point test of :class:`FastICA`.

    References
    ----------
    .. [1] P. Ablin, J.-F. Cardoso and A. Gramfort, "Faster independent component analysis by
       preconditioning with Hessian approximations", IEEE Trans. Signal Processing 66(15), 2018.
    .. [2] P. Ablin, J.-F. Cardoso and A. Gramfort, "Faster ICA under orthogonal constraint",
       ICASSP, 2018.

    Examples
    --------
    >>> from skbss import Picard
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, kind=["laplace", "uniform", "uniform"], random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = Picard().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"ortho": BOOLEAN, "extended": BOOLEAN}
    _max_components = None

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        ortho: bool = True,
        extended: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-7,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.ortho = ortho
        self.extended = extended
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        return maximise_likelihood(
            white,
            orthogonal=self.ortho,
            extended=self.extended,
            tol=self.tol,
            max_iter=self.max_iter,
            random_state=self.random_state,
        )
