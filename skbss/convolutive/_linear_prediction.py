"""Separation by multichannel linear prediction."""

from collections.abc import Mapping
from typing import ClassVar

from .._core.parameters import COUNT, NONE, Rule, either
from .._core.samples import Samples
from .._engines.convolutive.fir import Separation, filtered
from .._engines.convolutive.prediction import (
    LARGEST_STACK,
    instantaneous_unmixing,
    whitening_filter,
)
from ._docs import fill_docstring
from ._time_domain import TimeDomainBSS


@fill_docstring
class LinearPredictionBSS(TimeDomainBSS):
    """Linear prediction, for more channels than sources or a minimum-phase mixture.

    What the channels' past cannot predict is an instantaneous mixture of the sources' innovations
    [1]_, which EFICA separates. With more channels than sources, almost every FIR mixture has an
    exact predictor of finite order; with as many, the mixture must be minimum phase. The sources
    may be coloured, and at most one Gaussian. Noise does most harm where the filters' first taps
    are weak. Where the model fails, as in a room, `fit` warns.

    Parameters
    ----------
    %(counted_components)s
    order : int, default=None
        How many past samples predict the next. Too many do little harm. None chooses up to 63 by
        Hannan and Quinn's criterion.
    %(reference_mic)s

    Attributes
    ----------
    order_ : int
        The order of the predictor.
    %(taps)s
    %(attributes)s

    See Also
    --------
    SubspaceBSS : Exact from few samples, but needs filters of one length.
    SquaredCumulantBSS : Needs no minimum phase.

    References
    ----------
    .. [1] K. Abed-Meraim, E. Moulines and P. Loubaton, "Prediction error method for second-order
       blind identification", IEEE Transactions on Signal Processing 45(3), 1997.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import LinearPredictionBSS
    >>> from skbss.datasets import make_sources
    >>> from skbss.metrics import bss_eval
    >>> S = make_sources(20_000, 2, random_state=0)
    >>> A = np.random.default_rng(0).standard_normal((3, 2, 4))
    >>> X = sum(np.roll(S, lag, axis=0) @ A[lag] for lag in range(3))
    >>> model = LinearPredictionBSS().fit(X)
    >>> model.n_components_, model.order_
    (2, 2)
    >>> print(bss_eval(S, model.transform(X), filter_length=16).sir.min() > 20)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"order": either(COUNT, NONE)}
    _model = (
        "short filters, little noise, and more channels than sources or a minimum-phase mixture "
        "(SquaredCumulantBSS needs neither)"
    )

    def __init__(
        self,
        n_components: int | None = None,
        *,
        order: int | None = None,
        reference_mic: int = 0,
    ) -> None:
        self.n_components = n_components
        self.order = order
        self.reference_mic = reference_mic

    def _separate(self, sensors: Samples, n_sources: int | None) -> Separation:
        order = self._checked_length("order", sensors, LARGEST_STACK // sensors.n_channels)
        whitener = whitening_filter(sensors, n_sources, order)
        self.order_ = len(whitener) - 1
        unmixing, gaussian = instantaneous_unmixing(filtered(sensors, whitener))
        return Separation(unmixing @ whitener, self.order_, 1, gaussian=gaussian)
