"""Short-time spectra as planes of (n_frames, n_frequencies), and local means over them."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from ...transforms import STFT


class Planes:
    """The half-overlapping sine-window STFT, scaled so that white noise keeps its variance."""

    def __init__(self, frame_length: int) -> None:
        self.stft = STFT(frame_length, frame_length // 2, "sine")
        self._gain = float(np.linalg.norm(self.stft.taper))

    def forward(self, signals: np.ndarray) -> np.ndarray:
        """Turn (n_signals, n_samples) into (n_signals, n_frames, n_frequencies)."""
        return np.ascontiguousarray(np.moveaxis(self.stft.forward(signals.T / self._gain), 0, -1))

    def inverse(self, spectra: np.ndarray, n_samples: int) -> np.ndarray:
        """Undo `forward`."""
        return self.stft.inverse(np.moveaxis(spectra, -1, 0), n_samples).T * self._gain


def smooth(planes: np.ndarray, in_time: float, in_frequency: float) -> np.ndarray:
    """Average 3 × 3 points, with these weights for the neighbours beside 1 for the centre."""
    flat = planes.reshape(*planes.shape[:-2], -1) * (1 / (1 + 2 * in_time) / (1 + 2 * in_frequency))
    for step, weight in (planes.shape[-1], in_time), (1, in_frequency):
        share = flat * weight
        if step == 1:  # The highest bin of a frame is no neighbour of the next frame's lowest.
            share.reshape(planes.shape)[..., [0, -1]] = 0
        flat[..., step:] += share[..., :-step]
        flat[..., :-step] += share[..., step:]
    return flat.reshape(planes.shape)


def local_covariances(spectra: np.ndarray) -> np.ndarray:
    """Return the real part of ``x xᴴ`` around each point, in an upper triangle of planes."""
    parts = [np.ascontiguousarray(part) for part in (spectra.real, spectra.imag)]
    matrices = np.zeros((len(spectra), *spectra.shape), parts[0].dtype)
    for i, j in zip(*np.triu_indices(len(spectra)), strict=True):
        matrices[i, j] = smooth(parts[0][i] * parts[0][j] + parts[1][i] * parts[1][j], 0.3, 0.5)
    return matrices


@lru_cache(maxsize=64)
def coarse_grid(
    n_points: int, first: float, step: float, n_nodes: int
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the matrices that average points on to nodes, and interpolate the nodes back.

    The nodes stand at 0, 1, 2... and the points at ``first + step * i``.
    """
    places = np.clip(first + step * np.arange(n_points), 0, n_nodes - 1)
    below = places.astype(int)
    nodes = np.column_stack([below, np.minimum(below + 1, n_nodes - 1)]).ravel()
    weights = np.column_stack([1 - (places - below), places - below]).ravel()
    shares = weights / np.maximum(np.bincount(nodes, weights), 1e-9)[nodes]
    pooling, spreading = (
        sparse.csr_array(
            (values.astype(np.float32), nodes, np.arange(0, len(nodes) + 1, 2)), (n_points, n_nodes)
        )
        for values in (shares, weights)
    )
    return pooling.T.tocsr(), spreading
