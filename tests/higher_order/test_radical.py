import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skbss import RADICAL
from skbss.exceptions import IdentifiabilityWarning
from tests.helpers import mean_isr_db, mix, standardise, worst_sdr


def bimodal(n_samples, n_sources=2):
    """Two modes, so weighted that the excess kurtosis is zero."""
    rng, shape = np.random.default_rng(0), (n_samples, n_sources)
    return standardise((rng.random(shape) < 0.211) + 0.15 * rng.standard_normal(shape))


@pytest.mark.parametrize("n_copies", [1, 30])
def test_separates_sources_of_zero_kurtosis(n_copies):
    S = bimodal(2000, 3)
    assert worst_sdr(S, RADICAL(n_copies=n_copies).fit_transform(mix(S))) > 25


def test_separates_skewed_sources_without_a_warning():
    S = standardise(np.random.default_rng(0).beta(2, 5.5, size=(5000, 4)))
    assert worst_sdr(S, RADICAL().fit_transform(mix(S))) > 22


def test_copies_help_a_small_sample():
    def draw(rng):
        return rng.beta(2, 5.5, size=(1000, 2))

    assert mean_isr_db(RADICAL(), draw) < mean_isr_db(RADICAL(n_copies=1), draw) - 2


@pytest.mark.parametrize(("n_samples", "n_copies"), [(500, 30), (3000, 1)])
def test_only_small_samples_get_copies_and_noise(n_samples, n_copies):
    X = mix(bimodal(n_samples))
    fits = [RADICAL(tol=1e-5, random_state=seed).fit(X) for seed in (1, 1, 2)]
    assert fits[0].n_copies_ == n_copies
    assert_array_equal(fits[0].components_, fits[1].components_)
    assert np.array_equal(fits[0].components_, fits[2].components_) == (n_copies == 1)


def test_separates_sources_that_are_all_ties():
    S = standardise(np.tile(np.indices((3, 3, 3)).reshape(3, -1).T, (150, 1)))
    assert worst_sdr(S, RADICAL().fit_transform(mix(S))) > 30


def test_the_roughness_of_the_estimate_starts_no_further_sweeps():
    S = standardise(np.random.default_rng(0).laplace(size=(10_000, 8)))
    estimator = RADICAL()
    assert worst_sdr(S, estimator.fit_transform(mix(S))) > 22
    assert estimator.n_iter_ <= 2


def test_names_gaussian_sources():
    with pytest.warns(IdentifiabilityWarning, match=r"\[0, 1, 2\].*SOBI can"):
        RADICAL().fit(np.random.default_rng(0).standard_normal((4000, 3)))


def test_refuses_more_copies_than_it_may_hold():
    with pytest.raises(ValueError, match=r"limited to \d+ values.*n_copies=1000000"):
        RADICAL(n_copies=10**6).fit(bimodal(1000))
