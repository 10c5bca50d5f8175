"""Find and part tones that were left mixed, by the spectrum of the whole recording.

Tones that swell or die away together, such as the modes of a struck body, are not independent in
their histograms or envelopes, and frames are too short for low or close ones. But mixing can only
add to the overlap of their spectra, so a turn that takes much of it away leads to the sources.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import fft
from scipy.sparse.csgraph import connected_components

from .._core.base import Ambiguity, Solution
from .._core.samples import BLOCK_VALUES, Samples
from .false_optima import are_plainly_sources
from .oblique import diagonals, minimise_log_det, spanning_start
from .start import unit_rows

_WIDTH = 8  # DCT coefficients in a band, which make four cycles to the recording
_BANDS_EACH, _MOST_BANDS = 16, 1024
_TONAL, _DRIFTING = 0.15, 0.3  # of an output's power: in the strongest bands, and in the lowest
_TIED, _GROSS = (0.003, 0.4), (0.08, 0.7)  # a leak, and its share of the overlap
_SURELY_APART, _MOST_LEFT = 1 / 3, 2 / 3  # of the overlap, after a turn
_FLOOR = 0.03  # the faint skirts of tones that start together are in step, and must not count
_TOL, _MAX_ITER = 1e-5, 200
_CHECKED_ROWS = 2**16
_FEWEST_ROWS = 32 * _WIDTH


class _Spectra(NamedTuple):
    """The coefficients of some outputs of unit power in the strongest bands."""

    bands: np.ndarray  # (n_bands, n_outputs, _WIDTH)
    covariance: np.ndarray  # over all bands

    def turned(self, turn: np.ndarray) -> Self:
        return type(self)(turn @ self.bands, turn @ self.covariance @ turn.T)

    def remainder(self) -> np.ndarray:
        """Return the covariance of the other bands, as a stack of one."""
        return (self.covariance - np.tensordot(self.bands, self.bands, ([0, 2], [0, 2])))[None]

    def shared(self) -> np.ndarray:
        """Return the power that each pair has in the same bands, and the part that is in step."""
        n = len(self.covariance)
        chunks = np.array_split(self.bands, 1 + len(self.bands) * n**2 // BLOCK_VALUES)
        total = sum((_shared(chunk @ chunk.mT) for chunk in chunks), _shared(self.remainder()))
        return total * (1 - np.eye(n))

    def least_overlapping(self) -> np.ndarray:
        """Return the mixtures, of unit power, that are likeliest with a variance for each band."""
        matrices = np.concatenate([self.bands @ self.bands.mT, self.remainder()])
        start = spanning_start(matrices, self.covariance)
        floored = matrices + _FLOOR * self.covariance
        turn = minimise_log_det(floored, start, _TOL, _MAX_ITER).unmixing
        return turn / np.sqrt(diagonals(turn, self.covariance))[:, None]


def shared_tones(outputs: Samples) -> Ambiguity | None:
    """Find centred outputs that plainly hold the same tones, in their first rows."""
    if outputs.is_complex:
        return None
    rows, spectra = _tonal(outputs.to_numpy(0, min(len(outputs), _CHECKED_ROWS)).copy())
    mixed = rows[_exceeds(spectra.shared(), *_GROSS).any(axis=1)]
    reason = "they hold the same tones. AutoICA can separate them by their spectra."
    return Ambiguity(mixed, reason) if len(mixed) else None


def part_tones(white: Samples, solution: Solution) -> tuple[Solution, bool]:
    """Turn each group of outputs that shares tones, or else doubt it. Say if any was turned."""
    W = unit_rows(solution.unmixing)
    rows, spectra = _tonal(white.project(W).stored("float32").values)
    if not (is_tied := _exceeds(shared := spectra.shared(), *_TIED)).any():
        return solution, False
    is_gross = _exceeds(shared, *_GROSS).sum(axis=1) > 0
    labels, parted, found = connected_components(is_tied)[1], rows[:0], W[:0]
    for label in np.flatnonzero(np.bincount(labels) > 1):
        is_in = labels == label
        group = spectra.turned(np.eye(len(rows))[is_in])
        turn = group.least_overlapping()
        left = group.turned(turn).shared()[0].sum() / shared[0][is_in][:, is_in].sum()
        if left > _MOST_LEFT:
            continue
        is_gross[is_in], before = False, W[rows[is_in]]
        # The sum and the difference of two close waves beat in turn, and can fill other bands.
        if left < _SURELY_APART or not are_plainly_sources(white, before, turn @ before):
            parted, found = np.append(parted, rows[is_in]), np.vstack([found, turn @ before])
    if len(parted):
        solution = solution.settling(parted, found)
    if is_gross.any() and not solution.ambiguity:
        reason = "they hold the same tones. SOBI may separate them."
        solution = solution.doubting(Ambiguity(rows[is_gross], reason))
    return solution, len(parted) > 0


def _tonal(outputs: np.ndarray) -> tuple[np.ndarray, _Spectra]:
    """Return the rows with much of their power in the strongest bands, and their spectra.

    It overwrites `outputs`.
    """
    n, n_samples = outputs.shape
    n_bands = fft.next_fast_len(-(-n_samples // _WIDTH), real=True)
    spectra = fft.dct(outputs, n=_WIDTH * n_bands, norm="ortho", overwrite_x=True)
    spectra /= np.sqrt(np.vecdot(spectra, spectra))[:, None] + 1e-30
    power = np.einsum("if,if->f", spectra, spectra).reshape(n_bands, -1) @ np.ones(_WIDTH, "f")
    count = min(_BANDS_EACH * n, _MOST_BANDS, n_bands)
    bands = spectra.reshape(n, n_bands, -1)[:, np.argpartition(power, -count)[-count:]]
    # Drifts and short recordings have so few independent coefficients that chance can part them.
    is_few = ((spectra[:, :_WIDTH] ** 2).sum(axis=1) > _DRIFTING) | (n_samples < _FEWEST_ROWS)
    rows = np.flatnonzero(((bands**2).sum(axis=(1, 2)) > _TONAL) & ~is_few)
    chosen = spectra if len(rows) == n else spectra[rows]
    covariance = (chosen @ chosen.T).astype(float)
    return rows, _Spectra(bands[rows].swapaxes(0, 1).astype(float), covariance)


def _shared(matrices: np.ndarray) -> np.ndarray:
    power = np.abs(matrices.diagonal(axis1=1, axis2=2)) + 1e-12
    products = np.array([power[:, :, None] * power[:, None], matrices**2])
    return (products / (power[:, :, None] + power[:, None])).sum(axis=1)


def _exceeds(shared: np.ndarray, least_leak: float, least_share: float) -> np.ndarray:
    overlap, leak = shared
    return (leak > least_leak) & (leak > least_share * overlap)
