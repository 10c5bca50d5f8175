"""Carry the filters of an earlier fit over to a new recording."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..start import unit_rows
from .bins import WhiteBins
from .recording import Recording

_MIN_AGREEMENT = 0.7
_MIN_EIGENVALUE = 1e-6


def for_recording(filters: np.ndarray, recording: Recording) -> np.ndarray:
    """Make filters of the user's channels apply to those of `recording`, at no certain scale."""
    filters = filters.astype(complex) / (np.abs(filters).max() or 1)
    return filters @ (recording.expansion / np.abs(recording.expansion).max())


def in_nearest_bins(filters: np.ndarray, n_bins: int) -> np.ndarray:
    """Give each new bin the matrix of the nearest old one, which keeps the sources aligned."""
    return filters[np.linspace(0, len(filters) - 1, n_bins).round().astype(int)]


def carried_rows(filters: np.ndarray, bins: WhiteBins) -> np.ndarray:
    """Turn filters of the channels into unit rows for `bins`."""
    return unit_rows(in_nearest_bins(filters, bins.shape[0]) @ bins.colouring)


def mended(rows: np.ndarray, fresh: np.ndarray, bins: WhiteBins) -> np.ndarray:
    """Take the `fresh` unit rows in bins that disagree, as where a source was silent last time."""
    fresh = fresh[:, _match(rows, fresh, _loudness(bins))[0]]
    agrees = (np.abs(np.vecdot(rows, fresh)) ** 2).min(axis=1) > _MIN_AGREEMENT
    agrees &= np.linalg.eigvalsh(rows @ rows.conj().mT)[:, 0] > _MIN_EIGENVALUE
    return np.where(agrees[:, None, None], rows, fresh)


def with_background(rows: np.ndarray) -> np.ndarray:
    """Complete rows to a square unmixing with what is orthogonal to them."""
    return np.concatenate([rows, np.linalg.svd(rows)[2][:, rows.shape[1] :]], axis=1)


def still_separates(rows: np.ndarray, fresh: np.ndarray, bins: WhiteBins) -> bool:
    """Say whether each output is, in most of the sound, one of those of a quick fresh separation.

    Iterating would mend any bin, but leave the bins in different orders.
    """
    return bool(_match(rows, fresh, _loudness(bins))[1].min() > _MIN_AGREEMENT)


def keeping_places(old: np.ndarray, new: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return, for each of the old filters' outputs, the new one that is most like it."""
    values, vectors = np.linalg.eigh(covariance)
    values = values.clip(0)
    colouring = vectors * np.sqrt(values)[:, None]
    old = in_nearest_bins(old, len(new))
    return _match(old @ colouring, new @ colouring, np.sqrt(values.sum(axis=1)) + 1e-300)[0]


def _loudness(bins: WhiteBins) -> np.ndarray:
    return np.linalg.norm(bins.colouring, axis=(1, 2))


def _match(old: np.ndarray, new: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair rows for white data by their outputs' mean coherence. Return the order and those."""
    coherences = np.average(np.abs(unit_rows(old) @ unit_rows(new).conj().mT) ** 2, 0, weights)
    places, order = linear_sum_assignment(coherences, maximize=True)
    return order, coherences[places, order]
