"""What the estimators that know the array's geometry share."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from .._core.base import Ambiguity
from .._core.parameters import BOOLEAN, POSITIVE, Rule
from .._core.validation import warn
from .._core.whitening import Whitening
from .._engines.convolutive import geometry
from .._engines.convolutive.beams import Beam, constrain, is_cancelled
from .._engines.convolutive.recording import Recording
from ..exceptions import DataWarning, IdentifiabilityWarning
from ..transforms._stft import STFT
from ._base import ConvolutiveBSS, Filters

_MOST_ALIKE = 0.95  # cosine between two steering vectors, in the bin where they differ most
_FRAME_PER_DELAY = 16  # by default; under a quarter of that, a delay no longer fits a frame
_RESOLVING = 0.75  # wavelengths across the array
_FAN = np.outer(np.arange(-12, 13, 2), [1, 0])  # degrees by which a direction may be off
_ENOUGH = 16  # such bins, and frames, to judge by
_WIDEST_AUDIO_ARRAY = 4.0  # metres


class SteeredBSS(ConvolutiveBSS):
    """Checks the geometry, and gives `_solve` its steering vectors. One output a direction."""

    mic_positions: Any
    directions: Any
    sfreq: Any
    speed_of_sound: float
    _family_rules: ClassVar[Mapping[str, Rule]] = {
        **ConvolutiveBSS._family_rules,
        "sfreq": POSITIVE,
        "speed_of_sound": POSITIVE,
        "loading": POSITIVE,
        "nulls": BOOLEAN,
        "derivative": BOOLEAN,
    }
    _frame_seconds = 0.064
    _equivariant = False
    _max_components: ClassVar[int | None] = 128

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

    @property
    def _is_invertible(self) -> bool:
        return False  # beams overlap, so their images do not add up to the channels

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
        self._refuse_too_many(len(live))
        if rank in (1, len(live)):  # one source at broadside makes all the channels alike
            return live
        shapes = patterns[live] / sizes[live, None]
        is_copy = [(np.abs(shapes[:i] @ shapes[i]) > 1 - 1e-12).any() for i in range(len(live))]
        return live[~np.array(is_copy)]

    def _scales(self, deviations: np.ndarray) -> np.ndarray:
        """Give the channels one scale, since steering vectors assume equal gains."""
        return np.full(len(deviations), np.sqrt(np.mean(deviations**2)))

    def _wanted_frame_length(self) -> float:
        usual = super()._wanted_frame_length()
        if self.mic_positions is None:
            return usual
        width = np.linalg.norm(np.ptp(geometry.check_positions(self.mic_positions), axis=0))
        return max(usual, _FRAME_PER_DELAY * float(width) / self.speed_of_sound * self.sfreq)

    def _frames_needed(self, n_channels: int) -> int:
        # On a large array, loading makes up for few frames, and nothing for short ones.
        return super()._frames_needed(min(n_channels, 16))

    def _steering(self, recording: Recording, stft: STFT) -> np.ndarray:
        """Return the sources' transfer functions, (n_frequencies, n_channels, n_directions)."""
        positions = self._used_positions(recording)
        advances = geometry.leads(positions, self._angles()) / self.speed_of_sound
        delay = np.ptp(advances, axis=0).max() * self.sfreq
        is_audio = self.speed_of_sound == geometry.SPEED_OF_SOUND and self.sfreq >= 8000
        if is_audio and (width := np.ptp(positions, axis=0).max()) > _WIDEST_AUDIO_ARRAY:
            warn(
                f"The array is {width:g} m wide, so speech hardly reaches it as a plane wave. Is "
                "mic_positions in metres? RoomBSS needs no geometry.",
                DataWarning,
            )
        elif _FRAME_PER_DELAY / 4 * delay > stft.frame_length:
            warn(
                f"Sound takes {delay:.0f} samples to cross the array, too long for frames of "
                f"{stft.frame_length}. Raise frame_length, or pass a longer recording.",
                DataWarning,
            )
        return geometry.steering(advances, stft.frequencies(self.sfreq))

    def _beams(
        self, recording: Recording, steering: np.ndarray, nulls: bool, derivative: bool
    ) -> list[Beam]:
        """Return each output's constraints."""
        n_sources = steering.shape[2]
        if nulls:
            self._refuse_more_sources(recording, n_sources)
        slopes = geometry.lead_slopes(self._used_positions(recording), self._angles())
        zeros, index = np.concatenate([steering, slopes * steering], axis=2), np.arange(n_sources)
        return [
            constrain(
                steering[..., [i]],
                zeros[..., np.append((index != i) & nulls, (index == i) & derivative)],
            )
            for i in index
        ]

    def _as_filters(self, weights: np.ndarray, stft: STFT, steering: np.ndarray) -> Filters:
        """Wrap columns of weights that have unit gain on their steering vectors."""
        return Filters(weights.conj().mT, stft, steering, self._alike(steering), is_ordered=True)

    def _warn_of_cancelling(self, weights: np.ndarray, recording: Recording, stft: STFT) -> None:
        positions, hertz = self._used_positions(recording), stft.frequencies(self.sfreq)
        width = np.linalg.norm(np.ptp(positions, axis=0))
        bins = np.flatnonzero(hertz * width > _RESOLVING * self.speed_of_sound)
        if min(len(bins), len(recording.frame_starts(stft))) < _ENOUGH:
            return
        covariance, lost = recording.covariance(stft)[bins[0] :], []
        for i, angles in enumerate(self._angles()):
            advances = geometry.leads(positions, angles + _FAN) / self.speed_of_sound
            fan = geometry.steering(advances, hertz[bins])
            if is_cancelled(weights[bins, :, i, None], fan, covariance):
                lost.append(i)
        if lost:
            warn(
                f"{type(self).__name__} cancels much of the sound from the directions of "
                f"components {lost}, as it does if a target is active and has echoes, "
                "or if the geometry or the microphones' gains are inexact. Fit it to the target's "
                "pauses with sample_mask, raise loading, or use GeometricBSS.",
                IdentifiabilityWarning,
            )

    def _refuse_more_sources(self, recording: Recording, n_sources: int) -> None:
        if n_sources > recording.n_channels:
            raise ValueError(
                f"{type(self).__name__} needs a microphone for each of the {n_sources} directions, "
                f"and X has {recording.n_channels} that work. FastMNMF can separate more sources."
            )

    def _alike(self, steering: np.ndarray) -> Ambiguity | None:
        """Find the directions that look the same from the array at every frequency."""
        is_alike = (
            np.abs(steering.conj().mT @ steering).min(axis=0) > _MOST_ALIKE * steering.shape[1]
        )
        rows = np.flatnonzero(is_alike.sum(axis=1) > 1)
        reason = (
            "their directions are too close for this array, or mirror each other in it. Check "
            "that they are in degrees, and mic_positions in metres. RoomBSS needs no geometry."
        )
        return Ambiguity(rows, reason) if len(rows) else None

    def _used_positions(self, recording: Recording) -> np.ndarray:
        return self._positions(len(recording.expansion))[recording.channels]
