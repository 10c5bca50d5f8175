import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.exceptions import ConvergenceWarning

from benchmarks import problems
from skbss import GibbsBSS
from skbss._engines.sparse.student_t import Model, posterior_mean
from skbss.metrics import si_sdr
from tests.helpers import worst_sdr
from tests.sparse.notes import notes, pan, worst_angle

STEREO = pan(10, 70, 130)
DEGREES = [2, 2.5, 3]


@pytest.fixture(scope="module")
def spikes():
    """Data from the model, and a chain that started two degrees off."""
    sources = np.random.default_rng(0).standard_t(DEGREES, (8000, 3))
    model = GibbsBSS(transformation="identity", direction_finder=pan(12, 68, 132))
    return sources, model, model.fit_transform(sources @ STEREO.T)


def test_recovers_the_laws(spikes):
    _, model, _ = spikes
    assert_allclose(model.degrees_of_freedom_, DEGREES, rtol=0.2)
    assert_allclose(model.scales_ * np.linalg.norm(model.mixing_, axis=0), 1, rtol=0.15)


def test_the_spreads_match_the_errors(spikes):
    sources, model, estimates = spikes
    lengths = np.linalg.norm(model.mixing_, axis=0)
    signs = np.sign((model.mixing_ * STEREO).sum(axis=0))
    errors = np.linalg.norm(model.mixing_ - STEREO * lengths * signs, axis=0)
    spreads = np.linalg.norm(model.mixing_std_, axis=0)
    assert (errors < 4 * spreads).all()
    assert (spreads < np.radians(1.5) * lengths).all()
    assert_allclose(
        model.source_std_, (estimates - sources * signs / lengths).std(axis=0), rtol=0.1
    )


def test_the_trace_leads_from_the_start_to_the_estimates(spikes):
    _, model, _ = spikes
    kept = slice(model.n_iter_ // 2, None)
    assert model.mixing_trace_.shape == (model.n_iter_, 2, 3)
    assert worst_angle(STEREO, model.mixing_trace_[0]) > 1.5
    assert_allclose(model.mixing_trace_[kept].mean(axis=0), model.mixing_, rtol=1e-3)
    assert_allclose(model.mixing_trace_[kept].std(axis=0), model.mixing_std_)
    assert_allclose(model.degrees_of_freedom_trace_[kept].mean(axis=0), model.degrees_of_freedom_)
    assert_allclose(model.scales_trace_[kept].mean(axis=0), model.scales_)
    assert model.converged_
    assert model.convergence_[-1] == pytest.approx(model.r_hat_.max() - 1)


def test_a_chain_still_on_its_way_is_reported(spikes):
    model = GibbsBSS(transformation="identity", direction_finder=pan(25, 60, 115), max_iter=40)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model.fit(spikes[0] @ STEREO.T)
    assert model.r_hat_.max() > 1.2


def test_the_posterior_mean_is_that_of_quadrature():
    model = Model(STEREO, 1e-4, np.array([[0.7], [1.0], [2.0]]), np.array([[0.1], [0.3], [0.2]]))
    points = np.array([[3.0, 0.2, -1.0], [2.0, 0.1, 4.0]])
    null = np.linalg.svd(STEREO)[2][-1]
    lines = (np.linalg.pinv(STEREO) @ points).T[..., None] + np.outer(null, np.r_[-60:60:0.002])
    weights = stats.t.pdf(lines, model.degrees, scale=model.scales).prod(axis=1, keepdims=True)
    found = posterior_mean(np.repeat(points, 2000, axis=1), model, 600, seed=0)
    expected = (lines * weights).sum(axis=2) / weights.sum(axis=2)
    assert_allclose(found.reshape(3, 3, -1).mean(axis=2).T, expected, atol=0.05)


def test_measures_and_removes_noise():
    sources = notes(2)
    X = sources @ pan(10, 70).T + 0.3 * np.random.default_rng(0).standard_normal(sources.shape)
    model = GibbsBSS()
    estimates = model.fit_transform(X)
    assert 0.5 < model.noise_variance_ / 0.09 < 1.2  # the laws' peaks take some of it
    assert worst_sdr(sources, estimates) > worst_sdr(sources, X @ model.components_.T) + 3


def test_transform_is_fixed_by_the_fit_and_follows_the_level():
    sources = notes(n_samples=3000)
    X = sources @ STEREO.T
    model = GibbsBSS(transformation="mdct", random_state=np.random.default_rng(0))
    estimates = model.fit_transform(X)
    assert_array_equal(model.transform(X), estimates)
    assert worst_sdr(estimates, model.transform(1e-6 * X + model.mean_)) > 20
    assert not model.transform(np.tile(model.mean_, (50, 1))).any()


def test_matches_the_l1_baseline_on_speech():
    cases = [problems.panned("speech", 3, seed) for seed in range(5)]
    assert np.mean([si_sdr(S, GibbsBSS().fit_transform(X)).mean() for X, S, _ in cases]) > 13.9


@pytest.mark.filterwarnings("ignore::skbss.exceptions.IdentifiabilityWarning")
def test_a_few_rows_get_a_short_chain():
    with pytest.warns(ConvergenceWarning, match="longer recording"):
        assert GibbsBSS().fit(np.random.default_rng(0).random((20, 3))).n_iter_ == 40


def test_too_many_sources_are_refused():
    with pytest.raises(ValueError, match="limited to 16 sources"):
        GibbsBSS(direction_finder=pan(*range(0, 170, 10))).fit(notes() @ STEREO.T)
