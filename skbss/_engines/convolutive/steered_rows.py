"""Parra and Alvino's constraints, which tie each output to a direction."""

import numpy as np

from ..._core.samples import adjoint
from .cross_power import RowUpdate
from .filtering import bin_powers, least_squares_mixing

_UNRESOLVED = 1e-4
_RIDGE = 1e-2


def null_beams(steering: np.ndarray) -> np.ndarray:
    """Return rows with unit gain on their own direction, and little on those they can resolve."""
    gram = adjoint(steering) @ steering + _RIDGE * np.eye(steering.shape[2])
    rows = np.linalg.solve(gram, adjoint(steering))
    return rows / np.einsum("fim,fmi->fi", rows, steering)[..., None]


def steered_rows(
    steering: np.ndarray, covariance: np.ndarray, constraint: str, penalty: float, loading: float
) -> RowUpdate:
    """Make the update for "hard", "soft" or "none". The first two keep unit gain on the target."""
    n_channels = steering.shape[1]
    strengths = np.linalg.svd(steering, compute_uv=False)
    # Where the directions look alike, separating them takes long rows and leaves no room for nulls.
    resolution = (strengths[:, -1] / strengths[:, 0])[:, None, None]
    fixed = loading * (resolution**2 + _UNRESOLVED) * np.eye(n_channels)
    if constraint == "soft":
        fixed = fixed + penalty * resolution * (steering @ adjoint(steering)) / n_channels

    def update(i: int, form: np.ndarray, unmixing: np.ndarray) -> np.ndarray:
        target = steering[..., [i]]
        if constraint == "none":  # only the scale is held, against the source as now estimated
            target = least_squares_mixing(unmixing, covariance)[..., [i]] + 1e-30 * target
            target *= np.sqrt(n_channels) / np.linalg.norm(target, axis=1, keepdims=True)
        form = form / (bin_powers(form)[:, None, None] + 1e-300)
        weights = np.linalg.solve(form + fixed, target)
        return weights / (adjoint(target) @ weights)

    return update
