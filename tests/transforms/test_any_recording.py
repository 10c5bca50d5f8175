"""Every transform and decomposition, on recordings of any shape, type and unit."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skbss import transforms
from skbss.transforms import DECOMPOSITION_NAMES, STFT, TRANSFORM_NAMES
from skbss.transforms._stft import WINDOWS
from tests.signals import near_one, signals

lengths = st.integers(2, 100).flatmap(lambda n: st.sampled_from([n, np.int8(n)]))
wavelet_options = {
    "wavelet": st.sampled_from(["symmlet", "vaidyanathan", "haar", "db7", "coif3", "sym20"]),
    "n_levels": st.none() | st.integers(1, 99),
}
OPTIONS = {
    "wavelets": wavelet_options,
    "best_basis": wavelet_options | {"cost": st.sampled_from(["l1", "entropy"])},
    "hybrid": {"frame_length": lengths, "wavelet": wavelet_options["wavelet"]},
    "expand": {"transformation": st.sampled_from(TRANSFORM_NAMES), "frame_length": lengths},
    **{name: {"frame_length": lengths} for name in ["mdct", "short_time_dct", "cosine_packets"]},
    "dct": {},
}


def error(approximation, values):
    """Return the norm of the difference, in any units."""
    return np.hypot.reduce((approximation - values).ravel(), initial=0)


@pytest.mark.parametrize("name", OPTIONS)
@given(X=signals(st.integers(1, 300)), data=st.data())
def test_round_trip(name, X, data):
    expansion = getattr(transforms, name)(
        X.given, **data.draw(st.fixed_dictionaries(OPTIONS[name]))
    )
    restored = expansion.synthesize()
    assert expansion.coefficients.dtype == restored.dtype == X.dtype
    assert_allclose(restored, X.values, rtol=0, atol=X.rounding)


@given(signals(st.integers(1, 300)), lengths, st.sampled_from(list(WINDOWS)), st.data())
def test_stft_of_a_piece(X, frame_length, window, data):
    stft = STFT(frame_length, data.draw(st.none() | st.integers(1, frame_length // 2)), window)
    start = data.draw(st.integers(0, len(X.values) - 1))
    stop = data.draw(st.integers(start + 1, len(X.values)))
    restored = stft.inverse(stft.forward(X.given, start=start, stop=stop), stop, start=start)
    assert restored.dtype == X.dtype
    assert restored.ndim == np.ndim(X.given)
    assert_allclose(restored.reshape(stop - start, -1), X.values[start:stop], 0, X.rounding)


@given(signals(st.integers(1, 300)), lengths)
def test_frames_keep_the_energy(X, frame_length):
    frames = transforms.cut_frames(X.given, frame_length).astype(float)
    assert error(frames, 0) == pytest.approx(error(X.values, 0), rel=0, abs=20 * X.rounding)


@pytest.mark.parametrize("decomposition", DECOMPOSITION_NAMES)
@given(
    X=signals(st.integers(1, 40), st.integers(1, 3)),
    frame_length=st.integers(2, 24),
    relative_error=st.sampled_from([0, 1e-3, 0.1, 0.99]),
    noise_variance=st.sampled_from([0, 0, 1e-4, 1e300]),
)
def test_decompose(decomposition, X, frame_length, relative_error, noise_variance):
    restored = transforms.decompose(
        X.given,
        decomposition=decomposition,
        frame_length=frame_length,
        relative_error=relative_error,
        noise_variance=noise_variance,
    ).synthesize()
    assert restored.dtype == X.dtype
    noise = (noise_variance * (len(restored) + 3 * frame_length) * restored.shape[1]) ** 0.5
    allowed = (relative_error + 1e-5) * error(X.values, 0) + noise + 10 * X.rounding
    assert error(restored, X.values) <= (3 if decomposition == "bess" else 1) * allowed


@pytest.mark.parametrize("name", ["matching_pursuit", "orthogonal_matching_pursuit", "bess"])
@given(st.integers(1, 12), st.integers(1, 30), st.sampled_from([0, 0.01, 2]), st.data())
def test_codes_on_any_dictionary(name, length, n_atoms, share, data):
    frames = data.draw(signals(st.integers(1, 4), length).filter(lambda f: np.ndim(f.given) == 2))
    atoms = near_one(data.draw(signals(length, n_atoms)).values).T
    atoms = np.vstack([atoms[atoms.any(axis=1)], np.eye(length)])
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    peak = np.abs(frames.values).max()
    codes = getattr(transforms, name)(frames.given, atoms, max_error=share * peak)
    assert codes.dtype == frames.dtype
    allowed = (share + (1e-2 if name == "matching_pursuit" else 1e-5)) * peak + frames.rounding
    assert np.abs(codes @ atoms - frames.values).max() <= allowed


def test_long_recordings_are_cut_into_tiles_without_a_trace():
    X = np.random.default_rng(0).laplace(size=(70_001, 3)).cumsum(axis=0)
    for name in ["mdct", "short_time_dct", "cosine_packets", "best_basis"]:
        expansion = transforms.expand(X, name, 64)
        assert_allclose(expansion.synthesize(), X, atol=1e-7)
        assert_allclose(np.linalg.norm(expansion.coefficients), np.linalg.norm(X))
    stft = STFT(64, 24)
    spectra = stft.forward(X)
    assert_allclose(stft.inverse(spectra, len(X)), X, atol=1e-10)
    assert_allclose(spectra[..., -4:], stft.forward(X, start=69_985)[..., -4:])


def test_the_best_basis_does_not_depend_on_how_the_search_is_divided(monkeypatch):
    X = np.random.default_rng(0).laplace(size=(3000, 2)).cumsum(axis=0)
    whole = transforms.best_basis(X).coefficients
    monkeypatch.setattr("skbss.transforms._wavelets.CACHED_VALUES", 100)
    assert_allclose(transforms.best_basis(X).coefficients, whole)


def ones(*shape):
    return np.broadcast_to(1.0, shape)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (partial(STFT, 10**12), "16,777,216"),
        (partial(transforms.cut_frames, ones(9), 10**12), "16,777,216"),
        (partial(transforms.cut_frames, ones(9, 999), 2**24), "limit is 1,073,741,824"),
        (partial(transforms.cosine_packets, ones(9, 99), 2**24), "limit is 1,073,741,824"),
        (partial(STFT(4096, 1).forward, ones(10**6)), "limit is 1,073,741,824"),
        (partial(transforms.matching_pursuit, ones(10**5, 1), ones(10**5, 1)), "limit is"),
        (partial(transforms.bess, ones(1, 10**6), ones(1, 10**6) / 1e3, max_error=1), "2048"),
        (partial(transforms.dct, np.full(1000, 1e38, "f4")), "Rescale"),
        (partial(STFT(8).forward, [1, np.nan]), "NaN"),
        (partial(STFT(8).forward, ones(9), stop=10), "beyond the 9 samples"),
        (partial(STFT(8).forward, ones(9), start=9), "start < stop"),
        (partial(STFT(8).inverse, np.nan * STFT(8).forward(ones(9)), 9), "NaN"),
        (partial(STFT(8).frequencies, 0), "sfreq"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
