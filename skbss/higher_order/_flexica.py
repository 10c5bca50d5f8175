"""Flexible ICA: generalised Gaussian scores, chosen by kurtosis."""

from typing import Any

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.whitening import White
from .._engines import moment_scores


@fill_docstring
class FlexICA(InstantaneousBSS):
    """Flexible ICA, with a generalised Gaussian score for each source.

    Each output's nonlinearity is ``sign(y) |y|**(a - 1)``, with the shape ``a`` chosen from its
    kurtosis in every step [1]_. It separates light-tailed and heavy-tailed sources together. At
    most one source may be Gaussian. Its densities are symmetric: it can fail on skewed sources,
    such as exponential ones, and warns when outputs share one. The outputs are uncorrelated.

    Parameters
    ----------
    %(n_components)s
    %(max_iter)s
    tol : float, default=1e-6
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
    EFICA : Chooses among more shapes, and does not force the outputs to be uncorrelated.
    PearsonICA : For skewed sources.

    Notes
    -----
    The shape is 4 for a negative excess kurtosis, 1 for a positive one and 0.8 above 20. These
    borders were not checked against the authors' program. The paper follows the natural gradient
    among rotations; here the symmetric fixed-point iteration solves the same equations, with no
    step size to choose. ``|y|`` is smoothed to ``sqrt(y**2 + 0.05**2)``. The search starts with
    tanh, and an output keeps its shape after ten changes.

    References
    ----------
    .. [1] S. Choi, A. Cichocki and S. Amari, "Flexible independent component analysis", J. VLSI
       Signal Processing 26, 2000.

    Examples
    --------
    >>> from skbss import FlexICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, kind=["laplace", "uniform", "uniform"], random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = FlexICA().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        max_iter: int = 1000,
        tol: float = 1e-6,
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
        model = moment_scores.GENERALISED_GAUSSIAN
        return moment_scores.solve(white, model, self.tol, self.max_iter, self.random_state)
