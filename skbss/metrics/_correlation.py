"""Metrics that follow from the correlation of each source with each estimate."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._engines.arrays import padded
from ._arrays import as_signals, cosines
from ._pairing import best_permutation, choose_permutation, decibels, paired

_MISSED_SOURCE_DB = -30.0


class SourceMatch(NamedTuple):
    """The pairing that :func:`match_sources` finds."""

    #: (n_sources,) The estimate of source ``j`` is column ``permutation[j]``; -1 if it has none.
    permutation: NDArray[np.intp]
    #: (n_sources,) Absolute correlation of each source with its estimate.
    correlation: NDArray[np.float64]
    #: (n_samples, n_sources) The estimates, in the order and with the signs of the sources.
    aligned: NDArray


def _correlations(references: NDArray, estimates: NDArray) -> NDArray:
    """Return Pearson correlations: NaN for a constant source, 0 for a constant estimate."""
    first, second = slice(references.shape[1]), slice(references.shape[1], None)
    correlations, varies = cosines([references, estimates], first, second, centre=True)
    correlations[~varies[first]] = np.nan
    return correlations


def _sorted(values: NDArray[np.float64]) -> tuple[NDArray, NDArray]:
    """Return the order of the values, and the values in it.

    Sorting is several times as quick as `argsort`. So each value carries its index in its last
    bits, and a second sort mends the few places where those bits mattered.
    """
    last_bits = 2 ** len(values).bit_length() - 1
    keys = values.view(np.int64) & ~last_bits | np.arange(len(values))
    keys.view(float).sort()
    order = keys & last_bits
    ordered = values.take(order)
    if (ordered[1:] < ordered[:-1]).any():
        mended = ordered.argsort(kind="stable")
        return order.take(mended), ordered.take(mended)
    return order, ordered


def _ranks(signals: NDArray) -> NDArray:
    """Rank each column, with the mean rank for ties."""
    rows, places = padded(signals.T, dtype=float), np.arange(len(signals), dtype=float)
    for row in rows:
        order, ordered = _sorted(row)
        rises = ordered[1:] != ordered[:-1]
        if rises.all():
            row[order] = places
        else:
            edges = np.flatnonzero(np.r_[True, rises, True])
            row[order] = np.repeat((edges[:-1] + edges[1:] - 1) / 2, np.diff(edges))
    return rows.T


def _pairwise_si_sdr(references: NDArray, estimates: NDArray) -> NDArray:
    explained = np.abs(_correlations(references, estimates)) ** 2
    return decibels(explained, 1 - explained)


def spearman_matrix(references: ArrayLike, estimates: ArrayLike) -> NDArray[np.float64]:
    """Spearman rank correlation of every source with every estimate.

    A good separation has one entry near 1 or -1 in each row and column. Ranks are not changed
    by a monotonic distortion, and little by outliers.

    Parameters
    ----------
    references : array-like of shape (n_samples, n_sources) or (n_samples,)
        The true sources, real.
    estimates : array-like of shape (n_samples, n_estimates) or (n_samples,)
        The separated signals, real.

    Returns
    -------
    ndarray of shape (n_sources, n_estimates)
        Signed correlations. The row of a constant source is NaN, and a constant estimate
        correlates 0 with the others.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss.metrics import spearman_matrix
    >>> S = np.random.default_rng(0).laplace(size=(5000, 2))
    >>> spearman_matrix(S, -S[:, ::-1] ** 3).round(1) + 0
    array([[ 0., -1.],
           [-1.,  0.]])
    """
    signals = as_signals(references=references, estimates=estimates, allow_complex=False)
    return np.clip(_correlations(*map(_ranks, signals)), -1, 1)


def match_sources(references: ArrayLike, estimates: ArrayLike) -> SourceMatch:
    """Undo the arbitrary order and signs of a blind separation.

    Sources and estimates are paired one to one, for the highest sum of absolute correlations.

    Parameters
    ----------
    references : array-like of shape (n_samples, n_sources) or (n_samples,)
        The true sources, real or complex.
    estimates : array-like of shape (n_samples, n_estimates) or (n_samples,)
        The separated signals. There may be fewer or more than there are sources.

    Returns
    -------
    SourceMatch
        The named tuple ``(permutation, correlation, aligned)``. ``aligned`` keeps the scale and
        precision of the estimates; complex ones are turned to the phase of their source. A source
        left with no estimate has index -1, correlation 0 and a column of zeros. A constant source
        has correlation NaN.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss.metrics import match_sources
    >>> S = np.random.default_rng(0).laplace(size=(1000, 3))
    >>> match = match_sources(S, -S[:, [2, 0, 1]])
    >>> match.permutation
    array([1, 2, 0])
    >>> np.allclose(match.aligned, S)
    True
    """
    references, estimates = as_signals(references=references, estimates=estimates)
    correlations = _correlations(references, estimates)
    permutation = best_permutation(np.abs(correlations))
    matched = paired(correlations, permutation, missed=0)
    signs = np.sign(np.where(np.abs(matched) > 0, matched, 1))
    # A product is quicker than picking the columns, and as exact.
    picks = (np.arange(estimates.shape[1])[:, None] == permutation) * signs
    picks = picks.astype(np.result_type(estimates, "F" if np.iscomplexobj(signs) else "f"))
    return SourceMatch(permutation, np.minimum(np.abs(matched), 1), estimates @ picks)


def si_sdr(
    references: ArrayLike, estimates: ArrayLike, *, match: bool = True
) -> NDArray[np.float64]:
    """Scale-invariant signal-to-distortion ratio of each source, in dB.

    After the means are removed, the part of an estimate that is a multiple of its reference
    counts as signal and the rest as distortion. For a correlation r that is r² / (1 - r²).

    Parameters
    ----------
    references : array-like of shape (n_samples, n_sources) or (n_samples,)
        The true sources, real or complex.
    estimates : array-like of shape (n_samples, n_estimates) or (n_samples,)
        The separated signals.
    match : bool, default=True
        Pair estimates with references for the highest mean SI-SDR. If False, columns are
        compared in the order given.

    Returns
    -------
    ndarray of shape (n_sources,)
        In the order of the references; higher is better, up to 150. NaN for a constant
        reference, and minus infinity for one whose estimate is constant or missing.

    See Also
    --------
    bss_eval : Allows a filter as well as a gain, and splits the distortion by cause.

    References
    ----------
    Le Roux, Wisdom, Erdogan and Hershey, "SDR: half-baked or well done?", ICASSP, 2019.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss.metrics import si_sdr
    >>> S = np.random.default_rng(0).laplace(size=(50_000, 2))
    >>> si_sdr(S, S @ [[0.01, 1], [1, 0.1]]).round()
    array([20., 40.])
    """
    scores = _pairwise_si_sdr(*as_signals(references=references, estimates=estimates))
    return paired(scores, choose_permutation(scores, match=match))


def sdr_scorer(estimator: Any, X: ArrayLike, y: ArrayLike | None = None) -> float:
    """Score a fitted separator against known sources, as ``scoring=`` in a search.

    The score is the mean :func:`si_sdr` after the best matching. No source counts for less than
    -30 dB, which is also what a missed source scores, so leaving out a hard source never pays.
    Spare estimates cost nothing, and constant sources are left out of the mean.

    Parameters
    ----------
    estimator : transformer or Pipeline
        Fitted; its ``transform`` returns the separated signals.
    X : array-like of shape (n_samples, n_channels)
        The mixture.
    y : array-like of shape (n_samples, n_sources) or (n_samples,)
        The true sources. Leaving them out is an error.

    Returns
    -------
    float
        In dB, higher is better. NaN if every source is constant.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from skbss import FastICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import sdr_scorer
    >>> S = make_sources(3000, 3, random_state=0)
    >>> X, _ = make_mixture(S, random_state=0)
    >>> grid = {"n_components": [2, 3]}
    >>> GridSearchCV(FastICA(), grid, scoring=sdr_scorer).fit(X, S).best_params_
    {'n_components': 3}
    """
    if y is None:
        raise ValueError(
            "sdr_scorer needs the true sources as y: call fit(X, sources), or leave out "
            "scoring= to use the estimator's blind score."
        )
    signals = as_signals(y=y, estimates=estimator.transform(X))
    scores = np.maximum(_pairwise_si_sdr(*signals), _MISSED_SOURCE_DB)
    per_source = paired(scores, best_permutation(scores), missed=_MISSED_SOURCE_DB)
    audible = per_source[~np.isnan(per_source)]
    return float(audible.sum() / len(audible)) if len(audible) else np.nan
