"""The channel from fewer outputs than sensors, by regression in each frequency bin."""

import numpy as np

from ..._core.samples import Samples
from ...transforms._stft import STFT
from .filtering import loaded
from .fir import filtered
from .frames import fitting_frame_length, for_each_piece, frame_starts

_FRAME = 2048
_MIN_FRAMES = 48


def regress_on_outputs(sensors: Samples, taps: np.ndarray) -> tuple[np.ndarray, STFT]:
    """Return the mixing, (n_frequencies, n_sensors, n_outputs) with unit columns, and its STFT.

    The outputs are filtered in time first. An equaliser may have a huge gain where no source lies,
    and applied to frames it would amplify the window's leakage.
    """
    n_taps, n, m = taps.shape
    delay = np.argmax(np.linalg.norm(taps, axis=(1, 2)))
    delayed = np.eye(n_taps)[delay, :, None, None] * np.eye(m)
    both = filtered(sensors, np.concatenate([taps, delayed], axis=1))
    stft = STFT(fitting_frame_length(both.run_lengths, _FRAME, _MIN_FRAMES * n))
    starts = frame_starts(both.run_lengths, np.empty((0, 2), int), stft)
    total = np.zeros((stft.n_frequencies, n, n + m), np.complex128)
    for_each_piece(both, stft, starts, lambda z, _: z[:, :n] @ z.conj().mT, total.__iadd__)
    mixing = np.linalg.solve(loaded(total[..., :n], 1e-12), total[..., n:]).conj().mT
    return mixing / (np.linalg.norm(mixing, axis=1, keepdims=True) + 1e-300), stft
