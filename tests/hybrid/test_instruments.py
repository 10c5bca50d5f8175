"""Signals of measuring instruments, whose histograms mislead: ringing, jumps and counts."""

import numpy as np
import pytest

from skbss import AMICA, AutoICA, StableICA, TimeFrequencyICA
from skbss._core.base import Ambiguity, Solution
from skbss._core.samples import Samples
from skbss._engines.jumps import part_jumps
from skbss._engines.start import polar
from skbss._engines.tones import part_tones, shared_tones
from skbss.datasets import make_mixture
from skbss.exceptions import IdentifiabilityWarning
from tests.helpers import mix, standardise, worst_sdr

N_SAMPLES = 6000
TIME = np.arange(N_SAMPLES)[:, None] / N_SAMPLES
SEEDS = pytest.mark.parametrize("seed", range(4))


def tones(rng, cycles=(25, 45, 160, 700)):
    return np.sin(2 * np.pi * TIME * cycles + rng.uniform(0, 6, len(cycles)))


def levels(rng, count=4):
    held = np.cumsum(rng.random((N_SAMPLES, count)) < 0.012, axis=0)
    return np.take_along_axis(rng.normal(size=held.shape), held, axis=0)


def outputs(S):
    """Return white samples that are as near to the sources as can be."""
    return Samples(N_SAMPLES**0.5 * polar(standardise(S).T))


@SEEDS
@pytest.mark.parametrize("method", [AutoICA, TimeFrequencyICA])
@pytest.mark.parametrize("envelope", [-5 * TIME, np.sin(9 * TIME)], ids=["dying", "swelling"])
def test_tones_under_one_envelope_separate(method, envelope, seed):
    S = standardise(tones(np.random.default_rng(seed)) * np.exp(envelope))
    X = mix(S, seed)
    assert worst_sdr(S, method().fit_transform(X)) > 20


def test_they_separate_across_masked_rows_and_segments():
    rng = np.random.default_rng(0)
    S = standardise(np.vstack([tones(rng) * np.exp(-5 * TIME) for _ in range(3)]))
    X, keep = mix(S), np.arange(len(S)) % 5000 > 100
    ica = AutoICA().fit(X, sample_mask=keep, segments=np.arange(len(S)) // N_SAMPLES)
    assert ica.method_ == "spectrum-led"
    assert worst_sdr(S, ica.transform(X)) > 20


@pytest.mark.parametrize("method", [AMICA, StableICA])
def test_methods_that_prefer_their_sum_say_so(method):
    S = tones(np.random.default_rng(0), (160, 190)) * np.exp(-2.5 * TIME)
    with pytest.warns(IdentifiabilityWarning, match=r"\[0, 1\].*the same tones"):
        method().fit(mix(S))


def test_sorted_rows_and_drifts_share_no_tones():
    rng = np.random.default_rng(0)
    S = rng.laplace(size=(N_SAMPLES, 2))
    assert shared_tones(outputs(S[np.argsort(S.sum(axis=1))])) is None
    assert shared_tones(outputs(rng.normal(size=(N_SAMPLES, 3)).cumsum(axis=0))) is None


@pytest.mark.parametrize("seed", range(20))
def test_sweeps_that_beat_are_left_as_they_are(seed):
    rng = np.random.default_rng(seed)
    start, end = 200 + rng.uniform(0, 30, 2), 600 + rng.uniform(0, 30, 2)
    S = np.sin(2 * np.pi * TIME * (start + (end - start) * TIME / 2) + rng.uniform(0, 6, 2))
    solution = part_tones(outputs(S), Solution(np.eye(2)))[0]
    assert np.abs(solution.unmixing).max(axis=1).min() > 0.95


@SEEDS
@pytest.mark.parametrize("snr_db", [None, 40])
def test_sources_that_jump_between_levels_separate(snr_db, seed):
    S = standardise(levels(np.random.default_rng(seed)))
    X, mixing = make_mixture(S, snr_db=snr_db, condition_number=4, random_state=seed)
    assert worst_sdr(S, S @ (AutoICA().fit(X).components_ @ mixing).T) > 20


def test_jumps_settle_a_doubt_unless_they_come_together():
    rng = np.random.default_rng(0)
    mixed = Solution(polar(rng.normal(size=(2, 2))), ambiguity=Ambiguity(np.arange(2), ""))
    S = levels(rng, 2)
    parted = part_jumps(white := outputs(S), mixed, np.ones(2))
    assert parted.ambiguity is None
    assert worst_sdr(S, white.project(parted.unmixing).to_numpy().T) > 60
    together = np.repeat(rng.normal(size=(N_SAMPLES // 50, 2)), 50, axis=0)
    assert part_jumps(outputs(together), mixed, np.ones(2)) is None


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("rates", [(0.2, 0.2, 1), (1, 1.5, 2, 2.5)])
def test_counts_separate(rates, seed):
    S = standardise(np.random.default_rng(seed).poisson(rates, (N_SAMPLES, len(rates))) * 1.0)
    assert worst_sdr(S, AutoICA().fit_transform(mix(S, seed))) > 20
