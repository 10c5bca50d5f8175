import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks import problems
from skbss import AMICA, EFICA
from skbss._core.samples import Samples
from skbss._engines.amica import _Likelihood, _move_rows
from skbss._engines.density_mixtures import Mixtures, evaluate_terms
from skbss._engines.start import unit_rows
from skbss.datasets import make_sources
from skbss.metrics import mutual_information_reduction
from tests.helpers import mix, standardise, worst_sdr

SHAPE = (5000, 3)
DRAWS = {
    "laplace": (lambda rng: rng.laplace(size=SHAPE), 27),
    "uniform": (lambda rng: rng.uniform(size=SHAPE), 35),
    "skewed": (lambda rng: rng.beta(2, 5.5, size=SHAPE), 32),
    "binary": (lambda rng: rng.choice([-1.0, 1.0], SHAPE), 80),
    "mostly zero": (lambda rng: rng.normal(size=SHAPE) * (rng.random(SHAPE) < 0.1), 60),
}


@pytest.mark.parametrize("kind", DRAWS)
def test_separates_any_density_in_few_iterations(kind):
    draw, least_db = DRAWS[kind]
    S = draw(np.random.default_rng(0))
    amica = AMICA(max_iter=250)
    assert worst_sdr(S, amica.fit_transform(mix(S))) > least_db


def test_beats_a_symmetric_score_on_skewed_sources():
    S = np.random.default_rng(0).exponential(size=SHAPE)
    learned, symmetric = (worst_sdr(S, each.fit_transform(mix(S))) for each in (AMICA(), EFICA()))
    assert learned > symmetric + 5


@pytest.mark.parametrize("n_terms", [2, 3, 5])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_densities_are_those_of_the_outputs(sign, n_terms):
    rng = np.random.default_rng(0)
    two_modes = rng.normal(size=5000) + 6 * (rng.random(5000) < 0.25)
    S = standardise(np.column_stack([two_modes, rng.gamma(6, size=5000), rng.laplace(size=5000)]))
    amica = AMICA(n_terms=n_terms)
    Y = amica.fit_transform(sign * mix(S))
    assert amica.density_weights_.shape == (3, n_terms)
    assert_allclose(amica.density_weights_.sum(axis=1), 1)
    terms = stats.gennorm(amica.density_shapes_, amica.density_locations_, amica.density_scales_)
    levels = (amica.density_weights_ * terms.cdf(np.sort(Y, axis=0)[..., None])).sum(axis=2)
    assert np.abs(levels - np.linspace(0, 1, len(Y))[:, None]).max() < 0.025


def test_one_term_learns_the_exponent():
    S = stats.gennorm.rvs([1.2, 3], size=(20_000, 2), random_state=0)
    shapes = AMICA(n_terms=1).fit(mix(S)).density_shapes_
    assert_allclose(np.sort(shapes.ravel()), [1.2, 3], rtol=0.07)


def test_each_density_integrates_to_one():
    mixtures = Mixtures(np.random.default_rng(0).normal(size=(5, 12)))
    y, step = np.linspace(-150, 150, 60_001, retstep=True)
    density = np.exp(evaluate_terms(y, *mixtures.arguments).log_density)
    assert_allclose(density.sum(axis=1) * step, 1, rtol=1e-5)


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    likelihood = _Likelihood(Samples.of(make_sources(200, 3, "skewed", random_state=0)))
    parameters = np.hstack([unit_rows(rng.normal(size=(3, 3))), rng.normal(size=(3, 12))])
    step = 1e-6 * rng.normal(size=parameters.shape)
    ahead, behind = (likelihood(_move_rows(parameters, s)).loss for s in (step, -step))
    slope = np.vdot(likelihood(parameters).gradient, step)
    assert (ahead - behind) / 2 == pytest.approx(slope, rel=1e-5)


@pytest.mark.filterwarnings("ignore::skbss.exceptions.IdentifiabilityWarning")
def test_reaches_the_reference_quality_on_eeg():
    X = problems.eeg().X
    amica = AMICA().fit(X)
    assert amica.n_iter_ < 400
    assert mutual_information_reduction(amica.components_, X) > 161.25
