"""The points that fill a histogram of directions."""

from collections.abc import Callable

import numpy as np

from ...transforms import cosine_packet_dictionary, cut_frames, mdct
from ...transforms._coding import check_dictionary
from ...transforms._decompose import code_frames
from .histogram import above_noise, noise_level
from .pieces import Pieces

FAINT = 0.04  # in deviations: an error that is not worth a pursuit
_BASIS_VALUES, _PURSUIT_VALUES = 2**21, 2**17
_ATOM_LENGTH = 256
_RELATIVE_ERROR = 0.1

Points = Callable[[Pieces, np.ndarray], np.ndarray]
"""Makes rows for the histogram, from white data and directions that it is thought to hold."""


def basis_points(expand: Callable[[np.ndarray], np.ndarray]) -> Points:
    """Take the coefficients of a transform that stand above the noise."""

    def points(pieces: Pieces, _: np.ndarray) -> np.ndarray:
        excerpt = pieces.excerpt(_BASIS_VALUES // pieces.n_channels)
        return above_noise(np.concatenate([expand(piece) for piece in excerpt]))

    return points


def pursuit_points(dictionary: np.ndarray | None, method: str) -> Points:
    """Take the atoms that a decomposition uses in every channel. None means cosine packets."""
    atoms = check_dictionary(
        cosine_packet_dictionary(_ATOM_LENGTH) if dictionary is None else dictionary
    )

    def points(pieces: Pieces, expected: np.ndarray) -> np.ndarray:
        n_channels, length = pieces.n_channels, atoms.shape[1]
        excerpt = pieces.excerpt(_PURSUIT_VALUES // n_channels, _PURSUIT_VALUES // 32)
        noise = noise_level(np.concatenate([mdct(piece).coefficients for piece in excerpt]))
        # A source that is faint in one channel would share no atoms, so turn it off the axes.
        turn = _away_from_axes(expected)
        frames = np.concatenate(
            [
                cut_frames(piece @ turn.T, length).reshape(n_channels, -1, length)
                for piece in excerpt
            ],
            axis=1,
        ).transpose(1, 2, 0)
        tapered_noise = max(noise, FAINT) / np.sqrt(2)
        codes = code_frames(frames, atoms, method, _RELATIVE_ERROR, tapered_noise)
        shared = codes.all(axis=2)
        if method.startswith("multichannel"):
            return codes[shared] @ turn
        return _evened((atoms @ frames)[shared]) @ turn

    return points


def _evened(correlations: np.ndarray) -> np.ndarray:
    """Weigh up the rows near an axis, whose weakest channel seldom earns the atom.

    The rows are correlations with the shared atoms, not codes: each channel's other atoms bend its
    code, by several degrees, whereas a correlation is linear and keeps the mixing.
    """
    lengths = np.linalg.norm(correlations, axis=1, keepdims=True)
    weakest = np.abs(correlations).min(axis=1, keepdims=True) / np.maximum(lengths, 1e-30)
    return correlations / np.maximum(weakest, 0.2) ** 1.5


def _away_from_axes(directions: np.ndarray) -> np.ndarray:
    size = len(directions)
    turns = np.linalg.qr(np.random.default_rng(0).standard_normal((200, size, size))).Q
    return turns[np.abs(turns @ directions).min(axis=(1, 2), initial=1).argmax()]
