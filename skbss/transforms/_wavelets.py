"""Periodic orthonormal wavelets and wavelet packets, on PyWavelets' filter banks."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
import pywt
from numpy.typing import ArrayLike
from scipy.special import entr

from .._core.parameters import Rule, check_parameters, one_of
from .._engines.arrays import CACHED_VALUES, as_columns
from ._checks import RULES
from ._expansion import Expansion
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
# PyWavelets also calls its Meyer filter orthogonal, which it is only to 1e-2.
_NAMES = {"symmlet", "vaidyanathan"}.union(*map(pywt.wavelist, ["haar", "db", "sym", "coif"]))
_RULES = RULES | {
    "wavelet": Rule(
        "'symmlet', 'vaidyanathan' or an orthogonal wavelet of PyWavelets such as 'db4'",
        lambda name: isinstance(name, str) and name in _NAMES,
    ),
    "cost": one_of("l1", "entropy"),
}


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
    check_parameters("wavelets", {"wavelet": wavelet, "n_levels": n_levels}, _RULES)
    bank, (coefficients, depth, n_samples) = _filter_bank(wavelet), _root(X, n_levels)
    for level in range(depth):
        half = coefficients.shape[1] >> (level + 1)
        band = coefficients[:, : 2 * half]
        band[:, :half], band[:, half:] = pywt.dwt(band, bank, "periodization")
    return Expansion(coefficients.T, partial(_synthesize, depth * [0], bank, n_samples))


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
        The chosen packets, with those under a low-pass filter before those under its high-pass.

    References
    ----------
    .. [1] R. Coifman and M. Wickerhauser, "Entropy-based algorithms for best basis selection",
       IEEE Trans. Information Theory 38(2), 1992.
    """
    options = {"wavelet": wavelet, "n_levels": n_levels, "cost": cost}
    check_parameters("best_basis", options, _RULES)
    bank, (coefficients, depth, n_samples) = _filter_bank(wavelet), _root(X, n_levels)
    peak = np.abs(coefficients).max() or 1
    coefficients /= peak
    # The total energy is the same in every basis, so the entropy needs no normalising.
    _, gains = _search(coefficients[:, None], depth, bank, np.sqrt if cost == "l1" else entr)
    coefficients *= peak
    reached, splits = np.ones(1, bool), []
    for gain in gains:
        splits.append(np.flatnonzero(reached & gain))
        reached = np.repeat(reached & gain, 2)
    splits = [split for split in splits if len(split)]
    return Expansion(coefficients.T, partial(_synthesize, splits, bank, n_samples))


@cache
def _filter_bank(name: str) -> pywt.Wavelet:
    if name == "vaidyanathan":
        low = np.array(_VAIDYANATHAN)
        high = pywt.qmf(low)
        return pywt.Wavelet(name, [low[::-1], high[::-1], low, high])
    return pywt.Wavelet("sym8" if name == "symmlet" else name)


def _root(X: ArrayLike, n_levels: int | None) -> tuple[np.ndarray, int, int]:
    """Return a padded copy of the recording as rows, the depth of its tree, and its own length."""
    signals = as_columns(X).T
    n_samples = signals.shape[1]
    depth = min(int(n_levels or _DEFAULT_LEVELS), n_samples.bit_length() - 1)
    return join_last_axes(as_blocks(signals, 2**depth)), depth, n_samples


def _split(nodes: np.ndarray, bank: pywt.Wavelet) -> np.ndarray:
    """Turn (n_signals, n_nodes, length) into the low and high band of each node in turn."""
    bands = np.concatenate(pywt.dwt(nodes, bank, "periodization"), axis=2)
    return bands.reshape(len(nodes), 2 * nodes.shape[1], -1)


def _search(
    nodes: np.ndarray, depth: int, bank: pywt.Wavelet, cost_of_energy: Callable[..., np.ndarray]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Overwrite each node with its best packets.

    Return the cost of each, and for each level from theirs down, which nodes gain by a split.
    """
    if nodes.size > 4 * CACHED_VALUES and nodes.shape[1] > 1:  # so as not to hold the whole tree
        parts = [_search(part, depth, bank, cost_of_energy) for part in np.split(nodes, 2, axis=1)]
        costs, gains = zip(*parts, strict=True)
        return np.concatenate(costs), [np.concatenate(pair) for pair in zip(*gains, strict=True)]
    whole = cost_of_energy(np.einsum("cnt,cnt->nt", nodes, nodes)).sum(axis=1, dtype=float)
    if not depth:
        return whole, []
    children = _split(nodes, bank)
    least, deeper = _search(children, depth - 1, bank, cost_of_energy)
    halves = least[::2] + least[1::2]
    gain = halves < whole
    np.copyto(nodes, children.reshape(nodes.shape), where=gain[:, None])
    return np.minimum(halves, whole), [gain, *deeper]


def _synthesize(
    splits: Sequence[int | np.ndarray], bank: pywt.Wavelet, n_samples: int, coefficients: np.ndarray
) -> np.ndarray:
    """Merge the nodes that each level split. A node's two bands lie in its own place."""
    signals = coefficients.copy()
    for level, split in reversed(list(enumerate(splits))):
        nodes = signals.reshape(len(signals), 2**level, -1)
        half = nodes.shape[2] // 2
        low, high = nodes[:, split, :half], nodes[:, split, half:]
        nodes[:, split] = pywt.idwt(low, high, bank, "periodization")
    return signals[:, :n_samples]
