"""Whether two scorers put the same groups in the same order."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import stdtr

from vbench.stats.clusters import Floats, Ints
from vbench.stats.correction import MIN_RATED_PROMPTS
from vbench.stats.correlation import tied
from vbench.stats.multiple import ALPHA, holm


@dataclass(frozen=True, slots=True)
class Orders:
    """Counts of pairs of groups. A pair is clear when the reference's difference is not chance."""

    pairs: int
    same: int
    clear: int
    clear_same: int
    # Of the clear pairs in another order, the widest: the reference's better, worse, and gap.
    widest_miss: tuple[int, int, float] | None


def _gaps(
    scores: Floats, weights: Floats, clusters: Ints, group: Ints
) -> tuple[Floats, NDArray[np.bool_]]:
    """For each pair of groups, give the difference of their means, and whether it is clear."""
    totals = np.bincount(group, weights)
    means = tied(np.bincount(group, weights * scores) / totals)
    a, b = np.triu_indices(len(totals), 1)
    gaps = means[a] - means[b]
    influence = weights * (scores - means[group]) / totals[group]
    by_cluster = sparse.csr_array((influence, (clusters, group)))
    sizes = np.bincount(by_cluster.indices, minlength=len(totals))
    covariance = (by_cluster.T @ by_cluster).toarray()
    fewer = np.minimum(sizes[a], sizes[b])
    freedom = np.maximum(fewer - 1, 1)
    variance = (covariance[a, a] + covariance[b, b] - 2 * covariance[a, b]) * fewer / freedom
    p_values = 2 * stdtr(freedom, -np.abs(gaps) / np.sqrt(np.maximum(variance, 1e-18)))
    return gaps, holm(np.where(fewer >= MIN_RATED_PROMPTS, p_values, np.nan)) < ALPHA


def clear_reversals(
    first: Floats, second: Floats, clusters: Ints, group: Ints
) -> list[tuple[int, int]]:
    """List the pairs of groups that both scorers tell apart, in opposite orders.

    Groups count from 0, and the one that `first` puts higher comes first in a pair.
    """
    (gaps, is_clear), (others, is_clear_too) = (
        _gaps(scores, np.ones(len(scores)), clusters, group) for scores in (first, second)
    )
    a, b = np.triu_indices(group.max() + 1, 1)
    found = np.flatnonzero(is_clear & is_clear_too & (gaps * others < 0))
    higher, lower = np.where(gaps > 0, a, b), np.where(gaps > 0, b, a)
    return [(int(higher[at]), int(lower[at])) for at in found]


def compare_orders(
    scores: Floats, reference: Floats, weights: Floats, clusters: Ints, groups: Ints
) -> Orders:
    """Compare the order of the groups' weighted means with their order in the reference.

    The reference's differences get t tests, clustered and adjusted by Holm's method. A group
    with under `MIN_RATED_PROMPTS` clusters is clear of no other. A tie agrees only with a tie.
    """
    names, group = np.unique(groups, return_inverse=True)
    ours = tied(np.bincount(group, weights * scores) / np.bincount(group, weights))
    a, b = np.triu_indices(len(names), 1)
    gaps, is_clear = _gaps(reference, weights, clusters, group)
    is_same = np.sign(ours[a] - ours[b]) == np.sign(gaps)

    widest = None
    if (is_missed := is_clear & ~is_same).any():
        at = np.argmax(np.abs(gaps) * is_missed)
        better, worse = (a[at], b[at]) if gaps[at] > 0 else (b[at], a[at])
        widest = int(names[better]), int(names[worse]), float(abs(gaps[at]))
    counts = (int(one.sum()) for one in (is_same, is_clear, is_clear & is_same))
    same, clear, clear_same = counts
    return Orders(len(gaps), same, clear, clear_same, widest)
