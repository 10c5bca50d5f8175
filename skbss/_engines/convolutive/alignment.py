"""Put the outputs of all frequency bins in the same order.

Every rule scores each output of a bin against a reference for each source, and solves the
assignment. An order is an (n_bins, n_sources) array that names the output of each source.
"""

from functools import cache
from itertools import pairwise, permutations

import numpy as np
from scipy import fft
from scipy.optimize import linear_sum_assignment

ALIGNMENTS = ("envelope", "continuity", "direction")
_MAX_ENUMERATED = 5  # sources, up to which trying all orders is quickest
_GROUP = 8  # bins, which together resolve an eighth of a frame in time
# A neighbourhood runs from its band's frequencies over this ratio to the same times it.
_WIDE, _NARROW = (np.inf,) * 5 + (4, 2, 2), (1.4, 1.1, 1.1, 1.0, 1.0)
_MAX_CHANNELS = 8  # that are compared between bands
_CONTINUITY_BINS = 8
_DELAY_STEPS = 8  # per sample


def align(outputs: np.ndarray, mixing: np.ndarray, rule: str = "envelope") -> np.ndarray:
    """Order (n_bins, n_sources, n_frames) outputs, given (n_bins, n_channels, n_sources) mixing."""
    n_bins, n_sources, _ = outputs.shape
    order = np.tile(np.arange(n_sources), (n_bins, 1))
    if n_sources == 1:
        return order
    if rule == "continuity":
        return _by_continuity(mixing)
    outputs = outputs * np.linalg.norm(mixing, axis=1)[..., None].astype(np.float32)
    shares = _power_shares(outputs)
    if rule == "direction":
        order, evidence = _by_direction(mixing, _by_continuity(mixing))
        return _by_neighbours(shares, order, (2, 2, *_NARROW), evidence)
    order = _by_neighbours(shares, order, _WIDE + _NARROW)
    if n_bins < 2 * _GROUP:
        return order
    columns = mixing[:, :_MAX_CHANNELS].mT.astype(np.complex64)
    order = reorder(order, _join_bands(*(reorder(x, order) for x in (outputs, shares, columns))))
    return _by_neighbours(shares, order, _NARROW[-2:])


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


def standardised(series: np.ndarray) -> np.ndarray:
    """Centre and scale along the last axis, so that inner products are correlations."""
    series = series - series.mean(axis=-1, keepdims=True)
    series /= np.sqrt(np.vecdot(series, series))[..., None] + 1e-15
    return series


def _band_edges(count: int, ratio: float, min_width: int) -> np.ndarray:
    edges = [0]
    while edges[-1] < count:
        edges.append(min(max(edges[-1] + min_width, int(edges[-1] * ratio)), count))
    return np.array(edges)


def _log_distances(frequencies: np.ndarray) -> np.ndarray:
    return np.abs(np.log(frequencies[:, None] / frequencies))


def _by_neighbours(
    shares: np.ndarray, order: np.ndarray, ratios: tuple[float, ...], prior: np.ndarray | float = 0
) -> np.ndarray:
    """Correlate each bin with the sum of the others in a neighbourhood, once for each ratio."""
    n_bins, n_sources, n_frames = shares.shape
    edges = _band_edges(n_bins, 1.04, 3)
    bands = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
    members = (bands == np.arange(len(edges) - 1)[:, None]).astype(np.float32)
    distances = _log_distances(edges[:-1] + edges[1:])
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


def _join_bands(outputs: np.ndarray, shares: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Order whole bands, each of which is already consistent within itself.

    Moving one bin at a time cannot mend a swapped band, and long frames are so few that distant
    bands of different talkers correlate by chance. An inverse FFT across a few bins gives back the
    syllables within each frame. The mixing `columns` of nearby bands have a smaller say.
    """
    n_bins, n_sources, n_frames = outputs.shape
    n_groups = n_bins // _GROUP
    groups = outputs[: n_groups * _GROUP].reshape(n_groups, _GROUP, -1)
    middle = fft.ifft(np.eye(_GROUP, dtype=np.complex64))[_GROUP // 4 : -_GROUP // 4]
    edges = _band_edges(n_groups, 1.07, 1)[:-1]
    powers = np.add.reduceat(np.abs(middle @ groups) ** 2, edges)
    powers = powers.reshape(len(edges), -1, n_sources, n_frames).swapaxes(1, 2)
    powers = powers.reshape(len(edges), n_sources, -1)
    levels = np.log(powers + 3e-3 * powers.mean(axis=2, keepdims=True) + 1e-30)
    edges *= _GROUP
    distances = _log_distances(edges + _GROUP)[..., None, None]
    affinities = _affinities(standardised(levels))
    affinities += 0.3 * _affinities(standardised(np.add.reduceat(shares, edges)))
    affinities /= 1 + distances
    sizes = np.sqrt(np.vecdot(outputs, outputs).real) + 1e-30
    affinities += 0.12 * np.exp(-distances / 0.3) * _affinities(_places(columns, sizes, edges))
    return np.repeat(_agglomerate(affinities), np.diff(edges, append=n_bins), axis=0)


def _places(columns: np.ndarray, sizes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Average what sets each mixing column apart over a band. Where echoes scatter it, it fades."""
    columns = columns / (np.linalg.norm(columns, axis=2, keepdims=True) + 1e-30)
    places = np.multiply(columns[..., None], columns[:, :, None].conj(), order="C")
    places = places.reshape(*sizes.shape, -1).view(np.float32)
    places -= places.mean(axis=1, keepdims=True)
    places /= np.sqrt(np.vecdot(places, places).mean(axis=1))[:, None, None] + 1e-6
    sizes = sizes[..., None]
    return np.add.reduceat(sizes * places, edges) / np.add.reduceat(sizes, edges)


def _affinities(series: np.ndarray) -> np.ndarray:
    """Compare all bands and outputs. One high correlation outweighs many slight ones."""
    n_bands, n_sources, _ = series.shape
    series = series.reshape(n_bands * n_sources, -1)
    affinities = np.square(np.square((series @ series.T).clip(0, 1)))
    return affinities.reshape(n_bands, n_sources, n_bands, n_sources).swapaxes(1, 2)


def _agglomerate(affinities: np.ndarray) -> np.ndarray:
    """Keep joining the two clusters of bands whose relative order is clearest."""
    n_bands, _, n_sources, _ = affinities.shape
    order = np.tile(np.arange(n_sources), (n_bands, 1))
    clusters, sizes = np.arange(n_bands), np.ones(n_bands)
    margins = _margins(affinities.reshape(-1, n_sources, n_sources)).reshape(n_bands, n_bands)
    np.fill_diagonal(margins, -np.inf)
    for _ in range(n_bands - 1):
        kept, joined = divmod(int(margins.argmax()), n_bands)
        relative = best_orders(affinities[kept, joined][None])[0]
        members = clusters == joined
        order[members], clusters[members] = order[members][:, relative], kept
        affinities[kept] += affinities[joined][:, relative]
        affinities[:, kept] = affinities[kept].mT
        sizes[kept] += sizes[joined]
        margins[joined] = margins[:, joined] = -np.inf
        others = np.flatnonzero(margins[kept] > -np.inf)
        if len(others):
            clarity = _margins(affinities[kept, others]) / (sizes[kept] * sizes[others]) ** 0.75
            margins[kept, others] = margins[others, kept] = clarity
    return order


def _margins(scores: np.ndarray) -> np.ndarray:
    """Return the least that the best order loses when two outputs are exchanged."""
    size = scores.shape[-1]
    ordered = reorder(scores.mT, best_orders(scores))
    losses = np.einsum("nii->ni", ordered)[..., None] - ordered
    return (losses + losses.mT)[:, ~np.eye(size, dtype=bool)].min(axis=1)


def _by_continuity(mixing: np.ndarray) -> np.ndarray:
    """Go up in frequency, and match each bin's mixing columns to those of the last few."""
    columns = mixing.mT / (np.linalg.norm(mixing, axis=1)[..., None] + 1e-300)
    n_bins, n_sources, _ = columns.shape
    order = np.tile(np.arange(n_sources), (n_bins, 1))
    for index in range(1, n_bins):
        recent = columns[max(index - _CONTINUITY_BINS, 0) : index]
        scores = (np.abs(recent @ columns[index].conj().T) ** 2).sum(axis=0)
        order[index] = linear_sum_assignment(scores, maximize=True)[1]
        columns[index] = columns[index, order[index]]
    return order


def _by_direction(mixing: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit each source's delays between microphones, and match the columns' phases to them.

    Returns the order and its scores, which are small where echoes blur the phases.
    """
    n_bins, n_channels, _ = mixing.shape
    first, second = np.triu_indices(n_channels, 1)
    phases = np.sign(mixing[:, first] * mixing[:, second].conj()).mT
    length = 2 * _DELAY_STEPS * n_bins
    ramp = -2j * np.pi * np.arange(n_bins)[:, None, None] / length
    for _ in range(4):
        delays = fft.irfft(reorder(phases, order), length, axis=0).argmax(axis=0)
        scores = (np.exp(ramp * delays) @ phases.conj().mT).real / len(first)
        order = best_orders(scores)
    misfit = 1 - np.einsum("nii->n", reorder(scores.mT, order)) / order.shape[1]
    return order, 0.03 * scores / (np.median(misfit) + 1e-3)
