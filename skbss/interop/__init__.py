"""Bridges to other packages."""

from ._mne import fit_mne, to_mne

__all__ = ["fit_mne", "to_mne"]
