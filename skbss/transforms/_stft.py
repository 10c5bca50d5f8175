"""The short-time Fourier transform, with an exact inverse at any length."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from .._core.parameters import COUNT, NONE, POSITIVE, Rule, check_parameters, either, one_of
from .._engines.arrays import as_numbers, check_size, padded
from ._checks import LONGEST_FRAME
from ._frames import fill_with_frames, overlap_add

# Each is a - (1 - a) cos(2 pi t / length), raised to a power.
WINDOWS = {"hann": (0.5, 1.0), "hamming": (0.54, 1.0), "sine": (0.5, 0.5), "boxcar": (1.0, 1.0)}
_MIN_COVERAGE = 1e-6  # of the best-covered sample; less, and the inverse would amplify rounding
_RULES = {
    "frame_length": Rule(
        f"an integer from 1 to {LONGEST_FRAME:,}",
        lambda value: COUNT.accepts(value) and value <= LONGEST_FRAME,
    ),
    "hop_length": either(COUNT, NONE),
    "window": one_of(*WINDOWS),
    "sfreq": POSITIVE,
}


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
        options = {"frame_length": frame_length, "hop_length": hop_length, "window": window}
        check_parameters("STFT", options, _RULES)
        hop = int(hop_length or max(frame_length // 4, 1))
        if hop > frame_length:
            raise ValueError(f"hop_length={hop} is above frame_length={frame_length}.")
        self.frame_length, self.hop_length, self.window = int(frame_length), hop, window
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
        check_parameters("frequencies", {"sfreq": sfreq}, _RULES)
        return fft.rfftfreq(self.frame_length, 1 / sfreq)

    def frame_starts(self, stop: int, *, start: int = 0) -> range:
        """Return the first sample of each frame that touches the samples ``start:stop``."""
        are_integers = all(isinstance(each, int | np.integer) for each in (start, stop))
        if not (are_integers and 0 <= start < stop):
            raise ValueError(
                f"start and stop must be integers with 0 <= start < stop, not {start} and {stop}."
            )
        earliest = int(start) - self.frame_length + 1
        first = earliest + -(earliest + self.frame_length // 2) % self.hop_length
        return range(first, stop, self.hop_length)

    def forward(self, X: ArrayLike, *, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Transform the frames that touch ``X[start:stop]``, and read no other rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_channels) or (n_samples,)
            Real signals.
        start, stop : int, default=0, None
            The piece to transform, within the recording.

        Returns
        -------
        ndarray of shape (n_frequencies, n_channels, n_frames) or (n_frequencies, n_frames)
            The spectra, so that ``matrices @ spectra`` applies a matrix in each bin.
        """
        X = np.asanyarray(X)
        if X.ndim == 0 or X.size == 0:
            raise ValueError(f"X is empty or no signal: its shape is {X.shape}.")
        starts = self.frame_starts(len(X) if stop is None else stop, start=start)
        if starts.stop > len(X):
            raise ValueError(f"stop={stop} is beyond the {len(X)} samples of X.")
        first, last = starts[0], starts[-1] + self.frame_length
        shape = (self.n_frequencies, X[0].size if X.ndim > 1 else 1, len(starts))
        check_size("The spectra", shape, "Raise hop_length, or take pieces with start and stop.")
        present = np.moveaxis(as_numbers(X[max(first, 0) : last], "X"), 0, -1)
        return self.analyse(padded(present, max(-first, 0), max(last - len(X), 0)))

    def analyse(self, block: np.ndarray) -> np.ndarray:
        """Transform the whole frames of a block of shape (..., n_samples), from its first sample.

        There is no padding. The result has shape (n_frequencies, ..., n_frames).
        """
        signals = block.reshape(-1, block.shape[-1])
        n_frames = (block.shape[-1] - self.frame_length) // self.hop_length + 1
        spectra = np.empty((self.n_frequencies, len(signals), n_frames), np.result_type(block, "F"))
        fill_with_frames(spectra.transpose(1, 2, 0), signals, self.taper, self.hop_length, fft.rfft)
        return spectra.reshape(self.n_frequencies, *block.shape[:-1], n_frames)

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
        if spectra.dtype.kind not in "biufc":
            raise ValueError(f"spectra must hold numbers, not {spectra.dtype}.")
        ends = (self.n_frequencies, len(starts))
        if spectra.ndim < 2 or not spectra.size or (len(spectra), spectra.shape[-1]) != ends:
            raise ValueError(
                f"{stop - start} samples need spectra of shape ({ends[0]}, ..., {ends[1]}), "
                f"not {spectra.shape}."
            )
        spectra = spectra.astype("F" if spectra.dtype.char in "fF" else "D", copy=False)
        frames = spectra.reshape(ends[0], -1, ends[1]).transpose(1, 2, 0)
        to_samples = partial(fft.irfft, n=self.frame_length)
        with np.errstate(invalid="ignore", over="ignore"):
            signals = overlap_add(frames, self._dual, self.hop_length, to_samples)
        if not np.isfinite(signals).all():  # fewer values to look at than in the spectra
            raise ValueError("spectra contains NaN, infinity or values that overflow.")
        piece = signals[:, int(start) - starts[0] : starts.stop - starts[0]]
        return np.moveaxis(piece.reshape(*spectra.shape[1:-1], -1), -1, 0)
