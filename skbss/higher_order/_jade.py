"""JADE: joint diagonalisation of fourth-order cumulant matrices."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from .._core.base import Ambiguity, Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, NONE, Rule, either, one_of
from .._core.whitening import White
from .._engines.complex_fixed_point import kurtosis_step
from .._engines.cumulants import cumulant_matrices
from .._engines.dependence import dependent_outputs
from .._engines.identifiability import gaussian_outputs
from .._engines.jacobi import diagonalise_orthogonally
from .._engines.oblique import diagonals, uniformly_weighted
from .._engines.partial_fit import StreamingBSS
from .._engines.start import warm_rotation


@fill_docstring
class JADE(StreamingBSS):
    """Joint approximate diagonalisation of eigenmatrices, by Cardoso and Souloumiac.

    It rotates white data until all its fourth-order cumulant matrices are as diagonal as they can
    be [1]_, [2]_. There is no starting point or nonlinearity to choose. At most one source may have
    zero excess kurtosis, and fourth moments are sensitive to outliers.

    Time and memory grow as the fourth power of the components or faster, so more than 80 are
    refused. Complex input works too, for up to 56.

    Parameters
    ----------
    %(n_components)s
    n_matrices : int or "components", default=None
        Keep only this many of the strongest eigenmatrices of the cumulant tensor, which makes
        each iteration cheaper. "components" keeps one for each, as [1]_ does. None keeps all.
    diagonalizer : {"jacobi", "uwedge"}, default="jacobi"
        :func:`skbss.linalg.jacobi` keeps the sources uncorrelated. "uwedge" goes on from there
        with :func:`skbss.linalg.uwedge`, on the cumulant matrices and the covariance. That
        lessens the bias from Gaussian noise, and needs real input.
    max_iter : int, default=1000
        The most iterations of the diagonaliser.
    tol : float, default=1e-6
        Stop when the diagonaliser's step is below this.
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    n_iter_ : int
        The number of iterations of the diagonaliser.
    converged_ : bool
        Whether `tol` was reached. If not, `fit` warns.
    %(convergence)s

    See Also
    --------
    SOBI : The same diagonaliser, on lagged covariances.

    References
    ----------
    .. [1] J.-F. Cardoso and A. Souloumiac, "Blind beamforming for non-Gaussian signals", IEE
       Proceedings F 140(6), 1993.
    .. [2] J.-F. Cardoso, "High-order contrasts for independent component analysis", Neural
       Computation 11(1), 1999.

    Examples
    --------
    >>> from skbss import JADE
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, 3, "uniform", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = JADE().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_matrices": either(COUNT, one_of("components"), NONE),
        "diagonalizer": one_of("jacobi", "uwedge"),
    }
    _max_components = 80
    _accepts_complex = _sums_fourth_moments = True

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        n_matrices: int | str | None = None,
        diagonalizer: str = "jacobi",
        max_iter: int = 1000,
        tol: float = 1e-6,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_matrices = n_matrices
        self.diagonalizer = diagonalizer
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _component_limit(self, is_complex: bool) -> int | None:
        return 56 if is_complex else self._max_components

    def _solve(self, white: White) -> Solution:
        n = white.fast.n_channels
        if self.diagonalizer == "uwedge" and white.fast.is_complex:
            raise ValueError("diagonalizer='uwedge' has no complex form. Use 'jacobi'.")
        count = n if isinstance(self.n_matrices, str) else self.n_matrices
        matrices = cumulant_matrices(white.precise_to(self.tol), count)
        solution = diagonalise_orthogonally(matrices, self.tol, self.max_iter, warm_rotation(white))
        W = solution.unmixing
        ambiguity = gaussian_outputs(white.fast, W, kurtosis_step(white.fast, W))
        ambiguity = ambiguity or dependent_outputs(white.fast, W)
        if count is not None:
            ambiguity = ambiguity or _unseen_outputs(W, matrices)
        if self.diagonalizer == "uwedge":
            # The covariance joins them, as a Gaussian source shows in no other.
            matrices = np.concatenate([np.eye(n)[None], matrices])
            solution = uniformly_weighted(matrices, matrices[0], W, self.tol, self.max_iter)
        return solution._replace(ambiguity=ambiguity)


def _unseen_outputs(W: np.ndarray, eigenmatrices: np.ndarray) -> Ambiguity | None:
    """Find the outputs that too few eigenmatrices leave out."""
    sizes = np.linalg.norm(eigenmatrices, axis=(1, 2))[:, None] + 1e-300
    share = ((diagonals(W, eigenmatrices) / sizes) ** 2).sum(axis=0)
    rows = np.argsort(share)[: max(len(W) - len(eigenmatrices), 0)]
    reason = "n_matrices is below the number of components. JADE can separate them with more."
    return Ambiguity(rows, reason) if len(rows) > 1 else None
