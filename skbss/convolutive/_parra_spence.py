"""Parra and Spence's separation of non-stationary sources."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from scipy import fft

from .._core.base import Ambiguity
from .._core.parameters import BOOLEAN, COUNT, NONE, Rule, either
from .._core.validation import warn
from .._engines.convolutive import cross_power
from .._engines.convolutive.direct_paths import N_FRAMES, direct_paths
from .._engines.convolutive.filtering import least_squares_mixing, shares_of_power
from .._engines.convolutive.geometry import steering
from .._engines.convolutive.limited_rows import limited_rows, seat_sources
from .._engines.convolutive.recording import Recording
from ..exceptions import IdentifiabilityWarning
from ._base import ConvolutiveBSS, Filters
from ._docs import fill_docstring

CROSS_POWER_RULES: Mapping[str, Rule] = {
    "n_blocks": either(
        Rule("an integer from 2 to 256", lambda value: COUNT.accepts(value) and 2 <= value <= 256),
        NONE,
    ),
    "normalize": BOOLEAN,
}
_USUAL_TAPS, _MAX_TAPS = 1024, 4096  # of all the filters that feed one output
_MOST_LEFT_OUT = 0.09
_MOST_DRIFT = 2  # samples


@fill_docstring
class ParraSpence(ConvolutiveBSS):
    """Separation by short filters that decorrelate the outputs in every block of time.

    It minimises the squared cross-power spectra of the outputs, summed over frequencies and
    blocks [1]_. Each output is one microphone plus causal filters of the others. Those filters
    are much shorter than a frame, which ties the bins together and is the only defence against
    their permutation. The sources may be Gaussian, but their levels must vary, and not together.

    It needs little reverberation: in an ordinary room it gains only a few dB, and warns.
    Three or more sources need spare microphones, or each a microphone close to it.

    Parameters
    ----------
    %(n_components)s
    filter_length : int, default=None
        The taps of each filter, at most half a frame. None is a quarter of a frame, and at most
        1024 for all the filters of one output.
    %(cross_power)s
    frame_length : int, default=None
        The samples in a frame of the STFT. None is 128 ms or four times `filter_length`, and
        less if `X` or its segments are too short.
    hop_length : int, default=None
        The samples between frames. None is a quarter of a frame.
    %(sfreq)s
    %(reference_mic)s
    max_iter : int, default=100
        The most sweeps over the outputs.
    tol : float, default=2e-3
        Stop when a sweep changes the cost by less than this share.
    warm_start : bool, default=False
        Whether `fit` starts from the last fit, if each source still has the same microphone and
        nearly the same delays. Each component then keeps its place.
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    taps_ : ndarray of shape (n_components, filter_length, n_used)
        The filters before projection back. They apply to the channels in `channels_`, at unit
        variance and delayed by `delays_`.
    delays_ : ndarray of shape (n_used,)
        In samples.
    own_mics_ : ndarray of shape (n_components,)
        Which of those channels each output passes unfiltered.
    %(iteration_attributes)s

    See Also
    --------
    GeometricBSS : The same cost, with known directions in place of short filters.
    RoomBSS : Better in most rooms.

    Notes
    -----
    The paper descends the projected gradient. Here each output's filters are solved for exactly,
    in turn. The channels are first delayed so that each source reaches its own microphone first,
    as causal filters require, by a blind estimate of the direct paths. No noise power is
    subtracted. In bins where the outputs stay coherent they are partly decorrelated before
    projection back.

    References
    ----------
    .. [1] L. Parra and C. Spence, "Convolutive blind separation of non-stationary sources", IEEE
       Trans. Speech and Audio Processing 8(3), 2000.

    Examples
    --------
    >>> from skbss import ParraSpence
    >>> from skbss.datasets import load_speech, make_room_mixture
    >>> from skbss.metrics import si_sdr
    >>> voices = load_speech().data[:, :2]
    >>> X, images = make_room_mixture(voices, mic_positions=[0, 0.3], reverberation_time=0)
    >>> print(si_sdr(images[..., 0], ParraSpence().fit_transform(X)).min() > 15)
    True
    """

    taps_: np.ndarray
    own_mics_: np.ndarray
    delays_: np.ndarray
    _rules: ClassVar[Mapping[str, Rule]] = {
        **CROSS_POWER_RULES,
        "filter_length": either(COUNT, NONE),
    }
    _max_components = 16
    _frame_seconds = 0.128
    _exactly_invariant = False  # the direct paths come from a sample of the frames

    def __init__(
        self,
        n_components: int | None = None,
        *,
        filter_length: int | None = None,
        n_blocks: int | None = None,
        normalize: bool = True,
        frame_length: int | None = None,
        hop_length: int | None = None,
        sfreq: float | None = None,
        reference_mic: int = 0,
        max_iter: int = 100,
        tol: float = 2e-3,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.filter_length = filter_length
        self.n_blocks = n_blocks
        self.normalize = normalize
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.sfreq = sfreq
        self.reference_mic = reference_mic
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _wanted_frame_length(self) -> float:
        return max(super()._wanted_frame_length(), 4 * (self.filter_length or 0))

    def _solve(self, recording: Recording, n_sources: int) -> Filters:
        if n_sources == 1:
            warn(
                "ParraSpence separates nothing with n_components=1, since one output has no "
                "cross-power. Ask for all the sources, or use AuxIVA to extract one.",
                IdentifiabilityWarning,
            )
        stft = self._choose_frames(recording)
        length, covariance = stft.frame_length, recording.covariance(stft)
        n_taps = self._count_taps(length, recording.n_channels)
        paths = direct_paths(recording.spectra(stft, "float32", N_FRAMES), length, n_sources)
        own, delays = seat_sources(*paths)
        start = np.eye(recording.n_channels)[own, None]
        if resumes := self._has_same_seats(own, delays):
            own, start = self.own_mics_, self.taps_[:, :n_taps]
        else:
            self.delays_ = delays
        shifts = steering(-self.delays_[:, None], stft.frequencies())

        blocks = cross_power.block_covariances(recording, stft, self.n_blocks)
        found = cross_power.minimise(
            blocks * (shifts * shifts.conj().mT)[:, None],
            fft.rfft(start.swapaxes(0, 1), length, axis=0),
            limited_rows(own, length, n_taps),
            self.normalize,
            self.max_iter,
            self.tol,
        )
        advice = "Raise max_iter or tol, or set n_components to the number of sources."
        self._store_convergence(found.n_iter, found.converged, advice)

        unmixing = found.unmixing * shifts.mT
        unresolved = cross_power.unresolved_rows(blocks, unmixing, covariance)
        reason = (
            "their levels do not vary apart, or its filters do not fit the room. RoomBSS can "
            "separate with longer echoes, and SquaredCumulantBSS steady non-Gaussian sources."
        )
        taps = fft.irfft(found.unmixing, length, axis=0)[:n_taps].swapaxes(0, 1)
        ambiguity = Ambiguity(unresolved, reason) if len(unresolved) else None
        unmixing = cross_power.pulled_apart(unmixing, covariance)
        if ambiguity is None and 1 < n_sources < recording.n_channels:
            _warn_of_echoes(unmixing, covariance)
        per_row = {"taps_": taps, "own_mics_": own}
        return Filters(unmixing, stft, ambiguity=ambiguity, per_row=per_row, is_ordered=resumes)

    def _has_same_seats(self, own: np.ndarray, delays: np.ndarray) -> bool:
        """Say whether a warm start finds the sources where the last fit left them."""
        return (
            self._starts_warm()
            and (sorted(own), len(delays)) == (sorted(self.own_mics_), len(self.delays_))
            and bool(np.ptp(delays - self.delays_) <= _MOST_DRIFT)
        )

    def _count_taps(self, frame_length: int, n_channels: int) -> int:
        if self.filter_length is None:
            return max(min(frame_length // 4, _USUAL_TAPS // (n_channels - 1)), 1)
        most = min(max(frame_length // 2, 1), _MAX_TAPS // (n_channels - 1))
        if self.filter_length > most:
            raise ValueError(
                f"filter_length={self.filter_length} is above the {most} that ParraSpence allows "
                f"with {n_channels} microphones and frames of {frame_length} samples: half a "
                f"frame, and {_MAX_TAPS} taps an output. Use RoomBSS for long filters."
            )
        return self.filter_length


def _warn_of_echoes(unmixing: np.ndarray, covariance: np.ndarray) -> None:
    """Spare microphones can decorrelate the outputs by cancelling sound that they cannot place."""
    left_out, _ = shares_of_power(unmixing, least_squares_mixing(unmixing, covariance), covariance)
    if left_out > _MOST_LEFT_OUT:
        warn(
            f"ParraSpence leaves {left_out:.0%} of the channels' power out of its components, as "
            "echoes too long for its filters, noise or further sources. It may gain only a few "
            "dB. RoomBSS can separate with longer echoes.",
            IdentifiabilityWarning,
        )
