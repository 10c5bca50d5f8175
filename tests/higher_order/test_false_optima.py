"""Sources on which contrasts have false optima. A method must get past them, or say so."""

import warnings

import numpy as np
import pytest
from sklearn.base import clone

import skbss
from skbss.exceptions import IdentifiabilityWarning
from tests.helpers import EXPORTED, mix, rich_sources, worst_sdr

HIGHER_ORDER = [cls() for cls in EXPORTED if cls.__name__ in skbss.higher_order.__all__]
LAWS = {
    "skewed": lambda rng: rng.beta(0.7, 2, size=(5000, 3)),
    "exponential": lambda rng: rng.exponential(size=(5000, 3)),
    "binary": lambda rng: rng.choice([-1.0, 1], (5000, 4)),
    "of zero kurtosis": lambda rng: rng.normal(rng.random((5000, 3)) < 0.21, 0.05),
}


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("estimator", HIGHER_ORDER, ids=repr)
def test_is_never_silently_wrong(estimator, law):
    for seed in range(3):
        S = LAWS[law](np.random.default_rng(seed))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            Y = clone(estimator).fit_transform(mix(S, seed))
        assert worst_sdr(S, Y) > 7 or caught


@pytest.mark.parametrize("estimator", [skbss.FastICA(), skbss.Picard(), skbss.EBM()], ids=repr)
def test_skewness_leads_out_of_a_false_optimum(estimator):
    for seed in range(10):
        S = LAWS["of zero kurtosis"](np.random.default_rng(seed))
        assert worst_sdr(S, estimator.fit_transform(mix(S, seed))) > 15


@pytest.mark.parametrize(
    "estimator",
    [skbss.EFICA(), skbss.MutualInformationICA(score_estimator="least-squares")],
    ids=repr,
)
def test_silence_off_the_mean_is_not_taken_for_a_peak(estimator):
    S = np.concatenate([np.zeros((4000, 3)), rich_sources() + 0.1])
    assert worst_sdr(S, estimator.fit_transform(mix(S))) > 20


def sinusoids(cycles_apart, phase):
    cycles = np.outer(np.linspace(0, 1, 2000), [40, 40 + cycles_apart])
    return np.sin(2 * np.pi * cycles + [0, phase])


@pytest.mark.parametrize("name", ["FastICA", "Picard", "EASI", "HeraultJutten"])
def test_sinusoids_are_separated_unless_too_near_in_frequency(name):
    with pytest.warns(IdentifiabilityWarning, match="longer recording"):
        getattr(skbss, name)().fit(mix(sinusoids(0.05, 1)))
    S = sinusoids(1.1, -0.3)
    assert worst_sdr(S, getattr(skbss, name)().fit_transform(mix(S))) > 20


def test_the_baseline_of_pulses_is_not_taken_for_silence():
    rng = np.random.default_rng(0)
    S = rng.exponential(size=(10_000, 2)) * (rng.random((10_000, 2)) < 0.05)
    assert worst_sdr(S, skbss.EFICA().fit_transform(mix(S))) > 30
