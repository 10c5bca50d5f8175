"""The multiple sidelobe canceller."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._core.parameters import NONE, POSITIVE, Rule, either
from .._core.validation import warn
from .._core.whitening import Whitening
from .._engines.convolutive.beams import constrain, minimum_variance
from .._engines.convolutive.filtering import bin_powers
from .._engines.convolutive.geometry import SPEED_OF_SOUND
from .._engines.convolutive.recording import Recording
from ..exceptions import IdentifiabilityWarning
from ._base import ConvolutiveBSS, Filters
from ._docs import fill_docstring
from ._steered import SteeredBSS

_LEAST_GAIN = 0.1  # the target is not restored where the canceller leaves less of it


@fill_docstring
class SidelobeCanceller(SteeredBSS):
    """The reference microphone, less what the other microphones can predict of it.

    It has one output, and cancels whatever the auxiliary microphones hear during the fit [1]_.
    That is right if they hear only interference, as a noise reference does. If they hear the
    target too, fit it to the target's pauses, with ``fit(X, sample_mask=is_pause)``. The target
    then comes out filtered, unless the geometry is given to undo that.

    Parameters
    ----------
    mic_positions : array-like, default=None
        In metres, from any origin: ``x``, ``(x, y)`` or ``(x, y, z)`` for each channel.
    directions : float or array-like of shape (1,) or (1, 2), default=None
        The target's azimuth in degrees, anticlockwise from +x, or its azimuth and elevation. With
        it the output is equalised to unit gain there, and `fit` warns if it cancels the target.
    sfreq : float, default=None
        The sample rate in Hz. `directions` needs it, and otherwise None assumes 16 kHz.
    loading : float, default=1e-4
        White noise of this power, relative to the microphones', is assumed besides.
    %(beam_frames)s
    %(reference_mic)s
    %(speed_of_sound)s

    Attributes
    ----------
    %(attributes)s

    See Also
    --------
    LCMV : Protects the target by a constraint.

    References
    ----------
    .. [1] B. Van Veen and K. Buckley, "Beamforming: a versatile approach to spatial filtering",
       IEEE ASSP Magazine 5(2), 1988.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import SidelobeCanceller
    >>> from skbss.datasets import load_speech
    >>> voice = load_speech().data[:, 0]
    >>> noise = np.random.default_rng(0).normal(scale=voice.std(), size=len(voice))
    >>> X = np.column_stack([voice + np.convolve(noise, [0, 2, -1, 0.5], "same"), noise])
    >>> error = SidelobeCanceller().fit_transform(X)[:, 0] - voice
    >>> print(10 * np.log10(voice.var() / error.var()) > 15)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"sfreq": either(POSITIVE, NONE)}

    def __init__(
        self,
        mic_positions: ArrayLike | None = None,
        directions: ArrayLike | None = None,
        sfreq: float | None = None,
        *,
        loading: float = 1e-4,
        frame_length: int | None = None,
        hop_length: int | None = None,
        reference_mic: int = 0,
        speed_of_sound: float = SPEED_OF_SOUND,
    ) -> None:
        self.mic_positions = mic_positions
        self.directions = directions
        self.sfreq = sfreq
        self.loading = loading
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.reference_mic = reference_mic
        self.speed_of_sound = speed_of_sound

    def _choose_channels(self, whitening: Whitening) -> np.ndarray:
        if self.mic_positions is None and self.directions is None:
            return ConvolutiveBSS._choose_channels(self, whitening)
        if any(each is None for each in (self.mic_positions, self.directions, self.sfreq)):
            raise ValueError(
                "SidelobeCanceller needs all of mic_positions, directions and sfreq to equalise "
                "the target, or neither of the first two."
            )
        if len(self._angles()) > 1:
            raise ValueError(
                "SidelobeCanceller has one output, so directions takes the target's alone. Use "
                "LCMV or GeometricBSS for several."
            )
        return super()._choose_channels(whitening)

    def _count_components(self, rank: int) -> int:
        return 1

    def _scales(self, deviations: np.ndarray) -> np.ndarray:
        """Without a geometry, scale each channel alone: a noise reference may be any sensor."""
        return deviations if self.directions is None else super()._scales(deviations)

    def _solve(self, recording: Recording, n_sources: int) -> Filters:
        stft = self._choose_frames(recording)
        covariance, main = recording.covariance(stft), recording.expansion[recording.reference]
        target = np.tile(main[:, None] / np.abs(main).max(), (len(covariance), 1, 1))
        weights = minimum_variance([constrain(target, target[..., :0])], covariance, self.loading)
        if self.directions is None:
            return self._as_filters(weights, stft, target)
        steering = self._steering(recording, stft)
        gains = weights.conj().mT @ steering
        loudness = np.sqrt(bin_powers(covariance)) + 1e-300
        if np.average(np.abs(gains[:, 0, 0]), weights=loudness) < 2 * _LEAST_GAIN:
            warn(
                "SidelobeCanceller cancels the given direction too: the target was active, or is "
                "too close to the interference. Fit it to the target's pauses with sample_mask, or "
                "use LCMV.",
                IdentifiabilityWarning,
            )
        equalised = weights * gains / np.maximum(np.abs(gains), _LEAST_GAIN) ** 2
        return self._as_filters(equalised, stft, steering)
