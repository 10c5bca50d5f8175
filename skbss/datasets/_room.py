"""Convolutive mixtures in a shoebox room, by the image-source method."""

import numpy as np
from numpy.random import Generator, RandomState
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq

from .._core.parameters import POSITIVE, TOLERANCE, check_parameters
from .._engines.arrays import as_double, as_numbers, check_size
from ..metrics._arrays import check_signals
from ._random import SNR_DB, sensor_noise, stream

_SPEED_OF_SOUND = 343.0
_DEFAULT_SPACING = 0.08
# Off centre, since in a symmetric room many echoes would arrive at the same instant.
_ARRAY_PLACE = np.array([0.47, 0.44, 0.42])
_MAX_IMAGES = 5e6
# Arrivals fall on a grid this much finer than the samples, and a windowed sinc then decimates it.
_OVERSAMPLING = 32
_SINC_HALF_WIDTH = 32
_LONGEST_RESPONSE = 2**21
_RULES = {"sfreq": POSITIVE, "reverberation_time": TOLERANCE, "snr_db": SNR_DB}


def make_room_mixture(
    sources: ArrayLike,
    *,
    sfreq: float = 16000,
    mic_positions: ArrayLike | None = None,
    directions: ArrayLike | None = None,
    distance: ArrayLike = 1.5,
    reverberation_time: float = 0.2,
    room_size: ArrayLike = (6.0, 5.0, 3.0),
    snr_db: float | None = None,
    random_state: int | RandomState | Generator | None = None,
) -> tuple[NDArray, NDArray]:
    """Record sources with a microphone array in a simulated shoebox room.

    The responses come from the image-source method [1]_, with fractional delays, omnidirectional
    microphones and walls that absorb all frequencies alike. The array stands near the middle of
    the room. Each source's direct sound reaches the array's centroid with unit gain and no delay.

    Parameters
    ----------
    sources : array-like of shape (n_samples, n_sources) or (n_samples,)
        Real signals, used at the scale given.
    sfreq : float, default=16000
        The sampling rate in Hz.
    mic_positions : array-like of shape (n_mics,), (n_mics, 2) or (n_mics, 3), default=None
        In metres, from any origin; missing coordinates are zero. None means one microphone per
        source, and at least two, 8 cm apart along x.
    directions : array-like of shape (n_sources,), default=None
        Azimuths from the array's centroid, in degrees anticlockwise from +x, so 90 is broadside
        to a line along x. None spreads them evenly: 60 and 120 for two, 45, 90 and 135 for three.
    distance : float or array-like of shape (n_sources,), default=1.5
        From the array's centroid to the sources, in metres, at the same height.
    reverberation_time : float, default=0.2
        Seconds for the echoes to fall by 60 dB. 0 removes the walls. The cost grows as its cube.
    room_size : array-like of shape (3,), default=(6.0, 5.0, 3.0)
        Along x, y and z, in metres.
    snr_db : float, default=None
        Add white Gaussian noise, equally strong in each microphone, this many dB below the mean
        variance of the microphones. None adds no noise.
    random_state : int, RandomState or Generator, default=None
        Pass an int for the same noise on every call. Nothing else is random.

    Returns
    -------
    X : ndarray of shape (n_samples, n_mics)
        The recording: ``images.sum(axis=1)`` plus the noise.
    images : ndarray of shape (n_samples, n_sources, n_mics)
        Each source as each microphone hears it. ``images[:, :, 0]`` is what a separator with
        ``reference_mic=0`` should return.

    References
    ----------
    .. [1] J. B. Allen and D. A. Berkley, "Image method for efficiently simulating small-room
       acoustics", Journal of the Acoustical Society of America 65(4), 1979.

    Examples
    --------
    >>> from skbss.datasets import load_speech, make_room_mixture
    >>> speech = load_speech()
    >>> X, images = make_room_mixture(
    ...     speech.data[:, :2], mic_positions=[0, 0.1, 0.2], directions=[50, 110]
    ... )
    >>> X.shape, images.shape
    ((112000, 3), (112000, 2, 3))
    """
    from scipy.signal import oaconvolve  # slow to import

    options = {"sfreq": sfreq, "reverberation_time": reverberation_time, "snr_db": snr_db}
    check_parameters("make_room_mixture", options | {"random_state": random_state}, _RULES)
    (sources,) = check_signals(sources=sources, allow_complex=False)
    n_samples, n_sources = sources.shape
    mics = _centred_microphones(mic_positions, n_sources)
    talkers = _source_positions(directions, distance, n_sources)
    room = _checked_room(room_size, reverberation_time, np.vstack([mics, talkers]))

    # A microphone may hear a source before the centroid does, and the sinc starts earlier still.
    radius = np.linalg.norm(mics, axis=1).max()
    if (reverberation_time + 2 * radius / _SPEED_OF_SOUND) * sfreq > _LONGEST_RESPONSE:
        raise ValueError(
            f"The room's responses are limited to {_LONGEST_RESPONSE:,} samples. Check that sfreq "
            "is in hertz, and mic_positions in metres."
        )
    check_size("The images", (n_samples, n_sources, len(mics)), "Pass shorter sources.")
    lead = int(radius / _SPEED_OF_SOUND * sfreq) + _SINC_HALF_WIDTH + 1
    images = np.empty((n_samples, n_sources, len(mics)))
    for index, talker in enumerate(talkers):
        places, gains = _image_sources(talker, room, reverberation_time)
        for channel, mic in enumerate(mics):
            paths, direct = np.linalg.norm(places - mic, axis=1), np.linalg.norm(talker)
            if paths.min() < 1e-3:
                raise ValueError(f"Source {index} is on top of microphone {channel}.")
            delays = lead + (paths - direct) / _SPEED_OF_SOUND * sfreq
            response = _sampled_impulses(delays, gains * direct / paths, min_length=lead + 1)
            images[:, index, channel] = oaconvolve(sources[:, index], response)[lead:][:n_samples]
    X = images.sum(axis=1)
    if snr_db is not None:
        X += sensor_noise(stream(random_state, "room"), X, snr_db)
    return X, images


def _finite(values: ArrayLike, name: str) -> NDArray:
    return as_double(as_numbers(values, name))


def _centred_microphones(mic_positions: ArrayLike | None, n_sources: int) -> NDArray:
    if mic_positions is None:
        mic_positions = _DEFAULT_SPACING * np.arange(max(n_sources, 2))
    given = _finite(mic_positions, "mic_positions")
    mics = given[:, None] if given.ndim == 1 else given
    if mics.ndim != 2 or mics.shape[1] > 3:
        raise ValueError(
            f"mic_positions needs one row of up to 3 coordinates a microphone, not {given.shape}."
        )
    return np.pad(mics - mics.mean(axis=0), [(0, 0), (0, 3 - mics.shape[1])])


def _source_positions(directions: ArrayLike | None, distance: ArrayLike, n_sources: int) -> NDArray:
    if directions is None:
        directions = np.linspace(0, 180, n_sources + 2)[1:-1]
    angles = np.radians(np.atleast_1d(_finite(directions, "directions")))
    if angles.shape != (n_sources,):
        raise ValueError(
            f"directions needs one azimuth a source: shape ({n_sources},), not {angles.shape}."
        )
    ranges = _finite(distance, "distance")
    if ranges.shape not in ((), (n_sources,)) or (ranges <= 0).any():
        raise ValueError(f"distance must be one positive number or {n_sources}, not {distance!r}.")
    return (ranges * np.array([np.cos(angles), np.sin(angles), np.zeros(n_sources)])).T


def _checked_room(room_size: ArrayLike, reverberation_time: float, contents: NDArray) -> NDArray:
    room = _finite(room_size, "room_size")
    if room.shape != (3,) or (room <= 0).any():
        raise ValueError(f"room_size must be three positive lengths, but got {room_size!r}.")
    longest = np.cbrt(room).prod() * np.cbrt(_MAX_IMAGES / 8) / _SPEED_OF_SOUND
    if reverberation_time > longest:
        raise ValueError(
            f"reverberation_time={reverberation_time} needs too many echoes. The limit in a room "
            f"of this size is {longest:.2f} s."
        )
    places = contents / room + _ARRAY_PLACE
    if reverberation_time > 0 and ((places <= 0) | (places >= 1)).any():
        raise ValueError(
            "A source or a microphone is outside the room. Lower distance or raise room_size; "
            "all lengths are in metres."
        )
    return room


def _image_sources(
    talker: NDArray, room: NDArray, reverberation_time: float
) -> tuple[NDArray, NDArray]:
    """Return the mirror images' positions, from the array's centroid, and their walls' gain."""
    if reverberation_time == 0:
        return talker[None], np.ones(1)
    reach = np.linalg.norm(talker) + _SPEED_OF_SOUND * reverberation_time
    if np.prod(2 * reach / room + 3) > 10 * _MAX_IMAGES:  # as in a very thin room
        raise ValueError(
            f"This room has too many echoes: the limit is {10 * _MAX_IMAGES:,.0f}. Lower distance "
            "or reverberation_time, or widen room_size."
        )
    coordinates, bounces = [], []
    for length, centroid, offset in zip(room, _ARRAY_PLACE * room, talker, strict=True):
        cells = np.arange(-int(reach / length) - 1, int(reach / length) + 2)
        within_cell = np.where(cells % 2, length - centroid - offset, centroid + offset)
        coordinates.append(cells * length + within_cell - centroid)
        bounces.append(np.abs(cells))
    x, y, z = np.ix_(*coordinates)
    audible = np.nonzero(x**2 + y**2 + z**2 <= (reach + 1e-6) ** 2)
    places = np.column_stack([axis[kept] for axis, kept in zip(coordinates, audible, strict=True)])
    n_bounces = np.sum([axis[kept] for axis, kept in zip(bounces, audible, strict=True)], axis=0)
    # With a positive coefficient the late echoes would add up to a large offset at 0 Hz.
    return places, (-_reflection_coefficient(room, reverberation_time)) ** n_bounces


def _reflection_coefficient(room: NDArray, reverberation_time: float) -> float:
    """Choose the walls' gain for a decay from -5 to -35 dB in half the reverberation time.

    Eyring's formula would give too long a decay: sound that runs along the room meets fewer walls
    than the average, and outlasts the rest.
    """
    height, azimuth = np.meshgrid(*[(np.arange(16) + 0.5) / 16] * 2)
    across, angle = np.sqrt(1 - height**2), azimuth * np.pi / 2
    rays = np.stack([across * np.cos(angle), across * np.sin(angle), height], axis=-1)
    walls_per_metre = rays @ (1 / room)

    def excess(nepers_times_metres: float, level: float) -> float:
        remaining = np.exp(-nepers_times_metres * walls_per_metre) / walls_per_metre
        return remaining.sum() / (1 / walls_per_metre).sum() - level

    start, end = (brentq(excess, 0, 20 * room.max(), 10 ** (-db / 10)) for db in (5, 35))
    return np.exp(-(end - start) / (_SPEED_OF_SOUND * float(reverberation_time)))


def _sampled_impulses(delays: NDArray, gains: NDArray, min_length: int) -> NDArray:
    """Add up band-limited impulses at fractional delays, given in samples."""
    from scipy.signal import firwin, resample_poly

    fraction, whole = np.modf(delays * _OVERSAMPLING)
    before = whole.astype(int)
    length = max(int(delays.max()) + _SINC_HALF_WIDTH + 2, min_length) * _OVERSAMPLING
    fine = np.bincount(before, gains * (1 - fraction), length)
    fine += np.bincount(before + 1, gains * fraction, length)
    sinc = firwin(2 * _SINC_HALF_WIDTH * _OVERSAMPLING + 1, 1 / _OVERSAMPLING, window=("kaiser", 8))
    return resample_poly(fine, 1, _OVERSAMPLING, window=_OVERSAMPLING * sinc)
