import array_api_strict
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.base import clone

from skbss import RADICAL, SOBI, FastICA
from skbss._core.backends import to_numpy
from skbss.exceptions import DataWarning
from tests.helpers import (
    COMPLEX_ESTIMATORS,
    ESTIMATORS,
    complex_mixing,
    mix,
    rich_complex_sources,
    rich_sources,
    same_db,
    worst_sdr,
)


@pytest.fixture(params=["array_api_strict", "torch:cpu", "torch:cuda", "cupy"])
def put(request):
    """Move an array to a library and device, if they are here, with dispatch on."""
    name, _, device = request.param.partition(":")
    library = pytest.importorskip(name)
    if device == "cuda" and not library.cuda.is_available():
        pytest.skip("there is no GPU")
    if library is array_api_strict:
        device = library.Device("device1")  # which refuses to become a NumPy array unasked
    with sklearn.config_context(array_api_dispatch=True):
        yield lambda X: library.asarray(X, **({"device": device} if device else {}))


@pytest.mark.parametrize("estimator", [e for e in ESTIMATORS if not e._numpy_only], ids=repr)
def test_arrays_stay_on_their_device(estimator, put):
    X = mix(rich_sources(3, 20_000)).astype("f")
    expected, moved = clone(estimator).fit(X), put(X)
    fitted = clone(estimator).fit(moved)
    Y = fitted.transform(moved)
    for result in (Y, fitted.mixing_, fitted.inverse_transform(Y), fitted.remove(moved, [0])):
        assert (type(result), result.device, result.dtype) == (
            type(moved),
            moved.device,
            moved.dtype,
        )
    assert worst_sdr(expected.transform(X), to_numpy(Y)) > same_db(estimator)
    assert fitted.score(moved) == pytest.approx(expected.score(X), abs=1e-2)


@pytest.mark.parametrize(
    "estimator", [e for e in COMPLEX_ESTIMATORS if not e._numpy_only], ids=repr
)
def test_complex_arrays(estimator, put):
    X = rich_complex_sources() @ complex_mixing(3).T
    Y = clone(estimator).fit_transform(put(X))
    assert worst_sdr(clone(estimator).fit_transform(X), to_numpy(Y)) > same_db(estimator)


def test_integers_masks_segments_and_streams(put):
    X = (1000 * mix(rich_sources())).astype(np.int16)
    keep, labels = np.arange(len(X)) % 700 > 5, np.arange(len(X)) // 2500
    expected = SOBI().fit(X, sample_mask=keep, segments=labels).components_
    fitted = SOBI().fit(put(X), sample_mask=put(keep), segments=labels)
    assert_allclose(to_numpy(fitted.components_), expected, atol=1e-7)
    streamed = SOBI().partial_fit(put(X[:3000])).partial_fit(put(X[3000:]))
    assert worst_sdr(SOBI().fit_transform(X), to_numpy(streamed.transform(put(X)))) > 80


def test_bad_rows_are_named(put):
    X = mix(rich_sources())
    ica = FastICA().fit(put(X))
    X[4321, 1] = 1e4
    with pytest.warns(DataWarning, match="row 4321"):
        SOBI(lags=2).fit(put(X))
    X[4321, 1] = np.nan
    for call in (ica.fit, ica.transform):
        with pytest.raises(ValueError, match="NaN or infinity, in row 4321"):
            call(put(X))


def test_nothing_moves_unasked(put):
    X = mix(rich_sources())
    with pytest.raises(ValueError, match="RADICAL has no array API support"):
        RADICAL().fit(put(X))
    for fitted_on, given in [(X, put(X)), (put(X), X)]:
        with pytest.raises(ValueError, match="same namespace and device"):
            FastICA().fit(fitted_on).transform(given)
