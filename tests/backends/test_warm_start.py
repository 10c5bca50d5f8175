import numpy as np
import pytest
from sklearn.base import clone

from skbss import FastICA
from tests.helpers import ESTIMATORS, mix, mixing_matrix, rich_sources, worst_sdr

each = pytest.mark.parametrize(
    "method", [e for e in ESTIMATORS if "warm_start" in e.get_params()], ids=repr
)


@each
def test_components_keep_their_place_and_sign(method):
    A, S = np.linalg.qr(mixing_matrix(3))[0], rich_sources(seed=1)
    estimator = clone(method).set_params(warm_start=True).fit(rich_sources() * [1, 2, 3] @ A.T)
    X = S * [3, 2, 1] @ A.T
    before = estimator.transform(X)
    after = estimator.fit_transform(X)
    assert worst_sdr(S, after) > 15
    assert (np.corrcoef(before.T, after.T).diagonal(3) > 0.8).all()


@each
@pytest.mark.filterwarnings("ignore::skbss.exceptions.IdentifiabilityWarning")
def test_a_start_at_the_solution_saves_steps(method):
    X = mix(rich_sources(6))
    estimator = clone(method).set_params(warm_start=True)
    cold, warm = (estimator.fit(X).convergence_ for _ in range(2))
    assert len(warm) < len(cold) or (len(warm) == len(cold) and warm[0] < cold[0] / 10)


@each
def test_an_unrelated_start_does_no_harm(method):
    S = rich_sources(seed=2)
    estimator = clone(method).set_params(warm_start=True).fit(mix(rich_sources()))
    assert worst_sdr(S, estimator.fit_transform(mix(S, seed=5))) > 15


def test_the_count_may_change_but_not_the_channels():
    X = mix(rich_sources() * [5, 4, 0.1])
    estimator = FastICA(2, warm_start=True)
    two = estimator.fit_transform(X)
    three = estimator.set_params(n_components=3).fit_transform(X)
    assert (np.corrcoef(two.T, three.T).diagonal(2)[:2] > 0.99).all()
    with pytest.raises(ValueError, match="expecting 3 features"):
        estimator.fit(X[:, :2])
