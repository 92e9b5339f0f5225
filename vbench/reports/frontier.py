"""Which models nothing else beats on both cost and quality."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.estimation import provenance
from vbench.analysis.estimation.comparison import Comparison
from vbench.analysis.estimation.estimates import ModelEstimates
from vbench.analysis.view import View
from vbench.analysis.warnings.comparability import cost_warnings
from vbench.charts import style
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.report import Column, Report
from vbench.reports.options import BY, METRIC, SCORE
from vbench.reports.spec import Chart, ChartContext, ReportSpec, table_of
from vbench.stats import bootstrap
from vbench.stats.clusters import Floats, Ints
from vbench.stats.frontier import WeightedSums, frontier_shares, on_frontier
from vbench.text.labels import SOURCE_WORDS, column_label, estimate, money

METRICS = ("accuracy", "score")
_MEASURED = ("accuracy", "accuracy_low", "accuracy_high", "score", "low", "high", "cost_per_1k")


def frontier(
    view: View, by: str | None = None, score: str | None = None, metric: str | None = None
) -> Report:
    metric = metric or "accuracy"
    if metric not in METRICS:
        raise VbenchError(f"There is no metric {quoted(metric)}", f"Use {' or '.join(METRICS)}.")
    source = view.best_source(score, by)
    metric = "accuracy" if source == "check" else metric
    models = Comparison(view, by, source)
    rows = [
        {"slice": value} | row for value, own in models.slices for row in _slice_rows(own, metric)
    ]
    columns = ["slice", "model", "n", *_MEASURED, "cost_estimated", "on_frontier", "p_frontier"]
    table = table_of(rows, columns, (*_MEASURED, "p_frontier"), on_frontier="boolean")
    warnings = cost_warnings(view, models.overall)
    if unpriced := list(table.loc[table["cost_per_1k"].isna(), "model"].unique()):
        warnings.append(f"No cost is known for {listing(unpriced, 6)}: left off the frontier.")
    checks_decide = view.has_checks and metric == "accuracy" and source != "check"
    unless = provenance.UNLESS_CHECKED if checks_decide else ""
    return models.report(
        table.assign(metric=metric),
        headline=("slice", "model", "n", metric, "cost_per_1k", "on_frontier", "p_frontier"),
        ci=f"95-clustered-by-{view.data.unit},{metric}-frontier-bootstrap-{bootstrap.RESAMPLES}",
        method=(
            f"{metric.capitalize()} from {provenance.source_words(view, source)}{unless}. "
            f"95% intervals, clustered by {view.data.unit}." + provenance.assumption(view, source)
        ),
        of_columns=(
            f"The chance is the share of {bootstrap.in_words(table['n'].max())} in which a model "
            "is on the frontier."
        ),
        warnings=warnings,
        asked={"metric": metric},
    )


def _slice_rows(models: list[ModelEstimates], metric: str) -> list[dict[str, Any]]:
    rows: dict[ModelEstimates, dict[str, Any]] = {
        one: {
            "model": one.model,
            "n": (one.accuracy if metric == "accuracy" else one.score).n,
            **one.accuracy.columns("accuracy", "accuracy_"),
            **one.score.columns("score"),
            "cost_per_1k": one.cost_per_1k,
            "cost_estimated": one.is_cost_estimated,
        }
        for one in models
    }
    placed = [one for one in models if None not in (one.cost_per_1k, rows[one][metric])]
    if placed:
        costs, qualities = np.array([[one.cost_per_1k, rows[one][metric]] for one in placed]).T
        chances = frontier_shares(*_sums(placed, metric), placed[0].view.seed)
        for one, on, chance in zip(placed, on_frontier(costs, qualities), chances, strict=True):
            rows[one].update(on_frontier=bool(on), p_frontier=float(chance))
    by_cost = sorted(models, key=lambda one: np.inf if one.cost_per_1k is None else one.cost_per_1k)
    return [rows[one] for one in by_cost]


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
        if one.is_corrected and (fit := one.pass_fit if metric == "accuracy" else one.score_fit):
            # Each family adds its influence, so that a resample moves the estimate like new data.
            quality = [totals(fit.clusters, fit.influence)[0] + fit.value / n, np.full(n, 1 / n)]
        else:
            known = one.passes if metric == "accuracy" else one.scores
            families = data.cells.family[known.cell]
            quality = totals(families, known.values * known.weights, known.weights)
        sums.append([*totals(one.families, np.nan_to_num(one.costs), priced), *quality])
    cost, cost_weight, total, weight = map(list, zip(*sums, strict=True))
    return WeightedSums(cost, cost_weight), WeightedSums(total, weight)


_ROOM_FOR_NAMES = 8  # models


def frontier_chart(report: Report, context: ChartContext) -> go.Figure:
    """Draw quality against cost. On paper there is no room for names beside the points."""
    metric, palette = report.records[0]["metric"], context.models
    placed = [row for row in report.records if pd.notna(row["on_frontier"])]
    costs = pd.Series([row["cost_per_1k"] for row in placed])
    free_at, cost_axis = style.log_cost_axis(costs, sparse=report.by is not None)
    builder, values, height = style.panels(report, 230 if report.by else 400)
    named = not context.on_paper and report.by is None and len(placed) <= _ROOM_FOR_NAMES
    for model in () if named else style.grouped(placed, "model"):
        # Legend entries of their own, or a model would look as it does in the first panel.
        marker, name = palette.marker(model), style.safe_label(model)
        builder.add("scatter", x=[None], y=[None], mode="markers", marker=marker, name=name)
    for panel, value in enumerate(values):
        rows = [row for row in placed if row["slice"] == value]
        on = [row for row in rows if row["on_frontier"]]
        builder.add(
            "scatter",
            panel,
            x=[max(row["cost_per_1k"], free_at) for row in on],
            y=[row[metric] for row in on],
            mode="lines",
            line={"color": style.NEUTRAL, "width": 1.5, "dash": "dot"},
            name="Frontier (hollow: off it)",
            showlegend=panel == 0,
            hoverinfo="skip",
        )
        for row in rows:
            model, name = row["model"], style.safe_label(row["model"])
            marker = palette.marker(model, size=12)
            if not row["on_frontier"]:
                marker |= {"symbol": f"{marker['symbol']}-open", "line": {"width": 2}}
            builder.add(
                "scatter",
                panel,
                x=[max(row["cost_per_1k"], free_at)],
                y=[row[metric]],
                mode="markers+text" if named else "markers",
                text=f" {name}",
                textposition="bottom right",
                marker=marker,
                error_y=style.error_bars([row], metric, palette.colour(model)),
                showlegend=False,
                hovertext=f"{name}<br>{estimate(row, metric)}, n = {row['n']:,}<br>"
                f"{money(row['cost_per_1k'])} per 1,000 prompts",
            )
    builder.axis("x", **cost_axis)
    builder.axis("x", builder.lowest, title="Cost per 1,000 prompts (log scale)")
    builder.axis("y", tickformat="~%" if metric == "accuracy" else "", zeroline=False)
    builder.axis("y", range(0, builder.panels, builder.columns), title=column_label(metric))
    builder.set(legend={"itemclick": False, "itemdoubleclick": False})
    return style.finish(builder, height, legend=True, top=65 if report.by else 40)


def value_for_money(frontier: Report) -> str:
    """Name the two ends of the frontier, from a report that is not split."""
    metric = frontier.table["metric"].iloc[0]
    on = frontier.table[frontier.table["on_frontier"].fillna(False)]
    cheap, best = on.iloc[0], on.iloc[-1]
    overall = f"Overall, {SOURCE_WORDS[best['score_source']]}"

    def offer(row: "pd.Series[float]") -> str:
        return f"{metric} {estimate(row, metric)} for {money(row['cost_per_1k'])}"

    if cheap["cost_per_1k"] == best["cost_per_1k"]:
        return f"{overall}, no priced model beats {best['model']}: {offer(best)} per 1,000 prompts."
    return (
        f"{overall}, the frontier runs from {cheap['model']} ({offer(cheap)} per 1,000 prompts) to "
        f"{best['model']} ({offer(best)})."
    )


def _title(report: Report) -> str:
    metric = next(iter(report.table["metric"]), "quality")
    return f"{metric.capitalize()} against cost{{by}}"


FRONTIER = ReportSpec(
    name="frontier",
    title="The cost frontier{by}",
    table=frontier,
    options=(BY, SCORE, METRIC),
    columns={"p_frontier": Column("Chance on frontier", "z.1%")},
    finding=value_for_money,
    charts={"frontier": Chart(frontier_chart, "on_frontier", _title)},
    in_summary=True,
)
