"""FastMNMF: low-rank spectrograms with full-rank, jointly diagonal spatial covariances."""

from functools import partial
from typing import Any

import numpy as np

from .._engines.convolutive import low_rank
from .._engines.convolutive.independent_bins import starting_unmixing
from .._engines.convolutive.recording import Recording
from .._engines.convolutive.restart import with_background
from ._base import Filters
from ._docs import fill_docstring
from ._per_bin import PerBinBSS

_MAX_SOURCES = 32


@fill_docstring
class FastMNMF(PerBinBSS):
    """Fast multichannel non-negative matrix factorisation, with a Wiener filter.

    Each source has a low-rank spectrogram and a full-rank spatial covariance, and one matrix in
    each bin diagonalises all the covariances (FastMNMF2 of [1]_). So a source may be diffuse, and
    there may be more sources than microphones, though those separate far less well. Frames last
    about half a second, and `X` may have up to 16 microphones.

    The filter changes from frame to frame: `transform` fits the levels of the learnt spectral
    patterns to each frame that it is given. `components_` is the time-averaged filter, and does not
    reproduce it. The images always add up to the recording, noise included.

    Parameters
    ----------
    n_components : int, default=None
        The number of sources, which may exceed that of the microphones, up to 32. None means the
        rank of the data.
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
    diagonalizer_ : ndarray of shape (n_frequencies, n_used, n_channels)
        Turns the spectra of ``X - mean_`` into outputs that are uncorrelated under the model.
    patterns_ : ndarray of shape (n_frequencies, n_channels, n_used)
        Its inverse.
    gains_ : ndarray of shape (n_components, n_used)
        The weight of each source's variance in each of those outputs.
    bases_ : ndarray of shape (n_components, n_frequencies, n_bases)
        The spectral patterns of each source's variance, in the units of the outputs.
    %(iteration_attributes)s

    See Also
    --------
    ILRMA : The case of one output for each source, with a fixed filter.

    Notes
    -----
    The factors start from the aligned outputs, as in :class:`ILRMA`. With more sources than
    microphones, a clustering of each bin's frames into lines takes the place of ICA in that start,
    and `warm_start` keeps only the order of the components.

    References
    ----------
    .. [1] K. Sekiguchi, Y. Bando, A. A. Nugraha, K. Yoshii and T. Kawahara, "Fast multichannel
       nonnegative matrix factorization with directivity-aware jointly-diagonalizable spatial
       covariance matrices for blind source separation", IEEE/ACM Trans. Audio, Speech and Language
       Processing 28, 2020.

    Examples
    --------
    >>> from skbss import FastMNMF
    >>> from skbss.datasets import load_speech, make_room_mixture
    >>> from skbss.metrics import si_sdr
    >>> X, images = make_room_mixture(load_speech().data[:, :2])
    >>> talkers = FastMNMF().fit_transform(X)
    >>> print(si_sdr(images[..., 0], talkers).min() > 12)
    True
    """

    gains_: np.ndarray
    bases_: np.ndarray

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

    def _count_components(self, rank: int) -> int:
        count = int(self.n_components or rank)
        if count > _MAX_SOURCES:
            raise ValueError(f"FastMNMF is limited to n_components={_MAX_SOURCES}, not {count}.")
        return count

    def _solve(self, recording: Recording, n_sources: int) -> Filters:
        stft, bins, last = self._begin(recording, n_sources)
        factors = low_rank.random_model(
            bins, n_sources, self.n_bases, self.random_state, full_rank=True
        )
        if last is not None:
            start = with_background(last)
            low_rank.follow_outputs(bins, factors, start)
        elif self.init == "fdica" and n_sources > recording.n_channels:
            start = low_rank.follow_clusters(bins, factors)
        else:
            start = starting_unmixing(bins, n_sources, self.init, square=True)
            if self.init == "fdica":
                low_rank.follow_outputs(bins, factors, start)
        model = partial(low_rank.low_rank_covariances, bins, factors)
        rows = self._iterate(model, start)

        norm = np.linalg.norm(stft.taper)  # by which the recording's spectra were divided
        self.diagonalizer_ = recording.widen(rows @ bins.whitening / norm)
        self.patterns_ = norm * recording.expansion @ bins.colouring @ np.linalg.inv(rows)
        reference = recording.expansion[recording.reference]
        unmixing, mixing = low_rank.averaged_filters(bins, factors, rows, reference)
        assert factors.gains is not None
        return self._finish(rows[:, :n_sources], bins, stft)._replace(
            unmixing=unmixing,
            mixing=mixing,
            per_row={"gains_": factors.gains, "bases_": factors.bases},
        )

    def _image_spectra(self, spectra: np.ndarray, channels: np.ndarray) -> np.ndarray:
        outputs = self.diagonalizer_ @ spectra
        powers = (np.abs(outputs) ** 2).swapaxes(0, 1).copy()
        masks = low_rank.wiener_masks(low_rank.fit_activations(self.bases_, self.gains_, powers))
        parts = (masks * outputs[:, :, None]).reshape(*outputs.shape[:2], -1)
        images = self.patterns_[:, channels] @ parts
        return images.reshape(*images.shape[:2], *masks.shape[2:]).astype(spectra.dtype, copy=False)
