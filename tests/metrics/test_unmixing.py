"""The metrics that judge an unmixing matrix."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skbss.metrics import amari_distance, mutual_information_reduction, study_index

rng = np.random.default_rng(0)
A = np.array([[1, 0.6, -0.3], [0.5, 1, 0.4], [-0.2, 0.7, 1]])
W = np.linalg.inv(A) + 0.05 * rng.standard_normal((3, 3))
X = rng.laplace(size=(10_000, 3)) @ A.T
A.flags.writeable = W.flags.writeable = X.flags.writeable = False

units = st.lists(st.sampled_from([1e-13, -1.0, 3.0, -1e13]), min_size=3, max_size=3).map(np.array)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(output_units=units, channel_units=units, order=st.permutations(range(3)))
def test_units_signs_and_order(output_units, channel_units, order):
    unmixing = output_units[:, None] * W[order] / channel_units
    mixing = 1e13 * channel_units[:, None] * A[:, order]
    assert amari_distance(unmixing, mixing) == pytest.approx(amari_distance(W, A))
    assert study_index(unmixing, mixing) == pytest.approx(study_index(W, A))
    assert mutual_information_reduction(unmixing, X * channel_units) == pytest.approx(
        mutual_information_reduction(W, X)
    )


@pytest.mark.parametrize(
    ("gains", "amari", "index"),
    [
        ([[0, -2], [5, 0]], 0, -np.inf),
        ([[3]], 0, -np.inf),
        ([[0]], 1, np.inf),
        (np.ones((3, 3)), 1, 10 * np.log10(2)),
        ([[1, 0], [3, 4]], (0 + 3 / 4 + 3 / 5 + 0) / 4, 10 * np.log10(3 / 8)),
        ([[1, 0], [0, 0]], 0.5, np.inf),
        ([[1, 0], [1, 0]], 0.5, np.inf),
        ([[1j, 0.1], [0.1j, -1]], 0.1, -10),
    ],
)
def test_known_gains(gains, amari, index):
    assert amari_distance(gains, np.eye(len(gains))) == pytest.approx(amari)
    assert study_index(gains, np.eye(len(gains))) == pytest.approx(index)


def test_study_index_penalises_a_source_found_twice():
    assert study_index([[1, 0.01], [1, 0.02]], np.eye(2)) == pytest.approx(10 * np.log10(25.005))


def test_fewer_components_than_sources():
    assert study_index(W[:2], A) == np.inf
    with pytest.raises(ValueError, match="2 components for 3 sources"):
        amari_distance(W[:2], A)


@pytest.mark.parametrize("metric", [amari_distance, study_index])
def test_more_channels_than_sources(metric):
    spread = np.random.default_rng(1).standard_normal((5, 3))
    assert metric(W @ np.linalg.pinv(spread), spread @ A) == pytest.approx(metric(W, A))


@pytest.mark.parametrize("metric", [amari_distance, study_index, mutual_information_reduction])
@pytest.mark.parametrize(
    ("unmixing", "message"), [(W * np.nan, "NaN"), (W[0], "2-D"), (W[:, :2], r"\(3, 2\)")]
)
def test_bad_unmixing(metric, unmixing, message):
    with pytest.raises(ValueError, match=message):
        metric(unmixing, A)


def test_information_reduction_of_whitening_gaussian_channels():
    channels = np.random.default_rng(1).standard_normal((50_000, 3)) @ A.T
    information = -np.log2(np.linalg.det(np.corrcoef(channels.T))) / 2
    reduction = mutual_information_reduction(np.linalg.inv(A), channels)
    assert reduction == pytest.approx(information, abs=0.01)


def test_information_reduction_ranks_separations():
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(X.T)))
    best, whitened, nothing, singular = (
        mutual_information_reduction(unmixing, X)
        for unmixing in (np.linalg.inv(A), whitening, np.eye(3), np.diag([1, 1, 0]))
    )
    assert best > whitened > nothing > singular == -np.inf
    assert mutual_information_reduction(np.arange(9).reshape(3, 3), X) == -np.inf
    assert nothing == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("awkward", "tolerance"),
    [
        pytest.param(pd.DataFrame(X), 1e-12, id="data frame"),
        pytest.param(X + 1e8, 1e-6, id="offset"),
        pytest.param(np.float32(X), 1e-6, id="float32"),
        pytest.param(np.int16(X / np.abs(X).max() * 32767), 1e-3, id="int16"),
        pytest.param(np.insert(X, 500, np.zeros((5000, 3)), axis=0), 1e-2, id="digital silence"),
    ],
)
def test_information_reduction_of_awkward_input(awkward, tolerance):
    reduction = mutual_information_reduction(W, awkward)
    assert reduction == pytest.approx(mutual_information_reduction(W, X), abs=tolerance)


def test_information_reduction_treats_coarse_steps_as_noise():
    # Rounding and dither each add a uniform error, which no unmixing can take out.
    errors = np.random.default_rng(1).uniform(-0.5, 0.5, (2, *X.shape)).sum(axis=0)
    reduction = mutual_information_reduction(W, np.round(8 * X))
    assert reduction == pytest.approx(mutual_information_reduction(W, 8 * X + errors), abs=0.05)
    assert reduction == mutual_information_reduction(W, np.round(8 * X))


def test_information_reduction_is_finite_when_a_component_falls_silent():
    sources = X[:, :2].copy()
    sources[:5000, 0] = 0
    reduction = mutual_information_reduction([[1, -1], [0, 1]], sources @ [[1, 0], [1, 1]])
    assert 1 < reduction < np.inf


@pytest.mark.parametrize(
    ("channels", "message"),
    [
        (X * [1, 0, 1], r"Channels \[1\] of X are constant"),
        (X * 1j, "X is complex"),
        (X.T, "transposed"),
        (X[:3], "at least 4 samples"),
    ],
)
def test_information_reduction_of_bad_input(channels, message):
    with pytest.raises(ValueError, match=message):
        mutual_information_reduction(W, channels)
