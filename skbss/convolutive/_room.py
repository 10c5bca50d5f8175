"""RoomBSS: the recommended separator for a recording of a room."""

from .._core.validation import warn
from .._engines.convolutive import room
from .._engines.convolutive.recording import Recording
from .._engines.convolutive.room_checks import Judge, fault
from .._engines.convolutive.source_weights import among_partners
from ..exceptions import IdentifiabilityWarning
from ._base import Filters
from ._docs import fill_docstring
from ._per_bin import PerBinBSS


@fill_docstring
class RoomBSS(PerBinBSS):
    """Separate talkers or instruments in a room, with no geometry and nothing to tune.

    It starts from :class:`FDICA`. It then refits the filters to all microphones, with each source a
    Gaussian whose variance is shared by the bands that move together. If the result looks poor, it
    also tries ordering the bins by the sources' delays. Last, it doubles or halves the frame for as
    long as the outputs overlap less in time and frequency, so that the filters are as long as the
    echoes need and the recording can support. Echoes that spare microphones took out of a source
    are put back, since the aim is each source as the reference microphone hears it.

    The result is one fixed linear filter. The sources must stay in place and vary in level, and
    there must be a microphone for each. Give it ten seconds of sound or more: with three to five,
    and with music, it often fails. It warns if the outputs seem to hold parts of one another, or if
    one is a mere remainder; see :ref:`rooms`.

    Parameters
    ----------
    n_components : int, default=None
        The number of sources. Give it if you know it. None gives as many outputs as the rank of the
        data: the sources are counted, and the other outputs hold the noise and echoes left over.
    frame_length : int, default=None
        The samples in a frame of the STFT. None searches for the best, from half a second or what
        `X` has room for.
    hop_length : int, default=None
        The samples between frames. None is a quarter of a frame. Giving it turns the search off.
    sfreq : float, default=None
        The sample rate in Hz, which sets where the search starts and the frames in which the
        outputs are checked. None assumes 16 kHz.
    %(reference_mic)s
    %(sweeps)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    n_sources_ : int
        The number of sources that were separated: `n_components`, or else the count, from 2 to 8.
    %(iteration_attributes)s

    See Also
    --------
    FastMNMF : For more sources than microphones.

    Notes
    -----
    The refit is independent vector analysis on overlapping bands, with the background of [1]_ and
    pairwise updates. Of many microphones, each bin keeps eight principal components, or two for
    each source if that is more.

    References
    ----------
    .. [1] R. Scheibler and N. Ono, "Independent vector analysis with more microphones than
       sources", WASPAA, 2019.

    Examples
    --------
    >>> from skbss import RoomBSS
    >>> from skbss.datasets import load_speech, make_room_mixture
    >>> from skbss.metrics import si_sdr
    >>> X, images = make_room_mixture(load_speech().data[:, :2])
    >>> talkers = RoomBSS(n_components=2, sfreq=16000).fit_transform(X)
    >>> print(si_sdr(images[..., 0], talkers).min() > 18)
    True
    """

    n_sources_: int
    _min_frames = 48
    _max_components = 64

    def __init__(
        self,
        n_components: int | None = None,
        *,
        frame_length: int | None = None,
        hop_length: int | None = None,
        sfreq: float | None = None,
        reference_mic: int = 0,
        max_iter: int = 200,
        tol: float = 3e-4,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.sfreq = sfreq
        self.reference_mic = reference_mic
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, recording: Recording, n_sources: int) -> Filters:
        stft = self._choose_frames(recording)
        longest = stft.frame_length * (2 if self._is_frame_free else 4)  # a given one may be short
        judge = Judge(recording, min(self._wanted_frame_length(), longest) / 8)
        best = room.first_candidate(recording, stft, self.n_components and n_sources, judge)
        searches, resumed = self._is_frame_free, None
        if self._may_resume(recording, n_sources) and self.n_sources_ == best.unmixing.shape[1]:
            keeps_frame = self._keeps_frame(recording, stft)
            if resumed := self._resume(recording, *best):
                best, searches = room.tried(room.Candidate(*resumed)), searches and not keeps_frame
        if not resumed:
            self._note_frame(stft)
        if searches or not resumed:
            best = room.improve(recording, best, judge, reframes=searches)
        self.n_sources_ = best.unmixing.shape[1]
        stft, bins, rows = best
        rows = self._iterate(among_partners(bins, rows), rows)
        filters = self._finish(rows, bins, stft)
        rows = room.heard_rows(bins, rows, recording) @ bins.whitening
        is_checked = filters.ambiguity is None and judge.has_whole_frames
        if is_checked and (cause := fault(judge.powers(rows, stft), recording.n_channels)):
            warn(f"RoomBSS has probably failed: {cause}", IdentifiabilityWarning)
        if self.n_sources_ == recording.n_channels:
            return filters
        if self.n_components is None:
            rows = room.with_remainder(rows, recording.covariance(stft))
        return filters._replace(unmixing=rows)
