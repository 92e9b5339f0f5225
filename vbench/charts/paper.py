"""A page's chart, refitted to a preset's column: text of its size, black on white."""

import html
import re
import textwrap
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from vbench.charts.style import FONTS, SERIF_FONTS, safe_label
from vbench.domain.presets import PRESETS, Preset, Width
from vbench.domain.report import Report

# In pixels. The charts' usual text is printed at the preset's size, and none is much smaller.
_TEXT, _LEAST_TEXT, _LINE = 13, 12.6, 19
_LEAST_PLOT, _LEAST_CELL, _LEAST_ROW, _FOOTER, _KEY = 190, 52, 15, 17, 50


@dataclass(frozen=True, slots=True)
class PrintFigure:
    figure: go.Figure
    width: Width
    inches: float
    need: float  # its height or its width as a multiple of the room for it, whichever is greater

    @property
    def pixels_an_inch(self) -> float:
        return float(self.figure.layout.width / self.inches)


def _is_grid(figure: go.Figure) -> bool:
    return bool(figure.data[0].type == "heatmap" and figure.layout.xaxis.ticktext)


def _has_key_below(figure: go.Figure) -> bool:
    """Whether a grid's colour key lies under it, where it takes no width from the cells."""
    return _is_grid(figure) and figure.data[0].colorbar.orientation == "h"


def _in_legend(figure: go.Figure) -> list[Any]:
    named = [trace for trace in figure.data if trace.name and trace.showlegend is not False]
    return named if figure.layout.showlegend else []


def _legible(part: Any, key: str = "") -> Any:
    """Copy a figure's properties, with its smallest text made large enough for print."""
    if isinstance(part, dict):
        part = {name: _legible(value, name) for name, value in part.items()}
        if key.endswith("font") and isinstance(part.get("size"), int | float):
            part["size"] = min(_TEXT, max(_LEAST_TEXT, part["size"]))
    elif isinstance(part, list | tuple):
        return [_legible(value, key) for value in part]
    elif isinstance(part, str) and key in ("text", "ticktext"):
        return re.sub(r"(?<=<span style='font-size:)\d+", str(_LEAST_TEXT), part)
    return part


class _Fitter:
    def __init__(self, figure: go.Figure, preset: Preset) -> None:
        self.figure, self.preset = go.Figure(_legible(figure.to_plotly_json())), preset
        self.layout = self.figure.layout
        self.character = 5.9 if preset.is_serif else 6.6  # pixels
        self.tallest = self.pixels(preset.tallest)

    def pixels(self, inches: float) -> int:
        return round(inches * _TEXT * 72 / self.preset.points)

    def longest(self, labels: Any, *, words: bool = False) -> float:
        breaks = "<br>| " if words else "<br>"
        parts = (part for label in labels or () for part in re.split(breaks, label))
        plain = (html.unescape(re.sub("<[^>]*>", "", part)) for part in parts)
        return self.character * max(map(len, plain), default=4)

    def wrapped(self, label: str, pixels: float) -> str:
        """Wrap a label. Each line of an Urdu one needs its own marks of direction."""
        text = html.unescape(label.strip("\u2067\u2069"))
        lines = textwrap.wrap(text, max(6, int(pixels / self.character)), break_long_words=False)
        return "<br>".join(map(safe_label, lines))

    @property
    def beside_the_plot(self) -> float:
        title = 22 if self.layout.yaxis.title.text and self.layout.yaxis.ticktext else 0
        return self.longest(self.layout.yaxis.ticktext) + title

    def fits_one_column(self) -> bool:
        figure, layout, needs = self.figure, self.layout, float(_LEAST_PLOT)
        if _is_grid(figure):
            cell = max(_LEAST_CELL, self.longest(layout.xaxis.ticktext, words=True) + 6)
            needs = len(layout.xaxis.ticktext) * cell
        arrows = sum(bool(label.showarrow) for label in layout.annotations)
        return (
            len(list(figure.select_xaxes())) == 1
            and not any(getattr(trace, "textposition", None) == "outside" for trace in figure.data)
            and max(len(_in_legend(figure)), arrows) <= 9
            and self.beside_the_plot + needs <= self.pixels(self.preset.column) - 10
        )

    def flow_legend(self, pixels: int) -> int:
        """Let the legend's entries flow like words, and predict its height."""
        lines, used = 0, float(pixels)
        for at, trace in enumerate(_in_legend(self.figure)):
            trace.legendgroup = f"{at}"  # or Plotly makes each entry as wide as the longest
            width = 46 + 0.95 * self.longest([trace.name])
            lines, used = (lines + 1, width) if used + width > pixels - 6 else (lines, used + width)
        self.layout.legend.update(xref="container", x=0, traceorder="grouped", tracegroupgap=0)
        return _LINE * lines + 8 if lines else 0

    def refit_x_axes(self, plot_width: float) -> int:
        """Wrap each x axis's title to its panel, and return the height of the extra lines."""
        axes = list(self.figure.select_xaxes())
        across, lines = len({axis.domain for axis in axes}), 0
        for axis in axes:
            if across > 1:  # slanted numbers would run into the stamp
                axis.update(tickangle=0, nticks=4)
            if axis.title.text:
                room = plot_width / across + (45 if across == 1 else -10)
                axis.title.text = self.wrapped(axis.title.text, room)
                lines = max(lines, axis.title.text.count("<br>"))
        ticks = max((text.count("<br>") for text in axes[0].ticktext or ()), default=0)
        return 16 * (lines + ticks)

    def refit_headings(self, cell: float) -> int:
        """Wrap or slant a heatmap's headings, and return the height that they need."""
        headings = self.layout.xaxis.ticktext
        slanted = self.longest(headings, words=True) > cell + 4
        headings = [
            heading.replace("<br>", ", ")
            if slanted
            else re.sub(r"^.*?(?=<br>n = |$)", lambda name: self.wrapped(name[0], cell), heading)
            for heading in headings
        ]
        self.figure.update_xaxes(ticktext=headings, tickangle=-45 if slanted else 0)
        lines = 1 + max(heading.count("<br>") for heading in headings)
        height = round(0.72 * self.longest(headings) + 20) if slanted else 17 * lines + 8
        return height + (22 if self.layout.xaxis.title.text else 0)

    def refit_cells(self, width: float, height: float) -> tuple[int, float]:
        """Keep the lines that a heatmap's cells have room for. The rest stays in the CSV.

        It returns how many lines that is, and the width of the text.
        """
        self.figure.update_traces(
            showscale=_has_key_below(self.figure), xgap=2, ygap=2, selector={"type": "heatmap"}
        )
        traces = [one for one in self.figure.data if one.type == "scatter" and one.text]
        cells = [text.split("<br>") for trace in traces for text in trace.text]
        lines = max(map(len, cells), default=1)
        kept = min(lines, max(1, int(height // 15.5)))
        while kept > 1 and self.longest(line for one in cells for line in one[:kept]) > width:
            kept -= 1
        for trace in traces:
            trace.text = ["<br>".join(text.split("<br>")[:kept]) for text in trace.text]
        return kept, self.longest(one[0] for one in cells) + 4 if cells else 8


def for_paper(
    figure: go.Figure,
    report: Report,
    wanted: Width | None,
    preset: Preset = PRESETS["article"],
    *,
    stamp: bool = True,
) -> PrintFigure:
    """Refit a figure for print. It gets two columns if its labels would not fit in one."""
    fitter = _Fitter(figure, preset)
    figure, layout = fitter.figure, fitter.layout
    width: Width = "one" if wanted != "two" and fitter.fits_one_column() else "two"
    pixels, has_panels = fitter.pixels(preset.inches(width)), len(list(figure.select_xaxes())) > 1
    plot_width = pixels - fitter.beside_the_plot - 25
    plot_height = layout.height - layout.margin.t - layout.margin.b
    if any(label.showarrow for label in layout.annotations):
        pass  # they were kept apart for this height
    elif not has_panels and not layout.yaxis.ticktext:
        plot_height = min(plot_height, 0.68 * plot_width)
    elif not has_panels:
        plot_height *= 0.85
    top = fitter.flow_legend(pixels) + (22 if layout.annotations else 6)
    footer = _footer(report, stamp)
    bottom = (44 if layout.xaxis.side != "top" else 4) + (_FOOTER if footer else 0)
    rows, least_width = len(layout.yaxis.ticktext or ()), 0.8 * _LEAST_PLOT
    if _is_grid(figure):
        columns, bottom = len(layout.xaxis.ticktext), bottom + _KEY * _has_key_below(figure)
        top = fitter.refit_headings(plot_width / columns)
        room = min(plot_height, fitter.tallest - top - bottom) / rows
        lines, cell = fitter.refit_cells(plot_width / columns - 2, room)
        plot_height, least_width = min(plot_height, (8 + 16.5 * lines) * rows), cell * columns
    else:
        bottom += fitter.refit_x_axes(plot_width)
    # The gaps between panels are right only near their own height.
    least = 0.9 * plot_height if has_panels else max(_LEAST_ROW * rows, min(plot_height, 150))
    height = round(top + bottom + max(least, min(plot_height, fitter.tallest - top - bottom)))
    figure.update_layout(
        width=pixels,
        height=height,
        margin={"l": 4, "r": 60 if layout.xaxis.tickangle else 18, "t": top, "b": bottom},
        paper_bgcolor="white",
        plot_bgcolor="white",
        font={"color": "black", "family": SERIF_FONTS if preset.is_serif else FONTS},
        title={
            "text": footer,
            "font": {"size": _LEAST_TEXT, "color": "#555"},
            "x": 1 - 4 / pixels,
            "xanchor": "right",
            "y": 4 / height,
            "yanchor": "bottom",
        },
    )
    figure.update_xaxes(title_standoff=6, ticklabeloverflow="allow")
    for at, trace in enumerate(figure.data):
        trace.uid = f"t{at}"  # or each export would get new ones
    need = max(height / fitter.tallest, least_width / max(plot_width, 1))
    return PrintFigure(figure, width, preset.inches(width), need)


def _footer(report: Report, stamp: bool) -> str:
    """Write the stamp. Simulated data says so even without it."""
    signature = report.signature
    parts = (
        [f"vbench {signature.vbench}", signature.data, f"seed {signature.seed}"] if stamp else []
    )
    return " · ".join(["<b>Simulated data</b>", *parts] if report.simulated else parts)
