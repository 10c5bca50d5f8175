import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm

from skbss import EASI, Picard
from skbss.exceptions import DataWarning, IdentifiabilityWarning
from tests.helpers import interference, mix, mixing_matrix, standardise, worst_sdr


def sources(n_samples, seed=0):
    rng = np.random.default_rng(seed)
    return standardise(np.c_[rng.laplace(size=n_samples), rng.uniform(size=(n_samples, 2))])


def stream(estimator, X, size):
    for start in range(0, len(X), size):
        estimator.partial_fit(X[start : start + size])
    return estimator


def agreement(Y, other):
    """The least signed correlation of a column with the same column of the other."""
    return (standardise(Y) * standardise(other)).mean(axis=0).min()


@pytest.mark.parametrize("seed", range(5))
def test_fit_separates_both_kinds_where_the_mean_update_vanishes(seed):
    S = sources(5000, seed)
    Y = EASI(random_state=seed).fit_transform(mix(S, seed))
    assert worst_sdr(S, Y) > 22
    assert worst_sdr(Picard().fit_transform(mix(S, seed)), Y) > 70


@pytest.mark.parametrize(("seed", "batch_size"), [(0, 1), (1, 10), (2, 10), (3, 50)])
def test_a_stream_is_separated_from_its_start(seed, batch_size):
    S = sources(12_000, seed)
    X = mix(S, seed) + 7
    easi = stream(EASI(batch_size=batch_size), X, 500)
    Y = easi.transform(X)
    assert worst_sdr(S, Y) > 20
    assert_allclose(Y.std(axis=0), 1, atol=0.15)
    assert_allclose(Y.mean(axis=0), 0, atol=0.1)
    assert_allclose(easi.inverse_transform(Y), X)
    assert easi.explained_variance_ratio_.sum() == pytest.approx(1)
    assert easi.n_samples_seen_ == len(X)


def test_it_tracks_a_drift_that_defeats_a_fixed_matrix():
    S = sources(60_000)
    turn = np.array([[0, 1, 0], [-1, 0, 1], [0, -1, 0]]) / np.sqrt(2)
    mixings = [mixing_matrix(3) @ expm(angle * turn) for angle in np.linspace(0, 2, 300)]
    chunks = [part @ A.T for part, A in zip(np.split(S, 300), mixings, strict=True)]
    easi = EASI().fit(S[:5000] @ mixings[0].T)
    start = (easi.components_ @ mixings[0]).round()
    Y = np.concatenate([easi.partial_fit(chunk).transform(chunk) for chunk in chunks])
    assert agreement(S @ start.T, Y) > 0.99
    with pytest.warns(IdentifiabilityWarning, match="dependent"):
        assert worst_sdr(S, Picard().fit_transform(np.concatenate(chunks))) < 8


def test_the_trajectory_does_not_depend_on_the_mixing():
    left, _, right = np.linalg.svd(mixing_matrix(3, seed=1))
    mixings = [np.eye(3), left * [1, 1e-2, 1e-5] @ right]
    estimators = [EASI(), EASI()]
    paths = np.array(
        [
            [easi.partial_fit(part @ A.T).components_ @ A for part in np.split(sources(3000), 10)]
            for easi, A in zip(estimators, mixings, strict=True)
        ]
    )
    relabelling = (paths[0, 0] @ np.linalg.inv(paths[1, 0])).round()
    assert_array_equal(relabelling @ relabelling.T, np.eye(3))
    assert_allclose(relabelling @ paths[1], paths[0], atol=1e-6)
    assert np.abs(paths[0, -1] - paths[0, 0]).max() > 0.1


def test_interference_is_proportional_to_the_rate():
    def steady_interference(rate):
        S = sources(60_000)
        easi = EASI(learning_rate=rate).fit(S)
        return np.mean([interference(easi.partial_fit(c), np.eye(3)) for c in np.split(S, 60)])

    assert 2.5 < steady_interference(2e-3) / steady_interference(5e-4) < 6


@pytest.mark.parametrize("size", [1, 7, 333])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_size_of_the_chunks_does_not_matter(size, dtype):
    X = mix(sources(1005)).astype(dtype)
    X[500:520] = X[500]
    whole, pieces = EASI().partial_fit(X), stream(EASI(), X, size)
    assert pieces.components_.dtype == dtype
    assert_allclose(pieces.components_, whole.components_, rtol=1e-10)
    assert_allclose(pieces.mean_, whole.mean_, rtol=1e-10)


def test_a_single_row_gives_a_usable_model():
    X = mix(sources(50))
    assert_allclose(EASI().partial_fit(X[:1]).transform(X), X - X[0])
    assert_allclose(EASI(2).partial_fit(X).transform(X), standardise(X)[:, :2])


@pytest.mark.parametrize("fitted", [False, True])
def test_units_and_offsets_change_nothing(fitted):
    X = mix(sources(4000))
    outputs = []
    for data in X, X * [1e-13, 1e-5, 1e20] + [0, 1e3, 0]:
        easi = EASI().fit(data) if fitted else EASI()
        outputs.append(stream(easi, data, 64).transform(data))
    assert worst_sdr(*outputs) > 80
    assert fitted or agreement(*outputs) > 0.9999


@pytest.mark.parametrize("event", ["silence", "pause", "glitch", "other loudness"])
def test_components_keep_their_place_and_sign(event):
    S, A = sources(30_000), mixing_matrix(3)
    easi = EASI().fit(X := S[:5000] @ A.T)
    before = easi.transform(X)
    if event == "silence":
        S[5000:29_000] = 0
    elif event == "pause":
        S[5000:20_000, 1] = 0
    elif event == "glitch":
        S[29_000] = [1e4, -1e4, 1e4]
    else:
        S[5000:] *= [3, 1, 0.3]
    assert agreement(before, stream(easi, S[5000:] @ A.T, 1000).transform(X)) > 0.98


def test_redundant_and_dead_channels():
    S = sources(12_000)
    X = np.c_[S @ mixing_matrix(4, 3).T, np.full(len(S), 0.1)]
    X = np.r_[np.zeros((500, 5)) + X[0], X]
    easi = stream(EASI(), X, 100)
    Y = easi.transform(X)
    assert easi.n_components_ == easi.rank_ == 3
    assert worst_sdr(S, Y[500:]) > 20
    assert_allclose(easi.inverse_transform(Y), X, atol=1e-9)


def test_the_patterns_of_fewer_components_follow_the_channels():
    S, A = sources(20_000), mixing_matrix(5, 3)
    noise = 0.01 * np.random.default_rng(0).standard_normal((len(S), 5))
    easi = EASI(3).fit(S @ A.T + noise)
    X = S @ (A + 0.2 * mixing_matrix(5, 3, seed=1)).T + noise
    Y = stream(easi, X, 1000).transform(X)
    assert worst_sdr(S, Y) > 20
    assert (easi.inverse_transform(Y) - X).std() < 0.02
    assert 0.999 < easi.explained_variance_ratio_.sum() < 1


def test_a_source_that_starts_late_is_found_or_named():
    S = sources(15_000)
    S[:1000, 0] = 0
    X = mix(S)
    assert worst_sdr(S, EASI().partial_fit(X).transform(X)) > 20
    easi = EASI().partial_fit(X[:1000])
    with pytest.warns(DataWarning, match="outgrown the rank of 2") as caught:
        easi.partial_fit(X[1000:])
    assert caught[0].filename == __file__


def test_state_is_plain_and_fit_starts_afresh():
    X = mix(sources(3000))
    easi = EASI().partial_fit(X[:1234])
    assert {type(value) for value in vars(easi).values()} <= {
        np.ndarray,
        bool,
        int,
        float,
        type(None),
    }
    restored = pickle.loads(pickle.dumps(easi)).partial_fit(X[1234:])
    assert_array_equal(restored.components_, easi.partial_fit(X[1234:]).components_)
    fresh = EASI().fit(X).partial_fit(X)
    assert_array_equal(easi.fit(X).partial_fit(X).components_, fresh.components_)


@pytest.mark.parametrize("n_before", [0, 50, 1000])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "in row 3"), (1e200, "Rescale")])
def test_a_bad_chunk_changes_nothing(n_before, value, cause):
    X = mix(sources(1000))
    easi = stream(EASI(), X[:n_before], 100)
    before = pickle.dumps(easi)
    X[3, 1] = value
    with pytest.raises(ValueError, match=cause):
        easi.partial_fit(X)
    assert pickle.dumps(easi) == before


def test_chunks_and_parameters_are_checked():
    frame = pd.DataFrame(mix(sources(300)), columns=["a", "b", "c"])
    easi = EASI().partial_fit(frame)
    with pytest.raises(ValueError, match="feature names should match"):
        easi.partial_fit(frame[["b", "a", "c"]])
    with pytest.raises(ValueError, match="learning_rate"):
        easi.set_params(learning_rate=0).partial_fit(frame)
