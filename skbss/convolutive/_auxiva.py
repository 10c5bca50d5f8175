"""AuxIVA: independent vector analysis by auxiliary functions."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar

from .._core.parameters import BOOLEAN, Rule, one_of
from .._engines.convolutive.independent_bins import aligned, starting_unmixing
from .._engines.convolutive.recording import Recording
from .._engines.convolutive.source_weights import across_bins
from ._base import Filters
from ._docs import fill_docstring
from ._per_bin import PerBinBSS


@fill_docstring
class AuxIVA(PerBinBSS):
    """Independent vector analysis, in which all frequencies of a source rise and fall together.

    The shared level ties the bins to one order [1]_. With fewer sources than microphones it is
    OverIVA [2]_: the rest is a stationary Gaussian background, and every microphone helps. The
    sources must vary in level. The model is coarse for speech, whose bands do not move in step, and
    coarser for music: it often gains half the decibels of :class:`ILRMA`, or less. Frames last
    about a quarter of a second, and `X` may have up to 16 microphones.

    Parameters
    ----------
    %(n_components)s
    model : {"laplace", "gauss"}, default="gauss"
        A spherical Laplace law for each frame, or a Gaussian with a free variance in each.
    %(update)s
    realign : bool, default=True
        Whether to end with the envelope alignment of :class:`FDICA`, which the paper does not have.
        The model often leaves whole bands swapped.
    %(frames)s
    %(sfreq)s
    %(reference_mic)s
    %(sweeps)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    %(iteration_attributes)s

    See Also
    --------
    ILRMA : A finer model of each source's spectrogram.
    RoomBSS : Shares a level only among neighbouring bins.

    References
    ----------
    .. [1] N. Ono, "Stable and fast update rules for independent vector analysis based on auxiliary
       function technique", WASPAA, 2011.
    .. [2] R. Scheibler and N. Ono, "Independent vector analysis with more microphones than
       sources", WASPAA, 2019.

    Examples
    --------
    >>> from skbss import AuxIVA
    >>> from skbss.datasets import load_speech, make_room_mixture
    >>> from skbss.metrics import si_sdr
    >>> X, images = make_room_mixture(load_speech().data[:, :2])
    >>> talkers = AuxIVA().fit_transform(X)
    >>> print(round(si_sdr(images[..., 0], talkers).mean()), "dB")
    12 dB
    """

    _frame_seconds = 0.256  # its one level for each frame needs to follow the syllables
    _rules: ClassVar[Mapping[str, Rule]] = {
        **PerBinBSS._rules,
        "model": one_of("laplace", "gauss"),
        "realign": BOOLEAN,
    }

    def __init__(
        self,
        n_components: int | None = None,
        *,
        model: str = "gauss",
        update: str = "ip",
        realign: bool = True,
        frame_length: int | None = None,
        hop_length: int | None = None,
        sfreq: float | None = None,
        reference_mic: int = 0,
        max_iter: int = 500,
        tol: float = 1e-5,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.model = model
        self.update = update
        self.realign = realign
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.sfreq = sfreq
        self.reference_mic = reference_mic
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, recording: Recording, n_sources: int) -> Filters:
        stft, bins, last = self._begin(recording, n_sources)
        model = partial(across_bins, bins, self.model)
        start = starting_unmixing(bins, n_sources, "identity") if last is None else last
        rows = self._iterate(model, start)
        return self._finish(aligned(bins, rows) if self.realign else rows, bins, stft)
