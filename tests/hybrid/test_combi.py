import numpy as np
import pytest
from scipy import signal

from skbss import COMBI, EFICA, WASOBI, MultiCOMBI
from skbss._engines import efica
from skbss._engines.competition import linked_groups
from skbss.exceptions import IdentifiabilityWarning
from tests.helpers import autoregressive, interference, mix, mixing_matrix, standardise, worst_sdr

both = pytest.mark.parametrize("method", [COMBI, MultiCOMBI])


def uniform_and_gaussian(seed):
    rng = np.random.default_rng(seed)
    gaussian = autoregressive(rng, 5000, [1, -0.7], [1, 0.6])
    return standardise(np.column_stack([rng.uniform(size=(5000, 2)), gaussian]))


def interlocked(seed):
    """Pairs of equal spectra, each of a Gaussian source and a non-Gaussian one."""
    rng = np.random.default_rng(seed)
    columns = []
    for pole in (0.7, 0.0, -0.7):
        columns += [signal.lfilter([1], [1, -pole], rng.standard_normal(10_000))]
        columns += [signal.lfilter([1], [1, -pole], rng.laplace(size=10_000))]
    return standardise(np.column_stack(columns))


@both
@pytest.mark.parametrize("seed", range(3))
def test_separates_what_each_parent_leaves_mixed(method, seed):
    S = uniform_and_gaussian(seed)
    assert worst_sdr(S, method().fit_transform(mix(S))) > 25
    for parent in (EFICA(), WASOBI()):
        with pytest.warns(IdentifiabilityWarning):
            parent.fit(mix(S))


@both
def test_the_interference_is_as_predicted(method):
    measured = predicted = 0
    for seed in range(40):
        mixing = mixing_matrix(4, seed=seed)
        fitted = method().fit(uniform_and_gaussian(seed) @ mixing.T)
        order = np.abs(fitted.components_ @ mixing).argmax(axis=0)
        measured += interference(fitted, mixing).sum(axis=1)
        predicted += fitted.isr_[np.ix_(order, order)].sum(axis=1)
    assert np.abs(10 * np.log10(measured / predicted)).max() < 3


def test_splitting_groups_beats_splitting_single_outputs():
    sdr = {COMBI: [], MultiCOMBI: []}
    for seed in range(8):
        S = interlocked(seed)
        for method, results in sdr.items():
            results.append(worst_sdr(S, method().fit_transform(mix(S))))
    assert np.mean(sdr[MultiCOMBI]) > np.mean(sdr[COMBI]) + 2


def test_groups_follow_the_strongest_links():
    leaks = np.full((4, 4), 1e-4)
    leaks[0, 2] = leaks[3, 1] = 0.1
    proposed = {tuple(np.flatnonzero(group)) for group in linked_groups(leaks)}
    assert proposed == {(0,), (1,), (2,), (3,), (0, 2), (1, 3)}


@both
def test_unresolved_groups_are_named_and_still_parted_from_each_other(method):
    S = autoregressive(np.random.default_rng(0), 5000, *[[1, -0.7]] * 2, *[[1, 0.7]] * 2)
    with pytest.warns(IdentifiabilityWarning, match=r"components \[0, 1, 2, 3\]"):
        power = (method().fit(mix(S)).components_ @ mixing_matrix(4)) ** 2
    share = power[:, :2].sum(axis=1) / power.sum(axis=1)
    assert np.minimum(share, 1 - share).max() < 0.01


def test_many_gaussian_outputs_stay_doubted_if_a_later_search_passes_by_luck(monkeypatch):
    separate = efica.separate

    def lucky_after_the_first(white, *arguments):
        solution = separate(white, *arguments)
        return solution if white.fast.n_channels == 11 else solution._replace(ambiguity=None)

    monkeypatch.setattr(efica, "separate", lucky_after_the_first)
    S = autoregressive(np.random.default_rng(0), 3000, *[[1]] * 10, [1, -0.9])
    with pytest.warns(IdentifiabilityWarning, match="look Gaussian"):
        COMBI().fit(mix(S))
