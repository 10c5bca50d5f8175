"""The sources of least L1 norm that add up to the mixture."""

from math import comb

import numpy as np

from .._engines.sparse.assignment import shortest_path
from .._engines.sparse.pieces import Pieces
from ._base import SparseBSS
from ._docs import fill_docstring

_MAX_SUBSETS = 2000


@fill_docstring
class ShortestPathBSS(SparseBSS):
    """Split each coefficient among the sources with the least L1 norm.

    Of all the ways to reach a coefficient along the sources' directions, it takes the shortest
    [1]_, which is the likeliest for Laplace sources without noise. As many sources as channels can
    be active at once. The sources add up to the mixture exactly, and so they share its noise.
    Sources must reach all channels at once, as in a studio mix and not in a room.

    Parameters
    ----------
    %(sparse_n_components)s
    %(sparse_stft_transformation)s
    %(sparse_frame_length)s
    %(sparse_decomposition)s
    %(sparse_direction_finder)s

    Attributes
    ----------
    %(sparse_attributes)s

    See Also
    --------
    LocalGaussianBSS : Separates better, from the same directions.

    Notes
    -----
    No linear programme is solved: every set of as many sources as channels is tried. A problem
    with more than 2000 such sets is refused.

    References
    ----------
    .. [1] P. Bofill and M. Zibulevsky, "Underdetermined blind source separation using sparse
       representations", Signal Processing 81(11), 2001.

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import ShortestPathBSS
    >>> notes = np.sin(np.arange(8000)[:, None] * [0.2, 0.5, 0.9])
    >>> X = notes @ [[1.0, 0.2], [0.7, 0.7], [0.1, 1.0]]
    >>> model = ShortestPathBSS()
    >>> sources = model.fit_transform(X)
    >>> sources.shape
    (8000, 3)
    >>> np.allclose(model.inverse_transform(sources), X)
    True
    """

    def _learn(self, pieces: Pieces, directions: np.ndarray) -> np.ndarray:
        n_channels, n_sources = directions.shape
        if comb(n_sources, n_channels) > _MAX_SUBSETS:
            raise ValueError(
                f"ShortestPathBSS tries every set of {n_channels} among the {n_sources} sources, "
                f"and is limited to {_MAX_SUBSETS} sets. Lower n_components, or use HoughBSS."
            )
        return directions

    def _estimate(self, coefficients: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return shortest_path(coefficients, directions)
