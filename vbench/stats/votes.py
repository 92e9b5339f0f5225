"""Unweighted κ between two scorers of battles, whose outcomes are 1, 0 or ½."""

import numpy as np

from vbench.stats.bootstrap import resampled_sums
from vbench.stats.clusters import Clusters, Floats, Ints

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
