"""A policy's score, cost, saving and quality drop against the baseline.

Here a policy is cells × models: the chance that a prompt of the cell goes to the model.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from vbench.reports.routing.evidence import ScoreTables
from vbench.reports.routing.labels import CELLS
from vbench.stats.crossfit import Measurement, WeightedEstimator
from vbench.stats.means import Floats, Ints

# The 95% interval of the offered policy's drop has nearly all of its 5% above. So its upper end is
# the one-sided bound that must lie within the allowed loss, and none of its figures exceeds that.
CONFIDENCE = 0.951


@dataclass(frozen=True)
class PolicyEvaluator:
    tables: ScoreTables
    baseline: int
    bounds: tuple[float, float]  # of a score

    @cached_property
    def _estimator(self) -> WeightedEstimator:
        return WeightedEstimator(self.tables.traffic, self.tables.clusters)

    @cached_property
    def shares(self) -> Floats:
        """Each cell's share of the traffic."""
        tables = self.tables
        totals = np.bincount(tables.cells, tables.traffic, len(CELLS))
        return np.asarray(totals / totals.sum(), np.float64)

    def sending(self, models: Ints | int) -> Floats:
        """Make the policy that sends each cell to its model, or all to one."""
        return np.eye(len(self.tables.models)).take(np.broadcast_to(models, len(CELLS)), axis=0)

    def _by_prompt(self, values: Floats, policy: Floats) -> Floats:
        found = np.zeros(len(values))
        for model in np.flatnonzero(policy.any(axis=0)):
            chances = policy[:, model]
            is_even = (chances == chances[0]).all()
            found += values[:, model] * (chances[0] if is_even else chances[self.tables.cells])
        return found

    def _with_pooling(self, measured: Measurement, policy: Floats) -> Measurement:
        pooling = self.tables.pooling
        if not (pooling and pooling.unrated) or measured.error is None:
            return measured
        error = (measured.error**2 + pooling.variance(policy)) ** 0.5
        return replace(measured, error=error, degrees=min(measured.degrees, pooling.degrees))

    def lead(
        self, policy: Floats, other: Floats, price: float = 0, shift: float = 0
    ) -> Measurement:
        """Measure a policy's score less another's, with each dollar more counted at `price`."""
        apart = policy - other
        gaps = self._by_prompt(self.tables.scores, apart)
        if price:
            gaps -= price * self._by_prompt(self.tables.costs, apart)
        differing = float(self.shares @ abs(apart).sum(axis=1)) / 2
        return self._with_pooling(self._estimator.ratio(gaps + shift, unseen=differing), apart)

    def drop(self, policy: Floats, optimism: float = 0) -> Measurement:
        return self.lead(self.sending(self.baseline), policy, shift=optimism)

    def saving(self, policy: Floats, against: Floats) -> Measurement:
        own, other = (self._by_prompt(self.tables.costs, one) for one in (policy, against))
        return self._estimator.ratio(other - own, other)

    def row(
        self, policy: Floats, optimism: float = 0, *, is_offered: bool = False
    ) -> dict[str, Any]:
        """Give a policy's figures. `optimism` is what choosing it here hid of its drop."""
        tables, span = self.tables, self.bounds[1] - self.bounds[0]
        score = self._estimator.ratio(self._by_prompt(tables.scores, policy) - optimism, unseen=1)
        score = self._with_pooling(score, policy)
        cost = self._estimator.ratio(1000 * self._by_prompt(tables.costs, policy))
        saving = self.saving(policy, self.sending(self.baseline))
        taken, upper = self.shares @ policy, CONFIDENCE if is_offered else 0.975
        used = [at for at in np.argsort(-taken, kind="stable") if taken[at] > 0]
        return {
            "models": ", ".join(
                f"{tables.models[at]} {taken[at]:.0%}" if len(used) > 1 else tables.models[at]
                for at in used
            ),
            "n": score.n,
            "n_rated": tables.n_rated,
            **score.estimate(self.bounds).columns("score", "score_"),
            **cost.estimate((0, np.inf)).columns("cost_per_1k", "cost_"),
            **saving.estimate((-np.inf, 1)).columns("saving", "saving_"),
            **self.drop(policy, optimism).estimate((-span, span), upper).columns("quality_drop"),
        }
