"""Bradley-Terry strengths with clustered errors, and their correction by a judge's outcomes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr, ndtri, stdtr, stdtrit

from vbench.stats.battle_design import Design
from vbench.stats.clusters import Floats, Ints
from vbench.stats.multiple import ALPHA, holm, position_ranges

POINTS = 400 / np.log(10)  # of a rating, to one unit of log odds
_MOST_TERMS = 12
_JUDGE_PRECISION = 0.01  # keeps the judge's own fit finite, whoever never loses before it


@dataclass(frozen=True, slots=True)
class Judged:
    """A judge's outcome for each battle or NaN, and the place of its other order or −1."""

    outcome: Floats
    swapped: Ints


@dataclass(frozen=True, slots=True)
class Strengths:
    """Log odds that average 0. An interval is never narrower than without clustering."""

    values: Floats
    clustered: Floats  # their covariance
    independent: Floats  # the same, if battles on one prompt were independent
    clusters: Ints  # in which each model has an outcome
    freedom: Floats  # each model's degrees of freedom; NaN if it has one cluster
    slope: float | None  # of the covariate
    trust: float  # λ, the weight of the judge

    def margins(self, anchor: int | None = None) -> Floats:
        """Give half of each 95% interval, for the gap to the anchor or else to the mean."""
        both = self.clustered, self.independent
        if anchor is None:
            errors, freedom = [np.diag(one) ** 0.5 for one in both], self.freedom
        else:
            errors = [_gap_errors(one)[anchor] for one in both]
            freedom = np.minimum(self.freedom, self.freedom[anchor])
        return np.asarray(np.maximum(stdtrit(freedom, 0.975) * errors[0], ndtri(0.975) * errors[1]))

    def rank_ranges(self) -> tuple[Ints, Ints]:
        """Give each model's best and worst rank, by t tests of all pairs, adjusted by Holm."""
        a, b = np.triu_indices(len(self.values), 1)
        gaps, freedom = (
            self.values[a] - self.values[b],
            np.minimum(self.freedom[a], self.freedom[b]),
        )
        t, z = (
            np.abs(gaps) / _gap_errors(one)[a, b].clip(min=1e-12)
            for one in (self.clustered, self.independent)
        )
        is_clear = holm(2 * np.maximum(stdtr(freedom, -t), ndtr(-z))) < ALPHA
        beats = np.zeros(self.clustered.shape, bool)
        beats[a, b], beats[b, a] = is_clear & (gaps > 0), is_clear & (gaps < 0)
        return position_ranges(beats)


def _gap_errors(covariance: Floats) -> Floats:
    own = np.diag(covariance)
    return np.asarray(np.sqrt((own[:, None] + own - 2 * covariance).clip(min=0)))


@dataclass(frozen=True, slots=True)
class _Regression:
    """A fit to the battles that have an outcome."""

    design: Design
    weights: Floats
    information: Floats  # of each battle
    inverse: Floats  # of the information matrix

    def influence(self, scores: Floats) -> Floats:
        """Turn each cluster's score into its pull on the coefficients.

        A fit leans towards each cluster, and so hides some of its error. Bell and McCaffrey's
        (2002) CR2 undoes that by (I − leverage)^−½, which is summed here as a binomial series.
        """
        term = scores @ self.inverse
        total, size = term.copy(), np.vdot(term, term)
        for power in range(1, _MOST_TERMS):
            leaning = self.information * self.design.log_odds(term) * (1 - 0.5 / power)
            term = self.design.cluster_totals(leaning) @ self.inverse
            total += term
            if np.vdot(term, term) <= 1e-6 * size:
                break
        return total

    def sizes(self) -> tuple[Ints, Floats]:
        """Count each model's clusters. Its degrees of freedom are Kish's count of them, less 1."""
        design, variances = self.design, np.tile(self.weights * self.information, 2)
        pairs = np.tile(design.cluster, 2) * design.models + np.concatenate([design.a, design.b])
        each = np.bincount(pairs, variances, design.clusters * design.models)
        each = each.reshape(-1, design.models)
        effective = each.sum(axis=0) ** 2 / np.einsum("ij,ij->j", each, each)
        clusters = np.count_nonzero(each, axis=0)
        return clusters, np.where(clusters > 1, np.maximum(effective - 1, 1), np.nan)


def _inverse(products: Floats) -> Floats:
    return np.asarray(np.linalg.pinv(products, rcond=1e-12, hermitian=True), np.float64)


def strengths(
    design: Design, outcome: Floats, weights: Floats, judged: Judged | None = None
) -> Strengths | None:
    """Fit the battles whose `outcome` is not NaN, or give None if they fix no finite strengths.

    With `judged`, take the one step of PPI++ (Angelopoulos, Duchi and Zrnic 2023,
    arXiv:2311.01453), as Boyeau et al. (2024, arXiv:2403.07008) apply that method to battles.
    """
    is_known = ~np.isnan(outcome)
    known, weights = design.rows(is_known), weights[is_known] / weights[is_known].mean()
    coefficients = known.fit(outcome[is_known], weights)
    if coefficients is None:
        return None
    chance = expit(known.log_odds(coefficients))
    errors, information = weights * (outcome[is_known] - chance), weights * chance * (1 - chance)
    fit = _Regression(known, weights, information, _inverse(known.products(information)))
    own = slice(design.models)
    influence = fit.influence(known.cluster_totals(errors))[:, own]
    # Ties vary less than wins and losses do. The 1s keep a few ties from looking certain.
    dispersion = (errors @ errors + 1) / (weights @ information + 1)
    independent = dispersion * fit.inverse @ known.products(weights * information) @ fit.inverse
    trust = 0.0
    if judged and (luck := _luck(design, ~is_known, fit, judged)):
        shift, pull = luck[0], luck[1][:, own]
        before, size = np.vdot(influence, influence), np.vdot(pull, pull)
        if min(before, size) > 1e-12:
            trust = float(np.clip(np.vdot(influence, pull) / size, 0, 1))
            coefficients, influence = coefficients - trust * shift, influence - trust * pull
            independent = independent * np.vdot(influence, influence) / before
    clusters, freedom = fit.sizes()
    return Strengths(
        values=coefficients[own],
        clustered=influence.T @ influence,
        independent=independent[own, own],
        clusters=clusters,
        freedom=freedom,
        slope=None if design.covariate is None else float(coefficients[-1]),
        trust=trust,
    )


def _luck(
    design: Design, is_unvoted: NDArray[np.bool_], fit: _Regression, judged: Judged
) -> tuple[Floats, Floats] | None:
    """Measure how far the voted battles flatter each model, by the judge, and each cluster's part.

    The judge's outcomes are taken as departures from its own ratings. So its taste for a model
    cancels, and a voted battle that it has not seen counts as no departure.
    """
    is_seen, has_other = ~np.isnan(judged.outcome), judged.swapped >= 0
    if not (is_seen & is_unvoted & (~has_other | is_unvoted[judged.swapped])).any():
        return None  # it has seen no two outputs that people have not
    seen = design.rows(is_seen)
    coefficients = seen.fit(judged.outcome[is_seen], np.ones(len(seen.a)), _JUDGE_PRECISION)
    if coefficients is None:
        return None
    chance = expit(design.log_odds(coefficients))
    departure, spread = np.nan_to_num(judged.outcome - chance), chance * (1 - chance)
    # The mean of both orders is free of the judge's taste for a side.
    orders = is_seen.astype(int) + (has_other & is_seen[judged.swapped])
    both = (departure - np.where(has_other, departure[judged.swapped], 0)) / np.maximum(orders, 1)
    voted, weights = fit.design, fit.weights * (orders > 0)[~is_unvoted]
    # This scales the sum over all judged battles to the voted ones, pair by pair.
    scale = _inverse(seen.products(spread[is_seen])) @ voted.products(weights * spread[~is_unvoted])
    scores = voted.cluster_totals(weights * both[~is_unvoted])
    scores -= seen.cluster_totals(departure[is_seen]) @ scale
    shift = scores.sum(axis=0) @ fit.inverse
    scores -= voted.cluster_totals(fit.information * voted.log_odds(shift))
    return shift, fit.influence(scores)
