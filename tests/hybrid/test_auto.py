import numpy as np
import pytest
from scipy import signal, stats

from benchmarks import problems, reliability
from skbss import BGSEP, EBM, EFICA, JADE, WASOBI, AutoICA, FastICA, PearsonICA, TimeFrequencyICA
from skbss._core.samples import Samples
from skbss._engines import delays
from skbss.datasets import make_mixture, make_sources
from skbss.exceptions import IdentifiabilityWarning
from skbss.metrics import mutual_information_reduction, si_sdr, study_index
from tests.helpers import mix, mixing_matrix, standardise, worst_sdr

STRUCTURES = {
    "laplace": "non-Gaussian",
    "uniform": "non-Gaussian",
    "skewed": "non-Gaussian",
    "autoregressive": "coloured",
    "modulated": "non-stationary",
}


def mixture(kinds, seed=0, n_samples=20_000, **options):
    S = make_sources(n_samples, kind=kinds, random_state=seed)
    X, A = make_mixture(S, random_state=seed, **options)
    return X, S, A


def median_index(estimator, drawn):
    return np.median([study_index(estimator.fit(X).components_, A) for X, _, A in drawn])


@pytest.mark.parametrize(
    ("kinds", "specialist"),
    [
        (6 * ["laplace"], EBM()),
        (3 * ["laplace", "uniform"], EFICA()),
        (6 * ["skewed"], PearsonICA()),
        (6 * ["autoregressive"], WASOBI()),
        (6 * ["modulated"], BGSEP()),
    ],
)
def test_matches_the_specialist(kinds, specialist):
    drawn = [mixture(kinds, seed) for seed in range(3)]
    assert median_index(AutoICA(), drawn) < median_index(specialist, drawn) + 1


@pytest.mark.parametrize("snr_db", [None, 40])
def test_matches_the_specialist_on_speech(snr_db):
    drawn = [problems.speech(8, seed=seed, snr_db=snr_db) for seed in range(3)]
    ica = AutoICA()
    assert median_index(ica, drawn) < median_index(TimeFrequencyICA(), drawn) + 1
    assert set(ica.structure_) == {"time-frequency"}
    assert ica.method_ == ("plain" if snr_db is None else "noise-corrected")
    assert not len(ica.glitches_)


@pytest.mark.parametrize("seed", range(2))
def test_separates_all_kinds_at_once_and_names_each(seed):
    kinds = 2 * list(STRUCTURES)
    X, S, _ = mixture(kinds, seed, 50_000)
    ica = AutoICA().fit(X)
    Y = ica.transform(X)
    assert worst_sdr(S, Y) > 30
    sources = np.abs(Y.T @ S).argmax(axis=1)
    assert ica.structure_.tolist() == [STRUCTURES[kinds[source]] for source in sources]
    assert ((ica.structure_gain_[:, 1] > 0) == (ica.structure_ == "coloured")).all()


def test_a_shared_spectrum_does_not_hide_the_innovations():
    innovations = np.random.default_rng(0).laplace(size=(20_000, 4))
    S = standardise(signal.lfilter([1], [1, -0.9], innovations, axis=0))
    assert worst_sdr(S, AutoICA().fit_transform(mix(S))) > 30


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: rng.exponential(size=shape),
        lambda rng, shape: rng.integers(2, size=shape),
        lambda rng, shape: rng.normal(size=shape) * (rng.random(shape) < 0.01),
    ],
    ids=["exponential", "binary", "spikes"],
)
def test_edges_and_spikes_in_a_density_are_put_to_use(draw):
    S = standardise(draw(np.random.default_rng(1), (10_000, 4)))
    assert worst_sdr(S, AutoICA().fit_transform(mix(S))) > 45


@pytest.mark.parametrize("seed", range(3))
def test_many_spiky_sources_in_few_samples(seed):
    rng = np.random.default_rng(seed)
    S = standardise(rng.normal(size=(2500, 9)) * (rng.random((2500, 9)) < 0.02))
    assert worst_sdr(S, AutoICA().fit_transform(mix(S))) > 35


def random_walks(seed, n_sources=6):
    return standardise(np.random.default_rng(seed).laplace(size=(5000, n_sources)).cumsum(axis=0))


@pytest.mark.parametrize("seed", range(3))
def test_random_walks_separate_by_their_steps(seed):
    S = random_walks(seed)
    ica = AutoICA().fit(mix(S))
    assert ica.method_ == "differenced"
    assert reliability.worst_sir(ica.components_ @ mixing_matrix(6)) > 17


def test_random_walks_whose_steps_are_lost_in_noise_are_named():
    X, _ = make_mixture(random_walks(0, 3), snr_db=20, random_state=0)
    with pytest.warns(IdentifiabilityWarning, match="same few slow cycles"):
        AutoICA().fit(X)


@pytest.mark.parametrize(
    "seed", [4, 110, 112, 191, 405, 618, 692, 2033, 2141, 2306, 2395, 2478, 2552, 5300, 5407]
)
def test_hard_problems_of_the_survey(seed):
    outcome = reliability.outcome("AutoICA", reliability.draw(seed))
    assert outcome["Worst SIR"] > 12
    assert not outcome["Warnings"]


def test_gaussian_sources_under_one_envelope_are_named():
    envelope = np.exp(np.sin(np.arange(10_000) / 300))[:, None]
    with pytest.warns(IdentifiabilityWarning, match=r"components \[0, 1, 2\]"):
        AutoICA().fit(mix(np.random.default_rng(0).normal(size=(10_000, 3)) * envelope))


def test_one_source_may_have_no_structure():
    S = make_sources(10_000, 3, random_state=0)
    S[:, 0] = np.random.default_rng(0).standard_normal(len(S))
    ica = AutoICA().fit(mix(S))
    assert worst_sdr(S, ica.transform(mix(S))) > 25
    assert sorted(ica.structure_) == ["non-Gaussian", "non-Gaussian", "none"]


@pytest.mark.parametrize("size", [40, 1000])
@pytest.mark.parametrize("kind", ["laplace", "autoregressive"])
def test_glitches_cost_nothing(kind, size):
    X, _, A = mixture(5 * [kind])
    clean = study_index(AutoICA().fit(X).components_, A)
    rows = [3, 7000, 7001, 15_000, 19_999]
    X[rows, [0, 1, 1, 4, 2]] += size * X.std()
    keep = np.arange(len(X)) // 100 != 20
    ica = AutoICA().fit(X, sample_mask=keep)
    assert ica.glitches_.tolist() == rows
    assert study_index(ica.components_, A) < clean + 1


def test_rare_spikes_of_one_pattern_are_a_source():
    S = make_sources(20_000, 4, random_state=0)
    S[:, 0] = 300.0 * (np.arange(len(S)) % 700 == 5)
    ica = AutoICA().fit(mix(S))
    assert not len(ica.glitches_)
    assert worst_sdr(S, ica.transform(mix(S))) > 30


def test_a_few_spikes_with_a_direction_to_themselves_are_a_source():
    S = make_sources(5000, 3, random_state=0)
    S[:, 0] = 0
    S[[100, 900, 2000, 4000], 0] = 30, -80, 50, 200
    ica = AutoICA().fit(mix(S))
    assert not len(ica.glitches_)
    assert worst_sdr(S, ica.transform(mix(S))) > 30


def test_spikes_that_are_all_there_is_stay():
    S = np.zeros((5000, 2))
    S[[100, 900, 2000], 0], S[[500, 3000, 4000], 1] = (3, -8, 5), (7, 2, -4)
    ica = AutoICA().fit(mix(S))
    assert not len(ica.glitches_)
    assert worst_sdr(S, ica.transform(mix(S))) > 30


def test_the_tail_of_a_source_is_no_glitch():
    S = standardise(np.random.default_rng(0).standard_cauchy((20_000, 3)))
    X, _ = make_mixture(S, snr_db=40, condition_number=3, random_state=0)
    ica = AutoICA().fit(X)
    assert np.abs(S).max(axis=1).argmax() not in ica.glitches_
    assert worst_sdr(S, ica.transform(X)) > 25


def test_modest_glitches_among_light_tails_are_left_out():
    X, _, _ = mixture(6 * ["autoregressive"], condition_number=3)
    X[[50, 9000], [0, 3]] += 12 * X.std()
    assert AutoICA().fit(X).glitches_.tolist() == [50, 9000]


@pytest.mark.parametrize("kind", ["laplace", "speech"])
def test_one_late_channel_among_eight_is_noticed(kind):
    X = getattr(problems, kind)(8, 30_000, seed=1).X
    X[:, 2] = np.roll(X[:, 2], 3)
    with pytest.warns(IdentifiabilityWarning, match="delayed or filtered"):
        AutoICA().fit(X)


def test_two_talkers_a_few_samples_apart_are_noticed():
    S = problems.speech(2, seed=1).sources
    with pytest.warns(IdentifiabilityWarning, match="delayed or filtered"):
        AutoICA().fit(S + 0.6 * np.roll(S[:, ::-1], 3, axis=0))


@pytest.mark.parametrize("step", [8, 16])
def test_a_few_channels_of_eeg_are_no_room(step):
    assert AutoICA().fit(problems.eeg().X[:, ::step]).method_ == "density-led"


@pytest.mark.filterwarnings("ignore:FastICA cannot tell")
@pytest.mark.parametrize("estimator", [AutoICA, TimeFrequencyICA])
def test_strong_coloured_noise_is_not_held_as_a_source(estimator):
    X, S, _ = problems.speech(8, seed=3)
    noise = signal.lfilter([1], [1, -0.9], np.random.default_rng(3).normal(size=X.shape), axis=0)
    X += 10**-1.25 * X.std() * standardise(noise)
    found, plain = (si_sdr(S, ica().fit_transform(X)).mean() for ica in (estimator, FastICA))
    assert found > plain - 0.5


@pytest.mark.parametrize("n", [2, 5])
def test_delayed_copies_are_referred_to_the_convolutive_family(n):
    S, A = make_sources(20_000, n, random_state=0), mixing_matrix(n)
    lags = np.random.default_rng(0).permutation(n * n).reshape(n, n)
    X = np.array([[np.roll(S[:, j], lags[i, j]) for j in range(n)] for i in range(n)])
    with pytest.warns(IdentifiabilityWarning, match="delayed or filtered.*convolutive.*RoomBSS"):
        AutoICA().fit(np.einsum("ij,ijt->ti", A, X))


@pytest.mark.parametrize(("name", "n_mics"), [("lab_live_7mic", 3), ("anechoic_binaural", 2)])
def test_so_are_rooms(name, n_mics):
    with pytest.warns(IdentifiabilityWarning, match="RoomBSS"):
        AutoICA().fit(problems.room(name, n_mics).X)


def test_noise_is_no_reason_to_warn():
    X, S, _ = mixture(list(STRUCTURES), snr_db=20, condition_number=3)
    assert worst_sdr(S, AutoICA().fit_transform(X)) > 13


def test_eeg_is_led_by_the_densities():
    X = problems.eeg().X
    ica = AutoICA().fit(X)
    assert ica.method_ == "density-led"
    assert mutual_information_reduction(ica.components_, X) > 161.1


@pytest.mark.filterwarnings("ignore:JADE cannot tell")
def test_finds_the_foetal_heartbeat():
    X = np.load(problems.recordings("biomedical/foetal_ecg_daisy.npz")[0])["data"]
    ica = AutoICA().fit(X)
    assert not len(ica.glitches_)
    # Of JADE's spiky components, the foetus has the weakest.
    reference = JADE().fit_transform(X)
    foetus = reference[:, np.flatnonzero(stats.kurtosis(reference) > 5)[-1]]
    assert np.abs(foetus @ ica.transform(X)).max() / len(X) > 0.97


def resonances(n_sources, n_samples):
    """Gaussian sources that each have a narrow band and an envelope."""
    rng = np.random.default_rng(0)
    knots = rng.uniform(0.2, 1, (n_sources, 40)) ** 2
    driven = rng.standard_normal((n_sources, n_samples)) * knots.repeat(n_samples // 40, axis=1)
    pitches = np.linspace(0.1, 3, n_sources)
    return standardise(
        np.column_stack(
            [
                signal.lfilter([1], [1, -1.8 * np.cos(pitch), 0.81], each)
                for pitch, each in zip(pitches, driven, strict=True)
            ]
        )
    )


def test_a_spectrum_under_an_envelope_gets_the_joint_model():
    X, A = make_mixture(resonances(10, 10_000), random_state=0)
    ica = AutoICA().fit(X)
    assert set(ica.structure_) == {"time-frequency"}
    specialist = TimeFrequencyICA().fit(X)
    assert study_index(ica.components_, A) < study_index(specialist.components_, A) + 2


def test_many_narrow_bands_do_not_look_delayed():
    white = Samples.of(resonances(128, 20_000)).stored("float32")
    assert delays.lagged_coupling(delays.balanced_spectra(white)) < delays.LEAST_COUPLING


def test_a_long_recording_is_approached_on_stretches_of_it():
    X, S, _ = mixture(2 * ["autoregressive", "skewed"], n_samples=120_000)
    ica = AutoICA().fit(X)
    assert ica.n_iter_ <= 5
    assert worst_sdr(S, ica.transform(X)) > 40


def test_modest_glitches_in_quiet_stretches_cost_little():
    X, _, A = mixture(6 * ["modulated"], seed=3)
    clean = study_index(AutoICA().fit(X).components_, A)
    rng = np.random.default_rng(3)
    rows, channels = rng.integers(len(X), size=5), rng.integers(6, size=5)
    X[rows, channels] += 10 * X.std(axis=0)[channels]
    assert study_index(AutoICA().fit(X).components_, A) < clean + 1


def test_the_densities_are_not_overfitted_among_many_channels():
    X, _, A = mixture(32 * ["laplace"], n_samples=3000)
    ica = AutoICA().fit(X)
    assert ica.n_iter_ < 20
    assert study_index(ica.components_, A) < study_index(FastICA().fit(X).components_, A)


@pytest.mark.parametrize("seed", [14736, 15415])
def test_a_drift_is_parted_from_a_quick_source(seed):
    assert reliability.outcome("AutoICA", reliability.draw(seed))["Worst SIR"] > 20


def test_smooth_outputs_that_noise_leaves_mixed_are_named():
    assert reliability.outcome("AutoICA", reliability.draw(15047))["Wrong, with a warning"]


@pytest.mark.parametrize("seed", [11362, 12319])
def test_tones_among_drifts_do_not_hide_a_failure(seed):
    assert not reliability.outcome("AutoICA", reliability.draw(seed))["Silently wrong"]
