import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import fft

from skbss import GSC, LCMV, DelayAndSum, FastICA, SidelobeCanceller
from skbss.convolutive import beam_response, source_directions, steering_vectors
from skbss.datasets import make_room_mixture
from skbss.exceptions import DataWarning, IdentifiabilityWarning

SFREQ = 8000
LINE = 0.04 * np.arange(5)
CIRCLE = 0.05 * np.array([[np.cos(angle), np.sin(angle)] for angle in np.arange(5) * 2 * np.pi / 5])


def noise(n_sources, n_samples=16_000, seed=0):
    return np.random.default_rng(seed).standard_normal((n_samples, n_sources))


def record(S, directions, positions=LINE):
    """Plane waves, with the sources as heard at the first microphone, and faint sensor noise."""
    waves = steering_vectors(
        positions, directions, fft.rfftfreq(len(S), 1 / SFREQ), reference_mic=0
    )
    X = fft.irfft((waves @ fft.rfft(S, axis=0)[..., None])[..., 0], len(S), axis=0)
    return X + 0.01 * noise(len(positions), len(S), seed=1)


def snr_db(S, Y):
    return 10 * np.log10(S.var() / (Y - S).var())


def test_steering_vectors_agree_with_the_simulated_room():
    _, images = make_room_mixture(
        noise(1),
        sfreq=SFREQ,
        mic_positions=CIRCLE,
        directions=200,
        distance=300,
        reverberation_time=0,
    )
    assert snr_db(images[:, 0], record(images[..., 0], 200, CIRCLE)) > 18


def test_elevation_shortens_the_delays():
    assert_allclose(steering_vectors(LINE, [[0, 60]], [500]), steering_vectors(LINE, 60, [500]))


def test_delay_and_sum_passes_its_direction_and_averages_noise():
    S, hiss = noise(1), noise(5, seed=2)
    beam = DelayAndSum(LINE, 30, SFREQ).fit(hiss)
    assert snr_db(S, beam.transform(record(S, 30))) > 25
    assert beam.transform(hiss).var() == pytest.approx(1 / 5, rel=0.05)


def test_a_source_at_broadside_may_make_all_channels_identical():
    S = noise(1)
    assert snr_db(S, DelayAndSum(LINE, 90, SFREQ).fit_transform(S[:, [0] * 5])) > 40


def test_a_tone_keeps_all_the_microphones():
    phases = 0.3 * np.arange(4000)[:, None] + 0.2 * np.arange(5)
    beam = DelayAndSum(LINE, 30, SFREQ).fit(np.sin(phases))
    assert (beam.rank_, len(beam.channels_)) == (2, 5)


@given(st.floats(0, 180), st.booleans(), st.booleans(), st.booleans(), st.integers(0, 4))
def test_unit_gain_holds_in_every_bin(azimuth, nulls, derivative, adaptive, reference):
    directions = [azimuth, (azimuth + 90) % 180]
    options = {"nulls": nulls, "derivative": derivative, "adaptive": adaptive}
    beams = GSC(LINE, directions, SFREQ, reference_mic=reference, **options).fit(noise(5, 3000))
    gains = beam_response(beams, directions).gains
    assert_allclose(np.einsum("fii->fi", gains), 1, atol=1e-9)


def test_lcmv_is_the_textbook_formula():
    X, directions = record(noise(3), [50, 120, 10]), [50, 120]
    beams = LCMV(LINE, directions, SFREQ, nulls=True, loading=1e-9, frame_length=64).fit(X)
    frames = np.lib.stride_tricks.sliding_window_view(X - X.mean(axis=0), 64, axis=0)[::16]
    spectra = fft.rfft(frames * np.hanning(65)[:-1])[..., 10].T
    C = steering_vectors(LINE, directions, 10 / 64 * SFREQ, reference_mic=0)[0]
    whitened = np.linalg.solve(spectra @ spectra.conj().T, C)
    expected = whitened @ np.linalg.inv(C.conj().T @ whitened)
    assert_allclose(beams.components_[10], expected.conj().T, atol=1e-4)


def test_mvdr_with_heavy_loading_is_delay_and_sum():
    X = record(noise(2), [50, 120])
    fixed = DelayAndSum(LINE, 50, SFREQ).fit(X)
    assert_allclose(
        LCMV(LINE, 50, SFREQ, loading=1e9).fit(X).components_, fixed.components_, atol=1e-8
    )


def test_mvdr_cancels_an_unknown_interferer():
    S = noise(2)
    X = record(S, [50, 120])
    fixed, adapted = (cls(LINE, 50, SFREQ).fit_transform(X) for cls in (DelayAndSum, LCMV))
    assert snr_db(S[:, :1], adapted) > snr_db(S[:, :1], fixed) + 4


def test_a_derivative_constraint_forgives_a_steering_error():
    X = record(noise(1), 90)
    with pytest.warns(IdentifiabilityWarning, match="cancels much"):
        plain = LCMV(LINE, 87, SFREQ).fit_transform(X).var()
    assert plain < 0.5 < 0.9 < LCMV(LINE, 87, SFREQ, derivative=True).fit_transform(X).var()


@pytest.mark.parametrize("cls", [LCMV, GSC])
def test_a_cancelled_target_is_named_and_its_pauses_are_the_cure(cls):
    S, is_pause = noise(2), np.arange(16_000) < 6000
    S[is_pause, 1] = 0
    target, gains = record(S[:, 1:], 55), [1, 1.2, 0.8, 1.1, 0.9]
    X, beams = (record(S[:, :1], 120) + target) * gains, cls(LINE, [160, 50], SFREQ)
    with pytest.warns(IdentifiabilityWarning, match=r"components \[1\].*GeometricBSS"):
        beams.fit(X)
    assert beams.transform(target * gains)[:, 1].var() < 0.3 * target.var()
    beams.fit(X, sample_mask=is_pause)
    assert beams.transform(target * gains)[:, 1].var() > 0.7 * target.var()


@pytest.mark.parametrize("options", [{}, {"nulls": True, "derivative": True}])
def test_gsc_is_lcmv_in_batch_and_nears_it_adaptively(options):
    X, scene = record(noise(3, 60_000), [50, 120, 170]), (LINE, [50, 120], SFREQ)
    expected = LCMV(*scene, **options).fit_transform(X)
    assert_allclose(GSC(*scene, **options).fit_transform(X), expected)
    assert snr_db(expected, GSC(*scene, adaptive=True, **options).fit_transform(X)) > 14


def test_warm_start_follows_an_interferer_that_moves():
    before, after = (record(noise(1, seed=angle), angle) for angle in (120, 170))
    tracking = GSC(LINE, 50, SFREQ, adaptive=True, warm_start=True).fit(before)
    stale = tracking.transform(after).var()
    powers = [tracking.fit_transform(piece).var() for piece in np.split(after, 8)]
    fresh = GSC(LINE, 50, SFREQ, adaptive=True, frame_length=512).fit_transform(after[-2000:]).var()
    assert powers[-1] < 0.6 * min(stale, fresh)


def test_sidelobe_canceller_needs_the_pauses_of_a_target_that_all_microphones_hear():
    S, is_pause = noise(2), np.arange(16_000) < 8000
    S[is_pause, 0] = 0
    X, canceller = record(S, [50, 120]), SidelobeCanceller(LINE, 50, SFREQ)
    assert snr_db(S[:, :1], canceller.fit(X, sample_mask=is_pause).transform(X)) > 12
    with pytest.warns(IdentifiabilityWarning, match="target was active"):
        canceller.fit(X)


@pytest.mark.parametrize(
    ("positions", "directions"),
    [(LINE, [20, 130.5]), (LINE[:, None] * [0, 1], [-45, 0]), (CIRCLE, [10, 250])],
)
def test_source_directions_read_the_mixing(positions, directions):
    beams = DelayAndSum(positions, directions, SFREQ).fit(noise(5))
    assert_allclose(source_directions(beams), directions)


def test_beam_response_takes_plain_filters():
    response = beam_response(np.full((9, 1, 2), 0.5), [90, 0], mic_positions=[0, 0.343], sfreq=2000)
    assert_allclose(response.gains[:, 0, 0], 1)
    assert_allclose(response.gains[response.frequencies == 500, 0, 1], 0, atol=1e-12)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (LCMV(LINE[:4], 50, SFREQ), "each of the 5 channels"),
        (LCMV(np.zeros(5), 50, SFREQ), "one place"),
        (LCMV(LINE, [0, -45], SFREQ), "90 - angle"),
        (LCMV(LINE, 50, None), "sfreq"),
        (LCMV(LINE, np.arange(6) * 30, SFREQ, nulls=True), "a microphone for each"),
        (LCMV(LINE, 50, SFREQ, frame_length=2**15), "longer than X"),
        (SidelobeCanceller(LINE, [50, 120], SFREQ), "one output"),
        (SidelobeCanceller(directions=50), "needs all of"),
    ],
)
def test_bad_geometry_is_refused(estimator, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.fit(noise(5))


def test_wrong_units_are_named():
    with pytest.warns(IdentifiabilityWarning, match="in degrees"):
        LCMV(LINE, np.radians([50, 120]), SFREQ).fit(noise(5))
    with pytest.warns(DataWarning, match="in metres"):
        DelayAndSum(100 * LINE, 50, SFREQ).fit(noise(5))


def test_patterns_need_a_convolutive_estimator_and_its_geometry():
    with pytest.raises(ValueError, match="convolutive one"):
        source_directions(FastICA())
    with pytest.raises(ValueError, match="Pass mic_positions"):
        beam_response(SidelobeCanceller().fit(noise(2)))
