"""MultiCOMBI: groups of components from EFICA or WASOBI, split in turn."""

from .._core.docs import fill_docstring
from .._engines.competition import linked_groups
from ._competing import CompetingBSS


@fill_docstring
class MultiCOMBI(CompetingBSS):
    """The combination of EFICA and WASOBI, one group of components at a time.

    It runs both methods, and clusters the outputs of each by their predicted interference. The
    method with the cleanest group keeps all those that beat the other's best, and both run again
    within every group [1]_. So it works even where neither method can isolate any single source.
    It fails on Gaussian sources of equal spectra. The rows of `X` must be in their order in time.

    Parameters
    ----------
    %(n_components)s
    order : int, default=None
        The order of WASOBI's models. None means 5, but at most a fiftieth of the samples and a
        third of a typical segment.
    max_iter : int, default=1000
        The most iterations of each run of either method.
    tol : float, default=1e-4
        The tolerance of `EFICA`. That of `WASOBI` is a hundredth of it.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    order_ : int
        The order used.
    isr_ : ndarray of shape (n_components, n_components)
        The power of source ``j`` in output ``i``, relative to that output's own source, as
        predicted by the method that parted the two. The diagonal is zero.
    n_iter_ : int
        The most iterations of any run whose outputs were used.
    converged_ : bool
        Whether all those runs reached their tolerance. If not, `fit` warns.
    %(convergence)s

    See Also
    --------
    COMBI : Splits off single components only.
    EFICA, WASOBI : The two methods alone.

    Notes
    -----
    Outputs that a method cannot tell apart count as fully mixed, whatever it predicts for them.
    A group that neither method can split for that reason gives a warning. This test replaces the
    authors' fixed limit on the interference. Each later run starts from the same method's earlier
    outputs.

    References
    ----------
    .. [1] P. Tichavský, Z. Koldovský, A. Yeredor, G. Gómez-Herrero and E. Doron, "A hybrid
       technique for blind separation of non-Gaussian and time-correlated sources using a
       multicomponent approach", IEEE Trans. Neural Networks 19(3), 2008.

    Examples
    --------
    >>> from skbss import MultiCOMBI
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(20_000, kind=["uniform", "autoregressive"] * 2, random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = MultiCOMBI().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _grouping, _default_order = linked_groups, 5
