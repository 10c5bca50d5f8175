"""Audio players for notebooks and web pages."""

import base64
import html
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ._checks import checked_signals

_PEAK = 0.9 * 32767  # leaves room for the overshoot of the browser's resampling
_LOWEST_RATE, _HIGHEST_RATE = 3000, 384_000  # outside these, a browser shows a dead player
_MOST_VALUES = 2**25  # 90 MB of HTML


@dataclass(frozen=True, repr=False)
class AudioPlayer:
    """Captioned WAV files, which a notebook shows as players."""

    captions: list[str]
    wavs: list[bytes]

    def _repr_html_(self) -> str:
        players = "".join(map(_player, self.captions, self.wavs))
        return f'<div style="display: flex; flex-wrap: wrap; gap: 0.5em 1em">{players}</div>'

    def __repr__(self) -> str:
        return f"<audio players for {self.captions}; display this in a notebook to listen>"


def audio_player(S: ArrayLike, sfreq: float, *, names: Sequence | str | None = None) -> AudioPlayer:
    """Make a player for each signal, to end a notebook cell with.

    Each signal is centred and scaled to just under full scale, so none clips, and their levels do
    not compare. The sound is embedded as 16-bit WAV. In a plain script, nothing is shown.

    Parameters
    ----------
    S : array-like of shape (n_samples, n_signals) or (n_samples,)
        Real sources or channels, of up to 2**25 values in all.
    sfreq : float
        The sampling rate in hertz, from 3000 to 384,000. It is rounded to an integer.
    names : sequence or str, default=None
        The captions, shown as plain text. None takes a DataFrame's column names, or numbers.

    Returns
    -------
    object
        It has ``_repr_html_``, which Jupyter and sphinx-gallery call. Its attribute ``wavs`` holds
        the bytes of each signal's WAV file.

    Examples
    --------
    >>> from skbss.datasets import load_speech
    >>> speech = load_speech()
    >>> audio_player(speech.data[:, 0], speech.sfreq, names="first voice")
    <audio players for ['first voice']; display this in a notebook to listen>
    """
    signals, captions = checked_signals(S, sfreq, [names] if isinstance(names, str) else names)
    if np.iscomplexobj(signals):
        raise ValueError("A complex signal cannot be played. Pass its real part.")
    if sfreq is None or not _LOWEST_RATE <= sfreq <= _HIGHEST_RATE:
        raise ValueError(
            f"Browsers play rates of {_LOWEST_RATE} to {_HIGHEST_RATE} Hz. Got sfreq={sfreq}. "
            "Resample, or pass another sfreq to play at another speed."
        )
    if signals.size > _MOST_VALUES:
        raise ValueError(
            f"S has {signals.size} values, and a page takes at most {_MOST_VALUES}. Pass a slice."
        )
    wavs = [_wav(signal, round(sfreq)) for signal in signals.T]
    return AudioPlayer([str(caption) for caption in captions], wavs)


def _wav(signal: np.ndarray, rate: int) -> bytes:
    from scipy.io import wavfile

    centred = signal.astype(float) - signal[0]  # so that a constant becomes exactly zero
    centred -= centred.mean()
    samples = np.round(centred / (np.abs(centred).max() or 1) * _PEAK).astype(np.int16)
    file = io.BytesIO()
    wavfile.write(file, rate, samples)
    return file.getvalue()


def _player(caption: str, wav: bytes) -> str:
    source = "data:audio/wav;base64," + base64.b64encode(wav).decode("ascii")
    text = html.escape(" ".join(caption.split()))
    # The class keeps MathJax from reading a caption with two $ as a formula.
    return (
        '<figure class="tex2jax_ignore mathjax_ignore" '
        'style="margin: 0; flex: 1 1 14em; max-width: 30em">'
        f'<figcaption>{text}</figcaption><audio controls aria-label="{text}" '
        f'style="width: 100%" src="{source}"></audio></figure>'
    )
