"""Ratings with their intervals and rank ranges, in a panel for each slice."""

import pandas as pd
import plotly.graph_objects as go

from vbench.charts import style
from vbench.charts.figure_builder import FigureBuilder, Properties
from vbench.domain.display import MODEL
from vbench.domain.report import Report, Row
from vbench.reports.elo.wording import rank_range, rated, with_interval
from vbench.reports.headings import row_labels
from vbench.reports.spec import ChartContext
from vbench.text.labels import counted

_SMALL = {"color": style.NEUTRAL, "size": 11}


def error_bars(row: Row, colour: str) -> Properties:
    ends = {"score": row["rating"], "low": row["low"], "high": row["high"]}
    return style.error_bars([ends], "score", colour)


def hover(row: Row, context: ChartContext) -> str:
    name = style.safe_label(context.models.label(row["model"]))
    return (
        f"{name}<br>{with_interval(row)}, rank {rank_range(row)}<br>"
        f"{counted(row['n_battles'], 'battle')} on {counted(row['n_prompts'], 'prompt')}"
    )


def rating_range(rows: list[Row]) -> tuple[float, float]:
    """Span the ratings and their intervals, but let no vast interval squash all the others."""
    ratings = pd.Series([row["rating"] for row in rows])
    ends = pd.Series([row[end] for row in rows for end in ("low", "rating", "high")])
    room = max(400, ratings.max() - ratings.min())
    low, high = max(ends.min(), ratings.min() - room), min(ends.max(), ratings.max() + room)
    margin = max(0.04 * (high - low), 5)
    return low - margin, high + margin


def _model_order(report: Report) -> list[str]:
    """Put models in the study's order, or else by their mean rating with the unrated last."""
    means = report.table.groupby("model", sort=False)["rating"].mean()
    return report.display.ordered(MODEL, means.sort_values(ascending=False, kind="stable").index)


def _text(builder: FigureBuilder, panel: int, x: float, texts: dict[int, str], side: str) -> None:
    if texts:
        look = {"mode": "text", "textposition": side, "textfont": _SMALL, "hoverinfo": "skip"}
        places = {"x": [x] * len(texts), "y": list(texts), "text": list(texts.values())}
        builder.add("scatter", panel, **places, **look, cliponaxis=False)


def ratings_chart(report: Report, context: ChartContext) -> go.Figure:
    models = _model_order(report)
    labels, tallest = row_labels(models, context)
    row_height = max(32 if len(models) < 10 and not report.by else 22, tallest)
    builder, values, height = style.panels(report, max(110, row_height * (len(models) + 1)))
    low, high = rating_range(rated(report.records))
    edge = high + (0.3 if report.by else 0.22) * (
        high - low
    )  # the ranks have a column of their own
    slices = style.grouped(report.records, "slice")
    for panel, value in enumerate(values):
        ranges, reasons = {-1: "Rank"}, dict[int, str]()
        for row in slices[value]:
            model, place = row["model"], models.index(row["model"])
            if pd.isna(row["rating"]):
                reasons[place] = f" {row['unrated']}"
                continue
            ranges[place] = rank_range(row)
            ends = {"low": max(row["low"], low), "high": min(row["high"], high)}
            bars = error_bars(row | ends, context.models.colour(model))
            builder.add(
                "scatter",
                panel,
                x=[row["rating"]],
                y=[place],
                mode="markers",
                marker=context.models.marker(model, size=9 if report.by else 11),
                # An interval that runs off the chart has no end to mark.
                error_x=bars | ({"width": 0} if row["low"] < low or row["high"] > high else {}),
                hovertext=hover(row, context),
            )
        _text(builder, panel, edge, ranges, "middle left")
        _text(builder, panel, low, reasons, "middle right")
    style.name_rows(builder, models)
    builder.axis("y", ticktext=labels, range=[len(models) - 0.5, -1.5])
    builder.axis("x", range=[low, edge], showgrid=True, zeroline=False, tickformat="d")
    builder.axis("x", tickangle=0, nticks=4 if report.by else 0)
    builder.axis("x", builder.lowest, title="Rating, with 95% interval")
    return style.finish(builder, height, legend=False, top=30 if report.by else 10)
