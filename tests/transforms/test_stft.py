import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import ShortTimeFFT, get_window

from skbss.transforms._stft import STFT, WINDOWS


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@given(st.integers(1, 300), st.integers(1, 70), st.floats(0, 0.5), st.sampled_from(list(WINDOWS)))
def test_inverse_is_exact_at_any_length(n_samples, frame_length, share, window):
    X, stft = noise(n_samples, 2), STFT(frame_length, max(int(share * frame_length), 1), window)
    assert_allclose(stft.inverse(stft.forward(X), n_samples), X, atol=1e-12)


def test_pieces_give_the_same_as_the_whole():
    X, stft = noise(1000, 2), STFT(64, 24)
    gains = noise(33, 3, 2)
    whole = stft.inverse(gains @ stft.forward(X), len(X))
    for start, stop in [(0, 1), (1, 333), (333, 990), (990, 1000)]:
        spectra = gains @ stft.forward(X, start=start, stop=stop)
        assert_allclose(stft.inverse(spectra, stop, start=start), whole[start:stop], atol=1e-12)


@pytest.mark.parametrize("window", ["hann", "hamming"])
def test_filtering_agrees_with_scipy(window):
    x, gains = noise(1000), noise(33, 1) + 1j
    ours, theirs = STFT(64, 16, window), ShortTimeFFT(get_window(window, 64), 16, 1)
    expected = theirs.istft(gains * theirs.stft(x), k1=len(x))
    assert_allclose(ours.inverse(gains * ours.forward(x), len(x)), expected, atol=1e-12)


def test_float32_is_kept():
    spectra = STFT(32).forward(noise(100, 2).astype(np.float32))
    assert spectra.dtype == np.complex64
    assert STFT(32).inverse(spectra, 100).dtype == np.float32


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((0,), "frame_length"), ((8, 9), "hop_length"), ((8, 8), "gaps"), ((8, 2, "x"), "window")],
)
def test_bad_frames_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        STFT(*arguments)


def test_wrong_length_is_refused():
    with pytest.raises(ValueError, match="need spectra of shape"):
        STFT(32).inverse(STFT(32).forward(noise(100)), 200)
