"""Outputs that still hold each other, by lagged covariances, which sensor noise does not bias."""

import numpy as np

from .._core.base import Ambiguity
from .._core.samples import Samples
from .oblique import pair_step

_N_STRETCHES, _WINDOWS_IN_A_STRETCH = 8, 4
_SHORTEST_WINDOW, _LONGEST_WINDOW = 20, 512
_LAGS = 1, 2
_LEAST_LEAK = 0.3  # in amplitude, which is about 10 dB
_LEAST_EXPLAINED = 0.6  # of a pair's squared cross-products
_LEAST_WINDOWS = 2  # that share what is explained, since a regression can fit any one
_LEAST_COLOUR = 0.7  # a white output's lagged products are noise: this much of its power stands in


def leaking_outputs(white: Samples, W: np.ndarray) -> Ambiguity | None:
    """Find outputs whose lagged cross-products follow their own, from window to window.

    A leak of source j into output i adds that share of j's lagged products to the pair's. So a
    regression finds it, and how much it explains tells it from chance.
    """
    length = min(len(white) // (_N_STRETCHES * _WINDOWS_IN_A_STRETCH), _LONGEST_WINDOW)
    if white.is_complex or length < _SHORTEST_WINDOW:
        return None
    D, power = _window_products(white, W, length)
    E, profiles = pair_step(D), np.einsum("kii->ik", D)

    # For each window and pair, ‖E_ij profiles_j + E_ji profiles_i‖² over the lags.
    by_window = profiles.reshape(len(W), -1, len(_LAGS)).swapaxes(0, 1)
    half = E * (E * np.vecdot(by_window, by_window)[:, None] + E.T * (by_window @ by_window.mT))
    shares = half + half.mT
    explained = shares.sum(axis=0)
    is_real = explained > _LEAST_EXPLAINED * np.einsum("kij,kij->ij", D, D)
    is_real &= explained**2 > _LEAST_WINDOWS * np.einsum("wij,wij->ij", shares, shares)

    # An output's variance includes its noise, and its lagged products do not.
    sizes = np.linalg.norm(profiles, axis=1)
    floors = _LEAST_COLOUR * np.linalg.norm(power, axis=0)
    leaks = (E * is_real) ** 2 * sizes
    (rows,) = np.nonzero(leaks.sum(axis=1) > _LEAST_LEAK**2 * np.maximum(sizes, floors))
    rows = np.union1d(rows, leaks[rows].argmax(axis=1))
    reason = (
        "they stay correlated at short lags, as sensor noise can leave them. SOBI can "
        "separate in more noise. If some components are only noise, lower n_components."
    )
    return Ambiguity(rows, reason) if len(rows) else None


def _window_products(white: Samples, W: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the outputs' symmetric products for each window and lag, and each window's power."""
    products, power, stretch = [], [], _WINDOWS_IN_A_STRETCH * length
    for start in np.linspace(0, len(white) - stretch, _N_STRETCHES, dtype=int).tolist():
        outputs = W.astype("f") @ white.to_numpy(start, start + stretch)
        windows = outputs.reshape(len(W), -1, length).swapaxes(0, 1)
        windows -= windows.mean(axis=2, keepdims=True)
        products.append([windows[:, :, lag:] @ windows[:, :, :-lag].mT for lag in _LAGS])
        power.append(np.vecdot(windows, windows))
    D = np.swapaxes(products, 1, 2).reshape(-1, len(W), len(W))
    return np.add(D, D.mT, dtype=float), np.concatenate(power)
