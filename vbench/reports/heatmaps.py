"""The leaderboard's accuracy or mean score, as a grid of models and slices."""

from functools import partial
from itertools import product

import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.data.sufficiency import LEAST_PROMPTS
from vbench.charts import style
from vbench.charts.contrast import inks
from vbench.charts.figure_builder import FigureBuilder
from vbench.domain.report import Report, Row
from vbench.domain.vocabulary import SLICE_FIELDS
from vbench.reports.spec import Chart, ChartContext, shown_rows
from vbench.reports.wording import measure_in_words, models_named
from vbench.text.labels import counted, estimate, interval_columns, number, pooled_mark, slice_label

_MOST_ACROSS = 8  # slices whose names may be long; more of them become the rows


def heatmap(report: Report, context: ChartContext, measure: str) -> go.Figure:
    """Draw `accuracy` or `score`. Each cell's `customdata` is its model and slice."""
    cells = {(r["model"], r["slice"]): r for r in shown_rows(report, measure)}
    thin = {(r["model"], r["slice"]) for r in report.records if 0 < r["n"] < LEAST_PROMPTS}
    scored, slices = (style.grouped(cells.values(), column) for column in ("model", "slice"))
    models = [model for model in context.model_order(report) if model in scored]
    sizes = {value: {cell["n"] for cell in own} for value, own in slices.items()}
    one_n = all(len(own) == 1 for own in sizes.values())  # then it goes with the slice's name
    is_turned = report.by not in SLICE_FIELDS and len(slices) > max(_MOST_ACROSS, len(models))
    places = {
        (model, value): (y, x) if is_turned else (x, y)
        for (x, value), (y, model) in product(enumerate(slices), enumerate(models))
    }
    grid = [[(model, value) for value in slices] for model in models]
    grid = [list(column) for column in zip(*grid, strict=True)] if is_turned else grid
    is_share = measure == "accuracy" or report.records[0]["score_source"] == "check"
    low, high = (0, 1) if is_share else (context.scale.low, context.scale.high)
    tips = {
        key: f"{style.safe_label(context.models.label(cell['model']))}, "
        f"{style.slice_label(report, cell['slice'])}<br>"
        f"{estimate(cell, measure)} over {counted(cell['n'], 'prompt')}"
        for key, cell in cells.items()
    }
    builder, title = FigureBuilder(), "Accuracy" if is_share else f"Mean score ({context.scale})"
    builder.add(
        "heatmap",
        z=[[cells[key][measure] if key in cells else None for key in row] for row in grid],
        zmin=low,
        zmax=high,
        colorscale=style.SHADES,
        colorbar={
            "title": {"text": title, "side": "right", "font": {"size": 13}},
            "tickformat": ".0%" if is_share else "",
            "thickness": 12,
            "len": 200,
            "lenmode": "pixels",
            "y": 1,
            "yanchor": "top",
            "outlinewidth": 0,
        },
        xgap=3,
        ygap=3,
        hovertext=[[tips.get(key, "") for key in row] for row in grid],
        hoverongaps=False,
    )
    heights = [(cell[measure] - low) / (high - low) for cell in cells.values()]
    builder.add(
        "scatter",
        x=[places[key][0] for key in cells],
        y=[places[key][1] for key in cells],
        mode="markers+text",
        marker={"symbol": "square", "size": 30, "color": "rgba(0,0,0,0)"},
        text=[
            _cell_text(cell, measure, report.decimals, with_n=not one_n) for cell in cells.values()
        ],
        textfont={"color": inks(style.SHADES, heights)},
        customdata=[list(key) for key in cells],
        hoverinfo="skip",
    )
    gaps = {key: at for key, at in places.items() if key not in cells}
    style.note_gaps(builder, 0, [at for key, at in gaps.items() if key not in thin], "center")
    masked = [at for key, at in gaps.items() if key in thin]
    style.note_gaps(builder, 0, masked, "center", f"n &lt; {LEAST_PROMPTS}")
    counts = {value: f"n = {min(own):,}" if one_n else "" for value, own in sizes.items()}
    if is_turned:
        rows = [", ".join(filter(None, (slice_label(report, v), n))) for v, n in counts.items()]
        columns = list(map(style.safe_label, models_named(report, models)))
    else:
        rows = models_named(report, models)
        columns = [
            "<br>".join(filter(None, (style.slice_label(report, v), n))) for v, n in counts.items()
        ]
    return style.finish_grid(builder, columns, rows, max(150, len(rows) * (46 if one_n else 58)))


def _cell_text(cell: Row, measure: str, decimals: int | None, *, with_n: bool) -> str:
    form = ".0%" if measure == "accuracy" else None
    ends = interval_columns(cell, measure)
    value, low, high = (number(measure, cell[name], form, decimals) for name in (measure, *ends))
    details: list[str] = [f"{low}–{high}".replace("%", "")] if pd.notna(cell[ends[0]]) else []
    details += [f"n = {cell['n']:,}"] if with_n else []
    value = f"<b>{value}</b>{pooled_mark(cell, measure)}"
    return f"{value}<br><span style='font-size:11px'>{'<br>'.join(details)}</span>"


def _key(report: Report, measure: str) -> str:
    what = measure_in_words(report, measure)
    return f"Each cell is a model's {what}, darker for lower."


HEATMAPS = {
    name: Chart(
        partial(heatmap, measure=measure),
        measure,
        f"{title} by model and {{field}}",
        sliced=True,
        key=partial(_key, measure=measure),
    )
    for name, measure, title in (
        ("heatmap", "accuracy", "Accuracy"),
        ("scores", "score", "Mean score"),
    )
}
