"""The parameters that methods of several lags share: the lags, and the whitening."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from .._core.base import InstantaneousBSS
from .._core.parameters import COUNT, COUNTS, NONE, Rule, either, one_of
from .._core.samples import Samples
from .._engines.lagged import check_lag, default_lags
from .._engines.robust_whitening import Whitener, robust_whitener, standard_whitener

Lags = int | Sequence[int] | None
WHITENING_LAGS = 5
_LAGS = either(COUNT, COUNTS, NONE)


def choose_lags(white: Samples, lags: Lags, most: int) -> np.ndarray:
    """Return the sorted lags that a parameter stands for. None is 1 to `most`, or fewer."""
    if lags is None:
        return default_lags(white, most)
    check_lag(white, int(np.max(lags)))
    return listed_lags(lags)


def listed_lags(lags: int | Sequence[int]) -> np.ndarray:
    """Return the sorted lags of a sequence, or 1 to a number."""
    return np.unique(lags).astype(int) if np.ndim(lags) else np.arange(1, np.max(lags) + 1)


class LaggedBSS(InstantaneousBSS):
    """An estimator with `lags`, `whitening` and `whitening_lags`."""

    lags: Lags
    whitening: str
    whitening_lags: Lags
    _rules: ClassVar[Mapping[str, Rule]] = {
        "lags": _LAGS,
        "whitening": one_of("standard", "robust"),
        "whitening_lags": _LAGS,
    }
    _uses_time = True

    def _fit_whitener(self, white: Samples) -> Whitener:
        if self.whitening == "robust":
            whitener = robust_whitener(
                white, choose_lags(white, self.whitening_lags, WHITENING_LAGS)
            )
        else:
            whitener = standard_whitener(white)
        self.whitening_ = "robust" if whitener.is_robust else "standard"
        return whitener
