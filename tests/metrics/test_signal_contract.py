"""What every metric that compares sources with estimates must do."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skbss.metrics import bss_eval, match_sources, si_sdr, spearman_matrix

rng = np.random.default_rng(0)
S = rng.laplace(size=(1000, 3))
Y = S + 0.2 * np.roll(S, 1, axis=1) + [0.1, 0.2, 0.3] * rng.standard_normal(S.shape)
S.flags.writeable = Y.flags.writeable = False

# Each gives one row per source, and is listed with its score for a source that was not found.
MATCHING = {
    "si_sdr": (si_sdr, -np.inf),
    "gain": (lambda S, Y: np.transpose(bss_eval(S, Y, filter_length=1)[:4]), -np.inf),
    "filter": (lambda S, Y: np.transpose(bss_eval(S, Y, filter_length=8)[:4]), -np.inf),
    "match_sources": (lambda S, Y: match_sources(S, Y).correlation, 0),
}
METRICS = {name: metric for name, (metric, _) in MATCHING.items()}
METRICS["spearman"] = lambda S, Y: np.abs(spearman_matrix(S, Y)).max(axis=1)

every_metric = pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
matching_metrics = pytest.mark.parametrize(("metric", "missed"), MATCHING.values(), ids=MATCHING)
unit = st.sampled_from([1e-200, -1e-13, -1.0, 3.0, 1e13, 1e200])
units = st.lists(unit, min_size=3, max_size=3)
orders = st.permutations(range(3))


@every_metric
@settings(derandomize=True, deadline=None, max_examples=20)
@given(source_units=units, estimate_units=units, source_order=orders, estimate_order=orders)
def test_units_signs_and_order(metric, source_units, estimate_units, source_order, estimate_order):
    scores = metric(S[:, source_order] * source_units, Y[:, estimate_order] * estimate_units)
    assert_allclose(scores, metric(S, Y)[source_order])


@every_metric
@pytest.mark.parametrize(
    "convert",
    [np.int16, np.float32, np.asfortranarray, pd.DataFrame, np.ndarray.tolist],
    ids=lambda convert: convert.__name__,
)
def test_containers_and_dtypes(metric, convert):
    full_scale = [np.clip(np.round(each * 2**13), -(2**15), 2**15 - 1) for each in (S, Y)]
    assert_allclose(metric(*map(convert, full_scale)), metric(*full_scale))


@every_metric
def test_one_source_may_be_a_vector(metric):
    assert_array_equal(metric(S[:, 0], pd.Series(Y[:, 0])), metric(S[:, :1], Y[:, :1]))


@every_metric
@pytest.mark.parametrize("silent", range(3))
def test_a_silent_reference_gives_nan_for_itself_alone(metric, silent):
    others = np.arange(3) != silent
    scores = metric(S * others, Y)
    assert np.isnan(scores[silent]).all()
    assert_allclose(scores[others], metric(S[:, others], Y))
    # Nor may it take an estimate that another source needs.
    assert_allclose(metric(S * others, Y[:, others]), scores)


@every_metric
def test_all_references_silent(metric):
    assert np.isnan(metric(0 * S, Y)).all()


@matching_metrics
@pytest.mark.parametrize("estimates", [Y * [1, 0, 1], Y[:, [2, 0]]], ids=["silent", "missing"])
def test_a_source_with_no_estimate(metric, missed, estimates):
    expected = metric(S, Y)
    expected[1] = missed
    assert_allclose(metric(S, estimates), expected)


@matching_metrics
def test_all_estimates_silent(metric, missed):
    assert_array_equal(metric(S, 0 * Y), missed)


@every_metric
@pytest.mark.parametrize(
    ("sources", "estimates", "message"),
    [
        (S * [1, np.nan, 1], Y, "NaN"),
        (S, Y + np.inf, "estimates contains NaN or infinity"),
        (S, Y[1:], "same number of samples.*estimates has 999"),
        (S.T, Y.T, "transposed"),
        (S, Y[:0], "empty"),
        (S, Y[..., None], "must have shape"),
        (1.0, 1.0, "must have shape"),
        ([1.0], [1.0], "two samples"),
        (S, "talker.wav", "array of numbers"),
    ],
)
def test_bad_input(metric, sources, estimates, message):
    with pytest.raises(ValueError, match=message):
        metric(sources, estimates)
