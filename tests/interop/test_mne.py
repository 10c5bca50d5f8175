import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError

from benchmarks import problems
from skbss import EASI, JADE, SOBI, FastICA, Picard
from skbss.interop import fit_mne, to_mne
from tests.helpers import ESTIMATORS, mix, mixing_matrix, rich_sources, worst_sdr

TYPES = {"one type": ["eeg"] * 6, "three types": ["eeg", "mag", "eeg", "grad", "mag", "eeg"]}
UNITS = {"eeg": 1e-5, "mag": 1e-13, "grad": 1e-11, "eog": 1e-4, "stim": 1}


@pytest.fixture(autouse=True)
def quiet():
    with mne.use_log_level("error"):
        yield


def make_raw(X, types, **options):
    info = mne.create_info([f"ch{i}" for i in range(len(types))], 100, types)
    return mne.io.RawArray((X * [UNITS[kind] for kind in types]).T, info, **options)


def six_channels(noise):
    X = rich_sources() @ mixing_matrix(6, 3).T + 2
    return X + noise * np.random.default_rng(0).standard_normal(X.shape)


def assert_same_as(ica, estimator, raw, picks=slice(None)):
    X = raw.get_data()[picks].T
    assert_allclose(ica.get_sources(raw).get_data().T, estimator.transform(X), atol=1e-7)
    for exclude in ([], [1]):
        cleaned = ica.apply(raw.copy(), exclude=exclude).get_data()[picks].T
        size = np.abs(X).max(axis=0)
        assert_allclose(cleaned / size, estimator.remove(X, exclude) / size, atol=1e-7)


@pytest.mark.parametrize("method", ESTIMATORS, ids=repr)
def test_every_estimator_converts(method):
    raw, estimator = make_raw(mix(rich_sources()), ["eeg"] * 3), clone(method)
    assert_same_as(fit_mne(estimator, raw), estimator, raw)


@pytest.mark.filterwarnings("ignore::skbss.exceptions.IdentifiabilityWarning")
@pytest.mark.parametrize("types", TYPES)
@pytest.mark.parametrize(("noise", "n_components"), [(0.1, None), (0.1, 3), (0, None), (0, 2)])
@pytest.mark.parametrize("by_mne", [False, True])
def test_apply_is_remove_at_any_rank_and_after_saving(types, noise, n_components, by_mne, tmp_path):
    raw, estimator = make_raw(six_channels(noise), TYPES[types]), FastICA(n_components)
    ica = fit_mne(estimator, raw) if by_mne else to_mne(estimator.fit(raw.get_data().T), raw.info)
    assert_same_as(ica, estimator, raw)
    ica.save(tmp_path / "fit-ica.fif")
    assert_same_as(mne.preprocessing.read_ica(tmp_path / "fit-ica.fif"), estimator, raw)
    assert "skbss.FastICA" in repr(ica)
    eeg = np.array(TYPES[types]) == "eeg"
    ratios = ica.get_components()[eeg] / estimator.mixing_[eeg]
    assert_allclose(ratios, ratios[0, 0], rtol=1e-6)


def test_sensor_types_weigh_alike():
    S = rich_sources()
    X = np.hstack([S[:, :1] * [1, 2, 3], S @ mixing_matrix(3).T])
    X += 0.01 * np.random.default_rng(0).standard_normal(X.shape)
    raw = make_raw(X, ["eeg"] * 3 + ["mag"] * 3)
    assert worst_sdr(S, fit_mne(FastICA(3), raw).get_sources(raw).get_data().T) > 25


def three_types():
    return make_raw(mix(rich_sources()), ["eeg", "mag", "grad"])


def test_a_warm_start_is_in_the_right_units():
    raw, estimator = three_types(), Picard(warm_start=True)
    fit_mne(estimator, raw)
    estimator.components_ = -estimator.components_[::-1]  # no cold fit has this order and sign
    before, n_cold = estimator.transform(raw.get_data().T), estimator.n_iter_
    assert_allclose(fit_mne(estimator, raw).get_sources(raw).get_data().T, before, atol=1e-4)
    assert estimator.n_iter_ <= 2 < n_cold


def test_a_failed_warm_fit_changes_nothing():
    raw, estimator = three_types(), Picard(warm_start=True)
    fit_mne(estimator, raw)
    before = estimator.components_.copy()
    with pytest.raises(ValueError, match="3 features"):
        fit_mne(estimator, raw, picks=[0, 1])
    raw[0, 5] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        fit_mne(estimator, raw)
    assert_array_equal(estimator.components_, before)


def test_the_rest_of_the_fit_is_in_mnes_units_too():
    raw, fastica, easi = three_types(), FastICA(), EASI()
    X = raw.get_data().T
    fit_mne(fastica, raw)
    white = (X - fastica.mean_) @ fastica.whitening_.T
    assert_allclose(white.T @ white, np.eye(3), atol=1e-6)
    fit_mne(easi, raw)
    assert worst_sdr(easi.transform(X), easi.partial_fit(X[:100]).transform(X)) > 20


def test_bad_channels_spans_and_joins_are_left_out():
    X = np.hstack([six_channels(0)[:, :4], np.ones((6000, 2))])
    X[:, 1] = X[1000:1200] = np.nan
    raws = [make_raw(half, ["eeg"] * 4 + ["eog", "stim"], first_samp=77) for half in np.split(X, 2)]
    raws[0].set_annotations(mne.Annotations([10, 20], [2, 1], ["BAD_move", "task"]))
    raw = mne.concatenate_raws(raws)
    raw.info["bads"] = ["ch1"]
    before, estimator = raw.get_data(), SOBI()
    ica = fit_mne(estimator, raw)
    assert (ica.ch_names, ica.n_samples_) == (["ch0", "ch2", "ch3"], 5800)
    assert_array_equal(raw.get_data(), before)
    metadata = {"sample_mask": np.isfinite(X[:, 0]), "segments": np.arange(6000) >= 3000}
    expected = SOBI().fit(before[[0, 2, 3]].T, **metadata)
    assert_allclose(estimator.components_, expected.components_, rtol=1e-9)
    with pytest.raises(ValueError, match="NaN"):
        fit_mne(estimator, raw.set_annotations(None))


def test_epochs_and_picks():
    raw = make_raw(six_channels(0), ["eeg"] * 6)
    epochs, estimator = mne.make_fixed_length_epochs(raw, 3, preload=True), SOBI()
    before = epochs.get_data()
    ica = fit_mne(estimator, epochs, picks=["ch4", "ch0", "ch1"])
    X = raw.get_data([0, 1, 4]).T
    assert_allclose(
        estimator.components_, SOBI().fit(X, segments=np.arange(6000) // 300).components_
    )
    cleaned = ica.apply(epochs.copy(), exclude=[0]).get_data([0, 1, 4])
    assert_allclose(np.hstack(cleaned).T, estimator.remove(X, 0), atol=1e-15)
    assert_array_equal(epochs.get_data(), before)


@pytest.mark.filterwarnings("ignore::skbss.exceptions.IdentifiabilityWarning")
def test_an_applied_reference_is_not_applied_again():
    raw = make_raw(six_channels(0.1), ["eeg"] * 6).set_eeg_reference(projection=True).apply_proj()
    raw.info["bads"], estimator = ["ch5"], FastICA()
    assert_same_as(fit_mne(estimator, raw), estimator, raw, slice(5))
    assert len(raw.info["projs"]) == 1


def test_channels_are_found_by_name_or_as_the_good_ones():
    raw = make_raw(six_channels(0), ["eeg"] * 4 + ["eog", "stim"])
    raw.info["bads"] = ["ch3"]
    X = raw.get_data([0, 1, 2]).T
    estimator = FastICA().fit(X)
    assert_same_as(to_mne(estimator, raw.info), estimator, raw, slice(3))
    named = FastICA().fit(pd.DataFrame(X[:, ::-1], columns=["ch2", "ch1", "ch0"]))
    assert worst_sdr(estimator.transform(X), to_mne(named, raw.info).get_sources(raw)[:][0].T) > 60


def test_refusals():
    X, info = mix(rich_sources()), mne.create_info(4, 100, "eeg")
    for estimator, cause in [
        (FastICA().fit(X), "has 3 channels, but info has 4"),
        (FastICA().fit(pd.DataFrame(X, columns=["0", "1", "Cz"])), r"lacks: \['Cz'\]"),
        (JADE().fit(X + 1j * X[::-1]), "complex"),
        (PCA().fit(X), "instantaneous estimator"),
    ]:
        with pytest.raises(ValueError, match=cause):
            to_mne(estimator, info)
    with pytest.raises(NotFittedError):
        to_mne(FastICA(), info)
    with pytest.raises(ValueError, match="Raw or Epochs"):
        fit_mne(FastICA(), X)


def test_blinks_are_found_plotted_and_removed_in_real_eeg():
    names = problems.raw_eeg()["ch_names"].tolist()
    raw = mne.io.RawArray(1e-6 * problems.eeg().X.T, mne.create_info(names, 160, "eeg"))
    raw.drop_channels(["T9", "T10"]).set_montage("easycap-M1", match_case=False)
    raw.set_eeg_reference()
    ica = fit_mne(FastICA(20), raw)
    ica.exclude, _ = ica.find_bads_eog(raw, ch_name="Fpz")
    assert ica.apply(raw.copy()).get_data("Fpz").std() < raw.get_data("Fpz").std() / 2
    ica.plot_components(range(4), show=False)
    ica.plot_overlay(raw, show=False)
    ica.plot_properties(raw, [0], show=False)
