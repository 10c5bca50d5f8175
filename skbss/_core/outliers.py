"""Find the few rows that no source accounts for, so that a fit can do without them."""

import numpy as np

from .glitches import find_glitches
from .samples import Array, Samples, namespace
from .validation import refuse_non_finite
from .whitening import fit_whitening, sorted_probe

_FEWEST_ROWS = 500  # to know how far the signal itself reaches
_USUAL_SHARE = 0.998
_GAP, _GAP_IF_LIGHT = 4.0, 2.2
_HEAVY_TAIL = 7
_FEW_SPIKES, _MANY_SPIKES = 3, 20
_WEAK_DIRECTION = 40  # white deviations to one range of the channels, which is about 6 if loud
_ONE_CHANNEL = 0.99  # of a unit pattern
_LESSER_SPIKES = 500
_SPIKE = 5.0  # deviations
_WIDEST_TAIL_GAP = 100
_MOST_LINES = 4
_ON_LINE = 0.98  # a cosine
_QUARTILE = 0.6745  # of a Gaussian
_FAINT_BULK = 0.2  # deviations
_ROUNDS = 3  # a large glitch hides a smaller one
_EXCERPT_VALUES = 2**21


def holds_glitches(raw: Samples, probe: np.ndarray) -> bool:
    """Tell whether `find_glitches` finds rows that are no source's own spikes.

    Only an excerpt is examined, since `raw` may be beyond the memory or on a device.
    """
    if not len(suspects := find_glitches(raw, probe)):
        return False
    if raw.rows is not None:
        suspects = np.searchsorted(raw.rows, suspects)
    n_rows = max(_EXCERPT_VALUES // raw.n_channels, _FEWEST_ROWS)
    others = np.linspace(0, len(raw) - 1, min(n_rows, len(raw))).round().astype(int)
    positions = np.union1d(suspects[:: len(suspects) * 200 // n_rows + 1], others)
    _, glitches = without_outliers(Samples(raw.as_real().take(positions).to_numpy()))
    return bool(np.isin(positions[glitches], suspects).any())


def without_outliers(raw: Samples) -> tuple[Samples, np.ndarray]:
    """Mask the glitches. Also return their numbers in the user's array."""
    kept, rest = np.arange(len(raw)), raw
    for _ in range(_ROUNDS):
        probe = sorted_probe(rest)
        # A glitch takes over the covariance, so the grossest are found channel by channel.
        positions = find_glitches(rest, probe)
        if rest.rows is not None:
            positions = np.searchsorted(rest.rows, positions)
        if not len(positions):
            positions = _far_out(rest, probe)
        if not len(positions):
            break
        refuse_non_finite(rest.take(positions))
        if _is_a_source(_shapes(rest, probe, positions), positions, _MANY_SPIKES):
            break
        kept = np.delete(kept, positions)
        rest = raw.only(kept)
        if not len(rest.where(_differs, rest.to_numpy(0, 1))):  # the spikes are all there is
            return raw, np.empty(0, dtype=int)
    if rest is raw:
        return raw, np.empty(0, dtype=int)
    suspects = np.delete(np.arange(len(raw)), kept)
    glitches = suspects[~_are_signal(raw, rest, suspects)]
    rest = raw.only(np.delete(np.arange(len(raw)), glitches)) if len(glitches) else raw
    return rest, glitches if raw.rows is None else raw.rows[glitches]


def _differs(block: Array, column: Array) -> Array:
    return namespace(block).any(block != column, axis=0)


def _are_signal(raw: Samples, rest: Samples, suspects: np.ndarray) -> np.ndarray:
    """Mark the suspects that belong to a source, now that the `rest` shows what is usual."""
    probe = sorted_probe(rest)
    whitening, shapes = fit_whitening(rest, probe), _shapes(raw, probe, suspects)
    rank = len(whitening.matrix)
    white, far = whitening.apply(rest, rank), whitening.apply(raw.take(suspects), rank).to_numpy()
    # Fewer spikes make a source if nothing else, or only weak noise, takes its place.
    lengths = np.linalg.norm(far, axis=0)
    sizes = np.linalg.norm(_in_spreads(raw, probe, suspects), axis=0)
    is_weak = np.median(lengths - _WEAK_DIRECTION * sizes) > 0 and sizes.max() > 2 * sizes.min()
    has_room = is_weak or rank < len(fit_whitening(raw, sorted_probe(raw)).matrix)
    if _is_a_source(shapes, suspects, _FEW_SPIKES if has_room else _MANY_SPIKES):
        return np.ones(len(suspects), dtype=bool)
    is_spread = np.abs(shapes).max(axis=0) < _ONE_CHANNEL
    return is_spread & _in_a_tail(white, far) | _on_an_idle_line(white, far, suspects)


def _on_an_idle_line(white: Samples, far: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Mark the columns of `far` that share a direction in which the other rows hold no source."""
    lengths = np.linalg.norm(far, axis=0) + 1e-100
    marked, is_left = np.zeros(len(lengths), dtype=bool), np.ones(len(lengths), dtype=bool)
    for _ in range(min(white.n_channels, _MOST_LINES)):
        longest = np.argmax(lengths * is_left)
        line = far[:, longest] / lengths[longest]
        on_line = is_left & (np.abs(line @ far) > _ON_LINE * lengths)
        is_left &= ~on_line
        if _count_events(positions[on_line]) >= _FEW_SPIKES and _is_idle(white, line):
            marked |= on_line & (lengths[longest] > 2 * lengths[on_line].min())
    return marked


def _is_idle(white: Samples, line: np.ndarray) -> bool:
    """Tell whether, but for spikes, this direction holds almost nothing or only white noise."""
    output = white.project(line[None]).to_numpy()[0]
    output = output - np.median(output)
    if (bulk := np.median(np.abs(output)) / _QUARTILE) < _FAINT_BULK:
        return True
    is_usual = np.abs(output) < _SPIKE * bulk
    others = (_energies(white) - output**2)[is_usual]
    y = output[is_usual] / output[is_usual].std()
    # A sum of many sources looks Gaussian, but it is large when the other directions are.
    tie = np.mean((y**2 - 1) * (others - others.mean())) / (2**0.5 * others.std() + 1e-100)
    departures = np.mean(y[1:] * y[:-1]), np.mean(y**4 - 3) / 24**0.5, tie
    return bool(np.abs(departures).max() < _SPIKE / len(y) ** 0.5)


def _in_a_tail(white: Samples, far: np.ndarray) -> np.ndarray:
    """Mark the columns of `far` that are only the largest values of a heavy-tailed source.

    Its lesser spikes lie on the same line through the origin, to within the other sources.
    """
    n = white.n_channels
    lengths = np.linalg.norm(far, axis=0) + 1e-100
    energy = _energies(white)
    longest = np.sort(np.argsort(-energy)[:_LESSER_SPIKES])
    lesser = white.take(longest).to_numpy()
    along = (far / lengths).T @ lesser
    across = energy[longest] - along**2
    on_line = (along**2 > _SPIKE**2) & (across < np.minimum(3 * n, along**2 / 2))
    along *= on_line
    # Together they give the line more exactly than each does.
    weight = (along**2).sum(axis=1) + 1e-100
    offset = ((along @ lesser.T / weight[:, None] - (far / lengths).T) ** 2).sum(axis=1)
    is_tail = (on_line.sum(axis=1) >= 2) & (offset < (2 * n + 2) * (1 / weight + 1 / lengths**2))
    return is_tail & (lengths < _WIDEST_TAIL_GAP * np.abs(along).max(axis=1))


def _far_out(raw: Samples, probe: np.ndarray) -> np.ndarray:
    """Find rows whose length, once white, is several times that of almost every other.

    This also finds a glitch that is modest in its channel but huge along a weak direction.
    """
    if len(raw) < max(_FEWEST_ROWS, raw.n_channels):
        return np.empty(0, dtype=int)
    whitening = fit_whitening(raw, probe)
    energy = _energies(whitening.apply(raw, len(whitening.matrix)))
    middle, usual = np.quantile(energy, [0.5, _USUAL_SHARE])
    # Light tails end sooner, and the models that suit them are hurt by less.
    gap = _GAP if usual > _HEAVY_TAIL * middle else _GAP_IF_LIGHT
    return np.flatnonzero(energy > gap**2 * usual)


def _energies(white: Samples) -> np.ndarray:
    return white.map(_energy, n_channels=1).stored("float32").to_numpy()[0]


def _energy(block: Array) -> Array:
    return namespace(block).sum(block * block, axis=0, keepdims=True)


def _in_spreads(raw: Samples, probe: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return these rows as columns, about each channel's median and in units of its range."""
    median = probe[:, probe.shape[1] // 2, None]
    spread = probe[:, -1:] - probe[:, :1]
    return (raw.take(positions).to_numpy() - median) / np.where(spread > 0, spread, np.inf)


def _shapes(raw: Samples, probe: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the pattern of each of these rows over the channels, as a unit column."""
    spikes = _in_spreads(raw, probe, positions)
    return spikes / (np.linalg.norm(spikes, axis=0) + 1e-100)


def _count_events(positions: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(positions) > 1)) + 1


def _is_a_source(shapes: np.ndarray, positions: np.ndarray, fewest: int) -> bool:
    """Tell whether these are enough spikes that share one pattern over several channels."""
    if _count_events(positions) < fewest:
        return False
    patterns, sizes, _ = np.linalg.svd(shapes, full_matrices=False)
    is_shared = sizes[0] ** 2 > 0.9 * len(positions)
    return bool(is_shared and np.abs(patterns[:, 0]).max() < _ONE_CHANNEL)
