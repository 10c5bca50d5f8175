"""Infomax and extended Infomax."""

from collections.abc import Mapping
from typing import Any, ClassVar

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import BOOLEAN, Rule
from .._core.whitening import White
from .._engines.likelihood import maximise_likelihood


@fill_docstring
class Infomax(InstantaneousBSS):
    """Independent component analysis by information maximisation.

    Plain Infomax [1]_ maximises the entropy of logistic functions of the outputs, which is the
    likelihood of logistic sources. The extended form [2]_ also separates sub-Gaussian sources,
    such as mains hum. At most one source may be Gaussian. The outputs are not forced to be
    uncorrelated.

    Parameters
    ----------
    %(n_components)s
    extended : bool, default=True
        Use the score ``y ± tanh(y)``, with a sign learned for each source. If False, use
        ``tanh(y / 2)``, and `fit` warns when sub-Gaussian sources are left mixed.
    %(max_iter)s
    tol : float, default=1e-6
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
    Picard : The same solver, with other densities and an orthogonal form.

    Notes
    -----
    The objective is the papers'. It is maximised by the quasi-Newton method of :class:`Picard`,
    not by stochastic gradient steps, so there is no learning rate and the optimum is reached.
    Signs follow the stability criterion of [2]_. The data is centred in place of a learned bias.

    References
    ----------
    .. [1] A. J. Bell and T. J. Sejnowski, "An information-maximization approach to blind
       separation and blind deconvolution", Neural Computation 7(6), 1995.
    .. [2] T.-W. Lee, M. Girolami and T. J. Sejnowski, "Independent component analysis using an
       extended infomax algorithm for mixed subgaussian and supergaussian sources", Neural
       Computation 11(2), 1999.

    Examples
    --------
    >>> from skbss import Infomax
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, kind=["laplace", "uniform", "uniform"], random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = Infomax().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"extended": BOOLEAN}
    _max_components = None

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        extended: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.extended = extended
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        return maximise_likelihood(
            white,
            orthogonal=False,
            extended=self.extended,
            # The logistic ρ is 2 log cosh(y/2), and the scale of y is free.
            log_cosh_weight=1.0 if self.extended else 2.0,
            tol=self.tol,
            max_iter=self.max_iter,
            random_state=self.random_state,
        )
