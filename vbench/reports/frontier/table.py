"""Which models nothing else beats on both cost and quality, and which is good enough for least."""

from dataclasses import replace
from typing import Any

import numpy as np

from vbench.analysis.data.sufficiency import LEAST_PROMPTS
from vbench.analysis.estimation import provenance
from vbench.analysis.estimation.comparison import Comparison
from vbench.analysis.estimation.estimates import ModelEstimates
from vbench.analysis.view import View
from vbench.analysis.warnings.comparability import cost_warnings, unpriced_warnings
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.report import Report
from vbench.reports.frontier.answers import target_in_words
from vbench.reports.options import checked_metric
from vbench.reports.spec import table_of
from vbench.stats import bootstrap, correction
from vbench.stats.clusters import Floats, Ints
from vbench.stats.frontier import (
    WeightedSums,
    chance_to_reach,
    cheapest_shares,
    on_frontier,
    resampled,
)

USUAL_ACCURACY = 0.8
_MEASURED = ("accuracy", "accuracy_low", "accuracy_high", "score", "low", "high", "cost_per_1k")


def frontier(
    view: View,
    by: str | None = None,
    score: str | None = None,
    metric: str | None = None,
    good_enough: float | None = None,
) -> Report:
    """One row for each slice and model."""
    source = view.best_source(score, by)
    metric = checked_metric(metric or "accuracy", source)
    target = _target(view, metric, good_enough)
    models = Comparison(view, by, source)
    rows = [
        {"slice": value} | row
        for value, own in models.slices
        for row in _slice_rows(own, metric, target)
    ]
    columns = ["slice", "model", "n", *_MEASURED, "cost_estimated", "on_frontier", "p_frontier"]
    columns += ["corrected_method", "p_good_enough", "is_cheapest", "p_cheapest"]
    floats = (*_MEASURED, "p_frontier", "p_good_enough", "p_cheapest")
    table = table_of(rows, columns, floats, on_frontier="boolean", corrected_method="str")
    warnings = cost_warnings(view, models.overall)
    warnings += unpriced_warnings(view, table)
    checks_decide = view.has_checks and metric == "accuracy" and source != "check"
    unless = provenance.UNLESS_CHECKED if checks_decide else ""
    chances = ("p_good_enough", "p_cheapest", "on_frontier", "p_frontier")
    goal = target_in_words({"metric": metric, "good_enough": target}, view.criterion.scale)
    report = models.report(
        table.assign(metric=metric, good_enough=target),
        headline=("slice", "model", "n", metric, "cost_per_1k", *chances),
        ci=f"95-clustered-by-{view.data.unit},{metric}-frontier-bootstrap-{bootstrap.RESAMPLES}",
        method=(
            f"{metric.capitalize()} from {models.source_words}{unless}. "
            f"95% intervals, clustered by {view.data.unit}." + provenance.assumption(view, source)
        ),
        of_columns=(
            f"Good enough is {goal}. The chance of that is read from a model's interval. The other "
            f"chances are shares of {bootstrap.in_words(table['n'].max())}."
        ),
        warnings=warnings,
        asked={"metric": metric, "good_enough": good_enough},
    )
    if good_enough is None:
        return report
    signed = f"{report.signature.slice};good_enough={target:g}"
    return replace(report, signature=replace(report.signature, slice=signed))


def _target(view: View, metric: str, wanted: float | None) -> float:
    scale, is_share = view.criterion.scale, metric == "accuracy"
    if wanted is None:
        return USUAL_ACCURACY if is_share else float(view.criterion.pass_mark)
    low, high = (0, 1) if is_share else (scale.low, scale.high)
    if not isinstance(wanted, int | float) or not low <= wanted <= high:
        other = ", such as 0.9 for 90%. For a mean score, add --metric score" if is_share else ""
        raise VbenchError(
            f"{quoted(wanted)} is not {'an accuracy' if is_share else 'a score'} to reach",
            f"Give one from {low} to {high}{other}.",
        )
    return float(wanted)


def _slice_rows(models: list[ModelEstimates], metric: str, target: float) -> list[dict[str, Any]]:
    measured = {one: one.accuracy if metric == "accuracy" else one.score for one in models}
    rows: dict[ModelEstimates, dict[str, Any]] = {
        one: {
            "model": one.model,
            "n": measured[one].n,
            **one.accuracy.columns("accuracy", "accuracy_"),
            **one.score.columns("score"),
            "cost_per_1k": one.cost_per_1k,
            "cost_estimated": one.is_cost_estimated,
            "corrected_method": one.method,
            "p_good_enough": chance_to_reach(measured[one], target),
            "is_cheapest": False,
        }
        for one in models
    }
    placed = [one for one in models if None not in (one.cost_per_1k, rows[one][metric])]
    placed = [one for one in placed if measured[one].n >= LEAST_PROMPTS] or placed
    if placed:
        costs, qualities = np.array([[one.cost_per_1k, rows[one][metric]] for one in placed]).T
        fits = [fit for one in placed if (fit := _fit(one, metric))]
        seed, more = placed[0].view.seed, correction.model_covariance(fits) if fits else None
        draws = resampled(*_sums(placed, metric), seed, more)
        reach = np.array([rows[one]["p_good_enough"] for one in placed], np.float64)
        cheapest = cheapest_shares(*draws, reach, seed)
        columns = on_frontier(costs, qualities), on_frontier(*draws).mean(axis=0)
        for one, on, chance, share in zip(
            placed, *columns, np.where(np.isnan(reach), np.nan, cheapest), strict=True
        ):
            rows[one].update(on_frontier=bool(on), p_frontier=chance, p_cheapest=share)
        if reaching := [
            at for at in np.lexsort((-qualities, costs)) if qualities[at] >= target - 1e-9
        ]:
            rows[placed[reaching[0]]]["is_cheapest"] = True
    by_cost = sorted(models, key=lambda one: np.inf if one.cost_per_1k is None else one.cost_per_1k)
    return [rows[one] for one in by_cost]


def _fit(one: ModelEstimates, metric: str) -> correction.Fit | None:
    if not one.is_corrected:
        return None
    return one.pass_fit if metric == "accuracy" else one.score_fit


def _sums(models: list[ModelEstimates], metric: str) -> tuple[WeightedSums, WeightedSums]:
    """Add up cost and quality for each family that any of the models answered."""
    data = models[0].view.data
    present = np.zeros(len(data.prompts), dtype=bool)
    for one in models:
        present[one.families] = True
    place, n = np.cumsum(present) - 1, np.count_nonzero(present)

    def totals(families: Ints, *columns: Floats) -> list[Floats]:
        at = place[families]
        return [np.asarray(np.bincount(at, column, n), np.float64) for column in columns]

    sums = []
    for one in models:
        priced = np.asarray(~np.isnan(one.costs), np.float64)
        if fit := _fit(one, metric):
            # Each family adds its influence, so that a resample moves the estimate like new data.
            quality = [totals(fit.clusters, fit.influence)[0] + fit.value / n, np.full(n, 1 / n)]
        else:
            known = one.passes if metric == "accuracy" else one.scores
            families = data.cells.family[known.cell]
            quality = totals(families, known.values * known.weights, known.weights)
        sums.append([*totals(one.families, np.nan_to_num(one.costs), priced), *quality])
    cost, cost_weight, total, weight = map(list, zip(*sums, strict=True))
    return WeightedSums(cost, cost_weight), WeightedSums(total, weight)
