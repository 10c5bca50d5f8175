"""Updates of the unmixing rows in every frequency bin at once: IP, IP2 and ISS.

Each lowers ``sum_i w_i^H V_i w_i - 2 log|det W|`` with no step size. LAPACK spends far longer on
the call than on a matrix this small, so here the bins are the last axis and the algebra is
element-wise along it.
"""

import numpy as np

UPDATES = ("ip", "ip2", "iss")


def update_rows(unmixing: np.ndarray, covariances: np.ndarray, update: str) -> np.ndarray:
    """Return the (n_bins, n, m) unmixing after one sweep, given (n_bins, n, m, m) covariances.

    If n < m, the data must be white. What is orthogonal to the rows is then a stationary Gaussian
    background, and ``det(W W^H)`` stands for ``|det W|**2``.
    """
    rows = np.moveaxis(unmixing, 0, -1).astype(complex, order="C")
    n_rows, matrices = len(rows), np.moveaxis(covariances, 0, -1)
    if update == "iss":
        _steer(rows, matrices)
    elif update == "ip" or n_rows == 1:
        _project(rows, matrices, [[i] for i in range(n_rows)])
    else:
        pairs = [[i, (i + 1) % n_rows] for i in range(n_rows if n_rows > 2 else 1)]
        _project(rows, matrices, pairs)
    return np.moveaxis(rows, -1, 0)


def _solve_positive(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve positive definite (m, m, ...) systems for (m, k, ...), which needs no pivoting."""
    size = len(right)
    system = np.empty((size, size + right.shape[1], *right.shape[2:]), right.dtype)
    system[:, :size], system[:, size:] = matrix, right
    for i in range(size):
        system[i, i + 1 :] *= 1 / system[i, i].real
        system[i + 1 :, i + 1 :] -= system[i + 1 :, i, None] * system[i, i + 1 :]
    solution = system[:, size:]
    for i in range(size - 1, 0, -1):
        solution[:i] -= system[:i, i, None] * solution[i]
    return solution


def _project(rows: np.ndarray, matrices: np.ndarray, groups: list[list[int]]) -> None:
    """Minimise over each row or pair of rows in turn, with the others held."""
    size, _, n_bins = rows.shape
    conjugates = rows.conj()
    gram = _gram(rows)
    for group in groups:
        units = np.broadcast_to(
            np.eye(size, dtype=complex)[:, group, None], (size, len(group), n_bins)
        )
        # These columns of the pseudo-inverse, by way of the positive definite W W^H.
        columns = (conjugates[:, :, None] * _solve_positive(gram, units)[:, None]).sum(axis=0)
        spans = [_solve_positive(matrices[i], columns) for i in group]
        forms = [(columns.conj()[:, :, None] * span[:, None]).sum(axis=0) for span in spans]
        if len(group) == 1:
            conjugates[group] = spans[0][:, 0] * (1 / np.sqrt(forms[0][0, 0].real))
        else:
            conjugates[group] = [
                (span * weights).sum(axis=1)
                for span, weights in zip(spans, _pair_weights(*forms), strict=True)
            ]
        for i in group:
            rows[i] = conjugates[i].conj()
            gram[i] = (rows[i] * conjugates).sum(axis=1)
            gram[:, i] = gram[i].conj()


def _pair_weights(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve ``first h = value * second h`` in 2 x 2.

    The larger value's vector has unit norm in `first`, and the other in `second`.
    """
    # Whiten `second` by its Cholesky factor, and diagonalise what becomes of `first`.
    top = second[0, 0].real
    shear = second[0, 1] / top
    bottom = second[1, 1].real - (shear * second[1, 0]).real
    scales = 1 / np.sqrt([top, bottom])
    cross = first[0, 1] - shear * first[0, 0]
    upper = first[0, 0].real / top
    lower = (first[1, 1] - shear * first[1, 0] - shear.conj() * cross).real / bottom
    cross *= scales[0] * scales[1]
    size, half_gap = np.abs(cross), (upper - lower) / 2
    angle = np.arctan2(size, half_gap) / 2
    cos, sin = (
        np.cos(angle),
        np.sin(angle) * np.divide(cross, size, np.ones_like(cross), where=size > 0),
    )
    larger = (upper + lower) / 2 + np.hypot(size, half_gap)
    vectors = np.array([[cos, sin.conj()], [-sin, cos]]) * scales
    vectors[:, 0] -= shear * vectors[:, 1]
    return vectors[0] * (1 / np.sqrt(larger)), vectors[1]


def _gram(rows: np.ndarray) -> np.ndarray:
    conjugates = rows.conj()
    return np.stack([(row * conjugates).sum(axis=1) for row in rows])


def _steer(rows: np.ndarray, matrices: np.ndarray) -> None:
    """Take the best multiple of each row in turn from all the rows, and then of the background."""
    n_rows, size, _ = rows.shape
    matrices = np.ascontiguousarray(matrices)
    background = np.zeros_like(rows[:0])
    if n_rows < size:
        # The weakest axes, less their parts in the span of the rows.
        weights = _solve_positive(_gram(rows), rows[:, n_rows:]).conj()
        background = np.eye(size)[n_rows:, :, None] - (weights[:, :, None] * rows[:, None]).sum(0)
    for k, row in enumerate([*rows, *background]):
        pulls = (matrices * row.conj()).sum(axis=2)
        powers = (pulls * row).sum(axis=1).real + 1e-300
        steps = (pulls * rows).sum(axis=1) / powers
        if k < n_rows:
            steps[k] = 1 - 1 / np.sqrt(powers[k])
        rows -= steps[:, None] * row
