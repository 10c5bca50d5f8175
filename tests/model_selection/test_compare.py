import os
import pickle
import sys
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn import decomposition
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skbss import AMUSE, EFICA, FastICA, metrics
from skbss.model_selection import compare
from tests.helpers import mixing_matrix, rich_sources

S, A = rich_sources(3, 3000), mixing_matrix(3)
X = S @ A.T + 5
BLIND = ["score", "mutual_information_reduction"]
BY_SOURCES = ["sdr", "spearman_matched", "spearman_unmatched"]
BY_MIXING = ["study_index", "amari_distance"]
SCORES = BLIND + BY_SOURCES + BY_MIXING
ABOUT_THE_FIT = ["n_components", "fit_time", "cpu_time", "n_iter", "converged", "warnings", "error"]


def linear(matrix):
    return FunctionTransformer(lambda X: X @ matrix.T)


def test_scores_are_those_of_the_metrics():
    row = compare({"ours": EFICA()}, X, S, A).loc["ours"]
    fitted = EFICA().fit(X)
    W, Y = fitted.components_, fitted.transform(X)
    ranks = np.abs(spearmanr(S, metrics.match_sources(S, Y).aligned).statistic[:3, 3:])
    expected = [
        fitted.score(X),
        metrics.mutual_information_reduction(W, X),
        metrics.si_sdr(S, Y).mean(),
        ranks.diagonal().mean(),
        ranks[~np.eye(3, dtype=bool)].mean(),
        metrics.study_index(W, A),
        metrics.amari_distance(W, A),
    ]
    assert_allclose(row[SCORES].astype(float), expected)
    assert (row.n_components, row.n_iter, row.converged) == (3, fitted.n_iter_, True)
    assert row.fit_time > 0
    assert row.cpu_time >= 0
    assert row[["warnings", "error"]].isna().all()


@pytest.mark.parametrize(
    ("truth", "names"), [({}, []), ({"sources": S}, BY_SOURCES), ({"mixing": A}, BY_MIXING)]
)
def test_columns_follow_the_known_truth(truth, names):
    table = compare([AMUSE(), AMUSE(lag=2), AMUSE()], X, **truth)
    assert list(table) == BLIND + names + ABOUT_THE_FIT
    assert list(table.index) == ["AMUSE()", "AMUSE(lag=2)", "AMUSE() #2"]
    assert table[BLIND + names].notna().all(axis=None)
    assert table[["n_iter", "converged"]].isna().all(axis=None)


def test_the_scale_of_the_true_sources_does_not_matter():
    scale = np.array([1e-3, 1, 50])
    expected = compare([EFICA()], X, S, A)[SCORES]
    assert_allclose(compare([EFICA()], X, S * scale, A / scale)[SCORES], expected)


def test_nothing_given_is_changed():
    estimators = [EFICA(), make_pipeline(StandardScaler(copy=False), EFICA())]
    before, mixture = pickle.dumps(estimators), X.copy()
    compare(estimators, mixture)
    assert pickle.dumps(estimators) == before
    assert_array_equal(mixture, X)


@pytest.mark.parametrize("units", [1, [1e-13, 1e-5, 1]])
def test_a_pipeline_scores_as_the_same_separation_does_alone(units):
    estimators = [EFICA(), make_pipeline(StandardScaler(), EFICA())]
    frame = pd.DataFrame(X * units, columns=["Fp1", "Cz", "Oz"])
    table = compare(estimators, frame, S, (A.T * units).T)
    assert_allclose(table[SCORES].iloc[1], table[SCORES].iloc[0], atol=1e-3)
    assert table.converged.all()
    assert table.warnings.isna().all()


def test_a_foreign_score_is_not_used():
    pca = decomposition.PCA().fit(X)
    table = compare([decomposition.PCA(), linear(7 * pca.components_)], X, S, A)
    assert_allclose(table[SCORES].iloc[0], table[SCORES].iloc[1])
    assert abs(table.score.iloc[0] - pca.score(X)) > 0.1


def test_an_object_with_only_fit_and_transform():
    class Oracle:
        def fit(self, X):
            self.unmixing = np.linalg.inv(A)

        def transform(self, X):
            return X @ self.unmixing.T

    oracle = Oracle()
    row = compare([oracle], X, S, A).iloc[0]
    assert row.amari_distance < 1e-12
    assert not vars(oracle)


def test_a_non_linear_transformer_is_scored_by_its_outputs_alone():
    cubed = FunctionTransformer(lambda X: ((X - 5) @ np.linalg.inv(A).T) ** 3)
    row = compare([cubed], X, S, A).iloc[0]
    assert row.spearman_matched == pytest.approx(1)
    assert row[[*BLIND, *BY_MIXING, "error"]].isna().all()


def test_fewer_components_than_sources():
    row = compare([EFICA(2)], X, S, A).iloc[0]
    assert row.score == pytest.approx(EFICA(2).fit(X).score(X))
    assert row.spearman_matched < 2 / 3
    assert row.study_index == np.inf
    assert row[["mutual_information_reduction", "amari_distance", "error"]].isna().all()


def test_redundant_outputs_get_no_blind_score():
    estimators = [EFICA(), decomposition.PCA(), linear(np.eye(4)[[0, 1, 1]])]
    table = compare(estimators, X[:, [0, 1, 2, 0]])
    assert table.score.notna().tolist() == [True, False, False]
    assert table.error.isna().all()


def test_a_dead_channel_changes_nothing():
    estimators = [EFICA(), decomposition.PCA(3)]
    table = compare(estimators, np.insert(X, 1, 0.1, axis=1), S, np.insert(A, 1, 0, axis=0))
    assert_allclose(table[SCORES], compare(estimators, X, S, A)[SCORES], atol=1e-3)


def test_complex_outputs_of_real_data():
    W = EFICA().fit(X).components_
    table = compare([linear(W), linear(W * np.exp([[0.5j], [np.pi / 2 * 1j], [3j]]))], X, S, A)
    known = table[BY_SOURCES + BY_MIXING]
    assert_allclose(known.iloc[1], known.iloc[0])
    assert table[[*BLIND, "warnings", "error"]].iloc[1].isna().all()


def test_complex_data():
    sources, mixing = S + 1j * S[::-1], A + 1j * mixing_matrix(3, seed=1)
    table = compare([linear(np.linalg.inv(mixing)), EFICA()], sources @ mixing.T, sources, mixing)
    assert table.sdr.iloc[0] > 100
    assert table.amari_distance.iloc[0] < 1e-12
    assert "no complex form" in table.error.iloc[1]


def test_convergence_of_other_packages_and_of_searches():
    estimators = [
        decomposition.FastICA(random_state=0),
        decomposition.FastICA(max_iter=1, random_state=0),
        decomposition.FastICA(max_iter=1, algorithm="deflation", random_state=0),
        GridSearchCV(FastICA(), {"fun": ["cube", "exp"]}, cv=2),
    ]
    assert compare(estimators, X).converged.tolist() == [True, False, False, True]


@pytest.mark.parametrize(("backend", "n_jobs"), [("loky", None), ("loky", 2), ("threading", 2)])
def test_failures_and_warnings_stay_in_their_rows(backend, n_jobs, capsys):
    estimators = {
        "fails": EFICA(tol=-1),
        "warns": FastICA(max_iter=1, tol=1e-13),
        "gives NaN": linear(np.full((3, 3), np.nan)),
        "works": EFICA(),
    }
    with joblib.parallel_config(backend):
        table = compare(estimators, X, S, n_jobs=n_jobs)
    assert list(table.index) == list(estimators)
    assert table.error.notna().tolist() == [True, False, True, False]
    assert table.warnings.notna().tolist() == [False, True, False, False]
    assert table.error["fails"].startswith("ValueError: The 'tol' parameter")
    assert "ConvergenceWarning: FastICA did not converge" in table.warnings["warns"]
    assert not table.converged["warns"]
    assert table.fit_time["gives NaN"] > 0
    assert table.score["works"] == pytest.approx(EFICA().fit(X).score(X))
    progress = capsys.readouterr()
    assert not progress.out
    assert [line[:5] for line in progress.err.splitlines()] == ["[1/4]", "[2/4]", "[3/4]", "[4/4]"]


def test_a_broken_pool_loses_only_the_culprits():
    lock = threading.Lock()
    estimators = {
        "ends its worker": FunctionTransformer(lambda X: os._exit(1)),
        "cannot be pickled": FunctionTransformer(lambda X: lock and X),
        "works": EFICA(),
    }
    assert compare(estimators, X, n_jobs=2).error.notna().tolist() == [True, True, False]


def test_progress_comes_as_results_arrive_or_not_at_all(capsys):
    seen = []
    spy = FunctionTransformer(lambda X: seen.append(capsys.readouterr().err) or X)
    compare({"first": AMUSE(), "second": spy}, X)
    assert seen[0].startswith("[1/2] first: ")
    capsys.readouterr()
    compare([AMUSE()], X, verbose=False)
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"X": X.T, "sources": None}, "transposed"),
        ({"X": X[:, 0]}, r"X must have shape \(n_samples, n_channels\)"),
        ({"X": X * np.nan}, "X contains NaN"),
        ({"X": X * 0}, "constant"),
        ({"X": np.ma.masked_greater(X, 6)}, "masked array"),
        ({"sources": S[1:]}, "same number of samples"),
        ({"mixing": A[:2]}, r"mixing must have shape .*\(3, 3\)"),
        ({"mixing": A[:, :2]}, r"mixing must have shape .*\(3, 3\)"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"estimators": []}, "empty"),
        ({"estimators": EFICA()}, "a dict or a list"),
        ({"estimators": make_pipeline(StandardScaler(), EFICA())}, "a dict or a list"),
        ({"estimators": [EFICA]}, "instances"),
        ({"estimators": ["EFICA"]}, "instances"),
    ],
)
def test_bad_arguments_are_refused_before_any_fit(arguments, cause, capsys):
    with pytest.raises(ValueError, match=cause):
        compare(**{"estimators": [EFICA()], "X": X, "sources": S} | arguments)
    assert not capsys.readouterr().err


def test_missing_pandas_is_named_before_any_fit(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match=r"pip install .*pandas"):
        compare([EFICA()], X)
    assert not capsys.readouterr().err
