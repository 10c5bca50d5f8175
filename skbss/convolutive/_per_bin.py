"""What the estimators that update rows in each frequency bin have in common."""

from collections.abc import Callable, Mapping
from typing import ClassVar

import numpy as np

from .._core.parameters import COUNT, Rule, one_of
from .._engines.convolutive import restart
from .._engines.convolutive.bins import WhiteBins, iterate, white_bins
from .._engines.convolutive.independent_bins import starting_unmixing, steady_sources
from .._engines.convolutive.recording import Recording
from .._engines.convolutive.room import is_usable
from .._engines.convolutive.rows import UPDATES
from ..transforms._stft import STFT
from ._base import ConvolutiveBSS, Filters


class PerBinBSS(ConvolutiveBSS):
    """Long sine-windowed frames, since the echoes that outlast a frame bound the SDR."""

    max_iter: int
    tol: float
    _frame_seconds = 0.512
    _min_frames = 80
    _window = "sine"
    _max_components = 16
    _first_frame_length = 0  # the default one for the recording on which the frame was chosen
    _exactly_invariant = False
    _rules: ClassVar[Mapping[str, Rule]] = {
        "update": one_of(*UPDATES),
        "init": one_of("fdica", "identity"),
        "n_bases": COUNT,
    }

    def _choose_frames(self, recording: Recording) -> STFT:
        recording.skip_pauses()
        stft = super()._choose_frames(recording)
        if self._is_frame_free and 16 < stft.frame_length < self._wanted_frame_length() / 8:
            # So short a recording cannot teach a room's echoes, and gains more from more frames.
            return STFT(stft.frame_length // 2, None, self._window)
        return stft

    def _begin(
        self, recording: Recording, n_sources: int, size: int | None = None
    ) -> tuple[STFT, WhiteBins, np.ndarray | None]:
        """Return the frames, their bins, and the last fit's rows if those are the start."""
        stft = self._choose_frames(recording)
        bins = white_bins(recording, stft, size)
        if self._may_resume(recording, n_sources):
            fresh = starting_unmixing(bins, n_sources)
            if resumed := self._resume(recording, stft, bins, fresh):
                return resumed
        self._note_frame(stft)
        return stft, bins, None

    def _may_resume(self, recording: Recording, n_sources: int) -> bool:
        return (
            self._starts_warm()
            and self.n_components_ == n_sources <= recording.n_channels
            and np.array_equal(self.channels_, recording.channels)
        )

    def _resume(
        self, recording: Recording, stft: STFT, bins: WhiteBins, fresh: np.ndarray
    ) -> tuple[STFT, WhiteBins, np.ndarray] | None:
        """Take up the last fit's frame and rows, unless they disagree with `fresh` ones."""
        filters = restart.for_recording(self.components_[:, : fresh.shape[1]], recording)
        if not restart.still_separates(restart.carried_rows(filters, bins), fresh, bins):
            return None
        fresh = fresh @ bins.whitening
        if not self._keeps_frame(recording, stft):
            self._note_frame(stft)
        elif stft.frame_length != self.frame_length_:
            stft, bins = self._stft, white_bins(recording, self._stft, bins.shape[1])
        rows, fresh = (restart.carried_rows(each, bins) for each in (filters, fresh))
        return stft, bins, restart.mended(rows, fresh, bins)

    def _keeps_frame(self, recording: Recording, default: STFT) -> bool:
        """Say whether the last frame was chosen on about as much sound as there is now."""
        return (
            self._is_frame_free
            and default.frame_length <= self._first_frame_length <= 2 * default.frame_length
            and is_usable(recording, self.frame_length_)
        )

    def _note_frame(self, stft: STFT) -> None:
        self._first_frame_length = stft.frame_length if self._is_frame_free else 0

    @property
    def _is_frame_free(self) -> bool:
        return getattr(self, "frame_length", None) is getattr(self, "hop_length", None) is None

    def _order(self, filters: Filters, recording: Recording, ratios: np.ndarray) -> np.ndarray:
        if not self._starts_warm() or self.n_components_ != len(ratios):
            return super()._order(filters, recording, ratios)
        last = restart.for_recording(self.components_, recording)
        return restart.keeping_places(last, filters.unmixing, recording.covariance(filters.stft))

    def _iterate(self, model: Callable[[np.ndarray], np.ndarray], start: np.ndarray) -> np.ndarray:
        """Sweep over the rows until they settle, given a model's weighted covariances."""
        update = getattr(self, "update", "ip2")
        rows, n_iter, converged = iterate(model, start, update, self.max_iter, self.tol)
        self._store_convergence(n_iter, converged, "Raise max_iter or tol.")
        return rows

    def _finish(self, rows: np.ndarray, bins: WhiteBins, stft: STFT) -> Filters:
        return Filters(rows @ bins.whitening, stft, ambiguity=steady_sources(bins, rows))
