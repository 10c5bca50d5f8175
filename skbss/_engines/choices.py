"""Each output's choice of a nonlinearity, which may change only so often."""

import numpy as np

_MAX_CHANGES = 10  # an output at a border, such as a nearly Gaussian one, could cross it for ever


class Choices:
    """Holds one value for each output as `current`."""

    def __init__(self, first: np.ndarray) -> None:
        self.current = first
        self._n_changes = np.zeros(len(first), dtype=int)

    def follow(self, wanted: np.ndarray) -> bool:
        """Take what is `wanted` for the outputs that may still change. Tell whether any did."""
        changing = (wanted != self.current) & (self._n_changes < _MAX_CHANGES)
        if not changing.any():
            return False
        self.current = np.where(changing, wanted, self.current)
        self._n_changes += changing
        return True
