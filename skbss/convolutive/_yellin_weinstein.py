"""Cross filters that cancel a slice of the cross-trispectrum."""

from .._core.samples import Samples
from .._engines.convolutive.cross_filters import LONGEST_GIVEN, fit_cross_filters, trispectrum_step
from .._engines.convolutive.fir import Separation
from ._docs import fill_docstring
from ._time_domain import TWO_BY_TWO, TimeDomainBSS


@fill_docstring
class YellinWeinstein(TimeDomainBSS):
    """Yellin and Weinstein's cancellation of cross-trispectra, for two sources.

    The model is ``x1 = s1 + a12 * s2`` and ``x2 = s2 + a21 * s1``, with short causal FIR filters.
    For ``v_i = x_i - b_ij * x_j``, the cross-trispectrum of ``(v_j, v_j, v_j, v_i)`` is linear in
    ``b_ij``, so the two filters are solved for in turn [1]_. The sources may be coloured. It fails
    if either is Gaussian, in a room, and if both reach the same channel first; `fit` then warns.

    This is the time-domain form, on the slice ``cum(v_j(t), v_j(t), v_j(t), v_i(t + k))``. A short
    filter whitens each output first, the equations are solved in the least-squares sense, and steps
    that overshoot are shortened.

    Parameters
    ----------
    filter_length : int, default=None
        The taps of each cross filter, up to 256. None fits up to 32, and keeps the stretch of each
        filter that stands above its sampling noise.
    %(reference_mic)s
    max_iter : int, default=200
        The most rounds for each length of filter that is tried.
    tol : float, default=1e-4
        Stop when no tap would change by more, for channels of unit variance.
    %(verbose)s

    Attributes
    ----------
    filter_length_ : int
        The length of the longer cross filter.
    %(taps)s
    %(attributes)s
    %(final_iterations)s
    %(convergence)s

    See Also
    --------
    NguyenThiJutten : The same model, with a feedback network.
    RoomBSS : For rooms.

    References
    ----------
    .. [1] D. Yellin and E. Weinstein, "Criteria for multichannel signal separation", IEEE
       Transactions on Signal Processing 42(8), 1994.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import YellinWeinstein
    >>> from skbss.datasets import make_sources
    >>> from skbss.metrics import bss_eval
    >>> S = make_sources(20_000, 2, random_state=0)
    >>> X = S + [0.5, -0.4] * np.roll(S[:, ::-1], 2, axis=0)
    >>> model = YellinWeinstein().fit(X)
    >>> model.filter_length_
    3
    >>> print(bss_eval(S, model.transform(X), filter_length=16).sir.min() > 20)
    True
    """

    _model = TWO_BY_TWO
    _max_components = 2

    def __init__(
        self,
        *,
        filter_length: int | None = None,
        reference_mic: int = 0,
        max_iter: int = 200,
        tol: float = 1e-4,
        verbose: bool = False,
    ) -> None:
        self.filter_length = filter_length
        self.reference_mic = reference_mic
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose

    def _separate(self, sensors: Samples, n_sources: int | None) -> Separation:
        length = self._checked_length("filter_length", sensors, LONGEST_GIVEN)
        found = fit_cross_filters(sensors, trispectrum_step, length, self.tol, self.max_iter)
        self.filter_length_ = found.length
        return found
