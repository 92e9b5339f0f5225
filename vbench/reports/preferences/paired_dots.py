"""A chart of a few estimates side by side on each line, such as the judge's and people's."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import Palette, error_bars, finish, name_rows, note_gaps, safe_label
from vbench.domain.report import Report, Row
from vbench.reports.agreement.charts import stripe_rows
from vbench.reports.wording import judge_of
from vbench.text.labels import counted, estimate, slice_label


def line_name(report: Report, row: Row) -> list[str]:
    """Give what tells a row from the others: its slice, and its judge version among several."""
    names = [slice_label(report, row["slice"])] if report.by else []
    return names + ([judge_of(report, row)] if len(report.judges) > 1 else [])


def paired_dots(
    builder: FigureBuilder,
    rows: Sequence[Row],
    names: Sequence[str],
    series: Mapping[str, tuple[str, str]],
    form: str,
    gap: tuple[float, str],
    **axis: Any,
) -> go.Figure:
    """Draw a line for each row. A series is a column and its count of battles, by its label.

    `gap` is where to write on a line that has no estimate, and what.
    """
    palette = Palette(list(series))
    drawn = {
        label: own
        for label, (column, _) in series.items()
        if (own := [(at, row) for at, row in enumerate(rows) if pd.notna(row[column])])
    }
    for index, (label, own) in enumerate(drawn.items()):
        (column, size), offset = series[label], 0.7 * ((index + 0.5) / len(drawn) - 0.5)
        builder.add(
            "scatter",
            x=[row[column] for _, row in own],
            y=[at + offset for at, _ in own],
            mode="markers",
            name=label,
            marker=palette.marker(label, size=9),
            error_x=error_bars([row for _, row in own], column, palette.colour(label)),
            hovertext=[
                f"{label}, {safe_label(names[at])}<br>{estimate(row, column, form)} over "
                f"{counted(row[size], 'battle')}"
                for at, row in own
            ],
        )
    filled = {at for own in drawn.values() for at, _ in own}
    empty = [(gap[0], at) for at in range(len(rows)) if at not in filled]
    note_gaps(builder, 0, empty, "right", gap[1])
    builder.axis("x", showgrid=True, **axis)
    name_rows(builder, names)
    stripe_rows(builder, len(rows))
    return finish(
        builder, max(90, len(rows) * (14 * len(drawn) + 18)), legend=True, top=35 + 10 * len(drawn)
    )
