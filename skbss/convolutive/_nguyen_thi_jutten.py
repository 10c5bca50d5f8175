"""A feedback network that cancels fourth-order cross-statistics."""

from collections.abc import Mapping
from typing import ClassVar

from .._core.parameters import Rule, one_of
from .._core.samples import Samples
from .._engines.convolutive.cross_filters import (
    LONGEST_GIVEN,
    cumulant_step,
    fit_cross_filters,
    moment_step,
)
from .._engines.convolutive.fir import Separation
from ._docs import fill_docstring
from ._time_domain import TWO_BY_TWO, TimeDomainBSS


@fill_docstring
class NguyenThiJutten(TimeDomainBSS):
    """Nguyen Thi and Jutten's feedback network, for two sources and short cross filters.

    The model is ``x1 = s1 + a12 * s2`` and ``x2 = s2 + a21 * s1``, with causal FIR filters whose
    loop ``a12 * a21`` has a gain below one. The network ``y_i = x_i - b_ij * y_j`` separates when
    ``b = a``, and each tap cancels one statistic of the outputs [1]_. The sources may be coloured.
    It fails for Gaussian sources, in a room, and if both sources reach the same channel first;
    `fit` then warns.

    The paper adapts the taps sample by sample. Here its equations are solved on the whole recording
    by damped Newton steps, with a short filter whitening each output before the statistics are
    taken.

    Parameters
    ----------
    filter_length : int, default=None
        The taps of each cross filter, up to 256. None fits up to 32, and keeps the stretch of each
        filter that stands above its sampling noise.
    statistic : {"cumulant", "moment"}, default="cumulant"
        What tap k cancels: ``cum(y_i(t), y_j(t - k), y_j(t - k), y_j(t - k))``, or
        ``E[y_i(t)³ y_j(t - k)]``. Moments allow one Gaussian source, but fail more often: on
        speech, or with one light-tailed and one heavy-tailed source.
    %(reference_mic)s
    max_iter : int, default=200
        The most steps for each length of filter that is tried.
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
    YellinWeinstein : The same model, by alternating linear equations.
    RoomBSS : For rooms.

    References
    ----------
    .. [1] H.-L. Nguyen Thi and C. Jutten, "Blind source separation for convolutive mixtures",
       Signal Processing 45(2), 1995.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import NguyenThiJutten
    >>> from skbss.datasets import make_sources
    >>> from skbss.metrics import bss_eval
    >>> S = make_sources(20_000, 2, random_state=0)
    >>> X = S + [0.5, -0.4] * np.roll(S[:, ::-1], 2, axis=0)
    >>> model = NguyenThiJutten().fit(X)
    >>> model.filter_length_
    3
    >>> print(bss_eval(S, model.transform(X), filter_length=16).sir.min() > 20)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        **TimeDomainBSS._rules,
        "statistic": one_of("cumulant", "moment"),
    }
    _model = TWO_BY_TWO
    _max_components = 2

    def __init__(
        self,
        *,
        filter_length: int | None = None,
        statistic: str = "cumulant",
        reference_mic: int = 0,
        max_iter: int = 200,
        tol: float = 1e-4,
        verbose: bool = False,
    ) -> None:
        self.filter_length = filter_length
        self.statistic = statistic
        self.reference_mic = reference_mic
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose

    def _separate(self, sensors: Samples, n_sources: int | None) -> Separation:
        step = cumulant_step if self.statistic == "cumulant" else moment_step
        length = self._checked_length("filter_length", sensors, LONGEST_GIVEN)
        found = fit_cross_filters(sensors, step, length, self.tol, self.max_iter)
        self.filter_length_ = found.length
        return found
