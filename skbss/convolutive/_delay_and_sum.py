"""The delay-and-sum beamformer."""

from numpy.typing import ArrayLike

from .._engines.convolutive.geometry import SPEED_OF_SOUND
from .._engines.convolutive.recording import Recording
from ._base import Filters
from ._docs import fill_docstring
from ._steered import SteeredBSS


@fill_docstring
class DelayAndSum(SteeredBSS):
    """Beams that line the microphones up on each direction and average them.

    The filters depend on the geometry alone [1]_. They pass a plane wave from their direction
    unchanged and divide the power of independent noise by the number of microphones. Other talkers
    are only weakened, and hardly at all at wavelengths longer than the array.

    Parameters
    ----------
    %(geometry)s
    %(beam_frames)s
    %(reference_mic)s
    %(speed_of_sound)s

    Attributes
    ----------
    %(attributes)s

    See Also
    --------
    LCMV : Adapts to the interference.
    GeometricBSS : Separates talkers who are all active.

    Notes
    -----
    `mixing_` holds the steering vectors. The beams overlap, so the images do not add up to `X`.

    References
    ----------
    .. [1] B. Van Veen and K. Buckley, "Beamforming: a versatile approach to spatial filtering",
       IEEE ASSP Magazine 5(2), 1988.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import DelayAndSum
    >>> from skbss.datasets import load_speech, make_room_mixture
    >>> scene = {"mic_positions": np.arange(6) * 0.08, "directions": [50, 110], "sfreq": 16000}
    >>> voices = load_speech().data[:, :2]
    >>> X, images = make_room_mixture(voices, distance=20, reverberation_time=0, **scene)
    >>> errors = DelayAndSum(**scene).fit_transform(X) - images[..., 0]
    >>> print(10 * np.log10(images[..., 0].var() / errors.var()) > 2)
    True
    """

    _min_frames = 0

    def __init__(
        self,
        mic_positions: ArrayLike,
        directions: ArrayLike,
        sfreq: float,
        *,
        frame_length: int | None = None,
        hop_length: int | None = None,
        reference_mic: int = 0,
        speed_of_sound: float = SPEED_OF_SOUND,
    ) -> None:
        self.mic_positions = mic_positions
        self.directions = directions
        self.sfreq = sfreq
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.reference_mic = reference_mic
        self.speed_of_sound = speed_of_sound

    def _solve(self, recording: Recording, n_sources: int) -> Filters:
        stft = self._choose_frames(recording)
        steering = self._steering(recording, stft)
        return self._as_filters(steering / recording.n_channels, stft, steering)
