"""What the estimators that know the array's geometry share."""

from typing import Any, ClassVar

import numpy as np

from .._core.parameters import POSITIVE, TOLERANCE, Rule
from .._core.validation import warn
from .._core.whitening import Whitening
from .._engines.convolutive import geometry
from .._engines.convolutive.recording import Recording
from ..exceptions import DataWarning
from ..transforms._stft import STFT
from ._base import ConvolutiveBSS

STEERED_RULES: dict[str, Rule] = {
    "sfreq": POSITIVE,
    "speed_of_sound": POSITIVE,
    "loading": TOLERANCE,
}
_FRAME_PER_DELAY = 4


class SteeredBSS(ConvolutiveBSS):
    """Checks the geometry, and gives `_solve` its steering vectors. One output a direction."""

    mic_positions: Any
    directions: Any
    sfreq: Any
    speed_of_sound: float
    _rules: ClassVar[dict[str, Rule]] = STEERED_RULES
    _calibrated = True
    _equivariant = False

    def _positions(self, n_channels: int) -> np.ndarray:
        return geometry.check_positions(self.mic_positions, n_channels)

    def _angles(self) -> np.ndarray:
        angles = geometry.check_directions(self.directions)
        if np.ndim(self.mic_positions) == 1 and angles[:, 0].min() < 0:
            raise ValueError(
                "directions has a negative angle, which a line along x cannot tell from the "
                "positive one. Azimuths run from 0 at +x to 180, so pass 90 - angle for an angle "
                "from broadside."
            )
        return angles

    def _count_components(self, rank: int) -> int:
        return len(self._angles())

    def _choose_channels(self, whitening: Whitening) -> np.ndarray:
        """Keep the live microphones, whatever their rank: a tone has rank two on any array."""
        patterns, rank = whitening.inverse, whitening.inverse.shape[1]
        sizes = np.linalg.norm(patterns, axis=1)
        live = np.flatnonzero(sizes)
        if len(live) < 2 or (rank == 1 and self._count_components(rank) > 1):
            super()._choose_channels(whitening)  # refuses a mono recording
        self._positions(len(patterns))
        if rank in (1, len(live)):  # one source at broadside makes all the channels alike
            return live
        shapes = patterns[live] / sizes[live, None]
        is_copy = [(np.abs(shapes[:i] @ shapes[i]) > 1 - 1e-12).any() for i in range(len(live))]
        return live[~np.array(is_copy)]

    def _steering(self, recording: Recording, stft: STFT) -> np.ndarray:
        """Return the sources' transfer functions, (n_frequencies, n_channels, n_directions)."""
        leads = geometry.leads(self._used_positions(recording), self._angles())
        advances = leads / self.speed_of_sound
        delay = np.ptp(advances, axis=0).max() * self.sfreq
        if _FRAME_PER_DELAY * delay > stft.frame_length:
            warn(
                f"Sound takes {delay:.0f} samples to cross the array, too long for frames of "
                f"{stft.frame_length}. Check that mic_positions is in metres, or raise "
                "frame_length.",
                DataWarning,
            )
        return geometry.steering(advances, stft.frequencies(self.sfreq))

    def _used_positions(self, recording: Recording) -> np.ndarray:
        return self._positions(len(recording.expansion))[recording.channels]
