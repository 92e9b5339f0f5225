"""Cohen's κ (1960, doi:10.1177/001316446002000104; weighted: 1968, doi:10.1037/h0026256)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from vbench.stats.bootstrap import (
    difference_p_value,
    estimate_of,
    resampled_sums,
)
from vbench.stats.clusters import Clusters
from vbench.stats.means import Estimate, Floats, Ints

MIN_RATED = 30
_MOST_GROWTH = 50


@dataclass(frozen=True, slots=True)
class Pairs:
    """The (verdict, rating) pairs, one an element. Levels count from 0, the scale's bottom."""

    judge: Ints
    human: Ints
    weights: Floats
    clusters: Ints

    def take(self, rows: Ints) -> "Pairs":
        return Pairs(self.judge[rows], self.human[rows], self.weights[rows], self.clusters[rows])


@dataclass(frozen=True, slots=True)
class Levels:
    """The labels of κ: the whole numbers from `low` to `high`, of which a point has `per_point`."""

    low: int
    high: int
    per_point: int = 1

    def __len__(self) -> int:
        return self.high - self.low + 1

    def of(self, scores: Floats) -> Ints:
        """Round scores to levels. Halves go up, since half to even would favour even scores."""
        if (self.low, self.high) == (0, 100):
            # 0.285 × 100 is 28.499999999999996, whether we or the user multiplied it.
            scores = np.round(scores * self.per_point, 9)
        return np.floor(scores + 0.5).astype(np.int64) - self.low


HUNDREDTHS = Levels(0, 100, per_point=100)


def confusion(pairs: Pairs, levels: int) -> Floats:
    """Weighted counts over the whole scale: the judge in rows, people in columns."""
    cells = np.bincount(pairs.judge * levels + pairs.human, pairs.weights, minlength=levels**2)
    return cells.astype(np.float64).reshape(levels, levels)


def cohen_kappa(counts: Floats, weighting: Literal["none", "linear", "quadratic"]) -> float | None:
    """κ of a confusion matrix, or None when both sides only ever gave the same single label."""
    levels = np.arange(len(counts))
    distance = np.abs(levels[:, None] - levels[None, :])
    penalty = {"none": distance > 0, "linear": distance, "quadratic": distance**2}[weighting]
    by_chance = (penalty * np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum()
    if by_chance == 0:
        return None
    return float(1 - (penalty * counts).sum() * counts.sum() / by_chance)


def terms(a: Ints, b: Ints) -> list[Ints]:
    """For each pair, its part of the five sums that quadratic κ depends on, on any scale."""
    return [np.ones(len(a), np.int64), a, b, a**2 + b**2, (a - b) ** 2]


def _moments(pairs: Pairs) -> Floats:
    clusters = Clusters(pairs.clusters)
    sums = [clusters.totals(term * pairs.weights) for term in terms(pairs.judge, pairs.human)]
    return np.array(sums).T


def _by_chance(sums: Floats) -> Floats:
    weight, a, b, squares, _ = sums.T
    return np.asarray(squares - 2 * a * b / weight)


def _quadratic(sums: Floats) -> Floats:
    by_chance, (squares, observed) = _by_chance(sums), sums.T[3:]
    defined = by_chance > 1e-12 * squares
    return np.where(defined, 1 - observed / np.where(defined, by_chance, 1), np.nan)


def influence(pairs: Pairs) -> Floats:
    """Each pair's first-order part of the error in quadratic κ, which must be defined."""
    shares, a, b = pairs.weights / pairs.weights.sum(), pairs.judge, pairs.human
    by_chance, observed = a**2 + b**2 - 2 * (a * (shares @ b) + b * (shares @ a)), (a - b) ** 2
    expected = shares @ (a**2 + b**2) - 2 * (shares @ a) * (shares @ b)
    own = ((shares @ observed) / expected * by_chance - observed) / expected
    return np.asarray(shares * (own - shares @ own))


def quadratic_kappa(pairs: Pairs, seed: int) -> Estimate:
    """Quadratic κ with a percentile bootstrap over clusters."""
    return kappa_of_sums(_moments(pairs), seed)


def kappa_of_sums(moments: Floats, seed: int) -> Estimate:
    """Quadratic κ and its interval from the sums of `terms`, with a row for each cluster."""
    sums = np.vstack([moments.sum(axis=0), resampled_sums(moments, seed)])
    return estimate_of(_quadratic(sums), len(moments))


def _paired_sums(sides: Sequence[Pairs], seed: int) -> list[Floats]:
    """Each judge's five sums: the sample's in the first row, and then each resample's."""
    moments = np.hstack([_moments(side) for side in sides])
    return np.hsplit(np.vstack([moments.sum(axis=0), resampled_sums(moments, seed)]), len(sides))


def paired_draws(sides: Sequence[Pairs], seed: int) -> tuple[Floats, Floats]:
    """Several judges' quadratic κ on the same pairs, and the same in each resample (a row)."""
    kappas = np.column_stack([_quadratic(own) for own in _paired_sums(sides, seed)])
    return kappas[0], kappas[1:]


def kappa_difference(
    a: Pairs, b: Pairs, seed: int, *, targeted: bool = False
) -> tuple[Estimate, float | None]:
    """Quadratic κ of `a` minus that of `b`, and its two-sided p value, by a paired bootstrap.

    A `targeted` sample has few pairs on which the two agree, so κ's denominator is rough. That has
    no bearing on the difference's sign, so the t test is then of their product.
    """
    first, second = _paired_sums([a, b], seed)
    gaps = _quadratic(first) - _quadratic(second)
    difference = estimate_of(gaps, len(np.unique(a.clusters)))
    if difference.low is None:
        return difference, None
    degrees = difference.n - 1.0
    if targeted:
        denominators = _by_chance(first) + _by_chance(second)
        gaps = gaps * denominators / denominators[0]
        # Satterthwaite's degrees of freedom, since only some of the prompts bear on it.
        squares = Clusters(a.clusters).totals(influence(a) - influence(b)) ** 2
        degrees = min(degrees, float(squares.sum() ** 2 / (squares @ squares or 1)) or 1)
    return difference, difference_p_value(gaps, difference.n, degrees)


def trust(kappa: Estimate, rated_generations: int, threshold: float) -> str:
    if rated_generations < MIN_RATED:
        return "too few"
    if kappa.low is not None and kappa.low > threshold:
        return "trusted"
    if kappa.high is not None and kappa.high < threshold:
        return "unreliable"
    return "undecided"


def ratings_to_decide(kappa: Estimate, rated_generations: int, threshold: float) -> int | None:
    """How many more ratings would put the interval on one side, if κ stayed where it is.

    An interval narrows with the square root of its size. None if κ is too near the threshold.
    """
    to_start = max(0, MIN_RATED - rated_generations)
    if kappa.value is None or kappa.low is None or kappa.high is None or kappa.n < 10:
        return to_start or None
    if kappa.low > threshold or kappa.high < threshold:
        return to_start
    reach = kappa.value - kappa.low if kappa.value > threshold else kappa.high - kappa.value
    gap = abs(kappa.value - threshold)
    if reach**2 >= _MOST_GROWTH * gap**2:
        return None
    return max(1, to_start, math.ceil(rated_generations * ((reach / gap) ** 2 - 1)))
