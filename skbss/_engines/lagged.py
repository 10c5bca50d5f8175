"""Lagged covariance matrices."""

from typing import Any

import numpy as np

from .._core.samples import Array, Samples, adjoint, namespace
from .jacobi import hermitian_parts


def default_lags(white: Samples, most: int) -> np.ndarray:
    """Return the lags 1 to `most`, or fewer where short data would make them mostly noise."""
    lengths = white.run_lengths
    typical = lengths @ lengths / len(white)
    return np.arange(1, int(np.ceil(min(most, typical / 3, len(white) / 50))) + 1)


def check_lag(white: Samples, lag: int) -> int:
    """Return `lag` if some run is longer than it."""
    if lag >= (longest := white.run_lengths.max()):
        raise ValueError(
            f"A lag of {lag} is too long: the longest stretch of X within one of the segments and "
            f"between masked rows has {longest} sample{'s' * int(longest > 1)}."
        )
    return lag


def count_products(white: Samples, lags: np.ndarray) -> np.ndarray:
    """Return how many pairs of rows lie each lag apart within a run."""
    lengths, multiplicity = np.unique(white.run_lengths, return_counts=True)
    return np.maximum(lengths - lags[:, None], 0) @ multiplicity


def lagged_covariances(white: Samples, lags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the symmetrised mean of z(t) z(t − lag)ᴴ for each lag, and its count of products.

    Complex data gives two Hermitian matrices a lag, in turn, whose diagonals are the real and the
    imaginary part of the autocorrelations.
    """
    longest = check_lag(white, int(lags.max()))
    counts = count_products(white, lags)
    (sums,) = white.sum(lagged_sums, tuple(lags.tolist()), overlap=longest)
    return hermitian_parts(sums / counts[:, None, None]), counts


def lagged_sums(block: Array, age: Array, lags: tuple[int, ...]) -> tuple[Array]:
    """Sum z(t) z(t − lag)ᴴ for each lag, as a kernel for `Samples.sum`."""
    xp = namespace(block)
    end, length, youngest = block.shape[1], age.shape[0], int(xp.min(age))
    now, past = block[:, end - length :], adjoint(block)
    sums: list[Any] = []
    for lag in lags:
        valid = now if lag <= youngest else now * xp.astype(age >= lag, block.dtype)
        sums.append(valid @ past[end - length - lag : end - lag, :])
    return (xp.stack(sums),)
