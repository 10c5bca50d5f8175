"""A second opinion on outputs that look Gaussian, from their spectra.

Colour leaves few independent samples, so a histogram proves little even of a well-separated tone.
But the same colour lets another method find the sources on its own.
"""

import numpy as np

from .._core.base import Ambiguity
from .._core.whitening import White
from . import block_autoregressive
from .start import unit_rows

_ORDER = 10
_TOL, _MAX_ITER = 1e-4, 50
_AGREEING, _CONTRADICTING = 0.98, 0.9  # correlations of two methods' outputs


def unless_spectra_agree(white: White, W: np.ndarray, doubt: Ambiguity | None) -> Ambiguity | None:
    """Clear the doubted ones of the real rows W that WASOBI finds too, if it contradicts none."""
    if doubt is None:
        return None
    order = block_autoregressive.choose_order(white.fast, None, _ORDER)
    lagged = block_autoregressive.covariances(white, order, _TOL)
    found = block_autoregressive.fit(lagged, _TOL, _MAX_ITER).unmixing
    is_clear = ~block_autoregressive.alike_outputs(white.fast, lagged, found).any(axis=1)
    agreement = np.abs(unit_rows(W) @ found[is_clear].T)
    if (agreement.max(axis=0) < _CONTRADICTING).any():
        return doubt
    left = doubt.rows[agreement[doubt.rows].max(axis=1, initial=0) < _AGREEING]
    return doubt._replace(rows=left) if len(left) > 1 else None
