import numpy as np
import pytest

from benchmarks import reliability
from skbss import AMICA
from skbss.exceptions import IdentifiabilityWarning
from tests.helpers import autoregressive, mix, standardise, worst_sdr


def test_a_slow_tone_beside_gaussian_noise_is_not_doubted():
    noise = np.random.default_rng(0).standard_normal((2000, 2))
    S = standardise(noise * [0.2, 1] + np.outer(np.sin(np.arange(2000) / 20), [1, 0]))
    assert worst_sdr(S, AMICA().fit_transform(mix(S))) > 25


def test_coloured_gaussian_sources_that_stay_mixed_are_doubted():
    S = autoregressive(np.random.default_rng(0), 4000, [1, -0.9], [1, 0.5], [1, -0.3])
    with pytest.warns(IdentifiabilityWarning, match="look Gaussian"):
        AMICA().fit(mix(S))


@pytest.mark.parametrize("seed", [10009, 10433])
def test_a_sum_of_binary_sources_does_not_pass_for_one(seed):
    outcome = reliability.outcome("AMICA", reliability.draw(seed, reliability.NON_GAUSSIAN))
    assert not outcome["Silently wrong"]


def test_spikes_that_coincide_by_chance_are_not_doubted():
    drawn = reliability.draw(70323, reliability.NON_GAUSSIAN)
    assert worst_sdr(drawn.sources, AMICA().fit_transform(drawn.X)) > 40
