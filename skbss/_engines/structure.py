"""Find out which structure each output has, and score it by all of that at once.

Each kind of structure gives an output a score, and its score is the mean of those that the data
support. A score's curvature equals its variance, so in each pair of outputs the mean is ruled by
whichever kind tells that pair apart best. Averaging the best score with a worse one costs at most
an eighth in variance, while choosing one kind by likelihood can cost everything: two sources may
owe most of their likelihood to a spectrum that they share.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._core.base import Solution
from .._core.whitening import White
from . import block_autoregressive, envelopes, learned_density, local_variance
from .identifiability import highest_gaussian_score, like_rows
from .noisy_likelihood import Trust, descend
from .oblique import diagonals
from .pieces import cut
from .terms import Terms

KINDS = "non-Gaussian", "coloured", "non-stationary", "time-frequency"
SHAPE, SPECTRUM, ENVELOPE, JOINT = range(len(KINDS))

_HIGHEST_ORDER = 16
_LEAST_EVIDENCE = 12  # χ², for a density to be used
_LEAST_Z = 4
_RULING_GAIN = 0.12  # a joint gain that leaves the other kinds nothing to add
_PLAIN_GAIN = 0.1
_MOSTLY = 0.7
_IMPOSSIBLE_NOISE = 4  # times the entropy power of an output
_ROUND_STEPS = 12
_MOST_ROUNDS = 8
_SUPPORTING_WEIGHT = 0.1
_STALE = 0.05  # the move after which the outputs are examined again
_LEAST_CURVATURE = 0.7  # of that for independent outputs


def chance_evidence(group_size: int | np.ndarray) -> np.ndarray:
    """Return the most evidence of a density that a search finds among so many Gaussian sources."""
    return highest_gaussian_score(group_size) ** 2


class Models:
    """A model of each kind for each output, and which of them are in use."""

    def __init__(self, white: White, W: np.ndarray, is_coupled: bool) -> None:
        self._white = white.fast
        self.hop = local_variance.choose_hop(white.fast, W)
        self.pieces = cut(white.fast, self.hop)
        self.frames = self.pieces.transformed()
        order = block_autoregressive.choose_order(white.fast, None, _HIGHEST_ORDER)
        self._lagged = block_autoregressive.covariances(white, order, 1e-3)
        self.shape_leads = False
        self._examine(W)
        if is_coupled and self._ruled.mean() < 0.5:
            self.lead_by_shape(W)

    def lead_by_shape(self, W: np.ndarray) -> None:
        """From now on, let spectra settle only what the densities leave open."""
        self.shape_leads = True
        self._examine(W)

    def solve(self, trust: Trust, W: np.ndarray, tol: float, max_iter: int) -> Solution:
        """Descend, and refit the models until they no longer call for a significant move."""
        n_iter, model = 0, partial(self._evaluate, trust)
        for _ in range(_MOST_ROUNDS):
            if np.abs(W - self._examined_at).max() > _STALE:
                self._examine(W)
            elif self.used[:, SHAPE].any() and W is not self._examined_at:
                self._learn_densities(W)
            found = descend(model, trust, W, tol, min(max_iter - n_iter, _ROUND_STEPS))
            step, W, n_iter = found.unmixing - W, found.unmixing, n_iter + found.n_iter
            if n_iter == max_iter or (found.converged and self._is_settled(W, step)):
                return found._replace(n_iter=n_iter)
        found = descend(model, trust, W, tol, max_iter - n_iter)
        return found._replace(n_iter=n_iter + found.n_iter)

    def _is_settled(self, W: np.ndarray, step: np.ndarray) -> bool:
        if np.abs(W - self._examined_at).max() > _STALE:
            return False
        # An edge in a density sharpens as the leaks that blur it shrink.
        return SHAPE not in self.terms or (step**2).sum(axis=1) @ self.terms[SHAPE].slope < 0.05

    def _examine(self, W: np.ndarray) -> None:
        """Decide which kinds of structure each output has."""
        n, n_samples = len(W), len(self._white)
        self._examined_at = W
        self.gains, self.used = np.zeros((n, len(KINDS))), np.zeros((n, len(KINDS)), dtype=bool)
        profiles = diagonals(W, self._lagged.stack)
        self._orders, self._filters, self.gains[:, SPECTRUM] = _autoregressions(profiles, n_samples)
        self.used[:, SPECTRUM] = self._orders > 0

        self.by_innovations = np.zeros(n, dtype=bool)
        self._learn_densities(W)
        self.gains[:, SHAPE] = self._density.negentropy
        # Neighbours that are alike count for less than one sample each.
        self._plain_evidence = self._density.evidence / (2 * (profiles**4).sum(axis=0) - 1).clip(1)
        self.evidence = self._plain_evidence.copy()
        self.used[:, SHAPE] = self.shape_leads | (self.evidence > _LEAST_EVIDENCE)
        if not self.shape_leads:
            self._examine_changes(W)
        self.gains = np.maximum(self.gains, 1e-6)

    def _examine_changes(self, W: np.ndarray) -> None:
        whole, joint = local_variance.gains(self.frames, W)
        self.gains[:, JOINT] = whole
        self._ruled = np.zeros(len(W), dtype=bool)
        has_frames = min(self.frames.blocks[-1].shape[2:]) >= 8
        is_sharper = has_frames & (whole > 1.5 * self.gains[:, SHAPE])
        if has_frames:
            self._ruled = is_sharper & (joint > _RULING_GAIN)
            # A fixed score for a spike is too brittle. Local variances follow it as it narrows.
            self._ruled |= self._density.is_spike & (whole > 0.5)
            self.used[:, JOINT] = self._ruled | (joint > 0.02 + 3 / len(self._white) ** 0.5)
        if not self._ruled.all() and self.hop >= envelopes.STEP:
            self._widths, self.gains[:, ENVELOPE], z_scores = envelopes.find_envelopes(
                self.pieces, W, self._filters
            )
            self.used[:, ENVELOPE] = z_scores > _LEAST_Z
            # A spectrum under an envelope is their product, which a mean of scores falls short of.
            both = (self.gains * self.used)[:, [SPECTRUM, ENVELOPE]].min(axis=1) > _PLAIN_GAIN
            both &= is_sharper
            self.used[both] = False, True, False, True
            self._examine_innovations(W, self.used[:, SPECTRUM] & ~self._ruled & ~both)
        self.used[self._ruled, :JOINT] = False

    def _examine_innovations(self, W: np.ndarray, coloured: np.ndarray) -> None:
        """Undo the filters, which bring a source nearer to Gaussian, if that shows more."""
        if not coloured.any():
            return
        self._innovations = learned_density.learn(self.pieces, W, self._filters)
        evidence = self._innovations.evidence
        better = coloured & (evidence > 2 * np.maximum(self.evidence, _LEAST_EVIDENCE))
        self.by_innovations, self.evidence[better] = better, evidence[better]
        self.gains[better, SHAPE] = self._innovations.negentropy[better]
        self.used[better, SHAPE] = True

    def _learn_densities(self, W: np.ndarray) -> None:
        # Where the densities lead, as in EEG, their peaks are all that tells weak outputs apart.
        self._density = learned_density.learn(self.pieces, W, doubts_peaks=not self.shape_leads)
        if self.by_innovations.any():
            self._innovations = learned_density.learn(self.pieces, W, self._filters)

    def _evaluate(self, trust: Trust, W: np.ndarray, floors: np.ndarray) -> Terms:
        """Average each output's scores. An output without structure has the white Gaussian one."""
        self.terms: dict[int, Terms] = {}
        for kind in np.flatnonzero(self.used.any(axis=0)).tolist():
            self.terms[kind] = _white_gaussian_terms(W)
            for rows, parts in self._terms(kind, W, floors, trust):
                for whole, part in zip(self.terms[kind], parts, strict=True):
                    whole[rows] = part
        weights = self.used * 1.0
        weights[:, SPECTRUM] *= _SUPPORTING_WEIGHT if self.shape_leads else 1
        if trust.noise is None:
            weights[self.by_innovations, SPECTRUM] = 0  # their density's score includes it
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
        plain, mean = _white_gaussian_terms(W), _white_gaussian_terms(W)
        for kind, terms in self.terms.items():
            if kind == SHAPE:
                # A few spikes of another output can rule the curvature, and land where the score
                # is flat or falls. The step would then be far too long.
                least = _LEAST_CURVATURE * terms.slope * ~self.by_innovations
                terms = terms._replace(curvature=np.maximum(terms.curvature, least[:, None]))
            for total, part, base in zip(mean, terms, plain, strict=True):
                total += (weights[:, kind] * (part - base).T).T
        return mean

    def _terms(
        self, kind: int, W: np.ndarray, floors: np.ndarray, trust: Trust
    ) -> Iterator[tuple[np.ndarray, Terms]]:
        """Evaluate one kind, for groups of the rows that use it."""
        (rows,) = np.nonzero(self.used[:, kind])
        if kind == JOINT:
            yield rows, local_variance.time_frequency(self.frames, W, floors).of(rows)
        elif kind == ENVELOPE:
            yield rows, envelopes.envelope_terms(self.pieces, self._widths[rows], rows, W, floors)
        elif kind == SPECTRUM:
            yield rows, _spectrum_terms(self._lagged, self._orders, W, floors).of(rows)
        else:
            # The filters have no floor, so they would raise the noise.
            is_filtered = self.by_innovations[rows] & (trust.noise is None)
            if len(some := rows[~is_filtered]):
                scores = self._density.scores[some]
                yield some, learned_density.density_terms(self.pieces, scores, some, W)
            if len(some := rows[is_filtered]):
                gaussian = _spectrum_terms(self._lagged, self._orders, W, 0 * floors).of(some)
                model = self._innovations.scores[some], self._filters[some], gaussian
                yield some, learned_density.innovation_terms(self.pieces, *model, some, W)

    def inseparable(self, W: np.ndarray, trust: Trust) -> np.ndarray:
        """Return the outputs that no kind of structure tells from some other."""
        n_cells, alike = self.frames.n_cells, np.ones(W.shape, dtype=bool)
        if SPECTRUM in self.terms:
            alike = block_autoregressive.alike_outputs(self._white, self._lagged, W)
        for kind in self.terms.keys() & {ENVELOPE, JOINT}:
            used = self.used[:, kind]
            blind = self.terms[kind].alike(n_cells)
            alike &= np.outer(~used, ~used) | np.outer(used, used) & blind
        # Gaussian sources under one envelope have heavy tails, but in every direction alike.
        varying = self.used[:, ENVELOPE] | self.used[:, JOINT]
        is_round = np.outer(varying, varying)
        if SHAPE in self.terms:
            terms = self.terms[SHAPE]
            slopes = terms.slope / np.where(self.by_innovations, (self._filters**2).sum(axis=1), 1)
            is_round &= terms.contrast() < (np.outer(slopes, slopes) - 1) / 3
        own = self.evidence if trust.noise is None else self._plain_evidence
        evidence = np.maximum.outer(own, own)
        return like_rows(
            lambda size: alike & (is_round | (evidence < chance_evidence(size))), len(W)
        )

    def is_taken_for_noise(self, W: np.ndarray, trust: Trust) -> bool:
        """Tell whether the supposed noise makes up most of a steady output that is not Gaussian."""
        is_source = (self.gains[:, SHAPE] > _PLAIN_GAIN) & ~self.used[:, JOINT]
        return bool((trust.output_noise(W).diagonal()[is_source] > _MOSTLY).any())

    def rules_out_noise(self, W: np.ndarray, trust: Trust) -> bool:
        """Tell whether an output has plainly less entropy than its supposed noise alone would."""
        powers = trust.output_noise(W).diagonal() * np.exp(2 * self.gains[:, SHAPE])
        return bool(powers.max() > _IMPOSSIBLE_NOISE)

    def lag_one(self, W: np.ndarray) -> np.ndarray:
        """Return each output's correlation with its previous sample."""
        return self.lag_one_matrix(W).diagonal()

    def lag_one_matrix(self, W: np.ndarray) -> np.ndarray:
        """Return the outputs' symmetric covariance at a lag of one."""
        return W @ self._lagged.stack[1:2].sum(axis=0) @ W.T

    def names(self) -> np.ndarray:
        """Name the kind of structure that counts most for each output."""
        gains = self.gains * self.used
        # A density is used on less evidence than it takes to name it, as using it costs little.
        shape = np.inf if self.shape_leads else gains[:, SHAPE]
        gains[:, SHAPE] = np.where(self.evidence > 2 * _LEAST_EVIDENCE, shape, 0)
        return np.where(gains.any(axis=1), np.take(KINDS, gains.argmax(axis=1)), "none")


def _autoregressions(profiles: np.ndarray, n_samples: int) -> tuple[np.ndarray, ...]:
    """Choose each output's order by BIC. Return the orders, whitening filters and gains."""
    highest, n = len(profiles) - 1, profiles.shape[1]
    orders = np.unique(np.minimum([0, 1, 2, 4, 8, _HIGHEST_ORDER], highest))
    filters, gains = np.zeros((len(orders), n, highest + 1)), np.zeros((len(orders), n))
    for index, order in enumerate(orders):
        taps, variances = block_autoregressive.levinson(profiles[: order + 1])
        filters[index, :, : order + 1] = (taps / np.sqrt(variances)).T
        gains[index] = np.log(profiles[0] / variances) / 2
    costs = (orders + (orders > 0)) * np.log(n_samples) / (2 * n_samples)
    best = (gains - costs[:, None]).argmax(axis=0), np.arange(n)
    return orders[best[0]], filters[best][:, : orders[best[0]].max() + 1], gains[best]


def _white_gaussian_terms(W: np.ndarray) -> Terms:
    return Terms(W @ W.T, np.ones(W.shape), np.ones(len(W)))


def _spectrum_terms(
    lagged: block_autoregressive.Covariances, orders: np.ndarray, W: np.ndarray, floors: np.ndarray
) -> Terms:
    """Evaluate autoregressive Gaussian models of these orders, which takes no pass."""
    matrices = W @ lagged.stack @ W.T
    profiles = np.einsum("kii->ik", matrices)
    floored, weights = profiles.copy(), np.zeros(profiles.shape)
    floored[:, 0] += floors
    for order in np.unique(orders):
        rows = orders == order
        weights[rows, : order + 1] = lagged.model(floored[rows, : order + 1])[1]
    return Terms(np.einsum("ik,kij->ij", weights, matrices), weights @ profiles.T, weights[:, 0])
