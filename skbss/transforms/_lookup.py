"""Transforms by name, as the sparse estimators take them."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from ._cosine import dct, identity, mdct
from ._expansion import Expansion

_BY_NAME: dict[str, Callable[[ArrayLike, int], Expansion]] = {
    "identity": lambda X, _: identity(X),
    "dct": lambda X, _: dct(X),
    "mdct": mdct,
}
TRANSFORM_NAMES = tuple(_BY_NAME)


def expand(X: ArrayLike, name: str = "mdct", frame_length: int = 1024) -> Expansion:
    """Apply a transform by its name.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels)
        The recording.
    name : str, default="mdct"
        One of ``TRANSFORM_NAMES``.
    frame_length : int, default=1024
        The length of the window, for the transforms that have one.

    Returns
    -------
    Expansion
        The coefficients, and their exact inverse.
    """
    if name not in TRANSFORM_NAMES:
        raise ValueError(f"name must be one of {TRANSFORM_NAMES}, not {name!r}.")
    return _BY_NAME[name](X, frame_length)
