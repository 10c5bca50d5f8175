"""Checks of the arrays that users pass, with messages that name the cause."""

import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array, validate_data

from .backends import is_chunked, is_complex, is_foreign, is_on_accelerator, to_numpy
from .partitions import Partitions, whole_rows
from .samples import Array, Samples, namespace

_PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"
Held = list[tuple[str, type[Warning]]]
_held: ContextVar[Held | None] = ContextVar("held", default=None)


@contextmanager
def held_warnings() -> Iterator[Held]:
    """Collect what `warn` is given. Unlike `catch_warnings`, this leaves other threads alone."""
    held: Held = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def warn(message: str, category: type[Warning]) -> None:
    """Warn from the line that called into the package."""
    if (held := _held.get()) is not None:
        held.append((message, category))
        return
    frames = enumerate(traceback.walk_stack(sys._getframe()), start=1)
    level = max(
        depth for depth, (frame, _) in frames if frame.f_code.co_filename.startswith(_PACKAGE)
    )
    warnings.warn(message, category, stacklevel=level + 1)


def check_recording(
    estimator: BaseEstimator, X: Any, *, reset: bool, min_samples: int = 1
) -> np.ndarray:
    """Return `X` as a 2-D array, without copying it or looking for NaN."""
    if (values := _plain_floats(X, min_samples)) is not None:
        if reset and values is X:
            # All that validate_data would do here, which takes it a tenth of a small fit's time.
            vars(estimator).pop("feature_names_in_", None)
            estimator.n_features_in_ = X.shape[1]
        else:
            validate_data(estimator, X, reset=reset, skip_check_array=True)
        return values
    if (kept := kept_in_place(estimator, X, min_samples)) is not None:
        # Only the shape is checked, on a stand-in that takes no memory.
        validate_data(
            estimator, np.broadcast_to(0.0, kept.shape), reset=reset, skip_check_array=True
        )
        return kept
    if np.ma.is_masked(X):
        raise ValueError(
            "X is a masked array, whose mask would be ignored. Pass X.data, and to fit or score "
            "also sample_mask=~X.mask.any(axis=1)."
        )
    if (values := _complex_values(estimator, X)) is not None:
        check_array(values.real, ensure_all_finite=False, ensure_min_samples=min_samples)
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        return values
    columns = X.dtypes.items() if hasattr(X, "iloc") and X.ndim == 2 else []
    if times := [name for name, dtype in columns if dtype.kind in "mM"]:
        raise ValueError(f"X has columns of times, which are no channels: {times}. Drop them.")
    recording = validate_data(
        estimator, X, reset=reset, ensure_all_finite=False, ensure_min_samples=min_samples
    )
    if recording.dtype.kind not in "biuf":
        raise ValueError(f"X must hold numbers, not {recording.dtype}.")
    return np.asarray(recording)


def check_sources(estimator: BaseEstimator, S: Any) -> Array:
    """Return `S` as a 2-D array, as `check_recording` does, but whatever its columns' names."""
    if (values := _plain_floats(S)) is not None:
        return values
    if (values := kept_in_place(estimator, S)) is not None:
        return values
    if (values := _complex_values(estimator, S)) is not None and values.ndim == 2:
        return values
    return check_array(S, ensure_all_finite=False)


def _plain_floats(X: Any, min_samples: int = 1) -> np.ndarray | None:
    """Return the values of an array or DataFrame in which `check_array` would find nothing."""
    is_frame = hasattr(X, "iloc") and X.ndim == 2 and not hasattr(X, "to_dask_array")
    if is_frame and all(isinstance(each, np.dtype) and each.kind == "f" for each in X.dtypes):
        X = X.to_numpy()
    is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2
    return X if is_plain and X.size and len(X) >= min_samples else None


def kept_in_place(estimator: BaseEstimator, X: Any, min_samples: int = 1) -> Array | None:
    """Return a checked Dask or device array, or None for anything that is to become NumPy's."""
    if isinstance(X, np.ndarray):
        return None
    name = type(estimator).__name__
    if is_chunked(X):
        if not getattr(estimator, "_transforms_chunks", False):
            refuse_chunks(estimator)
    elif hasattr(X, "to_dask_array"):
        raise ValueError(f"{name} takes no Dask DataFrame. Pass X.to_dask_array(lengths=True).")
    elif is_foreign(X) and get_config()["array_api_dispatch"]:
        if not get_tags(estimator).array_api_support:
            raise ValueError(
                f"{name} has no array API support, and needs a NumPy array. FastICA, Picard, "
                "EFICA, AMICA, SOBI and JADE run on the array's own device."
            )
        X = X.detach() if hasattr(X, "detach") else X  # PyTorch would record every step
    elif is_on_accelerator(X):
        raise ValueError(
            "X is on a GPU. Set the environment variable SCIPY_ARRAY_API=1 and call "
            "sklearn.set_config(array_api_dispatch=True) to work there, or move X to the CPU."
        )
    else:
        return None
    if X.ndim != 2:
        raise ValueError(f"Expected a 2D array (n_samples, n_channels), got {X.ndim}D instead.")
    if is_chunked(X):
        if X.dtype.kind not in "biufc":
            raise ValueError(f"X must hold numbers, not {X.dtype}.")
        X = whole_rows(X)
    if X.shape[0] < min_samples or not X.shape[1]:
        raise ValueError(f"X is too small: {X.shape[0]} sample(s) of {X.shape[1]} feature(s).")
    if is_complex(X):
        _check_complex_form(estimator)
    return X


def refuse_chunks(estimator: BaseEstimator) -> NoReturn:
    """Say that an estimator would have to load a whole Dask array."""
    raise ValueError(
        f"{type(estimator).__name__} needs its samples in memory, and cannot do this with a Dask "
        "array. Pass a part that fits, as X[start:stop].compute(), or use FastICA, Picard, "
        "EFICA, AMICA, SOBI or JADE."
    )


def samples_class(X: Array) -> type[Samples]:
    """Choose the back end for a checked array."""
    return Partitions if is_chunked(X) else Samples


def _complex_values(estimator: BaseEstimator, X: Any) -> np.ndarray | None:
    """Return `X` as an array if it is complex, which scikit-learn's checks refuse, or else None."""
    if isinstance(X, list | tuple):
        X = np.asarray(X)
    dtypes = [X.dtype] if hasattr(X, "dtype") else getattr(X, "dtypes", [])
    if not any(getattr(dtype, "kind", "") == "c" for dtype in dtypes):
        return None
    _check_complex_form(estimator)
    return np.asarray(X)


def _check_complex_form(estimator: BaseEstimator) -> None:
    if not estimator._accepts_complex:
        raise ValueError(
            f"Complex data not supported: {type(estimator).__name__} has no complex form. "
            "Use ComplexFastICA, JADE or SOBI."
        )


def kept_samples(
    X: np.ndarray, sample_mask: ArrayLike | None, segments: ArrayLike | None
) -> Samples:
    """Check `sample_mask` and `segments`, and view the rows of `X` that they leave."""
    keep, labels = check_rows(X, sample_mask, segments)
    if keep is not None and (n_kept := np.count_nonzero(keep)) < 2:
        raise ValueError(f"sample_mask keeps {n_kept} rows. It must be True for rows to keep.")
    return samples_class(X).of(X, keep, labels)


def check_rows(
    X: Array, sample_mask: ArrayLike | None, segments: ArrayLike | None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return `sample_mask` and `segments` as arrays with an entry for each row."""
    keep = _one_per_row("sample_mask", sample_mask, X.shape[0])
    if keep is not None and keep.dtype.kind != "b" and not ((keep == 0) | (keep == 1)).all():
        raise ValueError("sample_mask must be boolean: True for each row to keep.")
    return keep, _one_per_row("segments", segments, X.shape[0])


def _one_per_row(name: str, values: Any, n_rows: int) -> np.ndarray | None:
    if values is None:
        return None
    array = to_numpy(values)
    if array.shape != (n_rows,):
        raise ValueError(
            f"{name} needs one entry a row of X: shape ({n_rows},), not {array.shape}."
        )
    if values.isna().any() if hasattr(values, "isna") else (array != array).any():
        raise ValueError(f"{name} contains NaN or missing values. It needs one for every row.")
    return array


def check_component_indices(components: Any, names: np.ndarray) -> np.ndarray:
    """Turn indices, output names or a boolean mask into distinct indices."""
    is_several = np.iterable(components) and not isinstance(components, str)
    chosen = np.array(list(components) if is_several else [components])
    if chosen.size == 0:
        return np.array([], dtype=int)
    kind = chosen.dtype.kind if chosen.ndim == 1 else "nested"
    if kind == "b" and chosen.shape == names.shape:
        return np.flatnonzero(chosen)
    if kind == "U" and np.isin(chosen, names).all():
        return np.flatnonzero(np.isin(names, chosen))
    if kind in "iu" and -len(names) <= chosen.min() and chosen.max() < len(names):
        return np.unique(chosen.astype(int) % len(names))
    raise ValueError(
        f"components must be indices below {len(names)}, output names such as {names[0]!r}, "
        f"or a boolean mask of length {len(names)}. Got {components!r}."
    )


def refuse_non_finite(samples: Samples) -> None:
    """Raise if a kept row holds NaN or infinity."""
    rows = rows_where(samples, _not_finite)
    if len(rows):
        raise ValueError(
            f"X contains NaN or infinity, in {name_rows(rows)}. Repair or drop those rows; "
            "fit and score can leave them out with sample_mask."
        )


def _not_finite(block: Array) -> Array:
    xp = namespace(block)
    finite = xp.isfinite(block)
    # Across a few channels, the reduction by rows takes ten times as long as that of the whole.
    return ~finite[0, ...] if xp.all(finite) else ~xp.all(finite, axis=0)


def rows_where(samples: Samples, test: Callable[..., Array], *arguments: Any) -> np.ndarray:
    """Return the numbers, in the user's array, of the rows for which a kernel is true."""
    positions = samples.where(test, *arguments)
    return samples.first_row + (positions if samples.rows is None else samples.rows[positions])


def name_rows(rows: np.ndarray) -> str:
    """Name the first rows of a list."""
    shown = ", ".join(map(str, rows[:20]))
    more = f" and {len(rows) - 20} more" if len(rows) > 20 else ""
    return f"row{'s' * (len(rows) > 1)} {shown}{more}"
