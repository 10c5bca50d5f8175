"""Methods that use several kinds of structure at once."""

from ._auto import AutoICA
from ._combi import COMBI
from ._multicombi import MultiCOMBI
from ._stable import StableICA
from ._time_frequency import TimeFrequencyICA

__all__ = ["COMBI", "AutoICA", "MultiCOMBI", "StableICA", "TimeFrequencyICA"]
