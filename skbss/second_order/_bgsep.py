"""BGSEP: decorrelation in every block of time."""

from collections.abc import Mapping
from typing import ClassVar

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, NONE, Rule, either
from .._core.whitening import White
from .._engines.block_autoregressive import block_edges, separate


@fill_docstring
class BGSEP(InstantaneousBSS):
    """Block Gaussian separation, for sources whose loudness varies.

    It makes the outputs uncorrelated in every block of time at once [1]_, by maximum likelihood
    for white Gaussian sources with a variance in each block [2]_ [3]_. The sources' envelopes must
    differ: it fails on stationary sources, and on sources that grow louder and softer together.
    The order of the rows within a block does not matter.

    Parameters
    ----------
    %(n_components)s
    n_blocks : int, default=None
        The number of blocks. They end with the segments where those are long enough, which can
        change the number a little. None means blocks of 250 samples, or a tenth of shorter data,
        but at least 25 samples and four a component.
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
    BARBI : Also uses each source's spectrum in each block.
    skbss.linalg : The same criterion, for any positive definite matrices.

    Notes
    -----
    The log-determinant criterion of [2]_ is minimised to `tol`. The weighted diagonalisation of
    [3]_ has the same stationary points. Each block is centred on its own mean. Blocks of digital
    silence are left out, but quiet ones are kept.

    References
    ----------
    .. [1] K. Matsuoka, M. Ohya and M. Kawamoto, "A neural net for blind separation of
       nonstationary signals", Neural Networks 8(3), 1995.
    .. [2] D.-T. Pham and J.-F. Cardoso, "Blind separation of instantaneous mixtures of
       nonstationary sources", IEEE Trans. Signal Processing 49(9), 2001.
    .. [3] P. Tichavský and A. Yeredor, "Fast approximate joint diagonalization incorporating
       weight matrices", IEEE Trans. Signal Processing 57(3), 2009.

    Examples
    --------
    >>> from skbss import BGSEP
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(20_000, kind="modulated", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = BGSEP().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"n_blocks": either(COUNT, NONE)}
    _uses_time = True
    _sums_only = False

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        n_blocks: int | None = None,
        max_iter: int = 1000,
        tol: float = 1e-6,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_blocks = n_blocks
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        edges = block_edges(white.fast, self.n_blocks, 0)
        self.n_blocks_ = len(edges) - 1
        reason = (
            "each has the envelope of another over these blocks. SOBI can separate stationary "
            "sources whose spectra differ, and EFICA can separate non-Gaussian ones."
        )
        return separate(white, 0, edges, self.tol, self.max_iter, reason)
