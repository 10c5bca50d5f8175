"""The Cramér-Rao bound of independent component analysis."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import poch

from .._core.parameters import COUNT, check_parameters
from .._engines.arrays import check_size


def _check_real(values: ArrayLike, name: str) -> NDArray[np.float64]:
    """Return real values; unlike signals, these may be infinite."""
    array = np.asarray(values)
    if array.dtype.kind not in "iuf" or np.isnan(array).any():
        raise ValueError(f"{name} must be real numbers, not complex or NaN, but got {values!r}.")
    return array.astype(float)


def generalized_gaussian_information(shape: ArrayLike) -> NDArray[np.float64]:
    """Fisher information of a unit-variance density proportional to ``exp(-abs(y / c)**shape)``.

    Parameters
    ----------
    shape : array-like
        Positive exponents: 1 is the Laplace law, 2 the Gaussian and infinity the uniform.

    Returns
    -------
    ndarray of the same shape
        The input to :func:`cramer_rao_bound`. It is infinite for the uniform law and for
        exponents up to 1/2.

    Examples
    --------
    >>> from skbss.metrics import generalized_gaussian_information
    >>> generalized_gaussian_information([0.5, 1, 2, 4]).round(2)
    array([ inf, 2.  , 1.  , 1.37])
    """
    shape = _check_real(shape, "shape")
    if (shape <= 0).any():
        raise ValueError(f"shape must be positive, but got {shape}.")
    information = np.where(shape == 2, 1.0, np.inf)
    # The formula is 1 only to rounding for a Gaussian, which would make the bound finite.
    regular = (shape > 0.5) & (shape != 2) & np.isfinite(shape)
    b = 1 / shape[regular]
    # Γ(2 - b) Γ(3b) / (b Γ(b))², with poch(x, m) = Γ(x + m) / Γ(x).
    information[regular] = np.maximum(poch(1 + b, 1 - 2 * b) * poch(1 + b, 2 * b) / (3 * b), 1)
    return information


def cramer_rao_bound(fisher_information: ArrayLike, n_samples: int) -> NDArray[np.float64]:
    """Lowest mean interference-to-signal ratio that an unbiased separation can reach.

    The bound holds for real sources with independent, identically distributed samples, mixed
    without noise. It does not depend on the mixing matrix.

    Parameters
    ----------
    fisher_information : array-like of shape (n_sources,)
        For each source, the mean of ``(p'(y) / p(y))**2`` over its density p at unit variance:
        1 for a Gaussian, 2 for Laplace, infinite for uniform. See
        :func:`generalized_gaussian_information`.
    n_samples : int
        The length of the recording.

    Returns
    -------
    ndarray of shape (n_sources, n_sources)
        Entry (k, l) bounds the power of source l in the estimate of source k, relative to the
        power of source k; take 10 log10 for dB. The diagonal is 0. Two Gaussian sources cannot
        be separated, and give infinity.

    References
    ----------
    Tichavský, Koldovský and Oja, "Performance analysis of the FastICA algorithm and Cramér-Rao
    bounds for linear independent component analysis", IEEE Trans. Signal Processing 54(4), 2006.

    Examples
    --------
    >>> from skbss.metrics import cramer_rao_bound
    >>> cramer_rao_bound([2, 1], n_samples=1000)
    array([[0.   , 0.001],
           [0.002, 0.   ]])
    """
    kappa = _check_real(fisher_information, "fisher_information")
    if kappa.ndim != 1 or len(kappa) == 0 or (kappa < 1).any():
        raise ValueError(
            f"fisher_information must hold one value of at least 1 per source, but got {kappa}."
        )
    check_parameters("cramer_rao_bound", {"n_samples": n_samples}, {"n_samples": COUNT})
    check_size("The bound", 2 * kappa.shape, "fisher_information takes one value per source.")
    # κ_l / (κ_k κ_l - 1), in a form that allows infinite κ.
    with np.errstate(divide="ignore"):
        bound = 1 / (kappa[:, None] - 1 / kappa) / n_samples
    np.fill_diagonal(bound, 0)
    return bound
