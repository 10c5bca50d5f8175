"""The contract and the awkward inputs, in the sparse family's form."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from skbss.exceptions import DataWarning, IdentifiabilityWarning
from skbss.sparse._base import SparseBSS
from tests.contract.test_awkward_input import (  # noqa: F401
    RANK_DEFICIENT,
    test_bad_metadata,
    test_bad_parameters,
    test_complex_input_is_refused_by_name,
    test_digital_silence,
    test_glitches_are_named,
    test_non_finite_values,
    test_storage,
    test_unusable_arrays,
)
from tests.contract.test_contract import (  # noqa: F401
    test_a_failed_fit_changes_nothing,
    test_docstring_names_every_parameter_and_attribute,
    test_dtypes_and_unchanged_input,
    test_masked_rows_have_no_effect_and_are_an_edge,
    test_metadata_routing,
    test_no_lag_crosses_a_segment_edge,
    test_not_converging_warns_and_says_what_to_change,
    test_order_and_sign,
    test_pickles_hold_only_public_names_and_plain_state,
    test_remove_keeps_a_data_frame,
    test_remove_takes_any_way_to_name_components,
)
from tests.contract.test_invariances import orders, seeds
from tests.helpers import ALL_ESTIMATORS, mix, mixing_matrix, same_db, worst_sdr
from tests.sparse.notes import notes, pan, worst_angle


def quick(estimator):
    """Give a sampler the MDCT and a short chain. tests/sparse/test_gibbs.py runs the full one."""
    if not hasattr(estimator, "n_draws"):
        return estimator
    return clone(estimator).set_params(transformation="mdct", max_iter=40, tol=10, n_draws=16)


METHODS = [quick(each) for each in ALL_ESTIMATORS if isinstance(each, SparseBSS)]
STEREO = pan(20, 75, 140)
ignore_doubts = pytest.mark.filterwarnings(
    "ignore::skbss.exceptions.IdentifiabilityWarning",
    "ignore::sklearn.exceptions.ConvergenceWarning",
)


@pytest.fixture(params=METHODS, ids=repr)
def estimator(request):
    return clone(request.param)


@pytest.fixture
def S():
    return notes()


@pytest.fixture
def X(S):
    return mix(S) + 1.0


def residual_db(X, restored):
    return 10 * np.log10((restored - X).var(axis=0).sum() / X.var(axis=0).sum() + 1e-30)


def test_separates_more_sources_than_channels(estimator, S):
    X = S @ STEREO.T + 1
    Y = estimator.fit_transform(X)
    assert worst_sdr(S, Y) > 12
    assert worst_angle(STEREO, estimator.mixing_) < 0.5
    assert (estimator.n_components_, estimator.rank_) == (3, 2)
    assert_allclose(estimator.mean_, X.mean(axis=0))
    assert_allclose(Y.std(axis=0), 1)
    assert_allclose(estimator.components_, np.linalg.pinv(estimator.mixing_))
    assert_array_equal(estimator.transform(X), Y)
    assert residual_db(X, estimator.inverse_transform(Y)) < -15


def test_transforms_other_recordings_of_any_length(estimator, S):
    estimator.fit(S @ STEREO.T)
    other = notes(n_samples=4321, seed=1)
    assert worst_sdr(other, estimator.transform(other @ STEREO.T)) > 10
    for length in 1, 2, 7, 100:
        Y = estimator.transform(other[:length] @ STEREO.T)
        assert Y.shape == (length, 3)
        assert np.isfinite(Y).all()
        assert np.isfinite(estimator.score(other[:length] @ STEREO.T))


def test_remove_keeps_what_the_model_left_out(estimator, S):
    X = S @ mixing_matrix(6, 3).T + 0.03 * np.random.default_rng(0).standard_normal((len(S), 6))
    Y = estimator.fit_transform(X)
    assert worst_sdr(S, Y) > 15
    assert_array_equal(estimator.remove(X, []), X)
    assert_allclose(estimator.remove(X, [1]), X - np.outer(Y[:, 1], estimator.mixing_[:, 1]))
    left = X - estimator.inverse_transform(Y) + estimator.mean_
    assert_allclose(estimator.remove(X, range(3)), left, atol=1e-9)


def test_given_directions_fix_the_order(estimator, S):
    S = S * [1, 2, 3]
    Y = estimator.set_params(direction_finder=STEREO).fit_transform(S @ STEREO.T)
    assert_array_equal(np.abs(S.T @ Y / S.std(axis=0)[:, None]).argmax(axis=0), [0, 1, 2])


def test_same_result_on_every_run_and_any_number_of_threads(estimator):
    S = notes(n_samples=20_000)
    labels = np.arange(len(S)) // 5000
    with threadpool_limits(1):
        alone = clone(estimator).fit(S @ STEREO.T, segments=labels)
    with threadpool_limits(3):
        assert_array_equal(estimator.fit(S @ STEREO.T, segments=labels).mixing_, alone.mixing_)


@pytest.mark.parametrize("case", RANK_DEFICIENT)
def test_rank_deficient(estimator, S, case):
    X = RANK_DEFICIENT[case][0](S)
    Y = estimator.fit_transform(X)
    assert estimator.n_components_ == estimator.rank_ == 3
    assert worst_sdr(S, Y) > 12
    assert residual_db(X, estimator.inverse_transform(Y)) < -15


@pytest.mark.parametrize(("position", "value"), [(0, 0.0), (1, 0.1), (2, -1e9)])
def test_dead_channel(estimator, S, position, value):
    expected = clone(estimator).fit_transform(S @ STEREO.T)
    X = np.insert(S @ STEREO.T, position, value, axis=1)
    Y = estimator.fit_transform(X)
    assert worst_sdr(expected, Y) > same_db(estimator)
    assert_allclose(estimator.inverse_transform(Y)[:, position], value, atol=1e-12)
    assert np.isfinite(estimator.score(X))


@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-13, 0), (1e30, 0), ([1e-13, 1e-5], 0), (1, [1e8, -1e8])]
)
def test_units_and_offsets(estimator, S, scale, offset):
    X = S @ STEREO.T
    clean = clone(estimator).fit(X)
    changed = X * scale + offset
    assert worst_sdr(clean.transform(X), estimator.fit_transform(changed)) > same_db(estimator)
    log_jacobian = np.log(np.broadcast_to(scale, 2)).sum()
    assert estimator.score(changed) + log_jacobian == pytest.approx(clean.score(X), abs=0.01)


def test_condition_number_of_a_million(estimator, S):
    left, _, right = np.linalg.svd(mixing_matrix(3))
    assert worst_sdr(S, estimator.fit_transform(S @ (left * [1, 1e-3, 1e-6] @ right).T)) > 15


def test_empty_frequency_band(estimator, S):
    S = signal.resample(S, 18_000)
    assert worst_sdr(S, estimator.fit_transform(S @ STEREO.T)) > 12
    assert np.isfinite(estimator.score(S @ STEREO.T))


@pytest.mark.parametrize("gains", [[1, 1], [1, -0.3], [0, 1]])
def test_identical_stereo_channels_are_refused(estimator, S, gains):
    with pytest.raises(ValueError, match="channels of X are identical"):
        estimator.fit(S[:, :1] * gains)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_gaussian_noise_is_doubted(estimator):
    with pytest.warns(IdentifiabilityWarning, match="no direction.*EFICA can"):
        Y = estimator.fit_transform(np.random.default_rng(0).standard_normal((6000, 2)))
    assert_allclose(Y.std(axis=0), 1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_delays_are_doubted(estimator, S):
    late = np.column_stack([np.roll(source, 3 * index - 2) for index, source in enumerate(S.T)])
    with pytest.warns(IdentifiabilityWarning, match="AuxIVA"):
        estimator.fit(np.column_stack([S @ STEREO[0], late @ STEREO[1]]))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_more_components_than_the_data_shows(estimator, S):
    with pytest.warns(IdentifiabilityWarning, match="only 3 of the 4"):
        assert estimator.set_params(n_components=4).fit_transform(S @ STEREO.T).shape[1] == 4


@ignore_doubts
@pytest.mark.parametrize("n_samples", [3, 5, 20, 70, 300])
def test_tiny_input(estimator, n_samples):
    X = np.random.default_rng(0).laplace(size=(n_samples, 2))
    assert np.isfinite(estimator.fit_transform(X)).all()
    assert np.isfinite(estimator.score(X))


@ignore_doubts
def test_transposed(estimator):
    X = mix(notes(4, 20_000)).T
    tracemalloc.start()
    with pytest.warns(DataWarning, match="transposed"):
        estimator.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    trace = getattr(estimator, "mixing_trace_", X[:0])
    assert peak < 100 * X.nbytes + 4 * trace.nbytes


def test_too_many_channels_are_refused(estimator):
    with pytest.raises(ValueError, match=r"limited to 64 independent channels.*Picard"):
        estimator.fit(np.random.default_rng(0).standard_normal((2000, 100)))
    assert "more than 64" in type(estimator).__doc__


gains = st.lists(st.sampled_from([-2, -1, -0.7, 0.7, 1, 2]), min_size=3, max_size=3)


@pytest.mark.parametrize("method", METHODS, ids=repr)
class TestInvariances:
    @staticmethod
    def assert_same_sources(method, X, other, least_db):
        expected = clone(method).fit_transform(X)
        assert worst_sdr(expected, clone(method).fit_transform(other)) > least_db

    @settings(max_examples=3)
    @given(seeds, orders, gains)
    def test_order_and_level_of_the_sources(self, method, seed, order, gain):
        S = notes(seed=seed)
        self.assert_same_sources(method, S @ STEREO.T, (S[:, order] * gain) @ STEREO.T, 8)

    @settings(max_examples=3)
    @given(seeds, st.floats(0, 360), st.booleans())
    def test_rotation_and_order_of_the_channels(self, method, seed, angle, swap):
        X = notes(seed=seed) @ STEREO.T
        turned = X @ pan(angle, angle + 90)
        self.assert_same_sources(method, X, turned[:, ::-1] if swap else turned, 20)

    @settings(max_examples=3)
    @given(seeds, st.floats(-6, 6), st.floats(-100, 100))
    def test_offset_and_common_units(self, method, seed, power, offset):
        X = notes(seed=seed) @ STEREO.T
        self.assert_same_sources(method, X, (X + offset) * 10**power, 20)
