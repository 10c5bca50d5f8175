"""Let the estimators that are tied to a channel count take the arrays of generic checks."""

from inspect import signature

import numpy as np

SFREQ = 8000
SPACING = 0.04
TWO_BY_TWO = {"NguyenThiJutten", "YellinWeinstein"}


class OnAnyLine:
    """Place as many microphones as X has along a line."""

    def _positions(self, n_channels):
        return np.outer(SPACING * np.arange(n_channels), [1, 0, 0])


class OnFirstTwo:
    """Read the first two channels that differ."""

    _max_components = None

    def _choose_channels(self, whitening):
        return super()._choose_channels(whitening)[:2]


def needs_geometry(cls):
    parameter = signature(cls).parameters.get("mic_positions")
    return parameter is not None and parameter.default is parameter.empty


def make(cls, **parameters):
    """Construct an estimator that accepts any number of channels."""
    if needs_geometry(cls):
        geometry = {"mic_positions": (0.0, SPACING), "directions": (40.0, 110.0), "sfreq": SFREQ}
        parameters = geometry | parameters
    return adapted(cls(**parameters))


def adapted(estimator):
    """Return the estimator, or its equal in a subclass that accepts any number of channels."""
    cls = unadapted_class(estimator)
    if not needs_geometry(cls) and cls.__name__ not in TWO_BY_TWO:
        return estimator
    if cls.__name__ not in globals():  # where pickle looks for it
        mixin = OnAnyLine if needs_geometry(cls) else OnFirstTwo
        members = {"__module__": __name__, "__doc__": cls.__doc__}
        globals()[cls.__name__] = type(cls)(cls.__name__, (mixin, cls), members)
    return globals()[cls.__name__](**estimator.get_params(deep=False))


def unadapted_class(estimator):
    cls = type(estimator)
    return cls.__bases__[1] if cls.__module__ == __name__ else cls
