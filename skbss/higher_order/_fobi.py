"""FOBI: the eigenvectors of one matrix of fourth moments."""

from .._core.base import Solution
from .._core.docs import fill_docstring
from .._core.whitening import White
from .._engines.dependence import dependent_outputs
from .._engines.kurtosis_gaps import equal_kurtoses
from .._engines.partial_fit import StreamingBSS
from .._engines.start import fobi_axes


@fill_docstring
class FOBI(StreamingBSS):
    """Fourth-order blind identification, by one eigendecomposition.

    The unmixing rows are the eigenvectors of ``E[|z|² z zᵀ]`` for white data ``z`` [1]_. The
    eigenvalues are the sources' kurtoses plus a constant, so all the kurtoses must differ; `fit`
    warns where two are within sampling noise. It is the quickest and the least accurate of the
    fourth-order methods, and grows worse with the number of sources.

    Parameters
    ----------
    %(n_components)s

    Attributes
    ----------
    %(attributes)s

    See Also
    --------
    JADE : Uses all the cumulant matrices, so that kurtoses may be equal.

    References
    ----------
    .. [1] J.-F. Cardoso, "Source separation using higher order moments", ICASSP, 1989.

    Examples
    --------
    >>> from skbss import FOBI
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(20_000, kind=["laplace", "uniform"], random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = FOBI().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _sums_fourth_moments = True
    _max_components = None

    def __init__(self, n_components: int | float | str | None = None) -> None:
        self.n_components = n_components

    def _solve(self, white: White) -> Solution:
        # Close eigenvalues would magnify the rounding of float32.
        eigenvalues, W = fobi_axes(white.exact)
        equal = equal_kurtoses(white.fast, W, eigenvalues, len(white.exact))
        return Solution(W, ambiguity=equal or dependent_outputs(white.fast, W))
