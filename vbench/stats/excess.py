"""Whether a loss is higher in a slice than in the rest, like against like."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import stdtr

from vbench.stats.clusters import Floats, Ints

_LEAST_SKEW = 1e-6  # below it the score is taken as symmetric, which errs on the safe side


def _adding(labels: Ints) -> tuple[sparse.csc_array, Ints]:
    """Give the matrix that adds up rows by their labels, and each row's place among the labels."""
    places, n = np.unique(labels, return_inverse=True)[1], len(labels)
    return sparse.csc_array((np.ones(n), places, np.arange(n + 1))), places


def side_means(values: Floats, inside: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each column of 0 and 1, the weighted mean of the values inside it, and outside it."""
    total, size = (weights * values) @ inside, weights @ inside
    return total / size, (weights @ values - total) / (weights.sum() - size)


def skewed_as_normal(score: ArrayLike, skew: ArrayLike) -> Floats:
    """Give the normal score with the same upper tail, by Wilson and Hilferty's cube root."""
    skew = np.maximum(skew, _LEAST_SKEW)
    return np.asarray(6 / skew * (np.cbrt(1 + skew * score / 2) - 1) + skew / 6)


def skewed_quantile(normal: float, skew: float) -> float:
    """Undo `skewed_as_normal`."""
    skew = max(skew, _LEAST_SKEW)
    return 2 / skew * ((1 + skew * normal / 6 - skew**2 / 36) ** 3 - 1)


def excess_p_values(
    losses: Floats, slices: NDArray[np.bool_], strata: Ints, weights: Floats, clusters: Ints
) -> Floats:
    """For each loss (a row) and slice (a column), a one-sided p value for a higher loss inside.

    It is a stratified score test, as in Mantel's trend test: elements are compared only within
    their stratum, and the variance is that of the whole stratum, which a small slice could not
    estimate for itself. Rare large losses skew the score, so its tail is a gamma's. Clusters and
    unequal weights enter as a design effect of at least 1.

    Each slice needs an element on both sides. One that shares no stratum with the rest, or only
    strata in which the loss is constant, gets 1.
    """
    (by_stratum, stratum), (by_cluster, cluster) = _adding(strata), _adding(clusters)
    inside, totals = slices.astype(np.float64), by_stratum @ weights
    sizes, least = np.bincount(stratum), 1e-18 * (weights @ weights)
    contrast = inside - (by_stratum @ (weights[:, None] * inside) / totals[:, None])[stratum]
    weighted = weights[:, None] * contrast
    # The contrast, at the weight that it would have if each side were a simple random sample.
    even = np.where(slices, *side_means(weights, inside, np.ones(len(weights)))) * contrast
    squares = weighted * even
    squares_by_stratum, cubes_by_stratum = by_stratum @ squares, by_stratum @ (squares * even)
    members, size = by_cluster @ inside, np.bincount(cluster)[:, None]
    prompts = np.minimum((members > 0).sum(axis=0), (members < size).sum(axis=0))

    def p_values(loss: Floats) -> Floats:
        residual = loss - (by_stratum @ (weights * loss) / totals)[stratum]
        second, third = (by_stratum @ (weights * residual**power) / totals for power in (2, 3))
        variance = (second * sizes / np.maximum(sizes - 1, 1)) @ squares_by_stratum
        is_testable = variance > least
        variance = np.where(is_testable, variance, 1)

        spread = residual[:, None] - np.where(slices, *side_means(residual, inside, weights))
        drawn = by_cluster @ (weighted * spread)
        as_simple = np.maximum(np.einsum("is,is,is->s", squares, spread, spread), least)
        design_effect = np.maximum(1, np.einsum("cs,cs->s", drawn, drawn) / as_simple)

        score = residual @ weighted / np.sqrt(variance * design_effect)
        skew = third @ cubes_by_stratum / variance**1.5 * np.sqrt(design_effect)
        normal = skewed_as_normal(score, skew)
        # Only the variance that the design adds is estimated from the smaller side's clusters.
        freedom = np.maximum(prompts - 1, 1) / np.maximum(1 - 1 / design_effect, 1e-3) ** 2
        return np.where(is_testable, stdtr(freedom, -normal), 1.0)

    return np.array([p_values(loss) for loss in losses])
