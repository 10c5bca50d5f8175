import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skbss import AMUSE, FOBI, JADE, SOBI, WASOBI
from skbss.exceptions import DataWarning, IdentifiabilityWarning
from tests.helpers import (
    complex_mixing,
    mix,
    mixing_matrix,
    rich_complex_sources,
    rich_sources,
    worst_sdr,
)

METHODS = [
    AMUSE(lag=2),
    SOBI(tol=1e-9),
    SOBI(lags=[2, 7], whitening="robust", tol=1e-9),
    WASOBI(tol=1e-9),
    FOBI(),
    JADE(tol=1e-9),
]
each_method = pytest.mark.parametrize("method", METHODS, ids=repr)
# The first few rows of a stream rightly draw the warnings that they would from `fit`.
short_starts = pytest.mark.filterwarnings(
    "ignore::skbss.exceptions.IdentifiabilityWarning",
    "ignore::skbss.exceptions.DataWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)


def streamed(method, X, cuts, **metadata):
    estimator = clone(method)
    for rows in np.split(np.arange(len(X)), sorted(cuts)):
        estimator.partial_fit(X[rows], **{name: values[rows] for name, values in metadata.items()})
    return estimator


def assert_as_one_fit(method, X, cuts, least_db=110, **metadata):
    whole, pieces = clone(method).fit(X, **metadata), streamed(method, X, cuts, **metadata)
    X = X[metadata.get("sample_mask", slice(None))]
    assert pieces.rank_ == whole.rank_
    assert worst_sdr(whole.transform(X), pieces.transform(X)) > least_db
    assert_allclose(pieces.mean_, whole.mean_, atol=1e-12 * np.abs(X).max())
    assert_allclose(pieces.transform(X).std(axis=0), 1, rtol=1e-5)


@short_starts
@each_method
@given(st.sets(st.integers(1, 5999), max_size=5), st.integers(1, 5990))
def test_any_split_gives_the_result_of_one_fit(method, cuts, start):
    assert_as_one_fit(method, mix(rich_sources()) + 3, cuts | {1, start, start + 1, start + 3})


@short_starts
@each_method
def test_masks_and_segments_span_calls(method):
    X = mix(rich_sources())
    keep = np.ones(len(X), dtype=bool)
    keep[:3] = keep[990:1000] = keep[2000:2600] = keep[3050] = False
    X[~keep] = np.nan
    cuts = [2, 1000, 2000, 2300, 3000, 3060, 4000, 4500]
    labels = np.where(np.arange(len(X)) < 4000, "rest", "task")
    assert_as_one_fit(method, X, cuts, sample_mask=keep, segments=labels)


def ill_conditioned(S):
    left, _, right = np.linalg.svd(mixing_matrix(3))
    return S @ (left * [1, 1e-3, 1e-6] @ right).T


def late(S):
    S[:2000, 1] = 0
    return mix(np.concatenate([np.zeros((1500, 3)), S]))


def referenced(S):
    X = S @ mixing_matrix(4, 3).T
    return (X - X.mean(axis=1, keepdims=True)).astype("f").astype("d")


@short_starts
@each_method
@pytest.mark.parametrize(
    "make",
    [
        ill_conditioned,
        late,
        referenced,
        lambda S: mix(S) + 1e8,
        lambda S: np.insert(mix(S) * [1e-13, 1e-5, 1e-13], 1, 0.1, axis=1),
        lambda S: mix(np.tile(S, (9, 1))),
    ],
)
def test_awkward_streams(method, make):
    assert_as_one_fit(method, make(rich_sources()), [700, 1400, 3000, 5000], least_db=90)


@pytest.mark.parametrize("method", [AMUSE(), SOBI(tol=1e-9), JADE(tol=1e-9)], ids=repr)
def test_complex_streams(method):
    assert_as_one_fit(method, rich_complex_sources() @ complex_mixing(3).T + 1j, [3000, 3001])


@each_method
def test_components_keep_their_identity_through_a_pickle(method):
    S = np.concatenate([rich_sources() * [1, 2, 3], rich_sources(seed=1) * [3, 2, 1] * [1.5, 1, 1]])
    X = S @ np.linalg.qr(mixing_matrix(3))[0].T
    estimator = clone(method).partial_fit(X[:6000])
    before = estimator.transform(X)
    stored = pickle.dumps(estimator)
    assert b"_engines" not in stored
    after = pickle.loads(stored).partial_fit(X[6000:]).transform(X)
    assert (np.corrcoef(before.T, after.T).diagonal(3) > 0.9).all()
    assert not np.allclose(after, clone(method).fit_transform(X), atol=0.5)


@each_method
def test_a_long_stream_keeps_a_bounded_state_and_its_warnings(method):
    rng, estimator = np.random.default_rng(0), clone(method)
    for _ in range(4):
        with pytest.warns(IdentifiabilityWarning):
            estimator.partial_fit(rng.standard_normal((50_000, 3)))
    assert len(pickle.dumps(estimator)) < 10**6


def test_nothing_to_solve_yet():
    estimator = AMUSE(lag=5).partial_fit(np.zeros((3, 2))).partial_fit(np.eye(2))
    with pytest.raises(NotFittedError):
        estimator.transform(np.eye(2))


@each_method
def test_a_bad_chunk_changes_nothing(method):
    X = mix(rich_sources())
    estimator = clone(method).partial_fit(X[:4000])
    for chunk, cause in [(X * np.nan, "NaN"), (X[:, :2], "features"), (X * 1e200, "Rescale")]:
        with pytest.raises(ValueError, match=cause):
            estimator.partial_fit(chunk)
    Y = estimator.partial_fit(X[4000:]).transform(X)
    assert worst_sdr(clone(method).fit_transform(X), Y) > 110


def test_fit_ends_a_stream_and_starts_none():
    X, other = mix(rich_sources()), mix(rich_sources(seed=1), seed=1)
    estimator = SOBI().partial_fit(other).fit(other)
    with pytest.warns(DataWarning, match="starts a new stream"):
        Y = estimator.partial_fit(X).transform(X)
    assert worst_sdr(SOBI().fit_transform(X), Y) > 80


def test_refusals():
    X = mix(rich_sources())
    with pytest.raises(ValueError, match="no sums for the new lags"):
        AMUSE().partial_fit(X).set_params(lag=2).partial_fit(X)
    with pytest.raises(ValueError, match="all real or all complex"):
        AMUSE().partial_fit(X).partial_fit(X * 1j)
    for method in (SOBI(), FOBI()):
        with pytest.raises(ValueError, match=r"limited to \d+ channels.*transposed"):
            method.partial_fit(X.T)
