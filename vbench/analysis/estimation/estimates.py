"""One model's estimates in one slice."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from vbench.analysis.data import sufficiency
from vbench.analysis.data.cells import numbers
from vbench.analysis.estimation import observations
from vbench.analysis.estimation.pooling import Pooled, pool
from vbench.analysis.estimation.predictors import best_predictions
from vbench.analysis.subset import Parts
from vbench.analysis.view import View
from vbench.domain.vocabulary import DIRECT, POOLED
from vbench.stats import correction
from vbench.stats.clusters import Floats, Ints
from vbench.stats.means import Estimate, clustered_mean, clustered_share

_Derived = TypeVar("_Derived")


@dataclass(frozen=True, eq=False)
class Selection:
    """The rows of some `Observations` that lie in the chosen cells."""

    known: observations.Observations
    at: Ints
    cell: Ints
    values: Floats
    weights: Floats
    counts: Floats
    stands_for: Floats  # generations

    @cached_property
    def prompts(self) -> int:
        return len(self.cell) and 1 + int(np.count_nonzero(np.diff(self.cell)))

    def more(self, name: str) -> Floats:
        return self.known.more[name][self.at]


@dataclass(frozen=True, eq=False)
class ModelEstimates:
    """One model's estimates in some cells. Corrected ones are people's, helped by the judge.

    `by` is the split of which the cells are a slice.
    """

    view: View
    source: str
    model: str
    cells: Ints
    by: str | None = None

    def derived(self, make: Callable[..., _Derived]) -> _Derived:
        source = "human" if self.source == "corrected" else self.source
        return self.view.data.derived(make, source, self.view.judge_for(source))

    @property
    def is_corrected(self) -> bool:
        return self.source == "corrected"

    @cached_property
    def sizes(self) -> Ints:
        return self.view.data.cells.runs.count[self.cells]

    @cached_property
    def families(self) -> Ints:
        return self.view.data.cells.family[self.cells]

    def _families_of(self, selection: Selection) -> Ints:
        is_all = selection.prompts == len(selection.cell) == len(self.cells)
        return self.families if is_all else self.view.data.cells.family[selection.cell]

    def _select(self, known: observations.Observations) -> Selection:
        at = known.runs.rows(self.cells)
        counts = known.counts[at]
        weights = np.ones(len(at)) if known.weights is None else known.weights[at]
        stands_for = known.more["stands_for"][at] if "stands_for" in known.more else counts
        cell = at if at is self.cells else known.cell[at]
        return Selection(known, at, cell, known.values[at], weights, counts, stands_for)

    @cached_property
    def scores(self) -> Selection:
        return self._select(self.derived(observations.observed_scores))

    @cached_property
    def passes(self) -> Selection:
        selection = self._select(self.derived(observations.observed_passes))
        cells = self.view.data.cells
        if self.source in observations.CENSUS or not self.view.has_checks:
            return selection
        # A check stands for itself alone, and the ratings for all of the unchecked rest.
        is_checked, sizes = selection.more("checked") > 0, cells.runs.count[selection.cell]
        rest = (1 - cells.checked[self.cells] / self.sizes).sum()
        rated = max(selection.weights[~is_checked].sum(), 1e-12)
        weights = np.where(is_checked, 1 / sizes, selection.weights * rest / rated)
        return replace(selection, weights=weights, stands_for=weights * sizes)

    def sample(self, target: str = "score") -> correction.Sample:
        """Gather the values of `score` or `correct`, clustered by family."""
        selection, data = self.scores if target == "score" else self.passes, self.view.data
        every, known = self.families, self._families_of(selection)
        population, each = correction.Population(every, self.sizes), None
        if self.is_corrected:
            predicted = best_predictions(data, target, self.view.judge)
            sums = (x[self.cells] for x in (predicted.judged, predicted.sums, predicted.squares))
            population = correction.Population(every, self.sizes, *sums)
            assert selection.known.rows is not None
            each = predicted.each[selection.known.rows[selection.at]].astype(np.float64)
        return correction.Sample(
            selection.values, selection.weights, known, selection.counts, each, population
        )

    @cached_property
    def is_pooled(self) -> bool:
        """Whether its corrected values come from the whole study's ratings.

        A table of slices has one method for all its cells. A whole model is pooled only if it must
        be, since pooled intervals cover on average, and not for each model.
        """
        view, data = self.view, self.view.data
        fields = view.slicing_fields(self.by)
        if view.hand_picked_by:
            return False
        if self.model not in data.derived(sufficiency.poolable_models, fields):
            return False
        if fields:
            return view.lacks_ratings(self.by)
        return sufficiency.rated_families(data, self.cells) < correction.MIN_RATED_PROMPTS

    def pooled(self, target: str) -> Pooled | None:
        if not (self.is_corrected and self.is_pooled):
            return None
        return self.view.data.derived(pool, target, self.view.slicing_fields(self.by), True)

    @property
    def method(self) -> str | None:
        """How its corrected values were estimated, if it has any."""
        if not self.is_corrected or (self.score.value is None and self.accuracy.value is None):
            return None
        return POOLED if self.is_pooled else DIRECT

    @property
    def has_masked(self) -> bool:
        """Whether its score or its accuracy is masked."""
        return any(
            sufficiency.is_masked(self.view.data, one.n) for one in (self.score, self.accuracy)
        )

    @property
    def has_no_width(self) -> bool:
        """Whether its score's interval is one point, because all its prompts scored the same."""
        low, high = self.score.low, self.score.high
        return not self.is_corrected and low is not None and high is not None and high - low < 1e-9

    def _shown(self, estimate: Estimate) -> Estimate:
        """Mask an estimate that rests on too few prompts. It keeps its n."""
        is_masked = sufficiency.is_masked(self.view.data, estimate.n)
        return Estimate(n=estimate.n) if is_masked else estimate

    def corrected(self, target: str) -> correction.Fit | None:
        # Whoever picked these could see the ratings, so the rated ones do not stand for the rest.
        if self.view.hand_picked_by:
            return None
        if not sufficiency.is_reached(self.view.data, self.cells, target):
            return None
        if pooled := self.pooled(target):
            is_known = target != "score" or sufficiency.has_predictable_scores(
                self.view.data, self.cells
            )
            return pooled.fit(self.cells, self.families) if is_known else None
        selection = self.scores if target == "score" else self.passes
        if selection.prompts < correction.MIN_RATED_PROMPTS:
            return None
        found = correction.fit(self.sample(target))
        return found if found and found.n >= correction.MIN_RATED_PROMPTS else None

    @cached_property
    def score_fit(self) -> correction.Fit | None:
        return self.corrected("score")

    @cached_property
    def pass_fit(self) -> correction.Fit | None:
        return self.corrected("correct")

    @cached_property
    def score(self) -> Estimate:
        """The mean score. Its interval clusters by family, but its n counts prompts."""
        bounds = self.view.criterion.scale.low, self.view.criterion.scale.high
        if self.source == "check":
            return self.accuracy
        if self.is_corrected:
            return self._corrected(
                self.score_fit, lambda fit: correction.mean_interval(fit, bounds)
            )
        selection, families = self.scores, self._families_of(self.scores)
        mean = clustered_mean(selection.values, selection.weights, families, bounds)
        return self._shown(replace(mean, n=selection.prompts))

    @cached_property
    def accuracy(self) -> Estimate:
        if not self.is_corrected:
            return self.share(self.passes.values)
        return self._corrected(self.pass_fit, correction.share_interval)

    def _corrected(
        self, fit: correction.Fit | None, interval: Callable[[correction.Fit], Estimate]
    ) -> Estimate:
        if sufficiency.is_masked(self.view.data, len(self.cells)):
            return Estimate(n=len(self.cells))
        return replace(interval(fit), n=len(self.cells)) if fit else Estimate()

    @cached_property
    def n_decided(self) -> int:
        return int(self.passes.counts.sum())

    def share(self, hits: Floats) -> Estimate:
        """Estimate an overall share from one share for each row of `passes`."""
        selection, families = self.passes, self._families_of(self.passes)
        share = clustered_share(hits, selection.weights, families, self.n_decided)
        return self._shown(replace(share, n=selection.prompts))

    @cached_property
    def costs(self) -> Floats:
        """The mean cost in each cell, or NaN if it is unknown."""
        priced, spent = self.view.data.cells.cost
        with np.errstate(invalid="ignore"):
            return spent[self.cells] / priced[self.cells]

    @cached_property
    def cost_per_1k(self) -> float | None:
        known = self.costs[~np.isnan(self.costs)]
        # Around one value, so that equal costs stay equal.
        return 1000 * float(known[0] + (known - known[0]).mean()) if len(known) else None

    @property
    def cost_per_correct(self) -> float | None:
        """Cost ÷ correct, over the scored generations. Unpriced ones cost what the rest do."""
        if self.is_corrected:
            each, share = self.cost_per_1k, self.accuracy.value
            return each / 1000 / share if each is not None and share else None
        selection = self.passes
        times = selection.stands_for / selection.counts
        priced, correct = times @ selection.more("priced"), selection.stands_for @ selection.values
        if not correct or not priced or self.accuracy.value is None:
            return None
        mean_cost = times @ selection.more("spent") / priced
        return float(mean_cost * selection.stands_for.sum() / correct)

    @property
    def is_cost_estimated(self) -> bool:
        data = self.view.data
        return bool(data.estimated_at and data.cells.estimated[self.cells].any())

    @property
    def output_tokens(self) -> float | None:
        counted, total = (x[self.cells].sum() for x in self.view.data.cells.tokens)
        return float(total / counted) if counted else None

    @property
    def latencies(self) -> Floats:
        data = self.view.data
        found = numbers(data.generations["latency_ms"])[data.cells.runs.rows(self.cells)]
        return found[~np.isnan(found)]


def each_model(
    view: View, source: str, parts: Parts | None = None, by: str | None = None
) -> list[ModelEstimates]:
    """Give each model's estimates, in the order of their names. `parts` is a slice by `by`."""
    names = view.data.cells.models
    chosen = view.by_model if parts is None else parts
    return [ModelEstimates(view, source, names[at], cells, by) for at, cells in chosen.items()]
