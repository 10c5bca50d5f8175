"""Periodic orthonormal wavelets and wavelet packets, on PyWavelets' filter banks."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from ._expansion import Expansion, as_columns, check_count
from ._lapped import as_blocks, join_last_axes

# P. P. Vaidyanathan and P.-Q. Hoang, IEEE Trans. ASSP 36(1), 1988.
_VAIDYANATHAN = (
    *(-0.000062906118, 0.000343631905, -0.000453956620, -0.000944897136),
    *(0.002843834547, 0.000708137504, -0.008839103409, 0.003153847056),
    *(0.019687215010, -0.014853448005, -0.035470398607, 0.038742619293),
    *(0.055892523691, -0.077709750902, -0.083928884366, 0.131971661417),
    *(0.135084227129, -0.194450471766, -0.263494802488, 0.201612161775),
    *(0.635601059872, 0.572797793211, 0.250184129505, 0.045799334111),
)
_DEFAULT_LEVELS = 9


def wavelets(X: ArrayLike, wavelet: str = "symmlet", n_levels: int | None = None) -> Expansion:
    """Take the periodic discrete wavelet transform, for percussive sounds and other transients.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels)
        The recording.
    wavelet : str, default="symmlet"
        "symmlet" has 16 taps and 8 vanishing moments. "vaidyanathan" has 24 taps, sharper bands
        and no vanishing moment. The name of any orthogonal wavelet of PyWavelets works too.
    n_levels : int, default=None
        The number of octaves. None is 9. A short recording gets as many as it can.

    Returns
    -------
    Expansion
        The approximation, and then the details from coarse to fine. Zeros extend the recording
        to a multiple of ``2**n_levels``.

    Notes
    -----
    The Vaidyanathan and Symmlet filters are tables, orthonormal to about 1e-12. A round trip is
    exact to about 1e-11, where the cosine transforms reach 1e-15.
    """
    bank = _filter_bank(wavelet)
    nodes, n_levels, n_samples = _root(X, n_levels)
    splits = [np.arange(min(2**level, 2)) == 0 for level in range(n_levels)]
    return _expand_on_tree(nodes, splits, bank, n_samples)


def best_basis(
    X: ArrayLike, wavelet: str = "symmlet", n_levels: int | None = None, cost: str = "l1"
) -> Expansion:
    """Take the wavelet-packet basis in which the recording is sparsest [1]_.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels)
        The recording.
    wavelet : str, default="symmlet"
        The filter, as in `wavelets`.
    n_levels : int, default=None
        The depth of the deepest packets. None is 9. A short recording gets as many as it can.
    cost : {"l1", "entropy"}, default="l1"
        What the basis minimises: the sum of the magnitudes, and so the sparsity index, or the
        entropy of the energies. A magnitude is the norm over all channels, so the one basis that
        they share does not depend on their order.

    Returns
    -------
    Expansion
        The chosen packets, from the deepest level to the shallowest.

    References
    ----------
    .. [1] R. Coifman and M. Wickerhauser, "Entropy-based algorithms for best basis selection",
       IEEE Trans. Information Theory 38(2), 1992.
    """
    if cost not in ("l1", "entropy"):
        raise ValueError(f"cost must be 'l1' or 'entropy', not {cost!r}.")
    bank = _filter_bank(wavelet)
    root, n_levels, n_samples = _root(X, n_levels)
    nodes, costs = root / (np.abs(root).max() or 1), []
    for level in range(n_levels + 1):
        nodes = _split(nodes, bank) if level else nodes
        energies = np.einsum("cnt,cnt->nt", nodes, nodes)
        # The total energy is the same in every basis, so the entropy needs no normalising.
        costs.append((np.sqrt if cost == "l1" else entr)(energies).sum(axis=1, dtype=float))

    least, gains = costs.pop(), []
    for whole in reversed(costs):
        halves = least.reshape(-1, 2).sum(axis=1)
        gains.append(halves < whole)
        least = np.minimum(halves, whole)
    reached, splits = np.ones(1, bool), []
    for gain in reversed(gains):
        splits.append(gain[reached])
        reached = np.repeat(reached & gain, 2)
    return _expand_on_tree(root, [split for split in splits if split.any()], bank, n_samples)


def _filter_bank(name: str) -> Any:
    import pywt

    if isinstance(name, str) and name == "vaidyanathan":
        low = np.array(_VAIDYANATHAN)
        high = pywt.qmf(low)
        return pywt.Wavelet(name, [low[::-1], high[::-1], low, high])
    # PyWavelets calls its Meyer filter orthogonal, which it is only to 1e-2.
    if name not in ["symmlet", *pywt.wavelist(kind="discrete")] or name.startswith(
        ("bior", "rbio", "dmey")
    ):
        raise ValueError(
            "wavelet must be 'symmlet', 'vaidyanathan' or an orthogonal wavelet of PyWavelets "
            f"such as 'db4', not {name!r}."
        )
    return pywt.Wavelet("sym8" if name == "symmlet" else name)


def _root(X: ArrayLike, n_levels: int | None) -> tuple[np.ndarray, int, int]:
    """Return the padded recording as (n_channels, 1, length), its depth, and its own length."""
    signals = as_columns(X).T
    n_samples = signals.shape[1]
    n_levels = _DEFAULT_LEVELS if n_levels is None else n_levels
    check_count("n_levels", n_levels, 1)
    n_levels = min(n_levels, n_samples.bit_length() - 1)
    return join_last_axes(as_blocks(signals, 2**n_levels))[:, None], n_levels, n_samples


def _split(nodes: np.ndarray, bank: Any) -> np.ndarray:
    """Turn (n_signals, n_nodes, length) into the low and high band of each node in turn."""
    import pywt

    bands = np.stack(pywt.dwt(nodes, bank, mode="periodization"), axis=2)
    return bands.reshape(len(nodes), -1, bands.shape[-1])


def _expand_on_tree(
    nodes: np.ndarray, splits: list[np.ndarray], bank: Any, n_samples: int
) -> Expansion:
    """Expand on a tree. Each mask of `splits` says which nodes of its level have children."""
    leaves = []
    for split in splits:
        leaves.append(join_last_axes(nodes[:, ~split]))
        nodes = _split(nodes[:, split], bank)
    coefficients = np.hstack([join_last_axes(nodes), *reversed(leaves)])
    return Expansion(coefficients.T, partial(_synthesize, splits, bank, n_samples))


def _synthesize(
    splits: list[np.ndarray], bank: Any, n_samples: int, coefficients: np.ndarray
) -> np.ndarray:
    import pywt

    n_signals, length = len(coefficients), coefficients.shape[1] >> len(splits)
    start = length * (2 * np.count_nonzero(splits[-1]) if splits else 1)
    nodes = coefficients[:, :start].reshape(n_signals, -1, length).copy()
    for split in reversed(splits):
        length *= 2
        merged = pywt.idwt(nodes[:, ::2], nodes[:, 1::2], bank, mode="periodization")
        nodes = np.empty((n_signals, len(split), length), coefficients.dtype)
        nodes[:, split] = merged
        stop = start + length * np.count_nonzero(~split)
        nodes[:, ~split] = coefficients[:, start:stop].reshape(n_signals, -1, length)
        start = stop
    return nodes[:, 0, :n_samples]
