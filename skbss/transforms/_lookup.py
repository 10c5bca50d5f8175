"""Transforms by name, as the sparse estimators take them."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from .._core.parameters import check_parameters, one_of
from ._cosine import dct, identity, mdct, short_time_dct
from ._cosine_packets import cosine_packets
from ._expansion import Expansion
from ._hybrid import hybrid
from ._wavelets import best_basis, wavelets

_BY_NAME: dict[str, Callable[[ArrayLike, int], Expansion]] = {
    "identity": lambda X, _: identity(X),
    "dct": lambda X, _: dct(X),
    "mdct": mdct,
    "vaidyanathan": lambda X, _: wavelets(X, "vaidyanathan"),
    "symmlet": lambda X, _: wavelets(X, "symmlet"),
    "best_basis": lambda X, _: best_basis(X),
    "short_time_dct": short_time_dct,
    "hybrid": hybrid,
    "cosine_packets": cosine_packets,
}
TRANSFORM_NAMES = tuple(_BY_NAME)
_RULES = {"transformation": one_of(*TRANSFORM_NAMES)}


def expand(X: ArrayLike, transformation: str = "mdct", frame_length: int = 1024) -> Expansion:
    """Apply a transform by its name.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_channels)
        The recording.
    transformation : str, default="mdct"
        "identity", "dct", "mdct", "vaidyanathan", "symmlet", "best_basis", "short_time_dct",
        "hybrid" or "cosine_packets". ``TRANSFORM_NAMES`` lists them.
    frame_length : int, default=1024
        The length of the window, for the transforms that have one.

    Returns
    -------
    Expansion
        The coefficients, and their exact inverse.
    """
    check_parameters("expand", {"transformation": transformation}, _RULES)
    return _BY_NAME[transformation](X, frame_length)
