"""Directions from a histogram of angles, and each coefficient to the nearest."""

import numpy as np

from .._engines.sparse.assignment import nearest_direction
from ._base import SparseBSS
from ._docs import fill_docstring


@fill_docstring
class HoughBSS(SparseBSS):
    """Find directions by voting, and give each coefficient to the nearest one.

    Where one source is active at a time, the coefficients of a panned mixture lie on lines through
    the origin. A Hough transform, the histogram of their angles, finds the lines and their number
    [1]_. Each coefficient is then projected on its nearest line, which is a binary mask: where
    sources overlap, all but one get a hole, and the sources do not add up to the mixture. Sources
    must reach all channels at once, as in a studio mix and not in a room.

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
    By default a vote is as sharp as its neighbourhood in time and frequency is sure of it.
    ``direction_finder="histogram"`` is the plain histogram of [1]_, weighted by length.

    ``HoughBSS(transformation="mdct", decomposition="bess")`` is the pipeline for noise of [2]_:
    each channel is decomposed on cosine packets within an error bound, the atoms that all channels
    share give the directions, and sources are assigned in the MDCT. The paper gives no bound; here
    it follows the noise level. Unlike there, the channels are first rotated so that no source is
    faint in any, and an atom's angle is that of its correlations with the channels, not of its
    codes.

    References
    ----------
    .. [1] H. Shindo and Y. Hirai, "Blind source separation by a geometrical method", IJCNN, 2002.
    .. [2] B. V. Gowreesunker and A. H. Tewfik, "Dictionary and sparse decomposition method
       selection for underdetermined blind source separation".

    Examples
    --------
    >>> import numpy as np
    >>> from skbss import HoughBSS
    >>> from skbss.metrics import si_sdr
    >>> notes = np.sin(np.arange(8000)[:, None] * [0.2, 0.5, 0.9])
    >>> X = notes @ [[1.0, 0.2], [0.7, 0.7], [0.1, 1.0]]
    >>> sources = HoughBSS().fit_transform(X)
    >>> sources.shape
    (8000, 3)
    >>> print(si_sdr(notes, sources).min() > 20)
    True
    """

    def _estimate(self, coefficients: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return nearest_direction(coefficients, directions)
