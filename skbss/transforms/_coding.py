"""What all decompositions on a dictionary share: checks, scaling and batches of frames."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._core.threads import block_threads, for_each
from .._engines.arrays import as_double, as_numbers, check_size


def check_dictionary(dictionary: ArrayLike, name: str = "dictionary") -> np.ndarray:
    """Return atoms of unit norm as the rows of a float64 matrix."""
    atoms = as_double(as_numbers(dictionary, name))
    if atoms.ndim != 2:
        raise ValueError(f"{name} must be (n_atoms, frame_length), not {atoms.shape}.")
    if np.abs(np.einsum("kt,kt->k", atoms, atoms) - 1).max() > 1e-4:
        raise ValueError(
            f"The rows of {name} are its atoms, and must have unit norm. Divide each by its "
            "norm, or transpose a dictionary whose atoms are columns."
        )
    return atoms


def code_in_batches(
    code: Callable[[np.ndarray, np.ndarray], np.ndarray],
    frames: ArrayLike,
    atoms: np.ndarray,
    max_error: ArrayLike,
    batch_size: int,
) -> np.ndarray:
    """Share frames among threads, and return their codes in the layout of the frames.

    ``code(batch, max_error)`` gets float64 frames of peak 1, as (n_frames, n_channels,
    frame_length), and returns (n_frames, n_channels, n_atoms).
    """
    values = as_numbers(frames, "frames")
    n_atoms, length = atoms.shape
    if values.ndim not in (2, 3) or values.shape[1] != length:
        raise ValueError(
            f"For atoms of {length} samples, frames must be (n_frames, {length}) or "
            f"(n_frames, {length}, n_channels), not {values.shape}."
        )
    limits = as_double(as_numbers(max_error, "max_error"))
    if limits.shape not in ((), values.shape[:1]) or limits.min() < 0:
        raise ValueError("max_error must be 0 or more: one number, or one for each frame.")
    limits = np.broadcast_to(limits, len(values))
    stacked = np.atleast_3d(values).mT
    shape = (*stacked.shape[:2], n_atoms)
    check_size("The codes", shape, "Pass fewer frames at a time, or use decompose.")
    codes = np.empty(shape, values.dtype)

    def code_batch(start: int) -> None:
        rows = slice(start, start + batch_size)
        batch = np.array(stacked[rows], dtype=float, order="C")
        peaks = np.abs(batch).max(axis=(1, 2), keepdims=True)
        peaks[peaks == 0] = 1
        batch /= peaks
        # A limit above the largest norm that a frame can have changes nothing.
        allowed = np.minimum(limits[rows], 2 * batch[0].size ** 0.5 * peaks.ravel()) / peaks.ravel()
        np.multiply(code(batch, allowed), peaks, out=codes[rows])

    with block_threads(codes.size):
        for_each(code_batch, range(0, len(values), batch_size), lambda _: None)
    return codes.mT if values.ndim == 3 else codes[:, 0]
