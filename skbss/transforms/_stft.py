"""The short-time Fourier transform, with an exact inverse at any length."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

# Each is a - (1 - a) cos(2 pi t / length), raised to a power.
WINDOWS = {"hann": (0.5, 1.0), "hamming": (0.54, 1.0), "sine": (0.5, 0.5), "boxcar": (1.0, 1.0)}
_MIN_COVERAGE = 1e-6  # of the best-covered sample; less, and the inverse would amplify rounding


class STFT:
    """Short-time Fourier transform of real signals, and its exact inverse.

    Frame ``p`` is centred on sample ``p * hop_length``, as in :class:`scipy.signal.ShortTimeFFT`.
    Every frame that touches the signal is taken, with zeros beyond its ends, so the first and
    last samples come back as exactly as the others. The spectra are the plain real FFTs of the
    windowed frames. float32 stays float32.

    A long recording can be processed in pieces, with the same result:
    ``inverse(forward(X, start=a, stop=b), start=a, stop=b)`` is ``X[a:b]``.

    Parameters
    ----------
    frame_length : int
        The samples in a frame.
    hop_length : int, default=None
        The samples between frames. None is a quarter of a frame.
    window : {"hann", "hamming", "sine", "boxcar"}, default="hann"
        The periodic analysis window. Synthesis uses its least-squares dual.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss.transforms import STFT
    >>> X = np.random.default_rng(0).normal(size=(1001, 2))
    >>> stft = STFT(256)
    >>> spectra = stft.forward(X)
    >>> spectra.shape
    (129, 2, 19)
    >>> np.allclose(stft.inverse(spectra, len(X)), X)
    True
    """

    def __init__(
        self, frame_length: int, hop_length: int | None = None, window: str = "hann"
    ) -> None:
        if not isinstance(frame_length, int | np.integer) or frame_length < 1:
            raise ValueError(f"frame_length must be a positive integer, not {frame_length!r}.")
        hop = max(frame_length // 4, 1) if hop_length is None else hop_length
        if not isinstance(hop, int | np.integer) or not 1 <= hop <= frame_length:
            raise ValueError(
                f"hop_length must be an integer from 1 to frame_length={frame_length}, not {hop!r}."
            )
        if window not in WINDOWS:
            raise ValueError(f"window must be one of {list(WINDOWS)}, not {window!r}.")
        self.frame_length, self.hop_length, self.window = int(frame_length), int(hop), window
        self.n_frequencies = self.frame_length // 2 + 1

        level, power = WINDOWS[window if frame_length > 1 else "boxcar"]
        positions = np.arange(self.frame_length)
        self.taper = (level - (1 - level) * np.cos(2 * np.pi * positions / frame_length)) ** power
        coverage = np.bincount(positions % hop, self.taper**2)
        if coverage.min() < _MIN_COVERAGE * coverage.max():
            raise ValueError(
                f"hop_length={hop} leaves gaps between {window} windows of frame_length="
                f"{frame_length}. Use at most half a frame."
            )
        self._dual = self.taper / coverage[positions % hop]

    def frequencies(self, sfreq: float = 1.0) -> np.ndarray:
        """Return the frequency of each bin, in the units of the sample rate `sfreq`."""
        return fft.rfftfreq(self.frame_length, 1 / sfreq)

    def frame_starts(self, stop: int, *, start: int = 0) -> range:
        """Return the first sample of each frame that touches the samples ``start:stop``."""
        earliest = start - self.frame_length + 1
        first = earliest + -(earliest + self.frame_length // 2) % self.hop_length
        return range(first, stop, self.hop_length)

    def forward(self, X: ArrayLike, *, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Transform the frames that touch ``X[start:stop]``, and read no other rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_channels) or (n_samples,)
            Real signals.
        start, stop : int, default=0, None
            The piece to transform.

        Returns
        -------
        ndarray of shape (n_frequencies, n_channels, n_frames) or (n_frequencies, n_frames)
            The spectra, so that ``matrices @ spectra`` applies a matrix in each bin.
        """
        X = np.asarray(X)
        if X.dtype.kind not in "biuf" or X.ndim == 0 or X.size == 0:
            raise ValueError(f"X must be real and not empty, not {X.dtype} of shape {X.shape}.")
        starts = self.frame_starts(len(X) if stop is None else stop, start=start)
        first, last = starts[0], starts[-1] + self.frame_length
        dtype = np.float32 if X.dtype == np.float32 else np.float64
        padded = np.zeros((*X.shape[1:], last - first), dtype)
        present = X[max(first, 0) : last]
        padded[..., max(-first, 0) :][..., : len(present)] = np.moveaxis(present, 0, -1)
        return self.analyse(padded)

    def analyse(self, block: np.ndarray) -> np.ndarray:
        """Transform the whole frames of a block of shape (..., n_samples), from its first sample.

        There is no padding. The result has shape (n_frequencies, ..., n_frames).
        """
        frames = sliding_window_view(block, self.frame_length, axis=-1)[..., :: self.hop_length, :]
        spectra = fft.rfft(frames * self.taper.astype(block.dtype), overwrite_x=True)
        return np.ascontiguousarray(np.moveaxis(spectra, -1, 0))

    def inverse(self, spectra: ArrayLike, stop: int, *, start: int = 0) -> np.ndarray:
        """Return the samples ``start:stop`` from the frames that touch them.

        Parameters
        ----------
        spectra : array-like of shape (n_frequencies, ..., n_frames)
            As from `forward`. If they were changed, the result is the nearest signal.
        stop : int
            The length of the signal, or the end of the piece.
        start : int, default=0
            The beginning of the piece.

        Returns
        -------
        ndarray of shape (stop - start, ...)
            The signals.
        """
        spectra, starts = np.asarray(spectra), self.frame_starts(stop, start=start)
        if spectra.ndim < 2 or (len(spectra), spectra.shape[-1]) != (
            self.n_frequencies,
            len(starts),
        ):
            raise ValueError(
                f"{stop - start} samples need spectra of shape ({self.n_frequencies}, ..., "
                f"{len(starts)}), not {spectra.shape}."
            )
        frames = fft.irfft(np.moveaxis(spectra, 0, -1), self.frame_length)
        frames *= self._dual.astype(frames.dtype)
        hop, leading = self.hop_length, frames.shape[:-2]
        offsets = range(0, self.frame_length, hop)
        hops = np.zeros((*leading, len(starts) + len(offsets) - 1, hop), frames.dtype)
        for shift, offset in enumerate(offsets):
            part = frames[..., offset : offset + hop]
            hops[..., shift : shift + len(starts), : part.shape[-1]] += part
        signals = hops.reshape(*leading, -1)[..., start - starts[0] : stop - starts[0]]
        return np.moveaxis(signals, -1, 0)
