"""The check of signals that are to be drawn or played."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from .._core.parameters import COUNT, NONE, check_parameters, either
from ._labels import column_names

_MOST_SIGNALS = 1024


def checked_signals(
    S: Any,
    sfreq: float | None,
    names: Sequence | None,
    frame_length: int | None = None,
    gaps: bool = False,
) -> tuple[np.ndarray, list]:
    """Return the signals as columns, and their names. `gaps` allows NaN."""
    values = {"sfreq": sfreq, "frame_length": frame_length}
    check_parameters("the plot", values, {"frame_length": either(COUNT, NONE)})
    is_complex = np.iscomplexobj(S)
    signals = check_array(
        np.real(np.asarray(S)) if is_complex else S,
        dtype=["float64", "float32"],
        ensure_2d=False,
        ensure_all_finite="allow-nan" if gaps else True,
        ensure_min_samples=2,
        input_name="S",
    )
    signals = (np.asarray(S) if is_complex else signals).reshape(len(signals), -1)
    if signals.shape[1] > _MOST_SIGNALS:
        raise ValueError(
            f"S has {signals.shape[1]} columns, and at most {_MOST_SIGNALS} are drawn. Is it "
            "transposed? The shape must be (n_samples, n_signals)."
        )
    return signals, column_names(S, signals.shape[1], names)
