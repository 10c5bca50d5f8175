"""Sources whose spectrograms have a low rank: ILRMA and FastMNMF.

Source i has the variance ``bases[i] @ activations[i]``. In ILRMA that is the variance of output i.
In FastMNMF, output k has the sources' variances weighted by ``gains[:, k]``.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..start import unit_rows
from .bins import WhiteBins, bands_of
from .independent_bins import cluster_and_align

_FLOOR = np.float32(1e-7)  # on variances, where the outputs have unit power
_TINY = np.float32(1e-12)  # on factors, which keeps their products from underflowing
_CROSS_GAIN = 0.02
_SPAN = 200  # the first bands are spaced evenly in log frequency over this ratio
_ACTIVATION_STEPS = 20


@dataclass
class LowRank:
    """The factors. Powers are (n_outputs, n_bins, n_frames) throughout."""

    bases: np.ndarray  # (n_sources, n_bins, n_bases)
    activations: np.ndarray  # (n_sources, n_bases, n_frames)
    gains: np.ndarray | None  # (n_sources, n_outputs)

    def sources(self, band: slice) -> np.ndarray:
        """Return the sources' variances in a band."""
        variances = self.bases[:, band] @ self.activations
        variances += _FLOOR
        return variances

    def precisions(self, sources: np.ndarray) -> np.ndarray:
        """Return one over the outputs' variances. ILRMA's overwrite `sources`."""
        variances = sources if self.gains is None else _combine(self.gains.T, sources)
        return np.reciprocal(variances, out=variances)

    def pulls(self, powers: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the negative and the positive part of the cost's slope in each output variance."""
        precisions = self.precisions(sources)
        excess = powers * precisions
        excess *= precisions
        return excess, precisions

    def source_pulls(self, powers: np.ndarray, band: slice) -> list[np.ndarray]:
        """Return the same for each source's variance."""
        pulls = self.pulls(powers, self.sources(band))
        return [pull if self.gains is None else _combine(self.gains, pull) for pull in pulls]

    def update_bases(self, powers: np.ndarray, band: slice) -> None:
        """Take one multiplicative step on a band's part of the bases."""
        up, down = (pull @ self.activations.mT for pull in self.source_pulls(powers, band))
        _step(self.bases[:, band], up, down)

    def activation_pulls(self, powers: np.ndarray, band: slice) -> np.ndarray:
        """Return a band's part of the same for the activations."""
        return np.stack([self.bases[:, band].mT @ pull for pull in self.source_pulls(powers, band)])


def random_model(
    bins: WhiteBins, n_sources: int, n_bases: int, random_state: Any, *, full_rank: bool
) -> LowRank:
    """Draw the factors. With `full_rank`, each source starts mostly in an output of its own."""
    n_bins, size, n_frames = bins.shape
    rng = np.random.default_rng(0 if random_state is None else random_state)
    bases = rng.uniform(0.5, 1.5, (n_sources, n_bins, n_bases)) / n_bases
    activations = rng.uniform(0.1, 1.9, (n_sources, n_bases, n_frames))
    gains = None
    if full_rank:
        gains = np.full((n_sources, size), _CROSS_GAIN, np.float32)
        gains[:, n_sources:] = 1 / n_sources  # the background is the echoes of all
        gains[size:] = 1 / size  # a source with no output of its own is in all
        np.fill_diagonal(gains, 1)
    return LowRank(bases.astype(np.float32), activations.astype(np.float32), gains)


def follow_outputs(bins: WhiteBins, model: LowRank, unmixing: np.ndarray) -> None:
    """Give each basis a band of frequencies, and as activation that band's power in the outputs.

    While random factors catch up, they would undo much of a good start.
    """
    n_bins, n_bases = model.bases.shape[1:]
    places = np.log1p(_SPAN * np.arange(n_bins) / n_bins) / np.log1p(_SPAN) * n_bases - 0.5
    shapes = (np.exp(-((places[:, None] - np.arange(n_bases)) ** 2)) + 0.01).astype(np.float32)
    powers = bins.powers(unit_rows(unmixing[:, : len(model.bases)]))
    levels = bins.total(lambda band: shapes[band].T @ powers(band).swapaxes(0, 1))
    model.activations[:] = levels / shapes.sum(axis=0)[:, None]
    model.bases *= n_bases * shapes / shapes.sum(axis=1, keepdims=True)


def follow_clusters(bins: WhiteBins, model: LowRank) -> np.ndarray:
    """Fit the factors of more sources than outputs to a clustering, and return a first unmixing.

    ICA would pick other sources in each bin, and the gains are the same in all.
    """
    size, everywhere = bins.shape[1], slice(None)
    directions, powers = cluster_and_align(bins, len(model.bases))
    powers = powers.swapaxes(0, 1) + np.float32(1e-4)
    plain = LowRank(model.bases, model.activations, None)
    for _ in range(_ACTIVATION_STEPS):
        plain.update_bases(powers, everywhere)
        _step(plain.activations, *plain.activation_pulls(powers, everywhere), power=1)
    # Two lines may coincide.
    return unit_rows(np.linalg.inv(directions[..., :size] + 0.01 * np.eye(size)))


def low_rank_covariances(bins: WhiteBins, model: LowRank, unmixing: np.ndarray) -> np.ndarray:
    """Update each factor of `model` once, and return the covariances weighted by the result."""
    output_powers = bins.powers(unmixing)
    kept: dict[int, np.ndarray] = {}

    def update_bases(band: slice) -> np.ndarray:
        powers = output_powers(band).swapaxes(0, 1)
        if model.gains is not None:
            kept[band.start] = powers
        model.update_bases(powers, band)
        return model.activation_pulls(powers, band)

    def gain_pulls(band: slice) -> np.ndarray:
        sources = model.sources(band)
        pulls = model.pulls(kept.pop(band.start), sources)
        return np.stack([np.dot(_flat(sources), _flat(pull).T) for pull in pulls])

    def weigh(band: slice) -> np.ndarray:
        return bins.covariances(model.precisions(model.sources(band)).swapaxes(0, 1), band)

    _step(model.activations, *bins.total(update_bases))
    if model.gains is not None:
        _step(model.gains, *bins.total(gain_pulls))
    return bins.gather(weigh)


def fit_activations(bases: np.ndarray, gains: np.ndarray, powers: np.ndarray) -> LowRank:
    """Fit the activations of new frames. Each frame's depend on that frame alone."""
    bases, gains = bases.astype(powers.dtype), gains.astype(powers.dtype)
    levels = powers.mean(axis=(0, 1)) / bases.sum(axis=2).mean() + _TINY
    model = LowRank(bases, np.tile(levels, (len(bases), bases.shape[2], 1)), gains)
    bands = bands_of(powers.shape[1], powers[:, 0].size)
    for _ in range(_ACTIVATION_STEPS):
        up, down = np.sum([model.activation_pulls(powers[:, band], band) for band in bands], axis=0)
        _step(model.activations, up, down, power=1)
    return model


def wiener_masks(model: LowRank, band: slice = slice(None)) -> np.ndarray:
    """Return each source's share of each output, as (n_bins, n_outputs, n_sources, n_frames)."""
    assert model.gains is not None
    parts = model.gains.T[..., None] * model.sources(band).swapaxes(0, 1)[:, None]
    parts /= parts.sum(axis=2, keepdims=True)
    return parts


def averaged_filters(
    bins: WhiteBins, model: LowRank, unmixing: np.ndarray, reference: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the unmixing and the mixing of the channels that come nearest to the Wiener filter.

    `reference` gives the reference microphone in terms of the channels.
    """
    output_powers = bins.powers(unmixing)

    def average(band: slice) -> np.ndarray:
        powers = output_powers(band)
        return np.matvec(wiener_masks(model, band), powers) / powers.sum(axis=2, keepdims=True)

    masks, patterns = bins.gather(average), bins.colouring @ np.linalg.inv(unmixing)
    heard = (reference @ patterns)[..., None]
    weights = masks * heard.conj() * np.vecdot(unmixing, unmixing)[..., None]
    mixing = patterns @ weights / ((heard * weights).real.sum(axis=1, keepdims=True) + 1e-300)
    return (masks * heard).mT @ unmixing @ bins.whitening, mixing


def _step(factor: np.ndarray, up: np.ndarray, down: np.ndarray, *, power: float = 0.5) -> None:
    factor *= (up / down) ** power
    np.maximum(factor, _TINY, out=factor)


def _flat(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1)


def _combine(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (weights @ _flat(values)).reshape(-1, *values.shape[1:])
