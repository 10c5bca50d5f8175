"""The Hérault-Jutten feedback network."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from .._core.base import Ambiguity, InstantaneousBSS, Solution
from .._core.docs import fill_docstring
from .._core.parameters import NONE, Rule, either
from .._core.whitening import White
from .._engines import feedback
from .._engines.fixed_point import step
from .._engines.identifiability import gaussian_outputs
from .._engines.nonlinearities import tanh
from .._engines.saddles import solve_past_saddles
from .._engines.start import starting_rotation, unit_rows
from ._easi import LEARNING_RATE


@fill_docstring
class HeraultJutten(InstantaneousBSS):
    """The Hérault-Jutten feedback network, the first method of blind separation.

    Each output is one standardised channel less a weighted sum of the other outputs,
    ``y = x - C y``. The weights learn by ``ΔC[i, j] = η E[f(y[i]) y[j]]`` until those means vanish
    [1]_. The channels are not whitened, so the path, and whether it ends in a separation, depend
    on the mixing. At most one source may be Gaussian. Each default step solves for all the weights
    together, so it suits a few sources.

    Parameters
    ----------
    %(n_components)s
    learning_rate : float, default=None
        A number is η in the original rule, which starts from ``C = 0``. It may diverge unless each
        channel is dominated by a source of its own. None starts near a solution and takes implicit
        steps, which also cope with other mixtures; see Notes.
    %(max_iter)s
    tol : float, default=1e-5
        Stop when no ``E[f(y[i]) y[j]]`` is above this, for outputs at unit variance.
    random_state : int, Generator or RandomState, default=None
        Chooses the starting point if `learning_rate` is None. None gives the same one on every run.
    %(warm_start)s
    %(verbose)s

    Attributes
    ----------
    %(attributes)s
    %(iteration_attributes)s

    See Also
    --------
    EASI : An adaptive rule whose behaviour does not depend on the mixing.

    Notes
    -----
    The means are taken over all the samples, with the outputs at unit variance. An output that is
    sub-Gaussian gets the paper's ``f = y³``, and any other ``f = tanh``. Before each step, outputs
    are paired with channels so that ``I + C`` is as near to diagonally dominant as it can be, and
    each takes the sign that it has in its channel. The result passes the saddle-point test of
    :class:`FastICA`. With fewer components than channels that vary, the network's inputs are the
    standardised principal components.

    Even so, explicit steps crawl on a badly conditioned mixture, and for many mixtures the
    separating weights repel them. So the default departs from the paper in two ways, which leave
    the network and its equilibria as they are. It starts from the weights that give FOBI's
    outputs. And it takes linearly implicit steps of the rule, doubling η each time, so that they
    end as approximate Newton steps.

    References
    ----------
    .. [1] C. Jutten and J. Hérault, "Blind separation of sources, part I: an adaptive algorithm
       based on neuromimetic architecture", Signal Processing 24(1), 1991.

    Examples
    --------
    >>> from skbss import HeraultJutten
    >>> from skbss.datasets import make_sources
    >>> from skbss.metrics import si_sdr
    >>> sources = make_sources(5000, 2, "uniform", random_state=0)
    >>> X = sources @ [[1, 0.2], [0.7, 1]]
    >>> estimates = HeraultJutten(learning_rate=0.05).fit_transform(X)
    >>> print(si_sdr(sources, estimates).min() > 30)
    True
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"learning_rate": either(LEARNING_RATE, NONE)}
    _max_components = 32
    _equivariant = False

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        learning_rate: float | None = None,
        max_iter: int = 1000,
        tol: float = 1e-5,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        count = white.fast.n_channels
        channels = unit_rows(white.patterns[white.patterns.any(axis=1)])  # standardised
        if len(channels) > count:
            channels = np.eye(count)
        explicit = self.learning_rate is not None
        W = white.start
        if W is None:
            W = channels if explicit else starting_rotation(white.fast, self.random_state)
        samples = white.precise_to(self.tol)
        solve = partial(feedback.learn, samples, channels, self.learning_rate, self.tol)
        solution, mixed = solve_past_saddles(solve, white.fast, None, W, self.max_iter)

        W = solution.unmixing
        ambiguity = gaussian_outputs(white.fast, W, step(white.fast, W, tanh))
        if ambiguity is None and len(mixed):
            reason = "the network settles where they are still dependent. EFICA can separate them."
            ambiguity = Ambiguity(mixed, reason)
        return solution.doubting(ambiguity)
