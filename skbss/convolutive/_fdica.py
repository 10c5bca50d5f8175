"""FDICA: ICA in each frequency bin, and then an alignment of the bins."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar

from .._core.parameters import Rule, one_of
from .._engines.convolutive.alignment import ALIGNMENTS
from .._engines.convolutive.independent_bins import aligned
from .._engines.convolutive.recording import Recording
from .._engines.convolutive.source_weights import per_bin
from ._base import Filters
from ._docs import fill_docstring
from ._per_bin import PerBinBSS


@fill_docstring
class FDICA(PerBinBSS):
    """Frequency-domain ICA, which separates each bin alone and then aligns their orders.

    Each bin gets complex ICA with a Laplace model [1]_, in its leading principal subspace. The
    sources must vary in level, as speech and music do: within a bin, a steady source is Gaussian.
    Frames last about half a second, and `X` may have up to 16 microphones.

    Parameters
    ----------
    %(n_components)s
    alignment : {"envelope", "continuity", "direction"}, default="envelope"
        How the bins are put in one order. "envelope" correlates the outputs' shares of the power
        over time [2]_, and is the most reliable in a room. "continuity" follows the mixing vectors
        up in frequency, and needs smooth responses: few echoes. "direction" fits each source's
        delays between the microphones, which needs no geometry, and leaves to the envelopes those
        bins whose phases are unclear [3]_.
    %(update)s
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
    RoomBSS : Refines this result, and chooses the frame.

    Notes
    -----
    The optimiser is the auxiliary-function method, not the natural gradient of [1]_. The envelope
    rule adds a stage to those of [2]_: whole bands are joined in order of confidence, by the
    highest correlations of their levels within the frames.

    References
    ----------
    .. [1] P. Smaragdis, "Blind separation of convolved mixtures in the frequency domain",
       Neurocomputing 22, 1998.
    .. [2] H. Sawada, S. Araki and S. Makino, "Measuring dependence of bin-wise separated signals
       for permutation alignment in frequency-domain BSS", ISCAS, 2007.
    .. [3] H. Sawada, R. Mukai, S. Araki and S. Makino, "A robust and precise method for solving
       the permutation problem of frequency-domain blind source separation", IEEE Trans. Speech and
       Audio Processing 12(5), 2004.

    Examples
    --------
    >>> from skbss import FDICA
    >>> from skbss.datasets import load_speech, make_room_mixture
    >>> from skbss.metrics import si_sdr
    >>> X, images = make_room_mixture(load_speech().data[:, :2])
    >>> talkers = FDICA().fit_transform(X)
    >>> print(si_sdr(images[..., 0], talkers).min() > 12)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {**PerBinBSS._rules, "alignment": one_of(*ALIGNMENTS)}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alignment: str = "envelope",
        update: str = "ip2",
        frame_length: int | None = None,
        hop_length: int | None = None,
        sfreq: float | None = None,
        reference_mic: int = 0,
        max_iter: int = 200,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.alignment = alignment
        self.update = update
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.sfreq = sfreq
        self.reference_mic = reference_mic
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, recording: Recording, n_sources: int) -> Filters:
        stft, bins, last = self._begin(recording, n_sources, n_sources)
        start = bins.identity() if last is None else last
        rows = self._iterate(partial(per_bin, bins), start)
        return self._finish(aligned(bins, rows, self.alignment), bins, stft)
