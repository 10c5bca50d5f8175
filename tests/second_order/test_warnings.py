"""What the second-order methods must and must not warn of."""

import numpy as np
import pytest

import skbss
from skbss._core.samples import Samples
from skbss._engines.leaks import leaking_outputs
from skbss.datasets import make_sources
from skbss.exceptions import IdentifiabilityWarning
from tests.helpers import autoregressive, interference, mix, rich_sources, worst_sdr


@pytest.mark.parametrize("name", ["AMUSE", "MolgedeySchuster", "EVD2", "SOBI", "SONS", "WASOBI"])
def test_like_sources_under_one_envelope_are_named(name):
    envelope = np.exp(3 * np.sin(np.linspace(0, 7, 5000)))[:, None]
    for seed in range(8):
        S = autoregressive(np.random.default_rng(seed), 5000, [1, -0.5], [1, -0.5]) * envelope
        with pytest.warns(IdentifiabilityWarning, match=r"\[0, 1\]"):
            getattr(skbss, name)().fit(mix(S))


@pytest.mark.parametrize(("leak", "rows"), [(0.1, None), (0.5, [0, 1])])
def test_a_leak_is_named_with_its_source(leak, rows):
    W = np.eye(3)
    W[1, 0] = leak
    found = leaking_outputs(Samples(rich_sources().T, "float32"), W)
    assert (found and found.rows.tolist()) == rows


@pytest.mark.parametrize("name", ["AMUSE", "WASOBI"])
def test_outputs_that_sensor_noise_leaves_mixed_are_named(name):
    rng = np.random.default_rng(0)
    S = autoregressive(rng, 20_000, [1, -1.8, 0.9], [1, -1.5, 0.9])
    S *= np.exp(np.sin(np.outer(np.linspace(0, 1, 20_000), [20, 33])))
    mixing = np.array([[1, 0.9], [1, 1.1]])
    X = S / S.std(axis=0) @ mixing.T + 0.1 * rng.standard_normal(S.shape)
    with pytest.warns(IdentifiabilityWarning, match="sensor noise.*SOBI"):
        fitted = getattr(skbss, name)().fit(X)
    assert interference(fitted, mixing).max() > 0.1
    assert interference(skbss.SOBI(whitening="robust").fit(X), mixing).max() < 0.01


def test_sons_separates_short_modulated_sources_without_a_warning():
    for seed in range(20):
        S = make_sources(2500, 4, "modulated", random_state=seed)
        assert worst_sdr(S, skbss.SONS().fit_transform(mix(S))) > 15


def test_barbi_separates_close_steady_spectra_without_a_warning():
    for seed in range(10):
        S = autoregressive(np.random.default_rng(seed), 20_000, [1, -0.07], [1, 0.07])
        assert worst_sdr(S, skbss.BARBI().fit_transform(mix(S))) > 15
