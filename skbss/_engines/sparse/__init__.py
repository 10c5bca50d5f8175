"""The stages of sparse separation, as functions on arrays."""
