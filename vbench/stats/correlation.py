"""Pearson's r, Spearman's ρ and Kendall's τ-b, with weights and with intervals over clusters.

A weight counts as that many copies of its element, so with whole weights, or none, the
coefficients are SciPy's. They are worked out for many sets of weights at once, one set a row.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from vbench.stats.bootstrap import resampled_sums
from vbench.stats.clusters import Floats, Ints
from vbench.stats.means import Estimate

COEFFICIENTS = ("pearson", "spearman", "kendall")
LEAST_POINTS = 3  # two always lie on a line
MOST_LEFT_OUT = 200  # parts of a jackknife
_DIGITS = 12  # means that differ only beyond these significant ones are tied
_AT_ONCE = 500_000  # elements of a temporary array


def tied(values: Floats) -> Floats:
    """Round away the noise of summing, so that equal means get equal ranks."""
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.round(fraction, _DIGITS), exponent))


def _ratio(product: Floats, first: Floats, second: Floats) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.clip(product / np.sqrt(first * second), -1, 1)


def _pearson(x: Floats, y: Floats, weights: Floats) -> Floats:
    total = np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    x, y = (side - (weights * side).sum(axis=1, keepdims=True) / total for side in (x, y))
    return _ratio(*((weights * a * b).sum(axis=1) for a, b in ((x, y), (x, x), (y, y))))


def _sums_before(weights: Floats, keys: Ints, *limits: Ints) -> list[Floats]:
    """For each array of limits, the weight of the elements whose key is below each limit."""
    order = np.argsort(keys, kind="stable")
    sums = np.pad(np.cumsum(weights[:, order], axis=1), ((0, 0), (1, 0)))
    return [sums[:, np.searchsorted(keys[order], limit)] for limit in limits]


def _concordance(x: Ints, y: Ints, weights: Floats) -> Floats:
    """The weight of the concordant pairs less that of the discordant ones, for dense ranks.

    As in a merge sort, a pair is counted at the highest bit in which its y differ.
    """
    x, y = (x, y) if x.max() > y.max() else (y, x)
    width, found = x.max() + 1, np.zeros(len(weights))
    for bit in range(int(y.max()).bit_length()):
        block = y >> bit
        upper = block % 2 == 1
        start = (block[upper] - 1) * width
        limits = start, start + x[upper], start + x[upper] + 1, start + width
        first, left, right, last = _sums_before(weights, block * width + x, *limits)
        found += (weights[:, upper] * (left - first - last + right)).sum(axis=1)
    return found


def _of_points(x: Floats, y: Floats, weights: Floats) -> Floats:
    """The three coefficients of the same points under each row of weights."""
    dense = [np.unique(side, return_inverse=True)[1] for side in (x, y)]
    ranks, untied, varies = [], [], np.ones(len(weights), dtype=bool)
    for side in dense:
        below, through = _sums_before(weights, side, side, side + 1)
        ranks.append((below + through) / 2)
        untied.append((weights * below).sum(axis=1))
        varies &= untied[-1] > 0
    kendall = _ratio(_concordance(dense[0], dense[1], weights), *untied)
    spearman = _pearson(ranks[0], ranks[1], weights)
    found = np.column_stack([_pearson(x, y, weights), spearman, kendall])
    return np.where(varies[:, None], found, np.nan)


def kendall_tau(x: Floats, y: Floats) -> float:
    """Give τ-b with no weights and no interval, or NaN where it is undefined."""
    return float(_of_points(x, y, np.ones((1, len(x))))[0, -1]) if len(x) > 1 else np.nan


def _batches(rows: int, size_of_row: int) -> list[slice]:
    step = max(1, _AT_ONCE // size_of_row)
    return [slice(start, start + step) for start in range(0, rows, step)]


def correlations(
    x: Floats, y: Floats, weights: Floats, clusters: Ints, seed: int
) -> dict[str, Estimate]:
    """Each coefficient, with a t interval on Fisher's z from a jackknife over clusters.

    Many clusters are dealt at random into `MOST_LEFT_OUT` parts, which are left out in turn: a
    delete-a-group jackknife. A coefficient is undefined when a side is constant, and has no
    interval when leaving out one part makes it so.
    """
    names, cluster = np.unique(clusters, return_inverse=True)
    n, parts = len(names), min(len(names), MOST_LEFT_OUT)
    if len(x) < LEAST_POINTS:
        return dict.fromkeys(COEFFICIENTS, Estimate(n=n))
    part = (np.random.default_rng(seed).permutation(n) % parts)[cluster]
    points, point = np.unique(tied(x) + 1j * tied(y), return_inverse=True)
    # The first row has every part. The others each lack one, whose weights become exactly 0.
    own = np.bincount((part + 1) * len(points) + point, weights, (parts + 1) * len(points))
    left_out = own.reshape(parts + 1, -1).astype(np.float64)
    whole = left_out.sum(axis=0)
    found = np.vstack(
        [
            _of_points(points.real, points.imag, whole - left_out[rows])
            for rows in _batches(parts + 1, len(points))
        ]
    )
    errors = np.sqrt((parts - 1) * found[1:].var(axis=0))
    margins = errors * stdtrit(max(1, parts - 1), 0.975)
    return {
        name: _on_fishers_z(float(value), float(margin), n)
        for name, value, margin in zip(COEFFICIENTS, found[0], margins, strict=True)
    }


def _on_fishers_z(value: float, margin: float, n: int) -> Estimate:
    if np.isnan(value + margin):
        return Estimate(None if np.isnan(value) else value, n=n)
    if abs(value) > 1 - 1e-12:
        return Estimate(value, value, value, n)
    low, high = np.tanh(np.arctanh(value) + np.array([-1, 1]) * margin / (1 - value**2))
    return Estimate(value, min(float(low), value), max(float(high), value), n)


def _of_means(sums: Floats) -> Floats:
    """The three coefficients of each row's groups, from their weights and their two sums."""
    weight, *sides = np.hsplit(sums, 3)
    present = weight > 1e-9
    x, y = (tied(side / np.where(present, weight, 1)) for side in sides)
    both = present[:, :, None] & present[:, None, :]
    a, b = (
        ((side[:, :, None] > side[:, None, :]) & both).astype(np.int8) for side in (x, y)
    )  # whether each group is above each other one
    a, b = a - a.transpose(0, 2, 1), b - b.transpose(0, 2, 1)
    pairs = [(one * other).sum(axis=(1, 2)) for one, other in ((a, b), (a, a), (b, b))]
    counted = present.astype(np.float64)
    spearman = _pearson(a.sum(axis=2), b.sum(axis=2), counted)
    found = np.column_stack([_pearson(x, y, counted), spearman, _ratio(*pairs)])
    defined = (pairs[1] > 0) & (pairs[2] > 0) & (present.sum(axis=1) >= LEAST_POINTS)
    return np.where(defined[:, None], found, np.nan)


def correlations_of_means(
    x: Floats, y: Floats, weights: Floats, clusters: Ints, groups: Ints, seed: int
) -> dict[str, Estimate]:
    """Each coefficient between the groups' weighted means, with a bootstrap over clusters.

    The groups stay fixed. Noise in their means pulls a correlation towards 0, and resampling
    pulls it again, so percentiles alone would lie too low. The interval therefore reaches as far
    on both sides of the estimate as the further percentile does, and further with few clusters.
    """
    cluster, group = (np.unique(labels, return_inverse=True)[1] for labels in (clusters, groups))
    n, size = int(cluster.max()) + 1, int(group.max()) + 1
    totals = np.hstack(
        [
            np.bincount(cluster * size + group, weights * term, n * size).reshape(n, size)
            for term in (1, x, y)
        ]
    ).astype(np.float64)
    [values] = _of_means(totals.sum(axis=0, keepdims=True))
    if np.isnan(values).any():
        return dict.fromkeys(COEFFICIENTS, Estimate(n=n))
    sums = resampled_sums(totals, seed)
    draws = np.vstack([_of_means(sums[rows]) for rows in _batches(len(sums), size**2)])
    return {
        name: _symmetric(float(value), own[~np.isnan(own)], n)
        for name, value, own in zip(COEFFICIENTS, values, draws.T, strict=True)
    }


def _symmetric(value: float, draws: Floats, n: int) -> Estimate:
    if n < 2 or not len(draws):
        return Estimate(value, n=n)
    reach = np.abs(np.percentile(draws, [2.5, 97.5]) - value).max()
    margin = float(reach * stdtrit(n - 1, 0.975) / ndtri(0.975) * (n / (n - 1)) ** 0.5)
    return Estimate(value, max(-1.0, value - margin), min(1.0, value + margin), n)
