"""Sources that are sparse in time and frequency, and ways to pan them."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from tests.helpers import standardise


def notes(n_sources=3, n_samples=6000, seed=0):
    """Each source plays short tones of random pitch, a few at a time."""
    rng = np.random.default_rng(seed)
    length = 300
    sources = np.zeros((n_samples + length, n_sources))
    for source in sources.T:
        for start in rng.integers(n_samples, size=n_samples // 100):
            tone = np.cos(rng.uniform(0.1, 3) * np.arange(length) + rng.uniform(0, 7))
            source[start : start + length] += rng.uniform(0.3, 1) * np.hanning(length) * tone
    return standardise(sources[length // 2 :][:n_samples])


def pan(*degrees):
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def worst_angle(mixing, found):
    """The largest error in degrees, after matching. The counts must agree."""
    assert found.shape == mixing.shape
    mixing, found = (each / np.linalg.norm(each, axis=0) for each in (mixing, found))
    angles = np.degrees(np.arccos(np.abs(mixing.T @ found).clip(max=1)))
    return angles[linear_sum_assignment(angles)].max()
