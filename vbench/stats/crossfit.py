"""Choosing policies on some prompts and measuring them on the others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import stdtrit

from vbench.stats.means import Estimate, Floats, Ints
from vbench.stats.policies import summed

FOLDS = 5


def linked_groups(people: Ints, families: Ints) -> Ints:
    """Number the groups of prompts that share a person or a family. Person -1 is not known."""
    size, known = int(families.max()) + 1, people >= 0
    nodes = size + int(people.max()) + 1
    ends = families[known], size + people[known]
    links = coo_array((np.ones(known.sum()), ends), shape=(nodes, nodes))
    groups = connected_components(links, directed=False)[1][families]
    return np.unique(groups, return_inverse=True)[1].astype(np.int64)


def folds(groups: Ints, seed: int) -> Ints:
    """Give each prompt a fold, and keep a group's together. Groups are numbered from 0."""
    from sklearn.model_selection import GroupKFold

    state = np.random.RandomState(np.random.MT19937(seed))  # takes a seed of any size
    each = np.arange(groups.max() + 1)
    splitter = GroupKFold(min(FOLDS, len(each)), shuffle=True, random_state=state)
    found = np.zeros(len(each), np.int64)
    for at, (_, held) in enumerate(splitter.split(each, groups=each)):
        found[held] = at
    return found[groups]


def optimism(losses: Floats, shares: Floats, chosen: Ints) -> float:
    """Estimate how much more a policy loses on new prompts than on those that it was chosen on.

    `losses` is folds × cells × models, and a policy's entries add up to its loss. `shares` are the
    folds' weights, and `chosen` has the policy that each fold was held out from. Adding this to the
    final policy's own loss is corrected cross-validation (Burman 1989, Biometrika 76:503).
    """
    held_out = sum(summed(own, policy) for own, policy in zip(losses, chosen, strict=True))
    return float(held_out - shares @ summed(losses.sum(axis=0), chosen))


@dataclass(frozen=True, slots=True)
class Measurement:
    """A value with its standard error, which is None if there is only one cluster."""

    value: float | None
    n: int
    error: float | None = None
    degrees: float = 1
    least_margin: float = 0

    def margin(self, confidence: float = 0.975) -> float:
        if self.error is None:
            return np.inf
        return max(float(stdtrit(self.degrees, confidence)) * self.error, self.least_margin)

    def estimate(
        self, bounds: tuple[float, float] = (-np.inf, np.inf), upper: float = 0.975
    ) -> Estimate:
        """Give it with a 95% interval, whose upper end is a one-sided bound at `upper`."""
        if self.value is None:
            return Estimate(n=self.n)
        ends = self.value, self.value - self.margin(1.95 - upper), self.value + self.margin(upper)
        value, low, high = (float(min(max(end, bounds[0]), bounds[1])) for end in ends)
        return (
            Estimate(value, n=self.n) if self.error is None else Estimate(value, low, high, self.n)
        )


@dataclass(frozen=True)
class WeightedEstimator:
    """Weighted means and ratios over prompts, with clustered errors by the delta method."""

    traffic: Floats
    clusters: Ints

    @cached_property
    def _sizes(self) -> tuple[int, float, float]:
        """Count the clusters, and give the effective numbers of clusters and of prompts."""
        weights = np.bincount(self.clusters, self.traffic)
        clusters, prompts = (x.sum() ** 2 / (x @ x) for x in (weights, self.traffic))
        return int(np.count_nonzero(weights)), float(clusters), float(prompts)

    def ratio(self, top: Floats, bottom: Floats | float = 1, unseen: float = 0) -> Measurement:
        """Give the ratio of two weighted sums, and let 3 in n prompts be `unseen` off.

        A NaN leaves its prompt out.
        """
        weighted, weights = self.traffic * top, self.traffic * bottom
        above, total = float(weighted.sum()), float(weights.sum())
        if np.isnan(above + total):
            kept = ~np.isnan(weighted + weights)
            own = WeightedEstimator(self.traffic[kept], self.clusters[kept])
            return own.ratio(top[kept], np.broadcast_to(bottom, top.shape)[kept], unseen)
        if total <= 0:
            return Measurement(None, len(top))
        count, clusters, prompts = self._sizes
        if count < 2:
            return Measurement(above / total, len(top))
        influence = np.bincount(self.clusters, weighted - above / total * weights) / total
        error = (float(influence @ influence) * count / (count - 1)) ** 0.5
        return Measurement(
            above / total, len(top), error, max(1, clusters - 1), 3 * unseen / prompts
        )
