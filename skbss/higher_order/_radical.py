"""RADICAL: pairwise rotations that minimise entropies estimated from spacings."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, NONE, Rule, either
from .._core.samples import Samples
from .._core.whitening import White
from .._engines.spacings import minimise_entropies
from .._engines.start import warm_rotation

_PAPER_COPIES = 30
_FEW_SAMPLES = 3000  # with more, the copies gain little or nothing
_MAX_VALUES = 2**27


@fill_docstring
class RADICAL(InstantaneousBSS):
    """Robust, accurate, direct ICA algorithm, by Learned-Miller and Fisher.

    It rotates each pair of white outputs to the least sum of entropies, which it estimates from
    the spacings of the sorted values [1]_. It assumes no density, so it also separates skewed and
    multimodal sources that look Gaussian to a kurtosis. At most one source may be Gaussian.

    Every pair is sorted some 30 times a sweep, so more than 64 components are refused. The data
    is held in memory, up to 2**27 values: samples times components times copies.

    Parameters
    ----------
    %(n_components)s
    n_copies : int, default=None
        Replace each sample by this many copies with Gaussian noise of deviation 0.175, which
        smooths the false minima of a small sample and multiplies the time. 1 means the samples
        themselves, with no noise ("fast RADICAL"). None means 30 below 3000 samples, else 2 for
        discrete sources, whose ties have no spacings, and else 1.
    max_iter : int, default=100
        The most sweeps over all pairs.
    tol : float, default=1e-3
        The finest step of the search for an angle, in radians.
    random_state : int, Generator or RandomState, default=None
        Draws the noise of the copies. None gives the same noise on every run.
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    n_copies_ : int
        The number of copies used.
    n_iter_ : int
        The number of sweeps over all pairs.
    converged_ : bool
        Whether the last sweep left no pair to search again. If not, `fit` warns.
    %(convergence)s

    See Also
    --------
    EFICA : Far quicker, for symmetric sources.

    Notes
    -----
    The entropy estimate is the paper's, over ``√n_samples`` places of the sorted values. The search
    differs. It starts from a few steps of symmetric FastICA. In place of up to 150 even angles it
    tries 16 on a subset of the points, and then halves the step around the best on all of them,
    while that changes the estimate. The noise is drawn once and not for each pair, so every
    rotation lowers one fixed sum. In place of ``n - 1`` sweeps, it stops when no rotation gains
    more than the roughness of the estimate.

    References
    ----------
    .. [1] E. G. Learned-Miller and J. W. Fisher III, "ICA using spacings estimates of entropy",
       Journal of Machine Learning Research 4, 2003.

    Examples
    --------
    >>> from skbss import RADICAL
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, 3, "skewed", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = RADICAL().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"n_copies": either(COUNT, NONE)}
    _max_components = 64
    _exactly_invariant = False  # the noise of a copy goes with its row
    _numpy_only, _sums_only = True, False

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        n_copies: int | None = None,
        max_iter: int = 100,
        tol: float = 1e-3,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_copies = n_copies
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        n_samples, n_components = len(white.fast), white.fast.n_channels
        self.n_copies_ = int(self.n_copies or _default_copies(white.fast))
        if n_samples * n_components * self.n_copies_ > _MAX_VALUES:
            raise ValueError(
                f"RADICAL is limited to {_MAX_VALUES} values in memory, and would hold "
                f"{n_samples} samples of {n_components} components with n_copies={self.n_copies_}. "
                "Use fewer of these, or EFICA."
            )
        return minimise_entropies(
            white.fast,
            warm_rotation(white),
            self.n_copies_,
            self.random_state,
            self.tol,
            self.max_iter,
        )


def _default_copies(white: Samples) -> int:
    if len(white) < _FEW_SAMPLES:
        return _PAPER_COPIES
    _, counts = np.unique(white.spread(_FEW_SAMPLES).to_numpy()[0], return_counts=True)
    # The commonest value may be digital silence, which does no harm.
    return 2 if len(counts) < (counts.sum() - counts.max()) / 2 else 1
