"""What all plots share."""

from typing import Any

from .._core.extras import import_extra


def axes_or_new(ax: Any, **figure_options: Any) -> Any:
    """Return `ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    pyplot = import_extra("matplotlib.pyplot", "plot")
    return pyplot.subplots(layout="constrained", **figure_options)[1]
