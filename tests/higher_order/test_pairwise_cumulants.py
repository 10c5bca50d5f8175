from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import kurtosis

from skbss import JADE, OGWE, ComonICA
from skbss._core.samples import Samples
from skbss._engines import pair_cumulants
from skbss.exceptions import IdentifiabilityWarning
from tests.helpers import mix, standardise, worst_sdr

both = pytest.mark.parametrize("method", [OGWE, ComonICA])


def dependent_sources(n_sources):
    """No rotation makes these independent, so that each contrast has an optimum of its own."""
    S = np.random.default_rng(0).exponential(size=(2000, n_sources))
    return S + 0.3 * np.roll(S, 1, axis=1) ** 2


@both
@pytest.mark.parametrize("n_sources", [4, 5, 26])
def test_separates_equal_and_opposite_kurtoses(method, n_sources):
    rng = np.random.default_rng(0)
    S = np.c_[rng.laplace(size=(20_000, 2)), rng.uniform(size=(20_000, n_sources - 2))]
    assert worst_sdr(S, method().fit_transform(mix(standardise(S)))) > 20


@both
def test_names_skewed_sources_of_zero_kurtosis(method):
    with pytest.warns(IdentifiabilityWarning):
        method().fit(mix(np.random.default_rng(0).beta(2, 5.5, size=(5000, 3))))


def test_the_tensor_and_the_samples_give_the_same_cumulants():
    X = dependent_sources(4)
    white = Samples.of(np.linalg.svd(X - X.mean(axis=0), False)[0] * np.sqrt(len(X)))
    W = np.random.default_rng(0).standard_normal((4, 4))
    assert_allclose(pair_cumulants.pair_cumulants(white)(W), pair_cumulants._from_samples(white, W))


@pytest.mark.parametrize("weight", [0.1, 3 / 7, 0.9])
def test_ogwe_leaves_no_weighted_angle(weight):
    Y = OGWE(weight=weight, tol=1e-9).fit_transform(dependent_sources(4))
    for p, q in combinations(range(4), 2):
        v = Y[:, p] + 1j * Y[:, q]
        first = (np.mean(abs(v) ** 4) - 8) * np.mean(v**4)
        second = np.mean(abs(v) ** 2 * v**2) ** 2
        assert abs(np.angle(weight * first + (1 - weight) * second)) < 1e-8


def test_ogwe_with_half_weight_is_jade_for_two_sources():
    X = dependent_sources(2)
    expected = JADE(tol=1e-10).fit(X).components_
    assert_allclose(OGWE(weight=0.5, tol=1e-10).fit(X).components_, expected, atol=1e-8)
    assert np.abs(OGWE(weight=0.1).fit(X).components_ - expected).max() > 1e-4


@pytest.mark.parametrize("weight", [0, 1])
def test_ogwe_refuses_weights_that_are_blind_to_some_sources(weight):
    with pytest.raises(ValueError, match="weight"):
        OGWE(weight=weight).fit(dependent_sources(2))


def test_no_rotation_of_a_pair_raises_comons_contrast():
    Y = ComonICA(tol=1e-9).fit_transform(dependent_sources(4))
    angles = np.r_[-1e-5, 1e-5, np.linspace(0.01, np.pi / 2 - 0.01, 50)]
    for p, q in combinations(range(4), 2):
        turned = (Y[:, p] + 1j * Y[:, q])[:, None] * np.exp(1j * angles)
        contrasts = kurtosis(turned.real) ** 2 + kurtosis(turned.imag) ** 2
        assert contrasts.max() < (kurtosis(Y[:, [p, q]]) ** 2).sum()


def test_a_rotation_leaves_a_saddle_where_every_slope_is_zero():
    S = standardise(np.indices((5, 5, 5)).reshape(3, -1).T)
    start = np.array([[1, 1, 0], [-1, 1, 0], [0, 0, np.sqrt(2)]]) / np.sqrt(2)
    cumulants = pair_cumulants.pair_cumulants(Samples.of(S))
    found = pair_cumulants.rotate_to_peaks(
        cumulants, pair_cumulants.comon_harmonics, start, 1e-9, 9
    )
    assert found.converged
    assert_allclose(np.abs(found.unmixing).max(axis=1), 1)


def test_the_angle_is_the_higher_of_two_peaks():
    a, b = np.random.default_rng(0).standard_normal((2, 200, 2)) @ [1, 1j]

    def contrast(phase):
        return (a * np.exp(-1j * phase) + b * np.exp(-2j * phase)).real

    on_a_grid = contrast(np.linspace(-np.pi, np.pi, 2000)[:, None]).max(axis=0)
    assert (contrast(pair_cumulants._peak(a, b)) >= on_a_grid - 1e-12).all()
