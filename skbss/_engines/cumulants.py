"""Fourth-order cumulant matrices of white data.

The cumulant tensor is a linear operator on Hermitian matrices. It is held in the coordinates of
their orthonormal basis: the entries on and above the diagonal, the latter times √2, and for
complex data then the imaginary parts of those above it.
"""

import numpy as np

from .._core.samples import Array, Samples, adjoint, namespace


def cumulant_matrices(white: Samples, n_eigenmatrices: int | None = None) -> np.ndarray:
    """Return the operator's image of that basis, or of its strongest eigenmatrices."""
    n = white.n_channels
    i, j = np.triu_indices(n)
    size = n * n if white.is_complex else len(i)
    is_square = np.pad(i == j, (0, size - len(i)))
    (operator,) = white.mean(fourth_moments, white.is_complex, row_size=size)
    scale = np.where(is_square, 1, np.sqrt(2))
    operator *= scale
    operator *= scale[:, None]

    # Subtract what Gaussian data would give: tr(M) I + M + P M̄ Pᴴ, where P = E[z zᵀ].
    operator -= np.outer(is_square, is_square)
    operator[np.diag_indices(size)] -= 1 if white.is_complex else 2
    if white.is_complex:
        pseudo = pseudo_covariance(white)
        turned = pseudo @ _from_coordinates(np.eye(size), n).conj() @ pseudo.conj()
        upper = turned[:, i, j]
        operator -= np.concatenate([upper.real, upper[:, i < j].imag], axis=1) * scale

    if n_eigenmatrices is not None:
        values, vectors = np.linalg.eigh(operator)
        strongest = np.argsort(-np.abs(values))[:n_eigenmatrices]
        operator = (vectors * values).T[strongest]
    return _from_coordinates(operator, n)


def pseudo_covariance(white: Samples) -> np.ndarray:
    """Return E[z zᵀ], without the conjugate."""
    return white.mean(pseudo_products)[0]


def pseudo_products(block: Array) -> tuple[Array]:
    """Sum z zᵀ, as a kernel for `Samples.sum`."""
    return (block @ block.T,)


def _from_coordinates(coordinates: np.ndarray, n: int) -> np.ndarray:
    i, j = np.triu_indices(n)
    place = np.empty((n, n), dtype=np.intp)
    place[i, j] = place[j, i] = np.arange(len(i))
    matrices = np.take(coordinates, place, axis=1)
    if coordinates.shape[1] > len(i):
        i, j = np.triu_indices(n, 1)
        matrices = matrices.astype(complex)
        matrices.imag[:, i, j] = coordinates[:, -len(i) :]
        matrices.imag[:, j, i] = -coordinates[:, -len(i) :]
    matrices *= np.where(np.eye(n), 1, np.sqrt(0.5))
    return matrices


def fourth_moments(block: Array, is_complex: bool) -> tuple[Array]:
    """Sum the outer products of `pair_products`, as a kernel for `Samples.sum`."""
    products = pair_products(block, is_complex)
    return (products @ products.T,)


def pair_products(block: Array, is_complex: bool = False) -> Array:
    """Return the entries of z zᴴ on and above the diagonal, as real rows."""
    xp = namespace(block)
    conjugate = adjoint(block).T
    rows = [block[i : i + 1, :] * conjugate[i:, :] for i in range(block.shape[0])]
    if is_complex:
        rows = [xp.real(row) for row in rows] + [xp.imag(row)[1:, :] for row in rows[:-1]]
    return xp.concat(rows)
