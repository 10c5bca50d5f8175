"""The direction finders, through the quickest estimator."""

import numpy as np
import pytest
from scipy import signal

from benchmarks import problems
from benchmarks.reliability_sparse import draw
from skbss import HoughBSS
from skbss.exceptions import IdentifiabilityWarning
from tests.helpers import mixing_matrix
from tests.sparse.notes import notes, pan, worst_angle

FINDERS = ["votes", "histogram", "demix"]


def find(X, **parameters):
    return HoughBSS(**{"transformation": "mdct", **parameters}).fit(X).mixing_


def noisy(X, snr_db):
    return X + 10 ** (-snr_db / 20) * X.std() * np.random.default_rng(0).standard_normal(X.shape)


@pytest.mark.parametrize("finder", FINDERS)
@pytest.mark.parametrize(
    "mixing",
    [pan(0, 45, 90), pan(135, 179.7, 30, 80), mixing_matrix(4, 3).T],
    ids=["hard left and right", "at the wrap-around", "three channels"],
)
def test_count_and_directions(finder, mixing):
    X = notes(mixing.shape[1], 20_000) @ mixing.T
    assert worst_angle(mixing, find(X, direction_finder=finder)) < 0.5


def test_two_degrees_apart_is_too_close_only_for_the_histogram():
    mixing = pan(20, 22, 100)
    X = notes(3, 20_000) @ mixing.T
    for finder in "votes", "demix":
        assert worst_angle(mixing, find(X, direction_finder=finder)) < 0.2
    with pytest.warns(IdentifiabilityWarning, match="counts 2 .* votes .* show 3"):
        find(X, direction_finder="histogram")


def test_a_weak_source_beside_loud_ones():
    mixing = pan(10, 70, 130)
    assert worst_angle(mixing, find(notes(3, 20_000) * [1, 1, 0.03] @ mixing.T)) < 0.5


@pytest.mark.parametrize("mixing", [pan(30), pan(30, 40, 50), *map(mixing_matrix, (6, 12), (3, 3))])
def test_noise_is_no_source_however_whitening_stretches_it(mixing):
    X = noisy(notes(mixing.shape[1], 20_000) @ mixing.T, 20)
    assert worst_angle(mixing, find(X)) < 0.5


def test_few_sources_in_the_most_channels():
    rng = np.random.default_rng(0)
    mixing = rng.standard_normal((64, 8))
    assert worst_angle(mixing, find(noisy(notes(8, 20_000) @ mixing.T, 60))) < 0.5


def test_a_source_that_never_stands_alone_is_counted():
    mixing, turns = pan(10, 70, 130, 40), np.arange(40_000)[:, None] // 2000 % 4
    # Three sources take turns, and the fourth only ever sounds with both of its neighbours.
    sounding = (turns == [0, 1, 2, 3]) | ((turns == 3) & [True, True, False, False])
    S = sounding * np.random.default_rng(0).standard_normal(sounding.shape)
    with pytest.warns(IdentifiabilityWarning, match="never clear of the others"):
        assert worst_angle(mixing, find(S @ mixing.T)) < 5


@pytest.mark.parametrize("seed", [10_043, 10_254, 10_385, 10_842])
def test_the_gaps_settle_a_close_call(seed):
    problem, _ = draw(seed)
    assert worst_angle(problem.mixing, find(problem.X)) < 2


def test_a_direction_from_blunt_votes_is_doubted():
    with pytest.warns(IdentifiabilityWarning, match="some degrees off"):
        find(draw(10_426)[0].X)


def test_a_cut_is_no_source():
    mixing = pan(10, 70, 130)
    dull = signal.resample(notes(3, 10_000), 30_000)[1000:] @ mixing.T
    assert worst_angle(mixing, find(np.pad(dull, [(5000, 5000), (0, 0)]))) < 0.5


def test_clicks_are_sources():
    mixing, S = pan(10, 70, 130), np.zeros((30_000, 3))
    for index, period in enumerate([1601, 2300, 3111]):
        S[100 + 77 * index :: period, index] = 1
    assert worst_angle(mixing, find(S @ mixing.T)) < 0.1


def test_a_source_that_is_heard_once():
    mixing, S = pan(10, 70, 130), notes(3, 20_000)
    S[:, 2] = np.pad(np.hanning(600) * np.sin(np.arange(600)), (9000, 10_400))
    assert worst_angle(mixing, find(S @ mixing.T)) < 1


def test_clipping_is_named():
    with pytest.warns(IdentifiabilityWarning, match="clipped.*Set n_components"):
        find((notes(3, 20_000) @ pan(10, 70, 130).T).clip(-1.5, 1.5))


def test_a_source_that_enters_late_in_a_long_recording():
    mixing = pan(10, 70, 130)
    S = np.tile(notes(3, 50_000), (12, 1))
    S[:-20_000, 2] = 0
    assert worst_angle(mixing, find(S @ mixing.T)) < 0.5


def test_sources_that_are_sparse_in_time():
    rng, mixing = np.random.default_rng(0), pan(10, 70, 130)
    spikes = rng.standard_normal((10_000, 3)) * (rng.random((10_000, 3)) < 0.1)
    assert worst_angle(mixing, find(spikes @ mixing.T, transformation="identity")) < 0.5


def test_mono_with_dither_is_named():
    with pytest.warns(IdentifiabilityWarning, match="mono"):
        find(noisy(notes().sum(axis=1, keepdims=True) * [1, 0.7], 60))


def test_sources_that_are_missed_are_named():
    rng = np.random.default_rng(0)
    hum = signal.lfilter([1], [1, -0.95], rng.standard_normal((20_000, 3)), axis=0)
    S = np.column_stack([notes(1, 20_000), 0.1 * hum])
    with pytest.warns(IdentifiabilityWarning, match="not white noise.*SOBI"):
        find(S @ np.linalg.qr(mixing_matrix(4)).Q.T)


@pytest.mark.parametrize("method", ["mp", "multichannel_mp", "omp", "multichannel_omp", "bess"])
def test_decompositions_find_even_sources_that_one_channel_lacks(method):
    mixing = pan(0, 45, 90)
    X = noisy(notes(3, 6000) @ mixing.T, 20)
    assert worst_angle(mixing, find(X, decomposition=method)) < 1.5


@pytest.mark.parametrize(
    ("scene", "degrees"),
    [
        *[({"n_sources": count}, 0.5) for count in (2, 3, 4, 5)],
        ({"snr_db": 10}, 1),
        ({"span_deg": 45}, 1),
        ({"kind": "music"}, 0.5),
        ({"kind": "percussion"}, 0.5),
    ],
    ids=str,
)
def test_recordings(scene, degrees):
    for seed in range(5):
        problem = problems.panned(seed=seed, **scene)
        assert worst_angle(problem.mixing, find(problem.X)) < degrees


@pytest.mark.parametrize("seed", [6, 7])
def test_talkers_around_a_long_gap_or_26_db_down(seed):
    _, S, mixing = problems.panned(seed=seed)
    assert worst_angle(mixing, find(S * [1, 0.05, 1] @ mixing.T)) < 2
    S[10_000:50_000] = 0
    assert worst_angle(mixing, find(S @ mixing.T)) < 0.5


@pytest.mark.parametrize("name", ["lab_dry_7mic", "lab_live_7mic"])
def test_a_room_is_doubted(name):
    with pytest.warns(IdentifiabilityWarning, match="AuxIVA"):
        find(problems.room(name).X)
