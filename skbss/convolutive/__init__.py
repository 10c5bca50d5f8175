"""Methods for microphones in a room, where each source arrives through a filter."""

from ._auxiva import AuxIVA
from ._delay_and_sum import DelayAndSum
from ._fastmnmf import FastMNMF
from ._fdica import FDICA
from ._geometric import GeometricBSS
from ._gsc import GSC
from ._ilrma import ILRMA
from ._lcmv import LCMV
from ._linear_prediction import LinearPredictionBSS
from ._nguyen_thi_jutten import NguyenThiJutten
from ._pajod import PAJOD
from ._parra_spence import ParraSpence
from ._patterns import BeamResponse, beam_response, source_directions, steering_vectors
from ._room import RoomBSS
from ._sidelobe_canceller import SidelobeCanceller
from ._squared_cumulant import SquaredCumulantBSS
from ._subspace import SubspaceBSS
from ._yellin_weinstein import YellinWeinstein

__all__ = [
    "FDICA",
    "GSC",
    "ILRMA",
    "LCMV",
    "PAJOD",
    "AuxIVA",
    "BeamResponse",
    "DelayAndSum",
    "FastMNMF",
    "GeometricBSS",
    "LinearPredictionBSS",
    "NguyenThiJutten",
    "ParraSpence",
    "RoomBSS",
    "SidelobeCanceller",
    "SquaredCumulantBSS",
    "SubspaceBSS",
    "YellinWeinstein",
    "beam_response",
    "source_directions",
    "steering_vectors",
]
