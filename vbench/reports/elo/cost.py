"""Ratings against cost: which models nothing else beats on both."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.estimation.estimates import each_model
from vbench.analysis.view import View
from vbench.analysis.warnings.comparability import cost_warnings, unpriced_warnings
from vbench.charts import style
from vbench.charts.figure_builder import FigureBuilder
from vbench.domain.report import Report
from vbench.domain.study import JudgeVersion
from vbench.reports.elo import wording
from vbench.reports.elo.chart import error_bars, hover, rating_range
from vbench.reports.elo.evidence import USED
from vbench.reports.elo.ratings import COLUMNS, ratings, shown
from vbench.reports.elo.request import request
from vbench.reports.options import PAIRWISE, SCORE
from vbench.reports.spec import Chart, ChartContext, ReportSpec
from vbench.stats.frontier import on_frontier
from vbench.text.labels import estimate

_ROOM_FOR_NAMES = 8  # models


def elo_cost(view: View, version: JudgeVersion | None = None, score: str | None = None) -> Report:
    """One row for each model, cheapest first."""
    asked = request(view, version, score)
    found = ratings(view, asked)
    table = found.table.drop(columns=["anchor", "length_points"])
    # A model's cost is over all its generations here, as on the leaderboard.
    models = {one.model: one for one in each_model(view, "human")}
    own = [models[name] for name in table["model"]]
    costs = np.array([one.cost_per_1k for one in own], np.float64)
    is_on = pd.Series(on_frontier(costs, table["rating"].to_numpy().round(6)), dtype="boolean")
    table = table.assign(
        cost_per_1k=costs,
        cost_estimated=np.array([one.is_cost_estimated for one in own], bool),
        on_frontier=is_on.mask(np.isnan(costs) | table["rating"].isna()),
    ).sort_values("cost_per_1k", kind="stable", ignore_index=True)
    warnings = found.warnings + cost_warnings(view, own)
    warnings += unpriced_warnings(view, table)
    prices = table[["cost_per_1k"]].round(9)
    return asked.report(
        view,
        table,
        used=pd.concat([found.battles[USED], prices]),
        headline=(
            *("model", "rating", "low", "high", "n_battles", "cost_per_1k", "on_frontier"),
            *shown(table, "unrated"),
        ),
        method=f"{wording.method(view, asked, found.battles)} A model is on the frontier if no "
        "other is as good on both rating and cost, and better on one.",
        warnings=warnings,
    )


def cheapest_of_the_best(report: Report) -> str:
    placed = [row for row in report.records if pd.notna(row["on_frontier"])]
    if not placed:
        has_ratings = wording.rated(report.records)
        return "No rated model here has a known cost." if has_ratings else wording.NOTHING
    on = [row for row in placed if row["on_frontier"]]
    best, among = on[-1], "" if len(placed) == len(report.records) else " with a cost"
    said = (
        f"{wording.whose(report)}, {report.display.model(best['model'])} is the best rated "
        f"model{among}, with a rating of {best['rating']:z.0f} for {estimate(best, 'cost_per_1k')} "
        "per 1,000 prompts"
    )
    cheaper = [row for row in on if row["cost_per_1k"] < best["cost_per_1k"]]
    if not cheaper:
        return f"{said}, and none is cheaper."
    other = cheaper[-1]
    return (
        f"{said}. The best that costs less is {report.display.model(other['model'])}, with "
        f"{other['rating']:z.0f} for {estimate(other, 'cost_per_1k')}."
    )


def cost_chart(report: Report, context: ChartContext) -> go.Figure:
    placed = [row for row in report.records if pd.notna(row["on_frontier"])]
    costs = pd.Series([row["cost_per_1k"] for row in placed])
    free_at, cost_axis = style.log_cost_axis(costs, sparse=True)
    named = not context.on_paper and len(placed) <= _ROOM_FOR_NAMES
    builder = FigureBuilder()
    on = sorted((row for row in placed if row["on_frontier"]), key=lambda row: row["cost_per_1k"])
    builder.add(
        "scatter",
        x=[max(row["cost_per_1k"], free_at) for row in on],
        y=[row["rating"] for row in on],
        mode="lines",
        line={"color": style.NEUTRAL, "width": 1.5, "dash": "dot"},
        name="Frontier (hollow: off it)",
        hoverinfo="skip",
    )
    for row in placed:
        model, name = row["model"], style.safe_label(context.models.label(row["model"]))
        marker = context.models.marker(model, size=12)
        if not row["on_frontier"]:
            marker |= {"symbol": f"{marker['symbol']}-open", "line": {"width": 2}}
        builder.add(
            "scatter",
            x=[max(row["cost_per_1k"], free_at)],
            y=[row["rating"]],
            mode="markers+text" if named else "markers",
            name=name,
            text=f" {name}",
            textposition="bottom right",
            cliponaxis=False,
            marker=marker,
            error_y=error_bars(row, context.models.colour(model)),
            showlegend=not named,
            hovertext=f"{hover(row, context)}<br>{estimate(row, 'cost_per_1k')} per 1,000 prompts",
        )
    builder.axis("x", **cost_axis, title="Cost per 1,000 prompts (log scale)")
    builder.axis("y", range=list(rating_range(placed)), zeroline=False, tickformat="d")
    builder.axis("y", title="Rating, with 95% interval")
    builder.set(legend={"itemclick": False, "itemdoubleclick": False})
    return style.finish(builder, 400 if named else 400 + 6 * len(placed), legend=True, top=40)


ELO_COST = ReportSpec(
    name="elo-cost",
    title="Ratings against cost",
    table=elo_cost,
    options=(PAIRWISE, SCORE),
    columns=COLUMNS,
    finding=cheapest_of_the_best,
    charts={
        "elo-cost": Chart(
            cost_chart,
            "on_frontier",
            key=(
                "Bars are 95% intervals of Bradley-Terry ratings, and the dotted line joins the "
                "models that no other beats on both rating and cost; hollow marks are off it."
            ),
        )
    },
    key=(
        "Ratings are Bradley-Terry, and a model is on the frontier if no other beats it on both "
        "rating and cost."
    ),
    needs="battles",
    size=wording.size,
    one_judge=False,
    opens_with_finding=True,
)
