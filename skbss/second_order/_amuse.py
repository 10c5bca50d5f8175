"""AMUSE: the eigenvectors of one lagged covariance."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from .._core.base import Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, Rule
from .._core.whitening import White
from .._engines.one_lag import separate_at_lag
from .._engines.partial_fit import StreamingBSS


@fill_docstring
class AMUSE(StreamingBSS):
    """Algorithm for multiple unknown signals extraction, by one eigendecomposition.

    It finds the outputs that are uncorrelated both at lag zero and at one other lag [1]_. The
    sources may be Gaussian, but their autocorrelations at that lag must differ, and the rows of
    `X` must be in their order in time. Complex input works too; only the real part of an
    autocorrelation counts.

    Parameters
    ----------
    %(n_components)s
    lag : int, default=1
        The lag in samples.

    Attributes
    ----------
    %(attributes)s

    See Also
    --------
    SOBI : Uses many lags, so that sources need differ at only one of them.

    References
    ----------
    .. [1] L. Tong, V. C. Soon, Y. F. Huang and R. Liu, "AMUSE: a new blind identification
       algorithm", ISCAS, 1990.

    Examples
    --------
    >>> from skbss import AMUSE
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(20_000, 3, "autoregressive", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = AMUSE().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"lag": COUNT}
    _uses_time = _accepts_complex = True
    _max_components = None

    def __init__(self, n_components: int | float | str | None = None, *, lag: int = 1) -> None:
        self.n_components = n_components
        self.lag = lag

    def _stream_lags(self) -> tuple[np.ndarray, int]:
        return np.array([self.lag]), self.lag

    def _solve(self, white: White) -> Solution:
        return separate_at_lag(white, int(self.lag))
