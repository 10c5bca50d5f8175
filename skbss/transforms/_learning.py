"""The K-SVD iteration, on frames of unit norm."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from .._core.progress import report_step

_FRAMES_AT_ONCE = 4096
_ATOMS_AT_ONCE = 256
_DUPLICATE = 0.99
_SELDOM = 0.1  # of the mean use. Such an atom has fitted itself to a few frames, and would stay.
_PATIENCE = 5
_EXACT = 1e-6


def learn_atoms(
    frames: np.ndarray,
    atoms: np.ndarray,
    encode: Callable[[np.ndarray, np.ndarray], np.ndarray],
    enough: float,
    max_iter: int,
    tol: float,
) -> tuple[np.ndarray, int, bool]:
    """Alternate coding with a pass over the atoms. Return the best atoms, n_iter and converged.

    The cost is the number of non-zeros times the squared error, in which errors below `enough`
    are all alike. So it follows whichever of the two the coder leaves free.
    """
    atoms, best, least = atoms.copy(), atoms, [np.inf]
    for n_iter in range(max_iter + 1):  # the last round only measures the last pass
        starts = range(0, len(frames), _FRAMES_AT_ONCE)
        parts = [_as_sparse(encode(frames[i : i + _FRAMES_AT_ONCE], atoms)) for i in starts]
        codes = sparse.vstack(parts, format="csc")
        residual = frames - codes @ atoms
        counts = np.maximum(np.bincount(codes.indices, minlength=len(frames)), 1)
        errors = np.maximum(np.sqrt(np.vecdot(residual, residual)), max(enough, _EXACT))
        cost = counts.sum() * np.sum(errors**2)
        if cost < least[-1]:
            best = atoms.copy()
        least.append(min(cost, least[-1]))
        if span := min(n_iter, _PATIENCE):
            change = (1 - least[-1] / least[-1 - span]) / span
            report_step(change)
            if change <= tol and span == _PATIENCE:
                return best, n_iter, True
        update_atoms(atoms, codes, residual)
        _replace_spare_atoms(atoms, np.diff(codes.indptr), frames, np.lexsort((-counts, -errors)))
    return best, max_iter, False


def _as_sparse(codes: np.ndarray) -> sparse.coo_array:
    used = np.flatnonzero(codes != 0)  # several times as quick as a search of the floats
    return sparse.coo_array((codes.take(used), np.divmod(used, codes.shape[1])), codes.shape)


def update_atoms(atoms: np.ndarray, codes: sparse.csc_array, residual: np.ndarray) -> None:
    """Refit each atom and its weights to the frames that use it, all in place."""
    for index in np.flatnonzero(np.diff(codes.indptr)):
        entries = slice(*codes.indptr[index : index + 2])
        users, weights = codes.indices[entries], codes.data[entries]
        target = residual.take(users, axis=0)
        target += np.dot(weights[:, None], atoms[index, None])
        direction = weights @ target
        if norm := (direction @ direction) ** 0.5:
            atoms[index] = direction / norm
        weights[:] = target @ atoms[index]
        target -= np.dot(weights[:, None], atoms[index, None])
        residual[users] = target


def _replace_spare_atoms(
    atoms: np.ndarray, n_users: np.ndarray, frames: np.ndarray, worst_first: np.ndarray
) -> None:
    """Turn seldom used atoms, and the less used of near copies, into the worst-fitted frames."""
    by_use = np.argsort(-n_users, kind="stable")
    ranked, likeness = atoms[by_use], np.empty(len(atoms))
    for start in range(0, len(atoms), _ATOMS_AT_ONCE):
        stop = start + _ATOMS_AT_ONCE
        with_earlier = np.tril(ranked[start:stop] @ ranked[:stop].T, start - 1)
        likeness[start:stop] = np.abs(with_earlier).max(axis=1)
    spare = by_use[(n_users[by_use] <= _SELDOM * n_users.mean()) | (likeness > _DUPLICATE)]
    candidates = (frames[row] for row in worst_first)
    novel = (frame for frame in candidates if np.abs(atoms @ frame).max() <= _DUPLICATE)
    for index, frame in zip(spare, novel, strict=False):
        atoms[index] = frame
