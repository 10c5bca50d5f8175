"""Filters in the frequency domain: their application to long signals, and their algebra."""

from collections.abc import Callable

import numpy as np

from ..._core.samples import BLOCK_VALUES, Samples
from ..._core.threads import for_each
from ...transforms._stft import STFT

_MIN_PIECE = 48  # hops; the frames at each end of a piece are transformed twice


def filter_runs(
    samples: Samples,
    stft: STFT,
    change: Callable[[np.ndarray], np.ndarray],
    out: np.ndarray,
) -> np.ndarray:
    """Fill `out` with the signals whose spectra are ``change(spectra)``, a piece at a time.

    Each run is filtered as if silence surrounded it.
    """
    hop = stft.hop_length
    size = hop * max(BLOCK_VALUES // (stft.frame_length * out[0].size), _MIN_PIECE)
    margin = hop * -(-stft.frame_length // hop)  # whole hops keep the frames in place

    def compute(piece: tuple[int, int, int]) -> None:
        run_start, start, run_stop = piece
        stop = min(start + size, run_stop)
        first = max(start - margin, run_start)
        block = samples.to_numpy(first, min(stop + margin, run_stop))
        spectra = change(stft.forward(block.T, start=start - first, stop=stop - first))
        out[start:stop] = stft.inverse(spectra, stop - first, start=start - first)

    stops = np.cumsum(samples.run_lengths).tolist()
    pieces = [
        (run_start, start, run_stop)
        for run_start, run_stop in zip([0, *stops], stops, strict=False)
        for start in range(run_start, run_stop, size)
    ]
    for_each(compute, pieces, lambda _: None)
    return out


def bin_powers(covariance: np.ndarray) -> np.ndarray:
    """Return the trace of each matrix."""
    return np.einsum("...ii->...", covariance).real


def loaded(covariance: np.ndarray, share: float) -> np.ndarray:
    """Add `share` of the mean power to the diagonal, and a little more in empty bins."""
    power, result = bin_powers(covariance) / covariance.shape[-1], covariance.astype(complex)
    np.einsum("...ii->...i", result)[:] += (share * power + 1e-20 * power.mean() + 1e-300)[
        ..., None
    ]
    return result


def output_powers(unmixing: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return the power of each output in each bin."""
    return np.vecdot(unmixing, unmixing @ covariance).real


def least_squares_mixing(unmixing: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Regress the channels on all outputs, in each bin. For square filters it is the inverse."""
    n_sources, n_channels = unmixing.shape[1:]
    if n_sources == n_channels:
        return _pseudo_inverse(unmixing)
    root = np.linalg.cholesky(loaded(covariance, 1e-13))
    return root @ _pseudo_inverse(unmixing @ root)


def _pseudo_inverse(matrices: np.ndarray) -> np.ndarray:
    """Invert whatever the scale of the rows, and spare well-conditioned squares the SVD."""
    sizes = np.linalg.norm(matrices, axis=2, keepdims=True)
    sizes[sizes == 0] = 1
    matrices = matrices / sizes
    inverses = np.empty(matrices.mT.shape, matrices.dtype)
    regular = np.zeros(len(matrices), bool)
    if matrices.shape[1] == matrices.shape[2]:
        regular = np.abs(np.linalg.det(matrices)) > 1e-8
        inverses[regular] = np.linalg.inv(matrices[regular])
    inverses[~regular] = np.linalg.pinv(matrices[~regular], rcond=1e-12)
    return inverses / sizes.mT


def project_back(
    unmixing: np.ndarray, mixing: np.ndarray, reference: int
) -> tuple[np.ndarray, np.ndarray]:
    """Scale each output to its share of one channel. Each source's images stay as they were."""
    gains = mixing[:, reference]
    # A source that this microphone does not hear must still reach the others.
    floor = 1e-9 * np.abs(gains).max(axis=1, keepdims=True)
    gains = np.where(np.abs(gains) > floor, gains, floor)
    mixing = mixing / np.where(gains == 0, 1, gains)[:, None]
    mixing[:, reference] = 1
    return gains[..., None] * unmixing, mixing


def shares_of_power(
    unmixing: np.ndarray, mixing: np.ndarray, covariance: np.ndarray
) -> tuple[float, float]:
    """Return the share that the outputs' images leave out, and the weakest output's."""
    total = bin_powers(covariance).sum() + 1e-300
    kept = np.vdot(mixing.conj().mT, unmixing @ covariance).real
    powers = output_powers(unmixing, covariance).sum(axis=0)
    return 1 - kept / total, powers.min() / total
