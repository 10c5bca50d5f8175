"""Tell whether channels hold delayed or filtered copies of the same signals.

An instantaneous mixture of independent sources has a real cross-spectrum, whatever the sources and
with any independent sensor noise. So the test needs no separation: it measures the imaginary part
against the real part, which no instantaneous mixing of the channels changes.
"""

import numpy as np
from scipy import fft

from .._core.samples import Samples
from .pieces import excerpts, typical_run

_SHORTEST_FRAME, _LONGEST_FRAME = 16, 2048
_FEWEST_FRAMES, _ENOUGH_FRAMES = 40, 100
_STANDARD_ERRORS = 4
# One late channel gives a coupling of about 1 / n, or less if the others hold little of it.
# Heartbeats, which pass for sound, have up to 0.4 / n.
_LATE_SOUND, _LATE_OTHER = 0.6, 0.15
_MOST_LEAK = 0.003
LEAST_COUPLING = 0.005  # EEG and ECG have 0.04 to 0.25


def balanced_spectra(white: Samples) -> np.ndarray | None:
    """Return (bins, channels, frames) with unit power in each cell, or None for too little data."""
    n = white.n_channels
    n_frames, run = max(_FEWEST_FRAMES, 5 * n), typical_run(white)
    if n < 2 or min(len(white) / max(_FEWEST_FRAMES, n), run) < _SHORTEST_FRAME:
        return None
    longest = np.clip(len(white) / n_frames, _SHORTEST_FRAME, min(run, _LONGEST_FRAME))
    frame = 2 ** int(np.log2(longest))
    pieces = excerpts(white, frame, 4, frame * max(n_frames, _ENOUGH_FRAMES, 2**17 // frame))
    return np.concatenate(pieces.map(_balanced_spectra), axis=2)


def _balanced_spectra(block: np.ndarray) -> np.ndarray:
    """Give each cell unit power, so that no burst rules."""
    taper = np.hanning(block.shape[-1] + 2)[1:-1].astype("f")
    spectra = fft.rfft(block * taper)[..., 1:-1]
    spectra /= np.sqrt((np.abs(spectra) ** 2).mean(axis=1, keepdims=True) + 1e-9)
    return spectra.transpose(3, 1, 0, 2).reshape(spectra.shape[3], spectra.shape[1], -1)


def lagged_coupling(spectra: np.ndarray | None) -> float:
    """Return a lower bound on the mean squared imaginary coherency, over directions and bins.

    It is 0 or less for an instantaneous mixture, and about 0.4 if every path has its own delay.
    """
    if spectra is None:
        return 0.0
    n, halves = spectra.shape[1], _half_products(spectra, spectra)
    real = halves.real.mean(axis=0, dtype=float)
    real += (1e-3 / n * np.einsum("fii->f", real)[:, None, None] + 1e-30) * np.eye(n)
    one, other = np.linalg.inv(real) @ halves.imag
    return _lower_bound(-np.einsum("fij,fji->f", one, other) / n)


def _lagged_leak(spectra: np.ndarray, W: np.ndarray) -> float:
    """Bound the power with which one output enters another out of phase, where it is the louder.

    Two talkers who each reach the far microphone late cancel in the cross-spectrum, but not here.
    """
    outputs = W.astype("f") @ spectra
    power = np.abs(outputs) ** 2
    scale = np.vecdot(power, power)[:, None] / 2 + 1e-9
    one, other = _half_products(outputs, outputs * power).imag / scale
    return _lower_bound((one * other).sum(axis=(1, 2)) / len(W))


def _half_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Sum a bᴴ over each half of the frames. Their sampling noise drops out of their product."""
    # Narrow bands tie a frame to the next, so the halves take turns as seldom as they can afford.
    first = np.arange(a.shape[2]) // max(a.shape[2] // 64, 2) % 2 == 0
    return np.stack([a[..., half] @ b[..., half].conj().mT for half in (first, ~first)])


def _lower_bound(per_bin: np.ndarray) -> float:
    return float(per_bin.mean() - _STANDARD_ERRORS * per_bin.std() / np.sqrt(len(per_bin)))


def is_convolutive(
    spectra: np.ndarray | None, coupling: float, W: np.ndarray, is_sound: bool, is_rhythmic: bool
) -> bool:
    """Tell whether the delays are too much for the outputs of W to be of use.

    Slow rhythms such as those of EEG lead and lag each other a good deal, and still separate.
    """
    if spectra is None:
        return False
    others = len(W) - 1
    if is_rhythmic:
        return coupling > min(0.05 * others**2, 0.3)
    if coupling > min(0.01 * others**1.5, (_LATE_SOUND if is_sound else _LATE_OTHER) / len(W)):
        return True
    return is_sound and others == 1 and _lagged_leak(spectra, W) > _MOST_LEAK
