"""Cosine packets: the MDCT bases of a frame, of its halves, of its quarters and so on."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._core.parameters import check_parameters
from .._engines.arrays import as_columns, check_size
from ._checks import LONGEST_ATOM, RULES
from ._expansion import Expansion
from ._frames import tiles
from ._lapped import as_blocks, forward_mdct, inverse_mdct, join_last_axes


def cosine_packet_dictionary(frame_length: int = 128, n_levels: int | None = None) -> np.ndarray:
    """Return the cosine packets of one frame as a matrix of atoms.

    Level ``j`` is the orthonormal MDCT basis with blocks of ``frame_length / 2**j`` samples. The
    union is a tight frame: ``dictionary.T @ dictionary`` is `n_levels` times the identity.

    Parameters
    ----------
    frame_length : int, default=128
        The samples in an atom, at most 2048. A power of two allows the most levels.
    n_levels : int, default=None
        The number of bases. None halves the blocks while they stay whole and longer than 1.

    Returns
    -------
    ndarray of shape (n_levels * frame_length, frame_length)
        Atoms of unit norm, by level, then by block, then by frequency.

    Examples
    --------
    >>> from skbss.transforms import cosine_packet_dictionary
    >>> cosine_packet_dictionary(128).shape
    (896, 128)
    """
    lengths = _block_lengths("cosine_packet_dictionary", frame_length, n_levels)
    if frame_length > LONGEST_ATOM:
        raise ValueError(
            f"frame_length={frame_length} is above {LONGEST_ATOM}, the most for a matrix of "
            "cosine packets. Use shorter frames, or the transform cosine_packets."
        )
    basis = np.eye(lengths[0])
    return np.vstack([inverse_mdct(basis.reshape(len(basis), -1, n), len(basis)) for n in lengths])


def cosine_packets(
    X: ArrayLike, frame_length: int = 1024, n_levels: int | None = None
) -> Expansion:
    """Correlate adjoining frames with all their cosine packets.

    The coefficients keep the energy, but are `n_levels` times as many as the samples, and no
    sparser than the average level's. `decompose` picks few atoms from the same dictionary.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels)
        The recording.
    frame_length : int, default=1024
        The samples in a frame. Zeros fill the last one.
    n_levels : int, default=None
        The number of bases, as in `cosine_packet_dictionary`.

    Returns
    -------
    Expansion
        For each frame in turn, its products with the atoms, over the root of `n_levels`.
    """
    signals = as_columns(X).T
    lengths = _block_lengths("cosine_packets", frame_length, n_levels)
    shape = (len(signals), -(-signals.shape[1] // lengths[0]), len(lengths), lengths[0])
    check_size("The coefficients", shape, "Lower n_levels, or pass a part of the recording.")
    frames, levels = as_blocks(signals, lengths[0]), np.empty(shape, signals.dtype)
    for tile in tiles(*frames.shape):
        some = frames[tile] / len(lengths) ** 0.5
        for level, length in enumerate(lengths):
            levels[*tile, level] = join_last_axes(forward_mdct(some, length))
    coefficients = levels.reshape(len(signals), -1)
    return Expansion(coefficients.T, partial(_synthesize, lengths, signals.shape[1]))


def _block_lengths(owner: str, frame_length: int, n_levels: int | None) -> list[int]:
    check_parameters(owner, {"frame_length": frame_length, "n_levels": n_levels}, RULES)
    lengths = [int(frame_length)]
    while lengths[-1] % 2 == 0 and lengths[-1] > 2:
        lengths.append(lengths[-1] // 2)
    if n_levels is not None and n_levels > len(lengths):
        raise ValueError(
            f"frame_length={frame_length} allows n_levels up to {len(lengths)}, not {n_levels}."
        )
    return lengths[:n_levels]


def _synthesize(lengths: list[int], n_samples: int, coefficients: np.ndarray) -> np.ndarray:
    levels = coefficients.reshape(len(coefficients), -1, len(lengths), lengths[0])
    frames = np.zeros((*levels.shape[:2], lengths[0]), levels.dtype)
    for tile in tiles(*frames.shape):
        some = frames[tile]
        for level, length in enumerate(lengths):
            blocks = levels[*tile, level].reshape(*some.shape[:2], -1, length)
            some += inverse_mdct(blocks, lengths[0])
        some /= len(lengths) ** 0.5
    return join_last_axes(frames)[:, :n_samples]
