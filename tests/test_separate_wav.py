import os
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import resample_poly

from skbss.datasets import load_speech, make_room_mixture
from skbss.metrics import si_sdr

soundfile = pytest.importorskip("soundfile")
main = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "separate_wav.py"))["main"]

SFREQ = 8000
SPEECH = resample_poly(load_speech().data, 1, 2)[: 4 * SFREQ]
STEREO = SPEECH[:, :2] @ [[0.6, 0.2], [0.3, 0.6]]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_sources(folder):
    signals, rates = zip(*map(soundfile.read, sorted(Path(folder).iterdir())), strict=True)
    return np.column_stack(signals), set(rates)


@pytest.mark.parametrize(
    ("name", "n_mics", "options"), [("talk.flac", 2, ["-n", "2"]), ("talk.aiff", 3, [])]
)
def test_a_room_gives_one_file_for_each_talker(name, n_mics, options, capsys):
    mics = 0.1 * np.arange(n_mics)
    X, images = make_room_mixture(
        SPEECH[:, :2] / 4, sfreq=SFREQ, mic_positions=mics, reverberation_time=0.12
    )
    soundfile.write(name, X, SFREQ)
    main([name, *options])
    sources, rates = read_sources("talk_sources")
    assert (sources.shape, rates) == ((len(X), 2), {SFREQ})
    assert si_sdr(images[..., 0], sources).min() > 10
    assert capsys.readouterr().err == ""


def test_a_loud_panned_mix_gives_more_files_than_channels_and_none_clips(capsys):
    angles = np.radians([10, 45, 80])
    soundfile.write("mix.wav", 5 * SPEECH @ np.c_[np.cos(angles), np.sin(angles)], SFREQ, "FLOAT")
    main(["mix.wav", "--panned", "--out", "new/place"])
    sources, _ = read_sources("new/place/mix_sources")
    assert sources.shape == SPEECH.shape
    assert si_sdr(SPEECH, sources).min() > 5
    assert np.abs(sources).max() == pytest.approx(0.99)
    assert "Turned down" in capsys.readouterr().out


def test_nothing_is_overwritten():
    soundfile.write("mix.wav", STEREO[:SFREQ], SFREQ)
    Path("mix_sources").mkdir()
    mine = [Path("mix_sources/source_1.wav"), Path("mix_sources_2")]
    for path in mine:
        path.write_text("mine")
    main(["mix.wav", "--panned", "-n", "2"])
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert read_sources("mix_sources_3")[0].shape == (SFREQ, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse some of these names")
@pytest.mark.parametrize(
    "name", ["-a b {0} 100%.tar.wav", "録音" * 41 + ".wav", "caf\udce9.wav", "no suffix", "a.raw"]
)
def test_odd_names(name):
    soundfile.write("mix.wav", STEREO[:SFREQ], SFREQ)
    os.rename("mix.wav", name)
    main(["--panned", "-n", "2", "--", name])
    assert len(list(Path().glob("*_sources/source_?.wav"))) == 2


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (SPEECH[:, 0], "it is mono"),
        (SPEECH[:, [0, 0]], "identical"),
        (SPEECH[:, [0, 0]] * [1, -0.5], "identical"),
        (STEREO * [1, 0], "but one are silent"),
        (STEREO * 0, "it is silent"),
        (STEREO[:0], "lasts 0.00 s"),
        (STEREO * [1, np.nan], "damaged"),
        (STEREO, "3 sources in a room need as many microphones"),
    ],
)
def test_unusable_audio_is_explained_and_writes_nothing(X, message):
    soundfile.write("in.wav", X, SFREQ, "FLOAT")
    with pytest.raises(SystemExit, match=f"in.wav: .*{message}"):
        main(["in.wav", "-n", "3"])
    assert os.listdir() == ["in.wav"]


def test_unusable_paths_are_explained():
    with pytest.raises(SystemExit, match=r"absent\.wav: No such file"):
        main(["absent.wav"])
    Path("notes.wav").write_text("not audio")
    with pytest.raises(SystemExit, match=r"notes\.wav: it is not audio"):
        main(["notes.wav"])
    soundfile.write("mix.wav", STEREO, SFREQ)
    with pytest.raises(SystemExit, match=r"Cannot use notes\.wav"):
        main(["mix.wav", "--out", "notes.wav"])


def test_one_source_and_some_noise_is_pointed_out(capsys):
    noise = 1e-3 * np.random.default_rng(0).standard_normal((len(SPEECH), 2))
    soundfile.write("solo.wav", SPEECH[:, [0]] * [0.5, 0.2] + noise, SFREQ)
    main(["solo.wav"])
    messages = capsys.readouterr().err
    assert "nearly identical" in messages
    assert "source_2.wav is faint" in messages
