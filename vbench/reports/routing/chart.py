"""Routing policies against the single models, by score and cost."""

import math
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import NEUTRAL, error_bars, finish, log_cost_axis, safe_label
from vbench.domain.policy import BEST, FITTED, MIX, MODEL, RULE
from vbench.domain.report import Report
from vbench.reports.spec import ChartContext
from vbench.reports.wording import models_named
from vbench.stats.policies import upper_envelope
from vbench.text.labels import estimate, money, pooled_mark

# Shapes that no model has, so that they stay apart in greyscale.
_MARKERS: dict[str, dict[str, Any]] = {
    RULE: {"symbol": "cross", "size": 14, "color": NEUTRAL},
    FITTED: {"symbol": "star", "size": 19, "color": "#D55E00"},
    MIX: {"symbol": "x-thin", "size": 11, "line": {"width": 2.5, "color": NEUTRAL}},
}
_HEIGHT = 400
_NARROW = 280  # pixels of a phone or a journal's column, at which labels should stay apart
_LETTER = 7


def routing_chart(report: Report, context: ChartContext) -> go.Figure:
    table = report.table[report.table["kind"] != BEST].dropna(subset=["score", "cost_per_1k"])
    free_at, cost_axis = log_cost_axis(table["cost_per_1k"], sparse=False)
    left, right = cost_axis["range"]
    cost_axis["range"] = [left, right + 0.16 * (right - left)]  # room for the dearest's name
    table = table.assign(
        x=table["cost_per_1k"].clip(lower=free_at), label=models_named(report, table["policy"])
    )
    heights = table[["score", "score_low", "score_high"]].to_numpy(np.float64)
    low, high = float(np.nanmin(heights)), float(np.nanmax(heights))
    room = 0.08 * (high - low) or 0.1
    score_range = [low - room, high + room]
    builder = FigureBuilder()
    _draw_mixes(builder, table[table["kind"] == MODEL], free_at)
    places = _label_places(table, cost_axis["range"], score_range)
    for (_, row), (side, shift) in zip(table.iterrows(), places, strict=True):
        name = safe_label(row["label"])
        marker = _MARKERS.get(row["kind"]) or context.models.marker(row["policy"], size=12)
        bars = error_bars([dict(row)], "score", marker.get("color", NEUTRAL))
        builder.add(
            "scatter",
            x=[row["x"]],
            y=[row["score"]],
            mode="markers",
            marker=marker,
            error_y=bars | {"thickness": 1.1},
            showlegend=False,
            hovertext=f"{name}<br>{estimate(row, 'score')}, n = {row['n']:,}<br>"
            f"{money(row['cost_per_1k'])} per 1,000 prompts"
            + ("" if row["kind"] == MODEL else f"<br>{safe_label(report.phrases[row['models']])}"),
        )
        builder.label(
            f"<b>{name}</b>" if row["kind"] == FITTED else name,
            math.log10(row["x"]),
            row["score"],
            yref="y",
            yanchor="middle",
            xanchor="left" if side > 0 else "right",
            ax=side * 12,
            ay=-shift,
            showarrow=True,
            arrowhead=0,
            arrowwidth=0.8,
            arrowcolor=NEUTRAL,
            standoff=5,
        )
    mark = pooled_mark(report.records[0], "score")
    is_accuracy = report.table["score_source"].iloc[0] == "check"
    builder.axis("x", **cost_axis, title="Cost per 1,000 prompts (log scale)")
    builder.axis(
        "y",
        title="Accuracy" if is_accuracy else f"Mean score ({context.scale}){mark}",
        tickformat="~%" if is_accuracy else "",
        range=score_range,
        zeroline=False,
    )
    builder.set(legend={"itemclick": False, "itemdoubleclick": False})
    return finish(builder, _HEIGHT, legend=True, top=40)


def _draw_mixes(builder: FigureBuilder, models: pd.DataFrame, free_at: float) -> None:
    """Draw the best random mixes. They lie on straight lines in dollars, which a log axis bends."""
    models = models[models["n"] == models["n"].max()]
    costs, scores = models[["cost_per_1k", "score"]].to_numpy(np.float64).T
    on = upper_envelope(costs, scores)
    if len(on) < 2:
        return
    x = np.union1d(np.geomspace(max(costs[on[0]], free_at), costs[on[-1]], 60), costs[on[1:]])
    builder.add(
        "scatter",
        x=x.tolist(),
        y=np.interp(np.where(x > free_at, x, 0), costs[on], scores[on]).tolist(),
        mode="lines",
        line={"color": NEUTRAL, "width": 1.5, "dash": "dot"},
        name="The best random mixes",
        showlegend=True,
        hoverinfo="skip",
    )


def _label_places(
    table: pd.DataFrame, x_range: list[float], y_range: list[float]
) -> list[tuple[int, int]]:
    """Each label's side and its shift upwards: the nearest place that is free."""
    xs = np.interp(np.log10(table["x"].to_numpy(np.float64)), x_range, [0, _NARROW])
    ys = np.interp(table["score"].to_numpy(np.float64), y_range, [0, _HEIGHT])
    taken = [(x - 6, x + 6, y) for x, y in zip(xs, ys, strict=True)]
    ends = np.interp(table[["score_low", "score_high"]].to_numpy(np.float64), y_range, [0, _HEIGHT])
    bars = list(zip(xs, *ends.T, strict=True))
    places = []
    for x, y, name, kind in zip(xs, ys, table["label"], table["kind"], strict=True):
        # The frontier rises to the right, so there is room below it on the right, and above it on
        # the left.
        first = -1 if kind in (FITTED, RULE) else 1
        options = []
        for side in (first, -first):
            left, right = sorted((x + side * 12, x + side * (12 + _LETTER * len(name))))
            for step in (10, -10, 28, -28, 46, -46, 64, -64):
                level = y - side * step
                clashes = sum(a < right and left < b and abs(level - c) < 15 for a, b, c in taken)
                crossed = sum(left < at < right and a - 7 < level < b + 7 for at, a, b in bars)
                outside = max(0, -left, right - _NARROW) + max(0, 8 - level, level + 8 - _HEIGHT)
                cost = 200 * clashes + 45 * crossed + 3 * outside + abs(step)
                cost += 5 * (side != first) + (step < 0)
                options.append((cost, side, -side * step, (left, right, level)))
        _, side, shift, box = min(options)
        taken.append(box)
        places.append((side, shift))
    return places
