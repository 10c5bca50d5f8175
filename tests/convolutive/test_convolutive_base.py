"""What `ConvolutiveBSS` does for a solver, checked with solvers that are told the answer."""

from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skbss import GeometricBSS
from skbss._engines.convolutive.fir import frequency_response
from skbss.convolutive._base import ConvolutiveBSS, Filters
from skbss.datasets import load_speech, make_room_mixture
from skbss.exceptions import DataWarning

CROSS_TALK = np.array([[[1, 0.3], [0.5, 1]], [[0, 0.4], [-0.2, 0]], [[0, -0.2], [0.3, 0]]])


class Told(ConvolutiveBSS):
    def __init__(self, taps, reference_mic=0):
        self.taps, self.reference_mic = taps, reference_mic

    def _solve(self, recording, n_sources):
        return Filters(*frequency_response(self.taps * recording.scales, len(recording.samples)))


class Framed(ConvolutiveBSS):
    def __init__(self, frame_length=None, sfreq=None):
        self.frame_length, self.sfreq = frame_length, sfreq

    def _solve(self, recording, n_sources):
        stft = self._choose_frames(recording)
        self.starts_ = recording.frame_starts(stft)
        return Filters(np.tile(np.eye(n_sources), (stft.n_frequencies, 1, 1)), stft)


def noise(n_samples):
    return np.random.default_rng(0).uniform(-1, 1, (n_samples, 2))


def cross_talk(n_samples=20_000):
    S = noise(n_samples) * [2, 1]
    S -= S.mean(axis=0)
    images = sum(np.roll(S, lag, axis=0)[..., None] * tap.T for lag, tap in enumerate(CROSS_TALK))
    return images.sum(axis=1), images, CROSS_TALK * (2 * np.eye(2) - 1)


@pytest.mark.parametrize("segments", [None, np.arange(20_000) // 50])
def test_projection_back_cancels_any_delay_and_gain_of_the_taps(segments):
    X, images, adjugate = cross_talk()
    taps = np.pad(adjugate, [(5, 0), (0, 0), (0, 0)])[:, ::-1] * [[-3], [0.1]]
    found = Told(taps).fit(X, segments=segments).images(X)
    assert_allclose(found[50:-50], images[50:-50], atol=2e-3)


def test_a_dead_reference_that_was_asked_for_is_named():
    X, _, adjugate = cross_talk()
    with pytest.warns(DataWarning, match="reference_mic=2 is a dead"):
        assert Told(adjugate, 2).fit(np.insert(X, 2, 0, axis=1)).reference_mic_ == 0


@pytest.mark.parametrize(
    ("n_samples", "sfreq", "expected"),
    [(200_000, None, 4096), (200_000, 8000, 2048), (400_000, 44_100, 12_288), (10_000, None, 256)],
)
def test_default_frames_follow_the_rate_and_the_length(n_samples, sfreq, expected):
    assert Framed(sfreq=sfreq).fit(noise(n_samples)).frame_length_ == expected


def test_no_frame_crosses_a_join_or_lies_in_silence():
    X, labels = noise(1000), np.arange(1000) // 300
    X[332:500] = 0
    starts = Framed(64).fit(X, segments=labels).starts_
    assert (labels[starts] == labels[starts + 63]).all()
    every = [
        at for first in (0, 300, 600, 900) for at in range(first, min(first + 300, 1000) - 63, 16)
    ]
    assert starts.tolist() == [at for at in every if X[at : at + 64].any()]


def test_a_mask_that_leaves_no_room_for_frames_is_named():
    with pytest.warns(DataWarning, match="short stretches"):
        Framed().fit(noise(100_000), sample_mask=np.arange(100_000) % 100 > 0)


def test_score_sees_leakage_between_steady_white_sources():
    X, _, adjugate = cross_talk()
    scores = [Told(adjugate[:n_taps]).fit(X).score(X) for n_taps in (1, 2, 3)]
    assert scores == sorted(scores)


def test_score_prefers_aligned_bins_and_frames_that_hold_the_echoes():
    scene = {"mic_positions": [0, 0.15], "directions": [50, 120], "sfreq": 16000}
    X, _ = make_room_mixture(load_speech().data[:, :2], reverberation_time=0.15, **scene)
    aligned = GeometricBSS(**scene, frame_length=2048).fit(X)
    best, bins = aligned.score(X), np.arange(1025)
    assert GeometricBSS(**scene, frame_length=256).fit(X).score(X) < best
    for swapped in bins % 3 == 0, bins > 100, (bins > 50) & (bins < 100):
        permuted = deepcopy(aligned)
        permuted.components_[swapped] = aligned.components_[swapped, ::-1]
        assert permuted.score(X) < best - 0.02
