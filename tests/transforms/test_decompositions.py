from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from sklearn.linear_model import orthogonal_mp_gram
from threadpoolctl import threadpool_limits

from skbss.datasets import load_speech
from skbss.exceptions import DataWarning
from skbss.transforms import (
    DECOMPOSITION_NAMES,
    bess,
    cosine_packet_dictionary,
    cut_frames,
    decompose,
    matching_pursuit,
)
from skbss.transforms import orthogonal_matching_pursuit as omp

PACKETS = cosine_packet_dictionary(32)
RANDOM = np.random.default_rng(0).standard_normal((80, 32))
RANDOM /= np.linalg.norm(RANDOM, axis=1, keepdims=True)
VOICES = load_speech().data[20_000:22_000]
FRAMES = cut_frames(VOICES.sum(axis=1), 32)[2:-2]
FRAMES /= np.linalg.norm(FRAMES, axis=1, keepdims=True)
STEREO = np.stack([FRAMES[:20], FRAMES[20:40]], axis=2)
for array in (PACKETS, RANDOM, VOICES, FRAMES, STEREO):
    array.flags.writeable = False

dictionaries = pytest.mark.parametrize("atoms", [PACKETS, RANDOM], ids=["packets", "random"])
pursuits = pytest.mark.parametrize("pursuit", [matching_pursuit, omp])
coders = pytest.mark.parametrize("coder", [matching_pursuit, omp, bess])
methods = pytest.mark.parametrize("method", DECOMPOSITION_NAMES)


def test_each_step_of_matching_pursuit_removes_the_best_atoms_energy():
    residual = STEREO
    for n_steps in range(1, 12):
        gain = np.sum((RANDOM @ residual) ** 2, axis=2).max(axis=1)
        expected = np.sum(residual**2, axis=(1, 2)) - gain
        residual = STEREO - RANDOM.T @ matching_pursuit(STEREO, RANDOM, max_atoms=n_steps)
        assert_allclose(np.sum(residual**2, axis=(1, 2)), expected)


@pursuits
@given(angle=st.floats(0, 6.3))
def test_turning_the_channels_turns_the_codes(pursuit, angle):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    code = partial(pursuit, dictionary=PACKETS, max_error=0.2)
    assert_allclose(code(STEREO @ turn), code(STEREO) @ turn, atol=1e-10)


@dictionaries
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [({"max_atoms": 12}, {"n_nonzero_coefs": 12}), ({"max_error": 0.1}, {"tol": 0.01})],
)
def test_omp_agrees_with_scikit_learn(atoms, ours, theirs):
    frames = np.vstack([FRAMES, FRAMES[:, ::-1]])  # more than a batch
    expected = orthogonal_mp_gram(
        atoms @ atoms.T, atoms @ frames.T, norms_squared=np.ones(len(frames)), **theirs
    )
    assert_allclose(omp(frames, atoms, **ours), expected.T, atol=1e-10)


def test_a_tie_in_float32_is_settled_in_float64():
    assert_array_equal(omp([[1, 1 + 1e-12]], np.eye(2), max_atoms=1) != 0, [[False, True]])


def test_the_residual_of_multichannel_omp_is_orthogonal_to_its_atoms():
    codes = omp(STEREO, PACKETS, max_atoms=9)
    assert_array_equal(np.count_nonzero(codes, axis=1), 9)
    assert np.abs(PACKETS @ (STEREO - PACKETS.T @ codes))[codes.any(axis=2)].max() < 1e-12


@pursuits
def test_pursuits_stop_at_the_projection_on_too_few_atoms(pursuit):
    atoms = np.repeat(RANDOM[:4], 2, axis=0)
    assert_allclose(pursuit(FRAMES, atoms) @ atoms, FRAMES @ np.linalg.pinv(atoms) @ atoms, 0, 1e-9)


@dictionaries
@pytest.mark.parametrize("bound", [1e-4, 0.01, 0.1])
def test_bess_reaches_the_optimum_of_the_whole_programme(atoms, bound):
    frames = FRAMES[::15]
    codes = bess(frames, atoms, max_error=bound)
    assert np.abs(frames - codes @ atoms).max() <= bound
    for frame, code, least_norm in zip(frames, codes, frames @ np.linalg.pinv(atoms), strict=True):
        weighted = atoms.T * least_norm
        limits = np.append(frame, -frame) + bound
        whole = linprog(np.ones(len(atoms)), np.vstack([weighted, -weighted]), limits)
        assert (code * least_norm >= 0).all()
        assert_allclose(np.sum(code / least_norm), whole.fun, rtol=1e-4)


@coders
@pytest.mark.parametrize("bound", [0, 0.01])
def test_degenerate_frames(coder, bound):
    frames = np.vstack(
        [np.zeros(32), np.ones(32), np.eye(32)[7], PACKETS[40], np.tile([1, -1], 16)]
    )
    codes = coder(frames, PACKETS, max_error=bound)
    assert not codes[0].any()
    assert np.abs(frames - codes @ PACKETS).max() <= bound + 2e-6


@coders
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(coder, unit):
    scaled = coder(unit * STEREO[:4], PACKETS, max_error=unit * 0.05) / unit
    assert_allclose(scaled, coder(STEREO[:4], PACKETS, max_error=0.05), atol=1e-8)


@coders
def test_threads_do_not_matter(coder):
    frames = np.vstack([FRAMES, -FRAMES])[: 64 if coder is bess else None]
    results = []
    for n_threads in (1, 2):
        with threadpool_limits(n_threads):
            results.append(coder(frames, PACKETS, max_error=0.1))
    assert_array_equal(*results)


@coders
@pytest.mark.parametrize(
    ("frames", "atoms", "bound", "message"),
    [
        (FRAMES, PACKETS.T, 0.1, "unit norm"),
        (FRAMES.T, PACKETS, 0.1, r"\(n_frames, 32\)"),
        (FRAMES * np.nan, PACKETS, 0.1, "frames contains NaN"),
        (FRAMES, PACKETS, -1, "max_error"),
        (FRAMES, PACKETS, [0.1, 0.1], "one for each frame"),
    ],
)
def test_bad_input(coder, frames, atoms, bound, message):
    with pytest.raises(ValueError, match=message):
        coder(frames, atoms, max_error=bound)


@methods
@pytest.mark.parametrize(("n_samples", "frame_length"), [(1, 16), (333, 15), (500, 64)])
def test_a_recording_comes_back_within_the_tolerance(method, n_samples, frame_length):
    X = VOICES[:n_samples, :2].astype(np.float32)
    expansion = decompose(X, decomposition=method, frame_length=frame_length, relative_error=0.01)
    assert expansion.coefficients.dtype == expansion.synthesize().dtype == np.float32
    allowed = 0.03 if method == "bess" else 0.01
    assert np.linalg.norm(X - expansion.synthesize()) <= allowed * np.linalg.norm(X)
    total = expansion.synthesize(expansion.coefficients.sum(axis=1))
    assert_allclose(total[:, 0], expansion.synthesize().sum(axis=1), atol=1e-6)


@pytest.mark.parametrize("method", ["multichannel_mp", "multichannel_omp"])
def test_multichannel_atoms_point_at_their_source(method):
    coefficients = decompose(VOICES[:, :1] * [3, 4], decomposition=method).coefficients
    assert_allclose(coefficients[:, 0] / coefficients[:, 1], 0.75)


@methods
def test_noise_and_silence_take_few_atoms(method):
    noise = np.random.default_rng(0).normal(scale=3, size=(1000, 2))
    assert len(decompose(noise, PACKETS, method, noise_variance=9).coefficients) < 0.15 * noise.size
    silence = decompose(0 * noise, PACKETS, method)
    assert_array_equal(silence.synthesize(), 0 * noise)


def test_a_dictionary_that_cannot_fit_is_reported():
    with pytest.warns(DataWarning, match="lacks atoms"):
        decompose(VOICES, RANDOM[:5])
    with pytest.raises(ValueError, match="spans"):
        decompose(VOICES, RANDOM[:5], "bess")


@pytest.mark.parametrize(
    "option",
    [
        {"dictionary": "gabor"},
        {"decomposition": "lasso"},
        {"relative_error": -1},
        {"noise_variance": np.nan},
    ],
    ids=str,
)
def test_bad_options(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        decompose(VOICES, **option)


def test_the_frame_length_must_be_that_of_the_atoms():
    with pytest.raises(ValueError, match="have 32 samples"):
        decompose(VOICES, PACKETS, frame_length=64)
