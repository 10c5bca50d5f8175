"""The generalised sidelobe canceller."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._core.parameters import BOOLEAN, SHARE, Rule
from .._engines.convolutive.beams import adapt, minimum_variance
from .._engines.convolutive.geometry import SPEED_OF_SOUND
from .._engines.convolutive.recording import Recording
from ._base import Filters
from ._docs import fill_docstring
from ._steered import SteeredBSS


@fill_docstring
class GSC(SteeredBSS):
    """A fixed beam, less what the signals that block its direction can predict of it.

    This is Griffiths and Jim's form of :class:`LCMV` [1]_, in which the constraints hold whatever
    the canceller does. In batch the two give the same filters. The adaptive form goes through the
    frames in order and ends with the filters for the last of them. Both can cancel a target that
    is active and does not arrive as the given plane wave, and warn of it.

    Parameters
    ----------
    %(geometry)s
    %(constraints)s
    adaptive : bool, default=False
        Whether to learn by normalised least mean squares, one frame at a time.
    learning_rate : float, default=0.05
        The adaptive step, between 0 and 1. The filters remember a few times its inverse in frames.
    warm_start : bool, default=False
        Whether the adaptive form goes on from the last fit. To follow moving interference, call
        `fit_transform` on one piece of the recording after another.
    %(beam_frames)s
    %(reference_mic)s
    %(speed_of_sound)s

    Attributes
    ----------
    %(attributes)s

    See Also
    --------
    GeometricBSS : Does not cancel a target that is active during the fit.

    Notes
    -----
    `transform` applies the final filters to all of its input. The adaptive rule leaks, so that it
    tends to the loaded batch solution, and takes smaller steps while the output is loud.

    References
    ----------
    .. [1] L. J. Griffiths and C. W. Jim, "An alternative approach to linearly constrained adaptive
       beamforming", IEEE Trans. Antennas and Propagation 30(1), 1982.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import GSC
    >>> from skbss.datasets import load_speech, make_room_mixture
    >>> scene = {"mic_positions": np.arange(6) * 0.08, "directions": [50, 110], "sfreq": 16000}
    >>> voices = load_speech().data[:, :2]
    >>> X, images = make_room_mixture(voices, distance=20, reverberation_time=0, **scene)
    >>> errors = GSC(**scene, adaptive=True).fit_transform(X) - images[..., 0]
    >>> print(10 * np.log10(images[..., 0].var() / errors.var()) > 7)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"adaptive": BOOLEAN, "learning_rate": SHARE}

    def __init__(
        self,
        mic_positions: ArrayLike,
        directions: ArrayLike,
        sfreq: float,
        *,
        nulls: bool = False,
        derivative: bool = False,
        loading: float = 0.03,
        adaptive: bool = False,
        learning_rate: float = 0.05,
        warm_start: bool = False,
        frame_length: int | None = None,
        hop_length: int | None = None,
        reference_mic: int = 0,
        speed_of_sound: float = SPEED_OF_SOUND,
    ) -> None:
        self.mic_positions = mic_positions
        self.directions = directions
        self.sfreq = sfreq
        self.nulls = nulls
        self.derivative = derivative
        self.loading = loading
        self.adaptive = adaptive
        self.learning_rate = learning_rate
        self.warm_start = warm_start
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.reference_mic = reference_mic
        self.speed_of_sound = speed_of_sound

    def _solve(self, recording: Recording, n_sources: int) -> Filters:
        resumes = self.adaptive and self._starts_warm() and self.n_components_ == n_sources
        stft = self._stft if resumes else self._choose_frames(recording)
        steering, covariance = self._steering(recording, stft), recording.covariance(stft)
        beams = self._beams(recording, steering, self.nulls, self.derivative)
        if self.adaptive:
            start = self._last_weights(recording, steering) if resumes else np.zeros_like(steering)
            weights = adapt(recording, stft, beams, start, self.learning_rate, self.loading)
        else:
            weights = minimum_variance(beams, covariance, self.loading)
        self._warn_of_cancelling(weights, recording, stft)
        return self._as_filters(weights, stft, steering)

    def _last_weights(self, recording: Recording, steering: np.ndarray) -> np.ndarray:
        # The stored rows give the sources at the reference microphone, not at the centroid.
        turns = np.sign(recording.expansion[recording.reference] @ steering)[:, None]
        return self.components_[..., recording.channels].conj().mT * turns
