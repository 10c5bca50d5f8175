"""SONS: joint diagonalisation of the lagged covariances of blocks."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from .._core.base import Ambiguity, Solution
from .._core.parameters import COUNT, NONE, Rule, either
from .._core.samples import Samples
from .._core.whitening import White
from .._engines.jacobi import diagonalise_orthogonally
from .._engines.lagged import count_products
from .._engines.resolution import equal_block_profiles, spectrally_alike, unresolved
from .._engines.robust_whitening import Whitener
from .._engines.start import warm_rotation
from .._engines.windowed import Windowed, window_covariances
from ._lags import LaggedBSS, Lags, choose_lags, fill_docstring


@fill_docstring
class SONS(LaggedBSS):
    """Second-order non-stationary source separation.

    After robust whitening, it cuts the rows into blocks and rotates until the lagged covariances of
    every block are as diagonal as they can be [1]_. The sources may be Gaussian. Each pair must
    differ in spectrum or in how its loudness varies from block to block, and the rows of `X` must
    be in their order in time.

    Parameters
    ----------
    %(n_components)s
    n_blocks : int, default=None
        The number of blocks, which is adjusted so that they end where long segments do. None means
        20, or fewer if a block would be shorter than ten times the longest lag.
    lags : int or sequence of int, default=None
        The lags in samples. An integer p means 1 to p. None means 1 to 5, but at most a fiftieth
        of the samples and a third of a typical segment.
    whitening : {"standard", "robust"}, default="robust"
        "robust" whitens by lagged covariances, which white sensor noise does not bias; see
        :ref:`robust-whitening`. The outputs are then not exactly uncorrelated.
    %(whitening_lags)s
    max_iter : int, default=1000
        The most iterations of :func:`skbss.linalg.jacobi`.
    tol : float, default=1e-6
        Stop when no Jacobi rotation has a sine above this.
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    n_blocks_ : int
        The number of blocks used.
    lags_ : ndarray of shape (n_lags,)
        The lags used. With standard whitening they include zero.
    %(whitening_used)s
    n_iter_ : int
        The number of iterations of the diagonaliser.
    converged_ : bool
        Whether `tol` was reached. If not, `fit` warns.
    %(convergence)s

    See Also
    --------
    SOBI : The same with one block.

    Notes
    -----
    The defaults are not those of ICALAB's program, which are not known. Standard whitening already
    assumes that there is no sensor noise, so lag zero then joins the set, and white sources
    separate by their loudness. Each matrix is weighted by the length of its block.

    References
    ----------
    .. [1] S. Choi, A. Cichocki and A. Belouchrani, "Second order nonstationary source separation",
       Journal of VLSI Signal Processing 32, 2002.

    Examples
    --------
    >>> from skbss import SONS
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(20_000, 3, "modulated", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = SONS().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {**LaggedBSS._rules, "n_blocks": either(COUNT, NONE)}
    _sums_only = False
    _max_components = 320

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        n_blocks: int | None = None,
        lags: Lags = None,
        whitening: str = "robust",
        whitening_lags: Lags = None,
        max_iter: int = 1000,
        tol: float = 1e-6,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_blocks = n_blocks
        self.lags = lags
        self.whitening = whitening
        self.whitening_lags = whitening_lags
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        samples = white.precise_to(self.tol)
        lags = choose_lags(samples, self.lags, 5)
        edges = self._edges(samples, int(lags[-1]))
        whitener = self._fit_whitener(samples)
        self.lags_ = lags if whitener.is_robust else np.append(0, lags)
        self.n_blocks_ = len(edges) - 1
        blocks = window_covariances(samples, edges, self.lags_)
        Q = whitener.matrix
        targets = (Q @ blocks.parts @ Q).reshape(-1, *Q.shape)
        solution = diagonalise_orthogonally(
            targets, self.tol, self.max_iter, warm_rotation(white, Q)
        )
        W = solution.unmixing @ Q
        ambiguity = _ambiguity(white.fast, W, lags, blocks, whitener)
        return solution._replace(unmixing=W, ambiguity=ambiguity)

    def _edges(self, white: Samples, longest: int) -> np.ndarray:
        if self.n_blocks is None:
            return white.window_edges(max(len(white) / 20, 10 * longest))
        if len(white) // int(self.n_blocks) <= longest:
            raise ValueError(
                f"n_blocks={self.n_blocks} is too many for {len(white)} samples: each block must "
                f"be longer than the longest lag, which is {longest}."
            )
        return white.window_edges(len(white) / self.n_blocks)


def _ambiguity(
    white: Samples, W: np.ndarray, lags: np.ndarray, blocks: Windowed, whitener: Whitener
) -> Ambiguity | None:
    suspects = equal_block_profiles(W @ blocks.parts @ W.T)
    # Steady differences show better in all the blocks together. They must also outweigh the
    # blocks' squared noise, which grows as the root of their number.
    counts = np.maximum(count_products(white, lags), 1)
    counts = counts / max(np.sqrt(len(blocks.parts)) / 2, 1)
    pooled = blocks.total[-len(lags) :]
    rows = spectrally_alike(white, W, suspects, lags, counts, pooled, whitener)
    reason = (
        "each has the autocorrelation of another in every block. EFICA can separate non-Gaussian "
        "sources, and SOBI those that differ at longer lags."
    )
    return unresolved(rows, reason, whitener)
