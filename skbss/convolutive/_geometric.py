"""Geometric source separation: cross-power minimisation tied to known directions."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._core.parameters import POSITIVE, Rule, one_of
from .._core.validation import warn
from .._engines.convolutive import cross_power
from .._engines.convolutive.filtering import least_squares_mixing
from .._engines.convolutive.geometry import SPEED_OF_SOUND, best_azimuths, leads
from .._engines.convolutive.recording import Recording
from .._engines.convolutive.steered_rows import null_beams, steered_rows
from ..exceptions import IdentifiabilityWarning
from ..transforms._stft import STFT
from ._base import Filters
from ._docs import fill_docstring
from ._parra_spence import CROSS_POWER_RULES
from ._steered import SteeredBSS

_MOST_ERROR = 0.45  # of a direction's unit vector, along the array: about 25 degrees


@fill_docstring
class GeometricBSS(SteeredBSS):
    """Separation of talkers in known directions, all of whom may be active at once.

    It minimises the outputs' cross-powers in every block of time, as :class:`ParraSpence` does,
    but starts from beams on the sources and holds each output to its direction [1]_. So the bins
    need no alignment and the filters may be long. Unlike :class:`LCMV` it does not minimise the
    output power, so an error in a direction does not cancel that talker. It needs a microphone for
    each source, and with one direction it is :class:`DelayAndSum`. It warns if an output's sound
    comes from far off its direction.

    Parameters
    ----------
    %(geometry)s
    constraint : {"hard", "soft", "none"}, default="hard"
        "hard" keeps unit gain in each output's direction. "soft" penalises the distance from unit
        gain there and from zero gain in the other directions. "none" uses the geometry only to
        start: it releases the hard solution, which helps when the directions are rough.
    penalty : float, default=0.1
        The weight of the soft constraint, beside a cross-power cost of unit trace. It is divided
        by the condition number of the steering vectors, which releases it where they are alike.
    loading : float, default=0.1
        The weight of the filters' squared norm, on the same scale and divided by the square of
        that condition number. More keeps the beams nearer to delay-and-sum.
    %(cross_power)s
    frame_length : int, default=None
        The samples in a frame of the STFT. None is 192 ms, and less if `X` or its segments are
        too short.
    hop_length : int, default=None
        The samples between frames. None is a quarter of a frame.
    %(reference_mic)s
    %(speed_of_sound)s
    max_iter : int, default=100
        The most sweeps over the outputs.
    tol : float, default=2e-3
        Stop when a sweep changes the cost by less than this share.
    warm_start : bool, default=False
        Whether `fit` starts from the last fit's beams, if the frames and microphones are the same.
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    beams_ : ndarray of shape (n_frequencies, n_components, n_used)
        The filters before projection back, which meet the constraint. They apply to the channels
        in `channels_`, at unit variance.
    %(iteration_attributes)s

    See Also
    --------
    RoomBSS : Needs no geometry, and is better in reverberant rooms.

    Notes
    -----
    The paper descends the gradient, and is regularised by stopping early. Here each output's
    filter is solved for exactly, in turn, and `loading` regularises. Each is then rescaled to unit
    gain. In bins where the outputs stay coherent they are partly decorrelated before projection
    back.

    References
    ----------
    .. [1] L. Parra and C. Alvino, "Geometric source separation: merging convolutive source
       separation with geometric beamforming", IEEE Trans. Speech and Audio Processing 10(6), 2002.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import GeometricBSS
    >>> from skbss.datasets import load_speech, make_room_mixture
    >>> scene = {"mic_positions": [0, 0.08, 0.16, 0.24], "directions": [50, 110], "sfreq": 16000}
    >>> X, images = make_room_mixture(load_speech().data[:, :2], reverberation_time=0, **scene)
    >>> errors = GeometricBSS(**scene).fit_transform(X) - images[..., 0]
    >>> print(10 * np.log10(images[..., 0].var() / errors.var()) > 15)
    True
    """

    beams_: np.ndarray
    _rules: ClassVar[Mapping[str, Rule]] = {
        **CROSS_POWER_RULES,
        "constraint": one_of("hard", "soft", "none"),
        "penalty": POSITIVE,
    }
    _frame_seconds = 0.192
    _max_components = 32

    def __init__(
        self,
        mic_positions: ArrayLike,
        directions: ArrayLike,
        sfreq: float,
        *,
        constraint: str = "hard",
        penalty: float = 0.1,
        loading: float = 0.1,
        n_blocks: int | None = None,
        normalize: bool = True,
        frame_length: int | None = None,
        hop_length: int | None = None,
        reference_mic: int = 0,
        speed_of_sound: float = SPEED_OF_SOUND,
        max_iter: int = 100,
        tol: float = 2e-3,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.mic_positions = mic_positions
        self.directions = directions
        self.sfreq = sfreq
        self.constraint = constraint
        self.penalty = penalty
        self.loading = loading
        self.n_blocks = n_blocks
        self.normalize = normalize
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.reference_mic = reference_mic
        self.speed_of_sound = speed_of_sound
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    @property
    def _is_invertible(self) -> bool:
        return self.n_components_ == len(self.channels_)

    def _scales(self, deviations: np.ndarray) -> np.ndarray:
        """Even out the microphones' gains: distant talkers are equally loud at all of them."""
        return deviations

    def _solve(self, recording: Recording, n_sources: int) -> Filters:
        self._refuse_more_sources(recording, n_sources)
        stft = self._choose_frames(recording)
        steering, covariance = self._steering(recording, stft), recording.covariance(stft)
        blocks = cross_power.block_covariances(recording, stft, self.n_blocks)
        start = null_beams(steering)
        if self._starts_warm() and self.beams_.shape == start.shape and n_sources > 1:
            start = self.beams_
        found, n_iter = cross_power.Minimum(start, 0, False), 0
        for constraint in ("hard", "none") if self.constraint == "none" else (self.constraint,):
            update = steered_rows(steering, covariance, constraint, self.penalty, self.loading)
            found = cross_power.minimise(
                blocks, found.unmixing, update, self.normalize, self.max_iter - n_iter, self.tol
            )
            n_iter += found.n_iter
        self._store_convergence(n_iter, found.converged, "Raise max_iter, tol or loading.")
        self.beams_ = found.unmixing
        unmixing = cross_power.pulled_apart(found.unmixing, covariance)
        ambiguity = self._alike(steering)
        if ambiguity is None and n_sources > 1:
            self._check_directions(recording, least_squares_mixing(unmixing, covariance), stft)
        return Filters(unmixing, stft, ambiguity=ambiguity, is_ordered=True)

    def _check_directions(self, recording: Recording, mixing: np.ndarray, stft: STFT) -> None:
        """Warn of outputs whose sound comes from somewhere else than they were told."""
        positions, given = self._used_positions(recording), self._angles()
        if not np.ptp(positions[:, :2], axis=0).any():  # an upright line sees no azimuth
            return
        wavenumbers, found = stft.frequencies(self.sfreq) / self.speed_of_sound, given.copy()
        for i, elevation in enumerate(given[:, 1]):
            found[i, :1] = best_azimuths(mixing[..., [i]], positions, wavenumbers, elevation)
        errors = np.linalg.norm(leads(positions, found) - leads(positions, given), axis=0)
        reach = np.linalg.norm(positions - positions.mean(axis=0), 2)
        if len(astray := np.flatnonzero(errors > _MOST_ERROR * reach)):
            warn(
                f"GeometricBSS finds no source at azimuths {given[astray, 0].tolist()}: components "
                f"{astray.tolist()} come from {found[astray, 0].tolist()}. Check that directions "
                "are anticlockwise from +x and mic_positions in metres. RoomBSS needs no geometry.",
                IdentifiabilityWarning,
            )
