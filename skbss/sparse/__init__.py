"""Separation of sources that are sparse in some transform, even more of them than channels."""

from ._gibbs import GibbsBSS
from ._hough import HoughBSS
from ._local_gaussian import LocalGaussianBSS
from ._shortest_path import ShortestPathBSS

__all__ = [
    "GibbsBSS",
    "HoughBSS",
    "LocalGaussianBSS",
    "ShortestPathBSS",
]
