"""A page's chart, refitted to a paper's column: 8-point text, black on white."""

import html
import re
import textwrap
from dataclasses import dataclass

import plotly.graph_objects as go

from vbench.charts.style import FONTS, safe_label
from vbench.domain.report import Report
from vbench.domain.writeup import Width

INCHES: dict[Width, float] = {"one": 3.3, "two": 6.9}
PIXELS_AN_INCH = 13 * 72 / 8  # so that the charts' 13-pixel text is 8 points
_TALLEST = round(8 * PIXELS_AN_INCH)  # leaves a page room for the caption
_CHARACTER, _LINE = 6.6, 19  # pixels
_LEAST_PLOT, _LEAST_CELL, _LEAST_ROW, _FOOTER, _KEY = 190, 52, 14, 14, 50


@dataclass(frozen=True, slots=True)
class PrintFigure:
    figure: go.Figure
    width: Width
    note: str = ""  # for the caption

    @property
    def is_too_tall(self) -> bool:
        return bool(self.figure.layout.height > _TALLEST)


def _pixels(width: Width) -> int:
    return round(INCHES[width] * PIXELS_AN_INCH)


def _longest(labels: tuple[str, ...] | None, *, words: bool = False) -> float:
    breaks = "<br>| " if words else "<br>"
    parts = (part for label in labels or () for part in re.split(breaks, label))
    return _CHARACTER * max((len(html.unescape(part)) for part in parts), default=4)


def _is_grid(figure: go.Figure) -> bool:
    return bool(figure.data[0].type == "heatmap" and figure.layout.xaxis.ticktext)


def _has_key_below(figure: go.Figure) -> bool:
    """Whether a grid's colour key lies under it, where it takes no width from the cells."""
    return _is_grid(figure) and figure.data[0].colorbar.orientation == "h"


def _fits_one_column(figure: go.Figure) -> bool:
    layout, needs = figure.layout, float(_LEAST_PLOT)
    if _is_grid(figure):
        cell = max(_LEAST_CELL, _longest(layout.xaxis.ticktext, words=True) + 6)
        needs = len(layout.xaxis.ticktext) * cell
    has_panels = len(list(figure.select_xaxes())) > 1
    crowded = sum(bool(trace.name) and trace.showlegend is not False for trace in figure.data) > 9
    crowded |= sum(bool(label.showarrow) for label in layout.annotations) > 9
    return (
        not has_panels
        and not any(getattr(trace, "textposition", None) == "outside" for trace in figure.data)
        and not (layout.showlegend and crowded)
        and _longest(layout.yaxis.ticktext) + needs <= _pixels("one") - 10
    )


def _wrapped(label: str, pixels: float) -> str:
    """Wrap a label. Each line of an Urdu one needs its own marks of direction."""
    text = html.unescape(label.strip("\u2067\u2069"))
    lines = textwrap.wrap(text, max(6, int(pixels / _CHARACTER)), break_long_words=False)
    return "<br>".join(map(safe_label, lines))


def _legend_height(figure: go.Figure, pixels: int) -> int:
    """Predict a legend's height. Plotly wraps it into columns as wide as its longest entry."""
    names = [trace.name for trace in figure.data if trace.name and trace.showlegend is not False]
    if not figure.layout.showlegend or not names:
        return 0
    widths = [42 + 0.92 * _CHARACTER * len(name) for name in names]
    across = len(names) if sum(widths) < pixels - 10 else max(1, int((pixels - 10) // max(widths)))
    return _LINE * -(-len(names) // across) + 8


def for_paper(
    figure: go.Figure, report: Report, wanted: Width | None, cell_note: str = ""
) -> PrintFigure:
    """Refit a figure for print. It gets two columns if its labels would not fit in one."""
    figure = go.Figure(figure.to_plotly_json())
    note = ""
    width: Width = "one" if wanted != "two" and _fits_one_column(figure) else "two"
    layout, pixels = figure.layout, _pixels(width)
    plot_width = pixels - _longest(layout.yaxis.ticktext) - 25
    plot_height = layout.height - layout.margin.t - layout.margin.b
    if any(label.showarrow for label in layout.annotations):
        pass  # they were kept apart for this height
    elif len(list(figure.select_xaxes())) == 1 and not layout.yaxis.ticktext:
        plot_height = min(plot_height, 0.68 * plot_width)
    else:
        plot_height *= 0.85
    top = _legend_height(figure, pixels) + (22 if layout.annotations else 6)
    bottom = 44 if layout.xaxis.side != "top" else 4
    if _is_grid(figure):
        texts = [trace.text for trace in figure.data]
        plot_height, top = _refit_grid(figure, plot_width / len(layout.xaxis.ticktext), plot_height)
        is_cut = texts != [trace.text for trace in figure.data]
        note = "Each cell's n and interval are in the figure's data file." if is_cut else cell_note
    elif len(list(figure.select_xaxes())) == 1 and layout.xaxis.title.text:
        title = _wrapped(layout.xaxis.title.text, plot_width + 45)
        figure.update_xaxes(title_text=title)
        bottom += 16 * title.count("<br>")
    bottom += _FOOTER + _KEY * _has_key_below(figure)
    rows = len({axis.domain for axis in figure.select_yaxes()})
    needed = rows * (_LEAST_ROW * len(layout.yaxis.ticktext or ()) + 75 * (rows > 1)) + top + bottom
    height = round(min(max(_TALLEST, needed), plot_height + top + bottom))
    if height > _TALLEST and rows > 1:
        height = layout.height  # the gaps between its panels are right at this height
    signature = report.signature
    footer = f"vbench {signature.vbench} · data {signature.data} · seed {signature.seed}"
    figure.update_layout(
        width=pixels,
        height=height,
        margin={"l": 4, "r": 60 if layout.xaxis.tickangle else 18, "t": top, "b": bottom},
        paper_bgcolor="white",
        plot_bgcolor="white",
        font={"color": "black", "family": FONTS},
        legend={"xref": "container", "x": 0, "tracegroupgap": 0},
        title={
            "text": f"<b>Simulated data</b> · {footer}" if report.simulated else footer,
            "font": {"size": 10, "color": "#555"},
            "x": 1 - 4 / pixels,
            "xanchor": "right",
            "y": 4 / height,
            "yanchor": "bottom",
        },
    )
    figure.update_xaxes(title_standoff=6, ticklabeloverflow="allow")
    for at, trace in enumerate(figure.data):
        trace.uid = f"t{at}"  # or each export would get new ones
    return PrintFigure(figure, width, note)


def _refit_grid(figure: go.Figure, cell: float, height: float) -> tuple[float, int]:
    """Refit a heatmap, and return the plot's height and the room that its headings need."""
    headings, rows = figure.layout.xaxis.ticktext, len(figure.layout.yaxis.ticktext)
    slanted = _longest(headings, words=True) > cell + 4
    headings = [
        heading.replace("<br>", ", ")
        if slanted
        else re.sub(r"^.*?(?=<br>n = |$)", lambda name: _wrapped(name[0], cell), heading)
        for heading in headings
    ]
    figure.update_xaxes(ticktext=headings, tickangle=-45 if slanted else 0)
    figure.update_traces(
        showscale=_has_key_below(figure), xgap=2, ygap=2, selector={"type": "heatmap"}
    )
    lines = 1 + max(heading.count("<br>") for heading in headings)
    top = round(0.72 * _longest(tuple(headings)) + 20) if slanted else 17 * lines + 8
    for labels in figure.select_traces(selector={"type": "scatter"}):
        room = min(height, _TALLEST - top - 20) / rows
        kept = max(1, int(room // 15))  # what a cell has no room for stays in the CSV
        labels.text = ["<br>".join(text.split("<br>")[:kept]) for text in labels.text]
        if kept == 1:
            height = min(height, 22 * rows)
    return height, top
