"""Bounded error subset selection: one linear programme for each frame and channel.

The whole programme is large and dense, but its optimum involves few atoms and as few samples. So
a rough solution for a whole batch names the likely ones, HiGHS solves on those, and whatever its
solution shows to be missing is added until nothing is. The result is the whole programme's optimum.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize

from ._checks import LONGEST_ATOM
from ._coding import check_dictionary, code_in_batches

_BATCH_SIZE = 16
_SLACK = 1e-6  # above HiGHS's tolerances, for frames of unit RMS
# These set the speed alone.
_LIKELY = 0.5
_NEARLY_VIOLATED = 0.9
_SCREENING_STEPS = 75
_PENALTY = 15.0
_RELAXATION = 1.8


def bess(frames: ArrayLike, dictionary: ArrayLike, *, max_error: ArrayLike) -> np.ndarray:
    """Decompose frames by bounded error subset selection (BESS).

    It seeks few atoms whose sum is within `max_error` of a frame at every sample, where the
    pursuits bound only the norm of the error. Noise within that band takes no atoms.

    Parameters
    ----------
    frames : array-like of shape (n_frames, frame_length) or (n_frames, frame_length, n_channels)
        The signals to decompose. Each channel is decomposed alone.
    dictionary : array-like of shape (n_atoms, frame_length)
        Atoms of unit norm, which span the frames, of at most 2048 samples.
    max_error : float or array-like of shape (n_frames,)
        The largest error at any sample. Two or three deviations of the noise suit noisy frames.
        Bounds below 1e-6 of a channel's RMS are met only to that level.

    Returns
    -------
    ndarray of shape (n_frames, n_atoms) or (n_frames, n_atoms, n_channels)
        The codes. For one channel, ``codes @ dictionary`` approximates `frames`.

    Notes
    -----
    This is the linear relaxation of [1]_, reconstructed from descriptions of it. With ``c0`` the
    code of least norm, it minimises ``sum(z)`` subject to ``z >= 0`` and
    ``|frame - (c0 * z) @ dictionary| <= max_error``, and returns ``c0 * z``. The time for a frame
    grows about as the square of its length.

    References
    ----------
    .. [1] M. Alghoniemy and A. Tewfik, "Reduced complexity bounded error subset selection",
       ICASSP, 2005.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss.transforms import bess, cosine_packet_dictionary
    >>> dictionary = cosine_packet_dictionary(32)
    >>> frame = 4 * dictionary[5] + np.random.default_rng(0).uniform(-0.05, 0.05, 32)
    >>> codes = bess([frame], dictionary, max_error=0.1)
    >>> print(np.count_nonzero(codes), np.abs(frame - codes @ dictionary).max().round(4))
    2 0.1
    """
    atoms = check_dictionary(dictionary)
    if atoms.shape[1] > LONGEST_ATOM:
        raise ValueError(
            f"BESS is limited to atoms of {LONGEST_ATOM} samples, and these have {atoms.shape[1]}. "
            "Use orthogonal_matching_pursuit."
        )
    energies, axes = linalg.eigh(atoms.T @ atoms, driver="evd")
    spanned = energies > 1e-12 * energies[-1]
    inverse = (axes[:, spanned] / energies[spanned]) @ axes[:, spanned].T
    damped_inverse = ((axes / (1 + energies)) @ axes.T).astype(np.float32)
    screen = partial(_screen, atoms.astype(np.float32), damped_inverse)

    def code(batch: np.ndarray, limits: np.ndarray) -> np.ndarray:
        signals = batch.reshape(-1, atoms.shape[1])
        limits = np.repeat(limits, batch.shape[1])
        codes = np.zeros((len(signals), len(atoms)))
        loud = np.flatnonzero(np.abs(signals).max(axis=1) > np.maximum(limits, 1e-100))
        rms = np.sqrt(np.mean(signals[loud] ** 2, axis=1, keepdims=True))
        signals, limits = signals[loud] / rms, np.maximum(limits[loud, None] / rms - _SLACK, _SLACK)
        least_norm = signals @ inverse @ atoms.T
        if (np.abs(signals - least_norm @ atoms) > limits).any():
            raise ValueError(
                "BESS needs a dictionary that spans the frames to within max_error. Add atoms, "
                "raise max_error, or use orthogonal_matching_pursuit."
            )
        guesses = screen(signals, limits, least_norm)
        for row, *problem in zip(loud, signals, limits, least_norm, *guesses, strict=True):
            codes[row] = _solve(atoms, *problem)
        codes[loud] *= rms
        return codes.reshape(*batch.shape[:2], -1)

    return code_in_batches(code, frames, atoms, max_error, _BATCH_SIZE)


def _screen(
    atoms: np.ndarray,
    damped_inverse: np.ndarray,
    signals: np.ndarray,
    limits: np.ndarray,
    least_norm: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Guess the atoms in use, and the samples at the lower and then the upper bound.

    Douglas-Rachford splitting alternates between the cost and the bounds, which are separable,
    and the constraint that the approximation is the sum of the atoms.
    """
    lowest, highest = (signals - limits).astype(np.float32), (signals + limits).astype(np.float32)
    thresholds = 1 / (_PENALTY * np.maximum(np.abs(least_norm), 1e-9))
    # Subtracting a clipped value shrinks a code on its allowed side, and zeroes it on the other.
    floor = np.where(least_norm < 0, -thresholds, -np.inf).astype(np.float32)
    ceiling = np.where(least_norm < 0, np.inf, thresholds).astype(np.float32)
    codes, sums = np.zeros_like(floor), signals.astype(np.float32)
    for _ in range(_SCREENING_STEPS if len(signals) else 0):
        shrinkage = np.minimum(np.maximum(codes, floor), ceiling)
        excess = sums - np.minimum(np.maximum(sums, lowest), highest)
        mismatch = (sums - 2 * excess - (codes - 2 * shrinkage) @ atoms) @ damped_inverse
        codes += _RELAXATION * (mismatch @ atoms.T - shrinkage)
        sums -= _RELAXATION * (mismatch + excess)
    errors = signals - sums
    return (
        np.sign(least_norm) * codes > _LIKELY * thresholds,
        np.hstack([errors, -errors]) > _LIKELY * limits,
    )


def _solve(
    atoms: np.ndarray,
    signal: np.ndarray,
    limit: np.ndarray,
    least_norm: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """Solve on the given atoms and bounds, and add others until the solution is optimal for all."""
    n_atoms, length = atoms.shape
    while True:
        chosen, bounds = np.flatnonzero(columns), np.flatnonzero(rows)
        samples, sides = bounds % length, np.where(bounds < length, 1.0, -1.0)
        # The sum of all atoms keeps every programme feasible, and costs too much to stay.
        shapes = np.vstack([least_norm[chosen, None] * atoms[chosen], least_norm @ atoms])
        result = optimize.linprog(
            np.append(np.ones(len(chosen)), 2 * n_atoms),
            A_ub=(-sides * shapes[:, samples]).T,
            b_ub=limit - sides * signal[samples],
            method="highs-ds",
            options={"presolve": False},
        )
        if not result.success:
            raise ValueError(f"BESS could not solve a frame. Raise max_error. {result.message}")
        error = signal - result.x @ shapes
        strain = np.append(error, -error) / limit
        prices = np.bincount(samples, -sides * result.ineqlin.marginals, length)
        worth = least_norm * (atoms @ prices)
        if not ((worth[~columns] > 1 + _SLACK).any() or (strain[~rows] > 1).any()):
            codes = np.zeros(n_atoms)
            codes[chosen] = least_norm[chosen] * np.maximum(result.x[:-1], 0)
            return codes
        columns, rows = columns | (worth > _NEARLY_VIOLATED), rows | (strain > _NEARLY_VIOLATED)
