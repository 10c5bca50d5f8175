import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from sklearn.base import clone

from skbss import EVD2, EVD24, SOBI, SONS
from skbss.exceptions import IdentifiabilityWarning
from tests.helpers import autoregressive, interference, mix, worst_sdr

ROBUST = [SOBI(lags=10, whitening="robust"), EVD2(), EVD24(), SONS()]
ACSOBIRO = SOBI(weighting="frobenius", whitening="robust", whitening_lags=1)
MIXING = np.array([[1.0, 0.6], [0.3, 1.0]])


def noisy_mixture(*denominators):
    rng = np.random.default_rng(0)
    S = autoregressive(rng, 100_000, *denominators)
    return S @ MIXING.T + 0.7 * rng.standard_normal(S.shape)


@pytest.mark.parametrize("estimator", [*ROBUST, ACSOBIRO], ids=repr)
def test_white_sensor_noise_biases_only_standard_whitening(estimator):
    X = noisy_mixture([1, -0.95], [1, -0.9, 0.5])
    Y = estimator.fit_transform(X)
    standard = clone(estimator).set_params(whitening="standard").fit(X)
    assert (estimator.whitening_, standard.whitening_) == ("robust", "standard")
    assert interference(estimator, MIXING).max() < 1e-3
    assert interference(standard, MIXING).max() > 1e-2
    assert abs(np.corrcoef(Y.T)[0, 1]) > 0.1


def test_a_sum_of_lags_serves_where_lag_one_has_both_signs():
    X = noisy_mixture([1, -0.8], [1, 0.8])
    general = SOBI(lags=10, whitening="robust").fit(X)
    assert interference(general, MIXING).max() < 1e-3
    assert general.set_params(whitening_lags=1).fit(X).whitening_ == "standard"


@pytest.mark.parametrize("estimator", [*ROBUST, ACSOBIRO], ids=repr)
def test_a_white_source_means_standard_whitening_and_no_warning(estimator):
    for seed in range(10):
        S = autoregressive(np.random.default_rng(seed), 10_000, [1, -0.8], [1], [1, 0.6])
        Y = estimator.fit_transform(mix(S))
        assert estimator.whitening_ == "standard"
        assert worst_sdr(S, Y) > 20
    assert_array_equal(Y, clone(estimator).set_params(whitening="standard").fit_transform(mix(S)))


@pytest.mark.parametrize("estimator", ROBUST, ids=repr)
def test_proportional_autocorrelations_are_named(estimator):
    noise = np.random.default_rng(0).standard_normal((2, 20_000))
    S = np.column_stack(
        [signal.lfilter([1, b], 1, e) for b, e in zip([0.2, 0.9], noise, strict=True)]
    )
    with pytest.warns(IdentifiabilityWarning, match='whitening="standard"'):
        estimator.fit(mix(S))
    standard = clone(estimator).set_params(whitening="standard")
    assert worst_sdr(S, standard.fit_transform(mix(S))) > 25


@pytest.mark.parametrize(("weighting", "power"), [("equal", 0), ("frobenius", 2)])
def test_sobi_is_stationary_for_its_weighting(weighting, power):
    S = autoregressive(np.random.default_rng(0), 5000, [1, -0.8], [1, -0.2], [1, 0.6])
    Y = SOBI(lags=8, weighting=weighting, tol=1e-10).fit_transform(mix(S))
    D = np.stack([Y[lag:].T @ Y[:-lag] / (len(Y) - lag) for lag in range(1, 9)])
    D = D + D.mT
    pull = np.einsum("k,kii,kij->ij", np.linalg.norm(D, axis=(1, 2)) ** power, D, D)
    assert_allclose(pull, pull.T, atol=1e-7)
