"""What the estimators that update rows in each frequency bin have in common."""

from collections.abc import Mapping
from typing import ClassVar

from .._core.parameters import COUNT, Rule, one_of
from .._engines.convolutive.bins import Separation, WhiteBins
from .._engines.convolutive.independent_bins import steady_sources
from .._engines.convolutive.recording import Recording
from .._engines.convolutive.rows import UPDATES
from ..transforms._stft import STFT
from ._base import ConvolutiveBSS, Filters


class PerBinBSS(ConvolutiveBSS):
    """Long sine-windowed frames, since the echoes that outlast a frame bound the SDR."""

    _frame_seconds = 0.512
    _min_frames = 80
    _window = "sine"
    _max_components = 16
    _exactly_invariant = False
    _rules: ClassVar[Mapping[str, Rule]] = {
        "update": one_of(*UPDATES),
        "init": one_of("fdica", "identity"),
        "n_bases": COUNT,
    }

    def _choose_frames(self, recording: Recording) -> STFT:
        stft = super()._choose_frames(recording)
        is_free = getattr(self, "frame_length", None) is getattr(self, "hop_length", None) is None
        if is_free and 16 < stft.frame_length < self._wanted_frame_length() / 8:
            # So short a recording cannot teach a room's echoes, and gains more from more frames.
            return STFT(stft.frame_length // 2, None, self._window)
        return stft

    def _finish(self, found: Separation, bins: WhiteBins, stft: STFT) -> Filters:
        self._store_convergence(found.n_iter, found.converged, "Raise max_iter or tol.")
        rows = found.unmixing
        return Filters(rows @ bins.whitening, stft, ambiguity=steady_sources(bins, rows))
