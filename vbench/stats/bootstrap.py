"""Resampling clusters, as one matrix product."""

import numpy as np

from vbench.stats.means import Floats, Ints

RESAMPLES = 2000
_CELLS_AT_ONCE = 4_000_000


def cluster_totals(columns: Floats, clusters: Ints) -> Floats:
    """Sum the rows of `columns` within each cluster."""
    _, cluster = np.unique(clusters, return_inverse=True)
    return np.column_stack([np.bincount(cluster, column) for column in columns.T])


def resampled_sums(totals: Floats, seed: int, resamples: int = RESAMPLES) -> Floats:
    """For each resample of the rows (clusters) of `totals`, its column sums."""
    rng = np.random.default_rng(seed)
    n = len(totals)
    batch = max(1, _CELLS_AT_ONCE // n)
    sums = []
    for start in range(0, resamples, batch):
        size = min(batch, resamples - start)
        drawn = rng.integers(n, size=(size, n)) + np.arange(size)[:, None] * n
        counts = np.bincount(drawn.ravel(), minlength=size * n).reshape(size, n)
        sums.append(counts.astype(np.float64) @ totals)
    return np.concatenate(sums)


def percentile_interval(draws: Floats) -> tuple[float, float] | tuple[None, None]:
    """The middle 95% of the draws in which the statistic was defined."""
    defined = draws[~np.isnan(draws)]
    if len(defined) == 0:
        return None, None
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)
