"""FastICA, with scikit-learn's parameters."""

from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import CALLABLE, NONE, Rule, either, one_of
from .._core.samples import Samples
from .._core.validation import warn
from .._core.whitening import White, Whitening
from .._engines import fixed_point, nonlinearities
from .._engines.identifiability import gaussian_outputs
from .._engines.start import polar
from ..exceptions import DataWarning

_FAR_FROM_WHITE = 1e6  # much above this, the powers that the solver takes overflow


@fill_docstring
class FastICA(InstantaneousBSS):
    """Independent component analysis by Hyvärinen's fixed-point iteration.

    It finds the uncorrelated outputs that are least Gaussian, so at most one source may be
    Gaussian. It takes the parameters of :class:`sklearn.decomposition.FastICA`; see
    :ref:`from-scikit-learn` for what differs.

    Parameters
    ----------
    %(n_components)s
    algorithm : {"parallel", "deflation"}, default="parallel"
        Find all components together (the symmetric form), or one after another. Deflation is
        less accurate, as each component inherits the errors of those before.
    whiten : {"unit-variance", "arbitrary-variance"} or False, default="unit-variance"
        The scale of the sources: unit variance, or unit norm over the training samples. False
        takes `X` as already white, and neither centres nor whitens it.
    fun : {"logcosh", "exp", "cube"} or callable, default="logcosh"
        The contrast function G. A callable gets outputs of shape (n_components, n_rows), or
        (n_rows,) for a single one, and returns G′ of them and the mean of G″ along the last
        axis. It is called on blocks of rows, from several threads.
    fun_args : dict, default=None
        Keyword arguments of a callable `fun`. "logcosh" takes ``alpha``, from 1 (default) to 2.
    %(max_iter)s
    tol : float, default=1e-4
        Stop when a step turns each component by ``1 - |cos|`` less than this.
    w_init : array-like of shape (n_components, n_components), default=None
        The unmixing matrix to start from, for data whitened by `whitening_`.
    whiten_solver : {"svd", "eigh"}, default="svd"
        Has no effect. Whitening always uses the covariance, with a second pass where that is
        needed for accuracy.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    whitening_ : ndarray of shape (n_components, n_channels)
        The projection on the principal components. As in scikit-learn, it gives them unit norm
        over the training samples. The identity if `whiten` is False.
    %(iteration_attributes)s

    See Also
    --------
    EFICA : Refines this solution with a nonlinearity chosen for each source.
    Picard : Reaches the same solution by a quasi-Newton method.

    Notes
    -----
    After converging, pairs of outputs are tested for being the sum and the difference of two
    sources [2]_, and the iteration goes on from any better point. Where it crawls or cycles, it
    gains momentum or damping; neither changes its fixed points.

    References
    ----------
    .. [1] A. Hyvärinen, "Fast and robust fixed-point algorithms for independent component
       analysis", IEEE Trans. Neural Networks 10(3), 1999.
    .. [2] Z. Koldovský, P. Tichavský and E. Oja, "Efficient variant of algorithm FastICA for
       independent component analysis attaining the Cramér-Rao lower bound", IEEE Trans. Neural
       Networks 17(5), 2006.

    Examples
    --------
    >>> from skbss import FastICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, 3, "laplace", random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = FastICA().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 25)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "algorithm": one_of("parallel", "deflation"),
        "whiten": either(
            one_of("unit-variance", "arbitrary-variance"),
            Rule("False", lambda value: value is False or value is np.False_),
        ),
        "fun": either(one_of("logcosh", "exp", "cube"), CALLABLE),
        "fun_args": either(Rule("a dict", lambda value: isinstance(value, dict)), NONE),
        "whiten_solver": one_of("svd", "eigh"),
    }
    _max_components = None

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        algorithm: str = "parallel",
        whiten: str | bool = "unit-variance",
        fun: str | Callable[..., Any] = "logcosh",
        fun_args: dict | None = None,
        max_iter: int = 1000,
        tol: float = 1e-4,
        w_init: ArrayLike | None = None,
        whiten_solver: str = "svd",
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.whiten = whiten
        self.fun = fun
        self.fun_args = fun_args
        self.max_iter = max_iter
        self.tol = tol
        self.w_init = w_init
        self.whiten_solver = whiten_solver
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def transform(self, X: ArrayLike, copy: bool = True) -> np.ndarray:
        """Recover the sources, ``(X - mean_) @ components_.T``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_channels)
            The mixed signals.
        copy : bool, default=True
            Has no effect: `X` is never changed.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The sources, in float32 if `X` is and in float64 otherwise.
        """
        return super().transform(X)

    def inverse_transform(self, X: ArrayLike, copy: bool = True) -> np.ndarray:
        """Mix sources back into channels, ``X @ mixing_.T + mean_``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            The sources.
        copy : bool, default=True
            Has no effect: `X` is never changed.

        Returns
        -------
        ndarray of shape (n_samples, n_channels)
            The channels, without whatever the model left out. `remove` keeps that part.
        """
        return super().inverse_transform(X)

    def _solve(self, white: White) -> Solution:
        nonlinearity = self._nonlinearity()
        given = None if self.w_init is None else self._given_start(white.fast.n_channels)
        start = given if white.start is None else None  # an earlier fit comes first
        deflates = self.algorithm == "deflation"
        search = fixed_point.search_by_deflation if deflates else fixed_point.search
        solution = search(white, nonlinearity, self.tol, self.max_iter, self.random_state, start)
        ambiguity = gaussian_outputs(white.fast, solution.unmixing, solution.last_step)
        return solution.doubting(ambiguity)

    def _nonlinearity(self) -> nonlinearities.Nonlinearity:
        arguments = self.fun_args or {}
        if callable(self.fun):
            return partial(nonlinearities.from_user, function=self.fun, arguments=arguments)
        alpha = arguments.get("alpha", 1.0)
        if not (isinstance(alpha, Real) and 1 <= float(alpha) <= 2):
            raise ValueError(f"fun_args: alpha must be in [1,2]. Got {alpha!r} instead.")
        if self.fun == "logcosh":
            return partial(nonlinearities.tanh, alpha=float(alpha))
        return nonlinearities.gauss if self.fun == "exp" else nonlinearities.cube

    def _given_start(self, count: int) -> np.ndarray:
        if np.shape(self.w_init) != (count, count):  # type: ignore[arg-type]
            raise ValueError(f"w_init has invalid shape -- should be {(count, count)}")
        start = check_array(self.w_init, dtype=float, input_name="w_init")
        return polar(start) if self.algorithm == "parallel" else start

    def _whiten(self, raw: Samples, probe: np.ndarray) -> Whitening:
        whitening = super()._whiten(raw, probe)
        if self.whiten:
            return whitening
        identity = np.eye(raw.n_channels)
        moments = whitening.inverse @ whitening.inverse.T + np.outer(whitening.mean, whitening.mean)
        if moments.max() > _FAR_FROM_WHITE:
            raise ValueError(
                f"whiten=False needs X with unit variance, and X has a mean square of "
                f"{moments.max():.0e}. Leave whiten at its default."
            )
        # White data from another sample is white only up to sampling error.
        if np.abs(moments - identity).max() > 0.05 + 5 / np.sqrt(len(raw)):
            warn(
                "whiten=False needs X with zero mean and identity covariance, which it has not. "
                "The sources will be wrong: leave whiten at its default.",
                DataWarning,
            )
        return Whitening(np.zeros(len(identity)), identity, identity, len(identity))

    def _count_components(self, whitening: Whitening, n_samples: int) -> int:
        if self.whiten:
            return super()._count_components(whitening, n_samples)
        if self.n_components is not None:
            warn("Ignoring n_components with whiten=False.", UserWarning)
        return len(whitening.matrix)

    def _store(
        self, solution: Solution, whitening: Whitening, n_samples: int, dtype: str
    ) -> np.ndarray:
        order = super()._store(solution, whitening, n_samples, dtype)
        norm = n_samples**0.5 if self.whiten else 1.0
        self.whitening_ = (whitening.matrix[: self.n_components_] / norm).astype(dtype)
        if self.whiten == "arbitrary-variance":
            self.components_ /= norm
            self.mixing_ *= norm
        return order

    def _rescale_channels(self, scales: np.ndarray) -> None:
        super()._rescale_channels(scales)
        self.whitening_ = self.whitening_ / scales
