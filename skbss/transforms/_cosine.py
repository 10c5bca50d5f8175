"""The samples themselves, and expansions in cosines."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from ._expansion import Expansion, as_columns, check_count
from ._frames import overlap_add, tapered_frames
from ._lapped import forward_mdct, inverse_mdct, join_last_axes


def identity(X: ArrayLike) -> Expansion:
    """Take the samples as they are, for sources that are sparse in time.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels)
        The recording.

    Returns
    -------
    Expansion
        A copy of the samples as coefficients.
    """
    return Expansion(as_columns(X).copy(), np.copy)


def dct(X: ArrayLike) -> Expansion:
    """Take one orthonormal DCT-II of the whole recording, for steady tones.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels)
        The recording.

    Returns
    -------
    Expansion
        As many coefficients as samples, in order of frequency.
    """
    return Expansion(fft.dct(as_columns(X).T, norm="ortho").T, partial(fft.idct, norm="ortho"))


def mdct(X: ArrayLike, frame_length: int = 1024) -> Expansion:
    """Take the orthonormal MDCT with a sine window, the usual choice for speech and music.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels)
        The recording.
    frame_length : int, default=1024
        The length of the window. The hop is half of it, rounded down, and at most the length of
        the recording.

    Returns
    -------
    Expansion
        One hop's worth of frequencies for each frame in turn. Zeros fill the last hop.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss.transforms import mdct
    >>> mdct(np.ones((1000, 2)), frame_length=256).coefficients.shape
    (1024, 2)
    """
    signals = as_columns(X).T
    check_count("frame_length", frame_length, 2)
    n_samples = signals.shape[1]
    hop = min(frame_length // 2, n_samples)
    coefficients = join_last_axes(forward_mdct(signals, hop))
    return Expansion(coefficients.T, partial(_synthesize_mdct, hop, n_samples))


def _synthesize_mdct(hop: int, n_samples: int, coefficients: np.ndarray) -> np.ndarray:
    return inverse_mdct(coefficients.reshape(len(coefficients), -1, hop), n_samples)


def short_time_dct(X: ArrayLike, frame_length: int = 1024) -> Expansion:
    """Take the orthonormal DCT-II of tapered frames that overlap by a quarter.

    The coefficients keep the energy, and are 4/3 as many as the samples.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels)
        The recording.
    frame_length : int, default=1024
        The samples in a frame, and at most twice the length of the recording.

    Returns
    -------
    Expansion
        The frequencies of each frame in turn.
    """
    signals = as_columns(X).T
    check_count("frame_length", frame_length, 2)
    n_samples = signals.shape[1]
    length = min(frame_length, 2 * n_samples)
    spectra = fft.dct(tapered_frames(signals, length, length // 4), norm="ortho", overwrite_x=True)
    return Expansion(join_last_axes(spectra).T, partial(_synthesize_frames, length, n_samples))


def _synthesize_frames(length: int, n_samples: int, coefficients: np.ndarray) -> np.ndarray:
    frames = fft.idct(coefficients.reshape(len(coefficients), -1, length), norm="ortho")
    return overlap_add(frames, length // 4, n_samples)
