"""Plane waves: steering vectors, the response of filters to them, and the directions of sources."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._core.parameters import POSITIVE, check_parameters
from .._engines.convolutive import geometry
from ._base import ConvolutiveBSS

_BAND = 256  # bins at a time, since the waves are far larger than the gains


class BeamResponse(NamedTuple):
    """The far-field response of some filters, as :func:`beam_response` returns it.

    Attributes
    ----------
    gains : ndarray of shape (n_frequencies, n_components, n_directions)
        Each output's complex response to a plane wave of unit amplitude.
    frequencies : ndarray of shape (n_frequencies,)
        In Hz.
    directions : ndarray of shape (n_directions,) or (n_directions, 2)
        In degrees.
    """

    gains: np.ndarray
    frequencies: np.ndarray
    directions: np.ndarray


def steering_vectors(
    mic_positions: ArrayLike,
    directions: ArrayLike,
    frequencies: ArrayLike,
    *,
    reference_mic: int | None = None,
    speed_of_sound: float = geometry.SPEED_OF_SOUND,
) -> np.ndarray:
    """Return what each microphone makes of plane waves from some directions.

    For the unit vector ``u`` towards the source, the microphone at ``p`` has the transfer function
    ``exp(2j * pi * frequency * (p @ u) / speed_of_sound)``.

    Parameters
    ----------
    mic_positions : array-like of shape (n_channels,), (n_channels, 2) or (n_channels, 3)
        In metres, from any origin: ``x``, ``(x, y)`` or ``(x, y, z)`` for each channel.
    directions : float or array-like of shape (n_directions,) or (n_directions, 2)
        Azimuths in degrees, anticlockwise from +x, or pairs of azimuth and elevation. Broadside is
        90 for a line along x, and 0 for a line along y.
    frequencies : float or array-like of shape (n_frequencies,)
        In Hz.
    reference_mic : int, default=None
        The channel whose phase is zero. None means the array's centroid.
    speed_of_sound : float, default=343.0
        In metres a second.

    Returns
    -------
    ndarray of shape (n_frequencies, n_channels, n_directions)
        Complex numbers of modulus one.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss.convolutive import steering_vectors
    >>> vectors = steering_vectors([0, 0.343], [0, 90], 250, reference_mic=0)
    >>> np.angle(vectors[0, 1], deg=True).round()
    array([90.,  0.])
    """
    check_parameters(
        "steering_vectors", {"speed_of_sound": speed_of_sound}, {"speed_of_sound": POSITIVE}
    )
    positions = geometry.check_positions(mic_positions)
    leads = geometry.leads(positions, geometry.check_directions(directions))
    if reference_mic is not None:
        if reference_mic not in range(len(leads)):
            raise ValueError(f"reference_mic={reference_mic!r} is none of {len(leads)} channels.")
        leads = leads - leads[int(reference_mic)]
    hertz = geometry.check_finite(frequencies, "frequencies").ravel()
    return geometry.steering(leads / speed_of_sound, hertz)


def beam_response(
    estimator: Any,
    directions: ArrayLike | None = None,
    *,
    mic_positions: ArrayLike | None = None,
    sfreq: float | None = None,
    speed_of_sound: float | None = None,
) -> BeamResponse:
    """Return the response of fitted filters to plane waves, at every frequency.

    Parameters
    ----------
    estimator : convolutive estimator or array-like of shape (n_frequencies, n_outputs, n_channels)
        A fitted estimator, or filters at even steps from 0 Hz to half the sample rate. For an
        estimator the phases are relative to its reference microphone, so an undistorted source
        has a gain of one.
    directions : array-like of shape (n_directions,) or (n_directions, 2), default=None
        As for :func:`steering_vectors`. None gives every degree of azimuth: a half turn for a line
        of microphones, and a full one otherwise.
    mic_positions : array-like, default=None
        As for :func:`steering_vectors`. None takes the estimator's.
    sfreq : float, default=None
        The sample rate in Hz. None takes the estimator's.
    speed_of_sound : float, default=None
        In metres a second. None takes the estimator's, or 343.

    Returns
    -------
    BeamResponse
        A named tuple of ``gains``, ``frequencies`` and ``directions``.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import DelayAndSum
    >>> from skbss.convolutive import beam_response
    >>> X = np.random.default_rng(0).normal(size=(4000, 4))
    >>> beams = DelayAndSum([0, 0.05, 0.1, 0.15], [60], 16000).fit(X)
    >>> gains, frequencies, _ = beam_response(beams, [60, 120])
    >>> np.abs(gains[frequencies == 2000, 0]).round(2)
    array([[1.  , 0.16]])
    """
    reference = None
    if isinstance(estimator, BaseEstimator):
        filters, reference = _checked(estimator).components_, estimator.reference_mic_
    else:
        filters = np.asarray(estimator)
        if not (
            filters.ndim == 3
            and filters.size
            and filters.dtype.kind in "iufc"
            and np.isfinite(filters).all()
        ):
            raise ValueError(
                "Filters must be finite numbers of shape (n_frequencies, n_outputs, n_channels)."
            )
    positions, frequencies, speed = _scene(estimator, filters, mic_positions, sfreq, speed_of_sound)
    if directions is None:
        directions = geometry.azimuth_grid(positions, 1.0)
    waves = partial(
        steering_vectors, positions, directions, reference_mic=reference, speed_of_sound=speed
    )
    bands = [slice(low, low + _BAND) for low in range(0, len(filters), _BAND)]
    gains = np.concatenate([filters[band] @ waves(frequencies[band]) for band in bands])
    return BeamResponse(gains, frequencies, np.atleast_1d(np.asarray(directions, float)))


def source_directions(
    estimator: Any,
    *,
    mic_positions: ArrayLike | None = None,
    sfreq: float | None = None,
    speed_of_sound: float | None = None,
) -> np.ndarray:
    """Estimate the azimuth of each separated source.

    It is that of the level plane wave whose phases best match the source's column of `mixing_`,
    summed over the whole spectrum, so spatial aliasing does no harm.

    Parameters
    ----------
    estimator : convolutive estimator
        Fitted.
    mic_positions : array-like, default=None
        As for :func:`steering_vectors`. None takes the estimator's.
    sfreq : float, default=None
        The sample rate in Hz. None takes the estimator's.
    speed_of_sound : float, default=None
        In metres a second. None takes the estimator's, or 343.

    Returns
    -------
    ndarray of shape (n_components,)
        In degrees, anticlockwise from +x, in steps of half a degree from 0 to 360. A line cannot
        tell its two sides apart: one along x gives 0 to 180, and one along y -90 to 90.

    Examples
    --------
    >>> from skbss import ParraSpence
    >>> from skbss.convolutive import source_directions
    >>> from skbss.datasets import load_speech, make_room_mixture
    >>> scene = {"mic_positions": [0, 0.2], "sfreq": 16000}
    >>> voices = load_speech().data[:, :2]
    >>> X, _ = make_room_mixture(voices, directions=[50, 110], reverberation_time=0, **scene)
    >>> sorted(source_directions(ParraSpence().fit(X), **scene).round().tolist())
    [50.0, 110.0]
    """
    mixing, used = _checked(estimator).mixing_, estimator.channels_
    positions, frequencies, speed = _scene(
        estimator, mixing.mT, mic_positions, sfreq, speed_of_sound
    )
    return geometry.best_azimuths(mixing[:, used], positions[used], frequencies / speed)


def _checked(estimator: Any) -> ConvolutiveBSS:
    if not isinstance(estimator, ConvolutiveBSS):
        raise ValueError(
            f"estimator must be a convolutive one, such as RoomBSS, not {type(estimator).__name__}."
        )
    check_is_fitted(estimator)
    return estimator


def _scene(
    estimator: Any, filters: np.ndarray, mic_positions: Any, sfreq: Any, speed_of_sound: Any
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the positions, the bins' frequencies and the speed: as given, or the estimator's."""
    given = {"mic_positions": mic_positions, "sfreq": sfreq, "speed_of_sound": speed_of_sound}
    defaults = {"speed_of_sound": geometry.SPEED_OF_SOUND}
    for name, value in given.items():
        given[name] = getattr(estimator, name, defaults.get(name)) if value is None else value
        if given[name] is None:
            raise ValueError(f"Pass {name}: this {type(estimator).__name__} does not have it.")
    check_parameters("the array", given, {"speed_of_sound": POSITIVE})
    frame_length = getattr(estimator, "frame_length_", max(2 * len(filters) - 2, 1))
    positions = geometry.check_positions(given["mic_positions"], filters.shape[2])
    return positions, np.fft.rfftfreq(frame_length, 1 / given["sfreq"]), given["speed_of_sound"]
