"""Transforms and dictionaries in which signals are sparse.

A transform is a function of a recording `X`, (n_samples, n_channels), of any length. It returns
an `Expansion`, which has:

- ``coefficients``, of shape (n_coefficients, n_channels). All channels share one set of atoms, so
  ``X = S @ A.T`` holds for the coefficients too.
- ``synthesize(coefficients)``, which turns (n_coefficients, n_signals) into (n_samples,
  n_signals), for any number of signals. It is linear, and gives `X` back from its coefficients.

``expand(X, transformation, frame_length)`` applies any of ``TRANSFORM_NAMES``.

``decompose(X, dictionary, decomposition)`` approximates a recording by few atoms of a dictionary,
with any of ``DECOMPOSITION_NAMES``. It too returns an `Expansion`, which leaves a residual.
`matching_pursuit`, `orthogonal_matching_pursuit` and `bess` do that for an array of frames,
and `KSVD` learns a dictionary from one.

`STFT` has complex coefficients, and an interface of its own.
"""

from ._bess import bess
from ._cosine import dct, identity, mdct, short_time_dct
from ._cosine_packets import cosine_packet_dictionary, cosine_packets
from ._decompose import DECOMPOSITION_NAMES, cut_frames, decompose
from ._expansion import Expansion
from ._hybrid import hybrid
from ._ksvd import KSVD
from ._lookup import TRANSFORM_NAMES, expand
from ._pursuit import matching_pursuit, orthogonal_matching_pursuit
from ._stft import STFT
from ._wavelets import best_basis, wavelets

__all__ = [
    "DECOMPOSITION_NAMES",
    "KSVD",
    "STFT",
    "TRANSFORM_NAMES",
    "Expansion",
    "bess",
    "best_basis",
    "cosine_packet_dictionary",
    "cosine_packets",
    "cut_frames",
    "dct",
    "decompose",
    "expand",
    "hybrid",
    "identity",
    "matching_pursuit",
    "mdct",
    "orthogonal_matching_pursuit",
    "short_time_dct",
    "wavelets",
]
