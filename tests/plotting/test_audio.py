import base64
import io
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.io import wavfile

from skbss.plotting import audio_player

TONE = np.sin(2 * np.pi * np.arange(800) / 20)


class Page(HTMLParser):
    """What a browser would find in the players."""

    def __init__(self, player):
        super().__init__()
        self.tags, self.texts, self.labels, self.sounds = set(), [], [], []
        self.feed(player._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "audio":
            wav = base64.b64decode(dict(attrs)["src"].removeprefix("data:audio/wav;base64,"))
            self.sounds.append(wavfile.read(io.BytesIO(wav)))
            self.labels.append(dict(attrs)["aria-label"])

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize(
    "signal", [TONE, 1e-13 * TONE, 1e8 + TONE, 50 * TONE.astype(np.float32), TONE.tolist()]
)
def test_any_level_plays_unclipped_in_16_bits(signal):
    ((rate, samples),) = Page(audio_player(signal, 8000.0)).sounds
    assert (rate, samples.dtype) == (8000, np.int16)
    assert_allclose(samples, 0.9 * 32767 * TONE, atol=0.51)


def test_full_scale_integers_do_not_wrap():
    ((_, samples),) = Page(audio_player(np.int16([-32768, 32767] * 9), 8000)).sounds
    assert samples.tolist() == [-29490, 29490] * 9


def test_each_column_gets_a_player_and_a_dead_one_is_silent():
    X = np.column_stack([TONE, np.full(800, 0.1), -TONE])
    page = Page(audio_player(X, 16_000))
    first, dead, last = (samples for _, samples in page.sounds)
    assert page.texts == ["0", "1", "2"]
    assert not dead.any()
    assert first.tolist() == (-last).tolist()
    assert X[0, 1] == 0.1


def test_captions_stay_text():
    names = ["<b>5% & 007</b>", 'the "left" one', "é $1 or $2"]
    page = Page(audio_player(pd.DataFrame(np.outer(TONE, [1, 2, 3]), columns=names), 8000))
    assert page.texts == page.labels == names
    assert page.tags == {"div", "figure", "figcaption", "audio"}
    assert Page(audio_player(TONE, 8000, names="one voice")).texts == ["one voice"]


@pytest.mark.parametrize(
    ("signal", "sfreq", "cause"),
    [
        (TONE, 160, "rates of 3000"),
        (TONE, None, "sfreq"),
        (TONE, "8000", "sfreq"),
        (TONE * 1j, 8000, "complex"),
        (TONE * np.nan, 8000, "NaN"),
        (np.zeros((2, 8000)), 8000, "transposed"),
        (np.broadcast_to(np.float32(0), (2**24, 3)), 8000, "slice"),
    ],
)
def test_refusals(signal, sfreq, cause):
    with pytest.raises(ValueError, match=cause):
        audio_player(signal, sfreq)
