"""Every metric against its definition, on signals of any shape, type and unit."""

import warnings
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, stats
from sklearn.preprocessing import FunctionTransformer

from skbss import metrics
from skbss.exceptions import DataWarning
from tests.signals import near_one, signals


def pairs(**options):
    return st.integers(4, 120).flatmap(lambda n: st.tuples(*2 * [signals(n, **options)]))


def unit(values, centre):
    values = near_one(values, axis=0)
    if centre:
        values = values - values[0]
        values -= values.mean(axis=0)
    lengths = np.linalg.norm(values, axis=0)
    return values / np.where(lengths, lengths, 1)


def correlations(references, estimates):
    references = unit(references, centre=True)
    products = references.T @ unit(estimates, centre=True).conj()
    return np.where(references.any(axis=0)[:, None], products, np.nan)


def share(decibels):
    """Undo the decibels, in which rounding has no bound."""
    return 1 - 1 / (1 + 10 ** (decibels / 10))


def best_total(scores, missed=0):
    scores = scores[~np.isnan(scores[:, 0])]
    scores = np.pad(scores, [(0, 0), (0, 4 - scores.shape[1])], constant_values=missed)
    return max(scores[range(len(scores)), p].sum() for p in permutations(range(4), len(scores)))


@given(pairs())
def test_spearman_matrix(pair):
    expected = correlations(*(stats.rankdata(each.values, axis=0) for each in pair))
    assert_allclose(metrics.spearman_matrix(*(each.given for each in pair)), expected, atol=1e-12)


def test_ranks_tell_neighbouring_floats_apart():
    steps = np.random.default_rng(0).integers(-500, 500, 1000)
    for values in (1 + steps * 2.0**-52, -1 + steps * 2.0**-52, steps * 5e-324):
        assert_allclose(metrics.spearman_matrix(values, steps), 1)


@given(pairs(allow_complex=True))
def test_match_sources(pair):
    references, estimates = pair
    match = metrics.match_sources(references.given, estimates.given)
    expected = np.abs(correlations(references.values, estimates.values))
    assert_array_equal(np.isnan(match.correlation), np.isnan(expected[:, 0]))
    assert np.nansum(match.correlation) == pytest.approx(best_total(expected), abs=1e-9)
    picked = np.abs(estimates.values[:, match.permutation]) * (match.permutation >= 0)
    assert_allclose(np.abs(match.aligned), picked, atol=estimates.rounding)
    if np.abs(estimates.values).max() > 1e-30:  # or a turn in phase rounds away the signal
        turned = correlations(references.values, match.aligned.astype(complex)).diagonal()
        assert_allclose(turned, match.correlation, atol=1e-2)


@given(pairs(allow_complex=True))
def test_si_sdr_and_its_scorer(pair):
    references, estimates = pair
    expected = np.abs(correlations(references.values, estimates.values)) ** 2
    scores = metrics.si_sdr(references.given, estimates.given)
    assert_array_equal(np.isnan(scores), np.isnan(expected[:, 0]))
    for score, row in zip(scores, expected, strict=True):
        assert not score > -np.inf or np.abs(row - share(score)).min() < 1e-9
    score = metrics.sdr_scorer(FunctionTransformer(), estimates.given, references.given)
    if np.isnan(scores).all():
        assert np.isnan(score)
    elif np.nanmax(expected) < 1 - 1e-6:
        decibels = 10 * np.log10(np.maximum(expected / (1 - expected), 1e-3))
        assert score == pytest.approx(best_total(decibels, -30) / np.sum(~np.isnan(scores)))
    else:
        assert -30 <= score <= 150


@given(pairs(allow_complex=True), st.sampled_from([1, 1, 2, 7, 70]), st.data())
def test_bss_eval(pair, filter_length, data):
    references, estimates = pair
    noise = data.draw(st.none() | signals(len(references.values)))
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        result = metrics.bss_eval(
            references.given,
            estimates.given,
            filter_length=filter_length,
            noise=noise and noise.given,
        )
    silent = ~references.values.any(axis=0)
    assert_array_equal(np.isnan(result[:4]), 4 * [silent])
    padded = np.pad(unit(estimates.values, False), [(0, filter_length - 1), (0, 1)])
    for j in np.flatnonzero(~silent):
        delays = linalg.convolution_matrix(unit(references.values, False)[:, j], filter_length)
        energy = np.sum(np.abs(linalg.orth(delays).conj().T @ padded) ** 2, axis=0)
        assert share(result.sdr[j]) == pytest.approx(energy[result.permutation[j]], abs=1e-6)
        assert share(result.sdr[j]) <= min(share(result.sir[j]), share(result.sar[j])) + 1e-6


def matrices(n_rows, n_columns, **options):
    return signals(n_rows, n_columns, **options).filter(lambda each: np.ndim(each.given) == 2)


@given(st.integers(1, 4), st.integers(1, 6), st.data())
def test_distances_from_a_permutation(n_sources, n_channels, data):
    unmixing = data.draw(matrices(n_sources, n_channels, allow_complex=True))
    mixing = data.draw(matrices(n_channels, n_sources, allow_complex=True))
    gains = near_one(unmixing.values) @ near_one(mixing.values)
    distance = metrics.amari_distance(unmixing.given, mixing.given)
    index = metrics.study_index(unmixing.given, mixing.given)
    assert 0 <= distance <= 1
    assert not np.isnan(index)
    if np.abs(gains).min() > 1e-3:  # no gain is mere rounding
        identity = np.eye(n_sources)
        assert distance == pytest.approx(metrics.amari_distance(gains, identity), abs=1e-5)
        assert index == pytest.approx(metrics.study_index(gains, identity), abs=1e-2)


@given(signals(st.integers(4, 300)), st.data())
def test_mutual_information_reduction(X, data):
    n_channels = X.values.shape[1]
    unmixing = data.draw(matrices(n_channels, n_channels))
    n_changes = np.diff(X.values, axis=0).any(axis=1).sum()
    if n_changes < 3 or not np.ptp(X.values, axis=0).all():
        with pytest.raises(ValueError, match=r"are constant|not repeats"):
            metrics.mutual_information_reduction(unmixing.given, X.given)
        return
    reduction = metrics.mutual_information_reduction(unmixing.given, X.given)
    assert reduction < np.inf
    if np.linalg.matrix_rank(near_one(unmixing.values)) == n_channels:
        assert np.isfinite(reduction)
    else:
        assert reduction == -np.inf
    swap = np.eye(n_channels)[::-1]
    assert metrics.mutual_information_reduction(swap, X.given) == pytest.approx(0, abs=1e-6)


@given(signals(st.integers(1, 100), allow_complex=True), st.sampled_from([0, 0.1, 1, 1e100]))
def test_sparsity(coefficients, threshold):
    index = np.abs(unit(coefficients.values, centre=False)).sum(axis=0)
    assert_allclose(metrics.sparsity_index(coefficients.given), np.where(index, index, np.nan))
    n_shared = np.all(np.abs(coefficients.values) > threshold, axis=1).sum()
    assert metrics.shared_atoms(coefficients.given, threshold) == n_shared


@given(st.lists(st.floats(0, exclude_min=True), min_size=1, max_size=4), st.integers(1, 10**12))
def test_the_bound(shapes, n_samples):
    information = metrics.generalized_gaussian_information(pd.Series(shapes))
    assert (information >= 1).all()
    assert (metrics.cramer_rao_bound(information, n_samples) >= 0).all()


def test_long_signals_with_a_large_offset():
    S = np.random.default_rng(0).laplace(size=(30_000, 2))
    Y = S + 1e-4 * S[::-1]
    assert_allclose(metrics.si_sdr(S + 1e6, Y - 1e6), metrics.si_sdr(S, Y), atol=1e-4)
    explained = correlations(S, Y).diagonal() ** 2
    assert_allclose(metrics.si_sdr(S, Y), 10 * np.log10(explained / (1 - explained)), atol=1e-4)


def test_nullable_columns_are_numbers():
    S = np.random.default_rng(0).integers(-99, 99, (50, 2))
    frame = pd.DataFrame(S).astype({0: "Int64", 1: "Float64"})
    assert_allclose(metrics.si_sdr(frame, S**3), metrics.si_sdr(S, S**3))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ma.masked_less([1.0, 2, 3], 2), "masked"),
        (pd.Series([1, None, 3], dtype="Int64"), "NaN|numbers"),
        (np.array([1, 2, 3], "M8[s]"), "numbers"),
        ([[1, 2], [3], [4]], "numbers"),
        ([1e308, -1e308, 0], "Rescale"),
    ],
)
def test_unusable_values(values, message):
    with pytest.raises(ValueError, match=message):
        metrics.si_sdr(values, [1, 2, 4])


@pytest.mark.parametrize(("n_sources", "filter_length"), [(128, 512), (200, 2), (1, 10**9)])
def test_bss_eval_refuses_what_would_exhaust_the_memory(n_sources, filter_length):
    S = np.ones((1000, n_sources))
    with pytest.raises(ValueError, match=r"limited to 32,768 taps.*256 signals"):
        metrics.bss_eval(S, S, filter_length=filter_length)
