from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from benchmarks import problems
from benchmarks.arrays import interference_reduction, simulate
from skbss import LCMV, DelayAndSum, GeometricBSS, ParraSpence
from skbss.convolutive import beam_response, source_directions
from skbss.datasets import load_speech, make_room_mixture
from skbss.exceptions import IdentifiabilityWarning
from skbss.metrics import si_sdr

LINE = (0.0, 0.08, 0.16, 0.24)
mvdr_may_cancel = pytest.mark.filterwarnings("ignore:LCMV cancels")


@cache
def talkers(directions, positions=LINE, reverberation_time=0.0):
    return make_room_mixture(
        load_speech().data[:64_000, : len(directions)],
        mic_positions=positions,
        directions=directions,
        reverberation_time=reverberation_time,
        snr_db=40,
        random_state=0,
    )


@pytest.mark.parametrize("directions", [(60, 130), (25, 70)], ids=["either side", "one side"])
def test_parra_spence_separates_wherever_the_talkers_stand(directions):
    X, images = talkers(directions, (0, 0.3))
    separator = ParraSpence(filter_length=256).fit(X)
    assert interference_reduction(separator, images) > 20
    found = source_directions(separator, mic_positions=[0, 0.3], sfreq=16000)
    assert_allclose(np.sort(found), directions, atol=2)


def test_parra_spence_keeps_unit_direct_paths_and_short_filters():
    X, images = talkers((60, 130), (0, 0.3))
    separator = ParraSpence(filter_length=64, frame_length=1024).fit(X)
    taps = separator.taps_
    assert taps.shape == (2, 64, 2)
    is_impulse = np.isclose(taps, np.eye(64, 1)).all(axis=1)
    assert sorted(is_impulse.tolist()) == [[False, True], [True, False]]

    def output(signals, row):
        columns = zip(signals.T / X.std(axis=0)[:, None], row.T, separator.delays_, strict=True)
        return sum(np.convolve(np.roll(x, delay), filter_) for x, filter_, delay in columns)

    for row in taps:
        assert np.ptp([10 * np.log10(output(images[:, i], row).var()) for i in (0, 1)]) > 15


@pytest.mark.parametrize("options", [{}, {"normalize": False, "n_blocks": 5}])
def test_parra_spence_separates_modulated_gaussian_noise(options):
    time = np.linspace(0, 1, 40_000)[:, None]
    S = np.random.default_rng(0).normal(size=(40_000, 2)) * np.exp(np.sin([7, 11] * time + [0, 2]))
    images = S[:, :, None] * np.eye(2) + 0.6 * np.roll(S, 3, axis=0)[:, :, None] * (1 - np.eye(2))
    Y = ParraSpence(filter_length=16, **options).fit_transform(images.sum(axis=1))
    assert si_sdr(images[..., 0], Y).min() > 20


@pytest.mark.parametrize(("room", "n_mics"), [("lab_dry_7mic", 2), ("lab_live_7mic", 4)])
def test_parra_spence_warns_in_a_measured_room(room, n_mics):
    with pytest.warns(IdentifiabilityWarning, match="RoomBSS"):
        ParraSpence(2).fit(problems.room(room, n_mics, 2, seed=5)[0])


def test_parra_spence_says_what_it_cannot_do():
    X, _ = talkers((40, 90, 140), (0, 0.2), 0.1)
    with pytest.warns(IdentifiabilityWarning, match="RoomBSS"):
        ParraSpence().fit(X)
    with pytest.warns(IdentifiabilityWarning, match="separates nothing"):
        ParraSpence(1).fit(X)
    with pytest.raises(ValueError, match="half a frame"):
        ParraSpence(filter_length=300, frame_length=512).fit(X)
    with pytest.raises(ValueError, match="limited to 16"):
        ParraSpence().fit(np.random.default_rng(0).normal(size=(2000, 17)))


@mvdr_may_cancel
@pytest.mark.parametrize("constraint", ["hard", "soft", "none"])
def test_output_i_belongs_to_direction_i_and_beats_the_beamformers(constraint):
    X, images = talkers((120, 50), reverberation_time=0.1)
    scene = LINE, (120, 50), 16000
    errors = [
        (estimator.fit_transform(X) - images[..., 0]).var(axis=0)
        for estimator in (
            GeometricBSS(*scene, constraint=constraint),
            LCMV(*scene),
            DelayAndSum(*scene),
        )
    ]
    assert (errors[0] < np.minimum(*errors[1:]) / 2.5).all()


@pytest.mark.parametrize("estimator", [ParraSpence(), GeometricBSS((0, 0.3), (60, 130), 16000)])
def test_a_warm_start_saves_sweeps_and_keeps_the_order(estimator):
    _, images = talkers((60, 130), (0, 0.3))
    first, second = (np.tensordot(images, gains, (1, 0)) for gains in ([1, 0.7], [0.7, 1]))
    cold = clone(estimator).fit(second)
    warm = clone(estimator).set_params(warm_start=True).fit(first)
    before, after = warm.transform(second), warm.fit_transform(second)
    assert (np.corrcoef(before.T, after.T).diagonal(2) > 0.95).all()
    assert warm.n_iter_ < cold.n_iter_


def test_a_warm_start_begins_afresh_if_the_talkers_have_moved():
    warm = ParraSpence(filter_length=64, warm_start=True).fit(talkers((60, 130), (0, 0.3))[0])
    X, _ = talkers((25, 70), (0, 0.3))
    assert_allclose(warm.fit(X).components_, ParraSpence(filter_length=64).fit(X).components_)


def test_the_round_trip_holds_at_every_microphone_in_any_units():
    X = talkers((60, 130), (0, 0.3), 0.1)[0][:, [0, 1, 0]] * [1e-6, 1e3, 2]
    separator = ParraSpence(filter_length=256).fit(X)
    sources = separator.transform(X)
    assert ((separator.inverse_transform(sources) - X).var(axis=0) < 1e-4 * X.var(axis=0)).all()
    kept = separator.remove(X, 1)
    errors = separator.inverse_transform(sources * [1, 0]) - kept
    assert (errors.var(axis=0) < 1e-2 * kept.var(axis=0)).all()


def test_the_constraints_hold():
    X, _ = talkers((120, 50), reverberation_time=0.1)

    def gains(**options):
        beams = GeometricBSS(LINE, (120, 50), 16000, frame_length=512, **options).fit(X).beams_
        return beam_response(beams, (120, 50), mic_positions=LINE, sfreq=16000).gains

    assert_allclose(np.einsum("fii->fi", gains()), 1, atol=1e-9)
    assert np.abs(gains(constraint="soft", penalty=1e4) - np.eye(2))[10:100].max() < 0.01


def test_geometric_separation_forgives_rough_geometry_and_names_wrong_geometry():
    X, images = talkers((120, 50), reverberation_time=0.1)
    Y = GeometricBSS(LINE, (110, 60), 16000).fit_transform(X * [1, 2, 0.5, 1])
    assert si_sdr(images[..., 0], Y).min() > 10
    with pytest.warns(IdentifiabilityWarning, match="finds no source at azimuths"):
        GeometricBSS(LINE, (0, 30), 16000).fit(X)
    with pytest.raises(ValueError, match="FastMNMF"):
        GeometricBSS(LINE[:2], (30, 90, 150), 16000).fit(X[:, :2])


@pytest.mark.parametrize("scene", [(2, 0.3, 2, 0.0), (4, 0.1, 2, 0.1), (6, 0.1, 3, 0.0)])
def test_both_reach_the_published_interference_reduction(scene):
    X, images, positions, directions = simulate(*scene, seed=5)
    for estimator in ParraSpence(len(directions)), GeometricBSS(positions, directions, 16000):
        assert interference_reduction(estimator.fit(X), images) > 15


@mvdr_may_cancel
def test_geometric_separation_leads_the_beamformers_in_a_measured_room():
    X, sources, positions, directions = problems.room("lab_dry_7mic", 4, 2, seed=5)
    ours, *others = (
        si_sdr(sources, cls(positions, directions, 16000).fit_transform(X)).mean()
        for cls in (GeometricBSS, LCMV, DelayAndSum)
    )
    assert ours > max(others) + 2
