"""The chart of a head-to-head report: who wins how many prompts, and by how much."""

import pandas as pd
import plotly.graph_objects as go

from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import NEUTRAL, error_bars, finish, name_rows, safe_label
from vbench.domain.report import Report, Row
from vbench.reports.compare.wording import OUTCOMES, leads
from vbench.reports.spec import ChartContext
from vbench.reports.wording import models_named
from vbench.text.labels import estimate

_MOST_EACH = 3  # slices
_ROW_PIXELS = 30
_LEAST_LABELLED = 0.08  # of a bar's width


def lead_chart(report: Report, context: ChartContext) -> go.Figure:
    whole = report.records[0]
    a, b = whole["model_a"], whole["model_b"]
    rows = [whole, *leads(report, a)[:_MOST_EACH], *leads(report, b)[:_MOST_EACH]]
    builder = FigureBuilder.grid(["", ""], _ROW_PIXELS * len(rows), 0)
    # Two models can have one colour, or be grey. So the second has a hatching, and ties no fill.
    hatching = {"shape": "/", "fillmode": "overlay", "fgcolor": "#555", "solidity": 0.12}
    looks = [
        (context.models.label(a), {"color": _pale(context.models.colour(a), 0.45)}),
        ("Tie", {"color": _pale(NEUTRAL, 0), "line": {"color": _pale(NEUTRAL, 0.6), "width": 1}}),
        (
            context.models.label(b),
            {"color": _pale(context.models.colour(b), 0.45), "pattern": hatching},
        ),
    ]
    for (name, look), (count, share) in zip(looks, OUTCOMES.items(), strict=True):
        builder.add(
            "bar",
            x=[row[share] for row in rows],
            y=list(range(len(rows))),
            orientation="h",
            name=safe_label(name),
            marker=look,
            width=0.72,
            hovertext=[
                f"{safe_label(name)}: {row[count]:,} of {row['n']:,}, {estimate(row, share, '.0%')}"
                for row in rows
            ],
        )
    for place, row in enumerate(rows):
        _label_shares(builder, place, row)
        if pd.notna(row["difference"]):
            _difference(builder, place, row, context)
    names = " − ".join(map(safe_label, models_named(report, (a, b))))
    ends = [0, *(row[end] for row in rows for end in ("low", "high") if pd.notna(row[end]))]
    margin = 0.1 * (max(ends) - min(ends) or 1)
    is_share = whole["score_source"] == "check"
    gap = f"Gap in {'accuracy' if is_share else 'mean score'}"
    builder.axis("x", [0], title="Share of prompts won", range=[0, 1], tickformat=".0%", dtick=0.25)
    builder.axis(
        "x",
        [1],
        # On paper there is room for one line, and the caption names A and B.
        title=f"{gap} (A − B)" if context.on_paper else f"{gap}, with 95% interval<br>{names}",
        range=[min(ends) - margin, max(ends) + margin],
        zeroline=True,
        tickformat=".0%" if is_share else "",
        zerolinecolor=NEUTRAL,
    )
    name_rows(builder, (f"{_capital(row['description'])}, n = {row['n']:,}" for row in rows))
    layout = {"barmode": "stack", "margin": {"b": 70}}
    builder.set(legend={"traceorder": "normal"})
    return finish(builder, _ROW_PIXELS * len(rows) + 15, legend=True, top=34, **layout)


def _pale(colour: str, opacity: float) -> str:
    """Make a colour that text can be read on, in the light theme and the dark."""
    return f"rgba({', '.join(map(str, bytes.fromhex(colour[1:])))}, {opacity})"


def _capital(words: str) -> str:
    return words[0].upper() + words[1:] if words.startswith(("all ", "prompts ")) else words


def _label_shares(builder: FigureBuilder, place: int, row: Row) -> None:
    before = 0.0
    for share in (row[name] for name in OUTCOMES.values()):
        if share >= _LEAST_LABELLED:
            look = {"yref": "y", "yanchor": "middle", "font": {"size": 13}}
            builder.label(f"{share:.0%}", before + share / 2, place, **look)
        before += share


def _difference(builder: FigureBuilder, place: int, row: Row, context: ChartContext) -> None:
    marker = {"color": NEUTRAL, "symbol": "circle-open", "size": 9, "line": {"width": 1.5}}
    if pd.notna(row["leader"]):
        marker = context.models.marker(row["leader"], size=9)
    builder.add(
        "scatter",
        1,
        x=[row["difference"]],
        y=[place],
        mode="markers",
        marker=marker,
        error_x=error_bars([row], "difference", str(marker["color"])),
        showlegend=False,
        hovertext=[estimate(row, "difference")],
    )
