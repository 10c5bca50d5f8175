"""Cheap ways to get near a solution."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.samples import Array, Samples, adjoint, namespace, subtract
from .._core.whitening import White, mean_and_covariance

_FEW_SOURCES = 16


def coarse_size(n_channels: int, n_samples: int) -> int:
    """Return the number of rows to iterate on first: all, where a subset would not pay."""
    n_rows = max(3000, 200 * n_channels)
    return n_rows if n_samples >= 4 * n_rows else n_samples


def coarse_samples(white: Samples) -> Samples | None:
    """Return a white subset to iterate on first, or None."""
    if (n_rows := coarse_size(white.n_channels, len(white))) == len(white):
        return None
    subset = white.spread(n_rows).stored(white.precision)
    mean, covariance = mean_and_covariance(subset)
    eigenvalues, vectors = np.linalg.eigh(covariance)
    if eigenvalues[0] < 0.1:  # the subset missed a source that is rarely active
        return None
    # The symmetric whitener is close to the identity, so a rotation carries over unchanged.
    whitener = inverse_root(eigenvalues, vectors)
    return subset.map(subtract, mean[:, None]).project(whitener).stored(white.precision)


def fobi_axes(white: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues of E[|z|² z zᴴ], and its eigenvectors as rows, signed by the data.

    They depend on the sources alone, not on how those were mixed, and so does every later step.
    """
    weighted_covariance, skew = white.mean(radial_moments)
    eigenvalues, vectors = np.linalg.eigh(weighted_covariance)
    rows = vectors.T[::-1].conj()
    return eigenvalues[::-1], rows / unit_phases(rows @ skew)[:, None]


def fobi_rotation(white: Samples) -> np.ndarray:
    """Return the eigenvectors alone."""
    return fobi_axes(white)[1]


def warm_rotation(white: White, whitener: np.ndarray | None = None) -> np.ndarray | None:
    """Return the rotation nearest to an earlier fit, if any, to follow a further `whitener`."""
    if white.start is None:
        return None
    return polar(white.start if whitener is None else white.start @ np.linalg.inv(whitener))


def first_rotation(
    white: White,
    random_state: Any = None,
    coarse: Samples | None = None,
    approach: Callable[[Samples, np.ndarray], np.ndarray] | None = None,
) -> np.ndarray:
    """Return the rotation of an earlier fit, or else the one that the samples suggest.

    Given `coarse` samples, the latter comes from those, and ``approach(coarse, W)`` improves it.
    """
    if (W := warm_rotation(white)) is not None:
        return W
    W = starting_rotation(coarse or white.fast, random_state)
    return approach(coarse, W) if coarse and approach else W


def starting_rotation(white: Samples, random_state: Any = None) -> np.ndarray:
    """Return the FOBI rotation, turned at random if there is a `random_state` or many sources.

    Among many real sources, its last rows lead to spurious sub-Gaussian components.
    """
    rows = fobi_rotation(white)
    if random_state is None and len(rows) <= _FEW_SOURCES:
        return rows
    generator = np.random.default_rng(0 if random_state is None else random_state)
    return polar(generator.standard_normal(rows.shape)) @ rows


def polar(matrix: np.ndarray) -> np.ndarray:
    """Return the nearest matrix with orthonormal rows, for one matrix or a stack."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def inverse_root(eigenvalues: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return the symmetric whitener of a matrix, or of a stack, from what ``eigh`` gives."""
    return vectors / np.sqrt(eigenvalues)[..., None, :] @ vectors.conj().mT


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Scale each row to unit length, which on white data is unit variance."""
    lengths = np.sqrt(np.vecdot(matrix, matrix).real)[..., None]
    return matrix / np.where(lengths > 0, lengths, 1)


def worst_match(W: np.ndarray, other: np.ndarray) -> float:
    """Return the least correlation of an output of unit rows W with its nearest in `other`."""
    return float(np.abs(W @ other.T).max(axis=1).min())


def unit_phases(values: np.ndarray) -> np.ndarray:
    """Return the signs of real or complex values, with one for zero."""
    return np.sign(values) + (values == 0)


def radial_moments(block: Array) -> tuple[Array, Array]:
    """Sum |z|² z zᴴ and |z|² z, as a kernel for `Samples.sum`."""
    transposed = adjoint(block)
    energy = namespace(block).sum(block * transposed.T, axis=0)
    return (block * energy) @ transposed, block @ energy
