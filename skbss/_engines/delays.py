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


def lagged_coupling(white: Samples) -> float:
    """Return a lower bound on the mean squared imaginary coherency, over directions and bins.

    It is 0 or less for an instantaneous mixture, and about 0.4 if every path has its own delay.
    """
    n = white.n_channels
    n_frames, run = max(_FEWEST_FRAMES, 5 * n), typical_run(white)
    if n < 2 or min(len(white) / max(_FEWEST_FRAMES, n), run) < _SHORTEST_FRAME:
        return 0.0
    longest = np.clip(len(white) / n_frames, _SHORTEST_FRAME, min(run, _LONGEST_FRAME))
    frame = 2 ** int(np.log2(longest))
    pieces = excerpts(white, frame, 4, frame * max(n_frames, _ENOUGH_FRAMES, 2**17 // frame))
    spectra = np.concatenate(pieces.map(_balanced_spectra), axis=2)
    # Sampling noise is independent between the two halves, so it drops out of their product.
    first = np.arange(spectra.shape[2]) // 2 % 2 == 0
    halves = np.stack([(part := spectra[..., half]) @ part.conj().mT for half in (first, ~first)])
    real = halves.real.mean(axis=0, dtype=float)
    real += (1e-3 / n * np.einsum("fii->f", real)[:, None, None] + 1e-30) * np.eye(n)
    one, other = np.linalg.inv(real) @ halves.imag
    couplings = -np.einsum("fij,fji->f", one, other) / n
    return couplings.mean() - _STANDARD_ERRORS * couplings.std() / np.sqrt(len(couplings))


def _balanced_spectra(block: np.ndarray) -> np.ndarray:
    """Return (bins, channels, frames) with unit power in each cell, so that no burst rules."""
    taper = np.hanning(block.shape[-1] + 2)[1:-1].astype("f")
    spectra = fft.rfft(block * taper)[..., 1:-1]
    spectra /= np.sqrt((np.abs(spectra) ** 2).mean(axis=1, keepdims=True) + 1e-9)
    return spectra.transpose(3, 1, 0, 2).reshape(spectra.shape[3], spectra.shape[1], -1)


def is_convolutive(coupling: float, n: int) -> bool:
    """Tell whether the coupling is too much for `n` components to leave any of them clean.

    Physiological recordings have some, in a few of their many directions, and still separate.
    """
    return coupling > min(0.01 * max(n - 1, 1) ** 1.5, 0.27)
