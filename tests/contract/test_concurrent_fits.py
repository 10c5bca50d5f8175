"""Fits in several threads give what they give alone, and leave the process as it was."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_info, threadpool_limits

import skbss
from tests.adapters import make
from tests.helpers import mix, rich_sources

OF_EACH_FAMILY = [
    skbss.FastICA(),
    skbss.JADE(),
    skbss.SOBI(),
    skbss.AutoICA(),
    skbss.StableICA(n_refits=4),
    skbss.HoughBSS(2),
    skbss.LocalGaussianBSS(2),
    skbss.AuxIVA(max_iter=5),
    skbss.RoomBSS(max_iter=5),
    skbss.LinearPredictionBSS(),
    make(skbss.LCMV),
]


def process_state():
    return threadpool_info(), list(warnings.filters), warnings.showwarning, np.geterr()


@pytest.mark.filterwarnings("ignore::skbss.exceptions.IdentifiabilityWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_fits_in_several_threads_change_neither_results_nor_settings():
    X = mix(rich_sources(2, 20_000))

    def separate(estimator):
        return clone(estimator).fit_transform(X)

    with threadpool_limits(2):
        alone = [separate(estimator) for estimator in OF_EACH_FAMILY]
        before = process_state()
        with ThreadPoolExecutor(4) as pool:
            together = pool.map(separate, [each for each in OF_EACH_FAMILY for _ in range(3)])
        assert process_state() == before
    for index, result in enumerate(together):
        assert_allclose(result, alone[index // 3], atol=1e-4, err_msg=OF_EACH_FAMILY[index // 3])


def test_stable_ica_does_not_take_the_warnings_of_another_thread():
    X = mix(rich_sources())
    outcomes = []

    def cube_beside_another_fit(y):
        if not outcomes:
            with ThreadPoolExecutor(1) as pool:
                outcomes.append(pool.submit(skbss.Picard(max_iter=1).fit, X).exception())
        return y**3, (3 * y**2).mean(axis=-1)

    skbss.StableICA(skbss.FastICA(fun=cube_beside_another_fit), n_refits=2).fit(X)
    assert isinstance(outcomes[0], ConvergenceWarning)  # the suite makes warnings errors
