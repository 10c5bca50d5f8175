"""The subspace method for more channels than sources."""

from .._core.samples import Samples
from .._engines.convolutive.fir import Separation, filtered
from .._engines.convolutive.prediction import instantaneous_unmixing, whitening_filter
from .._engines.convolutive.subspace import LARGEST_STACK, equaliser
from ._docs import fill_docstring
from ._time_domain import TimeDomainBSS


@fill_docstring
class SubspaceBSS(TimeDomainBSS):
    """Channel identification from a noise subspace, for more channels than sources.

    The smallest eigenvectors of the delayed channels' covariance are orthogonal to the mixing
    filters, which fixes those up to a constant matrix [1]_, [2]_. Without noise that is exact from
    a few hundred samples, whatever the sources' colour. EFICA then finds the constant matrix, from
    the prediction errors of the equalised channels.

    All sources need filters of the same length, with no zero common to the channels, and at most
    one may be Gaussian. The method is fragile to noise and useless in a room. Where no length fits,
    it treats the mixture as instantaneous, and warns if the outputs are then dependent.

    Parameters
    ----------
    %(counted_components)s
    filter_length : int, default=None
        The taps of the mixing filters, exactly. None takes the length, up to 16, at which the
        filters are most clearly determined.
    %(reference_mic)s

    Attributes
    ----------
    filter_length_ : int
        The taps of the mixing filters.
    %(taps)s
    %(attributes)s

    See Also
    --------
    LinearPredictionBSS : Allows filters of unequal lengths.
    RoomBSS : For rooms.

    References
    ----------
    .. [1] E. Moulines, P. Duhamel, J.-F. Cardoso and S. Mayrargue, "Subspace methods for the blind
       identification of multichannel FIR filters", IEEE Transactions on Signal Processing 43(2),
       1995.
    .. [2] A. Gorokhov and P. Loubaton, "Subspace-based techniques for blind separation of
       convolutive mixtures with temporally correlated sources", IEEE Transactions on Circuits and
       Systems I 44(9), 1997.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import SubspaceBSS
    >>> from skbss.datasets import make_sources
    >>> from skbss.metrics import bss_eval
    >>> S = make_sources(20_000, 2, random_state=0)
    >>> A = np.random.default_rng(0).standard_normal((3, 2, 4))
    >>> X = sum(np.roll(S, lag, axis=0) @ A[lag] for lag in range(3))
    >>> model = SubspaceBSS().fit(X)
    >>> model.n_components_, model.filter_length_
    (2, 3)
    >>> print(bss_eval(S, model.transform(X), filter_length=16).sir.min() > 20)
    True
    """

    _model = (
        "more channels than sources, little noise, and short filters of one length. "
        "LinearPredictionBSS allows unequal lengths, and SquaredCumulantBSS as many sources as "
        "channels"
    )

    def __init__(
        self,
        n_components: int | None = None,
        *,
        filter_length: int | None = None,
        reference_mic: int = 0,
    ) -> None:
        self.n_components = n_components
        self.filter_length = filter_length
        self.reference_mic = reference_mic

    def _separate(self, sensors: Samples, n_sources: int | None) -> Separation:
        length = self._checked_length(
            "filter_length", sensors, LARGEST_STACK // sensors.n_channels**2
        )
        taps, self.filter_length_ = equaliser(sensors, n_sources, length)
        mixtures = filtered(sensors, taps)
        # Prediction errors are mixed as the sources are, and are further from Gaussian.
        whitener = whitening_filter(mixtures, n_sources, None)
        unmixing, gaussian = instantaneous_unmixing(filtered(mixtures, whitener))
        return Separation(unmixing @ whitener[0] @ taps, self.filter_length_, 1, gaussian=gaussian)
