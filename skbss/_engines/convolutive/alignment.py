"""Put the outputs of all frequency bins in the same order.

Every rule scores each output of a bin against a reference for each source, and solves the
assignment. An order is an (n_bins, n_sources) array that names the output of each source.
"""

from functools import cache
from itertools import pairwise, permutations

import numpy as np
from scipy import fft
from scipy.optimize import linear_sum_assignment

from .bands import band_affinities, band_edges, log_distances, standardised

ALIGNMENTS = ("envelope", "continuity", "direction")
_MAX_ENUMERATED = 5  # sources, up to which trying all orders is quickest
# A neighbourhood runs from its band's frequencies over this ratio to the same times it.
_WIDE, _NARROW = (np.inf,) * 5 + (4, 2, 2), (1.4, 1.1, 1.1, 1.0, 1.0)
_ROOT = 0.2  # of a sum of affinities, which brings it back to about a correlation
_MAX_CHANNELS = 8  # whose delays are fitted
_CONTINUITY_BINS = 8
_DELAY_STEPS = 8  # per sample


def align(outputs: np.ndarray, mixing: np.ndarray, rule: str = "envelope") -> np.ndarray:
    """Order (n_bins, n_sources, n_frames) outputs, given (n_bins, n_channels, n_sources) mixing."""
    if outputs.shape[1] == 1:
        return _as_they_are(outputs)
    if rule == "continuity":
        return _by_continuity(mixing)
    if rule == "direction":
        return by_direction(outputs, mixing, _by_continuity(mixing))
    outputs = _at_true_levels(outputs, mixing)
    shares = _power_shares(outputs)
    order = _by_neighbours(shares, _as_they_are(outputs), _WIDE + _NARROW)
    order = reorder(order, join_bands(reorder(outputs, order)))
    return _by_neighbours(shares, order, _NARROW[-2:])


def _at_true_levels(outputs: np.ndarray, mixing: np.ndarray) -> np.ndarray:
    return outputs * np.linalg.norm(mixing, axis=1)[..., None].astype(np.float32)


def _as_they_are(outputs: np.ndarray) -> np.ndarray:
    return np.tile(np.arange(outputs.shape[1]), (len(outputs), 1))


def reorder(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Apply each bin's order to the second axis."""
    return values[np.arange(len(values))[:, None], order]


def best_orders(scores: np.ndarray) -> np.ndarray:
    """Give each row of (n, size, size) scores its own column, for the highest sum."""
    size = scores.shape[-1]
    if size > _MAX_ENUMERATED:
        return np.array([linear_sum_assignment(each, maximize=True)[1] for each in scores])
    orders, indicators = _all_orders(size)
    return orders[(scores.reshape(len(scores), -1) @ indicators).argmax(axis=1)]


@cache
def _all_orders(size: int) -> tuple[np.ndarray, np.ndarray]:
    orders = np.array(list(permutations(range(size))))
    return orders, np.eye(size, dtype=np.float32)[orders].reshape(len(orders), -1).T


def _power_shares(outputs: np.ndarray) -> np.ndarray:
    """Return each output's share of its bin's power over time, ready for correlation."""
    powers = np.abs(outputs) ** 2
    powers /= powers.sum(axis=1, keepdims=True) + 1e-30
    return standardised(powers)


def _by_neighbours(
    shares: np.ndarray, order: np.ndarray, ratios: tuple[float, ...], prior: np.ndarray | float = 0
) -> np.ndarray:
    """Correlate each bin with the sum of the others in a neighbourhood, once for each ratio."""
    n_bins, n_sources, n_frames = shares.shape
    edges = band_edges(n_bins, 3)
    bands = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    members = (bands == np.arange(len(edges) - 1)[:, None]).astype(np.float32)
    distances = log_distances(edges[:-1] + edges[1:])
    adjacent = np.triu(np.tri(len(members), k=1, dtype=bool), -1)
    own = np.vecdot(shares[:, :, None], shares[:, None])
    totals = members @ reorder(shares, order).reshape(n_bins, -1)
    scores, rows = np.empty_like(own), shares.reshape(-1, n_frames)
    spans = [slice(low, high) for low, high in pairwise((n_sources * edges).tolist())]
    pieces = [(rows[span], scores.reshape(-1, n_sources)[span]) for span in spans]
    for ratio in ratios:
        near = (adjacent | (distances <= np.log(ratio))).astype(np.float32)
        references = (near @ totals).reshape(-1, n_sources, n_frames)
        for reference, (series, out) in zip(references.mT, pieces, strict=True):
            np.dot(series, reference, out=out)
        sizes = np.sqrt(np.vecdot(references, references))[bands, :, None] + 1e-15
        before, order = order, best_orders((scores.mT - reorder(own, order)) / sizes + prior)
        moved = np.flatnonzero((order != before).any(axis=1))
        changes = shares[moved[:, None], order[moved]] - shares[moved[:, None], before[moved]]
        totals += members[:, moved] @ changes.reshape(len(moved), n_sources * n_frames)
    return order


def join_bands(outputs: np.ndarray) -> np.ndarray:
    """Order whole bands, each of which is already consistent within itself.

    Moving one bin at a time cannot mend a swapped band. So the two clusters of bands whose
    relative order is clearest are joined, until one is left.
    """
    n_bins, n_sources, _ = outputs.shape
    if n_sources == 1:
        return _as_they_are(outputs)
    edges, affinities = band_affinities(outputs)
    n_bands = len(edges)
    order = np.tile(np.arange(n_sources), (n_bands, 1))
    clusters, sizes = np.arange(n_bands), np.ones(n_bands, np.float32)
    margins = _margins(affinities.reshape(-1, n_sources, n_sources) ** _ROOT)
    margins = margins.reshape(n_bands, n_bands)
    np.fill_diagonal(margins, -np.inf)
    for _ in range(n_bands - 1):
        kept, joined = divmod(int(margins.argmax()), n_bands)
        relative = best_orders(affinities[kept, joined][None] ** _ROOT)[0]
        members = clusters == joined
        order[members], clusters[members] = order[members][:, relative], kept
        affinities[kept] += affinities[joined][:, relative]
        affinities[:, kept] = affinities[kept].mT
        sizes[kept] += sizes[joined]
        margins[joined] = margins[:, joined] = -np.inf
        others = np.flatnonzero(margins[kept] > -np.inf)
        if len(others):
            pooled = affinities[kept, others] / np.sqrt(sizes[kept] * sizes[others])[:, None, None]
            margins[kept, others] = margins[others, kept] = _margins(pooled**_ROOT)
    return np.repeat(order, np.diff(edges, append=n_bins), axis=0)


def _margins(scores: np.ndarray) -> np.ndarray:
    """Return the lead of the best order over the next, or over any exchange of two outputs."""
    size = scores.shape[-1]
    if size <= _MAX_ENUMERATED:
        sums = np.sort(scores.reshape(len(scores), -1) @ _all_orders(size)[1])
        return sums[:, -1] - sums[:, -2]
    ordered = reorder(scores.mT, best_orders(scores))
    losses = np.einsum("nii->ni", ordered)[..., None] - ordered
    return (losses + losses.mT)[:, ~np.eye(size, dtype=bool)].min(axis=1)


def _by_continuity(mixing: np.ndarray) -> np.ndarray:
    """Go up in frequency, and match each bin's mixing columns to those of the last few."""
    columns = mixing.mT / (np.linalg.norm(mixing, axis=1)[..., None] + 1e-300)
    order = _as_they_are(columns)
    for index in range(1, len(columns)):
        recent = columns[max(index - _CONTINUITY_BINS, 0) : index]
        scores = (np.abs(recent @ columns[index].conj().T) ** 2).sum(axis=0)
        order[index] = linear_sum_assignment(scores, maximize=True)[1]
        columns[index] = columns[index, order[index]]
    return order


def by_direction(
    outputs: np.ndarray, mixing: np.ndarray, order: np.ndarray | None = None
) -> np.ndarray:
    """Fit each source's delays between microphones, and match the columns' phases to them.

    The first delays come from `order`. Where echoes blur the phases, the envelopes decide.
    """
    order, scores, misfit = _fit_delays(mixing, _as_they_are(outputs) if order is None else order)
    shares = _power_shares(_at_true_levels(outputs, mixing))
    return _by_neighbours(shares, order, (2, 2, *_NARROW), 0.03 * scores / (misfit + 1e-3))


def delay_misfit(mixing: np.ndarray) -> float:
    """Return ``1 - cos`` between a typical bin's phases and those of pure delays."""
    return _fit_delays(mixing, _by_continuity(mixing))[2]


def _fit_delays(mixing: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the order, the scores of all columns against all sources' delays, and the misfit."""
    mixing = mixing[:, :_MAX_CHANNELS]
    n_bins, n_channels, _ = mixing.shape
    first, second = np.triu_indices(n_channels, 1)
    phases = np.sign(mixing[:, first] * mixing[:, second].conj()).mT.astype(np.complex64)
    length = 2 * _DELAY_STEPS * n_bins
    ramp = -2j * np.pi * np.arange(n_bins)[:, None, None] / length
    for _ in range(4):
        delays = fft.irfft(reorder(phases, order), length, axis=0).argmax(axis=0)
        scores = (np.exp(ramp * delays) @ phases.conj().mT).real / len(first)
        order = best_orders(scores)
    misfit = 1 - np.einsum("nii->n", reorder(scores.mT, order)) / order.shape[1]
    return order, scores, np.median(misfit)
