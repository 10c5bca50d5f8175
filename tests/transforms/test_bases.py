from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import entr

from benchmarks import problems
from skbss import transforms
from skbss.metrics import sparsity_index
from skbss.transforms import TRANSFORM_NAMES, expand
from skbss.transforms._lapped import forward_mdct, inverse_mdct
from skbss.transforms._wavelets import _filter_bank, _split

every_transform = pytest.mark.parametrize("name", TRANSFORM_NAMES)


def noise(*shape):
    values = np.random.default_rng(0).laplace(size=shape)
    values.flags.writeable = False
    return values


def tone_and_click(n_samples=4096):
    tone = np.sin(0.7 * np.arange(n_samples)) * np.hanning(n_samples)
    return tone, 20.0 * (np.arange(n_samples) == 2500)


@every_transform
@settings(max_examples=15)
@given(n_samples=st.integers(1, 700), frame_length=st.integers(2, 300), n=st.integers(1, 3))
def test_round_trip_at_any_length(name, n_samples, frame_length, n):
    X = noise(n_samples, n)
    expansion = expand(X, name, frame_length)
    assert_allclose(expansion.synthesize(), X, atol=1e-10)
    if name != "hybrid":
        assert_allclose(np.linalg.norm(expansion.coefficients), np.linalg.norm(X))


@every_transform
def test_the_mixing_model_holds_for_the_coefficients(name):
    X, mixing = noise(1001, 2), noise(2, 5)
    expansion = expand(X, name, 64)
    mixed = expansion.coefficients @ mixing
    mixed.flags.writeable = False
    assert_allclose(expansion.synthesize(mixed), X @ mixing, atol=1e-9)
    turn = np.array([[0.6, 0.8], [-0.8, 0.6]])
    turned = expand(X @ turn, name, 64).coefficients
    assert_allclose(turned, expansion.coefficients @ turn, atol=1e-9)


@every_transform
@pytest.mark.parametrize(("dtype", "unit"), [("f4", 1), ("f4", 1e-25), ("f8", 1e200), ("f8", 0)])
def test_precision_and_units(name, dtype, unit):
    X = (unit * noise(300, 2)).astype(dtype)
    expansion = expand(X, name, 64)
    assert expansion.coefficients.dtype == expansion.synthesize().dtype == dtype
    assert_allclose(expansion.synthesize(), X, atol=1e-4 * unit)


@every_transform
def test_integers_and_vectors(name):
    X = np.resize(np.int16([32767, -32768, 5]), 100)
    assert_array_equal(expand(X, name).coefficients, expand(1.0 * X[:, None], name).coefficients)


@every_transform
@pytest.mark.parametrize(
    ("X", "message"),
    [([1, np.nan], "NaN"), ([], "empty"), ([1j, 1], "real"), (np.ones((2, 2, 2)), "one column")],
)
def test_bad_recordings(name, X, message):
    with pytest.raises(ValueError, match=message):
        expand(X, name)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (partial(expand, transformation="fourier"), "'mdct'"),
        (partial(transforms.mdct, frame_length=1), "frame_length"),
        (partial(transforms.short_time_dct, frame_length=64.0), "frame_length"),
        (partial(transforms.wavelets, wavelet="bior2.2"), "orthogonal"),
        (partial(transforms.wavelets, n_levels=0), "n_levels"),
        (partial(transforms.best_basis, cost="l2"), "cost"),
        (partial(transforms.cosine_packets, frame_length=12, n_levels=4), "up to 3"),
        (lambda X: transforms.dct(X).synthesize(X[1:]), "100 rows"),
        (lambda X: transforms.cosine_packet_dictionary(2**16), "2048"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(noise(100, 2))


def test_mdct_atoms_are_cosines_under_a_sine_window():
    hop = 16
    times = np.arange(2 * hop) + 0.5
    cosines = np.cos(np.pi / hop * np.outer(np.arange(hop) + 0.5, times - hop / 2))
    atoms = np.sqrt(2 / hop) * np.sin(np.pi * times / (2 * hop)) * cosines
    signals = noise(2, 3, 70)
    coefficients = forward_mdct(signals, hop)
    assert_allclose(coefficients[..., 2, :], signals[..., 24:56] @ atoms.T, atol=1e-12)
    assert_allclose(inverse_mdct(coefficients, 70), signals, atol=1e-12)


def test_vanishing_moments():
    ramp = np.linspace(-1, 1, 256) ** 7
    assert np.abs(transforms.wavelets(ramp, "symmlet", 1).coefficients[140:-12]).max() < 1e-10
    details = transforms.wavelets(np.ones(256), "vaidyanathan", 1).coefficients[128:]
    assert_allclose(np.abs(details), 1.28e-4, rtol=0.01)


@pytest.mark.parametrize(("cost", "measure"), [("l1", np.abs), ("entropy", lambda c: entr(c**2))])
def test_the_best_basis_beats_wavelets_and_every_level(cost, measure):
    signal = sum(tone_and_click())
    signal /= np.linalg.norm(signal)
    levels = [signal[None, None]]
    for _ in range(9):
        levels.append(_split(levels[-1], _filter_bank("symmlet")))
    others = [measure(c).sum() for c in [*levels, transforms.wavelets(signal).coefficients]]
    best = transforms.best_basis(signal, cost=cost)
    assert measure(best.coefficients).sum() < min(others)
    assert_allclose(best.synthesize()[:, 0], signal, atol=1e-11)


def test_the_hybrid_puts_a_tone_and_a_click_in_different_layers():
    tone, click = tone_and_click()
    expansion = transforms.hybrid(tone + click)
    is_tonal = np.arange(len(expansion.coefficients))[:, None] < len(tone)
    layers = expansion.synthesize(expansion.coefficients * np.hstack([is_tonal, ~is_tonal]))
    for layer, truth in zip(layers.T, (tone, click), strict=True):
        assert np.linalg.norm(layer - truth) < 0.1 * np.linalg.norm(truth)


def test_cosine_packets_are_a_tight_frame():
    atoms = transforms.cosine_packet_dictionary(32)
    assert_allclose(atoms.T @ atoms, 5 * np.eye(32), atol=1e-12)
    assert_allclose(np.linalg.norm(atoms, axis=1), 1)
    X = noise(32, 2)
    assert_allclose(transforms.cosine_packets(X, 32).coefficients, atoms @ X / 5**0.5, atol=1e-12)


@pytest.mark.parametrize("kind", ["speech", "music"])
def test_tonal_sounds_are_sparsest_in_the_mdct(kind):
    sources = problems.panned(kind).sources
    names = ["mdct", "symmlet", "identity"]
    indices = [sparsity_index(expand(sources, name).coefficients).mean() for name in names]
    assert indices == sorted(indices)
