"""FastICA for complex signals."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import BOOLEAN, Rule, one_of
from .._core.samples import Samples
from .._core.whitening import White
from .._engines.complex_fixed_point import power_step, separate
from .._engines.fixed_point import Step

_EXPONENTS = {"log": 0.0, "sqrt": 0.5, "kurtosis": 2.0}


@fill_docstring
class ComplexFastICA(InstantaneousBSS):
    """Independent component analysis of complex signals by a fixed-point iteration.

    It finds uncorrelated outputs at which ``E[G(|y|²)]`` is extreme. At most one source may be
    Gaussian. Real input stays real.

    Parameters
    ----------
    %(n_components)s
    circular : bool, default=False
        If True, use Bingham and Hyvärinen's rule [1]_, which assumes that the sources' phases are
        uniform, and can be unstable for others, such as BPSK. If False, use Novey and Adalı's
        [2]_, which holds for both. Real input always gets the latter.
    fun : {"log", "sqrt", "kurtosis"}, default="log"
        G(u) is ``log(a + u)``, ``sqrt(a + u)`` or ``u² / 2``. As in the papers, ``a`` is 0.1 if
        `circular` and 0.05 otherwise.
    %(max_iter)s
    tol : float, default=1e-6
        Stop when a step turns each component by ``1 - |cos|`` less than this.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    %(iteration_attributes)s

    See Also
    --------
    ACMN : Learns a contrast for each source.
    JADE : Also takes complex input.

    Notes
    -----
    Each row of the step is scaled so that ``E[|y|² G′] = 1``. After converging, pairs whose
    kurtoses would grow by a 45° turn are turned, and the iteration goes on. Pairs that stay
    dependent are named in a warning.

    References
    ----------
    .. [1] E. Bingham and A. Hyvärinen, "A fast fixed-point algorithm for independent component
       analysis of complex valued signals", Int. J. Neural Systems 10(1), 2000.
    .. [2] M. Novey and T. Adalı, "On extending the complex FastICA algorithm to noncircular
       sources", IEEE Trans. Signal Processing 56(5), 2008.

    Examples
    --------
    >>> from skbss import ComplexFastICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, 3, "complex", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = ComplexFastICA().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"circular": BOOLEAN, "fun": one_of(*_EXPONENTS)}
    _accepts_complex = True
    _max_components = None

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        circular: bool = False,
        fun: str = "log",
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.circular = circular
        self.fun = fun
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        return separate(white, self._update, self.tol, self.max_iter, self.random_state)

    def _update(self, white: Samples, W: np.ndarray, pseudo: np.ndarray) -> Step:
        exponent = _EXPONENTS[self.fun]
        if self.circular and white.is_complex:
            return power_step(white, W, exponent, 0.1, None)
        return power_step(white, W, exponent, 0.05, pseudo)
