"""Tones in the MDCT, and transients in wavelets."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._engines.arrays import as_columns, padded
from ._cosine import mdct
from ._expansion import Expansion
from ._wavelets import wavelets

# Fractions of the largest energy of a coefficient, falling 3 dB at a time.
_THRESHOLDS = 0.5 ** np.arange(1, 21)


def hybrid(X: ArrayLike, frame_length: int = 1024, wavelet: str = "symmlet") -> Expansion:
    """Split a recording into a tonal layer of MDCT atoms and a transient layer of wavelets.

    The model is that of [1]_. The layers take turns: each transforms what the other leaves, and
    keeps the coefficients whose norm over the channels is above a falling threshold. Whatever
    remains 60 dB below the largest goes to the tonal layer, so the sum is exact.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels)
        The recording.
    frame_length : int, default=1024
        The window of the tonal layer, as in `mdct`.
    wavelet : str, default="symmlet"
        The filter of the transient layer, as in `wavelets`.

    Returns
    -------
    Expansion
        The rows of `mdct`, and then the wavelets in use. The layers are not orthogonal, so the
        energy is not kept exactly, and white noise does not stay white.

    References
    ----------
    .. [1] L. Daudet and B. Torrésani, "Hybrid representations for audiophonic signal encoding",
       Signal Processing 82(11), 2002.
    """
    X = padded(as_columns(X).T).T
    peak = np.abs(X).max() or 1
    X /= peak
    tonal, transient = mdct(X, frame_length), wavelets(X, wavelet)
    largest = max(_energies(layer).max() for layer in (tonal, transient))
    for threshold in largest * _THRESHOLDS:
        tonal.coefficients *= _energies(tonal) > threshold
        transient = wavelets(X - tonal.synthesize(), wavelet)
        transient.coefficients *= _energies(transient) > threshold
        tonal = mdct(X - transient.synthesize(), frame_length)
    # Rows of zeros would pass for very sparse data in a model of the sources.
    used = np.flatnonzero(transient.coefficients.any(axis=1))
    coefficients = np.hstack([tonal.coefficients.T, transient.coefficients[used].T]).T
    return Expansion(peak * coefficients, partial(_synthesize, tonal, transient, used))


def _energies(layer: Expansion) -> np.ndarray:
    return np.einsum("kc,kc->k", layer.coefficients, layer.coefficients)[:, None]


def _synthesize(
    tonal: Expansion, transient: Expansion, used: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    tones, clicks = np.split(coefficients.T, [len(tonal.coefficients)])
    all_wavelets = np.zeros((len(coefficients), len(transient.coefficients)), coefficients.dtype).T
    all_wavelets[used] = clicks
    return (tonal.synthesize(tones) + transient.synthesize(all_wavelets)).T
