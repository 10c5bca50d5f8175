"""Ordinary data that breaks other packages. Any warning that a test does not expect fails it."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal
from sklearn.base import clone

from skbss import FastICA
from skbss.exceptions import DataWarning, IdentifiabilityWarning
from skbss.hybrid import AutoICA
from tests.helpers import mix, mixing_matrix, rich_sources, same_db, worst_sdr


def average_reference(S):
    X = S @ mixing_matrix(4, 3).T
    return X - X.mean(axis=1, keepdims=True)


RANK_DEFICIENT = {
    "average reference": (average_reference, 1e-10),
    "in float32": (lambda S: average_reference(S).astype("f"), 1e-4),
    "in float32, as float64": (lambda S: average_reference(S).astype("f").astype("d"), 1e-5),
    "in integers": (lambda S: np.round(300 * average_reference(S)).astype("h") / 300, 1e-2),
    "duplicate": (lambda S: mix(S)[:, [0, 1, 0, 2]], 1e-10),
    "scaled duplicate": (lambda S: (mix(S)[:, [0, 1, 0, 2]] * [1, 1, 3, 1]).astype("f"), 1e-4),
}


@pytest.mark.parametrize("case", RANK_DEFICIENT)
def test_rank_deficient(estimator, S, case):
    make, rounding = RANK_DEFICIENT[case]
    X = make(S)
    Y = estimator.fit_transform(X)
    assert estimator.n_components_ == 3
    assert worst_sdr(S, Y) > 15
    assert_allclose(estimator.inverse_transform(Y), X, atol=rounding)


@pytest.mark.parametrize(("position", "value"), [(0, 0.0), (1, 0.1), (3, -1e9)])
def test_dead_channel(estimator, X, position, value):
    expected = clone(estimator).fit_transform(X)
    X = np.insert(X, position, value, axis=1)
    Y = estimator.fit_transform(X)
    assert worst_sdr(expected, Y) > same_db(estimator)
    assert_allclose(estimator.inverse_transform(Y), X, atol=1e-9)
    assert np.isfinite(estimator.score(X))
    X[5, position] = np.nan  # though no source reads that channel
    with pytest.raises(ValueError, match="NaN"):
        estimator.transform(X)


@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-13, 0), (1e30, 0), ([1e-13, 1e-5, 1e-13], 0), (1, [1e8, -1e8, 0])]
)
def test_units_and_offsets(estimator, X, scale, offset):
    if np.ndim(scale) and not estimator._equivariant:
        pytest.skip("the method depends on the channels' units")
    clean = clone(estimator).fit(X)
    changed = X * scale + offset
    assert worst_sdr(clean.transform(X), estimator.fit_transform(changed)) > same_db(estimator)
    log_jacobian = np.log(np.broadcast_to(scale, 3)).sum()
    assert estimator.score(changed) + log_jacobian == pytest.approx(clean.score(X), abs=1e-3)


def test_condition_number_of_a_million(estimator, S, X):
    left, _, right = np.linalg.svd(mixing_matrix(3))
    Y = estimator.fit_transform(S @ (left * [1, 1e-3, 1e-6] @ right).T)
    assert_allclose(Y.std(axis=0), 1, rtol=1e-6)
    if estimator._equivariant:
        assert worst_sdr(clone(estimator).fit_transform(X), Y) > 50


def test_storage(estimator, X, tmp_path):
    integers = np.round(X / np.abs(X).max() * 32767).astype(np.int16)
    expected = clone(estimator).fit_transform(integers.astype(float))
    read_only = integers.astype(float)
    read_only.flags.writeable = False
    np.save(tmp_path / "X.npy", integers)
    for stored in (
        integers,
        integers.astype(">i2"),
        read_only,
        np.asfortranarray(read_only),
        np.repeat(read_only, 2, axis=1)[:, ::2],
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        pd.DataFrame(integers),
        pd.DataFrame(integers).astype({0: "Int16", 1: "float32"}),
        integers.tolist(),
    ):
        assert_allclose(estimator.fit_transform(stored), expected, atol=1e-3)


def test_digital_silence(estimator, S):
    S = np.concatenate([np.zeros((3000, 3)), S[:3000], np.zeros((4000, 3)), S[3000:]])
    X = mix(S)
    assert worst_sdr(S, estimator.fit_transform(X)) > 15
    assert np.isfinite(estimator.score(X))


def test_empty_frequency_band(estimator):
    S = signal.resample(rich_sources(), 12_000)
    X = mix(S)
    assert worst_sdr(S, estimator.fit_transform(X)) > 15
    assert np.isfinite(estimator.score(X))


@pytest.mark.filterwarnings(
    "ignore::skbss.exceptions.IdentifiabilityWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)
def test_the_spikes_of_a_source_are_no_glitches():
    rng = np.random.default_rng(0)
    spikes = rng.normal(size=20_000) * (rng.random(20_000) < 0.003)
    S = np.column_stack([200 * spikes, rng.laplace(size=(20_000, 2))])
    assert worst_sdr(S, FastICA().fit_transform(mix(S))) > 20  # a warning would fail this


def test_glitches_are_named(estimator, S, X):
    rows = [17, 2500, 5999]
    X[rows, [0, 2, 0]] += 1000 * X.std() * np.array([1, -1, 1])
    keep = ~np.isin(np.arange(len(X)), rows)
    if isinstance(estimator, AutoICA):
        assert estimator.fit(X).glitches_.tolist() == rows
        assert worst_sdr(S[keep], estimator.transform(X[keep])) > 15
    else:
        with pytest.warns(DataWarning, match="rows 17, 2500, 5999.*sample_mask"):
            estimator.fit(X)
    assert np.isfinite(estimator.components_).all()
    assert worst_sdr(S[keep], estimator.fit(X, sample_mask=keep).transform(X[keep])) > 15


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_sources_that_cannot_be_told_apart_are_named(estimator):
    noise = np.random.default_rng(0).standard_normal((6000, 2))
    S = np.column_stack([rich_sources()[:, [0, 2]] * [4, 1], noise * [2, 0.5]])
    rotation = np.linalg.qr(mixing_matrix(4))[0]
    with pytest.warns(
        IdentifiabilityWarning, match=r"components \[\d, \d\].*(SOBI|EFICA) can"
    ) as w:
        Y = estimator.fit_transform(S @ rotation.T)
    holds_noise = (np.corrcoef(Y.T, noise.T)[:4, 4:] ** 2).sum(axis=1) > 0.5
    assert str(np.flatnonzero(holds_noise).tolist()) in str(w.pop(IdentifiabilityWarning).message)


def test_more_components_than_the_rank(estimator, S):
    with pytest.warns(DataWarning, match="n_components=4 is above the rank"):
        Y = estimator.set_params(n_components=4).fit_transform(average_reference(S))
    assert worst_sdr(S, Y) > 15


@pytest.mark.filterwarnings(
    "ignore::skbss.exceptions.IdentifiabilityWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)
def test_transposed(estimator):
    X = mix(rich_sources(4, 20_000)).T
    tracemalloc.start()
    with pytest.warns(DataWarning, match="transposed"):
        estimator.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * X.nbytes
    assert_allclose(estimator.inverse_transform(estimator.transform(X)), X, atol=1e-9)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_values(estimator, X, value):
    Y = estimator.fit_transform(X)
    X[1234, 1] = Y[1234, 1] = value
    for call in (estimator.fit, estimator.transform, estimator.score):
        with pytest.raises(ValueError, match="NaN or infinity, in row 1234"):
            call(X)
    for components in ([0], []):
        with pytest.raises(ValueError, match="NaN or infinity"):
            estimator.remove(X, components)
    with pytest.raises(ValueError, match="NaN or infinity"):
        estimator.inverse_transform(Y)


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (np.empty((0, 3)), "0 sample"),
        (np.empty((10, 0)), "0 feature"),
        (np.ones((1, 3)), "1 sample"),
        (np.arange(10.0), "2D array"),
        (np.zeros((50, 3)), "all zeros"),
        (np.full((50, 3), 0.1), "constant"),
        (np.eye(5) * 1e200, "Rescale"),
        (np.eye(5) * 1e-200, "Rescale"),
        (mix(rich_sources()).astype("f") * 1e-40, "Rescale"),
        (pd.DataFrame({"Cz": [1.0, 2], "t": pd.to_timedelta([0, 1])}), r"times.*\['t'\]"),
        (np.ma.masked_greater(np.eye(5), 0), "masked array"),
        (np.array([["a", "b"], ["c", "d"]]), "strings"),
    ],
)
def test_unusable_arrays(estimator, X, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.fit(X)


def test_complex_input_is_refused_by_name(estimator, X):
    if estimator._accepts_complex:
        pytest.skip("the method has a complex form")
    with pytest.raises(ValueError, match=f"{type(estimator).__name__} has no complex form"):
        estimator.fit(X * 1j)


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"sample_mask": [True] * 5}, "sample_mask needs one entry a row"),
        ({"sample_mask": np.arange(6000)}, "must be boolean"),
        ({"sample_mask": np.zeros(6000, bool)}, "keeps 0 rows"),
        ({"sample_mask": pd.Series([True] * 5999 + [None], dtype="boolean")}, "missing"),
        ({"segments": [0, 1]}, "segments needs one entry a row"),
        ({"segments": np.full(6000, np.nan)}, "segments contains NaN"),
    ],
)
def test_bad_metadata(estimator, X, metadata, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.fit(X, **metadata)


@pytest.mark.parametrize("value", ["nonsense", -1, np.nan, [[]]])
def test_bad_parameters(estimator, X, value):
    for name in estimator.get_params(deep=False).keys() - ({"n_jobs"} if value == -1 else set()):
        with pytest.raises(ValueError, match=name):
            clone(estimator).set_params(**{name: value}).fit(X)
