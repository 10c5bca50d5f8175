"""A second opinion on the count, from the gaps between the directions that are clear.

Unmix a stereo tile by two neighbouring directions. Their own sources leave the two outputs
uncorrelated, and all that lie outside the gap between them make the correlation negative. Only a
source inside the gap makes it positive, and it need not stand alone for that. Chance does too, but
then at any phase, which gives the test a control.
"""

from typing import NamedTuple

import numpy as np

from .coordinates import span_and_rest, unit
from .election import POSSIBLE, SURE, at_busiest_instants
from .histogram import count_below
from .votes import Moments

_SLACK = 0.06  # of the outputs' power, or a slight error of a direction would pass for a source
_SILENT = 1e-5  # of white data
_LEVELS = np.arange(3, 10) / 10 / 1.12  # of coherence; the slack keeps it below 1 / 1.12
_IN_PHASE = np.cos(np.radians(30))
_CONTROL = 1.3  # its weight: above one, so that a long recording gathers no evidence by chance
_ONCE = 0.4  # the weight of the tiles at the busiest instant
_N_OCTAVES = 16
_CLEAR = 2  # the evidence of a cluster that needs no second opinion
_EXCESS_ALONE, _PER_EVIDENCE = 0.55, 1.2  # weights of a gap's excess, for the best cluster in it
_TRACE, _PLACED = 0.03, 0.4  # a cluster's evidence to be counted, and to have a sure direction
_POSSIBLE, _ENOUGH, _SURE = 0.93, 1.25, 2.1  # a gap's support to warn, to count, and to be sure
_CROWDING = (2, 3, 4), (0.8, 1.05, 1.4)  # numbers of sources, and the weight of an excess at each
_MAX_ADDED = 4
_IN_SPAN = 0.05  # the sine of the angle to it


class Gap(NamedTuple):
    """What the tiles say of the arc between two neighbouring directions."""

    ends: np.ndarray  # two columns, whose positive combinations lie in the gap
    excess: float  # of tiles that cohere in phase, in deviations of its count
    direction: np.ndarray  # roughly, of a source that would explain them

    def holds(self, directions: np.ndarray) -> np.ndarray:
        """Tell which unit columns lie in the gap, and clear of its ends."""
        first, second = np.linalg.solve(self.ends, directions)
        return first * second > _SLACK / 2 * (first**2 + second**2)


def review(
    moments: Moments, clusters: np.ndarray, tally: np.ndarray, scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weigh the doubtful clusters of an election again, and add any that a gap lacks.

    Return them in falling order of their new evidence, on the election's scale.
    """
    taken = tally >= _CLEAR
    if taken.sum() >= 2 and len(clusters) > 2:
        tally = np.where(_are_blends(clusters, taken), tally / _CLEAR, tally)
    elif taken.sum() >= 2 and len(moments.octaves):
        clusters, tally = _fill_gaps(moments, clusters, tally, scales)
    order = np.argsort(-tally, kind="stable")
    return clusters[:, order], tally[order]


def _are_blends(clusters: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """Mark what lies in the span of the sources, where a further one had room to leave it."""
    span, rest = span_and_rest(clusters[:, taken])
    has_room = rest.size > 0 and span.shape[1] == taken.sum()
    return has_room & ~taken & (np.linalg.norm(rest.T @ clusters, axis=0) < _IN_SPAN)


def _fill_gaps(
    moments: Moments, clusters: np.ndarray, tally: np.ndarray, scales: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take a source from the gap with most support, as long as some gap has enough."""
    taken, reviewed = tally >= _CLEAR, tally.copy()
    for _ in range(_MAX_ADDED):
        gaps = _survey(moments, clusters[:, taken], scales)
        insiders = [np.flatnonzero(gap.holds(clusters) & ~taken) for gap in gaps]
        doubtful = np.concatenate(insiders)
        reviewed[doubtful] = tally[doubtful] / _CLEAR
        backing = np.array([tally[each].max(initial=0) for each in insiders])
        # The more sources lie outside a gap, the less often chance makes it positive.
        supports = np.array([gap.excess for gap in gaps]) * np.interp(len(gaps), *_CROWDING)
        supports *= _EXCESS_ALONE + _PER_EVIDENCE * backing
        best = supports.argmax()
        if supports[best] < _POSSIBLE:
            break
        if len(insiders[best]):
            index = insiders[best][0]
        else:
            index, clusters = len(tally), np.column_stack([clusters, gaps[best].direction])
            tally, reviewed, taken = (np.pad(each, (0, 1)) for each in (tally, reviewed, taken))
        # Two steady notes can stay in phase for long, so the votes must back a count a little.
        if supports[best] < _ENOUGH or backing[best] < _TRACE:
            reviewed[index] = max(reviewed[index], POSSIBLE)
            break
        is_sure = supports[best] >= _SURE and backing[best] >= _PLACED
        reviewed[index], taken[index] = SURE if is_sure else 1, True
    return clusters, reviewed


def _survey(moments: Moments, directions: np.ndarray, scales: np.ndarray) -> list[Gap]:
    """Test every gap between two or more directions, whose axes have `scales` in the channels."""
    angles = np.sort(np.arctan2(directions[1], directions[0]) % np.pi)
    angles = np.append(angles, angles[0] + np.pi)
    ends, noise = np.array([np.cos(angles), np.sin(angles)]), _noise_bound(moments, scales)
    return [_test(moments, ends[:, i : i + 2], noise) for i in range(len(angles) - 1)]


def _noise_bound(moments: Moments, scales: np.ndarray) -> np.ndarray:
    """Bound a tile's power of white noise on each axis, from the tiles' weakest directions."""
    first, second, cross, _ = moments.values[:, :: len(moments.octaves) // 2048 + 1].astype(float)
    heard, variances = first + second > _SILENT / 10, (scales / scales.max()) ** 2
    if not heard.any():
        return np.zeros(2)
    weakest = (first * second - cross**2)[heard] / (variances @ [first[heard], second[heard]])
    return 4 * np.median(weakest) * variances[::-1]


def _test(moments: Moments, ends: np.ndarray, noise: np.ndarray) -> Gap:
    outputs = _unmixed(moments.values, ends, noise)
    positive = np.flatnonzero(outputs[2] > 0)
    first, second, real, imaginary = outputs.take(positive, axis=1)
    first, second, size = np.abs(first), np.abs(second), np.sqrt(real**2 + imaginary**2)
    coherence = size / (np.sqrt(first * second) + _SLACK * (first + second) + _SILENT)
    in_phase, levels = real > _IN_PHASE * size, count_below(_LEVELS, coherence)
    likely, weights = np.flatnonzero(in_phase & (levels > 0)), np.ones(len(positive))
    if not len(likely):
        return Gap(ends, 0.0, unit(ends.sum(axis=1, keepdims=True)))

    # One instant is all that an accident has, or a cut that noise hides.
    starts, stops = moments.times.take(positive[likely], axis=1)
    weights[likely[at_busiest_instants(starts, stops, levels[likely] ** 2.0)]] = _ONCE
    shape = 2, _N_OCTAVES, len(_LEVELS) + 1
    cells = (in_phase * shape[1] + moments.octaves[positive]) * shape[2] + levels
    counts = np.bincount(cells, weights, np.prod(shape)).reshape(shape)

    ratios = np.log((second[likely] + _SILENT) / (first[likely] + _SILENT)) / 2
    ratio = np.exp(np.average(ratios, weights=coherence[likely].astype(float) ** 16))
    return Gap(ends, _excess(counts), unit(ends @ [[1], [ratio]]))


def _unmixed(values: np.ndarray, ends: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return the moments of the two outputs, less any positive cross-power of the noise."""
    (a, b), (c, d) = np.linalg.inv(ends)
    unmixing = [
        [a * a, b * b, 2 * a * b, 0],
        [c * c, d * d, 2 * c * d, 0],
        [a * c, b * d, a * d + b * c, 0],
        [0, 0, 0, a * d - b * c],
    ]
    outputs = np.array(unmixing, np.float32) @ values
    outputs[2] -= max(float(noise @ [a * c, b * d]), 0)
    return outputs


def _excess(counts: np.ndarray) -> float:
    """Compare the tiles in phase with the others, by frame length and above each coherence."""
    beside, within = counts[..., :0:-1].cumsum(axis=2)
    beside /= 2  # it spans 60°, against 30°
    excesses = (within - _CONTROL * beside) / np.sqrt(within + beside + 2)
    # An accident shows at one or two frame lengths, and a source at several in a row.
    third_best = np.sort(excesses, axis=0)[-3].max()
    best_run = (excesses[2:] + excesses[1:-1] + excesses[:-2]).max() / 3
    return float(third_best + best_run) / 2
