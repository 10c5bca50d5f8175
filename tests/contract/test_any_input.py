"""Whatever the input and the parameters: a finite result that keeps the contract, or a clear error.

For a long search, add ``--hypothesis-profile=long``.
"""

import pickle
import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import skbss
from skbss._core.base import InstantaneousBSS
from skbss._core.separator import Separator
from skbss.exceptions import DataWarning, IdentifiabilityWarning
from tests.adapters import make
from tests.contract.recipes import ALWAYS_SET, Data, accepted_values, parameters, recordings
from tests.helpers import EXPORTED

PACKAGE = Path(skbss.__file__).parent


@contextmanager
def only_our_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for category in DataWarning, IdentifiabilityWarning, ConvergenceWarning:
            warnings.simplefilter("ignore", category)
        warnings.filterwarnings("ignore", "Ignoring n_components")
        yield


def is_ours(error):
    """An error from compiled code also ends in one of our frames, but not at a `raise`."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    return PACKAGE in Path(last.filename).parents and last.line.startswith("raise ValueError")


def succeeds(estimator, method, X, **rows):
    before = pickle.dumps(vars(estimator))
    try:
        getattr(estimator, method)(X, **rows)
    except ValueError as error:
        if not is_ours(error):
            raise
        assert pickle.dumps(vars(estimator)) == before, "the failed call left a trace"
        return False
    return hasattr(estimator, "components_")


def check_fitted(estimator, X, rows, is_streamed=False):
    for name, value in vars(estimator).items():
        if name.endswith("_") and np.asarray(value).dtype.kind in "fc":
            # An infinite interference is a prediction: that the pair cannot be separated.
            assert (~np.isnan(value) if name == "isr_" else np.isfinite(value)).all(), name
    count = estimator.n_components_
    S = estimator.transform(X)
    back = estimator.inverse_transform(S)
    assert (S.shape, back.shape) == ((len(X), count), X.shape)
    assert S.real.dtype == (np.float32 if X.real.dtype == np.float32 else np.float64)
    assert np.isfinite(S).all(), "transform"
    assert np.isfinite(back).all(), "inverse_transform"
    assert len(estimator.get_feature_names_out()) == count
    if not isinstance(estimator, Separator):
        return
    assert (
        estimator.components_.shape[-2:] == estimator.mixing_.shape[:-3:-1] == (count, X.shape[1])
    )
    assert np.isfinite(estimator.remove(X, [0])).all(), "remove"
    assert_array_equal(estimator.remove(X, []), X)
    if rows.get("sample_mask", np.ones(len(X))).sum() > 1:
        assert np.isfinite(estimator.score(X, **rows)), "score"

    is_standard = getattr(estimator, "whiten", "unit-variance") == "unit-variance"
    is_exact = X.dtype in (np.float64, np.complex128) and not is_streamed
    if isinstance(estimator, InstantaneousBSS) and is_standard and is_exact:
        if not estimator._withstands_glitches:  # which count for nothing in the scale
            assert_allclose(S[rows.get("sample_mask", slice(None))].var(axis=0), 1, rtol=0.01)
        if count == X.shape[1]:
            assert (np.abs(back - X) <= 1e-3 * np.abs(X).max(axis=0)).all(), "round trip"


def check_case(cls, parameters, data, then=None):
    """Fit. Then refit from there on other rows, or stream the rows in chunks of `then`."""
    estimator, (X, rows) = make(cls, **parameters), data.build()
    rows = rows if issubclass(cls, Separator) else {}
    with only_our_warnings():
        if isinstance(then, int):
            for part in np.split(np.arange(len(X)), [then, 2 * then, 3 * then]):
                chunk_rows = {name: values[part] for name, values in rows.items()}
                chunk_rows = {} if cls is skbss.EASI else chunk_rows
                if len(part) and succeeds(estimator, "partial_fit", X[part], **chunk_rows):
                    check_fitted(estimator, X[part], chunk_rows, is_streamed=True)
            return
        if succeeds(estimator, "fit", X, **rows):
            check_fitted(estimator, X, rows)
        if then is not None:
            X, rows = then._replace(n_channels=data.n_channels).build()
            if succeeds(estimator.set_params(warm_start=True), "fit", X, **rows):
                check_fitted(estimator, X, rows)


def cases(cls):
    then = [st.none()]
    if hasattr(make(cls), "warm_start"):
        then.append(recordings(cls))
    if hasattr(cls, "partial_fit"):
        then.append(st.sampled_from([1, 3, 40, 500]))
    return st.tuples(parameters(cls), recordings(cls), st.one_of(then))


@pytest.mark.parametrize("cls", EXPORTED)
def test_the_table_has_values_for_every_parameter(cls):
    for name in make(cls).get_params(deep=False):
        assert accepted_values(cls, name), name


@pytest.mark.parametrize("cls", EXPORTED)
@settings(suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_any_input_gives_a_finite_result_or_a_clear_error(cls, data):
    check_case(cls, *data.draw(cases(cls)))


@pytest.mark.parametrize("cls", EXPORTED)
@settings(suppress_health_check=list(HealthCheck), max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_a_second_fit_keeps_nothing_of_the_first(cls, data):
    first = make(cls, **data.draw(parameters(cls)))
    fresh = make(cls, **{name: 2 for name in ALWAYS_SET if hasattr(first, name)})
    X = Data(400, 2, ("laplace", "coloured")).build()[0]
    with only_our_warnings():
        succeeds(first, "fit", data.draw(recordings(cls)).build()[0])
        first.set_params(**fresh.get_params(deep=False)).fit(X)
        fresh.fit(X)
    assert vars(first).keys() == vars(fresh).keys()
    assert_array_equal(first.transform(X), fresh.transform(X))


NOISE = ("laplace",) * 3
ONCE_FAILED = {
    "far rows of no length": (
        skbss.AutoICA,
        {},
        Data(2359, 2, ("ramp",) * 3, "odd units", "bool", seed=900),
    ),
    "warm start in other units": (
        skbss.BARBI,
        {},
        Data(100, 3, NOISE, scale=1e-120),
        Data(100, 3, NOISE, scale=1e120),
    ),
    "filters overflow float32": (
        skbss.RoomBSS,
        {"frame_length": 7, "hop_length": 3, "max_iter": 2, "reference_mic": 1},
        Data(9, 3, ("coloured", "gaussian", "cauchy"), "collinear", "float32", 1e120, seed=9),
    ),
    "beams overflow float32": (
        skbss.GeometricBSS,
        {"max_iter": 5},
        Data(578, 2, ("periodic", "burst"), "collinear", "float32", 1e30, seed=581),
    ),
    "a free scale drifts": (
        skbss.AuxIVA,
        {"max_iter": 30},
        Data(1138, 3, ("gaussian", "one spike", "periodic"), dtype="float32", seed=26),
    ),
    "frames overlap too much": (
        skbss.DelayAndSum,
        {"frame_length": 4096, "hop_length": 1},
        Data(97, 6, NOISE),
    ),
    "far from white": (skbss.FastICA, {"whiten": False}, Data(57, 3, NOISE, scale=1e13)),
}


@pytest.mark.parametrize("case", ONCE_FAILED.values(), ids=ONCE_FAILED)
def test_cases_that_a_long_search_found(case):
    check_case(*case)
