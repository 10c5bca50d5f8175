"""FIR filters that maximise a sum of squared fourth-order cumulants."""

from .._core.samples import Samples
from .._engines.convolutive.fir import Separation
from .._engines.convolutive.squared_cumulants import LONGEST_GIVEN, maximise_squared_cumulants
from ._docs import fill_docstring
from ._time_domain import TimeDomainBSS, after_whitening


@fill_docstring
class SquaredCumulantBSS(TimeDomainBSS):
    """The squared-cumulant contrast of Simon, Loubaton, Vignat, Jutten and d'Urso.

    Linear prediction whitens the channels in space and time. What is left of the mixing is
    lossless, and the lossless FIR filter with the largest sum of squared output kurtoses undoes it
    [1]_. The channel need not be minimum phase, and the sources may be coloured by filters of
    their own. It fails for two Gaussian sources, for speech and in a room; `fit` then warns. With
    fewer channels than sources, that warning can take 20,000 samples or more. A band in which the
    channel is nearly singular stays partly mixed.

    The optimiser is not the paper's. Fixed-point steps extract the sources one by one, and then
    move all the filters together, made unitary at each frequency after every step.

    Parameters
    ----------
    %(counted_components)s
    filter_length : int, default=None
        The taps of the lossless filter, up to 256. None starts from 24, grows to 96 if need be, and
        keeps those that stand above their sampling noise.
    %(reference_mic)s
    max_iter : int, default=200
        The most joint steps for each length of filter that is tried.
    tol : float, default=1e-4
        Stop when no tap changes by more.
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
    PAJOD : The same whitening, then a joint diagonalisation.
    RoomBSS : For rooms.

    References
    ----------
    .. [1] C. Simon, P. Loubaton, C. Vignat, C. Jutten and G. d'Urso, "Blind source separation of
       convolutive mixtures by maximization of fourth-order cumulants: the non i.i.d. case",
       Asilomar Conference on Signals, Systems and Computers, 1998.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import SquaredCumulantBSS
    >>> from skbss.datasets import make_sources
    >>> from skbss.metrics import bss_eval
    >>> S = make_sources(20_000, 2, random_state=0)
    >>> X = S @ [[0.3, 0.2], [-0.1, 0.4]] + np.roll(S, 1, axis=0) @ [[1, 0.6], [0.5, -1]]
    >>> model = SquaredCumulantBSS().fit(X)
    >>> print(bss_eval(S, model.transform(X), filter_length=16).sir.min() > 20)
    True
    """

    _deconvolves = True
    _model = (
        "steady non-Gaussian sources, at least as many channels, and filters of a few dozen taps "
        "at most"
    )

    def __init__(
        self,
        n_components: int | None = None,
        *,
        filter_length: int | None = None,
        reference_mic: int = 0,
        max_iter: int = 200,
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
        length = self._checked_length("filter_length", sensors, LONGEST_GIVEN)
        found = after_whitening(
            sensors,
            n_sources,
            self.tol,
            lambda white: maximise_squared_cumulants(white, length, self.tol, self.max_iter),
        )
        self.filter_length_ = found.length
        return found
