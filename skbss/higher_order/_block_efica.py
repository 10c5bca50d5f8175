"""Block EFICA: EFICA for sources whose distributions change over time."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, Rule
from .._core.whitening import White
from .._engines import block_scores, efica, fixed_point
from .._engines.identifiability import gaussian_outputs
from .._engines.nonlinearities import rational_tanh


@fill_docstring
class BlockEFICA(InstantaneousBSS):
    """EFICA for sources whose distribution or loudness changes over time.

    It runs symmetric FastICA, tunes each component with a score that is fitted anew to every block
    of samples, and then weighs the components against each other by their predicted accuracy [1]_.
    The outputs are not forced to be uncorrelated. At most one source may be Gaussian, and skewness
    is of no use to it. Tuning is local: it fails where FastICA does not come near the sources. On
    stationary sources it is less accurate than EFICA.

    Parameters
    ----------
    %(n_components)s
    block_length : int, default=300
        About how many samples share a score, and never fewer than 10. Shorter blocks follow faster
        changes, but their scores are noisier. Input shorter than this is one block.
    max_iter : int, default=1000
        The most iterations of the symmetric stage over all the samples. Tuning takes up to 50
        more.
    tol : float, default=1e-4
        The symmetric stage stops when a step turns each component by ``1 - |cos|`` less than
        this. Tuning stops at a thousandth of it.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    isr_ : ndarray of shape (n_components, n_components)
        The predicted power of source ``j`` in output ``i``, relative to that output's own source.
        The diagonal is zero. It assumes independent samples of constant variance, and is
        optimistic for short blocks and nearly Gaussian sources.
    %(iteration_attributes)s

    See Also
    --------
    EFICA : One nonlinearity for each source.

    Notes
    -----
    A block's score is the least-squares combination of ``y``, ``y**3`` and ``y / (1 + 6|y|)**2``.
    Tuning has the paper's fixed points, but its Newton steps allow for the loudness of each block,
    so it reaches them on speech too. Rows that repeat the one before, as in digital silence, are
    left out of the scores.

    References
    ----------
    .. [1] Z. Koldovský, J. Málek, P. Tichavský, Y. Deville and S. Hosseini, "Blind separation of
       piecewise stationary non-Gaussian sources", Signal Processing 89(12), 2009.

    Examples
    --------
    >>> from skbss import BlockEFICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, kind=["modulated", "modulated", "laplace"], random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = BlockEFICA().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"block_length": COUNT}
    _uses_time = True
    _sums_only = False

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        block_length: int = 300,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.block_length = block_length
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        solution = fixed_point.search(
            white, rational_tanh, self.tol, self.max_iter, self.random_state
        )
        W, last = solution.unmixing, solution.last_step
        tuned = block_scores.tune(white.fast, self.block_length, W, last.variance, self.tol / 1000)
        # A source can look Gaussian as a whole, and yet not within its blocks.
        statistics = last._replace(tau=np.where(tuned.is_clear, 1e12, last.tau))
        return solution._replace(
            unmixing=efica.refine(tuned.rows, tuned.variance),
            ambiguity=gaussian_outputs(white.fast, W, statistics) or solution.ambiguity,
            interference=efica.predicted_interference(tuned.variance, tuned.n_samples),
        )
