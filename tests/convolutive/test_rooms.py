"""FDICA, AuxIVA, ILRMA, FastMNMF and RoomBSS, in simulated and measured rooms."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from benchmarks import problems
from skbss import FDICA, ILRMA, AuxIVA, FastMNMF, RoomBSS
from skbss._engines.convolutive import low_rank
from skbss._engines.convolutive.bins import WhiteBins
from skbss._engines.convolutive.covariance import cross_products
from skbss._engines.convolutive.rows import UPDATES, update_rows
from skbss._engines.convolutive.source_weights import across_bins, per_bin
from skbss.datasets import load_speech, make_room_mixture
from skbss.metrics import si_sdr

SFREQ = 8000


@cache
def simulated(n_mics=2, n_sources=2, reverberation_time=0.15, snr_db=40, gains=1):
    voices = signal.resample_poly(load_speech().data[:, :n_sources], 1, 2)
    X, images = make_room_mixture(
        voices / voices.std(axis=0) * gains,
        sfreq=SFREQ,
        mic_positions=0.08 * np.arange(n_mics),
        reverberation_time=reverberation_time,
        snr_db=snr_db,
        random_state=0,
    )
    return X, images[..., 0]


def sdr(estimator, X, sources):
    return si_sdr(sources, estimator.fit_transform(X)).mean()


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("method", [FDICA, AuxIVA, ILRMA, FastMNMF])
def test_every_update_separates(method, update):
    assert sdr(method(update=update, frame_length=1024), *simulated()) > 11


@pytest.mark.parametrize("alignment", ["continuity", "direction"])
def test_spatial_alignments_separate_where_echoes_are_slight(alignment):
    assert sdr(FDICA(alignment=alignment), *simulated(reverberation_time=0)) > 15


@pytest.mark.parametrize(
    "estimator",
    [AuxIVA(model="laplace", realign=False), ILRMA(init="identity"), FastMNMF(init="identity")],
    ids=repr,
)
def test_joint_models_need_no_alignment(estimator):
    assert sdr(estimator.set_params(frame_length=512), *simulated(reverberation_time=0)) > 12


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("model", ["per bin", "laplace", "ilrma", "fastmnmf"])
def test_the_cost_never_rises(model, update):
    rng = np.random.default_rng(0)
    shape = 12, 3, 150
    sources = (
        rng.exponential(size=shape[1:]) * rng.standard_normal((*shape, 2)).view(complex)[..., 0]
    )
    spectra = (rng.standard_normal((12, 3, 3)) @ sources).astype(np.complex64)
    unmixing = np.tile(np.eye(3, dtype=complex), (12, 1, 1))
    products = cross_products(spectra)
    products[:, ::4] += 1e-4 * products[:, ::4].sum(axis=1, keepdims=True)  # keeps powers positive
    bins = WhiteBins(spectra, products, unmixing, unmixing)
    factors = low_rank.random_model(bins, 3, 2, 0, full_rank=model == "fastmnmf")
    costs = []
    for _ in range(15):
        powers = bins.gather(bins.powers(unmixing))
        if model == "per bin":
            cost, covariances = 2 * np.sqrt(powers), per_bin(bins, unmixing)
        elif model == "laplace":
            cost, covariances = 2 * np.sqrt(powers.mean(axis=0)), across_bins(bins, model, unmixing)
        else:
            precisions = factors.precisions(factors.sources(slice(None))).swapaxes(0, 1)
            cost = powers * precisions - np.log(precisions)
            covariances = low_rank.low_rank_covariances(bins, factors, unmixing)
        costs.append(3 * cost.mean() - 2 * np.linalg.slogdet(unmixing)[1].mean())
        unmixing = update_rows(unmixing, covariances, update)
    assert (np.diff(costs) < 1e-5).all()
    assert costs[-1] < costs[0] - 0.5


def test_auxiva_at_its_defaults_separates_the_bundled_voices():
    X, images = make_room_mixture(load_speech().data[:, :2])
    assert sdr(AuxIVA(), X, images[..., 0]) > 11


def test_spare_microphones_suppress_a_third_talker():
    X, sources = simulated(4, 3, gains=(1, 1, 0.4))
    principal = sdr(FDICA(2), X, sources[:, :2])
    assert sdr(AuxIVA(2, frame_length=1024), X, sources[:, :2]) > principal + 1
    assert sdr(RoomBSS(2), X, sources[:, :2]) > principal + 3


def test_fastmnmf_splits_two_microphones_into_three_talkers():
    X, sources = simulated(2, 3, reverberation_time=0)
    estimator = FastMNMF(3, frame_length=512).fit(X)
    assert_allclose(estimator.images(X).sum(axis=1) + estimator.mean_, X, atol=1e-8)
    unseparated = si_sdr(sources, X[:, [0, 0, 0]]).mean()
    assert si_sdr(sources, estimator.transform(X)).mean() > unseparated + 8


def test_fastmnmf_refuses_too_many_sources():
    with pytest.raises(ValueError, match="limited to n_components=32"):
        FastMNMF(33).fit(simulated()[0])


@pytest.mark.parametrize("method", [FastMNMF, RoomBSS])
def test_a_fit_carries_over_to_later_speech(method):
    X, sources = simulated()
    estimator = method().fit(X[:36_000])
    assert si_sdr(sources[36_000:], estimator.transform(X[36_000:])).mean() > 10


def test_the_frame_follows_the_echoes_and_the_sample_rate():
    dry, live = (simulated(reverberation_time=time)[0] for time in (0, 0.3))
    length = RoomBSS().fit(live).frame_length_
    assert RoomBSS().fit(dry).frame_length_ < length
    assert RoomBSS().fit(signal.resample_poly(live, 4, 1)).frame_length_ == 4 * length


def test_noise_does_not_lure_the_search_to_a_few_long_frames():
    X, sources = simulated(4, snr_db=10)
    best = max(sdr(RoomBSS(2, frame_length=length), X, sources) for length in (1024, 4096))
    assert sdr(RoomBSS(2), X, sources) > best - 1


@pytest.mark.parametrize(("gains", "snr_db"), [((1, 1), 40), ((1, 1), 15), ((1, 1, 0.3), 40)])
def test_talkers_are_counted_and_stay_whole(gains, snr_db):
    X, sources = simulated(5, len(gains), snr_db=snr_db, gains=gains)
    estimator = RoomBSS().fit(X)
    assert (estimator.n_sources_, estimator.n_components_) == (len(gains), 5)
    estimates = estimator.transform(X)
    assert si_sdr(sources, estimates[:, : len(gains)]).mean() > 10
    assert_allclose(estimates.sum(axis=1), X[:, 0] - estimator.mean_[0], atol=1e-6)


@pytest.mark.parametrize(("size", "target"), [((2, 2), 8.7), ((3, 3), 6.5), ((4, 2), 13)])
def test_roombss_in_a_measured_room(size, target):
    rooms = (problems.room("lab_dry_7mic", *size, seed) for seed in range(5))
    sdrs = np.array([sdr(RoomBSS(size[1]), room.X, room.sources) for room in rooms])
    assert sdrs.mean() > target + 4
    assert sdrs.min() > sdrs.mean() - 4


@pytest.mark.parametrize(
    ("method", "namesake"), [(FDICA, 6.7), (AuxIVA, 4.9), (ILRMA, 5.8), (FastMNMF, 5.9)]
)
def test_the_others_beat_their_namesakes_in_a_measured_room(method, namesake):
    rooms = (problems.room("lab_dry_7mic", 2, 2, seed) for seed in range(5))
    assert np.mean([sdr(method(), room.X, room.sources) for room in rooms]) > namesake + 2
