import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition

from skbss import EFICA, SOBI, FastICA, StableICA
from skbss.datasets import make_mixture, make_sources
from skbss.exceptions import DataWarning, IdentifiabilityWarning
from tests.helpers import autoregressive, mix, worst_sdr

expect_gaussians = pytest.mark.filterwarnings(
    "ignore::skbss.exceptions.IdentifiabilityWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)


def among_noise(kind, seed, denominator=(1,)):
    noise = autoregressive(np.random.default_rng(seed), 8000, *[denominator] * 3)
    sources = make_sources(8000, 3, kind, random_state=seed)
    return make_mixture(np.hstack([sources, noise]), random_state=seed)


@expect_gaussians
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("estimator", "kind", "denominator"),
    [
        (FastICA(max_iter=100), "laplace", [1]),
        (FastICA(max_iter=100), "laplace", [1, -0.9]),  # single rows would make this look stable
        (SOBI(max_iter=30), "autoregressive", [1]),
    ],
    ids=["white noise", "coloured noise", "second order"],
)
def test_sources_score_high_and_a_gaussian_subspace_low(estimator, kind, denominator, seed):
    X, mixing = among_noise(kind, seed, denominator)
    stable = StableICA(estimator, n_refits=10).fit(X)
    is_source = np.abs(stable.components_ @ mixing).argmax(axis=1) < 3
    assert is_source.sum() == 3
    assert stable.stability_[is_source].min() > 0.9
    assert stable.stability_[~is_source].max() < 0.7
    assert stable.refit_similarity_[:, is_source].min() > 0.98
    between = stable.cluster_similarity_
    assert between[np.ix_(is_source, ~is_source)].max() < 0.1
    assert between[np.ix_(~is_source, ~is_source)].min() > 0.1


@pytest.mark.parametrize("estimator", [EFICA(), SOBI(lags=5)], ids=repr)
def test_costs_no_accuracy_and_leaves_its_estimator_alone(estimator):
    X = mix(make_sources(6000, kind=["laplace", "autoregressive"], random_state=0))
    stable = StableICA(estimator, n_refits=4).fit(X)
    assert not hasattr(estimator, "components_")
    assert_array_equal(stable.components_, estimator.fit(X).components_)


class UnluckyByDefault(FastICA):
    def _solve(self, white):
        solution = super()._solve(white)
        turn = np.array([[1, 1], [1, -1]]) if self.random_state is None else np.eye(2)
        return solution._replace(unmixing=turn @ solution.unmixing)


class UnluckyOnAllSamples(FastICA):
    def _solve(self, white):
        solution = super()._solve(white)
        turn = np.array([[1, 0.8], [-0.8, 1]]) if len(white.fast) == 6000 else np.eye(2)
        return solution._replace(unmixing=turn @ solution.unmixing)


def test_a_false_optimum_is_replaced_or_else_scores_low():
    S = make_sources(6000, 2, random_state=0)
    assert worst_sdr(S, StableICA(UnluckyByDefault(), n_refits=4).fit_transform(mix(S))) > 25
    assert StableICA(UnluckyOnAllSamples(), n_refits=4).fit(mix(S)).stability_.max() < 0.3


@expect_gaussians
def test_the_result_depends_on_the_seed_but_not_on_n_jobs():
    X, _ = among_noise("laplace", 0)
    alone, shared, other = (
        StableICA(FastICA(max_iter=50), n_refits=5, **options).fit(X)
        for options in ({}, {"n_jobs": 2}, {"random_state": 1})
    )
    assert_array_equal(shared.components_, alone.components_)
    assert_array_equal(shared.stability_, alone.stability_)
    assert alone.refit_similarity_.shape == (5, 6)
    assert not np.allclose(other.stability_, alone.stability_)


def test_each_warning_comes_once_and_from_the_caller():
    X, _ = among_noise("laplace", 0)
    with pytest.warns(Warning, match="FastICA") as caught:
        StableICA(FastICA(max_iter=2, tol=1e-12), n_refits=4).fit(X)
    assert [each.category.__name__ for each in caught].count("ConvergenceWarning") == 1
    assert len({each.category for each in caught}) == len(caught)
    assert {each.filename for each in caught} == {__file__}


def test_n_components_is_the_estimators_unless_given():
    X, _ = make_mixture(
        make_sources(4000, 3, random_state=0), n_channels=6, snr_db=30, random_state=0
    )
    assert StableICA(FastICA("mle"), n_refits=2).fit(X).stability_.shape == (3,)
    assert StableICA(FastICA(6), n_components=3, n_refits=2).fit(X).stability_.shape == (3,)


def test_masked_rows_do_not_reach_the_stability():
    X = mix(make_sources(6000, 3, "autoregressive", random_state=0))
    keep = np.arange(len(X)) // 100 % 20 != 7
    stable = StableICA(SOBI(), n_refits=4)
    masked = stable.fit(np.where(keep[:, None], X, np.nan), sample_mask=keep).stability_
    assert_allclose(masked, stable.fit(X[keep], segments=np.cumsum(~keep)[keep]).stability_)


def test_a_source_that_half_the_refits_miss_scores_low():
    S = make_sources(6400, 3, random_state=0)
    S[:, 2] *= np.arange(len(S)) // 100 == 7
    stable = StableICA(n_refits=6).fit(mix(S))
    assert np.sort(stable.stability_)[0] < 0.4


def test_resamples_that_cannot_be_fitted_are_counted():
    with pytest.warns((DataWarning, IdentifiabilityWarning), match="could not fit 20 of the 20"):
        stable = StableICA().fit([[0.1], [1.3]])
    assert_array_equal(stable.stability_, [0])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"estimator": decomposition.FastICA()}, "one of skbss's estimators"),
        ({"estimator": FastICA}, "one of skbss's estimators"),
        ({"estimator": FastICA(tol=-1)}, "'tol' parameter of FastICA"),
        ({"n_refits": 1}, "2 or more"),
        ({"n_jobs": 0}, "other than 0"),
        ({"block_length": 200}, "at most an eighth"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(ValueError, match=cause):
        StableICA(**options).fit(make_sources(1000, random_state=0))
