import tracemalloc

import numpy as np
import pytest
import sklearn
from sklearn.base import clone

from skbss import EFICA, JADE, SOBI, FastICA, Picard
from tests.helpers import ESTIMATORS, mix, rich_sources, same_db, worst_sdr


def mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def peak_of(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_streamed_fit_agrees_with_one_in_memory(estimator, tmp_path):
    X = mix(rich_sources())
    expected = clone(estimator).fit_transform(X)
    with sklearn.config_context(working_memory=0):
        streamed = clone(estimator).fit(mapped(X, tmp_path))
    assert worst_sdr(expected, streamed.transform(X)) > same_db(estimator)


@pytest.mark.parametrize("method", [FastICA(), Picard(), EFICA(), JADE(), SOBI(lags=5)], ids=repr)
def test_no_copy_beyond_the_working_memory(method, tmp_path):
    X = mapped(mix(rich_sources(4, 1_500_000)).astype("f"), tmp_path)
    with sklearn.config_context(working_memory=8):
        assert peak_of(lambda: clone(method).fit(X[10:])) < X.nbytes / 3
    assert peak_of(lambda: clone(method).fit(X)) > X.nbytes
