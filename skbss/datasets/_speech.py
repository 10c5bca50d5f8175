"""The speech clips that come with the package."""

from importlib.resources import as_file, files

import numpy as np
from sklearn.utils import Bunch

_VOICES = ("en_GB-cori-high", "en_US-john-medium", "en_US-ljspeech-medium")
_FULL_SCALE = 2**15


def load_speech() -> Bunch:
    """Load three clips of synthetic speech, in different voices.

    The clips were made by text-to-speech, and come with the package: nothing is downloaded.

    Returns
    -------
    sklearn.utils.Bunch
        With these attributes:

        data : ndarray of shape (112000, 3)
            One voice per column, as float64 between -1 and 1.
        sfreq : int
            The sampling rate, 16000 Hz.
        voices : list of str
            The name of each column's voice.
        DESCR : str
            How the clips were made, and the credits.

    Examples
    --------
    >>> from skbss.datasets import load_speech
    >>> speech = load_speech()
    >>> speech.data.shape, speech.sfreq
    ((112000, 3), 16000)
    """
    from scipy.io import wavfile  # slow to import

    folder = files("skbss.datasets") / "speech"
    clips = []
    for voice in _VOICES:
        with as_file(folder / f"{voice}.wav") as path:
            sfreq, clip = wavfile.read(path)
        clips.append(clip)
    return Bunch(
        data=np.column_stack(clips) / _FULL_SCALE,
        sfreq=sfreq,
        voices=list(_VOICES),
        DESCR=(folder / "README.txt").read_text(encoding="utf-8"),
    )
