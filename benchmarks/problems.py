"""The problems that the benchmarks and the real-data tests run on.

Recordings come from the folder that SKBSS_DATA names: WAVs of single sources in ``speech/``,
``music/`` and ``percussion/``; in ``biomedical/`` an ``eeg_*.npz`` with ``data``, ``sfreq`` and
``ch_names``; and in ``rooms/`` files with ``rir`` (taps, microphones, seats) at 16 kHz,
``mic_positions`` and ``source_azimuth_deg``.
"""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import signal
from scipy.io import wavfile

SOUNDS = ("speech", "music", "percussion")


class Problem(NamedTuple):
    """Mixed signals, with the truth where it is known."""

    X: np.ndarray
    sources: np.ndarray | None = None
    mixing: np.ndarray | None = None


class Room(NamedTuple):
    """What the microphones heard, and each talker as heard at the first of them."""

    X: np.ndarray
    sources: np.ndarray
    mic_positions: np.ndarray  # metres
    azimuths: np.ndarray  # degrees


class MissingRecordings(Exception):
    """SKBSS_DATA does not lead to the recordings."""


def recordings(pattern):
    folder = os.environ.get("SKBSS_DATA")
    paths = sorted(Path(folder).glob(pattern)) if folder else []
    if not paths:
        raise MissingRecordings(f"set SKBSS_DATA to a folder that holds {pattern}")
    return paths


def _noisy(X, snr_db, rng):
    if snr_db is None:
        return X
    return X + 10 ** (-snr_db / 20) * X.std() * rng.standard_normal(X.shape)


def _mix(sources, rng, snr_db=None, mixing=None):
    sources = sources - sources.mean(axis=0)
    sources /= sources.std(axis=0)
    if mixing is None:
        mixing = rng.standard_normal((sources.shape[1],) * 2)
    return Problem(_noisy(sources @ mixing.T, snr_db, rng), sources, mixing)


def laplace(n_sources, n_samples, seed=0):
    rng = np.random.default_rng(seed)
    return _mix(rng.laplace(size=(n_samples, n_sources)), rng)


def read_voice(path, sfreq=8000):
    """Read a WAV file as one channel, by default at the rate of telephone speech."""
    rate, samples = wavfile.read(path)
    return signal.resample_poly(samples.reshape(len(samples), -1).mean(axis=1), sfreq, rate)


def _draw_clips(kind, count, rng):
    paths = recordings(f"{kind}/*.wav")
    return [read_voice(paths[index], 16_000) for index in rng.permutation(len(paths))[:count]]


def speech(n_sources, n_samples=50_000, seed=0, paths=None, snr_db=None):
    """Mix random excerpts of different talkers."""
    rng = np.random.default_rng(seed)
    paths = paths or recordings("speech/*.wav")
    sources = np.empty((n_samples, n_sources))
    for column, talker in enumerate(rng.permutation(len(paths))[:n_sources]):
        voice = read_voice(paths[talker])
        sources[:, column] = voice[rng.integers(len(voice) - n_samples + 1) :][:n_samples]
    return _mix(sources, rng, snr_db)


def panned(kind="speech", n_sources=3, seed=0, snr_db=None, span_deg=180):
    """Pan 4.1 s of sources at 16 kHz into stereo. A "combination" has one of each kind."""
    rng = np.random.default_rng(seed)
    draws = dict.fromkeys(SOUNDS, 1) if kind == "combination" else {kind: n_sources}
    clips = [clip for sound, count in draws.items() for clip in _draw_clips(sound, count, rng)]
    sources = np.stack([np.resize(clip, 2**16) for clip in clips], axis=1)
    places = (np.arange(n_sources) + rng.uniform(-0.2, 0.2, n_sources)) / n_sources
    angles = np.radians(span_deg) * places + rng.uniform(0, np.pi)
    return _mix(sources, rng, snr_db, np.stack([np.cos(angles), np.sin(angles)]))


def room(name="lab_dry_7mic", n_mics=2, n_sources=2, seed=0):
    """Seat talkers 60° or more apart in one half of a measured room, at 16 kHz and 40 dB SNR."""
    rng = np.random.default_rng(seed)
    measured = np.load(recordings(f"rooms/{name}.npz")[0])
    azimuths = measured["source_azimuth_deg"]
    for _ in range(10_000):
        seats = rng.permutation(np.flatnonzero(azimuths <= 180))[:n_sources]
        if (np.diff(np.sort(azimuths[seats])) >= 60).all():
            break
    else:
        raise ValueError(f"{name} cannot seat {n_sources} talkers")
    dry = np.stack(_draw_clips("speech", n_sources, rng), axis=1)
    responses = measured["rir"][:, :n_mics, seats].astype(float)
    images = signal.fftconvolve(dry[:, None], responses, axes=0)[: len(dry)]
    images /= images[:, 0].std(axis=0)
    X = _noisy(images.sum(axis=2), 40, rng)
    return Room(X, images[:, 0], measured["mic_positions"][:n_mics], azimuths[seats])


def raw_eeg():
    return np.load(recordings("biomedical/eeg_*.npz")[0])


def eeg():
    """Scalp EEG, high-passed at 1 Hz."""
    recording = raw_eeg()
    sections = signal.butter(4, 1, "highpass", fs=float(recording["sfreq"]), output="sos")
    return Problem(signal.sosfiltfilt(sections, recording["data"], axis=0).copy(order="C"))
