import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition

from skbss import FastICA
from skbss.exceptions import DataWarning, IdentifiabilityWarning
from tests.helpers import autoregressive, mean_isr_db, mix, standardise, worst_sdr


@pytest.fixture
def S():
    rng = np.random.default_rng(0)
    return standardise(np.c_[rng.laplace(size=(4000, 2)), rng.uniform(size=4000)])


def cube(x, gain=1):
    return gain * x**3, (3 * gain * x**2).mean(axis=-1)


def test_takes_the_parameters_of_scikit_learn():
    theirs = decomposition.FastICA().get_params()
    assert FastICA().get_params() == theirs | {
        "max_iter": 1000,
        "warm_start": False,
        "verbose": False,
    }


@pytest.mark.parametrize("algorithm", ["parallel", "deflation"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fun": "exp"},
        {"fun": "cube", "whiten_solver": "eigh"},
        {"fun_args": {"alpha": 1.7}},
        {"fun": cube, "fun_args": {"gain": 2}},
        {"whiten": "arbitrary-variance"},
    ],
)
def test_agrees_with_scikit_learn(S, algorithm, options):
    X = mix(S) + 3
    start = np.random.default_rng(0).standard_normal((3, 3))
    options = options | {"algorithm": algorithm, "w_init": start, "tol": 1e-13}
    ours, theirs = FastICA(**options).fit(X), decomposition.FastICA(**options).fit(X)
    assert_allclose(ours.whitening_, theirs.whitening_, rtol=1e-8)
    gain = np.abs(ours.components_ @ theirs.mixing_)
    assert_allclose(np.sort(gain), [[0, 0, 1]] * 3, atol=1e-5)
    assert_allclose(ours.inverse_transform(ours.transform(X, copy=False), copy=False), X)


def test_whiten_false_takes_the_data_as_it_is(S):
    Z = decomposition.PCA(whiten=True).fit_transform(mix(S))
    estimator = FastICA(whiten=False).fit(Z)
    assert_allclose(estimator.components_ @ estimator.components_.T, np.eye(3), atol=1e-12)
    assert_allclose(estimator.transform(Z), Z @ estimator.components_.T, atol=1e-12)
    assert worst_sdr(S, estimator.transform(Z)) > 25
    with pytest.warns(UserWarning, match="Ignoring n_components"):
        assert FastICA(2, whiten=False).fit(Z).n_components_ == 3
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        FastICA(whiten=False).fit(mix(S))
    assert caught[0].category is DataWarning


@pytest.mark.parametrize("algorithm", ["parallel", "deflation"])
def test_escapes_an_exact_saddle(algorithm):
    half = np.random.default_rng(0).laplace(size=(2000, 2))
    S = np.concatenate([half, half[:, ::-1]])  # symmetric, so that 45° is exactly stationary
    X = S @ np.array([[2, 1], [2, -1]])
    options = {"algorithm": algorithm, "w_init": np.eye(2)}
    assert worst_sdr(S, decomposition.FastICA(**options).fit_transform(X)) < 1
    assert worst_sdr(S, FastICA(**options).fit_transform(X)) > 25


def test_never_stops_at_a_wrong_solution():
    for seed in range(1000):
        rng = np.random.default_rng(seed)
        S = rng.laplace(size=(rng.choice([1000, 2000, 5000]), rng.integers(2, 9)))
        estimator = FastICA(random_state=seed if seed % 2 else None)
        Y = estimator.fit_transform(S @ rng.standard_normal((S.shape[1],) * 2))
        assert worst_sdr(S, Y) > 8, seed


def test_reaches_its_asymptotic_interference():
    isr = mean_isr_db(FastICA(), lambda rng: rng.laplace(size=(5000, 4)), n_trials=30)
    assert isr == pytest.approx(10 * np.log10(1.257 / 5000), abs=1)


def test_a_small_tol_is_met_beyond_float32(S):
    Y = FastICA(tol=1e-20).fit_transform(mix(S))
    g = np.tanh(Y)
    signs = np.sign((g * Y - (1 - g**2)).mean(axis=0))
    gradient = (g * signs).T @ Y / len(Y)
    assert_allclose(gradient, gradient.T, atol=1e-10)


def test_coloured_gaussian_sources_are_named():
    for seed in range(10):
        S = autoregressive(np.random.default_rng(seed), 5000, [1, -0.98], [1, -0.9])
        with pytest.warns(IdentifiabilityWarning, match=r"\[0, 1\].*SOBI"):
            FastICA().fit(mix(S))


@pytest.mark.parametrize("make", [int, np.random.RandomState, np.random.default_rng])
def test_random_state_chooses_the_start(S, make):
    one, same, other = (FastICA(random_state=make(s)).fit(mix(S)).components_ for s in (1, 1, 2))
    assert (one == same).all()
    assert (one != other).any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fun_args": {"alpha": 3}}, "alpha must be"),
        ({"fun": np.tanh}, "fun must return"),
        ({"fun": lambda x: (x * np.nan, 1.0)}, "fun returned NaN"),
        ({"w_init": np.eye(2)}, "w_init has invalid shape"),
        ({"w_init": np.full((3, 3), np.nan)}, "w_init contains NaN"),
        ({"whiten": True}, "whiten"),
    ],
)
def test_bad_options(S, options, cause):
    with pytest.raises(ValueError, match=cause):
        FastICA(**options).fit(mix(S))
