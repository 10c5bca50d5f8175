"""The linearly constrained minimum-variance beamformer."""

from numpy.typing import ArrayLike

from .._engines.convolutive.beams import minimum_variance
from .._engines.convolutive.geometry import SPEED_OF_SOUND
from .._engines.convolutive.recording import Recording
from ._base import Filters
from ._docs import fill_docstring
from ._steered import SteeredBSS


@fill_docstring
class LCMV(SteeredBSS):
    """Beams of least output power that pass their directions unchanged.

    With no further constraint, the default, this is Capon's MVDR beamformer [1]_. `nulls` and
    `derivative` add Frost's linear constraints [2]_.

    Whatever of the target does not arrive as the given plane wave is taken for interference, and
    used to cancel it: echoes, an error in the direction, unequal microphones. So it is best fitted
    to the target's pauses, with ``fit(X, sample_mask=is_pause)``. It warns if an output has much
    less power than arrives from its direction.

    Parameters
    ----------
    %(geometry)s
    %(constraints)s
    %(beam_frames)s
    %(reference_mic)s
    %(speed_of_sound)s

    Attributes
    ----------
    %(attributes)s

    See Also
    --------
    GSC : The same beams, and their adaptive form.
    GeometricBSS : Does not cancel a target that is active during the fit.

    Notes
    -----
    `mixing_` holds the steering vectors, so the images need not add up to `X`. A large `loading`
    gives the beams that depend on the geometry alone, such as plain null steering.

    References
    ----------
    .. [1] J. Capon, "High-resolution frequency-wavenumber spectrum analysis", Proc. IEEE 57(8),
       1969.
    .. [2] O. L. Frost, "An algorithm for linearly constrained adaptive array processing", Proc.
       IEEE 60(8), 1972.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import LCMV
    >>> from skbss.datasets import load_speech, make_room_mixture
    >>> scene = {"mic_positions": np.arange(6) * 0.08, "directions": [50, 110], "sfreq": 16000}
    >>> voices = load_speech().data[:, :2]
    >>> X, images = make_room_mixture(voices, distance=20, reverberation_time=0, **scene)
    >>> errors = LCMV(**scene, nulls=True).fit_transform(X) - images[..., 0]
    >>> print(10 * np.log10(images[..., 0].var() / errors.var()) > 15)
    True
    """

    def __init__(
        self,
        mic_positions: ArrayLike,
        directions: ArrayLike,
        sfreq: float,
        *,
        nulls: bool = False,
        derivative: bool = False,
        loading: float = 0.03,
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
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.reference_mic = reference_mic
        self.speed_of_sound = speed_of_sound

    def _solve(self, recording: Recording, n_sources: int) -> Filters:
        stft = self._choose_frames(recording)
        steering, covariance = self._steering(recording, stft), recording.covariance(stft)
        beams = self._beams(recording, steering, self.nulls, self.derivative)
        weights = minimum_variance(beams, covariance, self.loading)
        self._warn_of_cancelling(weights, recording, stft)
        return self._as_filters(weights, stft, steering)
