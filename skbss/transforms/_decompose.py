"""A whole recording on a dictionary, frame by frame."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._core.parameters import check_parameters, one_of
from .._core.validation import warn
from .._engines.arrays import as_columns, norms
from ..exceptions import DataWarning
from ._bess import bess
from ._checks import RULES, check_frame_length
from ._coding import check_dictionary
from ._cosine_packets import cosine_packet_dictionary
from ._expansion import Expansion
from ._frames import join_tight_frames, tight_frames
from ._pursuit import matching_pursuit, orthogonal_matching_pursuit

_CODES_AT_ONCE = 2**23
_PEAK_OVER_RMS = 3.0
_ROUNDING = 1e-4


def _jointly(
    pursuit: Callable[..., np.ndarray], frames: np.ndarray, atoms: np.ndarray, rms: np.ndarray
) -> np.ndarray:
    codes = pursuit(frames, atoms, max_error=rms * frames[0].size ** 0.5)
    residual = frames - np.moveaxis(np.tensordot(codes, atoms, (1, 0)), -1, 1)
    rounding = _ROUNDING * _rms(frames) + np.finfo(frames.dtype).smallest_normal
    if (_rms(residual) > rms + rounding).any():
        warn(
            "Some frames stay above the allowed error: the dictionary lacks atoms for them. "
            "Use a dictionary that spans the frames, such as 'cosine_packets', or raise "
            "relative_error.",
            DataWarning,
        )
    return codes


def _rms(frames: np.ndarray) -> np.ndarray:
    return norms(frames.reshape(len(frames), -1)) / frames[0].size ** 0.5


def _by_channel(
    pursuit: Callable[..., np.ndarray], frames: np.ndarray, atoms: np.ndarray, rms: np.ndarray
) -> np.ndarray:
    channels = np.moveaxis(frames, -1, 0)
    return np.stack([_jointly(pursuit, channel, atoms, rms) for channel in channels], axis=-1)


_DECOMPOSITIONS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "mp": partial(_by_channel, matching_pursuit),
    "multichannel_mp": partial(_jointly, matching_pursuit),
    "omp": partial(_by_channel, orthogonal_matching_pursuit),
    "multichannel_omp": partial(_jointly, orthogonal_matching_pursuit),
    "bess": lambda frames, atoms, rms: bess(frames, atoms, max_error=_PEAK_OVER_RMS * rms),
}
DECOMPOSITION_NAMES = tuple(_DECOMPOSITIONS)
_RULES = RULES | {"decomposition": one_of(*DECOMPOSITION_NAMES)}


def decompose(
    X: ArrayLike,
    dictionary: Any = "cosine_packets",
    decomposition: str = "multichannel_omp",
    *,
    frame_length: int | None = None,
    relative_error: float = 0.1,
    noise_variance: float = 0.0,
) -> Expansion:
    """Approximate a recording by few atoms of a dictionary.

    The recording is cut into half-overlapping frames with a sine window, as by `cut_frames`, and
    each frame is decomposed down to the error that `relative_error` or `noise_variance` allows,
    whichever is larger. Unlike a transform, this leaves a residual: ``X - expansion.synthesize()``.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels)
        The recording.
    dictionary : "cosine_packets", KSVD or array-like, default="cosine_packets"
        A fitted `KSVD`, or atoms of unit norm as (n_atoms, frame_length).
    decomposition : str, default="multichannel_omp"
        "multichannel_mp" and "multichannel_omp" give all channels the same atoms, so that the
        mixing model holds for the coefficients. "mp", "omp" and "bess" take each channel alone:
        only rows with no zero then show a source's direction.
    frame_length : int, default=None
        The samples in a frame. None is the length of the given atoms, or 256 for cosine packets.
    relative_error : float, default=0.1
        The RMS error of a frame over its RMS in all channels. BESS bounds the error of each sample
        at three times that RMS error.
    noise_variance : float, default=0.0
        The variance of white noise in a channel. No frame is fitted more closely than this
        noise, and frames that hold nothing else cost little time.

    Returns
    -------
    Expansion
        A row for each atom that a frame uses in any channel, by frame and then by atom. If no frame
        needs an atom, there is one row of zeros.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss.transforms import decompose
    >>> X = np.sin(0.3 * np.arange(4000))[:, None] * [3, 4]
    >>> expansion = decompose(X)
    >>> len(expansion.coefficients) < 300
    True
    >>> print(np.linalg.norm(X - expansion.synthesize()) < 0.1 * np.linalg.norm(X))
    True
    """
    errors = {"relative_error": relative_error, "noise_variance": noise_variance}
    check_parameters("decompose", {"decomposition": decomposition, **errors}, _RULES)
    signals = as_columns(X).T
    atoms = _atoms_of(dictionary, frame_length)
    n_atoms, length = atoms.shape
    frames = np.moveaxis(tight_frames(signals, length, length // 2), 0, -1)
    noise_rms = (noise_variance * (1 - length // 2 / length)) ** 0.5  # under the taper

    positions, rows = [], []
    n_at_once = max(_CODES_AT_ONCE // (n_atoms * len(signals)), 1)
    for start in range(0, len(frames), n_at_once):
        part = frames[start : start + n_at_once]
        codes = code_frames(part, atoms, decomposition, relative_error, noise_rms)
        frame_numbers, atom_numbers = np.nonzero(codes.any(axis=2))
        positions.append((start + frame_numbers) * n_atoms + atom_numbers)
        rows.append(codes[frame_numbers, atom_numbers])
    used, coefficients = np.concatenate(positions), np.concatenate(rows)
    if not len(used):
        used, coefficients = np.zeros(1, int), np.zeros((1, len(signals)), signals.dtype)
    return Expansion(coefficients, partial(_synthesize, atoms, used, len(frames), signals.shape[1]))


def code_frames(
    frames: np.ndarray,
    atoms: np.ndarray,
    decomposition: str,
    relative_error: float,
    noise_rms: float,
) -> np.ndarray:
    """Code (n_frames, length, n_channels) down to a share of each frame's RMS, or to the noise."""
    return _DECOMPOSITIONS[decomposition](
        frames, atoms, np.maximum(relative_error * _rms(frames), noise_rms)
    )


def cut_frames(X: ArrayLike, frame_length: int = 256) -> np.ndarray:
    """Return the frames that `decompose` works on, to learn a dictionary from.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels) or (n_samples,)
        The recording.
    frame_length : int, default=256
        The samples in a frame.

    Returns
    -------
    ndarray of shape (n_channels * n_frames, frame_length)
        Half-overlapping frames with a sine window, one channel after the other.
    """
    length = check_frame_length("cut_frames", frame_length)
    return tight_frames(as_columns(X).T, length, length // 2).reshape(-1, length)


def _atoms_of(dictionary: Any, frame_length: int | None) -> np.ndarray:
    if isinstance(dictionary, str):
        if dictionary != "cosine_packets":
            raise ValueError(
                "dictionary must be 'cosine_packets', a fitted KSVD or an array of atoms, "
                f"not {dictionary!r}."
            )
        return cosine_packet_dictionary(256 if frame_length is None else frame_length)
    if hasattr(dictionary, "fit"):
        check_is_fitted(dictionary)
        dictionary = dictionary.components_
    atoms = check_dictionary(dictionary)
    if frame_length not in (None, atoms.shape[1]):
        raise ValueError(
            f"frame_length={frame_length}, but the atoms of the dictionary have "
            f"{atoms.shape[1]} samples. Leave frame_length at None."
        )
    return atoms


def _synthesize(
    atoms: np.ndarray, used: np.ndarray, n_frames: int, n_samples: int, coefficients: np.ndarray
) -> np.ndarray:
    n_atoms, length = atoms.shape
    frame_numbers, atom_numbers = np.divmod(used, n_atoms)
    edges = np.searchsorted(frame_numbers, np.arange(n_frames + 1)).tolist()
    frames = np.empty((len(coefficients), n_frames, length), coefficients.dtype)
    for frame, (start, stop) in enumerate(pairwise(edges)):
        frames[:, frame] = coefficients[:, start:stop] @ atoms[atom_numbers[start:stop]]
    return join_tight_frames(frames, length // 2, n_samples)
