"""A mixture with whatever is known of its truth, and the scores that this allows."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.base import InstantaneousBSS
from .._core.samples import Samples
from .._core.score import log_likelihood
from .._core.whitening import fit_whitening, sorted_probe
from .._engines.arrays import unit_columns
from ..metrics import (
    amari_distance,
    mutual_information_reduction,
    sdr_scorer,
    spearman_matrix,
    study_index,
)
from ..metrics._arrays import check_matrix, check_signals
from ..metrics._pairing import best_permutation, paired

_LINEAR_RESIDUAL = 0.01  # of an output's deviation: above float32 rounding on a badly mixed X


class Problem:
    """The validated arguments of a comparison."""

    def __init__(self, X: Any, sources: ArrayLike | None, mixing: ArrayLike | None) -> None:
        if np.ma.is_masked(X):
            raise ValueError("X is a masked array, whose mask would be ignored. Drop those rows.")
        named = {"X": X} if sources is None else {"X": X, "sources": sources}
        self.channels, *truth = check_signals(allow_complex=True, **named)
        if np.ndim(X) != 2:
            raise ValueError(f"X must have shape (n_samples, n_channels), not {np.shape(X)}.")
        self.sources = truth[0] if truth else None
        self.mixing = None if mixing is None else self._check_mixing(mixing)
        self._is_real = not np.iscomplexobj(self.channels)
        self._live = (self.channels != self.channels[0]).any(axis=0)
        if not self._live.any():
            raise ValueError("X is constant (or all zeros) in every channel: nothing to separate.")
        self._rank = _rank(self.channels) if self._is_real else None
        # Estimators get the caller's dtype and column names.
        array = np.asarray(X)
        is_numeric = array.dtype.kind in "biufc"
        self._given = X if hasattr(X, "iloc") else array if is_numeric else self.channels

    def _check_mixing(self, mixing: ArrayLike) -> np.ndarray:
        """Return the matrix for sources of equal variance, as the metrics want it."""
        matrix = check_matrix(mixing, "mixing")
        n_sources = matrix.shape[1] if self.sources is None else self.sources.shape[1]
        if matrix.shape != (expected := (self.channels.shape[1], n_sources)):
            raise ValueError(
                f"mixing must have shape (n_channels, n_sources), here {expected}, "
                f"but its shape is {matrix.shape}."
            )
        return matrix if self.sources is None else matrix * self.sources.std(axis=0)

    @property
    def score_names(self) -> list[str]:
        """The scores that the known truth allows."""
        names = ["score", "mutual_information_reduction"]
        if self.sources is not None:
            names += ["sdr", "spearman_matched", "spearman_unmatched"]
        if self.mixing is not None:
            names += ["study_index", "amari_distance"]
        return names

    def copy_of_X(self) -> Any:
        """Return the mixture for one call, since another package may work in place."""
        return self._given.copy()

    def measure(self, fitted: Any) -> Iterator[tuple[str, float]]:
        """Yield the name and value of each measure that is defined for a fitted transformer."""
        outputs, _ = check_signals(transform=fitted.transform(self.copy_of_X()), X=self.channels)
        if np.iscomplexobj(outputs) and not outputs.imag.any():
            outputs = outputs.real
        yield "n_components", outputs.shape[1]
        if self.sources is not None:
            yield "sdr", sdr_scorer(SimpleNamespace(transform=np.asarray), outputs, self.sources)
            if not np.iscomplexobj(self.sources):
                yield from _spearman_means(self.sources, _real_axis(outputs))

        is_ours = isinstance(fitted, InstantaneousBSS)
        unmixing = fitted.components_ if is_ours else _linear_map(self.channels, outputs)
        if unmixing is None:
            return
        if self.mixing is not None:
            yield "study_index", study_index(unmixing, self.mixing)
            if len(unmixing) == self.mixing.shape[1]:
                yield "amari_distance", amari_distance(unmixing, self.mixing)
        if self._is_real and not np.iscomplexobj(outputs):
            yield from self._blind_scores(unmixing.real, outputs)
        elif is_ours and not self._is_real:
            yield "score", fitted.score(self.copy_of_X())

    def _blind_scores(
        self, unmixing: np.ndarray, outputs: np.ndarray
    ) -> Iterator[tuple[str, float]]:
        assert self._rank is not None
        mixing = _regression(outputs, self.channels)
        n_independent = np.linalg.matrix_rank(unit_columns(outputs, centre=True))
        if len(unmixing) > min(self._rank, n_independent):
            return  # outputs that are redundant, or only rounding error, have no density
        centred = Samples.of(_centre(self.channels))
        yield "score", log_likelihood(centred, unmixing, mixing, self._rank - len(unmixing))
        if len(unmixing) == self._live.sum():
            square, channels = unmixing[:, self._live], self.channels[:, self._live]
            yield "mutual_information_reduction", mutual_information_reduction(square, channels)


def _rank(X: np.ndarray) -> int:
    raw = Samples.of(X)
    return len(fit_whitening(raw, sorted_probe(raw)).matrix)


def _centre(signals: np.ndarray) -> np.ndarray:
    shifted = signals - signals[0]  # so that a constant column becomes exactly zero
    return shifted - shifted.mean(axis=0)


def _regression(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the least-squares map from inputs to targets, whatever their units and offsets."""
    inputs = _centre(inputs)
    sizes = np.abs(inputs).max(axis=0)
    sizes[sizes == 0] = 1
    return np.linalg.lstsq(inputs / sizes, _centre(targets))[0].T / sizes


def _linear_map(channels: np.ndarray, outputs: np.ndarray) -> np.ndarray | None:
    """Return the matrix that makes the outputs of the channels, or None if none does."""
    matrix = _regression(channels, outputs)
    residual = _centre(outputs) - _centre(channels) @ matrix.T
    is_linear = residual.std(axis=0) <= _LINEAR_RESIDUAL * outputs.std(axis=0)
    return matrix if is_linear.all() else None


def _real_axis(outputs: np.ndarray) -> np.ndarray:
    """Undo the free phase of complex outputs, by taking each along its longest axis."""
    if not np.iscomplexobj(outputs):
        return outputs
    centred = unit_columns(outputs, centre=True)
    return (centred * np.exp(-0.5j * np.angle((centred**2).sum(axis=0)))).real


def _spearman_means(sources: np.ndarray, outputs: np.ndarray) -> Iterator[tuple[str, float]]:
    correlations = np.abs(spearman_matrix(sources, outputs))
    correlations = correlations[~np.isnan(correlations).any(axis=1)]  # drop constant sources
    if not len(correlations):
        return
    permutation = best_permutation(correlations)
    yield "spearman_matched", paired(correlations, permutation, missed=0).mean()
    others = np.arange(outputs.shape[1]) != permutation[:, None]
    if others.any():
        yield "spearman_unmatched", correlations[others].mean()
