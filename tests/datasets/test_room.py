import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skbss.datasets import make_room_mixture, make_sources

SOURCES = make_sources(2000, 2, random_state=0)


def click(n_samples):
    return np.eye(1, n_samples, 200)[0]


@pytest.mark.parametrize("sfreq", [8000, 44100])
def test_anechoic_response_is_the_delay_and_spreading_of_a_point_source(sfreq):
    mics = np.array([[0.1, 0, 0], [-0.1, 0.07, 0.02], [0, -0.07, -0.02]])
    X, _ = make_room_mixture(
        click(512), sfreq=sfreq, mic_positions=mics + 9, directions=30, reverberation_time=0
    )
    paths = np.linalg.norm(mics - 1.5 * np.array([np.sqrt(0.75), 0.5, 0]), axis=1)
    frequencies = np.fft.rfftfreq(512, 1 / sfreq)[:230, None]
    delays = (paths - 1.5) / 343 + 200 / sfreq
    expected = 1.5 / paths * np.exp(-2j * np.pi * frequencies * delays)
    assert_allclose(np.fft.rfft(X, axis=0)[:230], expected, atol=2e-3)


def test_first_echo_comes_from_the_floor():
    X, _ = make_room_mixture(click(4000), mic_positions=[0], reverberation_time=0.2)
    extra_path = np.hypot(1.5, 2 * 0.42 * 3) - 1.5
    assert np.abs(X[220:280, 0]).argmax() + 20 == round(extra_path / 343 * 16000)


@pytest.mark.parametrize("room_size", [(6, 5, 3), (9, 7, 4)])
@pytest.mark.parametrize("seconds", [0.15, 0.5])
def test_echoes_decay_in_the_time_asked_for(seconds, room_size):
    X, _ = make_room_mixture(click(9000), reverberation_time=seconds, room_size=room_size)
    remaining = np.cumsum(X[::-1, 0] ** 2)[::-1] / np.sum(X[:, 0] ** 2)
    start, end = (np.argmax(remaining < 10 ** (-db / 10)) for db in (5, 35))
    assert 2 * (end - start) / 16000 == pytest.approx(seconds, rel=0.15)


def test_recording_is_the_images_plus_seeded_noise():
    settings = {"mic_positions": [0, 0.1, 0.2], "reverberation_time": 0.1}
    clean, images = make_room_mixture(SOURCES, **settings)
    assert images.shape == (2000, 2, 3)
    assert_array_equal(clean, images.sum(axis=1))
    X, _ = make_room_mixture(SOURCES, snr_db=20, random_state=1, **settings)
    assert 10 * np.log10(clean.var() / (X - clean).var()) == pytest.approx(20, abs=0.3)
    assert_array_equal(X, make_room_mixture(SOURCES, snr_db=20, random_state=1, **settings)[0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sfreq": 0}, "sfreq"),
        ({"directions": [10]}, "one azimuth a source"),
        ({"directions": "left"}, "directions must be a dense array of numbers"),
        ({"mic_positions": np.zeros((3, 4))}, "mic_positions"),
        ({"mic_positions": [0, 30]}, "outside the room"),
        ({"mic_positions": [0, 3], "directions": [0, 90]}, "on top of microphone 1"),
        ({"distance": 0}, "distance"),
        ({"reverberation_time": -1}, "reverberation_time"),
        ({"reverberation_time": 300}, "too many echoes"),
        ({"room_size": (4, 4)}, "room_size"),
        ({"snr_db": np.nan}, "snr_db"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        make_room_mixture(SOURCES, **settings)


def test_complex_sources_are_refused():
    with pytest.raises(ValueError, match="must be real"):
        make_room_mixture(SOURCES * 1j)
