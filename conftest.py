"""Fixtures that the doctests need too."""

import sys

import pytest


@pytest.fixture(autouse=True)
def figures_without_windows(monkeypatch):
    """Draw off screen, and close what a test leaves open."""
    monkeypatch.setenv("MPLBACKEND", "agg")
    if matplotlib := sys.modules.get("matplotlib"):
        matplotlib.use("agg")
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
