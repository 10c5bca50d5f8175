"""The blind log-likelihood of a convolutive separation, on frames of its own.

It is that of the recording as steady Gaussian noise, which no estimator changes, plus what a model
of independent outputs gains over it. In that model an output has a spectrum, one envelope for all
its bins, heavy tails, and samples that need not be Gaussian. Swapped bins spoil the envelope, and
leakage costs the outputs' coherence. Loud bins count for more, as they do in a listener's ear and
in a signal-to-distortion ratio: with equal weights, faint noise in the high bins would decide.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._core.samples import Samples, adjoint
from ...transforms._stft import STFT
from .filtering import filter_runs
from .frames import fitting_frame_length, for_each_piece, frame_starts, silent_stretches, spread

_FRAME_LENGTH = 1024
_MIN_FRAMES, _MAX_FRAMES = 96, 1024
_BLOCK_ROWS = 8192
_DEGREES = 3.0  # of Student's t, for complex values
_PAUSE = 1e-4  # relative power below which a pause stops paying
_FLOOR = 1e-10  # and an empty direction or band
_WEIGHT_EXPONENT = 0.75
_MIN_STRETCH = 32  # samples that show a density's shape once their own scale is taken out


def log_likelihood(
    centred: Samples, channels: np.ndarray, unmixing: np.ndarray, stft: STFT
) -> float:
    """Return the score of filters for the bins of `stft` on these channels, in nats a sample."""
    n_channels = len(channels)
    signals = np.empty((n_channels + unmixing.shape[1], len(centred)))
    filter_runs(centred, stft, unmixing.__matmul__, signals[n_channels:].T)
    for start in range(0, len(centred), _BLOCK_ROWS):
        stop = min(start + _BLOCK_ROWS, len(centred))
        signals[:n_channels, start:stop] = centred.to_numpy(start, stop)[channels]
    sizes = np.sqrt(np.vecdot(signals, signals) / len(centred))
    sizes[sizes == 0] = 1
    signals /= sizes[:, None]
    scaled = Samples(signals, run_starts=np.cumsum(centred.run_lengths) - centred.run_lengths)
    score = _of_unit_signals(scaled, n_channels, silent_stretches(centred))
    return score - float(np.log(sizes[:n_channels]).sum())


def _of_unit_signals(signals: Samples, n_channels: int, silences: np.ndarray) -> float:
    """Score the channels followed by the outputs, all of unit variance."""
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

    powers = outputs.real**2 + outputs.imag**2
    levels = powers.mean(axis=2, keepdims=True) + 1e-300
    gains = weights @ _envelope_gains(powers / levels + _PAUSE, weights)
    if stft.hop_length >= _MIN_STRETCH:
        stretches = sliding_window_view(signals.values[n_channels:], stft.hop_length, axis=1)
        gains += _negentropies(stretches[:, starts])

    # More outputs than channels share the channels' dimensions.
    share = min(n_channels / len(gains), 1)
    sizes = np.sqrt(levels * len(starts))
    coherence = np.linalg.eigvalsh(outputs @ adjoint(outputs) / sizes / sizes.mT)[:, -n_channels:]
    overlap = -np.log(share * np.abs(coherence) + _FLOOR).sum(axis=1) / 2
    return float(steady + share * gains.sum() - weights @ overlap)


def _envelope_gains(powers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return what each bin of each output gains over a steady Gaussian, in nats a sample."""
    weights = weights[:, None, None]
    logs = np.log(powers)
    typical = logs.mean(axis=2, keepdims=True)
    logs -= typical
    weighted = weights * logs

    def elsewhere(values: np.ndarray) -> np.ndarray:
        """Sum over the bins but a bin's own and the two that the window ties to it."""
        sums = values.sum(axis=0) - values
        sums[1:] -= values[:-1]
        sums[:-1] -= values[1:]
        return sums

    # Powers over their envelopes. The logarithms of both have a mean of zero in each bin.
    logs -= elsewhere(weighted) / (elsewhere(weights) + 1e-6)
    ratios, scales = np.exp(logs), np.ones_like(typical)
    for _ in range(3):
        scales = (_DEGREES + 1) * np.mean(ratios / (_DEGREES + ratios / scales), 2, keepdims=True)
    tails = np.log1p(ratios / (scales * _DEGREES)).mean(axis=2)
    return (1 - (typical + np.log(scales))[..., 0] - (_DEGREES + 1) * tails) / 2


def _negentropies(stretches: np.ndarray) -> np.ndarray:
    """Estimate from spacings how far each output is from Gaussian, level changes apart."""
    sizes = np.sqrt(np.vecdot(stretches, stretches) / stretches.shape[2])[..., None] + 1e-300
    values = np.sort((stretches / sizes).reshape(len(stretches), -1), axis=1)
    count = values.shape[1]
    step = int(count**0.4)
    spacings = (values[:, step:] - values[:, :-step]) * (count / step)
    return np.log(2 * np.pi * np.e) / 2 - np.log(spacings + 1e-2).mean(axis=1)
