"""Quality against cost, with the line of what is good enough."""

import math

import pandas as pd
import plotly.graph_objects as go

from vbench.charts import style
from vbench.domain.report import Report
from vbench.reports.frontier.answers import target_in_words
from vbench.reports.spec import ChartContext
from vbench.text.labels import estimate, money, pooled_mark

_RING = {"symbol": "circle-open", "size": 26, "color": style.NEUTRAL, "line": {"width": 1.5}}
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
        marker, name = palette.marker(model), style.safe_label(palette.label(model))
        builder.add("scatter", x=[None], y=[None], mode="markers", marker=marker, name=name)
    for panel, value in enumerate(values):
        rows = [row for row in placed if row["slice"] == value]
        on = sorted((row for row in rows if row["on_frontier"]), key=lambda row: row["cost_per_1k"])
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
        builder.add(
            "scatter",
            panel,
            x=[10**end for end in cost_axis["range"]],
            y=[placed[0]["good_enough"]] * 2,
            mode="lines",
            line={"color": style.NEUTRAL, "width": 1},
            name=f"Good enough: {target_in_words(placed[0], report.scale)}",
            showlegend=panel == 0,
            hoverinfo="skip",
        )
        for row in rows:
            if row["is_cheapest"]:
                place = {"x": [max(row["cost_per_1k"], free_at)], "y": [row[metric]]}
                look = {"mode": "markers", "marker": _RING, "hoverinfo": "skip"}
                is_first = row is next(one for one in placed if one["is_cheapest"])
                builder.add(
                    "scatter",
                    panel,
                    **place,
                    **look,
                    name="Cheapest to reach it",
                    showlegend=is_first,
                )
            model, name = row["model"], style.safe_label(palette.label(row["model"]))
            marker = palette.marker(model, size=12)
            is_dear = math.log10(max(row["cost_per_1k"], free_at)) > sum(cost_axis["range"]) / 2
            if not row["on_frontier"]:
                marker |= {"symbol": f"{marker['symbol']}-open", "line": {"width": 2}}
            builder.add(
                "scatter",
                panel,
                x=[max(row["cost_per_1k"], free_at)],
                y=[row[metric]],
                mode="markers+text" if named else "markers",
                text=f" {name} ",
                textposition="top left" if is_dear else "bottom right",  # away from the edge
                cliponaxis=False,
                marker=marker,
                error_y=style.error_bars([row], metric, palette.colour(model)),
                showlegend=False,
                hovertext=f"{name}<br>{estimate(row, metric)}, n = {row['n']:,}<br>"
                f"{money(row['cost_per_1k'])} per 1,000 prompts",
            )
        if named:
            ends = [(max(row["cost_per_1k"], free_at), row[metric]) for row in rows]
            style.mark_pooled(builder, panel, rows, metric, ends, "top right")
    builder.axis("x", **cost_axis)
    builder.axis("x", builder.lowest, title="Cost per 1,000 prompts (log scale)")
    builder.axis("y", tickformat="~%" if metric == "accuracy" else "", zeroline=False)
    marks = {pooled_mark(row, metric) for row in placed}
    title = "Accuracy" if metric == "accuracy" else f"Mean score ({context.scale})"
    title += marks.pop() if len(marks) == 1 else ""
    builder.axis("y", range(0, builder.panels, builder.columns), title=title)
    builder.set(legend={"itemclick": False, "itemdoubleclick": False})
    return style.finish(builder, height, legend=True, top=65 if report.by else 40)
