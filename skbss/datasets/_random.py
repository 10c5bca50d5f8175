"""The random streams and the sensor noise that the generators share."""

from numbers import Real

import numpy as np
from numpy.random import Generator, RandomState
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from .._core.parameters import NONE, Rule, either
from .._engines.arrays import norms

SNR_DB = either(
    Rule(
        "a number of decibels, -100 or more",
        lambda value: isinstance(value, Real) and float(value) >= -100,
    ),
    NONE,
)


def stream(random_state: int | RandomState | Generator | None, purpose: str) -> Generator:
    """Return a stream for one purpose, so that one seed gives noise unrelated to the sources."""
    parent = (
        random_state if isinstance(random_state, Generator) else check_random_state(random_state)
    )
    return np.random.default_rng(list(parent.bytes(16) + purpose.encode()))


def gaussian(rng: Generator, shape: tuple[int, ...], like: NDArray) -> NDArray:
    """Draw values of unit variance, circular if ``like`` is complex."""
    if np.iscomplexobj(like):
        return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)
    return rng.standard_normal(shape)


def sensor_noise(rng: Generator, X: NDArray, snr_db: float) -> NDArray:
    """Draw white noise that is `snr_db` below the mean variance of the channels."""
    (level,) = norms((X - X.mean(axis=0)).reshape(1, -1)) / X.size**0.5
    return level * 10 ** (-float(snr_db) / 20) * gaussian(rng, X.shape, like=X)
