"""Where an array lives: in memory, in a file, on a device or in Dask's chunks."""

import mmap
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_dask_array

Array = Any
"""An array of any array-API library. Small matrices are always ``np.ndarray``."""

_CPU = 1  # DLPack's code


def namespace(array: Array) -> Any:
    """Return the array's library. NumPy needs no wrapper, whose cost shows in small fits."""
    return np if isinstance(array, np.ndarray) else _for_long_rows(array_namespace(array))


@cache
def _for_long_rows(xp: Any) -> Any:
    """Replace `vecdot`, which is a batch of 1 × n matrix products and leaves a GPU nearly idle."""

    def vecdot(first: Array, second: Array) -> Array:
        return xp.sum((xp.conj(first) if is_complex(first) else first) * second, axis=-1)

    return SimpleNamespace(**{**vars(xp), "vecdot": vecdot})


def is_complex(value: Any) -> bool:
    """Tell whether `value` is a complex array."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind == "c"
    return "complex" in str(getattr(value, "dtype", ""))


def is_foreign(value: Any) -> bool:
    """Tell whether `value` is an array of another array-API library than NumPy and Dask."""
    return not isinstance(value, np.ndarray) and hasattr(value, "__dlpack_device__")


def is_on_accelerator(value: Any) -> bool:
    """Tell whether `value` is an array outside the host's memory."""
    return is_foreign(value) and value.__dlpack_device__()[0] != _CPU


def is_chunked(value: Any) -> bool:
    """Tell whether `value` is a Dask array, without importing Dask."""
    return not isinstance(value, np.ndarray) and is_dask_array(value)


def is_mapped(array: Any) -> bool:
    """Tell whether `array` is a view of a file."""
    while array is not None and not isinstance(array, mmap.mmap):
        array = getattr(array, "base", None)
    return array is not None


def to_numpy(array: Array) -> np.ndarray:
    """Bring an array to the host."""
    if isinstance(array, np.ndarray) or not is_foreign(array):
        return np.asarray(array)
    return np.from_dlpack(array, device="cpu")


def beside(other: Array, array: np.ndarray) -> Array:
    """Put a NumPy array in the library of `other`, and on its device."""
    return namespace(other).asarray(np.ascontiguousarray(array), device=other.device)


def dtype_name(array: Array) -> str:
    """Return a name such as "float32", whatever the library."""
    return array.dtype.name if hasattr(array.dtype, "name") else str(array.dtype).split(".")[-1]
