"""Choosing which models should meet next, so that their ranking is settled soonest."""

import numpy as np
from scipy.special import expit

from vbench.stats.bradley_terry import information, shrunk_strengths
from vbench.stats.clusters import Floats, Ints

_PRIOR_PRECISION = 0.25  # of a strength, in log odds: a standard deviation of about 350 points


def next_pairs(wins: Floats, available: Ints, count: int) -> Ints:
    """Share out games among the pairs of models, and give the number for each.

    `available[i, j]`, for i < j, is the most that those two can have. Each game goes where it most
    lowers the variances of the gaps between models, of which a gap counts for less the surer its
    sign is. The result is the upper triangle of a matrix, like `available`.
    """
    strengths = shrunk_strengths(wins, _PRIOR_PRECISION)
    precision = information(wins + wins.T, strengths) + _PRIOR_PRECISION * np.eye(len(wins))
    covariance: Floats = np.linalg.inv(precision).astype(np.float64)
    gaps = strengths[:, None] - strengths
    worth = expit(gaps) * expit(-gaps)  # the information in one game
    chosen = np.zeros_like(available)
    for _ in range(min(count, int(available.sum()))):
        variances = _of_gaps(covariance) + np.eye(len(wins))
        weights = (np.exp(-(gaps**2) / (2 * variances)) + 1e-9) / variances
        reach = _of_gaps(covariance @ (np.diag(weights.sum(axis=1)) - weights) @ covariance)
        gain = np.where(chosen < available, worth * reach / (1 + worth * variances), -np.inf)
        i, j = np.unravel_index(np.argmax(gain), gain.shape)
        chosen[i, j] += 1
        moved = covariance[:, i] - covariance[:, j]
        covariance -= np.outer(moved, moved) * worth[i, j] / (1 + worth[i, j] * variances[i, j])
    return chosen


def _of_gaps(covariance: Floats) -> Floats:
    own = np.diag(covariance)
    return np.asarray(own[:, None] + own - 2 * covariance)
