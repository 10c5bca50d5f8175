"""The samples themselves, and expansions in cosines."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from .._engines.arrays import as_columns, padded
from ._checks import check_frame_length
from ._expansion import Expansion
from ._frames import join_tight_frames, tight_frames
from ._lapped import forward_mdct, inverse_mdct, join_last_axes

_DCT, _INVERSE_DCT = partial(fft.dct, norm="ortho"), partial(fft.idct, norm="ortho")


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
    return Expansion(as_columns(X).copy(order="K"), np.copy)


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
    return Expansion(_DCT(padded(as_columns(X).T), overwrite_x=True).T, _INVERSE_DCT)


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
    n_samples = signals.shape[1]
    hop = min(check_frame_length("mdct", frame_length) // 2, n_samples)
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
    n_samples = signals.shape[1]
    length = min(check_frame_length("short_time_dct", frame_length), 2 * n_samples)
    spectra = tight_frames(signals, length, length // 4, _DCT)
    return Expansion(join_last_axes(spectra).T, partial(_synthesize_frames, length, n_samples))


def _synthesize_frames(length: int, n_samples: int, coefficients: np.ndarray) -> np.ndarray:
    spectra = coefficients.reshape(len(coefficients), -1, length)
    return join_tight_frames(spectra, length // 4, n_samples, _INVERSE_DCT)
