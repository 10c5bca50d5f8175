"""The blind log-likelihood of a convolutive separation, on frames of its own.

It is that of the recording as steady Gaussian noise, which no estimator changes, plus what a model
of independent outputs gains over it. In that model an output has a spectrum, one envelope for all
its bins, heavy tails, and samples that need not be Gaussian. Swapped bins spoil the envelope, and
leakage costs the outputs' coherence. Loud bins count for more, as they do in a listener's ear and
in a signal-to-distortion ratio: with equal weights, faint noise in the high bins would decide.
"""

import numpy as np
from scipy.ndimage import convolve1d

from ..._core.samples import Samples, adjoint
from ...transforms._stft import STFT
from .frames import fitting_frame_length, for_each_piece, frame_starts, spread

_FRAME_LENGTH = 1024
_MIN_FRAMES, _MAX_FRAMES = 96, 2048
_DEGREES = 3.0  # of Student's t, for complex values
_PAUSE = 1e-4  # relative power below which a pause stops paying
_FLOOR = 1e-10  # and an empty direction or band
_WEIGHT_EXPONENT = 0.75
_MIN_STRETCH = 32  # samples that show a density's shape once their own scale is taken out


def log_likelihood(signals: Samples, n_channels: int, silences: np.ndarray) -> float:
    """Return the score in nats a sample. `signals` has unit-variance channels, then the outputs."""
    length = fitting_frame_length(signals.run_lengths, _FRAME_LENGTH, _MIN_FRAMES)
    stft = STFT(length, max(length // 2, 1))
    starts = spread(frame_starts(signals.run_lengths, silences, stft), _MAX_FRAMES)
    pieces: list[np.ndarray] = []
    for_each_piece(signals, stft, starts, lambda spectra, _: spectra, pieces.append)
    spectra = np.concatenate(pieces, axis=2) / np.linalg.norm(stft.taper)
    channels, outputs = spectra[:, :n_channels], spectra[:, n_channels:]

    variances = np.abs(np.linalg.eigvalsh(channels @ adjoint(channels) / len(starts))) + _FLOOR
    steady = -np.log(2 * np.pi * np.e * variances).sum(axis=1).mean() / 2
    weights = variances.sum(axis=1) ** _WEIGHT_EXPONENT
    weights /= weights.sum()

    levels = np.mean(np.abs(outputs) ** 2, axis=2, keepdims=True)
    outputs = outputs / np.sqrt(levels + 1e-300)
    gains = weights @ _envelope_gains(np.abs(outputs) ** 2 + _PAUSE, weights)
    if stft.hop_length >= _MIN_STRETCH:
        stretches = signals.take((starts[:, None] + np.arange(stft.hop_length)).ravel()).to_numpy()
        gains += _negentropies(stretches[n_channels:].reshape(len(gains), len(starts), -1))

    # More outputs than channels share the channels' dimensions.
    share = min(n_channels / len(gains), 1)
    coherence = np.linalg.eigvalsh(outputs @ adjoint(outputs) / len(starts))[:, -n_channels:]
    overlap = -np.log(share * np.abs(coherence) + _FLOOR).sum(axis=1) / 2
    return float(steady + share * gains.sum() - weights @ overlap)


def _envelope_gains(powers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return what each bin of each output gains over a steady Gaussian, in nats a sample."""
    weights = weights[:, None, None]
    logs = np.log(powers)
    logs = weights * (logs - logs.mean(axis=2, keepdims=True))

    def elsewhere(values: np.ndarray) -> np.ndarray:
        """Sum over the bins but a bin's own and the two that the window ties to it."""
        return values.sum(axis=0) - convolve1d(values, np.ones(3), axis=0, mode="constant")

    envelopes = np.exp(elsewhere(logs) / (elsewhere(weights) + 1e-6))
    ratios = powers / envelopes
    scales = np.exp(np.log(ratios).mean(axis=2, keepdims=True))
    for _ in range(3):
        scales = np.mean((_DEGREES + 1) * ratios / (_DEGREES + ratios / scales), 2, keepdims=True)
    costs = np.log(envelopes * scales) + (_DEGREES + 1) * np.log1p(ratios / scales / _DEGREES)
    return (1 - costs.mean(axis=2)) / 2


def _negentropies(stretches: np.ndarray) -> np.ndarray:
    """Estimate from spacings how far each output is from Gaussian, level changes apart."""
    sizes = np.sqrt(np.mean(stretches**2, axis=2, keepdims=True)) + 1e-300
    values = np.sort((stretches / sizes).reshape(len(stretches), -1), axis=1)
    count = values.shape[1]
    step = int(count**0.4)
    spacings = (values[:, step:] - values[:, :-step]) * count / step
    return np.log(2 * np.pi * np.e) / 2 - np.log(spacings + 1e-2).mean(axis=1)
