"""ICA by minimum mutual information, with scores estimated from the outputs."""

from collections.abc import Mapping
from typing import Any, ClassVar

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import Rule, one_of
from .._core.whitening import White
from .._engines import entropies
from .._engines.mutual_information import minimise_mutual_information, unskewed_gaussian_outputs
from .._engines.nonlinearities import cube, tanh
from .._engines.silence import solve_without_silence

_ESTIMATORS = {
    "kernel": entropies.kernel,
    "least-squares": entropies.least_squares,
    "gram-charlier": entropies.gram_charlier,
}


@fill_docstring
class MutualInformationICA(InstantaneousBSS):
    """Independent component analysis by minimum mutual information.

    It assumes no density: each output's score function is estimated anew at every step. So skewed,
    sub-Gaussian and super-Gaussian sources may be mixed freely. At most one may be Gaussian.

    Parameters
    ----------
    %(n_components)s
    score_estimator : {"kernel", "least-squares", "gram-charlier"}, default="kernel"
        How the scores are estimated.

        - ``"kernel"``: from a binned kernel density [1]_. It follows any shape, but blurs peaks
          narrower than its bandwidth, such as that of speech.
        - ``"least-squares"``: as the best combination of ``1``, ``y``, ``y**2``, ``y**3`` and
          ``y / (1 + 6|y|)**2`` [2]_. It resolves a sharp peak, but not several modes.
        - ``"gram-charlier"``: from the skewness and the kurtosis [3]_. It is the cheapest, and the
          least accurate on heavy tails. Only this one forces the outputs to be uncorrelated.
    %(max_iter)s
    tol : float, default=1e-3
        Stop when no entry of the relative gradient is above this, or when no longer step lowers
        the mutual information.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    %(iteration_attributes)s

    See Also
    --------
    EBM : The same cost, with an upper bound for each entropy.

    Notes
    -----
    All three start from symmetric FastICA and take the quasi-Newton steps of :class:`Picard`, not
    the papers' gradient steps. The least-squares score is the gradient of no cost, so its small
    steps are judged by the slope at both ends.

    The Gram-Charlier negentropy is ``k3**2/12 + k4**2/48 - k3**2*k4/8 - k4**3/48`` in the third
    and fourth cumulants. This is the Taylor series of the expansion's entropy, and its cubic
    coefficients differ from those in [3]_. The series holds only near the Gaussian, so two limits
    are set. The cubic terms are dropped for ``k4 > 0``, where they would soon reverse the cost.
    And only rotations are searched, as otherwise all outputs fall onto the heaviest-tailed source.

    References
    ----------
    .. [1] D.-T. Pham, "Fast algorithms for mutual information based independent component
       analysis", IEEE Trans. Signal Processing 52(10), 2004.
    .. [2] D.-T. Pham and P. Garat, "Blind separation of mixture of independent sources through a
       quasi-maximum likelihood approach", IEEE Trans. Signal Processing 45(7), 1997.
    .. [3] S. Amari, A. Cichocki and H. H. Yang, "A new learning algorithm for blind signal
       separation", Advances in Neural Information Processing Systems 8, 1996.

    Examples
    --------
    >>> from skbss import MutualInformationICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> kinds = ["skewed", "skewed", "uniform", "laplace"]
    >>> sources = make_sources(5000, kind=kinds, random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = MutualInformationICA().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"score_estimator": one_of(*_ESTIMATORS)}
    _numpy_only = True  # the kernel estimator bins

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        score_estimator: str = "kernel",
        max_iter: int = 1000,
        tol: float = 1e-3,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.score_estimator = score_estimator
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        return solve_without_silence(self._minimise, white)

    def _minimise(self, white: White) -> Solution:
        estimator = _ESTIMATORS[self.score_estimator]
        by_cumulants = estimator is entropies.gram_charlier
        solution = minimise_mutual_information(
            white, estimator, self.tol, self.max_iter, self.random_state, orthogonal=by_cumulants
        )
        odd = cube if by_cumulants else tanh
        return solution.doubting(unskewed_gaussian_outputs(white.fast, solution.unmixing, odd))
