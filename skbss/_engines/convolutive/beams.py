"""Beamformers under linear constraints. Weights ``w`` are columns, and the output is ``w^H x``."""

from typing import NamedTuple

import numpy as np

from ..._core.samples import adjoint
from ...transforms._stft import STFT
from .filtering import bin_powers, loaded, output_powers
from .frames import for_each_piece
from .recording import Recording

_WEAKEST_CONSTRAINT = 0.1  # meeting a weaker one would raise the noise by over 20 dB
_LEAST_PASSED = 0.8
_MOST_BINS = 0.65
_FAINT = 1e-4


class Beam(NamedTuple):
    """The weights that meet some constraints: ``quiescent + block(anything)``, in each bin."""

    quiescent: np.ndarray  # (n_frequencies, m, 1): the shortest such weights
    basis: (
        np.ndarray
    )  # (n_frequencies, m, k): spans the constraints, in orthonormal or zero columns

    def block(self, columns: np.ndarray) -> np.ndarray:
        """Project onto what the constraints leave free."""
        return columns - self.basis @ (adjoint(self.basis) @ columns)


def constrain(target: np.ndarray, zeros: np.ndarray) -> Beam:
    """Ask for unit gain on `target`, (n_frequencies, m, 1), and none on the columns of `zeros`.

    A zero is given up in the bins where the array can hardly tell it from the target or from
    the other zeros. The unit gain always holds.
    """
    size = np.linalg.norm(target, axis=1, keepdims=True)
    beam = Beam(target / size**2, target / size)
    if not zeros.shape[2]:
        return beam
    sizes = np.linalg.norm(zeros, axis=1, keepdims=True)
    zeros = zeros / np.where(sizes > 1e-12, sizes, np.inf)
    basis, strengths, rotation = np.linalg.svd(beam.block(zeros), full_matrices=False)
    strengths = np.where(strengths > _WEAKEST_CONSTRAINT, strengths, np.inf)[:, None]
    return Beam(
        beam.quiescent - basis / strengths @ (rotation @ (adjoint(zeros) @ beam.quiescent)),
        np.concatenate([beam.basis, basis * np.isfinite(strengths)], axis=2),
    )


def minimum_variance(beams: list[Beam], covariance: np.ndarray, loading: float) -> np.ndarray:
    """Return each beam's column of least output power, with noise of relative power `loading`."""
    covariance = loaded(covariance, max(loading, 1e-12))
    covariance /= bin_powers(covariance)[:, None, None]
    solved = np.linalg.solve(covariance, np.concatenate([beam.basis for beam in beams], axis=2))
    weights = []
    for beam, spans in zip(beams, np.split(solved, len(beams), axis=2), strict=True):
        rows = adjoint(beam.basis)
        # Ones on the diagonal for the constraints given up make this solvable.
        gram = rows @ (spans - beam.basis) + np.eye(spans.shape[2])
        best = spans @ np.linalg.solve(gram, rows @ beam.quiescent)
        weights.append(beam.quiescent + beam.block(best))  # exact, however the solve has rounded
    return np.concatenate(weights, axis=2)


def adapt(
    recording: Recording,
    stft: STFT,
    beams: list[Beam],
    start: np.ndarray,
    rate: float,
    loading: float,
) -> np.ndarray:
    """Move each beam's column through the frames, by leaky normalised least mean squares.

    Of `start`, only the part that the constraints leave free counts.
    """
    covariance = recording.covariance(stft)
    quiescent = np.stack([beam.quiescent[..., 0] for beam in beams])
    free = np.stack([beam.block(start[..., [i]])[..., 0] for i, beam in enumerate(beams)])
    noise = loading * bin_powers(loaded(covariance, 0)) / recording.n_channels
    usual = np.stack([np.abs(bin_powers(beam.block(covariance))) for beam in beams]) + noise

    def block(spectra: np.ndarray, _: slice) -> tuple[np.ndarray, np.ndarray]:
        spectra /= np.linalg.norm(stft.taper)
        blocked = np.stack([beam.block(spectra) for beam in beams])
        return np.moveaxis(spectra, -1, 0), np.moveaxis(blocked, -1, 0)

    def learn(piece: tuple[np.ndarray, np.ndarray]) -> None:
        for frame, blocked in zip(*piece, strict=True):
            output = np.vecdot(quiescent + free, frame)
            gradient = blocked * output.conj()[..., None] + noise[:, None] * free
            # A loud output is mostly the target, which only disturbs the step.
            size = (usual + np.vecdot(blocked, blocked).real + np.abs(output) ** 2) / 2
            free[:] -= (rate / size)[..., None] * gradient

    for_each_piece(recording.samples, stft, recording.frame_starts(stft), block, learn)
    return np.moveaxis(quiescent + free, 0, -1)


def is_cancelled(weights: np.ndarray, fan: np.ndarray, covariance: np.ndarray) -> bool:
    """Tell whether a beam passes much less power than comes from a source near its direction.

    `fan` has steering vectors for the directions around it, in order, in bins where the array
    resolves them. Lined up on a source, the cross-powers between microphones average to its power
    in every bin. Sound from elsewhere adds to that in some bins only, as its phases turn.
    """
    m, powers = fan.shape[1], bin_powers(covariance)[:, None] + 1e-300
    heard = powers[:, 0] >= _FAINT * powers.mean()
    lined_up, passed = (
        (output_powers(adjoint(columns), covariance) / powers)[heard] for columns in (fan, weights)
    )
    arriving = (lined_up - 1) / (m - 1)
    has_peak = 0 < arriving.mean(axis=0).argmax() < fan.shape[2] - 1
    share_of_bins = np.mean(m * passed < _LEAST_PASSED * arriving, axis=0).max()
    return bool(has_peak and share_of_bins > _MOST_BINS)
