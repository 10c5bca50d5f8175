"""Methods that separate by non-Gaussianity."""

from ._acmn import ACMN
from ._amica import AMICA
from ._block_efica import BlockEFICA
from ._comon import ComonICA
from ._complex_fastica import ComplexFastICA
from ._easi import EASI
from ._ebm import EBM
from ._efica import EFICA
from ._egld import EGLD
from ._erbm import ERBM
from ._erica import ERICA
from ._fastica import FastICA
from ._flexica import FlexICA
from ._fobi import FOBI
from ._herault_jutten import HeraultJutten
from ._infomax import Infomax
from ._jade import JADE
from ._mutual_information import MutualInformationICA
from ._ogwe import OGWE
from ._pearson import PearsonICA
from ._picard import Picard
from ._radical import RADICAL

__all__ = [
    "ACMN",
    "AMICA",
    "EASI",
    "EBM",
    "EFICA",
    "EGLD",
    "ERBM",
    "ERICA",
    "FOBI",
    "JADE",
    "OGWE",
    "RADICAL",
    "BlockEFICA",
    "ComonICA",
    "ComplexFastICA",
    "FastICA",
    "FlexICA",
    "HeraultJutten",
    "Infomax",
    "MutualInformationICA",
    "PearsonICA",
    "Picard",
]
