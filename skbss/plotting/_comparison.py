"""The heat map of a table from `compare`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._axes import axes_or_new
from ._labels import label_ticks

_HIGHER_IS_BETTER = ("sdr", "score", "mutual_information_reduction", "spearman_matched")
_LOWER_IS_BETTER = ("spearman_unmatched", "study_index", "amari_distance", "fit_time", "cpu_time")


def plot_comparison(table: Any, *, columns: Sequence[str] | None = None, ax: Any = None) -> Any:
    """Draw a table of estimators with each cell coloured by its rank. Darker is better.

    Parameters
    ----------
    table : pandas.DataFrame
        What :func:`~skbss.model_selection.compare` returned. Missing values stay blank.
    columns : sequence of str, default=None
        The columns to draw. None means the scores and `fit_time`. In a column of your own, higher
        counts as better.
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    AxesImage
        Estimators by columns. The figures are in ``ax.texts``.

    Examples
    --------
    >>> from skbss import EFICA, FastICA
    >>> from skbss.datasets import make_mixture, make_sources
    >>> from skbss.model_selection import compare
    >>> sources = make_sources(5000, 3, random_state=0)
    >>> X, _ = make_mixture(sources, random_state=0)
    >>> table = compare([FastICA(), EFICA()], X, sources, verbose=False)
    >>> plot_comparison(table, columns=["sdr", "fit_time"]).get_array().shape
    (2, 2)
    """
    if columns is None:
        columns = [name for name in _HIGHER_IS_BETTER + _LOWER_IS_BETTER[:-1] if name in table]
    chosen = table[[columns] if isinstance(columns, str) else list(columns)].astype(float)
    if not chosen.size:
        raise ValueError("The table has no rows or no columns to draw.")
    merit = chosen * np.where(chosen.columns.isin(_LOWER_IS_BETTER), -1, 1)
    ranks = ((merit.rank() - 0.5) / merit.count()).to_numpy()

    n_rows, n_columns = chosen.shape
    ax = axes_or_new(ax, figsize=(3 + 0.95 * n_columns, 1.2 + 0.3 * n_rows))
    image = ax.imshow(ranks, aspect="auto", cmap="Blues", vmin=0, vmax=1)
    for (row, column), value in np.ndenumerate(chosen.to_numpy()):
        if not np.isnan(value):
            colour = "white" if ranks[row, column] > 0.6 else "black"
            text = f"{value:.{2 if abs(value) >= 10 else 3}f}"
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=9)
    label_ticks(ax.yaxis, range(n_rows), list(chosen.index))
    headings = [str(name).replace("_", "\n") for name in chosen.columns]
    label_ticks(ax.xaxis, range(n_columns), headings)
    ax.xaxis.tick_top()
    return image
