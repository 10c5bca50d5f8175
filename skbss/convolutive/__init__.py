"""Methods for microphones in a room, where each source arrives through a filter."""

from ._delay_and_sum import DelayAndSum
from ._geometric import GeometricBSS
from ._gsc import GSC
from ._lcmv import LCMV
from ._parra_spence import ParraSpence
from ._patterns import BeamResponse, beam_response, source_directions, steering_vectors
from ._sidelobe_canceller import SidelobeCanceller

__all__ = [
    "GSC",
    "LCMV",
    "BeamResponse",
    "DelayAndSum",
    "GeometricBSS",
    "ParraSpence",
    "SidelobeCanceller",
    "beam_response",
    "source_directions",
    "steering_vectors",
]
