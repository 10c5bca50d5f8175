"""A-CMN: complex maximisation of non-Gaussianity with adaptive exponents."""

from collections.abc import Mapping
from typing import Any, ClassVar

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import BOOLEAN, Rule
from .._core.whitening import White
from .._engines.complex_fixed_point import separate
from .._engines.complex_shapes import AdaptiveShapes


@fill_docstring
class ACMN(InstantaneousBSS):
    """Adaptive complex maximisation of non-Gaussianity, by Novey and Adalı.

    It is non-circular :class:`ComplexFastICA` with the contrast ``(|y|² + 0.01)^c``, where each
    output's exponent follows the shape of a generalised Gaussian fitted to it [1]_. At most one
    source may be Gaussian. Real input stays real.

    Parameters
    ----------
    %(n_components)s
    circular : bool, default=False
        Fit the shape to the modulus ``|y|``. If False, fit an elliptical density to the real and
        imaginary parts.
    %(max_iter)s
    tol : float, default=1e-6
        Stop when a step turns each component by ``1 - |cos|`` less than this.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    exponents_ : ndarray of shape (n_components,)
        Each source's c. Under the elliptical model it is below one for a super-Gaussian complex
        source, and above for a sub-Gaussian one.
    %(iteration_attributes)s

    See Also
    --------
    ComplexFastICA : The same iteration and saddle test, with one fixed contrast.

    Notes
    -----
    Each iteration takes one Newton step on the logarithm of the shapes. Exponents are kept 0.05
    from one, at which the step would vanish.

    References
    ----------
    .. [1] M. Novey and T. Adalı, "Adaptable nonlinearity for complex maximization of
       nongaussianity and a fixed-point algorithm", MLSP, 2006.

    Examples
    --------
    >>> from skbss import ACMN
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, 3, "complex", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = ACMN().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"circular": BOOLEAN}
    _accepts_complex = True
    _max_components = None

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        circular: bool = False,
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.circular = circular
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        shapes = AdaptiveShapes(white.fast.n_channels, self.circular)
        solution = separate(white, shapes, self.tol, self.max_iter, self.random_state)
        return solution._replace(per_row={"exponents_": shapes.exponents})
