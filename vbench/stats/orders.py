"""Whether two scorers put the same groups in the same order."""

from dataclasses import dataclass

import numpy as np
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


def compare_orders(
    scores: Floats, reference: Floats, weights: Floats, clusters: Ints, groups: Ints
) -> Orders:
    """Compare the order of the groups' weighted means with their order in the reference.

    The reference's differences get t tests, clustered and adjusted by Holm's method. A group
    with under `MIN_RATED_PROMPTS` clusters is clear of no other. A tie agrees only with a tie.
    """
    names, group = np.unique(groups, return_inverse=True)
    totals = np.bincount(group, weights)
    ours, theirs = (tied(np.bincount(group, weights * x) / totals) for x in (scores, reference))
    a, b = np.triu_indices(len(names), 1)
    gaps = theirs[a] - theirs[b]
    is_same = np.sign(ours[a] - ours[b]) == np.sign(gaps)

    influence = weights * (reference - theirs[group]) / totals[group]
    by_cluster = sparse.csr_array((influence, (clusters, group)))
    sizes = np.bincount(by_cluster.indices, minlength=len(names))
    covariance = (by_cluster.T @ by_cluster).toarray()
    fewer = np.minimum(sizes[a], sizes[b])
    freedom = np.maximum(fewer - 1, 1)
    variance = (covariance[a, a] + covariance[b, b] - 2 * covariance[a, b]) * fewer / freedom
    p_values = 2 * stdtr(freedom, -np.abs(gaps) / np.sqrt(np.maximum(variance, 1e-18)))
    is_clear = holm(np.where(fewer >= MIN_RATED_PROMPTS, p_values, np.nan)) < ALPHA

    widest = None
    if (is_missed := is_clear & ~is_same).any():
        at = np.argmax(np.abs(gaps) * is_missed)
        better, worse = (a[at], b[at]) if gaps[at] > 0 else (b[at], a[at])
        widest = int(names[better]), int(names[worse]), float(abs(gaps[at]))
    counts = (int(one.sum()) for one in (is_same, is_clear, is_clear & is_same))
    same, clear, clear_same = counts
    return Orders(len(gaps), same, clear, clear_same, widest)
