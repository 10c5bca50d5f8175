"""What the estimators for short filters share: their input, and the check of their model."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar

import numpy as np

from .._core.base import Ambiguity
from .._core.parameters import COUNT, NONE, Rule, either
from .._core.samples import Samples
from .._core.validation import warn
from .._engines.convolutive.filtering import shares_of_power
from .._engines.convolutive.fir import (
    Separation,
    cascade,
    centred,
    filtered,
    frequency_response,
    precision_for,
)
from .._engines.convolutive.frames import silent_stretches
from .._engines.convolutive.leaks import doubtful_outputs
from .._engines.convolutive.prediction import whitening_filter
from .._engines.convolutive.recording import Recording
from .._engines.convolutive.tall_channel import regress_on_outputs
from ..exceptions import IdentifiabilityWarning
from ._base import ConvolutiveBSS, Filters

TWO_BY_TWO = (
    "two non-Gaussian sources, each reaching a channel of its own first, and the other channel "
    "through a weaker filter of at most filter_length taps"
)
_COLLINEAR = 1e-3
_LEFT_OUT = 0.03  # of the weakest component's power
_OTHERS = "RoomBSS can separate sound in a room, and FastMNMF more sources than there are channels."


class TimeDomainBSS(ConvolutiveBSS):
    """A subclass adds parameters, `_separate`, and its `_model` in words.

    The taps that it returns may delay or filter each output: projection back cancels that.
    `components_` is then a frequency response, as in the rest of the family.
    """

    _model: ClassVar[str]
    _deconvolves: ClassVar[bool] = False  # it looks for the sources' independent innovations
    _rules: ClassVar[Mapping[str, Rule]] = {"filter_length": either(COUNT, NONE)}
    _max_components: ClassVar[int | None] = 16

    @abstractmethod
    def _separate(self, sensors: Samples, n_sources: int | None) -> Separation:
        """Separate centred channels of about unit variance. None leaves the count to the data."""

    def _solve(self, recording: Recording, n_sources: int) -> Filters:
        sensors = _without_silence(recording.samples)
        count = None if getattr(self, "n_components", None) is None else n_sources
        found = self._separate(sensors, count)
        is_square = found.taps.shape[1] == recording.n_channels
        dependent, gaussian = doubtful_outputs(sensors, found, self._deconvolves and is_square)
        gaussian = gaussian if found.gaussian is None else found.gaussian
        ambiguity = None
        if len(dependent):
            reason = f"they are still dependent. It needs {self._model}. {_OTHERS}"
            ambiguity = Ambiguity(np.union1d(dependent, gaussian), reason)
        elif len(gaussian):
            reason = (
                "they look Gaussian to it at this number of samples. RoomBSS and ParraSpence can "
                "separate Gaussian sources whose loudness varies."
            )
            ambiguity = Ambiguity(gaussian, reason)
        if hasattr(self, "max_iter"):
            advice = f"Raise max_iter or tol. It needs {self._model}. {_OTHERS}"
            self._store_convergence(found.n_iter, found.converged, advice)
        raw_taps = {"taps_": recording.widen(found.taps).swapaxes(0, 1)}
        if is_square:
            response, stft = frequency_response(found.taps, len(recording.samples))
            return Filters(response, stft, ambiguity=ambiguity, per_row=raw_taps)
        # Of the filters that give the same outputs, the pseudo-inverse amplifies noise least.
        mixing, stft = regress_on_outputs(sensors, found.taps)
        unmixing = np.linalg.pinv(mixing, rcond=_COLLINEAR)
        left_out, weakest = shares_of_power(unmixing, mixing, recording.covariance(stft))
        if ambiguity is None and left_out > _LEFT_OUT * weakest:
            warn(
                f"{type(self).__name__} leaves {left_out:.1%} of the channels' power out of its "
                f"{mixing.shape[2]} component(s), so they may hold noise or other sources. Raise "
                f"n_components if there are more. It needs {self._model}. {_OTHERS}",
                IdentifiabilityWarning,
            )
        return Filters(unmixing, stft, mixing, ambiguity, raw_taps)

    def _checked_length(self, name: str, sensors: Samples, most: int) -> int | None:
        """Return a parameter that counts taps, if the method and the data allow that many."""
        length: int | None = getattr(self, name)
        if length is not None and length > most:
            raise ValueError(
                f"{name}={length} is above the limit of {most} that {type(self).__name__} has for "
                "this many channels. Use RoomBSS for long filters."
            )
        if length is not None and 8 * length > (longest := sensors.run_lengths.max()):
            raise ValueError(
                f"{name}={length} is too long: X needs an unbroken stretch of {8 * length} "
                f"samples, and its longest has {longest}."
            )
        return length


def after_whitening(
    sensors: Samples, n_sources: int | None, tol: float, separate: Callable[[Samples], Separation]
) -> Separation:
    """Whiten in space and time, separate, and return the two filters as one."""
    whitener = whitening_filter(sensors, n_sources, None)
    white = filtered(sensors, whitener, precision_for(tol))
    # The predictor has not seen the first samples of a run, which may be the only loud ones.
    excess = max(float(np.abs(white.values).max()) / np.sqrt(len(white)), 1)
    white.values /= excess
    found = separate(white)
    return found._replace(taps=cascade(found.taps, whitener))


def _without_silence(samples: Samples) -> Samples:
    """Drop digital silence. As a pause that all sources share, it would make them dependent."""
    keep = np.ones(len(samples), bool)
    for start, stop in silent_stretches(samples):
        keep[start:stop] = False
    if 2 * samples.n_channels <= np.count_nonzero(keep) < len(keep):
        samples = samples.only(np.flatnonzero(keep))
    return centred(samples)
