"""The strong uncorrelating transform."""

import numpy as np

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.whitening import White
from .._engines.cumulants import pseudo_covariance
from .._engines.identifiability import equal_circularity
from .._engines.start import polar


@fill_docstring
class SUT(InstantaneousBSS):
    """Strong uncorrelating transform of complex signals, by Eriksson and Koivunen.

    It makes both the covariance and the pseudo-covariance ``E[y yᵀ]`` diagonal, by whitening and a
    Takagi factorisation [1]_. The sources may be Gaussian and white, but their circularity
    coefficients ``|E[s²]|`` must differ.

    All real sources have a coefficient of one, so real data is only whitened, with a warning.
    Taking analytic signals is no cure, as they are all circular.

    Parameters
    ----------
    %(n_components)s

    Attributes
    ----------
    %(attributes)s
    circularity_ : ndarray of shape (n_components,)
        Each source's coefficient, from 0 (circular) to 1 (on a line).

    See Also
    --------
    ComplexFastICA : Separates non-Gaussian sources of any circularity.

    References
    ----------
    .. [1] J. Eriksson and V. Koivunen, "Complex random vectors and ICA models: identifiability,
       uniqueness, and separability", IEEE Trans. Information Theory 52(3), 2006.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import SUT
    >>> from skbss.datasets import make_mixture
    >>> real, imaginary = np.random.default_rng(0).standard_normal((2, 20_000, 2))
    >>> X, _ = make_mixture(real + 1j * imaginary * [0.5, 0.1], random_state=0)
    >>> print(np.sort(SUT().fit(X).circularity_).round(1))
    [0.6 1. ]
    """

    _accepts_complex = True
    _max_components = None

    def __init__(self, n_components: int | float | str | None = None) -> None:
        self.n_components = n_components

    def _solve(self, white: White) -> Solution:
        n = white.fast.n_channels
        W, circularity = np.eye(n), np.ones(n)
        if white.fast.is_complex:
            P = pseudo_covariance(white.exact)
            values, vectors = np.linalg.eigh(np.block([[P.real, P.imag], [P.imag, -P.real]]))
            # Vectors of several zero coefficients need not be orthogonal as complex vectors.
            W = polar((vectors[:n, n:] - 1j * vectors[n:, n:]).T)
            circularity = np.clip(values[n:], 0, 1)
        ambiguity = equal_circularity(white.fast, W, circularity)
        return Solution(W, ambiguity=ambiguity, per_row={"circularity_": circularity})
