"""Unweighted κ between two scorers of battles, whose outcomes are 1, 0 or ½."""

import numpy as np
from scipy.special import stdtr

from vbench.stats.bootstrap import percentile_interval, resampled_sums
from vbench.stats.clusters import Clusters, Floats, Ints
from vbench.stats.means import Estimate

_OUTCOMES = (1.0, 0.0, 0.5)


def _totals(judge: Floats, human: Floats, weights: Floats, clusters: Clusters) -> Floats:
    """For each cluster, add up all the battles, those agreed on, and each side's outcomes."""
    margins = (side == outcome for side in (judge, human) for outcome in _OUTCOMES)
    terms = (np.ones(len(judge)), judge == human, *margins)
    return np.array([clusters.totals(term * weights) for term in terms]).T


def _kappa(sums: Floats) -> Floats:
    shares = sums / sums[..., :1]
    room = 1 - (shares[..., 2:5] * shares[..., 5:]).sum(axis=-1)
    is_defined = room > 1e-12
    return np.where(is_defined, 1 - (1 - shares[..., 1]) / np.where(is_defined, room, 1), np.nan)


def kappa_draws(
    judges: list[Floats], human: Floats, weights: Floats, clusters: Ints, seed: int
) -> Floats:
    """Give each judge's κ (a column): the sample's in the first row, then each resample's."""
    groups = Clusters(clusters)
    totals = np.hstack([_totals(one, human, weights, groups) for one in judges])
    sums = np.vstack([totals.sum(axis=0), resampled_sums(totals, seed)])
    return np.column_stack([_kappa(own) for own in np.hsplit(sums, len(judges))])


def estimate_of(draws: Floats, clusters: int) -> Estimate:
    """Make an estimate of a column of `kappa_draws`, or of the difference of two."""
    if np.isnan(draws[0]):
        return Estimate(n=clusters)
    low, high = percentile_interval(draws[1:]) if clusters > 1 else (None, None)
    return Estimate(float(draws[0]), low, high, clusters)


def difference_p_value(gaps: Floats, clusters: int) -> float | None:
    """Test a difference of two columns of `kappa_draws`, as two judges' scores are tested."""
    if np.isnan(gaps[0]) or clusters < 2 or not len(draws := gaps[1:][~np.isnan(gaps[1:])]):
        return None
    tail = min(int((draws <= 1e-12).sum()), int((draws >= -1e-12).sum()))
    error = max(float(draws.std()) * (clusters / (clusters - 1)) ** 0.5, 1e-12)
    by_t = 2 * float(stdtr(clusters - 1, -abs(gaps[0]) / error))
    return min(1.0, max(by_t, 2 * (tail + 1) / (len(draws) + 1)))
