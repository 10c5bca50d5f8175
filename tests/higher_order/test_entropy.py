"""MutualInformationICA, EBM and ERBM, and the entropy estimators under them."""

from functools import partial

import array_api_strict
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats
from scipy.special import eval_hermitenorm

from skbss import EBM, EFICA, ERBM, FastICA, MutualInformationICA
from skbss._core.base import Solution
from skbss._core.samples import Samples
from skbss._core.whitening import White
from skbss._engines import entropies, mutual_information
from skbss._engines.entropy_bound import EntropyBound, negentropy_bounds
from skbss._engines.entropy_rate import EntropyRate
from skbss._engines.saddles import solve_past_saddles
from skbss._engines.score_basis import basis, score_coefficients
from skbss._engines.start import polar, unit_rows
from skbss.exceptions import IdentifiabilityWarning
from tests.helpers import autoregressive, mean_isr_db, mix, standardise, worst_sdr

SHAPE = (5000, 4)
LAWS = {
    "uniform": lambda rng: rng.uniform(size=SHAPE),
    "laplace": lambda rng: rng.laplace(size=SHAPE),
    "sparse": lambda rng: rng.gamma(2, size=SHAPE) ** 2 * rng.choice([-1, 1], size=SHAPE),
    "skewed": lambda rng: rng.beta(2, 5.5, size=SHAPE),
}
LEAST_SQUARES = MutualInformationICA(score_estimator="least-squares")
GRAM_CHARLIER = MutualInformationICA(score_estimator="gram-charlier")
ALL = [MutualInformationICA(), LEAST_SQUARES, GRAM_CHARLIER, EBM(), ERBM()]


def whiten(S):
    return polar(S - S.mean(axis=0)) * np.sqrt(len(S))


@pytest.fixture
def Z():
    """White sources of four shapes, for which different entropy bounds are the tightest."""
    rng, n = np.random.default_rng(0), 4000
    two_modes = 4 * (rng.random(n) < 0.25) + rng.standard_normal(n)
    return whiten(np.c_[rng.uniform(size=n), rng.laplace(size=n), rng.beta(2, 6, n), two_modes])


@pytest.fixture
def W():
    return unit_rows(np.eye(4) + 0.1 * np.random.default_rng(1).standard_normal((4, 4)))


def assert_gradient(evaluate, move, state):
    direction = np.random.default_rng(2).standard_normal(state.shape)
    above, below = (evaluate(move(state, size * direction)).loss for size in (1e-7, -1e-7))
    slope = np.vdot(evaluate(state).gradient, direction)
    assert slope == pytest.approx((above - below) / 2e-7, rel=1e-5)


@pytest.mark.parametrize("estimator", [entropies.kernel, entropies.gram_charlier, EntropyBound()])
def test_the_score_is_the_gradient_of_the_entropy(Z, W, estimator):
    evaluate = partial(mutual_information.evaluate, estimator, Samples.of(Z), False)
    assert_gradient(evaluate, mutual_information.move_unit_rows, W)


def test_the_gradient_of_the_entropy_rate_respects_segments(Z, W):
    samples = Samples.of(Z, labels=np.arange(len(Z)) // 70)
    cost = EntropyRate(White(samples, samples, np.eye(samples.n_channels)), order=3, tol=0)
    taps = [0, 1, 0, 0] + 0.15 * np.random.default_rng(3).standard_normal((4, 4))
    assert_gradient(cost.evaluate, cost.move, np.hstack([W, taps]))


@pytest.mark.parametrize("estimator", [entropies.least_squares, entropies.gram_charlier])
def test_scores_without_bins_need_only_the_array_api(Z, W, estimator):
    expected, strict = (estimator(Samples.of(z), W) for z in (Z, array_api_strict.asarray(Z)))
    assert_allclose(strict.correlation, expected.correlation, atol=1e-9)


def test_basis_slopes_are_the_derivatives():
    y = np.linspace(-2.9, 3.1, 24).reshape(2, 3, 4)
    above, below = (np.stack(basis(y + step, 4, skewed=True)[0], -2) for step in (1e-6, -1e-6))
    assert above.shape == (2, 3, 5, 4)
    assert_allclose(basis(y, 4, skewed=True)[2], (above - below).sum(axis=-1) / 2e-6, atol=1e-6)


def test_padding_adds_nothing_to_the_sums_of_the_basis():
    y = np.linspace(-2.9, 3.1, 24).reshape(2, 12)
    for plain, padded in zip(basis(y, 12)[1:], basis(np.c_[y, 0 * y], 12)[1:], strict=True):
        assert_allclose(padded, plain)


def test_the_least_squares_score_has_the_identities_of_a_true_score(Z):
    values, gram, slope = basis(Z.T, len(Z), skewed=True)
    theta = score_coefficients(gram, slope)
    score = np.einsum("kh,hkt->kt", theta, values)
    assert_allclose(score.mean(axis=1), 0, atol=1e-4)
    assert_allclose((score * Z.T).mean(axis=1), 1, atol=1e-4)
    assert_allclose((score**2).sum(axis=1), np.vecdot(theta, slope), rtol=1e-3)


def test_the_least_squares_score_survives_silence_and_a_constant():
    theta = score_coefficients(*basis(np.outer([0, 0.3], np.ones(10)), 10)[1:])
    assert np.isfinite(theta).all()
    assert not theta[0].any()


def test_gram_charlier_negentropy_is_that_of_the_expanded_density():
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    # A sample of quantiles from a slightly flattened and skewed law
    y = standardise(stats.beta(30, 33).ppf((np.arange(50_000) + 0.5) / 50_000))
    k3, k4 = stats.skew(y), stats.kurtosis(y)
    excess = k3 * eval_hermitenorm(3, nodes) / 6 + k4 * eval_hermitenorm(4, nodes) / 24
    expected = weights @ (excess**2 / 2 - excess**3 / 6) / weights.sum()
    found = entropies.gram_charlier(Samples.of(y[:, None]), np.eye(1)).negentropy
    assert found[0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("function", "moment", "expected"),
    [
        (0, 1.8, 0.1123),
        (0, 2.5, 0.0086),
        (0, 9.0, 0.0),
        (1, 0.25, 0.4636),
        (1, 0.38513, 0.0),
        (1, 0.45, 0.2038),
        (2, 0.04, 0.4190),
        (2, -0.04, 0.4190),
        (3, 0.1, 0.1442),
    ],
)
def test_entropy_bounds_have_the_known_values(function, moment, expected):
    bounds, _ = negentropy_bounds(np.full((4, 1), moment))
    assert bounds[function, 0] == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("law", [stats.uniform(), stats.laplace(), stats.expon(), stats.beta(2, 5)])
def test_entropy_bounds_are_bounds(law):
    y = standardise(law.ppf((np.arange(50_000) + 0.5) / 50_000))
    negentropy = stats.norm(scale=law.std()).entropy() - law.entropy()
    bound = EntropyBound()(Samples.of(y[:, None]), np.eye(1)).negentropy[0]
    assert negentropy / 2 < bound < negentropy


def test_the_saddle_test_takes_another_contrast():
    S = whiten(np.random.default_rng(0).beta(2, 5.5, size=(20_000, 2)))
    solution, _ = solve_past_saddles(
        lambda W, _: Solution(W),
        Samples.of(S),
        None,
        unit_rows(np.array([[1.0, 1], [1, -1]])),
        10,
        lambda white, W: 2 * EntropyBound()(white, W).negentropy,
    )
    assert worst_sdr(S, S @ solution.unmixing.T) > 60


@pytest.mark.parametrize("law", LAWS)
def test_kernel_scores_suit_every_law(law):
    assert mean_isr_db(MutualInformationICA(), LAWS[law]) < -36


def test_least_squares_scores_resolve_a_sharper_peak_than_the_kernel():
    kernel = mean_isr_db(MutualInformationICA(), LAWS["sparse"])
    assert mean_isr_db(LEAST_SQUARES, LAWS["sparse"]) < kernel - 2


@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_skewness_alone_separates(estimator):
    assert mean_isr_db(estimator, LAWS["skewed"], n_trials=8) < -31


def test_gram_charlier_outputs_stay_apart_when_one_source_has_far_heavier_tails():
    rng = np.random.default_rng(0)
    S = rng.laplace(size=SHAPE)
    S[:, 0] *= rng.random(len(S)) < 0.01
    Y = GRAM_CHARLIER.fit_transform(mix(standardise(S)))
    assert_allclose(np.corrcoef(Y.T), np.eye(4), atol=1e-9)
    assert worst_sdr(S, Y) > 15


@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_binary_sources(estimator):
    assert mean_isr_db(estimator, lambda rng: rng.choice([-1, 1], size=SHAPE), n_trials=8) < -38


def test_least_squares_information_stays_large_where_the_basis_is_dependent():
    S = standardise(np.random.default_rng(0).choice([-1.0, 1], size=(5000, 60)))
    curvature = entropies.least_squares(Samples.of(S).stored("float32"), np.eye(60)).curvature
    assert curvature.min() > 1000


@pytest.mark.parametrize("law", ["laplace", "sparse"])
def test_ebm_is_near_efica_on_super_gaussian_sources(law):
    assert mean_isr_db(EBM(), LAWS[law]) < mean_isr_db(EFICA(), LAWS[law]) + 2


def test_ebm_beats_the_limit_of_white_outputs():
    assert mean_isr_db(EBM(), LAWS["sparse"]) < mean_isr_db(FastICA(), LAWS["sparse"]) - 7


def test_erbm_separates_gaussian_sources_that_ebm_cannot():
    def draw(rng):
        return autoregressive(rng, 5000, *([1, pole] for pole in (0.3, -0.3, 0.8, -0.8)))

    assert mean_isr_db(ERBM(order=4), draw, n_trials=5) < -35
    with pytest.warns(IdentifiabilityWarning, match="SOBI can"):
        assert mean_isr_db(EBM(), draw, n_trials=5) > -15


def test_erbm_equals_ebm_on_independent_samples():
    erbm, ebm = (mean_isr_db(method, LAWS["laplace"], n_trials=5) for method in (ERBM(), EBM()))
    assert erbm == pytest.approx(ebm, abs=1)


@pytest.mark.parametrize(
    "filter_",
    [([1], [1, -0.95]), ([-0.5, 1], [1, -0.5])],
    ids=["one spectrum for all", "all-pass, which linear prediction cannot see"],
)
def test_erbm_undoes_a_filter_that_hides_the_law(filter_):
    def draw(rng):
        return signal.lfilter(*filter_, rng.uniform(-1, 1, size=SHAPE), axis=0)

    assert mean_isr_db(ERBM(), draw, n_trials=5) < -39


def test_erbm_names_only_the_gaussian_sources_of_equal_spectra():
    S = autoregressive(np.random.default_rng(0), 5000, [1, -0.8], [1, 0.5], [1, -0.8])
    with pytest.warns(IdentifiabilityWarning, match=r"components \[1, 2\]"):
        ERBM().fit(S * [1, 9, 1])


def test_erbm_separates_exactly_predictable_sources():
    S = standardise(np.sin(np.outer(np.arange(3000), [0.11, 0.7, 1.9])))
    assert worst_sdr(S, ERBM().fit_transform(mix(S))) > 30


def test_the_order_of_erbm_adapts_to_short_segments():
    X = mix(LAWS["laplace"](np.random.default_rng(0)))
    segments = np.arange(len(X)) // 9
    assert ERBM().fit(X).order_ == 10
    assert ERBM().fit(X, segments=segments).order_ == 3
    with pytest.raises(ValueError, match="lag of 9 is too long"):
        ERBM(order=9).fit(X, segments=segments)


def test_the_filters_of_erbm_give_back_the_innovations():
    innovations = standardise(np.random.default_rng(0).laplace(size=SHAPE))
    X = mix(signal.lfilter([1], [1, -0.9], innovations, axis=0))
    erbm = ERBM(order=2).fit(X)
    pairs = zip(erbm.filters_, erbm.transform(X).T, strict=True)
    found = np.column_stack([signal.lfilter(taps, 1, source) for taps, source in pairs])
    assert worst_sdr(innovations, found) > 20
    assert found.std(axis=0) == pytest.approx(1, abs=0.01)
