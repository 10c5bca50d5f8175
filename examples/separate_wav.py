"""
Separate your own recording
===========================

Write one WAV file for each source of a recording, in any format that soundfile reads::

    python separate_wav.py meeting.flac --sources 2    # microphones in a room
    python separate_wav.py song.ogg --panned           # a studio mix

The files go to a new folder, so nothing is overwritten. They keep the recording's sample rate and
the sources' levels, all turned down together if one would clip.
"""

import argparse
import itertools
import os
import sys
import warnings
from pathlib import Path

import numpy as np

from skbss import LocalGaussianBSS, RoomBSS

try:
    import soundfile
except ModuleNotFoundError:
    sys.exit("This script needs soundfile. Install it with: pip install soundfile")

PEAK = 0.99
FAINT = 0.1  # 20 dB below the loudest source
IDENTICAL, NEARLY_IDENTICAL = 1 - 1e-6, 0.995  # correlations; lossy formats blur a mono signal
SHORTEST_SECONDS = 0.5
LONGEST_STEM = 50  # characters of up to 4 bytes, where a name may have 255 bytes


class UnusableRecording(Exception):
    pass


def warn(message):
    print(f"Warning: {message}", file=sys.stderr)


def read(path):
    # Python opens the file, because libsndfile cannot encode every name.
    with open(path, "rb") as file:
        try:
            return soundfile.read(file.fileno(), always_2d=True, closefd=False)
        except soundfile.LibsndfileError as error:
            raise UnusableRecording(
                f"it is not audio that soundfile can read ({error.error_string.rstrip('.')}). "
                "Convert it to WAV or FLAC."
            ) from None


def check(X, sfreq, n_sources, panned):
    if len(X) < SHORTEST_SECONDS * sfreq:
        raise UnusableRecording(f"it lasts {len(X) / sfreq:.2f} s. Separation needs a few seconds.")
    if not np.isfinite(X).all():
        raise UnusableRecording("it is damaged: some samples are NaN or infinite.")
    live = X[:, np.ptp(X, axis=0) > 0]
    n_live, needed = live.shape[1], "Separation needs two or more channels that differ."
    if n_live == 0:
        raise UnusableRecording("it is silent.")
    if X.shape[1] == 1:
        raise UnusableRecording(f"it is mono. {needed}")
    if n_live == 1:
        raise UnusableRecording(f"all its channels but one are silent. {needed}")
    likeness = np.abs(np.corrcoef(live.T)).min()
    if likeness > IDENTICAL:
        raise UnusableRecording(f"its channels are identical but for their level. {needed}")
    if not panned and (n_sources or 0) > n_live:
        raise UnusableRecording(
            f"{n_sources} sources in a room need as many microphones, and it has {n_live}. "
            "If it is a studio mix, add --panned."
        )
    if likeness > NEARLY_IDENTICAL:
        warn("the channels are nearly identical. If it is really mono, the files mean nothing.")


def separate(X, sfreq, n_sources, panned):
    """Return the sources at the level that they have in the recording."""
    if panned:
        model = LocalGaussianBSS(n_components=n_sources)
        return model.fit_transform(X) * np.linalg.norm(model.mixing_, axis=0)
    model = RoomBSS(n_components=n_sources, sfreq=sfreq).fit(X)
    if model.n_sources_ < model.n_components_:  # the other outputs would be noise and echoes
        model.set_params(n_components=model.n_sources_).fit(X)
    return model.transform(X)


def new_folder(parent, name):
    for number in itertools.count(1):
        folder = parent / (name if number == 1 else f"{name}_{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder


def write(sources, sfreq, folder):
    gain = PEAK / max(np.abs(sources).max(), PEAK)
    if gain < 1:
        print(f"Turned down by {-20 * np.log10(gain):.1f} dB, so that nothing clips.")
    for number, source in enumerate(sources.T, start=1):
        path = folder / f"source_{number}.wav"
        with open(path, "xb") as file:
            soundfile.write(
                file.fileno(), gain * source, sfreq, "FLOAT", format="WAV", closefd=False
            )
        print(printable(path))
        if source.std() < FAINT * sources.std(axis=0).max():
            warn(f"{path.name} is faint, and may be only noise.")


def printable(path):
    encoding = sys.stdout.encoding or "ascii"
    return str(path).encode(encoding, "backslashreplace").decode(encoding)


def main(argv=None):
    parser = argparse.ArgumentParser(description="Write one WAV file for each source.")
    parser.add_argument("recording", type=Path, help="an audio file of two or more channels")
    parser.add_argument("-n", "--sources", type=int, help="how many there are (default: count)")
    parser.add_argument("--panned", action="store_true", help="it is a studio mix, not a room")
    parser.add_argument(
        "-o", "--out", type=Path, default=Path(), help="where to make the folder (default: here)"
    )
    arguments = parser.parse_args(argv)
    if arguments.sources is not None and arguments.sources < 2:
        parser.error("--sources must be 2 or more")

    path, out = arguments.recording, arguments.out
    try:
        X, sfreq = read(path)
        check(X, sfreq, arguments.sources, arguments.panned)
        out.mkdir(parents=True, exist_ok=True)
        if not os.access(out, os.W_OK):  # said now, not after the wait
            sys.exit(f"Cannot write in {printable(out)}. Choose another folder with --out.")
        with warnings.catch_warnings(record=True, action="always") as caught:
            sources = separate(X, sfreq, arguments.sources, arguments.panned)
        for message in dict.fromkeys(str(warning.message) for warning in caught):
            warn(message)
        write(sources, sfreq, new_folder(out, f"{path.stem[:LONGEST_STEM]}_sources"))
    except OSError as error:
        sys.exit(f"Cannot use {printable(error.filename or path)}: {error.strerror}.")
    except (UnusableRecording, ValueError) as error:
        sys.exit(f"Cannot separate {printable(path)}: {error}")
    except soundfile.LibsndfileError as error:
        sys.exit(f"Cannot write in {printable(out)}: {error.error_string}")


if __name__ == "__main__":
    main()
