"""ILRMA: independent sources with low-rank spectrograms."""

from functools import partial
from typing import Any

from .._engines.convolutive.independent_bins import starting_unmixing
from .._engines.convolutive.low_rank import follow_outputs, low_rank_covariances, random_model
from .._engines.convolutive.recording import Recording
from ._base import Filters
from ._docs import fill_docstring
from ._per_bin import PerBinBSS


@fill_docstring
class ILRMA(PerBinBSS):
    """Independent low-rank matrix analysis, which factorises each source's spectrogram.

    Each source is Gaussian, with a variance that is a sum of a few spectral patterns, each with its
    own level in time [1]_. That suits music, whose notes recur. With fewer sources than
    microphones, the rest is a stationary Gaussian background, as in :class:`AuxIVA`. Frames last
    about half a second, and `X` may have up to 16 microphones.

    Parameters
    ----------
    %(n_components)s
    n_bases : int, default=16
        The spectral patterns of each source.
    %(update)s
    %(init)s
    %(frames)s
    %(sfreq)s
    %(reference_mic)s
    %(sweeps)s
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    %(iteration_attributes)s

    See Also
    --------
    FastMNMF : Lets a source fill more than one direction in a bin.

    Notes
    -----
    After an FDICA start, each pattern begins as one band of the outputs, scaled at random. With
    ``init="identity"`` the factors are wholly random, as in the paper.

    References
    ----------
    .. [1] D. Kitamura, N. Ono, H. Sawada, H. Kameoka and H. Saruwatari, "Determined blind source
       separation unifying independent vector analysis and nonnegative matrix factorization",
       IEEE/ACM Trans. Audio, Speech and Language Processing 24(9), 2016.

    Examples
    --------
    >>> from skbss import ILRMA
    >>> from skbss.datasets import load_speech, make_room_mixture
    >>> from skbss.metrics import si_sdr
    >>> X, images = make_room_mixture(load_speech().data[:, :2])
    >>> talkers = ILRMA().fit_transform(X)
    >>> print(si_sdr(images[..., 0], talkers).min() > 12)
    True
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_bases: int = 16,
        update: str = "ip",
        init: str = "fdica",
        frame_length: int | None = None,
        hop_length: int | None = None,
        sfreq: float | None = None,
        reference_mic: int = 0,
        max_iter: int = 500,
        tol: float = 1e-5,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_bases = n_bases
        self.update = update
        self.init = init
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.sfreq = sfreq
        self.reference_mic = reference_mic
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, recording: Recording, n_sources: int) -> Filters:
        stft, bins, last = self._begin(recording, n_sources)
        factors = random_model(bins, n_sources, self.n_bases, self.random_state, full_rank=False)
        model = partial(low_rank_covariances, bins, factors)
        start = starting_unmixing(bins, n_sources, self.init) if last is None else last
        if self.init == "fdica" or last is not None:
            follow_outputs(bins, factors, start)
        return self._finish(self._iterate(model, start), bins, stft)
