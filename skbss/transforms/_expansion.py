"""What every transform returns."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._engines.arrays import as_columns, padded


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
        is_interleaved = weights.strides[0] != weights.itemsize
        return self._synthesis(padded(weights.T) if is_interleaved else weights.T).T
