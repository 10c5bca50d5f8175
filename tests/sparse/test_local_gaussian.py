import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import signal

from benchmarks import problems
from skbss import LocalGaussianBSS, ShortestPathBSS
from skbss._engines.sparse.wiener import Covariances, wiener
from skbss.metrics import si_sdr
from tests.helpers import autoregressive, mixing_matrix, worst_sdr
from tests.sparse.notes import notes, pan

STEREO = pan(20, 75, 140)


def mean_sdr(estimator, X, sources):
    return si_sdr(sources, estimator.fit_transform(X)).mean()


def with_noise(X, variance):
    return X + variance**0.5 * np.random.default_rng(1).standard_normal(X.shape)


@given(st.integers(1, 5), st.integers(0, 3), st.integers(0, 99))
def test_the_wiener_step_agrees_with_lapack(n_channels, n_extra, seed):
    rng = np.random.default_rng(seed)
    directions = rng.standard_normal((n_channels, n_channels + n_extra))
    variances = rng.lognormal(size=(n_channels + n_extra, 7))
    mixture = rng.standard_normal((n_channels, 7, 2)) @ [1, 1j]
    matrices = directions * variances.T[:, None] @ directions.T + 0.1 * np.eye(n_channels)
    solved = np.linalg.solve(matrices, mixture.T[..., None])[..., 0].T
    assert_allclose(
        wiener(mixture, directions, variances, 0.1), variances * (directions.T @ solved)
    )
    expected = -(np.linalg.slogdet(matrices)[1].sum() + np.vdot(mixture.real, solved.real)) / 2
    found = Covariances.of_mixture(directions, variances, 0.1).log_likelihood(mixture.real)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kind", "target"), [("speech", 15.5), ("music", 19.5), ("percussion", 15.5)]
)
def test_blind_separation_of_recordings(kind, target):
    cases = [problems.panned(kind, 3, seed) for seed in range(5)]
    assert np.mean([mean_sdr(LocalGaussianBSS(), X, S) for X, S, _ in cases]) > target


def test_the_window_follows_the_sound_and_the_sample_rate():
    talk, tunes = problems.panned("speech"), problems.panned("music")
    at_16k = LocalGaussianBSS()
    expected = mean_sdr(at_16k, talk.X, talk.sources)
    assert LocalGaussianBSS().fit(tunes.X).frame_length_ >= 4 * at_16k.frame_length_
    at_44k = LocalGaussianBSS()
    assert mean_sdr(at_44k, *(signal.resample_poly(x, 441, 160) for x in talk[:2])) > expected - 1
    assert at_44k.frame_length_ > at_16k.frame_length_


@pytest.mark.parametrize(("n_channels", "n_sources"), [(2, 4), (2, 5), (3, 5), (4, 6)])
def test_beats_the_shortest_path(n_channels, n_sources):
    X, sources, mixing = problems.panned("speech", n_sources, seed=5)
    if n_channels > 2:
        mixing = np.random.default_rng(0).standard_normal((n_channels, n_sources))
        X = sources @ mixing.T
    ours, theirs = (cls(direction_finder=mixing) for cls in (LocalGaussianBSS, ShortestPathBSS))
    assert mean_sdr(ours, X, sources) > mean_sdr(theirs, X, sources) + 0.8


def test_without_noise_the_sources_add_up():
    X = notes() @ STEREO.T + 3
    model = LocalGaussianBSS()
    assert_allclose(model.inverse_transform(model.fit_transform(X)), X, atol=1e-9)
    assert model.noise_variance_ == 0


@pytest.mark.parametrize(("n_channels", "n_sources"), [(2, 2), (3, 3), (5, 3)])
def test_exact_with_no_more_sources_than_channels(n_channels, n_sources):
    sources, mixing = notes(n_sources), mixing_matrix(n_channels, n_sources)
    X = sources @ mixing.T
    assert worst_sdr(sources, LocalGaussianBSS(direction_finder=mixing).fit_transform(X)) > 120
    assert worst_sdr(sources, LocalGaussianBSS().fit_transform(X)) > 50


@pytest.mark.parametrize("hiss", [[0, 0.04], [1e-3, 1e-3]])
def test_one_hissy_source_or_a_faint_floor_is_kept(hiss):
    sources = with_noise(notes(2, 30_000), np.array(hiss))
    mixing = pan(10, 70)
    model = LocalGaussianBSS(direction_finder=mixing)
    assert worst_sdr(sources, model.fit_transform(sources @ mixing.T)) > 120


@pytest.mark.parametrize("pole", [0.8, -0.7])
def test_the_foot_of_steady_spectra_is_not_noise(pole):
    sources = autoregressive(np.random.default_rng(0), 30_000, [1, -0.8], [1, -pole])
    mixing = pan(30, 120)
    model = LocalGaussianBSS(direction_finder=mixing)
    assert worst_sdr(sources, model.fit_transform(sources @ mixing.T)) > 120


@pytest.mark.filterwarnings("ignore:X has glitches")
def test_clicks_get_a_short_window():
    rng = np.random.default_rng(0)
    sources = rng.uniform(-1, 1, (20_000, 3)) * (rng.random((20_000, 3)) < 0.005)
    model = LocalGaussianBSS(direction_finder=STEREO)
    assert worst_sdr(sources, model.fit_transform(sources @ STEREO.T)) > 10
    assert model.frame_length_ == 64


@pytest.mark.parametrize("n_sources", [2, 3])
def test_noise_is_measured_and_removed(n_sources):
    sources = notes(n_sources, 30_000)
    X = 100 * with_noise(sources @ STEREO[:, :n_sources].T, 0.1)
    model = LocalGaussianBSS()
    found = mean_sdr(model, X, sources)
    assert model.noise_variance_ == pytest.approx(1000, rel=0.2)
    assert found > mean_sdr(LocalGaussianBSS(noise_variance=0), X, sources) + 2.5
    assert mean_sdr(LocalGaussianBSS(noise_variance=1000), X, sources) == pytest.approx(found, 0.03)


@pytest.mark.parametrize("gain", [1e-9, 0.01, 1e20])
def test_a_clean_recording_of_any_level_survives_a_noisy_fit(gain):
    sources = notes(n_samples=30_000)
    model = LocalGaussianBSS().fit(with_noise(sources @ STEREO.T, 0.1))
    assert worst_sdr(sources, model.transform(gain * sources @ STEREO.T + model.mean_)) > 12


@pytest.mark.parametrize("frame_length", [2, 3, 17, 100, 1001, 50_000])
def test_any_window(frame_length):
    X = notes() @ STEREO.T
    model = LocalGaussianBSS(frame_length=frame_length, direction_finder=STEREO)
    assert_allclose(model.inverse_transform(model.fit_transform(X)), X, atol=1e-9)


def test_a_long_recording_has_no_seams():
    sources = notes(n_samples=600_000)
    estimates = LocalGaussianBSS(direction_finder=STEREO).fit_transform(sources @ STEREO.T)
    estimates *= np.sign((estimates * sources).sum(axis=0))
    errors = ((estimates - sources) ** 2).mean(axis=1)
    assert errors[2**18 - 300 : 2**18 + 300].mean() < 4 * errors.mean()
    assert worst_sdr(sources, estimates) > 15


def test_too_many_channels_are_refused():
    mixing = np.random.default_rng(0).standard_normal((17, 18))
    with pytest.raises(ValueError, match="at most 16 channels"):
        LocalGaussianBSS(direction_finder=mixing).fit(notes(18, 2000) @ mixing.T)
