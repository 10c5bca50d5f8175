"""Comon's method: pairwise rotations that maximise the squared kurtoses."""

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.whitening import White
from .._engines.pair_cumulants import comon_harmonics, maximise_pairwise


@fill_docstring
class ComonICA(InstantaneousBSS):
    """Comon's independent component analysis, by the sum of squared kurtoses.

    It rotates each pair of white outputs to the global maximum of that contrast [1]_. At most one
    source may have zero excess kurtosis, and fourth moments are sensitive to outliers.

    Parameters
    ----------
    %(n_components)s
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
    OGWE : Keeps only the contrast's first harmonic in the angle, which gives a closed form.
    JADE : Also weighs the cumulants between three or four outputs.

    Notes
    -----
    The paper finds each angle among the roots of a quartic, and stops after ``1 + √n`` sweeps over
    the pairs. Here quasi-Newton steps turn all pairs at once up the same contrast, from the start
    of :class:`FOBI`. A pair that they leave on a lower peak is rotated by the paper's angle, until
    no such angle is above `tol`.

    References
    ----------
    .. [1] P. Comon, "Independent component analysis, a new concept?", Signal Processing 36(3),
       1994.

    Examples
    --------
    >>> from skbss import ComonICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, 3, "uniform", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = ComonICA().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _max_components = 320

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        max_iter: int = 1000,
        tol: float = 1e-5,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        return maximise_pairwise(white, comon_harmonics, self.tol, self.max_iter)
