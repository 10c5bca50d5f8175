"""Fit an estimator again, from another start and to half of the samples."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from .._core.glitches import find_glitches
from .._core.samples import Samples
from .._core.validation import Held, held_warnings
from .._core.whitening import fit_whitening, sorted_probe
from .._engines.start import unit_rows


class Recording(NamedTuple):
    """The arguments of `fit`."""

    X: np.ndarray
    sample_mask: np.ndarray
    segments: np.ndarray

    @classmethod
    def of(cls, raw: Samples) -> "Recording":
        """Recover them from the kept samples."""
        X = raw.values.T
        keep, labels = np.zeros(len(X), dtype=bool), np.zeros(len(X), dtype=np.int32)
        keep[slice(None) if raw.rows is None else raw.rows] = True
        labels[keep] = raw.run_labels
        return cls(X, keep, labels)


class Fit(NamedTuple):
    """A fitted estimator, and the warnings that it would have given."""

    estimator: Any
    caught: Held


def restarted(estimator: Any, generator: np.random.Generator) -> Any:
    """Return an unfitted copy with another start, if it has a choice of starts."""
    seed = {"random_state": int(generator.integers(2**32))}
    return clone(estimator).set_params(**(seed if hasattr(estimator, "random_state") else {}))


def halves(n_blocks: int, count: int, generator: np.random.Generator) -> np.ndarray:
    """Choose the blocks of each refit, in complementary pairs so that all blocks count alike."""
    pair, place = np.divmod(np.arange(n_blocks), 2)
    coins = generator.integers(2, size=((count + 1) // 2, pair[-1] + 1))
    return np.array([coin[pair] == place ^ side for coin in coins for side in (0, 1)])[:count]


def fit_quietly(estimator: Any, recording: Recording) -> Fit:
    """Fit a copy, and hold its warnings back."""
    X, sample_mask, segments = recording
    with held_warnings() as caught:
        fitted = clone(estimator).fit(X, sample_mask=sample_mask, segments=segments)
    # `fit` has asked this already.
    return Fit(fitted, [each for each in caught if "transposed" not in each[0]])


def refit(
    estimator: Any,
    recording: Recording,
    edges: np.ndarray,
    chosen: np.ndarray,
    patterns: np.ndarray,
) -> np.ndarray:
    """Return the components of the chosen blocks as unit rows, or zeros for those not found."""
    keep = recording.sample_mask.copy()
    keep[recording.sample_mask] = np.repeat(chosen, np.diff(edges))
    rows = np.zeros((estimator.n_components, patterns.shape[1]), dtype=patterns.dtype)
    with suppress(ValueError):  # too few rows, or only silent ones
        found = fit_quietly(estimator, recording._replace(sample_mask=keep)).estimator.components_
        rows[: len(found)] = unit_rows(found @ patterns)
    return rows


def white_patterns(raw: Samples) -> np.ndarray:
    """Return a root of the covariance, without the glitches that would make all outputs alike."""
    probe = sorted_probe(raw)
    if len(glitches := find_glitches(raw, probe)):
        rows = np.arange(len(raw)) if raw.rows is None else raw.rows
        raw = raw.take(np.flatnonzero(~np.isin(rows, glitches)))
    return fit_whitening(raw, probe).inverse
