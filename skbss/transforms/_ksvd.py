"""K-SVD: a dictionary learned from frames."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .._core.docs import fill_docstring
from .._core.parameters import Rule, check_parameters
from .._core.progress import CallbackSupportMixin, watch
from .._core.threads import block_threads
from .._core.validation import kept_in_place, warn
from .._engines.arrays import norms, unit_columns
from ._checks import RULES
from ._coding import check_dictionary
from ._cosine_packets import cosine_packet_dictionary
from ._learning import learn_atoms
from ._pursuit import orthogonal_matching_pursuit

_FLOATS = [np.float64, np.float32]
_MOST_ATOMS = 5_000
_LONGEST_FRAME = 512


@fill_docstring
class KSVD(CallbackSupportMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """K-SVD, which learns a dictionary in which frames are sparse.

    It codes the frames by orthogonal matching pursuit, refits each atom and its weights to the
    frames that use it, and repeats [1]_. A row of `X` is one frame, such as
    :func:`~skbss.transforms.cut_frames` makes. Give it many more frames than atoms, or the
    atoms become copies of the frames and suit no others. A pass takes time in proportion to the
    size of the dictionary times the non-zeros of all the codes, which `max_atoms` bounds.

    Parameters
    ----------
    n_components : int, default=None
        The number of atoms, at most 5,000. They start as frames drawn at random. None starts
        from `init`, or else from the cosine packets, for frames of up to 512 samples.
    init : array-like of shape (n_components, n_features), default=None
        Atoms of unit norm to start from.
    max_atoms : int, default=None
        The most atoms in the code of a frame. None sets no limit.
    relative_error : float, default=0.1
        A frame takes no more atoms once its error is this fraction of its norm.
    max_iter : int, default=100
        The most passes over the atoms.
    tol : float, default=0.005
        Learning stops when the number of non-zeros times the squared error has fallen by less than
        this fraction a pass, over the last five.
    %(random_state)s
    %(verbose)s

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The atoms, of unit norm, from the pass that coded the frames best.
    n_components_ : int
        The number of atoms.
    n_features_in_ : int
        The samples in a frame.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names, if `X` had string column names.
    %(iteration_attributes)s

    See Also
    --------
    skbss.transforms.decompose : A whole recording on the learned dictionary.

    Notes
    -----
    Frames are scaled to unit norm for learning, so quiet ones count as much as loud ones. An atom
    is refitted by one step of the power method in place of a full SVD [2]_. Atoms with under a
    tenth of the mean use, and those that correlate above 0.99 with another, are replaced by the
    worst-fitted frames.

    References
    ----------
    .. [1] M. Aharon, M. Elad and A. Bruckstein, "K-SVD: an algorithm for designing overcomplete
       dictionaries for sparse representation", IEEE Trans. Signal Processing 54(11), 2006.
    .. [2] R. Rubinstein, M. Zibulevsky and M. Elad, "Efficient implementation of the K-SVD
       algorithm using batch orthogonal matching pursuit", Technion report CS-2008-08, 2008.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_sparse_coded_signal
    >>> from skbss import KSVD
    >>> X, atoms, _ = make_sparse_coded_signal(
    ...     1000, n_components=30, n_features=20, n_nonzero_coefs=2, random_state=0
    ... )
    >>> learned = KSVD(30, max_atoms=2).fit(X).components_
    >>> print(np.median(np.abs(atoms @ learned.T).max(axis=1)) > 0.99)
    True
    """

    _accepts_complex: ClassVar[bool] = False
    _rules: ClassVar[Mapping[str, Rule]] = RULES

    def __init__(
        self,
        n_components: int | None = None,
        *,
        init: ArrayLike | None = None,
        max_atoms: int | None = None,
        relative_error: float = 0.1,
        max_iter: int = 100,
        tol: float = 0.005,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.init = init
        self.max_atoms = max_atoms
        self.relative_error = relative_error
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn the atoms.

        Parameters
        ----------
        X : array-like of shape (n_frames, n_features)
            The frames. They are not changed, and silent ones are left out.
        y : ignored
            Present for pipelines and searches.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(type(self).__name__, vars(self), self._rules)
        kept_in_place(self, X)  # refuses Dask and device arrays
        values = check_array(X, dtype=_FLOATS, estimator=self, input_name="X")
        frames = unit_columns(values[values.any(axis=1)].T).T
        if not len(frames):
            raise ValueError("X is all zeros, so there is nothing to learn.")
        start = self._first_atoms(frames)

        def learn() -> None:
            with block_threads(len(frames) * len(start)):
                atoms, n_iter, converged = learn_atoms(
                    frames, start, self._encode, self.relative_error, self.max_iter, self.tol
                )
            validate_data(self, X, skip_check_array=True)
            self.n_iter_, self.converged_ = n_iter, converged
            self.components_, self.n_components_ = atoms.astype(values.dtype), len(atoms)

        watch(self, learn, X)
        if not self.converged_:
            message = f"KSVD did not converge in {self.n_iter_} iterations. Raise max_iter or tol."
            warn(message, ConvergenceWarning)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Code frames by orthogonal matching pursuit.

        Parameters
        ----------
        X : array-like of shape (n_frames, n_features)
            The frames.

        Returns
        -------
        ndarray of shape (n_frames, n_components)
            The codes, mostly zeros.
        """
        check_is_fitted(self)
        kept_in_place(self, X)  # refuses Dask and device arrays
        return self._encode(validate_data(self, X, reset=False, dtype=_FLOATS), self.components_)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Sum the atoms, as ``X @ components_``.

        Parameters
        ----------
        X : array-like of shape (n_frames, n_components)
            The codes.

        Returns
        -------
        ndarray of shape (n_frames, n_features)
            The frames, without the error that coding left.
        """
        check_is_fitted(self)
        kept_in_place(self, X)  # refuses Dask and device arrays
        codes = check_array(X, dtype=_FLOATS)
        if codes.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {codes.shape[1]} columns, but KSVD has {self.n_components_} atoms."
            )
        return codes @ self.components_.astype(codes.dtype)

    def _encode(self, frames: np.ndarray, atoms: np.ndarray) -> np.ndarray:
        return orthogonal_matching_pursuit(
            frames, atoms, max_atoms=self.max_atoms, max_error=self.relative_error * norms(frames)
        )

    def _first_atoms(self, frames: np.ndarray) -> np.ndarray:
        n_frames, length = frames.shape
        atoms = None if self.init is None else check_dictionary(self.init, "init")
        if ((self.n_components or 0) if atoms is None else len(atoms)) > _MOST_ATOMS:
            raise ValueError(f"KSVD learns at most {_MOST_ATOMS:,} atoms. Lower n_components.")
        if atoms is not None:
            if atoms.shape != (expected := (self.n_components or len(atoms), length)):
                raise ValueError(f"init must have shape {expected}, not {atoms.shape}.")
            return atoms
        if self.n_components is None:
            if length > _LONGEST_FRAME:
                raise ValueError(
                    f"Frames of {length} samples are too long to start from cosine packets: the "
                    f"limit is {_LONGEST_FRAME}. Set n_components, or transpose X if its frames "
                    "are columns."
                )
            return cosine_packet_dictionary(length) if length > 1 else np.ones((1, 1))
        generator = np.random.default_rng(0 if self.random_state is None else self.random_state)
        atoms = generator.standard_normal((self.n_components, length))
        drawn = generator.permutation(n_frames)[: self.n_components]
        atoms[: len(drawn)] = frames[drawn]
        return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
