"""BARBI: an autoregressive model for each source in each block of time."""

from collections.abc import Mapping
from typing import ClassVar

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, NONE, Rule, either
from .._core.whitening import White
from .._engines.block_autoregressive import block_edges, choose_order, separate


@fill_docstring
class BARBI(InstantaneousBSS):
    """Block autoregressive blind identification.

    It finds the maximum likelihood for Gaussian sources that are autoregressive within each block
    of time [1]_, so it uses differences in spectrum, in loudness and in how either changes. That
    suits speech, with blocks of 20 to 100 ms. It fails on sources whose spectra are proportional,
    by one factor, in all blocks, and on sources so slow that a block holds only a cycle or two.
    The rows of `X` must be in their order in time.

    Parameters
    ----------
    %(n_components)s
    n_blocks : int, default=None
        The number of blocks. They end with the segments where those are long enough, which can
        change the number a little. None means blocks of 250 samples, or a tenth of shorter data,
        but at least ``25 * (order + 1)`` samples and four a component.
    order : int, default=None
        The order of the models, which is also the longest lag. None means 1, or 0 if no two
        samples are adjacent.
    max_iter : int, default=1000
        The most quasi-Newton steps. They use the covariances alone, not the samples.
    tol : float, default=1e-6
        Stop when each entry of the relative gradient, over the root of its curvature, is below
        this.
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    n_blocks_ : int
        The number of blocks used, silent ones included.
    order_ : int
        The order used.
    isr_ : ndarray of shape (n_components, n_components)
        The predicted power of source ``j`` in output ``i``, relative to that output's own source,
        if the model holds. The diagonal is zero.
    n_iter_ : int
        The number of quasi-Newton steps.
    converged_ : bool
        Whether `tol` was reached. If not, `fit` warns.
    %(convergence)s

    See Also
    --------
    WASOBI : The case of one block.
    BGSEP : The case of order 0.

    Notes
    -----
    The paper's step for each pair of outputs preconditions a quasi-Newton method, which raises the
    likelihood at every step. The models are Burg's at order 1 and Yule and Walker's otherwise.
    Both are stable, so the poles' radius needs no limit. Each block is centred on its own mean,
    and blocks of digital silence are left out.

    References
    ----------
    .. [1] P. Tichavský, A. Yeredor and Z. Koldovský, "A fast asymptotically efficient algorithm
       for blind separation of a linear mixture of block-wise stationary autoregressive
       processes", ICASSP, 2009.

    Examples
    --------
    >>> from skbss import BARBI
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(20_000, kind=["modulated", "autoregressive"] * 2, random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = BARBI().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_blocks": either(COUNT, NONE),
        "order": either(COUNT, NONE),
    }
    _uses_time = True
    _sums_only = False

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        n_blocks: int | None = None,
        order: int | None = None,
        max_iter: int = 1000,
        tol: float = 1e-6,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_blocks = n_blocks
        self.order = order
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        self.order_ = choose_order(white.fast, self.order, 1)
        edges = block_edges(white.fast, self.n_blocks, self.order_)
        self.n_blocks_ = len(edges) - 1
        reason = (
            "each has the envelope and the spectra of another, over these blocks and at this "
            "order. EFICA can separate non-Gaussian sources, and SOBI those that differ at "
            "longer lags."
        )
        return separate(white, self.order_, edges, self.tol, self.max_iter, reason)
