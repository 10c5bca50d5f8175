"""The BSS Eval measures for sources."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.parameters import COUNT, check_parameters
from .._core.validation import warn
from .._engines.arrays import unit_columns
from ..exceptions import DataWarning
from ._arrays import as_signals, cosines
from ._pairing import choose_permutation, decibels, paired
from ._projection import lagged_products, projected_energy

_MOST_TAPS = 2**15
_MOST_SIGNALS = 256


class BSSEvalResult(NamedTuple):
    """The result of :func:`bss_eval`: ratios in dB, one per reference, higher is better."""

    #: Signal to distortion: the target against everything else.
    sdr: NDArray[np.float64]
    #: Signal to interference: the target against the other sources.
    sir: NDArray[np.float64]
    #: Signal to artefacts: sources and noise against what neither explains.
    sar: NDArray[np.float64]
    #: Signal to noise: all sources against the given noise; infinite if none is given.
    snr: NDArray[np.float64]
    #: The estimate of reference ``j`` is column ``permutation[j]``; -1 if it has none.
    permutation: NDArray[np.intp]


def _unit_products(groups: list[NDArray], n_basis: int, n_lags: int) -> tuple[NDArray, NDArray]:
    """Return the `lagged_products` of all the signals at unit norm, and which are audible."""
    if n_lags == 1:
        products, audible = cosines(groups, slice(n_basis), slice(None))
        return products[:, None], audible
    n_signals = sum(group.shape[1] for group in groups)
    if n_basis * n_lags > _MOST_TAPS or n_signals > _MOST_SIGNALS:
        raise ValueError(
            f"bss_eval is limited to {_MOST_TAPS:,} taps over all references and noises, and to "
            f"{_MOST_SIGNALS} signals with the estimates. Here are {n_basis * n_lags:,} taps and "
            f"{n_signals} signals. Lower filter_length; 1 has no limit."
        )
    signals = np.vstack([unit_columns(group).T for group in groups]).T
    return lagged_products(signals, n_basis, n_lags), np.asarray(signals.any(axis=0))


def _energy_on(products: NDArray, bases: NDArray) -> NDArray:
    """Return each estimate's energy on each basis, which is a row of indices of signals."""
    n_basis, _, n_signals = products.shape
    columns = np.empty((len(bases), 1, bases.shape[1] + n_signals - n_basis), np.intp)
    columns[:, 0, : bases.shape[1]] = bases
    columns[:, 0, bases.shape[1] :] = np.arange(n_basis, n_signals)
    return projected_energy(products[bases[:, :, None], :, columns].mT)


def bss_eval(
    references: ArrayLike,
    estimates: ArrayLike,
    *,
    filter_length: int = 512,
    noise: ArrayLike | None = None,
    match: bool = True,
) -> BSSEvalResult:
    """Split each estimate into target, interference, noise and artefacts, and compare them.

    The target is what a filter can make of the estimate's own reference, the interference what
    filters can add from the other references, and the noise what they can add from ``noise``.
    The rest is artefacts. The defaults give the values of BSS Eval's ``bss_eval_sources``.

    Parameters
    ----------
    references : array-like of shape (n_samples, n_sources) or (n_samples,)
        The true sources, real or complex. Means are not removed.
    estimates : array-like of shape (n_samples, n_estimates) or (n_samples,)
        The separated signals. There may be fewer or more than there are sources.
    filter_length : int, default=512
        Taps of the causal filters. 1 allows only a gain, which suits instantaneous mixtures.
        Signals should be much longer than ``filter_length * (n_sources + n_noises)``. Above one
        tap, that product is limited to 32,768, and the signals to 256 in all.
    noise : array-like of shape (n_samples, n_noises) or (n_samples,), default=None
        The noise that was added to the sensors, if known. Unknown noise counts as artefacts.
    match : bool, default=True
        Pair estimates with references for the highest mean SIR. With one source or with spare
        estimates the SDR decides, since the SIR would not pass over an estimate that is mostly
        noise. If False, columns are compared in the order given.

    Returns
    -------
    BSSEvalResult
        The named tuple ``(sdr, sir, sar, snr, permutation)``, each of shape (n_sources,) in the
        order of the references. The ratios are NaN for a reference of zeros, and minus infinity
        for one whose estimate is zeros or missing. Above about 100 dB they measure rounding.

    See Also
    --------
    si_sdr : The gain-only SDR of signals without their means.

    References
    ----------
    Vincent, Gribonval and Févotte, "Performance measurement in blind audio source separation",
    IEEE Trans. Audio, Speech and Language Processing 14(4), 2006.

    Examples
    --------
    Each estimate holds one source, a tenth of the other, and a little of neither:

    >>> import numpy as np
    >>> from skbss.metrics import bss_eval
    >>> S, E = np.random.default_rng(0).standard_normal((2, 50_000, 2))
    >>> result = bss_eval(S, S @ [[0.1, 1], [1, 0.1]] + 0.01 * E)
    >>> result.permutation
    array([1, 0])
    >>> result.sir.round(), result.sar.round()
    (array([20., 20.]), array([40., 40.]))
    """
    check_parameters("bss_eval", {"filter_length": filter_length}, {"filter_length": COUNT})
    noises = {} if noise is None else {"noise": noise}
    groups = as_signals(allow_complex=True, references=references, **noises, estimates=estimates)
    (n_samples, n_references), n_estimates = groups[0].shape, groups[-1].shape[1]
    n_basis = sum(group.shape[1] for group in groups[:-1])
    products, audible = _unit_products(groups, n_basis, int(filter_length))
    (basis,) = audible[:n_basis].nonzero()
    sources = basis[basis < n_references]
    if n_samples < (n_taps := int(filter_length) * len(basis)):
        warn(
            f"The filters have {n_taps} taps in all for {n_samples} samples, so they can fit "
            "almost any estimate. Use longer signals or a smaller filter_length.",
            DataWarning,
        )

    ratios = np.full((4, n_references, n_estimates), np.nan)
    sdr, sir, sar, snr = ratios
    if len(sources):
        target = _energy_on(products, sources[:, None])
        mixed = _energy_on(products, sources[None]) if len(sources) > 1 else target
        known = _energy_on(products, basis[None]) if len(basis) > len(sources) else mixed
        sdr[sources], sir[sources] = decibels(target, np.array([1 - target, mixed - target]))
        sar[sources] = decibels(known, 1 - known)
        if len(basis) > len(sources):
            snr[sources] = decibels(mixed, known - mixed)
        else:
            snr[sources] = np.where(mixed > 0, np.inf, -np.inf)
    sir_can_match = len(sources) >= max(2, int(np.count_nonzero(audible[n_basis:])))
    permutation = choose_permutation(sir if sir_can_match else sdr, match=match)
    sdr, sir, sar, snr = (paired(ratio, permutation) for ratio in ratios)
    return BSSEvalResult(sdr, sir, sar, snr, permutation)
