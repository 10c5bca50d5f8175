"""Synthetic sources, random mixtures, simulated rooms and sample speech."""

from ._generators import make_mixture, make_sources
from ._room import make_room_mixture
from ._speech import load_speech

__all__ = ["load_speech", "make_mixture", "make_room_mixture", "make_sources"]
