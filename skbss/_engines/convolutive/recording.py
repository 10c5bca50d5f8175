"""A recording as the convolutive solvers get it."""

from functools import cached_property

import numpy as np

from ..._core.samples import Samples, subtract
from ..._core.whitening import Whitening
from ...transforms._stft import STFT
from .frames import (
    fitting_frame_length,
    for_each_piece,
    frame_starts,
    silent_stretches,
    spread,
    with_pauses,
)


class Recording:
    """The microphones in use, centred and scaled to about unit variance, but not whitened.

    Attributes
    ----------
    samples : Samples
        Those channels in time, in float64, with the runs that no lag may leave.
    n_channels : int
        How many they are.
    channels : ndarray of shape (n_channels,)
        Which columns of X they are, in rising order.
    scales : ndarray of shape (n_channels,)
        What each was divided by.
    expansion : ndarray of shape (n_channels_of_X, n_channels)
        ``X - mean`` in terms of `samples`, with dead and duplicated microphones.
    reference : int
        The column of X at which the sources are to be heard. It is live, but may be a duplicate
        that is not in `channels`, so use ``expansion[reference]``.
    """

    def __init__(
        self,
        raw: Samples,
        whitening: Whitening,
        channels: np.ndarray,
        scales: np.ndarray,
        reference: int,
    ) -> None:
        self.channels, self.scales, self.reference = channels, scales, reference
        self.n_channels = len(channels)
        patterns = whitening.inverse
        self.expansion = patterns @ np.linalg.pinv(patterns[channels] / scales[:, None])
        self.expansion[channels] = np.diag(scales)
        selection = self.widen(np.eye(self.n_channels))
        self.samples = raw.map(subtract, whitening.mean[:, None]).project(selection)
        self._covariances: dict[tuple[int, int, str], np.ndarray] = {}

    def widen(self, matrices: np.ndarray) -> np.ndarray:
        """Turn matrices that apply to `samples` into ones that apply to ``X - mean``."""
        widened = np.zeros((*matrices.shape[:-1], len(self.expansion)), matrices.dtype)
        widened[..., self.channels] = matrices / self.scales
        return widened

    def frame_starts(self, stft: STFT) -> np.ndarray:
        """Return where each frame begins. None crosses a join, and none is digitally silent."""
        return frame_starts(self.samples.run_lengths, self._silences, stft)

    def spectra(
        self, stft: STFT, precision: str = "float64", max_frames: int | None = None
    ) -> np.ndarray:
        """Return a new array of shape (n_frequencies, n_channels, n_frames), of mean power near 1.

        With `max_frames`, a long recording gives that many frames, evenly spread.
        """
        starts = spread(self.frame_starts(stft), max_frames)
        shape = stft.n_frequencies, self.n_channels, len(starts)
        spectra = np.empty(shape, np.result_type(precision, np.complex64))
        self._scan(stft, starts, spectra)
        return spectra

    def covariance(self, stft: STFT) -> np.ndarray:
        """Return the mean of ``x x^H`` in each bin. After `spectra`, of its frames, for free."""
        runs = self.samples.run_lengths
        if stft.frame_length > runs.max():  # as for FIR filters that were fitted to short segments
            shorter = STFT(fitting_frame_length(runs, stft.frame_length, 1))
            return self.covariance(shorter)[(stft.frequencies() * shorter.frame_length).astype(int)]
        if _key(stft) not in self._covariances:
            self._scan(stft, self.frame_starts(stft))
        return self._covariances[_key(stft)]

    def _scan(self, stft: STFT, starts: np.ndarray, out: np.ndarray | None = None) -> None:
        total = np.zeros((stft.n_frequencies, self.n_channels, self.n_channels), np.complex128)
        gain = 1 / np.linalg.norm(stft.taper)

        def compute(spectra: np.ndarray, frames: slice) -> np.ndarray:
            spectra *= gain
            if out is not None:
                out[..., frames] = spectra
            return spectra @ spectra.conj().mT

        for_each_piece(self.samples, stft, starts, compute, total.__iadd__)
        self._covariances.setdefault(_key(stft), total / len(starts))

    @property
    def audible_share(self) -> float:
        """The share of the rows that are not digital silence, but at least a tenth."""
        return max(1 - float(np.diff(self._silences).sum()) / len(self.samples), 0.1)

    def skip_pauses(self) -> None:
        """Count a faint background as silence. A model of levels would give it the most weight."""
        self._silences = with_pauses(self._silences, self.samples)

    @cached_property
    def _silences(self) -> np.ndarray:
        return silent_stretches(self.samples)


def _key(stft: STFT) -> tuple[int, int, str]:
    return stft.frame_length, stft.hop_length, stft.window


def independent_channels(patterns: np.ndarray) -> np.ndarray:
    """Choose as many rows as the rank, of a matrix of full column rank. Earlier rows win ties."""
    sizes = np.linalg.norm(patterns, axis=1, keepdims=True)
    residuals = patterns / np.where(sizes > 0, sizes, 1)
    chosen = []
    for _ in range(patterns.shape[1]):
        sizes = np.linalg.norm(residuals, axis=1)
        chosen.append(np.argmax(sizes >= sizes.max() / 2))
        direction = residuals[chosen[-1]] / sizes[chosen[-1]]
        residuals = residuals - np.outer(residuals @ direction, direction)
    return np.sort(chosen)
