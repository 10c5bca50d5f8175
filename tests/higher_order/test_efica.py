import numpy as np
import pytest

from skbss import EFICA, FastICA
from skbss._engines import efica, nonlinearities
from skbss._engines.start import polar, unit_rows
from tests.helpers import interference, mean_isr_db, mixing_matrix, standardise


def test_is_within_a_decibel_of_the_cramer_rao_bound():
    isr = mean_isr_db(EFICA(), lambda rng: rng.laplace(size=(5000, 4)), n_trials=40)
    assert isr < 10 * np.log10(2 / 3 / 5000) + 1


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.uniform(size=(5000, 4)),
        lambda rng: rng.gamma(2, size=(5000, 4)) ** 2 * rng.choice([-1, 1], size=(5000, 4)),
    ],
    ids=["uniform", "sparse"],
)
def test_beats_the_limit_of_white_outputs(draw):
    assert mean_isr_db(EFICA(), draw) < mean_isr_db(FastICA(), draw) - 5


@pytest.mark.parametrize("decades", [0.5, 3])
def test_each_refined_row_is_that_of_its_own_orthogonalisation(decades):
    rng = np.random.default_rng(0)
    rows = unit_rows(np.eye(7) + 0.2 * rng.standard_normal((7, 7)))
    variance = 10 ** rng.uniform(-decades, decades, 7)
    weights = np.where(np.eye(7), 1, variance[:, None] / (variance + 1))
    expected = np.einsum("kkj->kj", polar(weights[:, :, None] * rows))
    assert efica.refine(rows, variance) == pytest.approx(expected, abs=1e-9)


def test_predicts_its_own_interference():
    mixing = np.linalg.qr(mixing_matrix(3))[0] * [3, 2, 1]  # so that the order is known
    measured, predicted = 0, 0
    for seed in range(150):
        rng = np.random.default_rng(seed)
        S = np.c_[rng.laplace(size=4000), rng.standard_normal(4000), rng.uniform(size=4000)]
        estimator = EFICA().fit(standardise(S) @ mixing.T)
        measured += interference(estimator, mixing)
        predicted += estimator.isr_
    assert measured == pytest.approx(predicted, rel=0.4)


@pytest.mark.parametrize(
    ("nonlinearity", "arguments"),
    [
        (nonlinearities.tanh, [1.5]),
        (nonlinearities.gauss, []),
        (nonlinearities.cube, []),
        (nonlinearities.rational_tanh, []),
        (nonlinearities.rational_peak, [4]),
        (nonlinearities.signed_power, [2]),
        (nonlinearities.signed_power, [14]),
    ],
)
def test_slopes_are_the_derivatives(nonlinearity, arguments):
    y = np.linspace(-2.9, 3.1, 12)[:, None]
    above, below = (nonlinearity(y + step, *arguments)[0][:, 0] for step in (1e-6, -1e-6))
    assert nonlinearity(y, *arguments)[1] == pytest.approx(
        (above - below) / 2e-6, abs=1e-8, rel=1e-6
    )
