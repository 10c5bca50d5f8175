"""Reasons to distrust directions. Each is the text after the estimator's name, or None."""

import numpy as np

from ..._core.whitening import Whitening
from .coordinates import span_and_rest
from .election import POSSIBLE, SURE, leans
from .noise_floor import SPARSE, sparsity
from .pieces import Pieces
from .votes import Votes

_MAX_QUADRATURE = 0.15  # chance gives about 0.09
_FEWEST_VOTES = 20  # for an average to mean something
_MAX_LEAN = np.radians(1)  # the error is then often twice that
_MAX_STRETCH = 10  # beyond it, angles depend on the units of the channels
_NEGLIGIBLE = 0.01  # of the variance
_MAX_CLIPPED = 0.005  # of the rows


def misfit(votes: Votes, elected: np.ndarray) -> str | None:
    """Say so if the votes are not those of sources that reach all channels at once."""
    uncut = votes.where(~votes.at_cut)
    agreeing = uncut.where((uncut.offsets(elected) < 1).any(axis=0))
    # Large delays leave no direction to agree with, and show in the votes as a whole.
    if _quadrature(agreeing) < _MAX_QUADRATURE and _quadrature(uncut) < 2 * _MAX_QUADRATURE:
        return None
    return (
        "takes each source to reach all channels at once, but the channels differ in phase, as "
        "with spaced microphones or reverberation. The count and the sources may be wrong. "
        "AuxIVA and FastMNMF can separate such mixtures, the latter even more sources than "
        "channels."
    )


def _quadrature(votes: Votes) -> float:
    """Average over the longer tiles, because in short ones low notes beat."""
    if len(votes.spreads) < _FEWEST_VOTES:
        return 0.0
    durations = np.diff(votes.times)[:, 0]
    longer = votes.where(durations >= np.median(durations))
    return float(np.average(longer.quadrature, weights=longer.worth))


def miscount(n_found: int, n_shown: int, is_given: bool, finder: str) -> str | None:
    """Say so if the data shows no direction, or not as many as were found."""
    if not n_shown:
        return (
            "finds no direction that a sparse source fills alone, so the components are arbitrary "
            "mixtures. For sources that are not sparse, and no more than the channels, EFICA can "
            "separate non-Gaussian ones and SOBI coloured ones. In a room, use AuxIVA or FastMNMF. "
            "For spikes, set transformation='identity'."
        )
    if is_given and n_found > n_shown:
        return (
            f"finds clear directions for only {n_shown} of the {n_found} sources asked for, so the "
            "others may be mixtures or parts of a source. Leave n_components at None."
        )
    if not is_given and n_found != n_shown:
        return (
            f"counts {n_found} sources with the {finder!r} finder, but the votes of the "
            f"spectrogram show {n_shown}. Set n_components, or direction_finder='votes'."
        )
    return None


def close_call(support: np.ndarray, n_found: int) -> str | None:
    """Say so if the evidence for some cluster is near what a source needs."""
    fewest, most = (np.count_nonzero(support >= level) for level in (SURE, POSSIBLE))
    if fewest == most:
        return None
    return (
        f"counts {n_found} source(s), but there may be from {fewest} to {most}, or more: some "
        "seldom stand alone. Set n_components, or give a longer recording."
    )


def blurred(votes: Votes, directions: np.ndarray, scales: np.ndarray) -> str | None:
    """Say so if only blunt votes place a stereo direction, whose axes have these `scales`."""
    if len(scales) != 2 or directions.shape[1] < 2:
        return None
    scales = scales / scales.max()
    stretches = np.minimum(scales.prod() / (scales**2 @ directions**2), _MAX_STRETCH)
    if (stretches * leans(votes, directions)).max() < _MAX_LEAN:
        return None
    return (
        "finds a source that is never clear of the others or of noise, so its direction may be "
        "some degrees off, and a neighbour may be missed. Give a longer recording, or the "
        "directions as direction_finder."
    )


def unexplained(white: Pieces, whitening: Whitening, directions: np.ndarray) -> str | None:
    """Say so if more than noise lies outside the span of the directions, or if that is mono."""
    span, rest = span_and_rest(directions)
    inside = np.linalg.qr(whitening.inverse @ span).Q.T @ whitening.inverse
    share = 1 - np.vdot(inside, inside) / whitening.total_variance
    if directions.shape[1] == 1 and share < _NEGLIGIBLE**2:
        return (
            "finds one direction and next to nothing else: the channels are identical but for a "
            "gain and faint noise. Sources in a mono recording cannot be told apart."
        )
    if share < _NEGLIGIBLE or not (sparsity(white, rest) > SPARSE).any():
        return None
    return (
        f"finds {directions.shape[1]} source(s), which leave {share:.0%} of the variance, and that "
        "is not white noise. Sources that never stand alone are missed: set n_components, or use "
        "EFICA or SOBI if they are no more than the channels."
    )


def clipping(raw: Pieces) -> str | None:
    """Say so if a channel often stays at one of its limits while another moves on."""
    rows = np.ascontiguousarray(np.concatenate(raw.excerpt(2**16, 2**13)).T)
    is_still = np.diff(rows, prepend=rows[:, :1]) == 0
    at_limit = (rows == rows.min(axis=1)[:, None]) | (rows == rows.max(axis=1)[:, None])
    # Neither a dead channel is clipped, nor one that rests at zero and leaves it to one side.
    at_limit &= is_still & (rows != 0) & ~is_still.all(axis=1)[:, None]
    share = np.mean(at_limit.any(axis=0) & ~is_still.all(axis=0))
    if share < _MAX_CLIPPED:
        return None
    return (
        f"finds a channel clipped in {share:.1%} of the rows. The distortion has directions of its "
        "own, which may be counted as sources. Set n_components."
    )
