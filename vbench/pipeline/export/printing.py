"""A pinned figure as it is printed: edited, fitted to its page, and divided if it is too large."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from vbench.charts.axes import edit_axes
from vbench.charts.paper import PrintFigure, for_paper
from vbench.charts.style import with_swatches
from vbench.domain.display import MODEL
from vbench.domain.presets import Preset, preset_named
from vbench.domain.report import Report
from vbench.reports.rendering import RenderedItem
from vbench.text.labels import field_of

_MOST_PARTS = 12
TOO_WIDE = (
    "It would not be legible in one column, so it has two. Shorter display names or fewer columns "
    "may let it fit."
)


@dataclass(frozen=True, slots=True)
class Printout:
    parts: list[PrintFigure]  # each after the first continues it
    preset: Preset
    caption: str
    warnings: list[str]  # for its author


def _part(rendered: RenderedItem, rows: "pd.Series[bool]") -> tuple[PrintFigure, list[str]]:
    item, figure = rendered.item, rendered.drawn(on_paper=True, rows=rows)
    warnings = edit_axes(figure, item)
    preset = preset_named(item.preset)
    return for_paper(figure, rendered.report, item.width, preset, stamp=item.stamp), warnings


def _divisible(report: Report) -> list[str]:
    """Name the columns of which a chart can show some values. One of pairs needs every model."""
    of_models = [name for name in report.table if field_of(report, str(name)) == MODEL]
    names = ["slice", *(["model"] if of_models == ["model"] else []), "criterion", "prompt_id"]
    return [name for name in names if name in report.table]


def _divided(
    rendered: RenderedItem, rows: "pd.Series[bool]", need: float
) -> list["pd.Series[bool]"]:
    """Divide the rows by whichever column makes their chart the smallest, until each part fits."""
    if need <= 1:
        return [rows]
    table = rendered.printed.table
    drawn, ways = rows & table[rendered.chart.needs].notna(), []
    for column in _divisible(rendered.printed):
        values = table.loc[drawn, column].unique()
        if 1 < (count := min(len(values), math.ceil(need))) <= _MOST_PARTS:
            groups = np.array_split(np.asarray(values, object), count)
            parts = [rows & table[column].isin(group) for group in groups]
            ways.append([(part, _part(rendered, part)[0].need) for part in parts])
    best = min(ways, key=lambda way: max(own for _, own in way), default=[])
    if not best or max(own for _, own in best) >= need:
        return [rows]
    return [one for part, own in best for one in _divided(rendered, part, own)]


def printout(rendered: RenderedItem) -> Printout:
    item, every = rendered.item, pd.Series(True, rendered.printed.table.index)
    whole, warnings = _part(rendered, every)
    divided = _divided(rendered, every, whole.need)
    parts = [whole]
    if len(divided) > 1:  # all get the whole's width, so that they look alike
        wide = RenderedItem(
            rendered.data, item.model_copy(update={"width": whole.width}), rendered.report
        )
        parts = [_part(wide, rows)[0] for rows in divided]
        warnings.append(f"It is too large for one page, so it comes in {len(parts)} parts.")
    preset = preset_named(item.preset)
    if item.width == "one" and whole.inches > preset.column:
        warnings.append(TOO_WIDE)
    if any(part.need > 1 for part in parts):
        warnings.append("It is too large for its page. Choose fewer models or slices.")
    for part in parts:
        with_swatches(part.figure, rendered.slice_colours)
    return Printout(parts, preset, rendered.caption_of(parts[0].figure), warnings)
