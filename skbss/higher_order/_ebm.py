"""ICA by entropy bound minimisation."""

from typing import Any

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.whitening import White
from .._engines.entropy_bound import EntropyBound
from .._engines.mutual_information import minimise_mutual_information, unskewed_gaussian_outputs


@fill_docstring
class EBM(InstantaneousBSS):
    """Independent component analysis by entropy bound minimisation (ICA-EBM).

    It minimises the mutual information with each entropy replaced by the tightest of four upper
    bounds [1]_. Two bounds come from even functions and two from odd ones, so it adapts to sparse,
    bounded, bimodal and skewed sources. At most one source may be Gaussian. The outputs are not
    forced to be uncorrelated.

    Parameters
    ----------
    %(n_components)s
    %(max_iter)s
    tol : float, default=1e-4
        Stop when no entry of the relative gradient is above this, or when no longer step lowers
        the cost. The cost has kinks, so its gradient need not vanish.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    %(iteration_attributes)s

    See Also
    --------
    ERBM : The same bounds on the entropy rate, which also uses the sources' spectra.
    MutualInformationICA : Other estimates of the entropies.

    Notes
    -----
    The cost is the paper's, and its tables are computed from their definition. It is minimised
    from symmetric FastICA by the quasi-Newton method of :class:`Picard`, not by row-wise gradient
    steps. Pairs of outputs that look dependent are then tested at 45°, by the same bounds.

    References
    ----------
    .. [1] X.-L. Li and T. Adalı, "Independent component analysis by entropy bound minimization",
       IEEE Trans. Signal Processing 58(10), 2010.

    Examples
    --------
    >>> from skbss import EBM
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(10_000, kind=["skewed", "skewed", "laplace"], random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = EBM().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _exactly_invariant = False  # where the descent stalls among the kinks depends on rounding

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        max_iter: int = 1000,
        tol: float = 1e-4,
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
        solution = minimise_mutual_information(
            white, EntropyBound(), self.tol, self.max_iter, self.random_state
        )
        return solution.doubting(unskewed_gaussian_outputs(white.fast, solution.unmixing))
