"""The parameters that methods of several lags share: the lags, and the whitening."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from .._core import docs
from .._core.base import InstantaneousBSS
from .._core.parameters import COUNT, COUNTS, NONE, Rule, either, one_of
from .._core.samples import Samples
from .._engines.lagged import check_lag, default_lags, lagged_covariances
from .._engines.robust_whitening import Whitener, robust_whitener, standard_whitener

Lags = int | Sequence[int] | None
WHITENING_LAGS = 5
_LAGS = either(COUNT, COUNTS, NONE)

fill_docstring = partial(
    docs.fill_docstring,
    whitening_lags="""\
whitening_lags : int or sequence of int, default=None
    The lags of robust whitening, given like `lags`. None means 1 to 5.""",
    whitening_used="""\
whitening_ : {"standard", "robust"}
    The whitening used. It is "standard" also where no sum of the lagged covariances is
    clearly positive definite, as when a source is white.""",
)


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
    lags_: np.ndarray
    _rules: ClassVar[Mapping[str, Rule]] = {
        "lags": _LAGS,
        "whitening": one_of("standard", "robust"),
        "whitening_lags": _LAGS,
    }
    _uses_time = True

    def _fit_whitener(self, white: Samples, *known: np.ndarray) -> Whitener:
        """Whiten further. The `known` covariances at `lags_`, and their counts, may save a pass."""
        whitener = standard_whitener(white.n_channels)
        if self.whitening == "robust":
            lags = choose_lags(white, self.whitening_lags, WHITENING_LAGS)
            if not known or not np.array_equal(lags, self.lags_[: len(lags)]):
                known = lagged_covariances(white, lags)
            n_matrices = len(lags) * (1 + white.is_complex)
            whitener = robust_whitener(lags, known[0][:n_matrices], known[1][: len(lags)])
        self.whitening_ = "robust" if whitener.is_robust else "standard"
        return whitener
