"""What every transform returns, and the checks that they share."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


class Expansion:
    """The coefficients of a recording, and the way back from them.

    Every transform returns one. All channels are expanded on the same atoms, so a mixture of
    signals has the same mixture of coefficients.

    Parameters
    ----------
    coefficients : ndarray of shape (n_coefficients, n_channels)
        One row for each atom, kept as the attribute ``coefficients``.
    synthesis : callable
        The linear map from (n_signals, n_coefficients) to (n_signals, n_samples).

    Examples
    --------
    >>> import numpy as np
    >>> from skbss.transforms import mdct
    >>> X = np.random.default_rng(0).standard_normal((1000, 2))
    >>> expansion = mdct(X, frame_length=256)
    >>> difference = expansion.synthesize(expansion.coefficients @ [[1], [-1]])
    >>> np.allclose(difference, X @ [[1], [-1]])
    True
    """

    def __init__(
        self, coefficients: np.ndarray, synthesis: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        self.coefficients = coefficients
        self._synthesis = synthesis

    def synthesize(self, coefficients: ArrayLike | None = None) -> np.ndarray:
        """Sum the atoms with the given weights.

        Parameters
        ----------
        coefficients : array-like of shape (n_coefficients, n_signals), default=None
            Any number of columns. None means the recording's own coefficients.

        Returns
        -------
        ndarray of shape (n_samples, n_signals)
            Signals as long as the recording.
        """
        if coefficients is None:
            coefficients = self.coefficients
        weights = as_columns(coefficients, "coefficients")
        if len(weights) != len(self.coefficients):
            raise ValueError(
                f"coefficients needs {len(self.coefficients)} rows, one for each atom, "
                f"not {len(weights)}."
            )
        return self._synthesis(weights.T).T


def as_columns(values: ArrayLike, name: str = "X") -> np.ndarray:
    """Return finite real signals as the columns of a float array; a vector is one signal."""
    array = as_finite(values, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have one column for each signal, not shape {array.shape}.")
    return array.reshape(len(array), -1)


def as_finite(values: ArrayLike, name: str) -> np.ndarray:
    """Return real numbers as float32 if they come so, and otherwise as float64."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}.")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)


def check_count(name: str, value: Any, least: int) -> None:
    """Raise unless `value` is an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")
