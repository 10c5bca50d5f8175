"""Measures of how well sources were separated."""

from ._bound import cramer_rao_bound, generalized_gaussian_information
from ._bss_eval import BSSEvalResult, bss_eval
from ._correlation import SourceMatch, match_sources, sdr_scorer, si_sdr, spearman_matrix
from ._gain import amari_distance, study_index
from ._information import mutual_information_reduction
from ._sparsity import shared_atoms, sparsity_index

__all__ = [
    "BSSEvalResult",
    "SourceMatch",
    "amari_distance",
    "bss_eval",
    "cramer_rao_bound",
    "generalized_gaussian_information",
    "match_sources",
    "mutual_information_reduction",
    "sdr_scorer",
    "shared_atoms",
    "si_sdr",
    "sparsity_index",
    "spearman_matrix",
    "study_index",
]
