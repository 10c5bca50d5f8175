"""Random sources and random instantaneous mixtures."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator, RandomState
from numpy.typing import ArrayLike, NDArray

from .._core.parameters import COUNT, NONE, POSITIVE, Rule, check_parameters, either
from .._engines.arrays import check_size
from ..metrics._arrays import check_signals
from ._random import SNR_DB, gaussian, sensor_noise, stream

_DEFAULT_N_SOURCES = 3
_POLE_RADIUS = 0.9
_LARGEST_AUTOCORRELATION = 0.9
# By then the filter's start from rest has decayed to 1e-9.
_BURN_IN = 200
_RULES = {
    "n_samples": Rule("an integer of at least 2", lambda value: COUNT.accepts(value) and value > 1),
    "n_sources": either(COUNT, NONE),
    "n_channels": either(COUNT, NONE),
    "snr_db": SNR_DB,
    "condition_number": either(
        Rule("a finite number, 1 or more", lambda value: POSITIVE.accepts(value) and value >= 1),
        NONE,
    ),
}


def _autoregressive(rng: Generator, shape: tuple[int, int]) -> NDArray:
    from scipy.signal import lfilter  # slow to import

    n_sources, n_samples = shape
    # An even count keeps 0, the autocorrelation of the other kinds, off the grid.
    grid = _LARGEST_AUTOCORRELATION * np.linspace(1, -1, n_sources + n_sources % 2)
    innovations = rng.standard_normal((n_sources, _BURN_IN + n_samples))
    damping = _POLE_RADIUS**2
    return np.array(
        [
            lfilter([1], [1, -lag_one * (1 + damping), damping], innovation)[_BURN_IN:]
            for lag_one, innovation in zip(grid[:n_sources], innovations, strict=True)
        ]
    )


def _modulated(rng: Generator, shape: tuple[int, int]) -> NDArray:
    n_sources, n_samples = shape
    # Sines and cosines of whole cycles are orthogonal, so no two envelopes are alike.
    pair, quarter_turns = np.divmod(np.arange(n_sources)[:, None], 2)
    turns = (pair + 1) * np.arange(n_samples) / n_samples + quarter_turns / 4 + rng.uniform()
    return np.exp(np.sin(2 * np.pi * turns)) * rng.standard_normal(shape)


def _complex(rng: Generator, shape: tuple[int, int]) -> NDArray:
    return rng.exponential(size=shape) * np.exp(2j * np.pi * rng.uniform(size=shape))


_KINDS: dict[str, Callable[[Generator, tuple[int, int]], NDArray]] = {
    "laplace": lambda rng, shape: rng.laplace(size=shape),
    "uniform": lambda rng, shape: rng.uniform(size=shape),
    "skewed": lambda rng, shape: rng.beta(2, 5.5, size=shape),
    "autoregressive": _autoregressive,
    "modulated": _modulated,
    "complex": _complex,
}


def _kind_of_each(kind: str | Sequence[str], n_sources: int | None) -> list[str]:
    if isinstance(kind, str) or not np.iterable(kind):
        kinds = [str(kind)] * (n_sources or _DEFAULT_N_SOURCES)
    else:
        kinds = [str(each) for each in kind]
    if not kinds or not set(kinds) <= _KINDS.keys():
        raise ValueError(f"kind must be one of {list(_KINDS)} or a list of them, but got {kind!r}.")
    if n_sources not in (None, len(kinds)):
        raise ValueError(f"kind lists {len(kinds)} sources, but n_sources is {n_sources}.")
    return kinds


def make_sources(
    n_samples: int = 5000,
    n_sources: int | None = None,
    kind: str | Sequence[str] = "laplace",
    *,
    random_state: int | RandomState | Generator | None = None,
) -> NDArray:
    """Draw independent sources of zero mean and unit variance.

    Parameters
    ----------
    n_samples : int, default=5000
        The length of each source, at least 2.
    n_sources : int, default=None
        None means the length of ``kind`` if that is a list, and otherwise 3.
    kind : str or list of str, default="laplace"
        One kind for all the sources, or one for each:

        - ``"laplace"``: white and heavy-tailed.
        - ``"uniform"``: white and light-tailed.
        - ``"skewed"``: white, Beta(2, 5.5). Its kurtosis is nearly a Gaussian's, so it takes a
          method that uses skewness to separate two of these.
        - ``"autoregressive"``: Gaussian, each with its own spectral peak and its own lag-1
          autocorrelation, spread from 0.9 down to -0.9.
        - ``"modulated"``: white Gaussian noise, each under its own slow envelope.
        - ``"complex"``: white, circular and heavy-tailed.
    random_state : int, RandomState or Generator, default=None
        Pass an int for the same sources on every call.

    Returns
    -------
    ndarray of shape (n_samples, n_sources)
        float64, or complex128 if any source is complex.

    Examples
    --------
    >>> from skbss.datasets import make_sources
    >>> S = make_sources(1000, kind=["laplace", "autoregressive"], random_state=0)
    >>> S.shape
    (1000, 2)
    >>> S.std(axis=0)
    array([1., 1.])
    """
    options = {"n_samples": n_samples, "n_sources": n_sources, "random_state": random_state}
    check_parameters("make_sources", options, _RULES)
    n_samples, count = int(n_samples), n_sources or _DEFAULT_N_SOURCES
    check_size("The sources", (n_samples + _BURN_IN, count), "Draw them in parts.")
    kinds = _kind_of_each(kind, n_sources)
    rng = stream(random_state, "sources")
    sources = np.empty((n_samples, len(kinds)), complex if "complex" in kinds else float)
    for name in dict.fromkeys(kinds):
        drawn = _KINDS[name](rng, (kinds.count(name), n_samples))
        drawn -= drawn.mean(axis=1, keepdims=True)
        drawn /= drawn.std(axis=1, keepdims=True)
        sources[:, np.equal(kinds, name)] = drawn.T
    return sources


def _with_condition_number(mixing: NDArray, condition_number: float) -> NDArray:
    if min(mixing.shape) == 1 and condition_number != 1:
        raise ValueError("With one source or one channel, condition_number can only be 1.")
    left, singular_values, right = np.linalg.svd(mixing, full_matrices=False)
    return left * np.geomspace(1, 1 / condition_number, len(singular_values)) @ right


def make_mixture(
    sources: ArrayLike,
    *,
    n_channels: int | None = None,
    snr_db: float | None = None,
    condition_number: float | None = None,
    random_state: int | RandomState | Generator | None = None,
) -> tuple[NDArray, NDArray]:
    """Mix sources with a random matrix: ``X = sources @ mixing.T + noise``.

    Parameters
    ----------
    sources : array-like of shape (n_samples, n_sources) or (n_samples,)
        Used at the scale given. Complex sources get a complex matrix and complex noise.
    n_channels : int, default=None
        The number of sensors, which may be below or above the number of sources. None means one
        per source.
    snr_db : float, default=None
        Add white Gaussian noise, equally strong in each channel, this many dB below the mean
        variance of the channels. None adds no noise.
    condition_number : float, default=None
        The ratio of the matrix's largest singular value, 1, to its smallest; the others are
        spaced geometrically. 1 gives an orthogonal matrix. None gives standard Gaussian entries.
    random_state : int, RandomState or Generator, default=None
        Pass an int for the same mixture on every call. The matrix does not depend on ``snr_db``.

    Returns
    -------
    X : ndarray of shape (n_samples, n_channels)
        The mixture, in float64 or complex128.
    mixing : ndarray of shape (n_channels, n_sources)
        The matrix.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss.datasets import make_mixture, make_sources
    >>> S = make_sources(1000, 3, random_state=0)
    >>> X, mixing = make_mixture(S, n_channels=5, random_state=0)
    >>> X.shape, np.allclose(X, S @ mixing.T)
    ((1000, 5), True)
    """
    options = {"n_channels": n_channels, "snr_db": snr_db, "condition_number": condition_number}
    check_parameters("make_mixture", options | {"random_state": random_state}, _RULES)
    (sources,) = check_signals(sources=sources)
    n_sources = sources.shape[1]
    n_channels = int(n_channels or n_sources)
    check_size("The mixture", (len(sources), n_channels), "Lower n_channels, or mix in parts.")

    rng = stream(random_state, "mixture")
    mixing = gaussian(rng, (n_channels, n_sources), like=sources)
    if condition_number is not None:
        mixing = _with_condition_number(mixing, condition_number)
    X = sources @ mixing.T
    if snr_db is not None:
        X += sensor_noise(rng, X, snr_db)
    return X, mixing
