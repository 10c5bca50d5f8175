"""Transformations, the two direct estimates of the coefficients, and the score."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from benchmarks import problems
from skbss import HoughBSS, ShortestPathBSS
from skbss._engines.sparse import pieces
from skbss._engines.sparse.assignment import nearest_direction, shortest_path
from skbss._engines.sparse.coordinates import unit
from skbss.metrics import si_sdr
from skbss.transforms import KSVD, TRANSFORM_NAMES, cosine_packet_dictionary, cut_frames
from tests.helpers import worst_sdr
from tests.sparse.notes import notes, pan

MIXING = pan(20, 75, 140)
S = notes()
X = S @ MIXING.T


def test_nearest_direction_projects_on_one_column():
    points = np.array([2 * pan(25)[:, 0], -pan(150)[:, 0], [0, 0]])
    expected = [[2 * np.cos(np.radians(5)), 0, 0], [0, 0, -np.cos(np.radians(10))], [0, 0, 0]]
    assert_allclose(nearest_direction(points, MIXING), expected)


@pytest.mark.parametrize("shape", [(2, 3), (2, 6), (3, 5), (4, 4)])
def test_shortest_path_solves_the_linear_programme(shape):
    rng = np.random.default_rng(0)
    directions, points = unit(rng.standard_normal(shape)), rng.standard_normal((10, shape[0]))
    for point, found in zip(points, shortest_path(points, directions), strict=True):
        best = linprog(np.ones(2 * shape[1]), A_eq=np.hstack([directions, -directions]), b_eq=point)
        assert_allclose(found, np.subtract(*np.split(best.x, 2)), atol=1e-7)


def test_too_many_sets_of_sources_are_refused():
    mixing = np.random.default_rng(0).standard_normal((6, 20))
    with pytest.raises(ValueError, match=r"limited to 2000 sets.*HoughBSS"):
        ShortestPathBSS(direction_finder=mixing).fit(notes(20, 1000) @ mixing.T)


@pytest.mark.parametrize(
    "transformation",
    ["stft", *TRANSFORM_NAMES, pytest.param(cosine_packet_dictionary(64), id="array")],
)
def test_the_shortest_path_adds_up_to_the_mixture_in_any_transformation(transformation):
    model = ShortestPathBSS(transformation=transformation, direction_finder=MIXING)
    Y = model.fit_transform(X[:2345])
    assert_allclose(model.inverse_transform(Y), X[:2345], atol=1e-8)
    assert worst_sdr(S[:2345], Y) > 1 or str(transformation) == "identity"
    assert np.isfinite(model.score(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_learned_dictionary_survives_clone_and_pickle():
    dictionary = KSVD(max_iter=2).fit(cut_frames(S, 32))
    model = HoughBSS(transformation=dictionary)
    Y = clone(model).fit_transform(X)
    assert worst_sdr(S, Y) > 3
    assert_array_equal(pickle.loads(pickle.dumps(model.fit(X))).transform(X), Y)
    assert_array_equal(HoughBSS(transformation=dictionary.components_).fit_transform(X), Y)
    with pytest.raises(ValueError, match="a fitted KSVD"):
        HoughBSS(transformation=KSVD()).fit(X)


@pytest.mark.parametrize(
    ("mixing", "cause"),
    [
        (MIXING.T, r"shape \(n_channels, n_components\)"),
        (MIXING * [1, 0, 1], "column that is zero"),
        (MIXING[:, [0, 1, 1]] * [1, 1, -2], "same direction"),
    ],
)
def test_bad_directions(mixing, cause):
    with pytest.raises(ValueError, match=cause):
        HoughBSS(direction_finder=mixing).fit(X)


@pytest.mark.parametrize("transformation", ["stft", "mdct"])
def test_pieces_bound_the_memory_and_leave_no_seam(monkeypatch, transformation):
    long = np.tile(X, (40, 1))
    model = ShortestPathBSS(transformation=transformation).fit(X)
    whole = model.transform(long)
    monkeypatch.setattr(pieces, "_PIECE_VALUES", 2**16)
    assert_allclose(model.transform(long), whole, atol=1e-10)

    def peak(recording):
        tracemalloc.start()
        model.transform(recording)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    with threadpool_limits(1):
        growth = peak(np.tile(long, (3, 1))) - peak(long)
    assert growth < 3 * whole.nbytes  # of which the result takes two


def test_a_bounded_number_of_tiny_segments_gives_the_scale(monkeypatch):
    model, calls = ShortestPathBSS(transformation="identity", direction_finder=MIXING), []
    separate = ShortestPathBSS._separate
    monkeypatch.setattr(ShortestPathBSS, "_separate", lambda *a: calls.append(1) or separate(*a))
    model.fit(X, segments=np.arange(len(X)) // 2)
    assert len(calls) == 256
    assert_allclose(model.transform(X).std(axis=0), 1, rtol=0.2)


def test_no_frame_crosses_a_join():
    labels = np.arange(len(X)) // 2000
    model = HoughBSS().fit(X, segments=labels)
    apart = np.concatenate([model.transform(part) for part in np.split(X, 3)])
    assert_allclose(apart.std(axis=0), 1)


@pytest.mark.filterwarnings("ignore::skbss.exceptions.IdentifiabilityWarning")
def test_a_search_on_the_score_finds_the_count_the_frame_and_the_transformation():
    grid = {
        "n_components": [2, 3, 4],
        "frame_length": [16, 256, 4096],
        "transformation": ["identity", "mdct"],
    }
    search = GridSearchCV(HoughBSS(), grid, cv=2).fit(notes(3, 20_000) @ MIXING.T)
    assert search.best_params_ == {"n_components": 3, "frame_length": 256, "transformation": "mdct"}


@pytest.mark.filterwarnings("ignore::skbss.exceptions.IdentifiabilityWarning")
@pytest.mark.parametrize("n_channels", [2, 4])
def test_the_score_of_gaussian_noise_is_its_entropy(n_channels):
    noise = 3 * np.random.default_rng(0).standard_normal((30_000, n_channels))
    entropy = n_channels / 2 * np.log(2 * np.pi * np.e * 9)
    assert -entropy - 0.15 < HoughBSS().fit(noise).score(noise) < -entropy + 0.01


@pytest.mark.parametrize(
    ("kind", "nearest_db", "shortest_db"),
    [("speech", 12.3, 13.4), ("music", 16.2, 17.2), ("percussion", 12.2, 12.9)],
)
def test_recordings(kind, nearest_db, shortest_db):
    cases = [problems.panned(kind, 3, seed) for seed in range(5)]
    for method, least_db in (HoughBSS, nearest_db), (ShortestPathBSS, shortest_db):
        scores = [si_sdr(case.sources, method().fit_transform(case.X)) for case in cases]
        assert np.mean(scores) > least_db
