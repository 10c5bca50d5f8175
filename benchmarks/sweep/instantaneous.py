"""Data and floors that the instantaneous families share."""

from functools import lru_cache

import numpy as np
from scipy import signal

import skbss

from .cases import Estimator
from .floors import Product, gradient_steps, whitening


def _mixed(sources, rng):
    return sources @ rng.standard_normal((sources.shape[1],) * 2)


@lru_cache(8)
def non_gaussian(n_channels, n_samples):
    """Mix white sources, heavy-tailed to different degrees."""
    rng = np.random.default_rng([n_channels, n_samples])
    values = rng.standard_normal((n_samples, n_channels))
    return _mixed(values * np.abs(values) ** np.linspace(0.4, 1, n_channels), rng)


@lru_cache(8)
def structured(n_channels, n_samples):
    """Mix sources that each have their own resonance and their own envelope."""
    rng = np.random.default_rng([n_channels, n_samples])
    sources = rng.standard_normal((n_channels, n_samples))
    for source, pitch in zip(sources, np.linspace(0.1, 3, n_channels), strict=True):
        knots = rng.uniform(0.2, 1, 40) ** 2
        source *= np.interp(np.linspace(0, 39, n_samples), np.arange(40), knots)
        source[:] = signal.lfilter([1], [1, -1.8 * np.cos(pitch), 0.81], source)
    return _mixed((sources / sources.std(axis=1, keepdims=True)).T, rng)


def iterations(fitted, X):
    """Return the floor of whitening, and of one gradient for each of the fit's iterations."""
    return whitening(*X.T.shape) + gradient_steps(fitted.n_iter_, *X.T.shape)


def projection(fitted, X):
    return [(1, Product(fitted.n_components_, X.shape[1], len(X), X.dtype.name))]


def case(name, data, floor=iterations, **options):
    """Describe an instantaneous estimator with its default settings."""
    make = options.pop("make", lambda X: getattr(skbss, name)())
    return Estimator(name, data, make, floor, projection, **options)
