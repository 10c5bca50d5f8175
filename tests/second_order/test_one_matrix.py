"""MolgedeySchuster, GEVD, EVD2 and EVD24."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.stats import kurtosis

from skbss import AMUSE, EVD2, EVD24, GEVD, MolgedeySchuster
from skbss._core.samples import Samples
from skbss._engines.eigenvalue_spread import _crowding
from skbss._engines.one_lag import _autocorrelations
from skbss._engines.windowed import window_cumulants
from skbss.datasets import make_sources
from skbss.exceptions import IdentifiabilityWarning
from tests.helpers import autoregressive, mix, mixing_matrix, standardise, worst_sdr

T = 20_000
ALL = [
    MolgedeySchuster(),
    GEVD(),
    GEVD(statistic="nonstationary"),
    GEVD(statistic="nonstationary", interval=(0, 0.5)),
    GEVD(statistic="nongaussian"),
    EVD2(),
    EVD24(),
]


def rng(seed=0):
    return np.random.default_rng(seed)


def assert_diagonal(matrix, atol):
    assert_allclose(matrix - np.diag(matrix.diagonal()), 0, atol=atol)


def test_molgedey_schuster_leaves_a_lag_at_which_the_sources_agree():
    S = autoregressive(rng(), T, [1, 0, -0.6], [1, 0, 0.4])
    estimator = MolgedeySchuster()
    Y = estimator.fit_transform(mix(S))
    assert estimator.lag_ == 2
    assert worst_sdr(S, Y) > 30
    assert_allclose(Y, AMUSE(lag=2).fit_transform(mix(S)))
    for held_to_one in MolgedeySchuster(lag=1), MolgedeySchuster(max_lag=1):
        with pytest.warns(IdentifiabilityWarning):
            assert held_to_one.fit(mix(S)).lag_ == 1


def test_the_search_for_a_lag_crosses_no_segment_edge():
    Y = rng().standard_normal((500, 2))
    labels = np.repeat([0, 1, 2, 3], [300, 1, 9, 190])
    expected = [
        (Y[lag:] * Y[:-lag])[labels[lag:] == labels[:-lag]].mean(axis=0) for lag in range(1, 21)
    ]
    assert_allclose(_autocorrelations(Samples.of(Y, labels=labels), 20).T, expected, atol=1e-12)


def test_gevd_nonwhite_is_amuse():
    X = mix(autoregressive(rng(), T, [1, -0.8], [1, -0.2], [1, 0.6]))
    assert_array_equal(GEVD(lag=3).fit(X).components_, AMUSE(lag=3).fit(X).components_)


def test_gevd_nonstationary_decorrelates_its_interval():
    S = rng().standard_normal((T, 3))
    S[T // 4 : T // 2] *= [3, 1, 0.3]
    given = GEVD(statistic="nonstationary", interval=(0.25, 0.5))
    Y = given.fit_transform(mix(S))
    assert worst_sdr(S, Y) > 30
    assert_diagonal(Y[T // 4 : T // 2].T @ Y[T // 4 : T // 2] / T, 1e-12)
    assert GEVD(statistic="nonstationary").fit(mix(S)).interval_ == (0.25, 0.5)


@pytest.mark.parametrize("interval", [(0, 1), (0.5, 0.5), (0.6, 0.2), (0, 2), 0.5, (0, 1e-3)])
def test_gevd_refuses_an_interval_of_all_rows_or_none(interval):
    with pytest.raises(ValueError, match="interval"):
        GEVD(statistic="nonstationary", interval=interval).fit(rng().standard_normal((100, 2)))


def test_gevd_nongaussian_tells_equal_kurtoses_apart_by_their_strength():
    S = standardise(rng().uniform(size=(T, 3)))
    rotation = np.linalg.qr(mixing_matrix(3))[0]
    X = S @ (rotation * [1, 2, 3]).T
    estimator = GEVD(statistic="nongaussian").fit(X)
    assert worst_sdr(S, estimator.transform(X)) > 25

    R, W = X.T @ X / T, estimator.components_
    cumulants = W @ ((X.T * (X**2).sum(axis=1)) @ X / T - R * R.trace() - 2 * R @ R) @ W.T
    assert_diagonal(cumulants, 1e-10)
    assert_allclose(cumulants.diagonal(), kurtosis(S)[::-1] * [9, 4, 1], rtol=0.2)
    # On white channels it is FOBI.
    with pytest.warns(IdentifiabilityWarning, match=r"\[0, 1, 2\]"):
        estimator.fit(S @ rotation.T)


def test_gevd_keeps_no_state_of_another_statistic():
    X = mix(make_sources(T, 2, "modulated", random_state=0) * 3)
    estimator = GEVD(1, statistic="nonstationary").fit(X).set_params(statistic="nongaussian").fit(X)
    assert not [name for name in vars(estimator) if name.startswith(("_", "interval_"))]


@pytest.mark.parametrize("whitening", ["standard", "robust"])
def test_evd2_separates_where_every_single_lag_is_degenerate(whitening):
    # Each source is correlated at multiples of its own period only.
    S = autoregressive(rng(), T, *([1, *[0] * (period - 1), -0.6] for period in (3, 4, 5)))
    estimator = EVD2(whitening=whitening)
    assert worst_sdr(S, estimator.fit_transform(mix(S))) > 25
    assert estimator.whitening_ == whitening
    for lag in estimator.lags_:
        with pytest.warns(IdentifiabilityWarning):
            AMUSE(lag=lag).fit(mix(S))


def test_evd2_diagonalises_a_sum_of_its_lags_exactly():
    S = make_sources(T, 4, "autoregressive", random_state=0)
    Y = EVD2(lags=3, whitening="standard").fit_transform(mix(S))
    lagged = np.stack([Y[lag:].T @ Y[:-lag] / (T - lag) for lag in (1, 2, 3)])
    off_diagonals = (lagged + lagged.mT)[:, *np.triu_indices(4, 1)]
    singular = np.linalg.svd(off_diagonals, compute_uv=False)
    assert singular[2] < 1e-12 < 1e-4 < singular[1]


def test_the_gradient_of_the_spread():
    matrices, weights = rng().standard_normal((4, 5, 5)), rng(1).standard_normal(4)
    matrices = matrices + matrices.mT
    expected = approx_fprime(weights, lambda point: _crowding(point, matrices, 0.1)[0])
    assert_allclose(_crowding(weights, matrices, 0.1)[1], expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_only_evd24_separates_coloured_gaussian_and_white_sources_together(seed):
    coloured = autoregressive(rng(seed), T, [1, -0.7], [1, 0.5])
    white = rng(seed + 10).laplace(size=T), rng(seed + 20).uniform(size=T)
    S = standardise(np.column_stack([coloured, *white]))
    assert worst_sdr(S, EVD24().fit_transform(mix(S))) > 20
    with pytest.warns(IdentifiabilityWarning, match=r"components \[\d, \d\] apart"):
        EVD2().fit(mix(S))


def test_delayed_cumulants_follow_their_definition():
    Z = mix(autoregressive(rng(), 3000, [1, -0.7], [1, 0.5])) ** 3
    Z = np.linalg.svd(standardise(Z), full_matrices=False)[0] * np.sqrt(len(Z))
    total = window_cumulants(Samples.of(Z), np.array([0, len(Z)]), np.array([2]), np.ones(2)).total
    now, past = Z[2:], Z[:-2]
    C = now.T @ past / len(now)
    expected = (now.T * (past**2).sum(axis=1)) @ now / len(now) - 2 * np.eye(2) - 2 * C @ C.T
    assert_allclose(total[0], expected, atol=0.01)


@pytest.mark.parametrize("estimator", ALL, ids=repr)
@pytest.mark.parametrize("pole", [0, 0.7])
def test_like_sources_are_named(estimator, pole):
    for seed in range(10):
        with pytest.warns(IdentifiabilityWarning, match=r"\[0, 1\].*SOBI"):
            estimator.fit(mix(autoregressive(rng(seed), 5000, [1, -pole], [1, -pole])))


@pytest.mark.parametrize("estimator", [MolgedeySchuster(), EVD2(), EVD24()], ids=repr)
def test_distinct_spectra_separate_without_a_warning(estimator):
    for seed in range(10):
        S = make_sources(T, 5, "autoregressive", random_state=seed)
        assert worst_sdr(S, estimator.fit_transform(mix(S))) > 25


@pytest.mark.filterwarnings("ignore::skbss.exceptions.IdentifiabilityWarning")
@pytest.mark.parametrize("estimator", ALL, ids=repr)
@pytest.mark.parametrize("n_channels", [1, 3])
def test_tiny_input(estimator, n_channels):
    for n_samples in range(2, 21):
        X = rng(n_samples).standard_normal((n_samples, n_channels))
        assert np.isfinite(estimator.fit_transform(X)).all()
