"""Fitted estimators as ``mne.preprocessing.ICA``."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.base import InstantaneousBSS
from .._core.extras import import_extra

_EDGES = ("bad", "edge", "boundary")  # how annotations of joins begin, in MNE and in EEGLAB


def to_mne(estimator: InstantaneousBSS, info: Any) -> Any:
    """Convert a fitted estimator to an ``mne.preprocessing.ICA``.

    Its ``apply`` is the estimator's `remove`, and its ``get_sources`` is `transform`. The plots,
    ``find_bads_eog``, ``save`` and ``read_ica`` work as after MNE's own ``fit``.

    Parameters
    ----------
    estimator : estimator
        A real instantaneous estimator, fitted on data in MNE's units (volts, teslas), such as
        ``raw.get_data().T``.
    info : mne.Info
        The measurement info. If the estimator was fitted on a DataFrame, its columns name the
        channels. Otherwise they are all those of `info`, or else its good data channels.

    Returns
    -------
    mne.preprocessing.ICA
        The same components, in the same order.

    See Also
    --------
    fit_mne : Fit on a ``Raw`` or ``Epochs`` object, and convert.

    Examples
    --------
    >>> import mne
    >>> from skbss import Picard
    >>> from skbss.datasets import make_mixture, make_sources
    >>> X = 1e-5 * make_mixture(make_sources(5000, 3, random_state=0), random_state=0)[0]
    >>> to_mne(Picard().fit(X), mne.create_info(["Fz", "Cz", "Pz"], 250, "eeg")).n_components_
    3
    """
    mne = import_extra("mne", "mne")
    _check_instantaneous(estimator)
    check_is_fitted(estimator)
    mean, unmixing, mixing = estimator._model()
    if np.iscomplexobj(unmixing):
        raise ValueError("MNE takes no complex components. Fit on real data.")
    if not isinstance(info, mne.Info):
        raise ValueError(f"info must be an mne.Info, such as raw.info. Got {type(info).__name__}.")
    channels = _fitted_channels(estimator, info)
    order = np.argsort(channels)  # MNE reads the channels in the order of the recording
    info = mne.pick_info(info, channels[order], verbose=False)
    info["bads"] = []
    info["projs"].clear()  # `apply` would project again, on other channels than before

    ica = mne.preprocessing.ICA(verbose=False)
    scales = _type_scales(info, np.linalg.norm(mixing[order].astype(float), axis=1))[:, None]
    mean, mixing, unmixing = (
        mean[order] / scales,
        mixing[order] / scales,
        unmixing[:, order] * scales.T,
    )
    count = mixing.shape[1]
    axes, sizes, _ = np.linalg.svd(mixing)  # a full basis, or `apply` would drop the residual
    kept = axes[:, :count]
    ica.pre_whitener_, ica.pca_mean_ = scales, mean[:, 0]
    # MNE unmixes by the pseudo-inverse of the mixing. That gives the same sources, unless the
    # model leaves a residual that the scales by type have turned oblique. A shear mends that.
    if count < estimator.rank_ and np.ptp(scales):
        shear = np.eye(len(axes)) + mixing @ unmixing - kept @ kept.T
        ica.noise_cov = mne.Covariance(scales[:, 0] ** 2, info.ch_names, [], [], nfree=1)
        ica.pre_whitener_, ica.pca_mean_ = shear / scales.T, shear @ mean[:, 0]

    ica.pca_components_, ica.mixing_matrix_ = axes.T, kept.T @ mixing
    ica.unmixing_matrix_ = np.linalg.inv(ica.mixing_matrix_)
    left_out = max(1 / float(estimator.explained_variance_ratio_.sum()) - 1, 0) * (sizes @ sizes)
    ica.pca_explained_variance_ = np.full(len(axes), left_out / max(len(axes) - count, 1))
    ica.pca_explained_variance_[:count] = sizes**2
    ica.info, ica.ch_names, ica.n_components_ = info, list(info.ch_names), count
    ica.method, ica.fit_params = f"skbss.{type(estimator).__name__}", {}
    ica.current_fit, ica.reject_, ica.n_iter_ = "raw", None, getattr(estimator, "n_iter_", 1)
    ica._update_ica_names()  # MNE has no public way to name the components
    return ica


def fit_mne(estimator: InstantaneousBSS, inst: Any, picks: Any = None) -> Any:
    """Fit an estimator to MNE's data, and return it as an ``mne.preprocessing.ICA``.

    Bad channels and spans annotated as bad are left out. No lag crosses such a span, the edge of
    an epoch or a join of recordings. Each sensor type gets the same weight in the reduction to
    `n_components` and in the order of the components.

    Parameters
    ----------
    estimator : estimator
        A real instantaneous estimator. It is fitted in place, in MNE's units, so that its
        attributes can be read afterwards.
    inst : mne.io.Raw or mne.Epochs
        The data, best high-passed at about 1 Hz. It is not changed.
    picks : str, array-like or slice, default=None
        The channels, as everywhere in MNE. None means the data channels (EEG, MEG and so on).

    Returns
    -------
    mne.preprocessing.ICA
        The components; see `to_mne`.

    Examples
    --------
    >>> import mne
    >>> from skbss import Picard
    >>> from skbss.datasets import make_mixture, make_sources
    >>> X = 1e-5 * make_mixture(make_sources(5000, 3, random_state=0), random_state=0)[0]
    >>> raw = mne.io.RawArray(X.T, mne.create_info(3, 250, "eeg"), verbose=False)
    >>> cleaned = fit_mne(Picard(), raw).apply(raw.copy(), exclude=[0], verbose=False)
    """
    mne = import_extra("mne", "mne")
    _check_instantaneous(estimator)
    if not isinstance(inst, mne.io.BaseRaw | mne.BaseEpochs):
        raise ValueError(f"fit_mne takes MNE's Raw or Epochs. Got {type(inst).__name__}.")
    channels = _good_channels(inst.info, picks)
    info = mne.pick_info(inst.info, channels, verbose=False)
    data = inst.get_data(channels, verbose=False)  # a copy, since the channels are an array
    if data.ndim == 2:
        keep, segments = _good_rows(inst), _runs(inst)
    else:
        segments = np.repeat(np.arange(len(data)), data.shape[2])
        keep = np.ones(len(segments), dtype=bool)
        data = data.swapaxes(0, 1).reshape(len(channels), -1)
    if np.count_nonzero(keep) < 2:
        raise ValueError("No data is left: every span is annotated as bad, or every epoch dropped.")

    scales = _type_scales(info, np.array([channel[keep].std() for channel in data]))
    scales /= scales.max()
    data /= scales[:, None]
    with estimator._unchanged_on_failure():
        if estimator._starts_warm() and estimator.n_features_in_ == len(scales):
            estimator._rescale_channels(1 / scales)
        estimator.fit(data.T, sample_mask=keep, segments=segments)
    estimator._rescale_channels(scales)

    ica = to_mne(estimator, info)
    ica.current_fit = "raw" if isinstance(inst, mne.io.BaseRaw) else "epochs"
    ica.n_samples_ = int(np.count_nonzero(keep))
    return ica


def _check_instantaneous(estimator: Any) -> None:
    if not isinstance(estimator, InstantaneousBSS):
        raise ValueError(
            "MNE's ICA needs an instantaneous estimator of skbss, such as AutoICA() or AMICA(). "
            f"Got {estimator!r}."
        )


def _good_channels(info: Any, picks: Any) -> np.ndarray:
    """Return the indices of the picked channels that are not bad, in the recording's order."""
    mne = import_extra("mne", "mne")
    stand_in = mne.io.RawArray(np.zeros((info["nchan"], 1)), info.copy(), verbose=False)
    names = stand_in.pick("data" if picks is None else picks, verbose=False).ch_names
    good = np.isin(info.ch_names, names) & ~np.isin(info.ch_names, info["bads"])
    if picks is None:
        good &= np.array(info.get_channel_types()) != "ref_meg"
    if not good.any():
        raise ValueError("Every picked channel is marked as bad.")
    return np.flatnonzero(good)


def _fitted_channels(estimator: InstantaneousBSS, info: Any) -> np.ndarray:
    """Return the index in `info` of each of the estimator's channels."""
    if hasattr(estimator, "feature_names_in_"):
        if missing := [name for name in estimator.feature_names_in_ if name not in info.ch_names]:
            raise ValueError(f"The estimator was fitted on channels that info lacks: {missing}.")
        return np.array([info.ch_names.index(name) for name in estimator.feature_names_in_])
    if estimator.n_features_in_ == info["nchan"]:
        return np.arange(info["nchan"])
    if estimator.n_features_in_ == len(channels := _good_channels(info, None)):
        return channels
    raise ValueError(
        f"The estimator has {estimator.n_features_in_} channels, but info has {info['nchan']}, of "
        f"which {len(channels)} are good data channels. Pass mne.pick_info(info, picks)."
    )


def _type_scales(info: Any, deviations: np.ndarray) -> np.ndarray:
    """Give each channel the root mean square of the deviations of its type."""
    types = np.unique(info.get_channel_types(), return_inverse=True)[1]
    scales = np.sqrt(np.bincount(types, deviations**2) / np.bincount(types))[types]
    usable = np.isfinite(scales) & (scales > 0)
    return np.where(usable, scales, scales[usable].max() if usable.any() else 1.0)


def _good_rows(raw: Any) -> np.ndarray:
    _, times = raw.get_data([0], reject_by_annotation="omit", return_times=True, verbose=False)
    keep = np.zeros(raw.n_times, dtype=bool)
    keep[raw.time_as_index(times, use_rounding=True)] = True
    return keep


def _runs(raw: Any) -> np.ndarray:
    """Count the joins before each row. They are annotations of no duration, which mask nothing."""
    is_edge = [text.lower().startswith(_EDGES) for text in raw.annotations.description]
    onsets = raw.annotations.onset[np.array(is_edge, dtype=bool)] - raw.first_time
    edges = np.sort(raw.time_as_index(onsets, use_rounding=True))
    return np.searchsorted(edges, np.arange(raw.n_times), "right")
