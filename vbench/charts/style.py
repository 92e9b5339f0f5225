"""What all charts share: colours, safe labels, and the form in which they are downloaded."""

import html
import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from plotly.io import to_json

from vbench.charts.figure_builder import FigureBuilder, Properties, merged
from vbench.domain.arguments import as_list
from vbench.domain.display import JUDGE, MODEL, REAL_NAMES, Display
from vbench.domain.report import Report, Row
from vbench.text import labels
from vbench.text.labels import estimate, interval_columns, money

# Okabe and Ito's palette for colour-blind readers, without its yellow and black, which vanish on
# one of the two themes. Shapes alone tell eleven series apart, as they must in greyscale.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#8A8A8A")
SHAPES = (
    "circle", "square", "diamond", "triangle-up", "triangle-down", "hourglass", "bowtie",
    "triangle-left", "triangle-right", "diamond-wide", "diamond-tall",
)  # fmt: skip
_NOTO = ("Devanagari", "Bengali", "Gurmukhi", "Gujarati", "Oriya", "Tamil", "Telugu", "Kannada")
_OTHER_SCRIPTS = ", ".join(f"'Noto Sans {script}'" for script in (*_NOTO, "Malayalam"))
FONTS = f"Helvetica, 'Liberation Sans', 'Noto Naskh Arabic', Arial, {_OTHER_SCRIPTS}, sans-serif"
SERIF_FONTS = (
    f"'Liberation Serif', Times, 'Noto Naskh Arabic', 'Times New Roman', {_OTHER_SCRIPTS}, serif"
)
NEUTRAL = "#8A8A8A"
GRID = "rgba(138, 138, 138, 0.2)"
SHADES = [[0, "#8c2d04"], [0.35, "#d95f0e"], [0.65, "#fdbb84"], [0.85, "#fee8c8"], [1, "#fffaf2"]]
EXPORT_WIDTH = 1000
_INTERVAL = re.compile(r"<br>(?:<span[^>]*>)?[-−]?[\d.]+%?(?:–| to )[-−]?\d")
_CAPTION_LINE, _BETWEEN_PANELS = 16, 75
_MOST_COLUMNS, _CELL_WIDTH, _BESIDE_A_GRID = 14, 62, 300


@dataclass(frozen=True, slots=True)
class Palette:
    """Gives each of a study's models (or judges) one colour and shape, whatever is filtered out."""

    names: Sequence[str]  # real names; a judge's is JUDGE@VERSION
    display: Display = REAL_NAMES
    field: str = MODEL

    def including(self, more: Iterable[str]) -> "Palette":
        return replace(self, names=list(dict.fromkeys([*self.names, *more])))

    def label(self, name: str) -> str:
        """Give the display name, which a chart must still make safe."""
        if self.field == JUDGE:
            return self.display.version(name)
        return self.display.name(self.field, name) or name

    def marker(self, name: str, size: int = 11) -> dict[str, Any]:
        index = list(self.names).index(name)
        colour, shape = COLOURS[index % len(COLOURS)], SHAPES[index % len(SHAPES)]
        chosen_for = (name.rpartition("@")[0] or name) if self.field == JUDGE else name
        colour = self.display.colour(self.field, chosen_for) or colour
        return {"color": colour, "symbol": shape, "size": size + 3 * shape.startswith("triangle")}

    def colour(self, name: str) -> str:
        return str(self.marker(name)["color"])


def safe_label(text: str) -> str:
    """Escape the tags that Plotly would read, and keep Urdu from reordering its neighbours."""
    escaped = html.escape(text, quote=False)
    right_to_left = any("\u0590" <= char <= "\u08ff" for char in text)
    return f"\u2067{escaped}\u2069" if right_to_left else escaped


def slice_label(report: Report, value: str) -> str:
    return safe_label(labels.slice_label(report, value))


def error_bars(rows: Sequence[Row], column: str, colour: str) -> Properties:
    low, high = interval_columns(rows[0], column)
    return {
        "array": [row[high] - row[column] for row in rows],
        "arrayminus": [row[column] - row[low] for row in rows],
        "color": colour,
        "thickness": 1.6,
        "width": 3,
    }


def dots(
    builder: FigureBuilder, series: dict[str, list[Row]], column: str, n: str, palette: Palette
) -> None:
    """Draw each series with its intervals, side by side at each row's `place`."""
    for index, (name, rows) in enumerate(series.items()):
        offset, label = 0.7 * ((index + 0.5) / len(series) - 0.5), safe_label(palette.label(name))
        builder.add(
            "scatter",
            x=[row[column] for row in rows],
            y=[row["place"] + offset if "place" in row else index for row in rows],
            mode="markers",
            name=label,
            marker=palette.marker(name, size=9),
            error_x=error_bars(rows, column, palette.colour(name)),
            hovertext=[f"{label}<br>{estimate(row, column)}, n = {row[n]:,}" for row in rows],
        )


def _label_axis(names: Sequence[str], ends: list[float], *, lines: bool = False) -> Properties:
    """Put labels at 0, 1, 2…, so that a model named `2024-05` is not read as a date."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": list(names)}
    return ticks | {"range": ends, "showgrid": lines, "zeroline": False}


def name_rows(builder: FigureBuilder, names: Iterable[str], *, lines: bool = False) -> None:
    """Label the y axis from the top down."""
    safe = [safe_label(name) for name in names]
    builder.axis("y", **_label_axis(safe, [len(safe) - 0.5, -0.5], lines=lines))


def log_cost_axis(costs: "pd.Series[float]", *, sparse: bool) -> tuple[float, dict[str, Any]]:
    """Lay out a log axis of costs, and say where a free model goes, since it has no zero."""
    paid = costs[costs > 0] if (costs > 0).any() else pd.Series([1.0])
    free_at = float(paid.min()) / 5
    low, high = math.log10(paid.min()) - 0.25, math.log10(paid.max()) + 0.35
    steps = (1,) if high - low > 3.5 else (1, 3) if sparse else (1, 2, 5)
    ticks = {
        step * 10.0**power: money(step * 10.0**power)
        for power in range(math.floor(low), math.ceil(high) + 1)
        for step in steps
        if (costs > 0).any() and low <= math.log10(step) + power <= high
    }
    if (costs == 0).any():
        ticks[free_at], low = "free", math.log10(free_at) - 0.2
    axis = {"tickvals": list(ticks), "ticktext": list(ticks.values()), "range": [low, high]}
    return free_at, axis | {"type": "log", "showgrid": True}


def finish(
    builder: FigureBuilder, height: int, *, legend: bool, top: int = 10, **layout: Any
) -> go.Figure:
    builder.set(
        template={"data": {"scatter": [{"type": "scatter"}]}},  # Plotly's "none"
        height=height + top + 55,
        margin={"l": 10, "r": 20, "t": top, "b": 55},
        showlegend=legend,
        legend={"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top"},
        hovermode="closest",
        dragmode=False,
        font={"size": 13},
    )
    builder.set(**layout)
    for letter in "xy":
        builder.axis(
            letter,
            automargin=True,
            gridcolor=GRID,
            fixedrange=True,
            ticks="",
            ticklabelstandoff=5,
            title={"font": {"size": 13}, "standoff": 10},
        )
    return builder.figure()


def with_title(figure: go.Figure, title: str) -> go.Figure:
    """Copy a chart, and make room for a title above it and its legend."""
    titled, lines = go.Figure(figure.to_plotly_json()), textwrap.wrap(title, 90)
    room = 20 * len(lines) + 16
    height = titled.layout.height + room
    return titled.update_layout(
        title={
            "text": "<br>".join(map(safe_label, lines)),
            "font": {"size": 15},
            "x": 0.01,
            "y": 1 - 18 / height,
            "yanchor": "bottom" if len(lines) == 1 else "top",
        },
        height=height,
        margin_t=titled.layout.margin.t + room,
        legend_y=1 - room / height,
    )


def finish_grid(
    builder: FigureBuilder, columns: list[str], rows: list[str], height: int, top: int = 45
) -> go.Figure:
    """Finish a heatmap, with its headings on top. Those may hold tags; the rows' names may not."""
    builder.axis("x", **_label_axis(columns, [-0.5, len(columns) - 0.5]), side="top")
    name_rows(builder, rows)
    return finish(builder, height, legend=False, top=top, margin={"b": 10})


def crowded_width(figure: go.Figure) -> int:
    """Give the pixels that a grid of many columns needs to keep its cells apart, or else 0."""
    across = figure.layout.xaxis
    columns = len(across.tickvals) if across.side == "top" else 0
    return _BESIDE_A_GRID + _CELL_WIDTH * columns if columns > _MOST_COLUMNS else 0


def texts_in(figure: go.Figure) -> list[str]:
    """List what is written on a chart: by its marks, in its notes and along its axes."""
    layout = figure.to_plotly_json()["layout"]
    axes = [axis for name, axis in layout.items() if name.startswith(("xaxis", "yaxis"))]
    found = [trace.text for trace in figure.data] + [axis.get("ticktext") for axis in axes]
    found += [one.get("text") for one in layout.get("annotations", ())]
    found += [axis.get("title", {}).get("text") for axis in axes]
    return [text for own in found for text in as_list(own) if isinstance(text, str)]


def shows_intervals(figure: go.Figure) -> bool:
    """Whether a chart has error bars, or cells with a line such as 3.96–4.41."""
    traces = figure.to_plotly_json()["data"]
    has_bars = any("error_x" in trace or "error_y" in trace for trace in traces)
    return has_bars or any(_INTERVAL.search(text) for text in texts_in(figure))


def with_swatches(figure: go.Figure, colours: Mapping[str, str]) -> go.Figure:
    """Put a square of its colour before each of these labels, on an axis or above a panel."""
    if not colours:
        return figure
    safe = {safe_label(label): colour for label, colour in colours.items()}

    def marked(text: str) -> str:
        colour = safe.get(re.sub(r",? n = .*", "", text.replace("<br>", " ")))
        return f"<span style='color:{colour}'>■</span> {text}" if colour else text

    for axis in (*figure.select_xaxes(), *figure.select_yaxes()):
        axis.ticktext = axis.ticktext and list(map(marked, axis.ticktext))
    for note in figure.layout.annotations:
        note.text = marked(note.text)
    return figure


def note_gaps(
    builder: FigureBuilder,
    panel: int,
    places: Sequence[tuple[float, float]],
    side: str,
    why: str = "",
) -> None:
    """Mark the places with no data, so that they are not taken for no failures."""
    if places:
        x, y = map(list, zip(*places, strict=True))
        look: Properties = {"mode": "text", "textposition": f"middle {side}", "hoverinfo": "skip"}
        look |= {"opacity": 0.7, "textfont": {"size": 11}}  # in the theme's own colour
        text = [why or ("no data" if side == "right" else "–")] * len(x)
        builder.add("scatter", panel, x=x, y=y, text=text, showlegend=False, **look)


def mark_pooled(
    builder: FigureBuilder,
    panel: int,
    rows: Sequence[Row],
    column: str,
    places: Sequence[tuple[float, float]],
    side: str,
) -> None:
    """Put the mark of a pooled value beside each such row's place."""
    marked = [at for row, at in zip(rows, places, strict=True) if labels.pooled_mark(row, column)]
    if marked:
        x, y = map(list, zip(*marked, strict=True))
        look = {"mode": "text", "textposition": side, "hoverinfo": "skip", "showlegend": False}
        builder.add(
            "scatter", panel, x=x, y=y, text=f" {labels.POOLED_MARK} ", cliponaxis=False, **look
        )


def grouped(rows: Iterable[Row], column: str) -> dict[str, list[Row]]:
    """Group rows by a column, in the order in which its values first come."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups


def panels(report: Report, panel_height: int) -> tuple[FigureBuilder, list[str], int]:
    """Start a figure with a panel for each slice, and return the slices and its height too."""
    values = list(grouped(report.records, "slice"))
    titles = [slice_label(report, value) if report.by else "" for value in values]
    builder = FigureBuilder.grid(titles, panel_height, _BETWEEN_PANELS)
    return builder, values, builder.rows * (panel_height + _BETWEEN_PANELS) - _BETWEEN_PANELS


def with_caption(figure: go.Figure, title: str, notes: str, report: Report) -> str:
    """Give a figure as JSON for download: black on white, with a caption under it."""
    lines = [
        safe_label(line)
        for text in (notes, report.credit or "", str(report.signature))
        for line in textwrap.wrap(text, 150)
    ]
    lines = [f"<b>{safe_label(line)}</b>" for line in textwrap.wrap(title, 140)] + lines
    caption_height = _CAPTION_LINE * len(lines) + 10
    drawn = figure.to_plotly_json()
    height = drawn["layout"]["height"] + caption_height + 20
    layout = {
        "width": max(EXPORT_WIDTH, crowded_width(figure)),
        "height": height,
        "margin": {"l": 70, "b": drawn["layout"]["margin"]["b"] + caption_height + 20},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "font": {"color": "#222", "family": FONTS},
        "title": {
            "text": "<br>".join(lines),
            "font": {"size": 12},
            "x": 0.01,
            "y": (caption_height - 12) / height,
            "yanchor": "top",
        },
    }
    return str(to_json(drawn | {"layout": merged(drawn["layout"], layout)}, validate=False))
