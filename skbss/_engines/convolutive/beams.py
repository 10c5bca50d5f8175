"""Beamformers under linear constraints. Weights ``w`` are columns, and the output is ``w^H x``."""

from typing import NamedTuple

import numpy as np

from ..._core.samples import adjoint
from .filtering import loaded

_WEAKEST_CONSTRAINT = 0.03  # meeting a weaker one would raise the noise by over 30 dB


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
    beam: Beam,
    weights: np.ndarray,
    spectra: np.ndarray,
    power: np.ndarray,
    rate: float,
    loading: float,
) -> None:
    """Move `weights` through the frames by leaky normalised least mean squares, in place.

    `power` is each bin's mean of ``|x|^2``. The leak stands for noise of relative power `loading`.
    """
    noise = loading * power[:, None] / spectra.shape[1] + 1e-300
    frames = np.moveaxis(spectra, 2, 0)
    references = np.moveaxis(beam.blocking @ spectra, 2, 0)
    current, quiescent = weights[..., 0], beam.quiescent[..., 0]
    usual = np.mean(np.abs(references) ** 2, axis=0).sum(axis=1, keepdims=True)
    for frame, reference in zip(frames, references, strict=True):
        output = np.vecdot(current, frame)[:, None]
        # A loud output is mostly the target, which only disturbs the step.
        size = usual + noise + np.vecdot(reference, reference).real[:, None] + np.abs(output) ** 2
        current -= rate / size * (reference * output.conj() + noise * (current - quiescent))
