"""Two exact expansions that only separation needs."""

import numpy as np

from ...transforms import STFT, Expansion, mdct


def real_stft(piece: np.ndarray, frame_length: int) -> Expansion:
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


def with_remainder(piece: np.ndarray, atoms: Expansion, frame_length: int) -> Expansion:
    """Make a decomposition exact, with the MDCT of what it leaves."""
    rest, n_atoms = mdct(piece - atoms.synthesize(), frame_length), len(atoms.coefficients)

    def synthesis(weights: np.ndarray) -> np.ndarray:
        return (atoms.synthesize(weights.T[:n_atoms]) + rest.synthesize(weights.T[n_atoms:])).T

    return Expansion(np.concatenate([atoms.coefficients, rest.coefficients]), synthesis)
