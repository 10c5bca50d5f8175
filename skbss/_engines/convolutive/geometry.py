"""Plane waves at a microphone array. Azimuths are in degrees, anticlockwise from +x."""

from math import isqrt
from typing import Any

import numpy as np

SPEED_OF_SOUND = 343.0
_AZIMUTH_STEP = 0.5
_MATCHED_BINS = 300
_FLAT = 1e-3  # an array that is thinner than this, for its length, is a line


def check_positions(mic_positions: Any, n_channels: int | None = None) -> np.ndarray:
    """Return the microphones' coordinates as (n_channels, 3)."""
    given = check_finite(mic_positions, "mic_positions")
    positions = given[:, None] if given.ndim == 1 else given
    if positions.ndim != 2 or positions.shape[1] > 3 or n_channels not in (None, len(positions)):
        count = "" if n_channels is None else f"the {n_channels} "
        raise ValueError(
            f"mic_positions needs a row of up to 3 coordinates for each of {count}channels, not "
            f"shape {given.shape}."
        )
    if len(positions) > 1 and not np.ptp(positions, axis=0).any():
        raise ValueError("mic_positions puts all the microphones in one place.")
    return np.pad(positions, [(0, 0), (0, 3 - positions.shape[1])])


def check_directions(directions: Any) -> np.ndarray:
    """Return azimuths and elevations in degrees, as (n_directions, 2)."""
    given = np.atleast_1d(check_finite(directions, "directions"))
    angles = np.column_stack([given, np.zeros(len(given))]) if given.ndim == 1 else given
    if angles.ndim != 2 or angles.shape[1] != 2 or np.abs(angles[:, 1]).max() > 90:
        raise ValueError(
            "directions must be azimuths in degrees, or rows of an azimuth and an elevation from "
            f"-90 to 90. Got {directions!r}."
        )
    return angles


def check_finite(values: Any, name: str) -> np.ndarray:
    """Return a parameter as an array of floats."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if not array.size or not np.isfinite(array).all():
        raise ValueError(f"{name} must hold finite numbers. Got {values!r}.")
    return array


def leads(positions: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return how many metres before the centroid each microphone meets each wave, as (m, n)."""
    azimuth, elevation = np.radians(angles).T
    level = np.cos(elevation)
    towards = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])
    return (positions - positions.mean(axis=0)) @ towards


def lead_slopes(positions: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return the derivative of `leads` by the azimuth in radians."""
    return np.cos(np.radians(angles[:, 1])) * leads(positions, angles * [1, 0] + [90, 0])


def steering(advances: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Turn advances in seconds, (m, n), into transfer functions, (n_frequencies, m, n)."""
    count, width = len(frequencies), isqrt(len(frequencies))
    offsets = frequencies[:width] - frequencies[0]
    # At even steps, each frequency is a sum from two short lists, and needs only a product.
    sums = np.add.outer(frequencies[::width], offsets).ravel()[:count]
    if width > 3 and np.allclose(sums, frequencies, rtol=1e-14, atol=0):
        waves = steering(advances, frequencies[::width])[:, None] * steering(advances, offsets)
        return waves.reshape(-1, *advances.shape)[:count]
    return np.exp(2j * np.pi * frequencies[:, None, None] * advances)


def azimuth_grid(positions: np.ndarray, step: float) -> np.ndarray:
    """Return the azimuths that the array can tell apart: a half turn for a line, or a full one."""
    _, sizes, axes = np.linalg.svd((positions - positions.mean(axis=0))[:, :2])
    if sizes[0] == 0:
        raise ValueError("mic_positions lie above one another, so all azimuths look alike.")
    if sizes[1] > _FLAT * sizes[0]:
        return np.arange(0, 360, step)
    heading = np.round(np.degrees(np.arctan2(axes[0, 1], axes[0, 0])), 6)
    return (heading + 90) % 180 - 90 + np.arange(0, 180 + step / 2, step)


def best_azimuths(
    mixing: np.ndarray, positions: np.ndarray, wavenumbers: np.ndarray, elevation: float = 0.0
) -> np.ndarray:
    """Return the azimuth whose plane wave best matches the phases of each column of `mixing`.

    `wavenumbers` are the bins' frequencies in cycles a metre.
    """
    azimuths = azimuth_grid(positions, _AZIMUTH_STEP)
    some = slice(None, None, -(-len(mixing) // _MATCHED_BINS))
    grid = np.column_stack([azimuths, np.full(len(azimuths), elevation)])
    waves = steering(leads(positions, grid), wavenumbers[some])
    fits = (np.abs(np.sign(mixing[some]).conj().mT @ waves) ** 2).sum(axis=0)
    return azimuths[fits.argmax(axis=1)]
