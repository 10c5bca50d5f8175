"""What COMBI and MultiCOMBI share."""

from collections.abc import Mapping
from typing import Any, ClassVar

from .._core.base import InstantaneousBSS, Solution
from .._core.parameters import COUNT, NONE, Rule, either
from .._core.whitening import White
from .._engines.block_autoregressive import choose_order
from .._engines.competition import Grouping, compete


class CompetingBSS(InstantaneousBSS):
    """EFICA and WASOBI compete. A subclass says which groups of outputs may be split off."""

    _rules: ClassVar[Mapping[str, Rule]] = {"order": either(COUNT, NONE)}
    _uses_time = True
    _max_components = 128  # each split runs EFICA again, whose last stage grows as the fourth power
    _grouping: ClassVar[Grouping]
    _default_order: ClassVar[int]

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        order: int | None = None,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.order = order
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _solve(self, white: White) -> Solution:
        self.order_ = choose_order(white.fast, self.order, self._default_order)
        grouping = type(self)._grouping
        return compete(white, grouping, self.order_, self.tol, self.max_iter, self.random_state)
