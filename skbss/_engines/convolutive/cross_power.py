"""Minimise the outputs' cross-powers in several blocks of time at once.

With the other rows and the weights held, the cost is a quadratic form in one row of the unmixing.
So each row in turn moves to its exact minimum under the method's constraint, with no step size.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._core.progress import report_step
from ..._core.samples import adjoint
from ...transforms._stft import STFT
from .filtering import bin_powers, loaded
from .frames import for_each_piece
from .recording import Recording

_BLOCK_FRAMES = 16
_MIN_BLOCKS, _MAX_BLOCKS = 16, 64
_MAX_VALUES = 2**25
_PAUSE = 1e-2  # a block's weight stops growing at this share of the mean power
_MOST_COHERENCE = 0.5
_LEAST_CONTRAST, _FAIR_CONTRAST = 1.5, 4.25
_COHERENT = 0.05  # squared, over the whole recording

RowUpdate = Callable[[int, np.ndarray, np.ndarray], np.ndarray]
"""``update(i, form, unmixing)`` returns the column ``w`` that makes ``w^H form w`` small."""


class Minimum(NamedTuple):
    """Where the iteration ended."""

    unmixing: np.ndarray
    n_iter: int
    converged: bool


def block_covariances(recording: Recording, stft: STFT, n_blocks: int | None) -> np.ndarray:
    """Return (n_frequencies, n_blocks, m, m), scaled so that each bin's mean trace is one.

    By default the blocks are short, and a long recording gives a selection of them.
    """
    starts = recording.frame_starts(stft)
    size = min(_BLOCK_FRAMES, len(starts) / _MIN_BLOCKS)
    if n_blocks is not None:
        size = len(starts) / n_blocks
    rows_per_frame = recording.audible_share * len(recording.samples) / len(starts)
    edges = recording.samples.window_edges(max(size, 1) * rows_per_frame)
    centres = starts + stft.frame_length // 2
    labels = np.unique(np.searchsorted(edges, centres, "right"), return_inverse=True)[1]
    if n_blocks is None:
        affordable = _MAX_VALUES // (stft.n_frequencies * recording.n_channels**2)
        stride = labels[-1] // np.clip(affordable, 2 * _MIN_BLOCKS, _MAX_BLOCKS) + 1
        starts, labels = starts[labels % stride == 0], labels[labels % stride == 0] // stride
    counts, m = np.bincount(labels), recording.n_channels
    blocks = np.zeros((stft.n_frequencies, len(counts), m, m), np.complex128)

    def compute(spectra: np.ndarray, frames: slice) -> tuple[np.ndarray, np.ndarray]:
        present, firsts = np.unique(labels[frames], return_index=True)
        sums = [each @ adjoint(each) for each in np.split(spectra, firsts[1:], axis=2)]
        return present, np.stack(sums, axis=1) / counts[present, None, None]

    def add(result: tuple[np.ndarray, np.ndarray]) -> None:
        blocks[:, result[0]] += result[1]

    for_each_piece(recording.samples, stft, starts, compute, add)
    blocks = loaded(blocks, 1e-12)
    blocks *= 1 / bin_powers(blocks).mean(axis=1)[:, None, None, None]
    return blocks


def minimise(
    blocks: np.ndarray,
    unmixing: np.ndarray,
    update: RowUpdate,
    normalize: bool,
    max_iter: int,
    tol: float,
) -> Minimum:
    """Update the rows in turn, until a sweep changes the cost by a share below `tol`."""
    unmixing, n_sources = unmixing.copy(), unmixing.shape[1]
    if n_sources == 1:
        return Minimum(unmixing, 1, True)
    responses = np.stack([_response(blocks, unmixing[:, i]) for i in range(n_sources)], axis=1)
    by_bin = np.linalg.norm(blocks.reshape(len(blocks), -1), axis=1) / np.sqrt(blocks.shape[1])
    cost = np.inf
    for n_iter in range(1, max_iter + 1):
        previous, cost = cost, 0.0
        for i in range(n_sources):
            others = np.arange(n_sources) != i
            if normalize:
                powers = _with_pauses((responses @ unmixing[..., None])[..., 0].real)
                weights = 1 / np.sqrt(powers[:, others] * powers[:, i, None])
            else:
                weights = 1 / by_bin[:, None, None]
            terms = responses[:, others] * weights[..., None]
            terms = terms.reshape(len(blocks), -1, blocks.shape[2])
            form = terms.mT @ terms.conj() / blocks.shape[1]
            cost += float(np.vecdot(unmixing[:, i, None], unmixing[:, i, None] @ form).real.mean())
            unmixing[:, i] = update(i, form, unmixing)[..., 0].conj()
            responses[:, i] = _response(blocks, unmixing[:, i])
        change = abs(1 - cost / previous) if previous > 1e-20 else 0.0
        report_step(change)
        if change < tol:
            return Minimum(unmixing, n_iter, True)
    return Minimum(unmixing, max_iter, False)


def _response(blocks: np.ndarray, row: np.ndarray) -> np.ndarray:
    """Return the channels' cross-power with one output, as (n_frequencies, n_blocks, m)."""
    stacked = blocks.reshape(len(blocks), -1, blocks.shape[3])
    return (stacked @ row.conj()[..., None]).reshape(blocks.shape[:3])


def _with_pauses(powers: np.ndarray) -> np.ndarray:
    return np.abs(powers) + _PAUSE * np.abs(powers).mean(axis=-1, keepdims=True) + 1e-30


def pulled_apart(unmixing: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Partly decorrelate the outputs in the bins where they are coherent, and only there.

    Where the array cannot resolve the sources the rows are all but parallel, and projection back
    would turn them into loud signals that cancel each other.
    """
    coherences, sizes = _coherences(unmixing, covariance)
    variances, axes = np.linalg.eigh(coherences)
    gains = np.sqrt(np.maximum((1 - _MOST_COHERENCE) / np.maximum(variances, 1e-12), 1))
    return sizes * (axes * gains[:, None] @ adjoint(axes)) @ (unmixing / sizes)


def _coherences(unmixing: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the outputs' correlation matrices, and their deviations as columns."""
    outputs = unmixing @ loaded(covariance, 1e-12) @ adjoint(unmixing)
    sizes = np.sqrt(np.abs(np.einsum("fii->fi", outputs)) + 1e-300)[..., None]
    return outputs / sizes / sizes.mT, sizes


def _contrasts(blocks: np.ndarray, unmixing: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return how much more each pair's power ratio varies over the blocks than its cross-power.

    It is near one if the two sources are steady or rise and fall together, or are still mixed.
    """
    outputs = unmixing[:, None] @ blocks @ adjoint(unmixing)[:, None]
    powers = np.abs(np.einsum("fkii->fki", outputs)) + 1e-300
    typical = np.exp(np.log(_with_pauses(powers.mT)).mean(axis=2))[:, None]
    powers, outputs = powers / typical, outputs / np.sqrt(typical[..., None] * typical[:, :, None])
    totals = powers[..., None] + powers[:, :, None]
    balance = ((powers[..., None] - powers[:, :, None]) / totals).var(axis=1)
    coherence = 2 * np.mean(np.abs(outputs / totals) ** 2, axis=1)
    return np.tensordot(weights, balance, 1) / (np.tensordot(weights, coherence, 1) + 1e-300)


def unresolved_rows(blocks: np.ndarray, unmixing: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return the outputs that have no contrast with another, or little and a coherence with it."""
    powers = bin_powers(covariance)
    contrast = _contrasts(blocks, pulled_apart(unmixing, covariance), np.sqrt(powers))
    coherences = np.abs(_coherences(unmixing, covariance)[0]) ** 2
    is_coherent = np.average(coherences, axis=0, weights=powers**0.75 + 1e-300) > _COHERENT
    is_low = contrast < np.where(is_coherent, _FAIR_CONTRAST, _LEAST_CONTRAST)
    np.fill_diagonal(is_low, False)
    return np.flatnonzero(is_low.any(axis=1))
