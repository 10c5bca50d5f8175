"""The estimator contract for convolutive mixtures."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from .._core.base import Ambiguity
from .._core.glitches import warn_of_glitches
from .._core.parameters import COUNT, NONE, Rule, either
from .._core.samples import Samples
from .._core.validation import warn
from .._core.whitening import Whitening, fit_whitening, rank_surely_above, sorted_probe
from .._engines.convolutive.filtering import (
    least_squares_mixing,
    output_powers,
    project_back,
)
from .._engines.convolutive.frames import fitting_frame_length
from .._engines.convolutive.recording import Recording, independent_channels
from ..exceptions import DataWarning
from ..transforms._stft import STFT
from ._fitted_filters import FittedFilters

_FAMILY_RULES = {
    "frame_length": either(COUNT, NONE),
    "hop_length": either(COUNT, NONE),
    "reference_mic": Rule(
        "the index of a channel",
        lambda value: isinstance(value, int | np.integer) and COUNT.accepts(value + 1),
    ),
}
_USUAL_SFREQ = 16_000
_MOST_OVERLAP = 256  # time and memory grow with it


class Filters(NamedTuple):
    """What a solver found for the channels of a `Recording`."""

    # (n_frequencies, n_sources, n_channels). The order of the rows, and a filter on each, are free.
    unmixing: np.ndarray
    stft: STFT
    # (n_frequencies, n_channels, n_sources), only where the channels' regression on the outputs
    # is not what is meant: steering vectors, or more sources than channels.
    mixing: np.ndarray | None = None
    ambiguity: Ambiguity | None = None
    per_row: Mapping[str, np.ndarray] | None = None  # fitted attributes to put in the same order
    is_ordered: bool = False  # given directions fix the order


class ConvolutiveBSS(FittedFilters):
    """The fit: channels, frames, projection back and order.

    A subclass stores its parameters and adds ``_solve(recording, n_sources) -> Filters``. The
    base reads `n_components`, `frame_length`, `hop_length`, `sfreq` and `reference_mic` where the
    subclass has them, and checks them. ``_docs.fill_docstring`` has their docstring entries. An
    iterative `_solve` calls `_store_convergence` itself, and may set other fitted attributes.

    The `Recording` holds two or more centred, scaled channels, with no dead or duplicated one.

    *A linear filter.* Take ``stft = self._choose_frames(recording)`` and
    ``recording.spectra(stft)``, and return ``Filters(unmixing, stft)``. `_frame_seconds` sets the
    default frame. A very short input has frames of one sample, and so a single bin. For FIR
    filters in time, subclass `TimeDomainBSS`.

    *A non-linear stage.* Override `_image_spectra`, and return the time-averaged filter from
    `_solve`. Keep the model with ``per_row``; ``recording.widen`` and ``recording.expansion``
    translate it to the user's channels. Override `_count_components` to allow more sources than
    channels.
    """

    _family_rules: ClassVar[Mapping[str, Rule]] = _FAMILY_RULES
    _uses_time = True
    _frame_seconds: ClassVar[float] = 0.256
    _min_frames: ClassVar[int] = 96
    _window: ClassVar[str] = "hann"

    @abstractmethod
    def _solve(self, recording: Recording, n_sources: int) -> Filters:
        """Separate the recording."""

    def _fit(self, raw: Samples, dtype: str) -> None:
        probe = sorted_probe(raw)
        if self._max_components and rank_surely_above(self._max_components, raw, probe):
            self._refuse_too_many(raw.n_channels)
        whitening = fit_whitening(raw, probe)
        deviations = np.linalg.norm(whitening.inverse, axis=1)
        limits = np.finfo(dtype)
        if deviations[deviations > 0].min() < limits.tiny / limits.eps:
            raise ValueError(f"X is too small to filter in {dtype}. Rescale it.")
        if deviations.max() > limits.max * limits.eps**2:  # room for the gain of the filters
            raise ValueError(f"X is too large to filter in {dtype}. Rescale it.")
        channels = self._choose_channels(whitening)
        scales = self._scales(deviations[channels])
        recording = Recording(raw, whitening, channels, scales, self._choose_reference(deviations))
        warn_of_glitches(raw, probe)
        filters = self._solve(recording, self._count_components(len(channels)))
        self.mean_, self.rank_ = whitening.mean.astype(dtype), len(whitening.matrix)
        order = self._store(filters, recording, dtype)
        if filters.ambiguity is not None:
            self._warn_of_mixtures(order, *filters.ambiguity)

    def _choose_channels(self, whitening: Whitening) -> np.ndarray:
        n_channels, rank = whitening.inverse.shape
        if rank < 2:
            cause = "X has 1 feature(s), which is one channel"
            if n_channels > 1:
                cause = (
                    "The channels of X are identical but for their gain, or all but one are dead"
                )
            raise ValueError(
                f"{cause}: it is a mono recording, and {type(self).__name__} needs at least two "
                "different microphones."
            )
        self._refuse_too_many(rank)
        return independent_channels(whitening.inverse)

    def _refuse_too_many(self, count: int) -> None:
        if self._max_components is not None and count > self._max_components:
            raise ValueError(
                f"{type(self).__name__} is limited to {self._max_components} microphones, and X "
                f"has {count}. Pass fewer channels. RoomBSS takes the most of the blind methods, "
                "and LCMV of those that know the geometry."
            )

    def _scales(self, deviations: np.ndarray) -> np.ndarray:
        return deviations

    def _choose_reference(self, deviations: np.ndarray) -> int:
        wanted = int(getattr(self, "reference_mic", 0))
        if wanted >= len(deviations):
            raise ValueError(f"reference_mic={wanted}, but X has only {len(deviations)} channels.")
        if deviations[wanted] > 0:
            return wanted
        live = int(np.argmax(deviations > 0))
        if wanted:  # the default is no choice of the user's
            warn(f"reference_mic={wanted} is a dead channel. Using {live}.", DataWarning)
        return live

    def _count_components(self, rank: int) -> int:
        return self._within_rank(int(getattr(self, "n_components", None) or rank), rank)

    def _wanted_frame_length(self) -> float:
        return self._frame_seconds * (getattr(self, "sfreq", None) or _USUAL_SFREQ)

    def _frames_needed(self, n_channels: int) -> int:
        return self._min_frames * max(n_channels, 8) // 8

    def _choose_frames(self, recording: Recording) -> STFT:
        """Return the STFT that the parameters ask for, or one that suits the recording."""
        length, hop = getattr(self, "frame_length", None), getattr(self, "hop_length", None)
        if length is None:
            runs, wanted = recording.samples.run_lengths, self._wanted_frame_length()
            min_frames = int(self._frames_needed(recording.n_channels) / recording.audible_share)
            length = fitting_frame_length(runs, wanted, min_frames)
            if 4 * length < fitting_frame_length(runs.sum(keepdims=True), wanted, min_frames):
                warn(
                    f"sample_mask and segments leave such short stretches that frames have only "
                    f"{length} samples, too few for echoes. Keep longer stretches, or set "
                    "frame_length if the filters are that short.",
                    DataWarning,
                )
            length = max(length, 2 * (hop or 0))
        stft = STFT(length, hop, self._window)
        if length > _MOST_OVERLAP * stft.hop_length:
            raise ValueError(
                f"hop_length={hop} is too short for frames of {length} samples: at most "
                f"{_MOST_OVERLAP} may overlap. A quarter of a frame is usual."
            )
        if self._min_frames:
            recording.frame_starts(stft)  # refuses frames that do not fit
        return stft

    def _order(self, filters: Filters, recording: Recording, ratios: np.ndarray) -> np.ndarray:
        """Return the solver's rows in the order of the components."""
        return np.arange(len(ratios)) if filters.is_ordered else np.argsort(-ratios, kind="stable")

    def _store(self, filters: Filters, recording: Recording, dtype: str) -> np.ndarray:
        """Set the fitted attributes. Return the solver's rows in the order of the components."""
        stft = filters.stft
        unmixing, covariance = filters.unmixing.astype(complex), recording.covariance(stft)
        mixing = filters.mixing
        if mixing is None:
            mixing = least_squares_mixing(unmixing, covariance)
        expansion = recording.expansion
        unmixing, mixing = project_back(unmixing, expansion @ mixing, recording.reference)

        powers = output_powers(unmixing, covariance) * np.vecdot(mixing.mT, mixing.mT).real
        total = np.vdot(expansion, expansion @ covariance.sum(axis=0)).real
        ratios = powers.sum(axis=0) / max(total, 1e-300)
        order = self._order(filters, recording, ratios)

        complex_dtype = np.result_type(dtype, np.complex64)
        self.components_ = recording.widen(unmixing)[:, order].astype(complex_dtype, order="C")
        self.mixing_ = mixing[..., order].astype(complex_dtype, order="C")
        self.explained_variance_ratio_ = ratios[order].astype(dtype)
        self.n_components_ = len(order)
        self.frame_length_, self.hop_length_ = stft.frame_length, stft.hop_length
        self.window_ = stft.window
        self.reference_mic_, self.channels_ = recording.reference, recording.channels
        for name, values in (filters.per_row or {}).items():
            setattr(self, name, values[order])
        return order
