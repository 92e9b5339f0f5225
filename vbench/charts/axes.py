"""A pinned figure's own axis labels, ranges and decimals."""

import math
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from vbench.charts.style import safe_label
from vbench.domain.errors import VbenchError
from vbench.domain.writeup import Item


@dataclass(frozen=True, slots=True)
class Axis:
    """What an editor must know of a figure's x axes, or of its y axes."""

    title: str  # as Plotly has it
    is_numeric: bool  # rather than a list of names
    is_log: bool
    is_share: bool


def _axes(figure: go.Figure, letter: str) -> list[Any]:
    return list(figure.select_xaxes() if letter == "x" else figure.select_yaxes())


def axis_of(figure: go.Figure, letter: str) -> Axis:
    axes = _axes(figure, letter)
    first, is_log = axes[0], axes[0].type == "log"
    title = next((one.title.text for one in axes if one.title.text), "")
    return Axis(title, is_log or not first.ticktext, is_log, "%" in (first.tickformat or ""))


def _marks(figure: go.Figure) -> list[Any]:
    return [one for one in figure.data if one.hovertext and one.type in ("scatter", "bar")]


def _cut(figure: go.Figure, letter: str, low: float, high: float) -> tuple[int, int]:
    """Count the points that lie outside a range, and the others whose intervals reach out of it."""
    points = intervals = 0
    for trace in _marks(figure):
        values, bars = trace[letter], trace[f"error_{letter}"]
        below, above = (own or [0] * len(values) for own in (bars.arrayminus, bars.array))
        for value, down, up in zip(values, below, above, strict=True):
            if value is not None and not low <= value <= high:
                points += 1
            elif value is not None:
                intervals += value - (down or 0) < low - 1e-9 or value + (up or 0) > high + 1e-9
    return points, intervals


def edit_axes(figure: go.Figure, item: Item) -> list[str]:
    """Give the figure the item's axes, and return what its author should know."""
    warnings = []
    for letter, title, ends in (
        ("x", item.x_title, item.x_range),
        ("y", item.y_title, item.y_range),
    ):
        axes, axis = _axes(figure, letter), axis_of(figure, letter)
        if title is not None:
            for one in [one for one in axes if one.title.text] or axes[:1]:
                one.title.text = safe_label(title)
        if not axis.is_numeric:
            continue
        if ends and axis.is_log and ends[0] <= 0:
            cause = f"The {letter} axis is on a log scale, which cannot begin at {ends[0]:g}"
            raise VbenchError(cause, "Give a range above 0.")
        points, intervals = _cut(figure, letter, *ends) if ends else (0, 0)
        if points:
            warnings.append(f"The range of its {letter} axis leaves out {points:,} of its points.")
        if intervals:
            warnings.append(f"The range of its {letter} axis cuts {intervals:,} of its intervals.")
        if ends and not warnings:  # so that a mark on the very edge is whole
            for trace in _marks(figure):
                trace.cliponaxis = False
        elif ends:
            figure.update_traces(cliponaxis=True, selector={"type": "scatter"})
        for one in axes:
            if ends:
                one.update(minallowed=None, maxallowed=None, autorange=False)
                one.range = [math.log10(end) for end in ends] if axis.is_log else list(ends)
            if item.decimals is not None and not axis.is_log:
                one.tickformat = f".{item.decimals}{'%' if axis.is_share else 'f'}"
    return warnings
