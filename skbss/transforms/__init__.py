"""Transforms and dictionaries in which signals are sparse.

A transform is a function of a recording `X`, (n_samples, n_channels), of any length. It returns
an `Expansion`, which has:

- ``coefficients``, of shape (n_coefficients, n_channels). All channels share one set of atoms, so
  ``X = S @ A.T`` holds for the coefficients too.
- ``synthesize(coefficients)``, which turns (n_coefficients, n_signals) into (n_samples,
  n_signals), for any number of signals. It is linear, and gives `X` back from its coefficients.

``expand(X, name, frame_length)`` applies any of ``TRANSFORM_NAMES``: "identity", "dct" and "mdct",
and shortly "vaidyanathan", "symmlet", "best_basis", "short_time_dct", "hybrid" and
"cosine_packets". ``decompose(X, dictionary="cosine_packets" or (n_atoms, frame_length) array,
method="mp" | "multichannel_mp" | "omp" | "multichannel_omp" | "bess", frame_length=...,
tol=..., noise_level=...)`` will return an `Expansion` too, with a row for each atom in use.
"""

from ._cosine import dct, identity, mdct
from ._expansion import Expansion
from ._lookup import TRANSFORM_NAMES, expand

__all__ = ["TRANSFORM_NAMES", "Expansion", "dct", "expand", "identity", "mdct"]
