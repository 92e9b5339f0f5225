"""The cheapest policy that can be shown to keep within the allowed loss, and its rivals."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from vbench.domain.policy import BEST, FITTED, GAIN, MIX, MODEL, NO_GAIN, RULE
from vbench.reports.routing.evaluation import CONFIDENCE, PolicyEvaluator
from vbench.reports.routing.labels import CELLS
from vbench.stats import crossfit, policies
from vbench.stats.means import Floats, Ints
from vbench.stats.shrinkage import CellSums, totals

_BANDS, _BUCKETS = (np.asarray(codes, np.int64) for codes in CELLS.codes)
_LEVELS = [_BANDS, _BUCKETS, np.arange(len(CELLS))]
_HARD = CELLS.get_level_values("band").isin(["heavy", "romanised"])
_NEXT_STEPS = 8
_WORTH_ROUTING, _WORTH_RATING = 0.01, 0.1  # shares of the bill
_NAMES = {
    BEST: "Best single model",
    RULE: "Simple rule",
    FITTED: "Fitted policy",
    MIX: "Random mix",
}


@dataclass(frozen=True)
class PolicySearch:
    """Here a policy is the model of each cell, among the routed ones."""

    evaluator: PolicyEvaluator
    max_loss: float
    seed: int

    @cached_property
    def _folds(self) -> list[CellSums]:
        tables = self.evaluator.tables
        fold = crossfit.folds(tables.groups, self.seed)
        count, scores = int(fold.max()) + 1, tables.scores[:, : tables.routed]
        return CellSums.of(scores, fold * len(CELLS) + tables.cells, count * len(CELLS)).parts(
            count
        )

    @cached_property
    def _whole(self) -> CellSums:
        columns = zip(*((one.counts, one.sums, one.squares) for one in self._folds), strict=True)
        return CellSums(*(np.sum(parts, axis=0) for parts in columns))

    @cached_property
    def _weights(self) -> Floats:
        """A prompt's share of the traffic, in each cell."""
        return np.asarray(self.evaluator.shares / np.maximum(self._whole.counts, 1))[:, None]

    @cached_property
    def _losses(self) -> Floats:
        """Folds × cells × models: the parts of a policy's drop."""
        sums = np.array([one.sums for one in self._folds])
        return np.asarray((sums[..., [self.evaluator.baseline]] - sums) * self._weights)

    @cached_property
    def _bills(self) -> Floats:
        """Cells × models: the parts of a policy's cost for a prompt."""
        tables = self.evaluator.tables
        return totals(tables.costs[:, : tables.routed], tables.cells, len(CELLS)) * self._weights

    @cached_property
    def _singles(self) -> Ints:
        return np.repeat(np.arange(self.evaluator.tables.routed)[:, None], len(CELLS), axis=1)

    @cached_property
    def _paths(self) -> list[Ints]:
        """Give the policies to choose from, for all the prompts and then without each fold."""
        evaluator, tables = self.evaluator, self.evaluator.tables
        shares, seen = evaluator.shares, evaluator.shares > 0
        costs = policies.usual_costs(
            tables.costs[:, : tables.routed], tables.cells, _LEVELS, shares
        )
        # The bound grows with each prompt that leaves the baseline, so each must save its share.
        drops = (evaluator.drop(evaluator.sending(one)) for one in self._singles)
        doubts = np.array([min(one.margin(), np.ptp(evaluator.bounds)) for one in drops])
        paths = []
        for sums in (self._whole, *(self._whole - one for one in self._folds)):
            quality = policies.qualities(sums, _LEVELS, shares)
            losses = quality[:, [evaluator.baseline]] - quality + doubts
            found = policies.cheapening(losses[seen], costs[seen])
            paths.append(np.repeat(found[:, :1], len(CELLS), axis=1))
            paths[-1][:, seen] = found
        return paths

    def _bill(self, policy: Ints) -> Any:
        return policies.summed(self._bills, policy)

    def _own_drop(self, policy: Ints) -> Any:
        return policies.summed(self._losses.sum(axis=0), policy)

    def _optimism(self, policy: Ints) -> float:
        """Estimate what choosing hid of its drop, from the folds' policies of the nearest cost."""
        if np.ptp(policy) == 0:
            return 0
        bill = self._bill(policy)
        alike = np.array([path[abs(self._bill(path) - bill).argmin()] for path in self._paths[1:]])
        shares = np.array([one.counts @ self._weights[:, 0] for one in self._folds])
        return max(0, crossfit.optimism(self._losses, shares, alike))

    def _drop(self, policy: Ints) -> crossfit.Measurement:
        return self.evaluator.drop(self.evaluator.sending(policy), self._optimism(policy))

    def _cheapest_shown(self, among: Ints) -> Ints | None:
        among = among[self._own_drop(among) <= self.max_loss + 1e-9]
        unit = self._bills.sum() or 1
        ties = among[:, 0] != self.evaluator.baseline, self._own_drop(among)
        for policy in among[np.lexsort((*ties, (self._bill(among) / unit).round(12)))]:
            if self._is_shown(policy):
                return np.asarray(policy)
        return None

    def _is_shown(self, policy: Ints) -> bool:
        drop = self._drop(policy)
        return (drop.value or 0) + drop.margin(CONFIDENCE) <= self.max_loss + 1e-9

    def _topped_up(self, policy: Ints) -> Ints:
        """Take any of the path's next steps that fit, where the first of them was too large."""
        path = self._paths[0]
        later = path[(path == policy).all(axis=1).argmax() :][: _NEXT_STEPS + 1]
        for before, after in pairwise(later[1:]):
            tried = np.where(before != after, after, policy)
            if self._bill(tried) < self._bill(policy) and self._is_shown(tried):
                policy = tried
        return policy

    @cached_property
    def chosen(self) -> Ints:
        """The policy that is offered. It routes only if that beats every single model's bill."""
        single = self._cheapest_shown(self._singles)
        single = self._singles[self.evaluator.baseline] if single is None else single
        path = self._paths[0]
        worthwhile = path[self._bill(path) < (1 - _WORTH_ROUTING) * self._bill(single)]
        routing = self._cheapest_shown(worthwhile)
        return single if routing is None else self._topped_up(routing)

    @cached_property
    def routes(self) -> tuple[Ints, int]:
        """Give the policy with its unseen cells filled in, and the model for an unseen band."""
        shares, policy = self.evaluator.shares, self.chosen.copy()
        default = int(policy[0]) if np.ptp(policy) == 0 else self.evaluator.baseline
        for cell in np.flatnonzero(shares == 0):
            taken = np.bincount(self.chosen, shares * (_BANDS[cell] == _BANDS))
            policy[cell] = taken.argmax() if taken.any() else default
        return policy, default

    def rows(self, *, is_best: bool) -> list[dict[str, Any]]:
        evaluator, tables = self.evaluator, self.evaluator.tables
        offered, seen = evaluator.sending(self.chosen), evaluator.shares > 0

        def figures(policy: Floats) -> dict[str, Any]:
            if np.array_equal(policy[seen], offered[seen]):
                return evaluator.row(policy, self._optimism(self.chosen), is_offered=True)
            return evaluator.row(policy)

        rows = [
            {"policy": name, "kind": MODEL} | figures(evaluator.sending(at))
            for at, name in enumerate(tables.models)
        ]
        baseline = rows[evaluator.baseline]
        rows.sort(key=lambda row: np.inf if row["cost_per_1k"] is None else row["cost_per_1k"])
        if tables.routed < 2:
            return rows
        costs, drops = self._bill(self._singles), self._own_drop(self._singles).round(12)
        cheapest = np.lexsort((drops, (costs / (costs.max() or 1)).round(12)))[0]
        mixed, price = policies.best_mix(costs, -drops, self._bill(self.chosen))
        mix = np.zeros((len(CELLS), len(tables.models)))
        mix[:, : tables.routed] = mixed
        of_kinds = {
            BEST: baseline,
            RULE: figures(evaluator.sending(np.where(_HARD, evaluator.baseline, cheapest))),
            FITTED: figures(offered) | self._against(mix, price) | self._prospect(),
            MIX: figures(mix),
        }
        names = _NAMES if is_best else _NAMES | {BEST: "Baseline"}
        return rows + [
            row | {"policy": names[kind], "kind": kind} for kind, row in of_kinds.items()
        ]

    def _against(self, mix: Floats, price: float) -> dict[str, Any]:
        evaluator, policy = self.evaluator, self.evaluator.sending(self.chosen)
        # No fold holds out the ratings that pooled scores rest on, so a gain there needs 99%.
        upper = 0.96 if evaluator.tables.is_pooled else 0.975
        lead = evaluator.lead(policy, mix, price, -self._optimism(self.chosen))
        gain = lead.estimate(upper=upper)
        # No mix costs less than the cheapest model. A policy can, where prices cross by script.
        undercut = evaluator.saving(policy, mix).estimate()
        is_better = (gain.low or 0) > 1e-9
        is_cheaper = (undercut.low or 0) > _WORTH_ROUTING and (gain.value or 0) >= -self.max_loss
        gains = np.ptp(self.chosen) > 0 and (is_better or is_cheaper)
        return gain.columns("gain", "gain_") | {"verdict": GAIN if gains else NO_GAIN}

    def _prospect(self) -> dict[str, Any]:
        """Find a cheaper policy that may keep to the limit too, and the ratings that would tell."""
        evaluator, path = self.evaluator, self._paths[0]
        whole = self._bill(self._singles[evaluator.baseline])
        cheaper = path[self._bill(path) < self._bill(self.chosen) - _WORTH_RATING * whole]
        if not (len(cheaper) and whole):
            return {}
        policy = cheaper[0]
        drop = self._drop(policy)
        gap = self.max_loss - (drop.value or 0)
        if drop.error is None or -gap > drop.margin(CONFIDENCE):
            return {}
        found: dict[str, Any] = {"unsettled_saving": 1 - self._bill(policy) / whole}
        if pooling := evaluator.tables.pooling:
            apart = evaluator.sending(policy) - evaluator.sending(evaluator.baseline)
            now = pooling.variance(apart)
            wanted = now - drop.error**2 * (1 - (gap / (drop.margin(CONFIDENCE) or 1)) ** 2)
            of_one = (
                pooling.noise
                * len(evaluator.tables.models)
                * evaluator.shares
                @ (apart**2).sum(axis=1)
            )
            if 0 < wanted < now and (needed := of_one * (1 / wanted - 1 / now)) <= pooling.unrated:
                found["ratings_needed"] = min(10 * math.ceil(needed / 10), pooling.unrated)
        return found
