"""`warm_start` in rooms, and the warnings of RoomBSS."""

from copy import deepcopy
from functools import cache, partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from benchmarks import problems, reliability_rooms
from skbss import FDICA, ILRMA, AuxIVA, FastMNMF, RoomBSS
from skbss._engines.convolutive import room
from skbss._engines.convolutive.room_checks import doubt
from skbss.datasets import load_speech, make_room_mixture
from skbss.exceptions import IdentifiabilityWarning
from skbss.metrics import si_sdr
from skbss.transforms import STFT

SFREQ = 8000
METHODS = [FDICA, AuxIVA, ILRMA, FastMNMF, RoomBSS]


@cache
def scene(gains=(1, 0.6), directions=(60, 120), n_mics=2):
    voices = signal.resample_poly(load_speech().data[:, : len(gains)], 1, 2)
    X, images = make_room_mixture(
        voices / voices.std(axis=0) * gains,
        sfreq=SFREQ,
        mic_positions=0.08 * np.arange(n_mics),
        directions=directions,
        reverberation_time=0.15,
        snr_db=40,
        random_state=0,
    )
    return X, images[..., 0]


@cache
def _fitted(method):
    return method(sfreq=SFREQ, warm_start=True).fit(scene()[0])


def fitted(method):
    return deepcopy(_fitted(method))


def talkers_of(estimator, X, sources):
    return np.abs(estimator.transform(X).T @ (sources / sources.std(axis=0))).argmax(1).tolist()


@pytest.mark.parametrize("method", METHODS[:-1])
def test_a_refit_in_the_same_room_takes_fewer_sweeps(method):
    (X, sources), cold = scene(), fitted(method)
    if method is AuxIVA:  # with few frames, its realigned rows are far from its own optimum
        cold = AuxIVA(frame_length=1024, warm_start=True).fit(X)
    warm = deepcopy(cold).fit(X)
    assert warm.n_iter_ < cold.n_iter_
    assert si_sdr(sources, warm.transform(X)).mean() > si_sdr(sources, cold.transform(X)).mean() - 1


def test_roombss_searches_for_a_frame_again_only_with_much_more_sound(monkeypatch):
    X, warm = scene()[0], fitted(RoomBSS)
    length = warm.frame_length_
    assert RoomBSS(sfreq=SFREQ, warm_start=True).fit(X[:30_000]).fit(X).frame_length_ == length
    monkeypatch.delattr(room, "improve")
    assert warm.fit(X[:40_000]).frame_length_ == length


@pytest.mark.parametrize("method", METHODS)
def test_talkers_keep_their_places_when_the_other_gets_louder(method):
    assert talkers_of(fitted(method), *scene()) == [0, 1]
    X, sources = scene(gains=(0.6, 1))
    warm = fitted(method).fit(X)
    assert talkers_of(warm, X, sources) == [0, 1]
    assert warm.explained_variance_ratio_.argmax() == 1


@pytest.mark.parametrize("method", METHODS)
def test_a_start_from_other_seats_is_dropped(method):
    X, _ = scene(directions=(20, 85))
    cold = method(sfreq=SFREQ).fit_transform(X)
    assert si_sdr(cold, fitted(method).fit_transform(X)).min() > 60


@pytest.mark.parametrize("method", METHODS)
def test_places_outlast_a_change_of_frame(method):
    X, sources = scene(gains=(0.6, 1))
    warm = fitted(method).set_params(frame_length=1500).fit(X)
    assert warm.frame_length_ == 1500
    assert talkers_of(warm, X, sources) == [0, 1]
    cold = method(frame_length=1500).fit_transform(X)
    assert si_sdr(sources, warm.transform(X)).mean() > si_sdr(sources, cold).mean() - 1


@pytest.mark.parametrize("method", [ILRMA, FastMNMF, RoomBSS])
def test_other_live_channels_or_another_count_start_afresh(method):
    X, sources = scene(n_mics=3)
    make = partial(method, frame_length=2048, warm_start=True)
    warm = make(2).fit(X).fit(X)
    assert si_sdr(sources, warm.transform(X)).min() > 8
    X = X * [1, 0, 1]
    assert_allclose(warm.fit_transform(X), make(2).fit_transform(X))
    assert_allclose(warm.set_params(n_components=1).fit_transform(X), make(1).fit_transform(X))


def test_more_talkers_than_microphones_draw_a_warning():
    with pytest.warns(IdentifiabilityWarning, match="more microphones, or FastMNMF"):
        RoomBSS(sfreq=SFREQ).fit(scene((1, 1, 1), (30, 90, 150))[0])


def test_four_talkers_on_three_microphones_draw_a_warning():
    voices = signal.resample_poly(load_speech().data, 1, 2)
    voices = np.column_stack([voices, voices[::-1, 0]])
    X, _ = make_room_mixture(voices / voices.std(axis=0), sfreq=SFREQ, mic_positions=[0, 0.1, 0.2])
    with pytest.warns(IdentifiabilityWarning, match="more microphones, or FastMNMF"):
        RoomBSS(sfreq=SFREQ).fit(X)


def test_swapped_low_harmonics_raise_the_doubt():
    spectra = STFT(512, 256).forward(scene()[1])
    powers = (np.abs(spectra) ** 2 / np.mean(np.abs(spectra) ** 2) + 1e-12).astype(np.float32)
    swapped = np.concatenate([powers[:20, ::-1], powers[20:]])
    assert doubt(powers) < min(0, doubt(swapped) - 3)


@pytest.mark.parametrize("seed", [2, 26, 44, 52, 54, 111, 121])
def test_hard_rooms_are_separated_or_draw_a_warning(seed):
    outcome = reliability_rooms.outcome(reliability_rooms.draw(seed))
    assert not outcome["Silently wrong"]
    assert not outcome["Needless warning"]


def test_one_talker_draws_a_warning():
    with pytest.warns(IdentifiabilityWarning, match="fewer than 2 sources"):
        RoomBSS(sfreq=SFREQ).fit(scene((1,), (60,))[0])


def test_mono_from_a_lossy_codec_draws_a_warning(tmp_path):
    soundfile = pytest.importorskip("soundfile")
    mono = scene()[0][:, :1]
    soundfile.write(tmp_path / "mono.ogg", mono / np.abs(mono).max() * [0.8, 0.5], SFREQ)
    with pytest.warns(IdentifiabilityWarning, match="lossy codec"):
        RoomBSS(sfreq=SFREQ).fit(soundfile.read(tmp_path / "mono.ogg")[0])


def test_two_seconds_of_a_live_room_draw_a_warning():
    with pytest.warns(IdentifiabilityWarning, match="longer recording"):
        RoomBSS().fit(problems.room("lab_live_7mic", seed=8).X[:32_000])


@pytest.mark.parametrize(("gains", "n_silent"), [((1, 0.15), 0), ((1, 0.6), 20_000)])
def test_a_quiet_talker_or_shared_pauses_draw_none(gains, n_silent):
    X, sources = scene(gains)
    pause = 1e-2 * np.random.default_rng(0).standard_normal((n_silent, 2))
    separator = RoomBSS(sfreq=SFREQ).fit(np.concatenate([pause, X, pause]))
    assert si_sdr(sources, separator.transform(X)).mean() > 12


@pytest.mark.parametrize("method", [FDICA, RoomBSS])
@pytest.mark.parametrize("snr_db", [40, 20])
def test_long_pauses_of_noise_cost_nothing(method, snr_db):
    X, images = make_room_mixture(load_speech().data[:, :2], reverberation_time=0.2)
    pause = 2 * len(X)
    noisy = np.pad(X, [(pause, pause), (0, 0)])
    noisy += 10 ** (-snr_db / 20) * X.std() * np.random.default_rng(0).standard_normal(noisy.shape)
    alone, padded = (
        si_sdr(images[..., 0], method().fit(each).transform(X)).mean()
        for each in (noisy[pause:-pause], noisy)
    )
    assert padded > alone - 1.5
