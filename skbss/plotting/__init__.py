"""Plots of sources and fitted estimators. They need matplotlib."""
