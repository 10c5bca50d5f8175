"""AMICA: maximum-likelihood ICA that learns each source's density."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from .._core.backends import to_numpy
from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, Rule
from .._core.whitening import White, Whitening
from .._engines import amica
from .._engines.silence import solve_without_silence


@fill_docstring
class AMICA(InstantaneousBSS):
    """Adaptive mixture ICA, with one model.

    Each source's density is a mixture of generalised Gaussians, learned together with the
    unmixing by maximum likelihood [1]_. So it uses heavy tails, light tails, skewness and several
    modes alike, and the outputs are not forced to be uncorrelated. At most one source may be
    Gaussian. The order of the samples serves only to check the result: it warns of outputs that
    hold the same tones.

    Parameters
    ----------
    %(n_components)s
    n_terms : int, default=3
        The number of generalised Gaussians in each density. Time grows in proportion.
    %(max_iter)s
    tol : float, default=1e-7
        Stop when ten iterations raise the log-likelihood of a sample by less than
        ``tol * n_components**2``.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    density_weights_ : ndarray of shape (n_components, n_terms)
        The weight of each term in a source's density. A row sums to one. The densities are those
        of the sources at zero mean and unit variance, without any digital silence.
    density_locations_ : ndarray of shape (n_components, n_terms)
        The centre of each term.
    density_scales_ : ndarray of shape (n_components, n_terms)
        The width of each term.
    density_shapes_ : ndarray of shape (n_components, n_terms)
        The exponent of each term, from 1 (Laplace) through 2 (Gauss) to 4. But for its rounded
        peak, a term is ``scipy.stats.gennorm(shape, location, scale)``.
    %(iteration_attributes)s

    See Also
    --------
    Picard : The same optimiser on fixed densities, in less time.

    Notes
    -----
    The paper alternates EM steps for the densities with Newton steps for the unmixing. Here one
    L-BFGS iteration moves both, from FastICA's solution, preconditioned by that Newton step and
    by each density's Fisher matrix. To give it a smooth likelihood, a term is proportional to
    ``exp(-(u**2 + 0.01) ** (shape / 2))`` with ``u = (y - location) / scale``. A prior that weighs
    as one sample keeps each term from collapsing. EM needs exponents of at most 2; those above it
    fit light tails better. There is no rejection of unlikely samples: use `sample_mask`.

    In sensor noise, the likelihood can favour an output that holds another source's rare spikes,
    because that cancels some noise. If the other's peaks show such a leak plainly, it is
    subtracted, and that row is held while the rest is fitted again. So is a row of FastICA's that
    had rare spikes to itself, where the likelihood has settled on the sum of two such sources.

    References
    ----------
    .. [1] J. A. Palmer, S. Makeig, K. Kreutz-Delgado and B. D. Rao, "Newton method for the ICA
       mixture model", ICASSP, 2008.

    Examples
    --------
    >>> from skbss import AMICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(10_000, kind=["skewed", "skewed", "uniform"], random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> amica = AMICA().fit(X)
    >>> print(si_sdr(sources, amica.transform(X)).min() > 30)
    True
    >>> amica.density_shapes_.shape
    (3, 3)
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"n_terms": COUNT}
    _max_components = 256
    density_locations_: np.ndarray

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        n_terms: int = 3,
        max_iter: int = 1000,
        tol: float = 1e-7,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_terms = n_terms
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        return solve_without_silence(self._solve_audible, white)

    def _solve_audible(self, white: White) -> Solution:
        earlier = [to_numpy(getattr(self, name, [])) for name in amica.DENSITIES]
        return amica.separate(
            white, self.n_terms, self.tol, self.max_iter, self.random_state, earlier
        )

    def _store(
        self, solution: Solution, whitening: Whitening, n_samples: int, dtype: str
    ) -> np.ndarray:
        order = super()._store(solution, whitening, n_samples, dtype)
        # Where a source has changed its sign, its density has to follow.
        rows = self.components_ @ whitening.inverse[:, : len(order)]
        self.density_locations_ *= np.sign(np.vecdot(rows, solution.unmixing[order]))[:, None]
        return order
