"""Resampling clusters, as one matrix product."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from vbench.stats.clusters import Floats
from vbench.stats.means import Estimate

RESAMPLES = 2000
MOST_RESAMPLED = 1000  # clusters
_OUTLYING = 200
_BATCHES = 20


def in_words(clusters: int) -> str:
    method = f"{RESAMPLES:,} resamples of the prompts"
    shortcut = f"{method} (by a normal approximation, over {MOST_RESAMPLED:,})"
    return shortcut if clusters > MOST_RESAMPLED else method


@lru_cache(16)  # several judges are resampled on the same prompts
def _counts(n: int, among: int, seed: int) -> NDArray[np.uint8]:
    """How often each resample (a row) of n clusters draws each of the first `among`."""
    rng = np.random.default_rng(seed)
    hits = np.full(RESAMPLES, n) if among == n else rng.binomial(n, among / n, RESAMPLES)
    drawn = rng.integers(among, size=hits.sum()) + np.repeat(np.arange(RESAMPLES) * among, hits)
    return np.bincount(drawn, minlength=RESAMPLES * among).astype(np.uint8).reshape(-1, among)


def resample_counts(n: int, seed: int) -> Iterator[NDArray[np.uint8]]:
    """Yield how often each resample (a row) draws each of n clusters, some rows at a time."""
    if n <= MOST_RESAMPLED:
        yield from np.split(_counts(n, n, seed), _BATCHES)
        return
    rng = np.random.default_rng(seed)
    for _ in range(_BATCHES):
        drawn = rng.integers(n, size=(RESAMPLES // _BATCHES, n))
        yield np.array([np.bincount(row, minlength=n) for row in drawn], np.uint8)


def resampled_sums(totals: Floats, seed: int) -> Floats:
    """For each resample of the rows (clusters) of `totals`, its column sums.

    With many rows, only the most outlying are drawn one by one, since those are what keep a sum
    from being normal. The sum of the rest is drawn from its normal approximation.
    """
    n = len(totals)
    if n <= MOST_RESAMPLED:
        return _counts(n, n, seed) @ totals
    means = totals.mean(axis=0)
    centred = totals - means
    products = centred.T @ centred
    spread = np.sqrt(np.diag(products))
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-12 * np.abs(means))
    distance = np.einsum("ij,ij,j->i", centred, centred, scale**2)
    far = np.flatnonzero(distance >= np.partition(distance, -_OUTLYING)[-_OUTLYING])
    far = far[np.argsort(-distance[far], kind="stable")[:_OUTLYING]]
    outlying, others = centred[far], n - _OUTLYING
    centre = -outlying.sum(axis=0) / others
    covariance = (products - outlying.T @ outlying) / others - np.outer(centre, centre)
    roots, axes = np.linalg.eigh(covariance * np.outer(scale, scale) * n)
    roots = np.sqrt(np.where(roots > 1e-10, roots, 0))  # so that equal columns stay equal
    shape = (axes * roots) @ axes.T * spread / n**0.5
    counts = _counts(n, _OUTLYING, seed)
    rest = n - counts.sum(axis=1, keepdims=True, dtype=np.int64)
    noise = np.random.default_rng([seed, 1]).standard_normal((RESAMPLES, len(means))) @ shape
    return np.asarray(n * means + counts @ outlying + rest * centre + rest**0.5 * noise)


def percentile_interval(draws: Floats) -> tuple[float, float] | tuple[None, None]:
    """The middle 95% of the draws in which the statistic was defined."""
    defined = draws[~np.isnan(draws)]
    if len(defined) == 0:
        return None, None
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)


def estimate_of(draws: Floats, clusters: int) -> Estimate:
    """Make an estimate of a statistic, from its value in the sample and then in each resample."""
    if np.isnan(draws[0]):
        return Estimate(n=clusters)
    low, high = percentile_interval(draws[1:]) if clusters > 1 else (None, None)
    return Estimate(float(draws[0]), low, high, clusters)


def difference_p_value(gaps: Floats, clusters: int, degrees: float | None = None) -> float | None:
    """Test, on both sides, a paired difference that is laid out as for `estimate_of`.

    Percentiles alone are too sure with few clusters, so a t test on the same draws must agree.
    """
    if np.isnan(gaps[0]) or clusters < 2 or not len(draws := gaps[1:][~np.isnan(gaps[1:])]):
        return None
    tail = min(int((draws <= 1e-12).sum()), int((draws >= -1e-12).sum()))
    error = max(float(draws.std()) * (clusters / (clusters - 1)) ** 0.5, 1e-12)
    by_t = 2 * float(stdtr(degrees or clusters - 1, -abs(gaps[0]) / error))
    return min(1.0, max(by_t, 2 * (tail + 1) / (len(draws) + 1)))
