"""Orthogonal joint diagonalisation by Jacobi rotations, with quasi-Newton steps between sweeps.

Cardoso and Souloumiac, "Jacobi angles for simultaneous diagonalization", SIMAX 17(1), 1996.
Sweeps alone converge linearly, in hundreds on real data. The quasi-Newton steps lower the same
criterion for all pairs at once, and the result is still a point that no Jacobi rotation improves.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._core.base import Solution
from .._core.samples import BLOCK_VALUES
from .._core.threads import for_each
from .quasi_newton import Point, QuasiNewton

_ROUGH_ANGLE = 1e-3  # what float32 resolves
_EASY_ITERATIONS = 30


def diagonalise_orthogonally(
    matrices: np.ndarray, tol: float, max_iter: int, start: np.ndarray | None = None
) -> Solution:
    """Find the unitary W that makes the Hermitian ``W @ matrices[k] @ Wᴴ`` most nearly diagonal.

    It has converged when no Jacobi rotation has a sine above `tol`.
    """
    n = matrices.shape[1]
    # No rotation changes a multiple of the identity; it would only cost digits.
    matrices = matrices - np.einsum("kii->k", matrices)[:, None, None] / n * np.eye(n)
    matrices /= np.abs(matrices).max() or 1
    if n == 1:
        return Solution(np.ones((1, 1), matrices.dtype))
    rough = matrices
    if matrices.size > BLOCK_VALUES // 4:
        rough = matrices.astype("F" if np.iscomplexobj(matrices) else "f")

    first = principal_axes(matrices) if start is None else start
    W, n_iter, *_ = _descend(rough, _sweep(rough, first), max(tol, _ROUGH_ANGLE), max_iter - 1)
    if start is None and n_iter > _EASY_ITERATIONS:
        # So slow a descent means flat ground with several minima: keep the better of two.
        second = _sweep(rough, principal_axes(matrices, _squares(matrices)))
        other = _descend(rough, second, max(tol, _ROUGH_ANGLE), max_iter - 1).unmixing
        W = min(W, other, key=lambda candidate: _criterion(matrices, candidate).loss)
    n_iter += 1
    while True:
        W, n_steps, *_ = _descend(matrices, W, tol, max_iter - n_iter)
        n_iter += n_steps
        converged = _largest_sine(W @ matrices @ W.conj().T) <= tol
        if converged or n_iter == max_iter:
            return Solution(W, n_iter, converged)
        W, n_iter = _sweep(matrices, W), n_iter + 1


def hermitian_parts(matrices: np.ndarray) -> np.ndarray:
    """Return Hermitian matrices with the same criterion: one for each real matrix, else two.

    A real rotation leaves an antisymmetric part alone, but a complex one does not.
    """
    if np.iscomplexobj(matrices):
        matrices = np.stack([matrices, -1j * matrices], axis=1).reshape(-1, *matrices.shape[1:])
    return (matrices + matrices.conj().mT) / 2


def _descend(matrices: np.ndarray, W: np.ndarray, tol: float, max_iter: int) -> Solution:
    return QuasiNewton().minimise(partial(_criterion, matrices), W, tol / 2, max_iter)


def _squares(matrices: np.ndarray, middle: np.ndarray | None = None) -> np.ndarray:
    """Return the sum of ``M @ middle @ M``."""
    n = matrices.shape[1]
    right = matrices if middle is None else middle @ matrices
    return matrices.reshape(-1, n).conj().T @ right.reshape(-1, n)


def principal_axes(matrices: np.ndarray, middle: np.ndarray | None = None) -> np.ndarray:
    """Return a start that turns with the matrices: the eigenvectors of their summed squares."""
    return np.linalg.eigh(_squares(matrices, middle))[1].conj().T


def plane_rotations(gaps: np.ndarray, couplings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair's best cosine and sine, from (n_pairs, K) of M_pp - M_qq and of M_pq."""
    parts = [gaps, 2 * couplings.real]
    if np.iscomplexobj(couplings):
        parts.append(2 * couplings.imag)
    h = np.array(parts).swapaxes(0, 1)
    gram = h @ h.mT
    # Where every rotation is as good as any other, choose none.
    rounding = 1e-14 * np.einsum("pii->p", gram) + 1e-24
    gram[np.abs(gram) < rounding[:, None, None]] = 0
    gram[:, 0, 0] += 2 * rounding
    top = np.linalg.eigh(gram)[1][:, :, -1]
    top *= np.copysign(1, top[:, :1])
    cosine = np.sqrt((1 + top[:, 0]) / 2)
    sine = top[:, 1] + 1j * top[:, 2] if len(parts) == 3 else top[:, 1]
    return cosine, sine / (2 * cosine)


def _largest_sine(matrices: np.ndarray) -> float:
    p, q = np.nonzero(np.tri(matrices.shape[1], k=-1))
    diagonals = np.einsum("kii->ik", matrices).real
    sine = plane_rotations(diagonals[p] - diagonals[q], matrices[:, p, q].T)[1]
    return float(np.abs(sine).max(initial=0))


def round_robin(n: int) -> Iterator[np.ndarray]:
    """Seat the indices in pairs (an odd one last), so that over the rounds every pair meets."""
    size = n + n % 2
    offsets = (np.arange(1, size // 2)[:, None] * [1, -1]).ravel()
    for turn in range(size - 1):
        yield np.concatenate([(turn + offsets) % (size - 1), [turn, size - 1]])[:n]


def rotated(W: np.ndarray, p: np.ndarray, q: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Turn each real row ``W[p]`` towards ``W[q]``. No row may be in two pairs."""
    W, cosine, sine = W.copy(), np.cos(angles)[:, None], np.sin(angles)[:, None]
    W[p], W[q] = cosine * W[p] + sine * W[q], cosine * W[q] - sine * W[p]
    return W


def _sweep(matrices: np.ndarray, W: np.ndarray) -> np.ndarray:
    """Rotate every pair of rows of W once, disjoint pairs together."""
    n = len(W)
    n_paired = n - n % 2
    # Row i of every W @ M_k. Rotating these is half the work of rotating W @ M_k @ Wᴴ.
    rows = (W.astype(matrices.dtype) @ matrices).swapaxes(0, 1).copy()
    seated = np.empty_like(rows)
    place = np.arange(n)
    for seats in round_robin(n):
        order = place[seats]
        place[seats] = np.arange(n)
        W = W[order]
        np.take(rows, order, axis=0, out=seated, mode="clip")
        pairs = W[:n_paired].reshape(-1, 2, n)
        pair_rows = seated[:n_paired].reshape(n // 2, -1, n)
        blocks = (pair_rows @ pairs.conj().mT.astype(rows.dtype)).reshape(n // 2, 2, -1, 2)
        blocks = blocks.astype(W.dtype)
        gaps = (blocks[:, 0, :, 0] - blocks[:, 1, :, 1]).real
        cosine, sine = plane_rotations(gaps, blocks[:, 0, :, 1])
        rotations = np.array([[cosine, sine], [-sine.conj(), cosine]]).transpose(2, 0, 1)
        pairs[:] = rotations @ pairs
        shape = (n // 2, 2, -1)
        rotations = rotations.astype(rows.dtype, order="C")
        np.matmul(rotations, pair_rows.reshape(shape), out=rows[:n_paired].reshape(shape))
        rows[n_paired:] = seated[n_paired:]
    return W


def _criterion(matrices: np.ndarray, W: np.ndarray) -> Point:
    """Evaluate minus the squared diagonals, which is the squared off-diagonals less a constant."""
    n = len(W)
    W = W.astype(matrices.dtype)
    adjoint = np.ascontiguousarray(W.conj().T)
    totals = np.zeros((3, n, n), np.result_type(W, float))

    def compute(chunk: np.ndarray) -> np.ndarray:
        D = W @ (chunk.reshape(-1, n) @ adjoint).reshape(chunk.shape)
        diagonals = np.einsum("kii->ik", D).real.astype(W.dtype)
        pull = (diagonals[:, None, :] @ D.swapaxes(0, 1))[:, 0]
        return np.array([pull, diagonals @ diagonals.T, np.einsum("kij,kij->ij", D, D.conj())])

    count = -(-len(matrices) // -(-matrices.size // BLOCK_VALUES))
    chunks = [matrices[first : first + count] for first in range(0, len(matrices), count)]
    for_each(compute, chunks, totals.__iadd__)
    pull, products, couplings = totals[0], totals[1].real, totals[2].real
    power = products.diagonal()
    gaps = power[:, None] + power - 2 * products
    gradient = (pull.conj().T - pull) / 2
    rounding = np.finfo(W.dtype).eps * power.sum()
    curvature = np.maximum(np.abs(gaps - 4 * couplings), gaps / 2 + 10 * rounding + 1e-24) / 2
    error = np.abs(gradient / curvature).max()
    return Point(-power.sum() / 4, 2 * rounding, gradient, lambda g: g / curvature, error)
