"""Methods for microphones in a room, where each source arrives through a filter."""
