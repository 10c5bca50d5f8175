"""AutoICA: separation by whatever structure each source has."""

from typing import Any

from .._core.base import InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.outliers import without_outliers
from .._core.samples import Samples
from .._core.validation import warn
from .._core.whitening import White
from .._engines import auto, delays
from .._engines.silence import solve_without_silence
from ..exceptions import IdentifiabilityWarning


@fill_docstring
class AutoICA(InstantaneousBSS):
    """Find out what structure each source has, and separate by all of it. Try this first.

    It examines each output for four kinds of structure, maximises a likelihood made of those that
    it finds, and examines the outputs again until nothing changes:

    - ``"non-Gaussian"``: a density learned from the histogram, be it peaked, flat or skewed;
    - ``"coloured"``: an autoregressive spectrum, of an order up to 16;
    - ``"non-stationary"``: an envelope, at the time scale that fits best;
    - ``"time-frequency"``: a spectrum that changes in shape or in level, as in `TimeFrequencyICA`.

    It treats sensor noise as `TimeFrequencyICA` does, and leaves out a few gross glitches. It warns
    if some sources have no structure that tells them apart, or if the channels are delayed or
    filtered copies of the sources, which no instantaneous method can separate.

    Parameters
    ----------
    %(n_components)s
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
    structure_ : ndarray of str, shape (n_components,)
        The kind of structure that explains most of each component, or ``"none"``.
    structure_gain_ : ndarray of shape (n_components, 4)
        By how many nats a sample each kind, in the order above, beats white Gaussian noise. It is
        0 where a kind was not used. The kinds overlap: an envelope also makes the tails heavy.
    method_ : {"plain", "noise-corrected", "density-led", "differenced", "spectrum-led"}
        How the structure was used. "noise-corrected": the quietest moments disagreed with the
        louder ones, so noise was subtracted and they were trusted less. "density-led": some
        sources lead or lag others, as in EEG and ECG, or are close tones or narrow spikes.
        Spectra and envelopes then mislead, so the densities decide, and spectra only part the
        sources that look Gaussian. "differenced": some sources are as slow as random walks, or
        jump from level to level, and were separated by their steps. "spectrum-led": some are tones
        that swell or die away together, and were separated by the whole recording's spectrum.
    glitches_ : ndarray of int
        The rows of `X` that were left out, as if masked. `transform` keeps them.
    %(iteration_attributes)s

    See Also
    --------
    TimeFrequencyICA : Quicker, if all the sources are like speech or music.
    MultiCOMBI : A published hybrid of non-Gaussianity and colour.

    Notes
    -----
    A glitch is a row that is 100 deviations out in some channel, or that once white is four times
    as long as 99.8% of the rows, or about twice if the tails are light. Spikes that recur with one
    pattern over the channels, or in a direction that otherwise holds only noise, are a source, and
    stay. The data and its MDCT are held in memory, in float32.

    Examples
    --------
    >>> from skbss import AutoICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.metrics import si_sdr
    >>> kinds = ["uniform", "skewed", "autoregressive", "modulated"]
    >>> sources = make_sources(20_000, kind=kinds, random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> ica = AutoICA().fit(X)
    >>> sorted(ica.structure_.tolist())
    ['coloured', 'non-Gaussian', 'non-Gaussian', 'non-stationary']
    >>> print(si_sdr(sources, ica.transform(X)).min() > 30)
    True
    """

    _uses_time = True
    _numpy_only, _sums_only = True, False
    _exactly_invariant = False  # which models are used is decided by thresholds
    _withstands_glitches = True  # what `_fit` leaves of them is a spiky source

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        max_iter: int = 1000,
        tol: float = 2e-3,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _fit(self, raw: Samples, dtype: str) -> None:
        raw, self.glitches_ = without_outliers(raw)
        super()._fit(raw, dtype)

    def _solve(self, white: White) -> Solution:
        return solve_without_silence(self._solve_audible, white)

    def _solve_audible(self, white: White) -> Solution:
        spectra = delays.balanced_spectra(white.fast)
        coupling = delays.lagged_coupling(spectra)
        is_coupled = coupling > delays.LEAST_COUPLING
        found = auto.separate(white, is_coupled, self.tol, self.max_iter, self.random_state)
        self.method_, W = found.method, found.solution.unmixing
        is_sound = bool((found.names == "time-frequency").mean() > 0.5)
        if delays.is_convolutive(spectra, coupling, W, is_sound, found.is_rhythmic):
            warn(
                "The channels of X hold delayed or filtered copies of the same signals, so no "
                "instantaneous model fits and AutoICA's components are still mixtures. Use the "
                "convolutive family: RoomBSS for sound in a room.",
                IdentifiabilityWarning,
            )
        per_row = {"structure_": found.names, "structure_gain_": found.gains}
        return found.solution._replace(per_row=per_row)
