"""The contract and the awkward inputs, in the convolutive family's form."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import fft, signal
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from skbss.convolutive._base import ConvolutiveBSS
from skbss.exceptions import DataWarning, IdentifiabilityWarning
from skbss.transforms._stft import STFT
from tests.adapters import SFREQ, TWO_BY_TWO, adapted, needs_geometry, unadapted_class
from tests.contract.test_awkward_input import (  # noqa: F401
    test_bad_metadata,
    test_complex_input_is_refused_by_name,
    test_storage,
    test_unusable_arrays,
)
from tests.contract.test_contract import (  # noqa: F401
    test_a_failed_fit_changes_nothing,
    test_docstring_names_every_parameter_and_attribute,
    test_masked_rows_have_no_effect_and_are_an_edge,
    test_metadata_routing,
    test_no_lag_crosses_a_segment_edge,
    test_not_converging_warns_and_says_what_to_change,
    test_pickles_hold_only_public_names_and_plain_state,
    test_remove_keeps_a_data_frame,
)
from tests.helpers import ALL_ESTIMATORS, same_db, standardise, worst_sdr

N_SAMPLES = 6000
POSITIONS = np.array([[0.0, 0.0], [0.11, 0.0], [0.04, 0.1]])
DIRECTIONS = (20.0, 140.0)
SQUARE_FIR = TWO_BY_TWO | {"SquaredCumulantBSS", "PAJOD"}
TALL_FIR = {"SubspaceBSS", "LinearPredictionBSS"}
# Fixed beams and one-output cancellers reduce the interference, and do not remove it.
LEAST_DB = {"DelayAndSum": 2, "LCMV": 8, "GSC": 8}


def name_of(estimator):
    return type(estimator).__name__


def is_steered(estimator):
    return needs_geometry(type(estimator))


def is_linear(estimator):
    return type(estimator)._image_spectra is ConvolutiveBSS._image_spectra


def for_these_mixtures(estimator):
    parameters = estimator.get_params(deep=False)
    if is_steered(estimator):
        parameters |= {"mic_positions": POSITIONS, "directions": DIRECTIONS, "sfreq": SFREQ}
    return unadapted_class(estimator)(**parameters)


METHODS = [for_these_mixtures(each) for each in ALL_ESTIMATORS if isinstance(each, ConvolutiveBSS)]


def bursts(rng, n_samples, n_sources):
    """White noise whose level changes now and then, as a talker's does."""
    levels = np.exp(rng.uniform(-2.5, 0.5, (n_samples // 150 + 1, n_sources)))
    return rng.standard_normal((n_samples, n_sources)) * levels.repeat(150, axis=0)[:n_samples]


def draw_sources(estimator, seed=0, n_samples=N_SAMPLES):
    rng = np.random.default_rng(seed)
    if name_of(estimator) in SQUARE_FIR | TALL_FIR:
        return standardise(rng.uniform(size=(n_samples, 2)))
    is_pair = is_steered(estimator) or name_of(estimator) == "SidelobeCanceller"
    return standardise(bursts(rng, n_samples, 2 if is_pair else 3))


def images_of(estimator, sources):
    """Pass sources to three channels as the method's model says: (n_samples, n_sources, 3)."""
    name = name_of(estimator)
    if is_steered(estimator):
        angles = np.radians(DIRECTIONS)
        advances = (POSITIONS - POSITIONS[0]) @ [np.cos(angles), np.sin(angles)] / 343 * SFREQ
        phases = np.exp(2j * np.pi * fft.rfftfreq(len(sources))[:, None, None] * advances.T)
        return fft.irfft(fft.rfft(sources, axis=0)[..., None] * phases, len(sources), axis=0)
    if name in SQUARE_FIR:  # the third channel is the difference of the other two
        taps = np.array([[[1, 0, 0], [0.3, 0.25, -0.1]], [[0.5, -0.2, 0.1], [1, 0, 0]]])
        taps = np.concatenate([taps, taps[:, :1] - taps[:, 1:]], axis=1)
    elif name in TALL_FIR:
        taps = np.array([[[1, 0.4], [0.3, -0.8], [-0.5, 0.2]], [[0.7, -0.2], [1, 0.5], [0.6, 0.9]]])
    elif name == "SidelobeCanceller":  # only the first microphone hears the target
        taps = np.array([[[1, 0], [0, 0], [0, 0]], [[0.7, -0.2], [1, 0.5], [0.6, 0.9]]])
    else:
        taps = np.array(
            [
                [[1, 0.2, 0], [0.3, 0.3, -0.1], [0, -0.4, 0.2]],
                [[0.6, -0.2, 0.1], [1, 0, 0.2], [0.2, 0.3, 0]],
                [[0.5, 0.2, -0.1], [-0.3, 0, 0.2], [1, -0.2, 0]],
            ]
        )
    filtered = signal.fftconvolve(sources[:, :, None], taps.transpose(2, 0, 1), axes=0)
    return filtered[: len(sources)]


def problem(estimator, sources):
    """Return the recording, and the wanted sources as the first microphone hears them."""
    images = images_of(estimator, sources)
    n_wanted = 1 if name_of(estimator) == "SidelobeCanceller" else None
    return images.sum(axis=1) + 1.0, images[:, :n_wanted, 0]


def on_channels(estimator, channels):
    """Clone the estimator for a recording that has these of the three microphones."""
    if is_steered(estimator):
        return clone(estimator).set_params(mic_positions=POSITIONS[channels])
    return clone(estimator)


def assert_separated(estimator, S, Y):
    assert worst_sdr(S, Y) > LEAST_DB.get(name_of(estimator), 12)


def error_db(expected, actual):
    return 10 * np.log10(np.mean((actual - expected) ** 2) / np.var(expected) + 1e-30)


@pytest.fixture(params=METHODS, ids=name_of)
def estimator(request):
    return clone(request.param)


@pytest.fixture
def X(estimator):
    return problem(estimator, draw_sources(estimator))[0]


@pytest.fixture
def S(estimator):
    return problem(estimator, draw_sources(estimator))[1]


@pytest.fixture(scope="module", params=METHODS, ids=name_of)
def fitted(request):
    """One fit for all the tests that only read it: the estimator, its recording and its sources."""
    X, S = problem(request.param, draw_sources(request.param))
    return clone(request.param).fit(X), X, S


def test_separates_with_no_delay_at_the_scale_of_the_reference(fitted):
    estimator, X, S = fitted
    Y = estimator.transform(X)
    assert_separated(estimator, S, Y)
    matched = Y[:, np.abs(S.T @ Y).argmax(axis=1)]
    assert_allclose(np.vecdot(matched.T, S.T) / np.vecdot(S.T, S.T), 1, atol=0.2)
    if hasattr(estimator, "max_iter"):
        assert estimator.converged_ is True
        assert 1 <= estimator.n_iter_ <= estimator.max_iter


def test_attributes(fitted):
    estimator, X, S = fitted
    n_bins, n_sources = estimator.frame_length_ // 2 + 1, S.shape[1]
    assert estimator.n_components_ == n_sources
    assert estimator.components_.shape == (n_bins, n_sources, 3)
    assert estimator.mixing_.shape == (n_bins, 3, n_sources)
    assert_allclose(estimator.mixing_[:, 0], 1)
    assert_allclose(estimator.mean_, X.mean(axis=0))


def test_components_reproduce_the_transform(fitted):
    estimator, X, _ = fitted
    stft = STFT(estimator.frame_length_, estimator.hop_length_, estimator.window_)
    filtered = stft.inverse(estimator.components_ @ stft.forward(X - estimator.mean_), len(X))
    if not is_linear(estimator):
        assert "time-averaged" in " ".join(type(estimator).__doc__.split())
        assert worst_sdr(filtered, estimator.transform(X)) > 3
    else:
        assert_allclose(filtered, estimator.transform(X), atol=1e-10)


def test_order(fitted):
    estimator, X, S = fitted
    ratios = estimator.explained_variance_ratio_
    shares = estimator.images(X).var(axis=0).sum(axis=1) / X.var(axis=0).sum()
    assert_allclose(ratios, shares, atol=0.05 if is_linear(estimator) else 0.2)
    if is_steered(estimator):
        assert_array_equal(np.abs(S.T @ estimator.transform(X)).argmax(axis=1), [0, 1])
    else:
        assert (np.diff(ratios) <= 0).all()


def test_images_remove_and_the_round_trip(fitted):
    estimator, X, _ = fitted
    Y, images = estimator.transform(X), estimator.images(X)
    assert_allclose(images[..., 0], Y, atol=1e-10)
    assert_array_equal(estimator.remove(X, []), X)
    assert_allclose(estimator.remove(X, -1), X - images[:, -1], atol=1e-10)
    restored = estimator.inverse_transform(Y)
    assert error_db(images.sum(axis=1), restored - estimator.mean_) < -15
    if estimator.n_components_ == estimator.rank_:
        assert error_db(X, images.sum(axis=1) + estimator.mean_) < -80


@pytest.mark.parametrize("n_samples", [1, 2, 37])
def test_any_length_is_transformed(fitted, n_samples):
    estimator, X, S = fitted
    Y = estimator.transform(X[:n_samples])
    assert Y.shape == (n_samples, S.shape[1])
    assert np.isfinite(Y).all()


def test_a_long_recording_needs_little_memory(fitted):
    estimator, X, _ = fitted
    peaks = []
    for repeats in 8, 24:
        long = np.tile(X, (repeats, 1))
        with threadpool_limits(1):
            tracemalloc.start()
            Y = estimator.transform(long)
            peaks.append(tracemalloc.get_traced_memory()[1] - Y.nbytes)
            tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
    middles = Y.reshape(repeats, N_SAMPLES, -1)[:, 1000:-1000]
    assert error_db(estimator.transform(X)[1000:-1000], middles) < -20


def test_another_reference_microphone(estimator, X):
    if name_of(estimator) == "SidelobeCanceller":
        moved = clone(estimator).set_params(reference_mic=2).fit_transform(X[:, ::-1])
        assert worst_sdr(estimator.fit_transform(X), moved) > 60
    else:
        S = images_of(estimator, draw_sources(estimator))[..., 1]
        Y = estimator.set_params(reference_mic=1).fit_transform(X)
        assert worst_sdr(S, Y) > min(LEAST_DB.get(name_of(estimator), 8), 8)
        assert_allclose(estimator.images(X)[..., 1], Y, atol=1e-10)
    with pytest.raises(ValueError, match="reference_mic=3"):
        estimator.set_params(reference_mic=3).fit(X)


def test_same_result_on_every_run_and_any_number_of_threads(estimator):
    X, _ = problem(estimator, draw_sources(estimator, n_samples=16_000))
    with threadpool_limits(1):
        alone = clone(estimator).fit(X)
    with threadpool_limits(3):
        assert_array_equal(estimator.fit(X).components_, alone.components_)


def test_float32_and_unchanged_input(estimator, X, S):
    X = X.astype(np.float32)
    original = X.copy()
    Y = estimator.fit_transform(X)
    outputs = Y, estimator.inverse_transform(Y), estimator.remove(X, 0), estimator.images(X)
    assert {output.dtype.name for output in outputs} == {"float32"}
    assert estimator.components_.dtype == estimator.mixing_.dtype == np.complex64
    assert estimator.transform((100 * X).astype(np.int16)).dtype == np.float64
    assert_separated(estimator, S, Y)
    assert_array_equal(X, original)


@pytest.mark.parametrize("fault", ["dead reference", "dead", "duplicate"])
def test_a_faulty_microphone_changes_nothing(fitted, fault):
    clean, X, _ = fitted
    channels = {"dead reference": [1, 0, 1, 2], "dead": [0, 1, 1, 2], "duplicate": [0, 1, 0, 2]}
    faulty = X[:, channels[fault]]
    if fault != "duplicate":
        faulty[:, 2 * (fault == "dead")] = -1e9 * (fault == "dead")
    estimator = on_channels(clean, channels[fault])
    Y = estimator.fit_transform(faulty)
    assert worst_sdr(clean.transform(X), Y) > same_db(estimator)
    assert_allclose(estimator.images(faulty)[..., estimator.reference_mic_], Y, atol=1e-10)
    assert estimator.score(faulty) == pytest.approx(clean.score(X), abs=0.02)


@pytest.mark.parametrize("gain", [1, -0.3, 0])
def test_identical_stereo_channels_are_refused(estimator, X, gain):
    with pytest.raises(ValueError, match=r"identical.*mono"):
        on_channels(estimator, [0, 1]).fit((X[:, [0, 0]] * [1, gain]).astype(np.float32))


@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-13, 0), (1e30, 0), ([1e-13, 1e-5, 1e-13], 0), (1, [1e8, -1e8, 0])]
)
def test_units_and_offsets(fitted, scale, offset):
    clean, X, _ = fitted
    if np.ndim(scale) and not clean._equivariant:
        pytest.skip("the method depends on the channels' units")
    if np.ndim(offset) and clean.rank_ < 3:
        offset = [1e8, -1e8, 2e8]  # or the third channel would hold the others' rounding errors
    changed, estimator = X * scale + offset, clone(clean)
    assert worst_sdr(clean.transform(X), estimator.fit_transform(changed)) > same_db(estimator)
    log_jacobian = np.log(np.broadcast_to(scale, 3)[estimator.channels_]).sum()
    assert estimator.score(changed) + log_jacobian == pytest.approx(clean.score(X), abs=0.02)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_values(fitted, value):
    estimator, X, _ = fitted
    X, Y = X.copy(), estimator.transform(X)
    X[1234, 1] = Y[1234, 0] = value
    for call in clone(estimator).fit, estimator.transform, estimator.score, estimator.images:
        with pytest.raises(ValueError, match="NaN or infinity, in row 1234"):
            call(X)
    with pytest.raises(ValueError, match="NaN or infinity"):
        estimator.remove(X, [])
    with pytest.raises(ValueError, match="NaN or infinity"):
        estimator.inverse_transform(Y)


@pytest.mark.parametrize("value", ["nonsense", -1, np.nan, [[]]])
def test_bad_parameters(estimator, X, value):
    for name in estimator.get_params(deep=False):
        if (name, value, is_steered(estimator)) != ("directions", -1, True):  # a fine azimuth
            with pytest.raises(ValueError, match=name):
                clone(estimator).set_params(**{name: value}).fit(X)


@pytest.mark.filterwarnings(
    "ignore::skbss.exceptions.IdentifiabilityWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)
def test_more_components_than_the_rank(estimator, X):
    if not hasattr(estimator, "n_components"):
        pytest.skip("the geometry sets the number of outputs")
    estimator.set_params(n_components=4)
    if name_of(estimator) == "FastMNMF":
        assert estimator.fit(X).n_components_ == 4
        assert error_db(X, estimator.images(X).sum(axis=1) + estimator.mean_) < -40
        return
    if name_of(estimator) in TALL_FIR:
        pytest.skip("the model needs fewer sources than channels")
    with pytest.warns(DataWarning, match="n_components=4"):
        assert estimator.fit(X).n_components_ <= estimator.rank_


def test_digital_silence(estimator):
    sources = np.insert(draw_sources(estimator), [0] * 1500 + [3000] * 2000, 0, axis=0)
    X, S = problem(estimator, sources)
    X[np.abs(X - 1) < 1e-12] = 1  # what the FFT left of the silence
    assert_separated(estimator, S, estimator.fit_transform(X))
    assert np.isfinite(estimator.score(X))


@pytest.mark.filterwarnings(
    "ignore::skbss.exceptions.IdentifiabilityWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)
def test_empty_frequency_band(estimator):
    X, S = problem(estimator, signal.resample(draw_sources(estimator), 2 * N_SAMPLES))
    Y = estimator.fit_transform(X)
    assert np.isfinite(Y).all()
    assert np.isfinite(estimator.score(X))
    if name_of(estimator) not in SQUARE_FIR | TALL_FIR:  # whose sources must be white
        assert worst_sdr(S, Y) > LEAST_DB.get(name_of(estimator), 12) - 2


@pytest.mark.filterwarnings(
    "ignore::skbss.exceptions.IdentifiabilityWarning",
    "ignore::skbss.exceptions.DataWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)
def test_glitches_are_named(estimator, X, S):
    rows = [17, 2500, 5999]
    X[rows] += 1000 * X.std() * np.array([[1, 0, 1], [0, 1, -1], [-1, 0, -1]])
    with pytest.warns(DataWarning, match="rows 17, 2500, 5999.*sample_mask"):
        estimator.fit(X)
    assert np.isfinite(estimator.components_).all()
    clean = ~np.isin(np.arange(len(X)), rows)
    estimator.fit(X, sample_mask=clean)
    assert_separated(
        estimator, S[clean], estimator.transform(np.where(clean[:, None], X, 1))[clean]
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_steady_gaussian_sources_are_named(estimator):
    if is_steered(estimator) or name_of(estimator) == "SidelobeCanceller":
        pytest.skip("the geometry tells the sources apart")
    noise = np.random.default_rng(0).standard_normal(draw_sources(estimator).shape)
    with pytest.warns(IdentifiabilityWarning, match=r"components \[0, 1"):
        estimator.fit(problem(estimator, noise)[0])


@pytest.mark.filterwarnings(
    "ignore::skbss.exceptions.IdentifiabilityWarning",
    "ignore::skbss.exceptions.DataWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)
@pytest.mark.parametrize("n_samples", [2, 3, 5, 20, 150])
def test_tiny_input_gives_a_finite_result_or_says_why_not(estimator, X, n_samples):
    try:
        Y = estimator.fit_transform(X[:n_samples])
    except ValueError as error:
        assert name_of(estimator) in str(error)  # noqa: PT017
    else:
        assert np.isfinite(Y).all()
        assert np.isfinite(estimator.score(X[:n_samples]))


@pytest.mark.filterwarnings(
    "ignore::skbss.exceptions.IdentifiabilityWarning",
    "ignore::skbss.exceptions.DataWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)
def test_transposed(estimator):
    if is_steered(estimator):
        with pytest.warns(DataWarning, match="transposed"), pytest.raises(ValueError, match="mic_"):
            estimator.fit(np.random.default_rng(0).standard_normal((3, 2000)))
        return
    X = np.random.default_rng(0).standard_normal((4, 5000))
    tracemalloc.start()
    with pytest.warns(DataWarning, match="transposed"):
        adapted(estimator).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * X.nbytes


def assert_same_sources(method, X, other):
    agreement = worst_sdr(clone(method).fit_transform(X), clone(method).fit_transform(other))
    assert agreement > (50 if method._exactly_invariant else 15)


scales = st.builds(lambda sign, power: sign * 10**power, st.sampled_from([-1, 1]), st.floats(-3, 3))


@pytest.mark.parametrize("method", METHODS, ids=name_of)
@settings(max_examples=3)
@given(st.integers(0, 2**16), st.lists(scales, min_size=3, max_size=3))
def test_offset_and_units_of_the_channels(method, seed, scale):
    X, _ = problem(method, draw_sources(method, seed))
    units = scale if method._equivariant else scale[0]
    assert_same_sources(method, X, (X + np.multiply(scale, 100)) * units)


@pytest.mark.parametrize("method", METHODS, ids=name_of)
@settings(max_examples=3)
@given(st.integers(0, 2**16), st.permutations(range(3)))
def test_order_of_the_channels(method, seed, order):
    if name_of(method) in TWO_BY_TWO:
        pytest.skip("the model gives each source its own channel, of two")
    X, S = problem(method, draw_sources(method, seed))
    reordered = on_channels(method, list(order)).set_params(reference_mic=order.index(0))
    assert_separated(method, S, reordered.fit_transform(X[:, order]))
