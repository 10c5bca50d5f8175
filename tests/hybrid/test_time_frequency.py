import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from benchmarks import problems
from skbss import FastICA, TimeFrequencyICA
from skbss._core.samples import Samples
from skbss._engines.local_variance import quiet_covariance, time_frequency
from skbss._engines.pieces import cut
from skbss.datasets import make_sources
from skbss.exceptions import IdentifiabilityWarning
from skbss.metrics import si_sdr, study_index
from tests.helpers import mix, mixing_matrix, standardise, worst_sdr


def bursts(n_sources=4, n_samples=40_000, seed=0):
    """Noise that is switched on and off at random."""
    rng = np.random.default_rng(seed)
    gates = (rng.random((n_samples // 500, n_sources)) < 0.4).repeat(500, axis=0)
    return standardise(rng.standard_normal(gates.shape) * (gates + 1e-3))


def test_sweeps_of_one_spectrum_and_one_envelope_separate():
    rng, time = np.random.default_rng(0), np.arange(20_000)
    bands = signal.lfilter(*signal.butter(4, 0.05), rng.standard_normal((2, len(time))))
    phases = np.cumsum(1.5 + np.sin(time / 400 + [[0], [np.pi]]), axis=1)
    S = standardise((bands * np.cos(phases)).T)
    assert worst_sdr(S, TimeFrequencyICA().fit_transform(mix(S))) > 50


@pytest.mark.parametrize("pole", [0, 0.8])
def test_sensor_noise_is_not_taken_for_the_sources(pole):
    S, A = bursts(), mixing_matrix(4) * [[1], [1], [1], [0.1]]
    noise = signal.lfilter([1], [1, -pole], np.random.default_rng(1).normal(size=S.shape), axis=0)
    X = S @ A.T + 0.02 * standardise(noise)
    found, plain = (
        study_index(ica.fit(X).components_, A) for ica in (TimeFrequencyICA(), FastICA())
    )
    assert found < min(plain - 1, -18)


def test_the_quiet_cells_give_the_covariance_of_the_noise():
    rng, root = np.random.default_rng(0), 0.1 * mixing_matrix(4)
    X = bursts() + rng.standard_normal((40_000, 4)) @ root.T
    frames = cut(Samples.of(X).stored("float32"), 64).transformed()
    assert_allclose(quiet_covariance(frames), root @ root.T, atol=0.1 * (root @ root.T).max())


def test_the_slope_predicts_what_noise_adds_to_the_gradient():
    noise = 0.1 * np.random.default_rng(0).standard_normal((200_000, 1))
    X = np.hstack([bursts(1, 200_000) + noise, noise])
    frames = cut(Samples.of(X).stored("float32"), 64).transformed()
    terms = time_frequency(frames, np.eye(2), np.full(2, 0.03))
    assert terms.correlation[0, 1] == pytest.approx(0.01 * terms.slope[0], rel=0.03)


def test_no_piece_crosses_a_mask_or_a_segment():
    rows = np.arange(30_000)
    keep, labels = rows % 7001 != 7000, rows // 9000
    pieces = cut(Samples.of(np.column_stack([rows, labels]), keep, labels), 64)
    for block in pieces.blocks:
        numbers, segments = block.reshape(len(block), 2, -1).swapaxes(0, 1)
        assert (np.diff(numbers) == 1).all()
        assert not np.diff(segments).any()
    assert pieces.n_cells > keep.sum() - 8 * 64


def test_the_frame_follows_the_signal_and_the_length():
    time = np.arange(40_000)[:, None]
    tones = np.sin(time * [0.1, 0.13, 0.17]) + np.sin(time * [0.3, 0.26, 0.22])
    assert TimeFrequencyICA().fit(mix(tones)).frame_length_ >= 512
    X = mix(bursts())
    assert TimeFrequencyICA().fit(X).frame_length_ == 128
    assert TimeFrequencyICA().fit(X, segments=np.arange(len(X)) // 200).frame_length_ == 32
    assert TimeFrequencyICA(frame_length=91).fit(X).frame_length_ == 90
    with pytest.raises(ValueError, match="frame_length=600 is over twice"):
        TimeFrequencyICA(frame_length=600).fit(X, segments=np.arange(len(X)) // 200)


def test_steady_white_sources_are_referred_to_another_estimator():
    with pytest.warns(IdentifiabilityWarning, match="EFICA can"):
        TimeFrequencyICA().fit(mix(make_sources(10_000, 3, "uniform", random_state=0)))


@pytest.mark.parametrize(("snr_db", "target"), [(None, -36), (40, -23)])
def test_eight_talkers(snr_db, target):
    drawn = [problems.speech(8, seed=seed, snr_db=snr_db) for seed in range(5)]
    indices = [study_index(TimeFrequencyICA().fit(X).components_, A) for X, _, A in drawn]
    assert np.median(indices) < target


@pytest.mark.filterwarnings("ignore:FastICA cannot tell")
@pytest.mark.parametrize("seed", range(5))
def test_heavy_noise_is_not_amplified(seed):
    X, S, _ = problems.speech(8, seed=seed, snr_db=20)
    found, plain = (
        si_sdr(S, ica.fit_transform(X)).mean() for ica in (TimeFrequencyICA(), FastICA())
    )
    assert found > plain - 0.5
