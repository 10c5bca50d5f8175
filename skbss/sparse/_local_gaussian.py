"""Wiener filtering with a variance for each source at each time and frequency."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from .._core.parameters import NONE, TOLERANCE, Rule, either
from .._engines.sparse import local_gaussian
from .._engines.sparse.frame_lengths import least_overlap_length
from .._engines.sparse.noise_floor import noise_floor, noise_gain
from .._engines.sparse.pieces import Pieces
from ._base import SparseBSS
from ._docs import fill_docstring

_MAX_CHANNELS = 16


@fill_docstring
class LocalGaussianBSS(SparseBSS):
    """Separate panned sources, even more of them than channels. The first choice for that.

    Each source is Gaussian at each point of the spectrogram, with a variance of its own, and the
    estimate is the Wiener filter for those variances [1]_. All sources can be active at one point.
    White noise is found and removed. Without noise the sources add up to the mixture, and no more
    sources than channels are recovered by inverting `mixing_`. Sources must reach all channels at
    once, as in a studio mix and not in a room, and must differ in when or where in the spectrum
    they are loud.

    Parameters
    ----------
    %(sparse_n_components)s
    frame_length : int, default=None
        The central window. Those in use run from a quarter of it to twice it. None chooses the
        power of two at which the sources overlap least.
    noise_variance : float, default=None
        The variance of the white noise in each channel. None takes it from the quietest parts of
        the spectrogram, and is 0 if they are not white. Hiss that all sources had before they were
        mixed can pass for such noise; 0 keeps it.
    %(sparse_direction_finder)s

    Attributes
    ----------
    %(sparse_attributes)s
    noise_variance_ : float
        The variance of the noise that is removed, averaged over the channels.

    See Also
    --------
    GibbsBSS : Slower, with error bars.

    Notes
    -----
    The model is that of [1]_, but its variances are not that paper's maximum-likelihood ones. They
    start as the output powers of minimum-variance beamformers on the covariance of 3 × 3 points.
    Twice, the estimated sources are analysed again with other windows, and their smoothed spectra,
    weighted by each source's lasting spectrum and broadband activity, become the variances. Each
    time two windows are blended, region by region, in favour of the one in which the sources
    overlap less.

    The filter is refused for sources that span more than 16 channels.

    References
    ----------
    .. [1] E. Vincent, S. Arberet and R. Gribonval, "Underdetermined instantaneous audio source
       separation via local Gaussian modeling", ICA, 2009.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import LocalGaussianBSS
    >>> from skbss.metrics import si_sdr
    >>> notes = np.sin(np.arange(8000)[:, None] * [0.2, 0.5, 0.9])
    >>> X = notes @ [[1.0, 0.2], [0.7, 0.7], [0.1, 1.0]]
    >>> sources = LocalGaussianBSS().fit_transform(X)
    >>> sources.shape
    (8000, 3)
    >>> print(si_sdr(notes, sources).min() > 20)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        **SparseBSS._rules,
        "noise_variance": either(TOLERANCE, NONE),
    }

    def __init__(
        self,
        n_components: int | None = None,
        *,
        frame_length: int | None = None,
        noise_variance: float | None = None,
        direction_finder: Any = "auto",
    ) -> None:
        self.n_components = n_components
        self.frame_length = frame_length
        self.noise_variance = noise_variance
        self.direction_finder = direction_finder

    def _choose_frame_length(self, pieces: Pieces) -> int:
        return least_overlap_length(pieces)

    def _learn(self, pieces: Pieces, directions: np.ndarray) -> np.ndarray:
        n_channels, n_sources = directions.shape
        if self.noise_variance is None:
            self._noise = noise_floor(pieces.excerpt(), n_sources)
        else:
            self._noise = float(self.noise_variance) * noise_gain(self._to_working)
        if n_channels > _MAX_CHANNELS and (self._noise or n_sources > n_channels):
            raise ValueError(
                f"LocalGaussianBSS filters at most {_MAX_CHANNELS} channels, and the sources span "
                f"{n_channels}. Use HoughBSS, or noise_variance=0 if the sources are no more."
            )
        return directions

    def _separate(self, piece: np.ndarray) -> np.ndarray:
        return local_gaussian.separate(piece, self._directions, self.frame_length_, self._noise)

    def _reach(self) -> int:
        return local_gaussian.reach(self.frame_length_)

    def _describe(self, to_channels: np.ndarray) -> None:
        self.noise_variance_ = self._noise / noise_gain(self._to_working)
