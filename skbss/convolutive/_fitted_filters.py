"""What a fitted convolutive estimator does with its filters."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._core.samples import Samples, subtract
from .._core.separator import Separator, precision_of
from .._core.threads import block_threads
from .._core.validation import refuse_non_finite
from .._engines.convolutive.filtering import filter_runs
from .._engines.convolutive.likelihood import log_likelihood
from .._engines.convolutive.remixing import LARGEST_INVERTED, long_inverse, refine, without_spikes
from ..transforms._stft import STFT


class FittedFilters(Separator):
    """Applies `components_` and `mixing_` to signals of any length, a piece at a time."""

    channels_: np.ndarray
    reference_mic_: int
    frame_length_: int
    hop_length_: int
    window_: str
    _reads_neighbours = True

    def _image_spectra(self, spectra: np.ndarray, channels: np.ndarray) -> np.ndarray:
        """Return the sources at some channels, (n_frequencies, len(channels), n_sources, n_frames).

        `spectra` is ``stft.forward`` of a piece of ``X - mean_``, in the user's units and with all
        channels. Several threads may call this at once.
        """
        sources = (self.components_ @ spectra)[:, None]
        if channels.tolist() == [self.reference_mic_]:  # where the mixing is one
            return sources
        return self.mixing_[:, channels, :, None] * sources

    def images(self, X: ArrayLike) -> np.ndarray:
        """Recover every source as heard at every microphone.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_channels)
            The mixed signals.

        Returns
        -------
        ndarray of shape (n_samples, n_components, n_channels)
            ``images[..., reference_mic_]`` is ``transform(X)``. If a blind method finds as many
            sources as the rank, they add up to ``X - mean_``.
        """
        X = self._checked(X, "images")
        channels = np.arange(X.shape[1])

        def separate(spectra: np.ndarray) -> np.ndarray:
            return self._image_spectra(spectra, channels).swapaxes(1, 2)

        return self._filter(X, self.mean_, separate, (self.n_components_, len(channels)))

    def _transform(self, X: np.ndarray) -> np.ndarray:
        return self._sources(X, self.mean_)

    def _sources(self, X: np.ndarray, mean: np.ndarray | None) -> np.ndarray:
        reference = np.array([self.reference_mic_])

        def separate(spectra: np.ndarray) -> np.ndarray:
            return self._image_spectra(spectra, reference)[:, 0]

        return self._filter(X, mean, separate, (self.n_components_,))

    def _inverse_transform(self, sources: np.ndarray) -> np.ndarray:
        mixing = without_spikes(self.mixing_, self.reference_mic_)
        centred = self._filter(sources, None, mixing.__matmul__, self.mean_.shape)
        # No recording has a source that is all zeros, and the nearest one rings in the notches.
        is_whole = all(source.any() for source in sources.T)
        if self._is_invertible and is_whole and self.components_.size <= LARGEST_INVERTED:
            filters = self.components_, self.mixing_, self._stft, self.channels_
            inverse = long_inverse(*filters, len(sources))
            inverse[:, self.reference_mic_] = 0  # which is exact already
            centred = refine(centred, sources, partial(self._sources, mean=None), inverse)
        centred += self.mean_
        return centred

    @property
    def _is_invertible(self) -> bool:
        """Whether the sources are linear in the channels, and their images add up to them."""
        is_linear = type(self)._image_spectra is FittedFilters._image_spectra
        return is_linear and self.n_components_ == len(self.channels_)

    def _remove(self, X: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        channels = np.arange(X.shape[1])

        def add_chosen(spectra: np.ndarray) -> np.ndarray:
            return self._image_spectra(spectra, channels)[:, :, chosen].sum(axis=2)

        share = self._filter(X, self.mean_, add_chosen, self.mean_.shape)
        return np.subtract(X, share, out=share, casting="unsafe")

    def _score(self, raw: Samples) -> float:
        # The linear filters are scored, since a mask makes any output look like a source.
        centred = raw.map(subtract, self.mean_[:, None])
        return log_likelihood(centred, self.channels_, self.components_, self._stft)

    @property
    def _stft(self) -> STFT:
        return STFT(self.frame_length_, self.hop_length_, self.window_)

    def _filter(
        self,
        X: np.ndarray,
        mean: np.ndarray | None,
        change: Callable[[np.ndarray], np.ndarray],
        shape: tuple[int, ...],
    ) -> np.ndarray:
        """Change the spectra of ``X - mean``, in float32 only if both `X` and the filters are."""
        raw = self._view(X)
        centred = raw if mean is None else raw.map(subtract, mean[:, None])
        out = np.empty((len(X), *shape), precision_of(X))
        with block_threads(X.size):
            refuse_non_finite(raw)
            return filter_runs(centred, self._stft, change, out)
