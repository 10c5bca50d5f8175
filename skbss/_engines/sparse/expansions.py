"""The exact expansion in which the sources are separated."""

import numpy as np

from ...transforms import STFT, Expansion, decompose, expand, mdct
from .points import FAINT


def exact_expansion(
    piece: np.ndarray, transformation: str | np.ndarray, frame_length: int, pursuit: str | None
) -> Expansion:
    """Expand in a named transform, or on atoms by the multichannel form of `pursuit`."""
    if not isinstance(transformation, str):
        method = "multichannel_mp" if pursuit in ("mp", "multichannel_mp") else "multichannel_omp"
        atoms = decompose(piece, transformation, method, noise_variance=FAINT**2)
        return _with_remainder(piece, atoms, frame_length)
    if transformation == "stft":
        return _real_stft(piece, frame_length)
    return expand(piece, transformation, frame_length)


def _real_stft(piece: np.ndarray, frame_length: int) -> Expansion:
    """Take the real and imaginary parts of an STFT as rows. White noise keeps its variance."""
    n_samples, n_channels = piece.shape
    stft = STFT(min(frame_length, 2 * n_samples))
    scale = float(np.sqrt(2) / np.linalg.norm(stft.taper))
    spectra = np.ascontiguousarray(stft.forward(piece * scale).transpose(1, 2, 0))
    n_frames = spectra.shape[1]

    def synthesis(weights: np.ndarray) -> np.ndarray:
        parts = np.ascontiguousarray(weights).view(np.result_type(weights, np.complex64))
        frames = parts.reshape(len(weights), n_frames, -1).transpose(2, 0, 1)
        return stft.inverse(frames, n_samples).T / scale

    return Expansion(spectra.view(spectra.real.dtype).reshape(n_channels, -1).T, synthesis)


def _with_remainder(piece: np.ndarray, atoms: Expansion, frame_length: int) -> Expansion:
    """Make a decomposition exact, with the MDCT of what it leaves."""
    rest, n_atoms = mdct(piece - atoms.synthesize(), frame_length), len(atoms.coefficients)

    def synthesis(weights: np.ndarray) -> np.ndarray:
        return (atoms.synthesize(weights.T[:n_atoms]) + rest.synthesize(weights.T[n_atoms:])).T

    return Expansion(np.concatenate([atoms.coefficients, rest.coefficients]), synthesis)
