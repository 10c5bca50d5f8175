"""Bayesian separation of Student-t coefficients by Gibbs sampling."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from .._core.parameters import COUNT, Rule
from .._engines.sparse import gibbs
from .._engines.sparse.frame_lengths import least_overlap_length
from .._engines.sparse.noise_floor import noise_ceiling, noise_floor, noise_gain
from .._engines.sparse.pieces import Pieces
from .._engines.sparse.student_t import FLOOR, Model, posterior_mean
from ._base import SparseBSS
from ._docs import fill_docstring

_MAX_SOURCES = 16


@fill_docstring
class GibbsBSS(SparseBSS):
    """Sample the posterior of sparse sources, their mixing and the noise.

    The coefficients of each source follow a Student-t law, whose degrees of freedom and scale are
    sampled too [1]_. `fit` runs the chain, and `transform` gives the posterior mean of the sources
    at the means of the other unknowns. Sources must reach all channels at once, as in a studio mix
    and not in a room.

    The spreads hold if coefficients are independent and follow the law, which real sound does
    only roughly. With more sources than channels, faint sources and noise explain much the same
    data: the chain moves slowly between them, and `noise_variance_` is only a rough figure.

    Parameters
    ----------
    %(sparse_n_components)s
    %(sparse_stft_transformation)s
    %(sparse_frame_length)s
    %(sparse_decomposition)s
    %(sparse_direction_finder)s
    n_draws : int, default=32
        The sweeps that `transform` averages for each coefficient. Its time is nearly in proportion.
    max_iter : int, default=1000
        The most sweeps of the chain. It makes at least 200 if allowed, but beyond 40 no more than
        `X` has rows. The first half is burn-in.
    tol : float, default=0.2
        The chain stops when every entry of `r_hat_` is below ``1 + tol``.
    random_state : int, Generator or RandomState, default=None
        Seeds the chain. None gives the same one on every run. A fitted model always transforms a
        recording in the same way.
    %(verbose)s

    Attributes
    ----------
    %(sparse_attributes)s
    mixing_std_ : ndarray of shape (n_channels, n_components)
        The posterior deviation of `mixing_`, with the length of each column held.
    source_std_ : ndarray of shape (n_components,)
        The posterior deviation of each source's coefficients, as a root mean square: the error to
        expect in a source of unit variance. A redundant transformation averages some of it away.
    noise_variance_ : float
        The variance of the white noise in a channel.
    degrees_of_freedom_ : ndarray of shape (n_components,)
        Of each source's law, from 0.05 to 10. Fewer is sparser.
    scales_ : ndarray of shape (n_components,)
        The scale of each source's law.
    mixing_trace_ : ndarray of shape (n_iter, n_channels, n_components)
        The mixing matrix at each sweep, burn-in included.
    noise_variance_trace_ : ndarray of shape (n_iter,)
        Likewise.
    degrees_of_freedom_trace_ : ndarray of shape (n_iter, n_components)
        Likewise.
    scales_trace_ : ndarray of shape (n_iter, n_components)
        Likewise.
    r_hat_ : ndarray of shape (n_components,)
        Gelman and Rubin's ratio for each column of `mixing_`, between the two halves of the sweeps
        after burn-in. It nears 1 as the chain mixes.
    n_iter_ : int
        The number of sweeps.
    converged_ : bool
        Whether `tol` was reached. If not, `fit` warns.
    convergence_ : ndarray of shape (n_iter,)
        The largest ``r_hat_ - 1`` after each sweep.

    See Also
    --------
    LocalGaussianBSS : Faster, and separates sound better.

    Notes
    -----
    ``transformation="mdct"`` is the setting of [1]_. In place of annealing, the chain starts from
    the directions that `direction_finder` gives, so it refines even those of an array, and does
    not find a source that they miss. Two Metropolis moves join the paper's steps, which hardly
    move when there is little noise: one along the null space of the mixing, and one on the
    directions and the noise with the sources integrated out.

    Recordings may have any length, but the chain sees at most 8192 coefficients drawn at random
    and the 1024 loudest, which are kept out of the laws. The spreads are those that so many leave.
    More than 16 sources are refused.

    References
    ----------
    .. [1] C. Févotte and S. J. Godsill, "A Bayesian approach for blind separation of sparse
       sources", IEEE Trans. Audio, Speech and Language Processing 14(6), 2006.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import GibbsBSS
    >>> spikes = np.random.default_rng(0).standard_t(1.5, (3000, 3))
    >>> X = spikes @ [[1.0, 0.0], [0.5, 0.9], [-0.5, 0.9]]
    >>> model = GibbsBSS(3, transformation="identity").fit(X)
    >>> model.converged_
    True
    >>> np.allclose(model.degrees_of_freedom_, 1.5, atol=0.3)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {**SparseBSS._rules, "n_draws": COUNT}
    _reads_neighbours = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        transformation: Any = "stft",
        frame_length: int | None = None,
        decomposition: str | None = None,
        direction_finder: Any = "auto",
        n_draws: int = 32,
        max_iter: int = 1000,
        tol: float = 0.2,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.transformation = transformation
        self.frame_length = frame_length
        self.decomposition = decomposition
        self.direction_finder = direction_finder
        self.n_draws = n_draws
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose

    def _choose_frame_length(self, pieces: Pieces) -> int:
        return least_overlap_length(pieces)

    def _learn(self, pieces: Pieces, directions: np.ndarray) -> np.ndarray:
        n_sources = directions.shape[1]
        if n_sources > _MAX_SOURCES:
            raise ValueError(
                f"GibbsBSS is limited to {_MAX_SOURCES} sources, not {n_sources}. Lower "
                "n_components, or use HoughBSS."
            )
        rng = np.random.default_rng(0 if self.random_state is None else self.random_state)
        excerpt = pieces.excerpt()
        coefficients = np.concatenate([self._expand(piece).coefficients for piece in excerpt])
        self._level = _level(coefficients)
        # Digital silence follows no law.
        heard = coefficients[np.abs(coefficients).max(axis=1) >= FLOOR * self._level]
        # Sources that are sparse in time alone would look like noise in the spectrogram.
        in_time = isinstance(self.transformation, str) and self.transformation == "identity"
        noise = 0.0 if in_time else noise_floor(excerpt, n_sources) ** 0.5
        n_sweeps = min(self.max_iter, max(len(pieces.samples), gibbs.FEWEST))
        chain = gibbs.sample(heard / self._level, directions, noise, n_sweeps, self.tol, rng)
        model, self._seed = chain.mean(), int(rng.integers(2**32))
        errors = chain.sources - posterior_mean(chain.typical, model, self.n_draws, self._seed)
        self._deviations = np.sqrt(np.mean(errors**2, axis=1) * len(heard) / len(coefficients))
        self._trace, self.r_hat_ = tuple(chain.trace), chain.r_hat
        self._noise, self._degrees, self._scales = model[1:]
        advice = "Raise max_iter. If some entries of r_hat_ stay high, lower n_components."
        if n_sweeps < self.max_iter:
            advice = "So few rows get a short chain. Give a longer recording."
        self._store_convergence(len(chain.trace.noise), chain.converged, advice)
        return model.directions

    def _estimate(self, coefficients: np.ndarray, directions: np.ndarray) -> np.ndarray:
        # The laws follow the loudness of the recording. The noise does not, unless it must.
        level = _level(coefficients)
        noise = min(self._noise * self._level, noise_ceiling(coefficients)) / level
        model = Model(directions, max(noise, FLOOR), self._degrees, self._scales)
        return posterior_mean(coefficients.T / level, model, self.n_draws, self._seed).T * level

    def _describe(self, to_channels: np.ndarray) -> None:
        directions, noise, degrees, scales = self._trace
        del self._trace
        order, gains = self._order, np.abs(self._gains) * self._level
        self._to_channels, self._columns = to_channels, directions[..., order] / self._gains
        self.noise_variance_trace_ = (noise * self._level) ** 2 / noise_gain(self._to_working)
        self.degrees_of_freedom_trace_ = degrees[:, order, 0]
        self.scales_trace_ = scales[:, order, 0] * gains
        draws = gibbs.after_burn_in(self._columns)
        roots = np.linalg.qr((draws - draws.mean(axis=0)).transpose(2, 0, 1), mode="r")
        self.mixing_std_ = np.linalg.norm(roots @ to_channels.T, axis=1).T / np.sqrt(len(draws))
        self.source_std_ = self._deviations[order] * gains
        self.noise_variance_ = float(gibbs.after_burn_in(self.noise_variance_trace_).mean())
        self.degrees_of_freedom_ = self._degrees[order, 0]
        self.scales_ = self._scales[order, 0] * gains
        self.r_hat_ = self.r_hat_[order]

    @property
    def mixing_trace_(self) -> np.ndarray:
        """The mixing matrix at each sweep. It is built on request, as channels may be many."""
        return self._to_channels @ self._columns


def _level(coefficients: np.ndarray) -> float:
    return float(np.sqrt(np.mean(coefficients**2))) or 1.0
