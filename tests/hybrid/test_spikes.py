"""Rare spikes: a source or glitches, and their leaks into other outputs."""

import numpy as np
import pytest

from skbss import AMICA, AutoICA, FastICA
from skbss._core.outliers import without_outliers
from skbss._core.samples import Samples
from skbss._engines.false_optima import with_sparser_rows
from skbss._engines.peak_leaks import without_peak_leaks
from skbss._engines.start import unit_rows
from skbss.datasets import make_mixture, make_sources
from tests.helpers import mix, standardise, worst_sdr

N_SAMPLES = 10_000


def spikes(rng, share=0.002):
    return rng.normal(size=N_SAMPLES) * (rng.random(N_SAMPLES) < share)


SOURCES = {
    "spikes": spikes,
    "tone": lambda rng: np.sin(0.3 * np.arange(N_SAMPLES)),
    "drift": lambda rng: rng.laplace(size=N_SAMPLES).cumsum(),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_a_leak_is_taken_out_of_the_output_that_holds_it(kind):
    rng = np.random.default_rng(0)
    S = standardise(np.c_[SOURCES[kind](rng), rng.uniform(size=(N_SAMPLES, 2))])
    leaky = unit_rows(np.array([[1, 0, 0], [0.6, 1, 0], [0, 0, 1]]))
    assert without_peak_leaks(Samples(S.T), leaky) == pytest.approx(np.eye(3), abs=0.02)


def coinciding_spikes(rng):
    S = np.c_[spikes(rng), spikes(rng)]
    S[500] = 3
    return S


@pytest.mark.parametrize(
    "draw",
    [
        coinciding_spikes,
        lambda rng: rng.laplace(size=(N_SAMPLES, 2)).cumsum(axis=0),
        lambda rng: np.c_[spikes(rng), spikes(rng)] + 0.03 * rng.normal(size=(N_SAMPLES, 1)),
    ],
    ids=["a shared spike", "random walks", "shared noise"],
)
@pytest.mark.parametrize("seed", range(3))
def test_sources_that_correlate_for_other_reasons_are_left_alone(draw, seed):
    S = standardise(draw(np.random.default_rng(seed)))
    rows = np.linalg.cholesky(np.corrcoef(S.T))
    assert np.array_equal(without_peak_leaks(Samples(np.linalg.solve(rows, S.T)), rows), rows)


def test_rare_spikes_are_not_given_up_for_their_sum():
    rng = np.random.default_rng(0)
    white = Samples(standardise(np.c_[spikes(rng), spikes(rng), rng.laplace(size=N_SAMPLES)]).T)
    apart, summed = np.eye(3), unit_rows(np.array([[1, 0.9, 0], [-0.9, 1, 0], [0, 0, 1]]))
    assert np.array_equal(with_sparser_rows(white, apart[::-1], summed), apart)
    assert np.array_equal(with_sparser_rows(white, summed, apart), apart)


@pytest.mark.parametrize("seed", range(3))
def test_amica_does_not_mix_spiky_sources_to_cancel_their_noise(seed):
    rng = np.random.default_rng(seed)
    S = standardise(np.c_[spikes(rng), spikes(rng, 0.01), spikes(rng, 0.01)])
    X, _ = make_mixture(S, snr_db=40, condition_number=10, random_state=seed)
    assert worst_sdr(S, AMICA().fit_transform(X)) > 18


@pytest.mark.parametrize("seed", range(3))
def test_spikes_that_fill_one_channel_are_a_source_if_noise_alone_takes_their_place(seed):
    rng = np.random.default_rng(seed)
    S = standardise(np.c_[rng.laplace(size=N_SAMPLES), spikes(rng)])
    X = S @ [[0.25, 1], [0.35, 0.01]] + 0.01 * rng.normal(size=S.shape)
    ica = AutoICA().fit(X)
    assert not len(ica.glitches_)
    assert worst_sdr(S, ica.transform(X)) > 25
    assert worst_sdr(S, FastICA().fit_transform(X)) > 25  # and no warning of glitches


@pytest.mark.parametrize("kind", ["laplace", "uniform", "autoregressive", "modulated"])
@pytest.mark.parametrize("n_sources", [3, 48])
def test_glitches_in_one_channel_do_not_take_the_place_of_a_source(kind, n_sources):
    X = mix(make_sources(N_SAMPLES, n_sources, kind, random_state=0))
    rows = [30, 900, 4000, 4400, 9000]
    X[rows, 1] += np.array([300, -1000, 2000, 500, 4000]) * X[:, 1].std()
    _, glitches = without_outliers(Samples(X.T))
    assert glitches.tolist() == rows
