"""TimeFrequencyICA: Gaussian sources with a variance for each time and frequency."""

from collections.abc import Mapping
from typing import Any, ClassVar

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import COUNT, NONE, Rule, either
from .._core.whitening import White
from .._engines import time_frequency
from .._engines.silence import solve_without_silence


@fill_docstring
class TimeFrequencyICA(InstantaneousBSS):
    """Separate sources whose power varies over time and frequency, such as speech and music.

    Each source is Gaussian, with a variance for each cell of an MDCT that is estimated from the
    cell and its neighbours [1]_. The cells in which a source is nearly silent show very exactly
    what leaks into it, so clean recordings separate far better than by any fixed density.

    Sensor noise fills those cells. Its covariance is estimated from the quietest ones, and its
    share of the gradient is subtracted. Where it is strong, the unmixing is moved towards the
    Wiener filter, which gives cleaner sources than the inverse of the mixing does.

    It cannot separate steady sources of equal spectra, and the mixture must be instantaneous.

    Parameters
    ----------
    %(n_components)s
    frame_length : int, default=None
        The samples in a frame, which overlaps the next by half. None is 128, or more where the
        sources are tonal or highly oversampled, or less where the data is short.
    %(max_iter)s
    tol : float, default=2e-3
        It stops when each entry of the relative gradient is below this, in units of its
        deviation in one sample. Sampling noise is ``1 / sqrt(n_samples)`` in those units.
    %(random_state)s
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    frame_length_ : int
        The length that was used, which is even.
    %(iteration_attributes)s

    See Also
    --------
    AutoICA : Uses this model for the sources that it suits, and others for the rest.
    BARBI : Models each block of time as autoregressive.

    Notes
    -----
    The variances have a floor. It is lowered for as long as the solution also satisfies the
    equations of a much higher one, so coloured noise or a poor fit costs accuracy gradually. On
    clean data, the last step is taken on overlapping Fourier frames. Outputs that still share tones
    are parted by the spectrum of the whole recording. The coefficients are held in memory, in
    float32.

    References
    ----------
    .. [1] D.-T. Pham and J.-F. Cardoso, "Blind separation of instantaneous mixtures of
       nonstationary sources", IEEE Trans. Signal Processing 49(9), 2001, gives the likelihood for
       blocks of time.

    Examples
    --------
    >>> from skbss import TimeFrequencyICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(10_000, kind=2 * ["modulated", "autoregressive"], random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> estimates = TimeFrequencyICA().fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 30)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"frame_length": either(COUNT, NONE)}
    _uses_time = True
    _numpy_only, _sums_only = True, False

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        frame_length: int | None = None,
        max_iter: int = 1000,
        tol: float = 2e-3,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.frame_length = frame_length
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        return solve_without_silence(self._solve_audible, white)

    def _solve_audible(self, white: White) -> Solution:
        longest = white.fast.run_lengths.max()
        hop = None if self.frame_length is None else max(int(self.frame_length) // 2, 1)
        if hop is not None and hop > longest:
            raise ValueError(
                f"frame_length={self.frame_length} is over twice the longest stretch of X within "
                f"one of the segments and between masked rows, which has {longest} samples."
            )
        solution, hop = time_frequency.separate(
            white, hop, self.tol, self.max_iter, self.random_state
        )
        self.frame_length_ = 2 * hop
        return solution
