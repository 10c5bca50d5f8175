"""PAJOD: partial approximate joint diagonalisation of cumulant matrices."""

from .._core.samples import Samples
from .._engines.convolutive.fir import Separation
from .._engines.convolutive.pajod import LARGEST_STACK, diagonalise_partially
from ._docs import fill_docstring
from ._time_domain import TimeDomainBSS, after_whitening


@fill_docstring
class PAJOD(TimeDomainBSS):
    """Partial approximate joint diagonalisation, by Comon, Moreau and Rota.

    Linear prediction whitens the channels in space and time, which leaves a lossless channel.
    Jacobi rotations then maximise the first few diagonal entries of all the fourth-order cumulant
    matrices of the delayed channels [1]_. With one tap it is JADE. The sources must be white or
    autoregressive and not Gaussian, and the lossless channel short; otherwise `fit` warns.

    The contrast does not mind one source coming out twice, at two delays. Such a repeat is dropped,
    and its replacement sought among the filters that the others leave. The result is moved to the
    nearest lossless filter. The cost grows as the fourth power of ``n_components * filter_length``,
    which may be 48 at most.

    Parameters
    ----------
    %(counted_components)s
    filter_length : int, default=None
        The taps of the lossless filter. None tries up to ``32 // n_components``, and keeps those
        that stand above their sampling noise.
    %(reference_mic)s
    max_iter : int, default=100
        The most sweeps for each length of filter that is tried.
    tol : float, default=1e-4
        Stop when no rotation has a larger sine.
    %(verbose)s

    Attributes
    ----------
    filter_length_ : int
        The taps of the lossless filter.
    %(taps)s
    %(attributes)s
    %(final_iterations)s
    %(convergence)s

    See Also
    --------
    SquaredCumulantBSS : For longer filters.
    JADE : For instantaneous mixtures.

    References
    ----------
    .. [1] P. Comon, E. Moreau and L. Rota, "Blind separation of convolutive mixtures: a
       contrast-based joint diagonalization approach", ICA 2001.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import PAJOD
    >>> from skbss.datasets import make_sources
    >>> from skbss.metrics import bss_eval
    >>> S = make_sources(20_000, 2, random_state=0)
    >>> X = S @ [[0.8, 0.6], [-0.6, 0.8]]
    >>> X[:, 0] = np.roll(X[:, 0], 1)  # still white, so second-order statistics see nothing
    >>> model = PAJOD().fit(X)
    >>> model.filter_length_
    2
    >>> print(bss_eval(S, model.transform(X), filter_length=16).sir.min() > 20)
    True
    """

    _deconvolves = True
    _model = (
        "steady non-Gaussian sources, at least as many channels, and filters of very few taps "
        "(SquaredCumulantBSS allows more)"
    )

    def __init__(
        self,
        n_components: int | None = None,
        *,
        filter_length: int | None = None,
        reference_mic: int = 0,
        max_iter: int = 100,
        tol: float = 1e-4,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.filter_length = filter_length
        self.reference_mic = reference_mic
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose

    def _separate(self, sensors: Samples, n_sources: int | None) -> Separation:
        most = LARGEST_STACK // (n_sources or sensors.n_channels)
        length = self._checked_length("filter_length", sensors, most)
        found = after_whitening(
            sensors,
            n_sources,
            self.tol,
            lambda white: diagonalise_partially(white, length, self.tol, self.max_iter),
        )
        self.filter_length_ = found.length
        return found
