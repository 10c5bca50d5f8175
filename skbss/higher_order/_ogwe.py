"""OGWE: pairwise rotations by a closed-form estimate of the angle."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import TOLERANCE, Rule
from .._core.whitening import White
from .._engines.pair_cumulants import maximise_pairwise, weighted_harmonics


@fill_docstring
class OGWE(InstantaneousBSS):
    """Optimised generalised weighted estimator.

    It rotates each pair of white outputs by an angle that their fourth moments give in closed
    form [1]_, [2]_. With ``v = y_p + 1j * y_q``, four times the angle is the argument of ::

        weight * (E[|v|**4] - 8) * E[v**4] + (1 - weight) * E[|v|**2 * v**2]**2

    The first term vanishes where two kurtoses are opposite, and the second where they are equal.
    At most one source may have zero excess kurtosis, and fourth moments are sensitive to outliers.

    Parameters
    ----------
    %(n_components)s
    weight : float, default=3/7
        Between 0 and 1, both excluded. The default is the estimator known as SICA, 1/2 is MaSSFOC
        and 1/3 is AML.
    max_iter : int, default=1000
        The most steps, each of which turns many pairs.
    tol : float, default=1e-5
        Stop when no pair's angle is above this, in radians.
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    n_iter_ : int
        The number of steps.
    converged_ : bool
        Whether `tol` was reached. If not, `fit` warns.
    %(convergence)s

    See Also
    --------
    ComonICA : Maximises the contrast that the default weight approximates.
    JADE : The same estimate for two sources, at ``weight=0.5``.

    Notes
    -----
    The original sweeps over the pairs, and stops at half a degree or after ``1 + √n`` sweeps. Here
    quasi-Newton steps turn all pairs at once, from the start of :class:`FOBI`. A pair that they
    leave is rotated by its angle, until no angle is above `tol`. Up to 24 components, one pass
    collects all fourth moments and the steps never touch the samples.

    References
    ----------
    .. [1] J. J. Murillo-Fuentes and F. J. González-Serrano, "A sinusoidal contrast function for the
       blind separation of statistically independent sources", IEEE Trans. Signal Processing
       52(12), 2004.
    .. [2] V. Zarzoso, J. J. Murillo-Fuentes, R. Boloix-Tortosa and A. K. Nandi, "Optimal pairwise
       fourth-order independent component analysis", IEEE Trans. Signal Processing 54(8), 2006.

    Examples
    --------
    >>> from skbss import OGWE
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, 3, "uniform", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = OGWE().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "weight": Rule(
            "a number above 0 and below 1", lambda value: TOLERANCE.accepts(value) and 0 < value < 1
        )
    }
    _max_components = 320

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        weight: float = 3 / 7,
        max_iter: int = 1000,
        tol: float = 1e-5,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.weight = weight
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        harmonics = partial(weighted_harmonics, float(self.weight))
        return maximise_pairwise(white, harmonics, self.tol, self.max_iter)
