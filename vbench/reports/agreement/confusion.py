"""The confusion matrix behind κ."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.estimation.pairs import as_pairs, kappa_levels, stating_levels
from vbench.analysis.judges import with_instructions
from vbench.analysis.view import View, naming
from vbench.charts.contrast import inks
from vbench.charts.figure_builder import FigureBuilder, Properties
from vbench.charts.style import finish
from vbench.domain.report import Column, Report
from vbench.domain.study import JudgeVersion
from vbench.reports.agreement.terms import RATED, USED
from vbench.reports.options import BY
from vbench.reports.spec import PAIRS, Chart, ChartContext, ReportSpec
from vbench.stats import kappa
from vbench.text.labels import field_label, slice_label

_BANDS = 10
_MOST_NUMBERED = 11  # rows; smaller cells have no room for a number
_BLUES = [[0, "#f2f7fc"], [1e-6, "#dbe9f6"], [0.25, "#a9cce8"], [1, "#08467e"]]


def confusion(view: View, by: str | None = None, judge: JudgeVersion | None = None) -> Report:
    """The pairs behind κ: one row for each cell of each slice's matrix."""
    judge = judge or view.judge
    judges = [judge] if judge else []
    paired = view.pairs(judge) if judge else view.ratings.iloc[:0].assign(judge=0.0)
    levels, parts = kappa_levels(view.data, judges), dict(view.slices(paired, by))
    counts, shares = np.zeros((2, len(parts), len(levels), len(levels)))
    for at, part in enumerate(parts.values()):
        pairs = as_pairs(part, levels)
        counts[at] = kappa.confusion(replace(pairs, weights=np.ones(len(part))), len(levels))
        shares[at] = kappa.confusion(pairs, len(levels)) / pairs.weights.sum()
    labels = np.arange(levels.low, levels.high + 1)
    cells = pd.MultiIndex.from_product(
        [list(parts), labels, labels], names=["slice", "judge_level", "human_level"]
    )
    table = pd.DataFrame({"n_pairs": counts.ravel().astype(int), "share": shares.ravel()}, cells)
    report = view.report(
        table.reset_index(),
        used=view.with_slices(paired, USED, by),
        by=by,
        judges=judges,
        asked=naming(judges),
        method=(
            f"Each pair is a score by {with_instructions(view.display, judge)} and a person's "
            "rating of the same generation. Fractions are rounded half up."
        ),
    )
    return stating_levels(view, report)


def one_matrix(report: Report, detail: Mapping[str, Any]) -> Report:
    """Keep the matrix of the `slice` that `detail` names, if it names one."""
    if "slice" not in detail:
        return report
    by, table, value = report.by, report.table, detail["slice"]
    label = f"{field_label(by)}: {slice_label(report, value)}. " if by else ""
    return replace(report, table=table[table["slice"] == value], method=label + report.method)


def confusion_chart(report: Report, context: ChartContext) -> go.Figure:
    table, sides = report.table, ["judge_level", "human_level"]
    low, high = int(table["judge_level"].min()), int(table["judge_level"].max())
    # A long scale is drawn in bands, since most of its cells would be empty specks.
    width = math.ceil((high - low) / _BANDS) if high - low > 2 * _BANDS else 1
    starts = range(low, high + (width == 1), width)
    bands = ((table[sides] - low) // width).clip(upper=len(starts) - 1)
    counts = table["n_pairs"].groupby([bands[side] for side in sides]).sum().unstack()
    ends = [*(start - 1 for start in starts[1:]), high]
    labels = [f"{a}–{b}" if a < b else a for a, b in zip(starts, ends, strict=True)]
    cells, is_numbered = counts.to_numpy(), len(counts) <= _MOST_NUMBERED
    gap, most = 3 if is_numbered else 0, max(1, int(cells.max()))
    builder = FigureBuilder()
    builder.add(
        "heatmap",
        x=labels,
        y=labels,
        z=cells.tolist(),
        zmin=0,
        zmax=most,
        colorscale=_BLUES,
        showscale=False,
        xgap=gap,
        ygap=gap,
        hovertemplate="Judge %{y}, people %{x}: %{z:,} pairs<extra></extra>",
    )
    if is_numbered:
        builder.add(
            "scatter",
            x=labels * len(labels),
            y=[label for label in labels for _ in labels],
            mode="text",
            text=[f"{count:,}" for count in cells.ravel()],
            textfont={
                "color": inks(_BLUES, cells.ravel() / most),
                "size": 13 if len(cells) <= 6 else 11,
            },
            hoverinfo="skip",
        )
    step = 1 + len(counts) // 12
    axis: Properties = {"dtick": step, "showgrid": False, "zeroline": False, "constrain": "domain"}
    first = 0 if width > 1 else low
    axis["range"] = [first - 0.5, first + len(labels) - 0.5]  # text alone would add a margin
    axis |= {"type": "category"} if width > 1 else {}
    unit = " × 100" if high > context.scale.high else ""
    builder.axis("x", **axis, title=f"People's score{unit}")
    builder.axis("y", **axis, title=f"Judge's score{unit}", scaleanchor="x", scaleratio=0.7)
    return finish(builder, 230 if len(counts) <= 6 else 320, legend=False, margin={"l": 50})


_CHART_TITLE = "The judge's scores against people's"
_KEY = (
    "Each cell counts the ratings with that pair of scores, unweighted and darker for more; the "
    "judge and people agree on the diagonal."
)
CONFUSION = ReportSpec(
    name="confusion",
    title="Confusion matrix{by}",
    table=confusion,
    options=(BY,),
    charts={"confusion": Chart(confusion_chart, "n_pairs", _CHART_TITLE, narrow=True, key=_KEY)},
    columns={"judge_level": Column("Judge's score"), "human_level": Column("People's score")},
    key="Pairs are plain counts, while shares weight each rating by its chance of being drawn.",
    needs=RATED,
    size=lambda report: f"n = {report.table['n_pairs'].sum():,} {PAIRS}.",
    part=one_matrix,
)
