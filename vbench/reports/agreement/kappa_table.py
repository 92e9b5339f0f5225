"""κ as a compact table of slices and judge versions."""

import textwrap
from dataclasses import dataclass

import pandas as pd
import plotly.graph_objects as go

from vbench.charts import style
from vbench.charts.figure_builder import FigureBuilder
from vbench.domain.report import Report, Row
from vbench.reports.spec import ChartContext
from vbench.reports.wording import KAPPA_MEANS, judge_of, version_in
from vbench.text.labels import counted, estimate, number, slice_label

KEY = (
    f"Each cell is quadratic κ with people, where {KAPPA_MEANS}; ✓ and ✕ mean that its 95% "
    "interval lies above or below the threshold, a grey cell has too few ratings to decide (with "
    "about how many more it needs), and ▼ marks a slice where the judge is clearly worse than "
    "elsewhere."
)
_MOST_ACROSS = 6  # judge versions; more of them become the rows, if the slices are fewer
_MANY = 999  # ratings
_HEADING_WIDTH = 10  # characters


@dataclass(frozen=True, slots=True)
class _Look:
    mark: str
    fill: str
    ink: str


# Only a decided cell has a colour and a mark, so the kinds differ in greyscale too.
_LOOKS = {
    "too few": _Look("", "#f7f7f7", "#666"),
    "undecided": _Look("", "#ebebeb", "#333"),
    "trusted": _Look("✓", "#b5e5d3", "#111"),
    "unreliable": _Look("✕", "#f19b80", "#111"),
}


def version_of(row: Row) -> str:
    return str(version_in(row))


def columns_across(report: Report) -> tuple[int, bool]:
    """Count the table's columns, and say whether they are slices instead of judge versions."""
    slices, versions = report.table["slice"].nunique(), len(report.judges)
    is_turned = not report.by or versions > max(_MOST_ACROSS, slices)
    return slices if is_turned else versions, is_turned


def _heading(context: ChartContext, *parts: str) -> str:
    if context.on_paper:  # which wraps headings to its own width
        return style.safe_label(" ".join(parts))
    lines = (textwrap.wrap(part, _HEADING_WIDTH, break_long_words=False) for part in parts)
    return "<br>".join(style.safe_label(line) for own in lines for line in own)


def _text(row: Row, decimals: int | None) -> str:
    mark, value, more = _LOOKS[row["trust"]].mark, row["kappa_quadratic"], row["more_ratings"]
    first, second = number("", value, decimals=decimals), row["trust"]
    if mark:
        first = f"<b>{mark} {first}</b>"
    elif pd.isna(value) and row["n_pairs"]:
        second = "undefined"
    elif row["trust"] == "undecided":
        second = "many more" if pd.isna(more) or more > _MANY else f"{more} more"
    first += " ▼" if pd.notna(row["clearly_worse"]) else ""
    return f"{first}<br><span style='font-size:11px'>{second}</span>"


def _tip(report: Report, row: Row) -> str:
    return (
        f"{style.slice_label(report, row['slice'])}, {style.safe_label(judge_of(report, row))}<br>"
        f"κ {estimate(row, 'kappa_quadratic')} over {counted(row['n_pairs'], 'rating')}: "
        f"{row['trust']}"
    )


def _frame(builder: FigureBuilder, places: list[tuple[int, int]]) -> None:
    (left, top), (right, bottom) = min(places), max(places)
    ends = {"x0": left - 0.495, "x1": right + 0.495, "y0": top - 0.47, "y1": bottom + 0.47}
    builder.layout["shapes"].append(
        {"type": "rect", **ends, "line": {"color": "#a5300f", "width": 2.5}}
    )


def kappa_table(report: Report, context: ChartContext) -> go.Figure:
    """Draw each cell's κ and trust. Its `customdata` is its slice and judge version."""
    cells = {(row["slice"], version_of(row)): row for row in report.records}
    slices = style.grouped(report.records, "slice")
    versions = {version_of(row): row for row in report.records}
    is_turned = columns_across(report)[1]
    grid = [[(value, version) for version in versions] for value in slices]
    grid = [list(column) for column in zip(*grid, strict=True)] if is_turned else grid
    places = {key: (x, y) for y, line in enumerate(grid) for x, key in enumerate(line)}
    shades, builder = list(_LOOKS), FigureBuilder()
    builder.add(
        "heatmap",
        z=[[shades.index(cells[key]["trust"]) for key in line] for line in grid],
        zmin=0,
        zmax=len(shades) - 1,
        colorscale=[[at / (len(shades) - 1), one.fill] for at, one in enumerate(_LOOKS.values())],
        showscale=False,
        xgap=3,
        ygap=3,
        hovertext=[[_tip(report, cells[key]) for key in line] for line in grid],
    )
    builder.add(
        "scatter",
        x=[places[key][0] for key in cells],
        y=[places[key][1] for key in cells],
        mode="text",
        text=[_text(row, report.decimals) for row in cells.values()],
        textfont={"size": 12, "color": [_LOOKS[row["trust"]].ink for row in cells.values()]},
        customdata=[list(key) for key in cells],
        hoverinfo="skip",
    )
    for value, rows in slices.items():
        if worse := [row for row in rows if pd.notna(row["clearly_worse"])]:
            _frame(builder, [places[value, version_of(row)] for row in worse])
    names = [slice_label(report, value) for value in slices]
    if is_turned:
        across = [_heading(context, name) for name in names]
        down = list(map(report.display.version, versions))
    else:
        across = [
            _heading(context, report.display.judge(row["judge"]), row["judge_prompt"])
            for row in versions.values()
        ]
        down = names
    top = 16 + 16 * (1 + max(heading.count("<br>") for heading in across))
    builder.axis("x", tickangle=0, tickfont={"size": 12})
    return style.finish_grid(builder, across, down, max(10, 44 * len(down) - 45), top)
