"""Greedy decompositions. The frames of a batch step together, in one matrix product."""

from functools import partial, reduce

import numpy as np
from numpy.typing import ArrayLike

from .._core.parameters import check_parameters
from ._checks import RULES
from ._coding import check_dictionary, code_in_batches

_ROUNDING = 1e-13  # a correlation, for frames of peak 1
_DEPENDENT = 1e-6  # what is left of an atom outside the span of the chosen ones
_NEAR_TIE = 1e-5  # of the residual's norm, well above the rounding of float32
_STEPS_PER_SAMPLE = 20
_CORRELATIONS = 2**16  # in a batch of frames
_BASIS_VALUES = 2**23


def matching_pursuit(
    frames: ArrayLike,
    dictionary: ArrayLike,
    *,
    max_atoms: int | None = None,
    max_error: ArrayLike = 0.0,
) -> np.ndarray:
    """Decompose frames by matching pursuit, with one channel or several.

    Each step takes the atom that correlates most with the residual, and subtracts its share [1]_.
    With several channels the correlations are summed in square, so that the channels have the same
    atoms [2]_.

    Parameters
    ----------
    frames : array-like of shape (n_frames, frame_length) or (n_frames, frame_length, n_channels)
        The signals to decompose.
    dictionary : array-like of shape (n_atoms, frame_length)
        Atoms of unit norm.
    max_atoms : int, default=None
        The most steps for a frame. An atom may be taken more than once. None means 20 for each
        sample of a frame.
    max_error : float or array-like of shape (n_frames,), default=0.0
        A frame is finished when the norm of its residual, over all channels, is at most this. It
        also stops short of that where no atom correlates with the residual.

    Returns
    -------
    ndarray of shape (n_frames, n_atoms) or (n_frames, n_atoms, n_channels)
        The codes. For one channel, ``codes @ dictionary`` approximates `frames`.

    References
    ----------
    .. [1] S. Mallat and Z. Zhang, "Matching pursuits with time-frequency dictionaries", IEEE
       Trans. Signal Processing 41(12), 1993.
    .. [2] R. Gribonval, "Sparse decomposition of stereo signals with matching pursuit and
       application to blind separation of more than two sources from a stereo mixture", ICASSP,
       2002.

    Examples
    --------
    >>> from skbss.transforms import cosine_packet_dictionary, matching_pursuit
    >>> dictionary = cosine_packet_dictionary(32)
    >>> stereo = dictionary[5, :, None] * [3, -4]
    >>> matching_pursuit([stereo], dictionary, max_atoms=1)[0, 5].round(6)
    array([ 3., -4.])
    """
    check_parameters("matching_pursuit", {"max_atoms": max_atoms}, RULES)
    atoms = check_dictionary(dictionary)
    code = partial(_match, _Selector(atoms), max_atoms or _STEPS_PER_SAMPLE * atoms.shape[1])
    return code_in_batches(code, frames, atoms, max_error, _batch_size(atoms))


def orthogonal_matching_pursuit(
    frames: ArrayLike,
    dictionary: ArrayLike,
    *,
    max_atoms: int | None = None,
    max_error: ArrayLike = 0.0,
) -> np.ndarray:
    """Decompose frames by orthogonal matching pursuit (OMP), with one channel or several.

    Atoms are chosen as in `matching_pursuit`, but each step fits all of them again by least
    squares [1]_. So no atom recurs, and fewer reach a given error. For one channel the codes are
    those of :func:`sklearn.linear_model.orthogonal_mp_gram`.

    Parameters
    ----------
    frames : array-like of shape (n_frames, frame_length) or (n_frames, frame_length, n_channels)
        The signals to decompose.
    dictionary : array-like of shape (n_atoms, frame_length)
        Atoms of unit norm.
    max_atoms : int, default=None
        The most atoms for a frame. None sets no limit.
    max_error : float or array-like of shape (n_frames,), default=0.0
        A frame is finished when the norm of its residual, over all channels, is at most this. It
        also stops short of that where no atom correlates with the residual.

    Returns
    -------
    ndarray of shape (n_frames, n_atoms) or (n_frames, n_atoms, n_channels)
        The codes. For one channel, ``codes @ dictionary`` approximates `frames`.

    References
    ----------
    .. [1] Y. Pati, R. Rezaiifar and P. Krishnaprasad, "Orthogonal matching pursuit: recursive
       function approximation with applications to wavelet decomposition", Asilomar, 1993.

    Examples
    --------
    >>> from skbss.transforms import cosine_packet_dictionary, orthogonal_matching_pursuit
    >>> dictionary = cosine_packet_dictionary(32)
    >>> frame = 2 * dictionary[5] - dictionary[100]
    >>> orthogonal_matching_pursuit([frame], dictionary, max_error=1e-9)[0].nonzero()
    (array([  5, 100]),)
    """
    check_parameters("orthogonal_matching_pursuit", {"max_atoms": max_atoms}, RULES)
    atoms = check_dictionary(dictionary)
    n_steps = min(*atoms.shape, int(max_atoms or len(atoms)))
    batch_size = min(_batch_size(atoms), max(_BASIS_VALUES // (n_steps * atoms.shape[1]), 16))
    code = partial(_match_orthogonally, _Selector(atoms), n_steps)
    return code_in_batches(code, frames, atoms, max_error, batch_size)


def _batch_size(atoms: np.ndarray) -> int:
    return max(_CORRELATIONS // max(atoms.shape), 128)


class _Selector:
    """Finds the best atoms in float32, which is twice as fast, and settles near ties in float64."""

    def __init__(self, atoms: np.ndarray) -> None:
        self.atoms = atoms
        self._rough_atoms = atoms.astype(np.float32)

    def select(self, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each frame's best atom by index and by value, and each channel's share of it."""
        energies = _energies(self._rough_atoms, residual.astype(np.float32))
        frames, best = np.arange(len(residual)), energies.argmax(axis=1)
        first = energies[frames, best]
        energies[frames, best] = 0
        close = np.sqrt(first) - np.sqrt(energies.max(axis=1)) <= _NEAR_TIE * _norms(residual)
        if close.any():
            best[close] = _energies(self.atoms, residual[close]).argmax(axis=1)
        chosen = self.atoms.take(best, axis=0)
        return best, chosen, np.matvec(residual, chosen)


def _energies(atoms: np.ndarray, residual: np.ndarray) -> np.ndarray:
    products = residual.reshape(-1, atoms.shape[1]) @ atoms.T
    products *= products
    return reduce(np.add, products.reshape(*residual.shape[:2], -1).swapaxes(0, 1))


def _norms(residual: np.ndarray) -> np.ndarray:
    rows = residual.reshape(len(residual), -1)
    return np.sqrt(np.vecdot(rows, rows))


def _match(
    selector: _Selector, n_steps: int, residual: np.ndarray, max_error: np.ndarray
) -> np.ndarray:
    codes = np.zeros((*residual.shape[:2], len(selector.atoms)))
    live = np.arange(len(residual))
    going = _norms(residual) > max_error
    for _ in range(n_steps):
        live, residual = live[going], residual[going]
        if not len(live):
            break
        best, chosen, shares = selector.select(residual)
        useful = np.abs(shares).max(axis=1) > _ROUNDING
        codes[live[useful], :, best[useful]] += shares[useful]
        residual -= shares[:, :, None] * chosen[:, None]
        going = useful & (_norms(residual) > max_error[live])
    return codes


def _match_orthogonally(
    selector: _Selector, n_steps: int, residual: np.ndarray, max_error: np.ndarray
) -> np.ndarray:
    """Grow a QR factorisation of each frame's atoms, and solve for the codes at the end."""
    n_frames, n_channels, length = residual.shape
    basis = np.empty((n_frames, n_steps, length))
    live = np.arange(n_frames)
    going = _norms(residual) > max_error
    history = []
    for step in range(n_steps):
        live, residual, _ = _close_gaps(going, live, residual, basis[: len(live), :step])
        if not len(live):
            break
        best, direction, shares = selector.select(residual)
        earlier = basis[: len(live), :step]
        overlaps = np.matvec(earlier, direction)
        direction -= np.vecmat(overlaps, earlier)
        norms = np.sqrt(np.vecdot(direction, direction))
        useful = (np.abs(shares).max(axis=1) > _ROUNDING) & (norms > _DEPENDENT)
        norms[~useful] = np.inf  # the atom then gets a code of zero
        direction /= norms[:, None]
        basis[: len(live), step] = direction
        projections = np.matvec(residual, direction)
        residual -= projections[:, :, None] * direction[:, None]
        history.append((live.copy(), best, overlaps, norms, projections))
        going = useful & (_norms(residual) > max_error[live])

    codes = np.zeros((n_frames, n_channels, len(selector.atoms)))
    explained = np.zeros((n_frames, n_channels, len(history)))
    for step, (live, best, overlaps, norms, projections) in reversed(list(enumerate(history))):
        weights = (projections - explained[live, :, step]) / norms[:, None]
        codes[live, :, best] += weights
        explained[live, :, :step] += weights[:, :, None] * overlaps[:, None]
    return codes


def _close_gaps(keep: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
    """Drop rows in place by moving the last ones into their places, which copies little."""
    n_kept = np.count_nonzero(keep)
    if n_kept < len(keep):
        gaps, movers = np.flatnonzero(~keep[:n_kept]), n_kept + np.flatnonzero(keep[n_kept:])
        for array in arrays:
            array[gaps] = array[movers]
    return [array[:n_kept] for array in arrays]
