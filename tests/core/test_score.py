import array_api_strict
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr
from sklearn.model_selection import GridSearchCV

import skbss
from benchmarks import problems
from benchmarks.score import KINDS, scores_and_sdrs
from skbss import BGSEP, SOBI, FastICA
from skbss._core import samples
from skbss._core.samples import Samples
from skbss._core.score import _WINDOW, _recent_sums, log_likelihood
from skbss.datasets import make_mixture, make_sources
from tests.helpers import autoregressive, mixing_matrix, rich_complex_sources, rich_sources

pytestmark = pytest.mark.filterwarnings(
    "ignore::skbss.exceptions.IdentifiabilityWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)


def score_of(unmixing, X):
    estimator = SOBI().fit(X)
    estimator.components_, estimator.mixing_ = unmixing, np.linalg.inv(unmixing)
    return estimator.score(X)


@pytest.mark.parametrize("kind", ["laplace", "uniform", "skewed", "autoregressive", "modulated"])
def test_falls_as_the_sources_get_mixed(kind):
    S = make_sources(10_000, 2, kind, random_state=0)
    scores = [
        score_of(np.array([[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]]), S)
        for a in np.radians([0, 8, 20, 45])
    ]
    assert (np.diff(scores) < 0).all()


def test_sees_changes_of_variance_beyond_the_heavy_tails_that_they_cause():
    S = make_sources(10_000, 2, "modulated", random_state=0)
    shuffled = np.random.default_rng(0).permutation(S)
    assert score_of(np.eye(2), S) > score_of(np.eye(2), shuffled) + 0.1


def test_is_the_true_log_likelihood():
    rng = np.random.default_rng(0)
    S = np.column_stack(
        [
            rng.standard_normal(100_000),
            rng.laplace(size=100_000),
            autoregressive(rng, 100_000, [1, -0.9]),
        ]
    )
    gaussian = np.log(2 * np.pi * np.e) / 2
    entropy = gaussian + (1 + np.log(2)) + (gaussian + np.log(1 - 0.9**2) / 2)
    mixing = mixing_matrix(3)
    expected = -entropy - np.linalg.slogdet(mixing)[1]
    assert score_of(np.linalg.inv(mixing), S @ mixing.T) == pytest.approx(expected, abs=0.02)


def test_dropping_a_source_costs_and_dropping_noise_does_not():
    rng = np.random.default_rng(0)
    S = autoregressive(rng, 20_000, [1, -0.9], [1, 0.9], [1, 0, 0.8])
    X = S @ mixing_matrix(6, 3).T + 0.1 * rng.standard_normal((len(S), 6))
    two, three, six = (SOBI(n).fit(X[:10_000]).score(X[10_000:]) for n in (2, 3, 6))
    assert three > two + 1
    assert three == pytest.approx(six, abs=0.03)


@pytest.mark.parametrize("n_rows", [1, 2, 15])
def test_is_finite_on_a_few_rows(n_rows):
    X = make_sources(1000, 3, random_state=0)
    assert np.isfinite(SOBI().fit(X).score(X[:n_rows]))


@pytest.mark.parametrize("kind", KINDS)
def test_ranks_the_estimators_by_their_true_sdr(kind):
    names = "AMUSE BARBI BGSEP BlockEFICA EFICA FOBI FastICA Infomax JADE SOBI SONS WASOBI"
    candidates = [getattr(skbss, name)() for name in names.split()]
    trials = [scores_and_sdrs(candidates, KINDS[kind](5, 10_000, seed)) for seed in range(3)]
    assert np.median([spearmanr(*trial).statistic for trial in trials]) >= 0.8


@pytest.mark.parametrize(("count", "snr_db"), [(2, 30), (4, 5), (8, 20)])
@pytest.mark.parametrize(
    ("kind", "estimator"),
    [
        ("laplace", FastICA(max_iter=50)),
        ("speech", FastICA(max_iter=50)),
        ("autoregressive", SOBI(lags=10, max_iter=20)),
        ("modulated", BGSEP(max_iter=20)),
    ],
)
def test_a_search_finds_the_number_of_sources_by_a_clear_margin(kind, estimator, count, snr_db):
    if kind == "speech":
        S = problems.speech(count, 15_000, count).sources
    else:
        S = make_sources(4500, count, kind, random_state=count)
    X, _ = make_mixture(S, n_channels=12, snr_db=snr_db, random_state=count)
    grid = {"n_components": [count, count - 1, count + 1, 12]}
    results = GridSearchCV(estimator, grid, cv=3, refit=False).fit(X).cv_results_
    right, *others = results["mean_test_score"]
    assert right > max(others) + 0.005


@pytest.mark.parametrize("library", [np, array_api_strict])
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("draw", [rich_sources, rich_complex_sources])
def test_does_not_depend_on_the_blocks_or_the_array_library(draw, masked, library, monkeypatch):
    X = draw()
    keep = np.random.default_rng(0).random(len(X)) > 0.01 if masked else None
    model = np.eye(3)[:2], np.eye(3)[:, :2], 1
    expected = log_likelihood(Samples.of(X, keep), *model)
    monkeypatch.setattr(samples, "BLOCK_VALUES", 1)
    actual = log_likelihood(Samples.of(library.asarray(X), keep), *model)
    assert actual == pytest.approx(expected, abs=1e-7)


def test_the_local_variance_stays_within_its_run():
    values = np.random.default_rng(0).random((1, 300))
    age = np.concatenate([np.arange(length) for length in (70, 1, 20, 49, 160)])
    expected = [values[0, t - min(age[t], _WINDOW) : t].sum() for t in range(_WINDOW, 300)]
    assert_allclose(_recent_sums(values, age)[0], expected)
