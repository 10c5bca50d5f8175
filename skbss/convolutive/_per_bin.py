"""What the estimators that update rows in each frequency bin have in common."""

from .._core.parameters import COUNT, one_of
from .._engines.convolutive.bins import Separation, WhiteBins
from .._engines.convolutive.independent_bins import steady_sources
from .._engines.convolutive.rows import UPDATES
from ..transforms._stft import STFT
from ._base import ConvolutiveBSS, Filters


class PerBinBSS(ConvolutiveBSS):
    """Long sine-windowed frames, since the share of the echoes that a frame holds bounds the SDR."""

    _frame_seconds = 0.512
    _min_frames = 80
    _window = "sine"
    _max_components = 16
    _exactly_invariant = False
    _rules = {"update": one_of(*UPDATES), "init": one_of("fdica", "identity"), "n_bases": COUNT}

    def _finish(self, found: Separation, bins: WhiteBins, stft: STFT, n_sources: int) -> Filters:
        self._store_convergence(found.n_iter, found.converged, "Raise max_iter or tol.")
        rows = found.unmixing[:, :n_sources]
        return Filters(rows @ bins.whitening, stft, ambiguity=steady_sources(bins, rows))
