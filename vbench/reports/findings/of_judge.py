"""The search for slices where the judge strays from people."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from vbench.analysis.data.cells import numbers
from vbench.analysis.view import View
from vbench.domain.study import JudgeVersion
from vbench.reports.agreement import weak_slices
from vbench.reports.findings.outcomes import (
    DISTANCE,
    JUDGE_ERROR,
    MISMATCH,
    Measurements,
    Outcome,
    finding_of,
    outcome_of,
)
from vbench.reports.findings.profiles import LEAST_PROMPTS, Profiles
from vbench.stats.clusters import Clusters, Floats
from vbench.stats.excess import excess_p_values
from vbench.stats.multiple import ALPHA
from vbench.stats.slice_search.selection import Search


def judge_versions(view: View) -> list[JudgeVersion]:
    """List the view's judge, and then the versions that can be taken together with it."""
    if view.judge is None or (pairs := view.pairs(view.judge)).empty:
        return []
    others = weak_slices.comparable_scores(view, pairs, view.data.versions, view.judge)
    return list(dict.fromkeys([view.judge, *others]))


def judge_errors(view: View, versions: list[JudgeVersion]) -> Outcome:
    """Search in turn until something is found: the judge alone, and then its versions together.

    A few hundred ratings seldom show a weakness of one version that several show between them.
    Noise shows best in the distance from people's score, and a missed failure in pass or fail.
    """
    if not versions or not (alone := RatedAnswers(view, versions[:1])).can_be_searched:
        return Outcome()
    scorers = [alone]
    if versions[1:] and (together := RatedAnswers(view, versions, alone)).can_be_searched:
        scorers.append(together)
    turns = [(one, measure) for one in scorers for measure in (DISTANCE, MISMATCH)]
    first = alone.search(DISTANCE, 1 / len(turns), with_power=True)
    later = (one.search(measure, 1 / len(turns), with_power=False) for one, measure in turns[1:])
    telling = first if first.found else next((one for one in later if one.found), first)
    return replace(first, found=telling.found, is_cut_short=telling.is_cut_short)


class RatedAnswers:
    """The generations that people rated and that all these judge versions scored."""

    def __init__(
        self, view: View, versions: list[JudgeVersion], like: "RatedAnswers | None" = None
    ) -> None:
        self.view, data, rows = view, view.data, view.ratings["row"].to_numpy(np.int64)
        scores = np.array([data.judged(one)[0][rows] for one in versions])
        is_judged = np.isfinite(scores).all(axis=0)
        self.judge, self.human = scores[:, is_judged], numbers(view.ratings["human"])[is_judged]
        self.each = Clusters(rows[is_judged])
        cells = data.cells.of_generation[self.each.names]
        is_same = like is not None and len(like.each) == len(cells)
        self.profiles: Profiles = (
            like.profiles if like and is_same else Profiles(data, cells, with_model=True)
        )

    @property
    def can_be_searched(self) -> bool:
        return len(self.each) >= 2 * LEAST_PROMPTS and len(self.profiles.slices) > 0

    @cached_property
    def _raters(self) -> Floats:
        return self.each.totals(np.ones(len(self.human)))

    def _means(self, of_pairs: Floats) -> Floats:
        """Average over the versions, and over each generation's raters."""
        return self.each.totals(np.atleast_2d(of_pairs).mean(axis=0)) / self._raters

    def _gaps(self, measure: str) -> Floats:
        if measure == DISTANCE:
            return np.asarray(self.judge - self.human)
        mark = self.view.criterion.pass_mark
        return np.asarray((self.judge >= mark).astype(np.float64) - (self.human >= mark))

    def errors(self, measure: str) -> Measurements:
        data, scale = self.view.data, self.view.criterion.scale
        weights = numbers(data.rated["weight"])[np.searchsorted(data.rated_rows, self.each.names)]
        bounds = (0, scale.high - scale.low if measure == DISTANCE else 1)
        errors = self._means(np.abs(self._gaps(measure)))
        return Measurements(data, self.profiles.cells, errors, weights, bounds)

    def search(self, measure: str, share: float, *, with_power: bool) -> Outcome:
        rated, profiles = self.errors(measure), self.profiles
        errors, weights = rated.values, rated.weights
        bias, signed = (self._means(self._gaps(one)) for one in (DISTANCE, measure))
        strata = weak_slices.strata(self.view, self._means(self.human))
        scores = replace(rated, values=-errors).scores(0 * strata, strata, profiles.of_cells)
        search = Search(scores, profiles.slices, LEAST_PROMPTS, rated.least_effect, share=share)
        found = []
        for one in search.found:
            is_in = profiles.slices.has(one.slice)[profiles.of_cells]
            # Comparing by a noisy rating can blame a judge for a slice's level, so the plain
            # comparison must agree.
            plain = excess_p_values(
                errors[None], is_in[:, None], 0 * strata, weights, rated.prompts
            )
            if plain >= ALPHA:
                continue
            size = replace(
                one, effect=-one.effect, low=-one.high, high=-one.low, observed=-one.observed
            )
            finding = finding_of(JUDGE_ERROR, measure, size, profiles, rated, is_in)
            mean_bias, net = (np.average(x[is_in], weights=weights[is_in]) for x in (bias, signed))
            found.append(
                replace(
                    finding,
                    bias=float(mean_bias),
                    leniency=float(net) / finding.inside,
                    n_versions=len(self.judge),
                )
            )
        return outcome_of(search, rated, found, with_power=with_power)
