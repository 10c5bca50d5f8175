"""Docstring entries that the convolutive estimators share."""

import json
import re
from inspect import signature
from typing import TypeVar

from .._core import docs

_ENTRIES = {
    "frames": """\
frame_length : int, default=None
    The samples in a frame of the STFT. None gives the duration named above, and less if `X` or
    its segments are too short to hold about a hundred such frames.
hop_length : int, default=None
    The samples between frames. None is a quarter of a frame.""",
    "sfreq": """\
sfreq : float, default=None
    The sample rate in Hz, which sets the default frame. None assumes 16 kHz.""",
    "reference_mic": """\
reference_mic : int, default=0
    The channel at which the sources are heard. If it is dead, the first live one is used.""",
    "n_components": """\
n_components : int, default=None
    The number of sources. None means the rank of the data, which is the number of microphones
    less any dead or duplicated ones.""",
    "attributes": """\
components_ : ndarray of shape (n_frequencies, n_components, n_channels)
    The complex unmixing matrix of each bin. With ``stft = skbss.transforms.STFT(frame_length_,
    hop_length_, window_)``, a linear method's sources are
    ``stft.inverse(components_ @ stft.forward(X - mean_), len(X))``.
mixing_ : ndarray of shape (n_frequencies, n_channels, n_components)
    Each source's transfer function from the reference microphone to every microphone.
    At full rank, `inverse_transform` undoes a linear separation exactly at the reference
    microphone, and to about 40 dB at the others. To drop sources, `remove` is exact.
mean_ : ndarray of shape (n_channels,)
    The mean of each channel.
explained_variance_ratio_ : ndarray of shape (n_components,)
    Each source's variance in the channels, as a share of their total. Components come in its
    falling order, unless directions are given.
frame_length_ : int
    The samples in a frame of the filters' STFT.
hop_length_ : int
    The samples between its frames.
window_ : str
    The name of its window.
reference_mic_ : int
    The channel at which the sources are heard.
channels_ : ndarray of shape (n_used,)
    The channels in use: all but the dead and duplicated ones.
n_components_ : int
    The number of sources found.
rank_ : int
    The number of directions in which the data stands above its rounding error.
n_features_in_ : int
    The number of channels.{limit}
feature_names_in_ : ndarray of shape (n_channels,)
    The channel names, if `X` had string column names.""",
    "sweeps": """\
max_iter : int, default=?
    The most sweeps over the rows.
tol : float, default=?
    Stop when a sweep turns the rows by less than this: the mean of ``1 - |cos|`` over the bins.""",
    "update": """\
update : {"ip", "ip2", "iss"}, default=?
    Iterative projection of one row or of two at a time, or iterative source steering. All lower
    the same cost. "ip2" needs the fewest sweeps, and "iss" has the cheapest.""",
    "init": """\
init : {"fdica", "identity"}, default="fdica"
    Start from a few sweeps of :class:`FDICA`, or from the microphones as in the paper, which often
    leaves whole bands swapped.""",
    "geometry": """\
mic_positions : array-like of shape (n_channels,), (n_channels, 2) or (n_channels, 3)
    In metres, from any origin: ``x``, ``(x, y)`` or ``(x, y, z)`` for each channel.
directions : float or array-like of shape (n_components,) or (n_components, 2)
    Where the sources are: azimuths in degrees, anticlockwise from +x, or pairs of azimuth and
    elevation. Broadside to a line along x is 90. Output ``i`` belongs to direction ``i``.
sfreq : float
    The sample rate in Hz.""",
    "cross_power": """\
n_blocks : int, default=None
    Into about how many blocks the recording is cut. None gives blocks of up to 16 frames, and
    takes at most 64 of them, spread over the recording. The papers use about 5.
normalize : bool, default=True
    Whether each squared cross-power is divided by the powers of its two outputs in that block, so
    that quiet blocks count and fading an output gains nothing. False gives the papers' weights,
    one for each bin, which separate less well.""",
    "constraints": """\
nulls : bool, default=False
    Whether each output has zero gain in the other directions. A null is given up in the bins
    where it would raise the noise by over 20 dB: the lowest, and those that alias.
derivative : bool, default=False
    Whether the gain is flat in azimuth at each output's direction, which forgives an error in it.
loading : float, default=0.03
    White noise of this power, relative to the microphones', is assumed besides. More protects the
    target from errors in the geometry, and less gives deeper nulls.""",
    "beam_frames": """\
frame_length : int, default=None
    The samples in a frame of the STFT. None is 64 ms, more for an array over a metre wide, and
    less if `X` or its segments are too short.
hop_length : int, default=None
    The samples between frames. None is a quarter of a frame.""",
    "counted_components": """\
n_components : int, default=None
    The number of sources. None counts them: it may find fewer than there are channels.""",
    "taps": """\
taps_ : ndarray of shape (n_components, n_taps, n_channels)
    The causal FIR filters that separate ``X - mean_``, before projection back.""",
    "final_iterations": """\
n_iter_ : int
    The number of iterations at the final length.
converged_ : bool
    Whether `tol` was reached. If not, `fit` warns.""",
    "speed_of_sound": """\
speed_of_sound : float, default=343.0
    In metres a second.""",
}

_Class = TypeVar("_Class", bound=type)


def fill_docstring(cls: _Class) -> _Class:
    """Fill in this family's entries and the shared ones. A default of ``?`` is the class's own."""
    parameters = signature(cls).parameters
    cls.__doc__ = re.sub(
        r"(?m)^( *(\w+) : .*default=)\?$",
        lambda match: match[1] + json.dumps(parameters[match[2]].default),
        docs.fill_docstring(cls, **_ENTRIES).__doc__ or "",
    )
    return cls
