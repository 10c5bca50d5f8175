from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, signal
from sklearn.base import clone

from benchmarks.short_filters import (
    ROWS,
    convolve,
    cross_filters,
    draw_images,
    lossless_filters,
    random_filters,
    worst_sir_and_sdr,
)
from skbss import (
    JADE,
    PAJOD,
    LinearPredictionBSS,
    NguyenThiJutten,
    SquaredCumulantBSS,
    SubspaceBSS,
    YellinWeinstein,
)
from skbss._core.samples import Samples
from skbss._engines.convolutive.fir import as_rows, correlations, filtered, stack_covariance
from skbss._engines.convolutive.subspace import equaliser
from skbss.datasets import make_room_mixture, make_sources
from skbss.exceptions import IdentifiabilityWarning
from tests.helpers import worst_sdr

N_SAMPLES = 20_000
TWO_BY_TWO = [NguyenThiJutten(), NguyenThiJutten(statistic="moment"), YellinWeinstein()]
LOSSLESS = [SquaredCumulantBSS(), PAJOD()]
TALL = [SubspaceBSS(), LinearPredictionBSS()]
EVERY = TWO_BY_TWO + LOSSLESS + TALL
FILTERS = [cross_filters] * 3 + [lossless_filters] * 2 + [random_filters] * 2
on_own_model = pytest.mark.parametrize(
    ("model", "filters"), list(zip(EVERY, FILTERS, strict=True)), ids=map(repr, EVERY)
)
may_not_converge = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def fit(model, images):
    return clone(model).fit(images.sum(axis=1))


def sir(model, images):
    return worst_sir_and_sdr(fit(model, images), images)[0]


def impatient(model):
    return clone(model).set_params(max_iter=10) if hasattr(model, "max_iter") else clone(model)


@pytest.mark.parametrize(("seed", "kind"), [(20, "laplace"), (21, "uniform")])
@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row[0]!r}, {row[1]}")
def test_own_model_is_separated_to_20_db(row, seed, kind):
    model, _, filters = row
    assert sir(model, draw_images(filters, seed, kind, N_SAMPLES)) > 20


@on_own_model
def test_coloured_sources_come_back_with_their_colour(model, filters):
    white = make_sources(N_SAMPLES, 2, random_state=0).T
    sources = [
        signal.lfilter([1], [1, -pole], s) for pole, s in zip([0.7, -0.5], white, strict=True)
    ]
    images = convolve(filters(np.random.default_rng(0)), np.transpose(sources))
    assert worst_sir_and_sdr(fit(model, images), images).min() > 20


@pytest.mark.parametrize("model", TWO_BY_TWO, ids=repr)
def test_cross_filters_and_their_length_are_found(model):
    taps = np.eye(13, 1)[..., None] * np.eye(2)
    taps[:3, 0, 1], taps[12, 1, 0] = [0.5, -0.3, 0.2], 0.7
    model = fit(model, convolve(taps, make_sources(N_SAMPLES, 2, "uniform", random_state=0)))
    assert model.filter_length_ == 13
    rows = model.taps_[np.abs(model.taps_[:, 0]).argmax(axis=1).argsort()].swapaxes(0, 1)
    rows /= rows[0].diagonal()[:, None]
    assert_allclose(rows[:, [0, 1], [1, 0]], -taps[:, [0, 1], [1, 0]], atol=0.03)


def test_moments_allow_one_gaussian_source_and_cumulants_say_they_do_not():
    sources = make_sources(N_SAMPLES, 2, "uniform", random_state=0)
    sources[:, 1] = np.random.default_rng(0).standard_normal(N_SAMPLES)
    images = convolve(cross_filters(np.random.default_rng(0)), sources)
    assert sir(NguyenThiJutten(statistic="moment"), images) > 20
    with pytest.warns(IdentifiabilityWarning):
        fit(NguyenThiJutten(filter_length=4, tol=1e-2), images)


@pytest.mark.parametrize("model", LOSSLESS, ids=repr)
def test_a_lossless_channel_defeats_prediction_but_not_cumulants(model):
    images = draw_images(lossless_filters, 0, "uniform", N_SAMPLES)
    with pytest.warns(IdentifiabilityWarning, match="SquaredCumulantBSS"):
        fit(LinearPredictionBSS(), images)
    model = fit(model, images)
    assert model.filter_length_ == 3
    assert worst_sir_and_sdr(model, images).min() > 30


@pytest.mark.parametrize("model", LOSSLESS, ids=repr)
def test_the_most_kurtotic_source_does_not_come_out_twice(model):
    sources = make_sources(N_SAMPLES, kind=["laplace", "uniform"], random_state=0)
    images = convolve(lossless_filters(np.random.default_rng(0), length=2), sources)
    assert sir(clone(model).set_params(filter_length=6), images) > 20


def test_pajod_with_one_tap_is_jade():
    X = draw_images(partial(random_filters, n_channels=3, n_sources=3, length=1), 0).sum(axis=1)
    assert worst_sdr(JADE().fit_transform(X), PAJOD(filter_length=1).fit_transform(X)) > 50


@pytest.mark.parametrize("model", TALL, ids=repr)
def test_what_efica_can_separate_is_not_called_gaussian(model):
    filters = random_filters(np.random.default_rng(0))
    assert sir(model, convolve(filters, make_sources(N_SAMPLES, 2, "skewed", random_state=0))) > 20
    with pytest.warns(IdentifiabilityWarning, match="look Gaussian"):
        fit(model, convolve(filters, np.random.default_rng(0).normal(size=(N_SAMPLES, 2))))


def test_subspace_equaliser_is_exact_from_few_coloured_gaussian_samples():
    sources = make_sources(500, 2, "autoregressive", random_state=0)
    X = convolve(random_filters(np.random.default_rng(0), length=4), sources).sum(axis=1)
    taps, length = equaliser(Samples.of(X[3:]), None, None)
    assert (length, taps.shape[1]) == (4, 2)
    outputs = filtered(Samples.of(X[3:]), taps).to_numpy().T
    delayed = [sources[start : start + len(outputs)] for start in range(len(taps) + 3)]
    angles = [linalg.subspace_angles(each - each.mean(axis=0), outputs).max() for each in delayed]
    assert min(angles) < 1e-8


@pytest.mark.parametrize("model", TALL, ids=repr)
@pytest.mark.parametrize(("n_channels", "n_sources", "length"), [(5, 3, 3), (4, 2, 1), (3, 2, 2)])
def test_sources_are_counted_in_slight_noise(model, n_channels, n_sources, length):
    rng = np.random.default_rng(1)
    sources = make_sources(N_SAMPLES, n_sources, random_state=1)
    images = convolve(random_filters(rng, n_channels, n_sources, length), sources)
    X = images.sum(axis=1)
    model = clone(model).fit(X + 0.003 * X.std() * rng.standard_normal(X.shape))
    assert getattr(model, "filter_length_", length) == length
    assert worst_sir_and_sdr(model, images).min() > 20


def test_prediction_allows_unequal_lengths_and_too_high_an_order():
    taps = random_filters(np.random.default_rng(0), length=5)
    taps[2:, :, 0] = 0
    images = convolve(taps, make_sources(N_SAMPLES, 2, random_state=0))
    assert min(sir(LinearPredictionBSS(order=order), images) for order in (None, 20)) > 20


@may_not_converge
@pytest.mark.parametrize("model", EVERY, ids=repr)
def test_a_room_is_referred_to_room_bss(model):
    mics = 0.1 * np.arange(4 if model in TALL else 2)
    X, _ = make_room_mixture(make_sources(N_SAMPLES, 2, random_state=0), mic_positions=mics)
    with pytest.warns(IdentifiabilityWarning, match="RoomBSS"):
        impatient(model).fit(X)


@may_not_converge
@pytest.mark.parametrize("model", EVERY, ids=repr)
def test_too_few_channels_are_reported(model):
    images = draw_images(partial(random_filters, n_channels=2, n_sources=3), 0, n_samples=N_SAMPLES)
    with pytest.warns(IdentifiabilityWarning, match="FastMNMF"):
        fit(impatient(model), images)


@may_not_converge
@pytest.mark.parametrize(("model", "seed"), [(SquaredCumulantBSS(), 230), (PAJOD(), 219)], ids=repr)
def test_a_source_too_many_shows_in_the_outputs_own_past(model, seed):
    filters = partial(random_filters, n_channels=2, n_sources=3)
    with pytest.warns(IdentifiabilityWarning, match="still dependent"):
        fit(model, draw_images(filters, seed, ["laplace", "uniform"][seed % 2], N_SAMPLES))


def test_the_long_faint_tail_of_a_lossless_filter_is_kept():
    images = draw_images(partial(random_filters, n_channels=2), 126)  # a zero of modulus 1.04
    assert sir(SquaredCumulantBSS(), images) > 20


@pytest.mark.parametrize("model", TALL + LOSSLESS, ids=repr)
def test_too_few_components_are_reported(model):
    images = draw_images(random_filters, 0, n_samples=5000)
    with pytest.warns(IdentifiabilityWarning, match="Raise n_components"):
        fit(clone(model).set_params(n_components=1), images)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (PAJOD(filter_length=25), "limit of 24.*RoomBSS"),
        (YellinWeinstein(filter_length=2000), "limit of 256.*RoomBSS"),
        (SubspaceBSS(filter_length=200), "unbroken stretch of 1600"),
        (LinearPredictionBSS(order=200), "order=200 is too long"),
    ],
)
def test_lengths_beyond_the_method_or_the_data_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(make_sources(1000, 2, random_state=0))


def test_filters_and_stacks_stay_within_their_runs():
    rng = np.random.default_rng(0)
    X, taps = rng.standard_normal((3000, 2)), rng.standard_normal((4, 3, 2))
    labels = np.repeat([0, 1, 2], [1500, 2, 1498])
    inside = [t for t in range(3, 3000) if labels[t] == labels[t - 3]]
    stacks = np.hstack([X[np.subtract(inside, lag)] for lag in range(4)])
    samples = Samples.of(X, labels=labels)
    assert_allclose(stack_covariance(samples, 4), np.cov(stacks.T, bias=True), atol=1e-12)
    outputs, expected = filtered(samples, taps), stacks @ as_rows(taps).T
    assert_allclose(outputs.to_numpy().T, expected - expected.mean(axis=0), atol=1e-12)
    assert outputs.run_lengths.tolist() == [1497, 1495]
    for lag in 3, -2:
        now = np.arange(max(-lag, 0), min(3000 - lag, 3000))
        now = now[labels[now] == labels[now + lag]]
        found = correlations(X, X, samples.run_lengths, 3)[..., lag]
        assert_allclose(found, X[now].T @ X[now + lag] / len(now), atol=1e-12)


@may_not_converge
@pytest.mark.filterwarnings("ignore::skbss.exceptions.IdentifiabilityWarning")
@pytest.mark.filterwarnings("ignore::skbss.exceptions.DataWarning")
@pytest.mark.parametrize("model", EVERY, ids=repr)
def test_sound_only_before_the_first_full_stack_gives_a_finite_result(model):
    assert np.isfinite(impatient(model).fit_transform(np.eye(3000, 2))).all()
