"""Beamformers under linear constraints. Weights ``w`` are columns, and the output is ``w^H x``."""

from typing import NamedTuple

import numpy as np

from ..._core.samples import adjoint
from ...transforms._stft import STFT
from .filtering import loaded
from .frames import for_each_piece
from .recording import Recording

_WEAKEST_CONSTRAINT = 0.1  # meeting a weaker one would raise the noise by over 20 dB


class Beam(NamedTuple):
    """The weights that meet some constraints: ``quiescent + blocking @ anything``, in each bin."""

    quiescent: np.ndarray  # (n_frequencies, m, 1): the shortest such weights
    blocking: np.ndarray  # (n_frequencies, m, m): projects onto what the constraints leave free


def constrain(target: np.ndarray, zeros: np.ndarray) -> Beam:
    """Ask for unit gain on `target`, (n_frequencies, m, 1), and none on the columns of `zeros`.

    A zero is given up in the bins where the array can hardly tell it from the target or from
    the other zeros. The unit gain always holds.
    """
    quiescent = target / (adjoint(target) @ target)
    blocking = np.eye(target.shape[1]) - quiescent @ adjoint(target)
    if zeros.shape[2]:
        sizes = np.linalg.norm(zeros, axis=1, keepdims=True)
        zeros = zeros / np.where(sizes > 1e-12, sizes, np.inf)
        basis, strengths, rotation = np.linalg.svd(blocking @ zeros, full_matrices=False)
        strengths = np.where(strengths > _WEAKEST_CONSTRAINT, strengths, np.inf)[:, None]
        quiescent = quiescent - basis / strengths @ rotation @ adjoint(zeros) @ quiescent
        blocking = blocking - basis * np.isfinite(strengths) @ adjoint(basis)
    return Beam(quiescent, blocking)


def minimum_variance(beam: Beam, covariance: np.ndarray, loading: float) -> np.ndarray:
    """Return the beam's weights of least output power, with noise of relative power `loading`."""
    covariance = loaded(covariance, max(loading, 1e-12))
    covariance /= np.einsum("fii->f", covariance).real[:, None, None]
    blocked = beam.blocking @ covariance
    # The identity on the constrained directions makes this solvable, and changes nothing.
    system = blocked @ beam.blocking + np.eye(covariance.shape[1]) - beam.blocking
    return beam.quiescent - beam.blocking @ np.linalg.solve(system, blocked @ beam.quiescent)


def adapt(
    recording: Recording,
    stft: STFT,
    beams: list[Beam],
    start: list[np.ndarray],
    rate: float,
    loading: float,
) -> list[np.ndarray]:
    """Move each beam's weights through the frames, by leaky normalised least mean squares."""
    covariance = recording.covariance(stft)
    quiescent, blocking = (
        np.stack([b.quiescent[..., 0] for b in beams]),
        [b.blocking for b in beams],
    )
    weights = np.stack(start)[..., 0]
    noise = loading * np.einsum("fii->f", loaded(covariance, 0)).real / recording.n_channels
    usual = np.einsum("bfij,fji->bf", blocking, covariance).real + noise

    def block(spectra: np.ndarray, _: slice) -> tuple[np.ndarray, np.ndarray]:
        spectra /= np.linalg.norm(stft.taper)
        return np.moveaxis(spectra, -1, 0), np.moveaxis(np.stack(blocking) @ spectra, -1, 0)

    def learn(piece: tuple[np.ndarray, np.ndarray]) -> None:
        for frame, blocked in zip(*piece, strict=True):
            output = np.vecdot(weights, frame)
            gradient = blocked * output.conj()[..., None] + noise[:, None] * (weights - quiescent)
            # A loud output is mostly the target, which only disturbs the step.
            size = (usual + np.vecdot(blocked, blocked).real + np.abs(output) ** 2) / 2
            weights[:] -= (rate / size)[..., None] * gradient

    for_each_piece(recording.samples, stft, recording.frame_starts(stft), block, learn)
    return list(weights[..., None])
