"""The chart of a finding: the plain means behind it."""

import textwrap

import numpy as np
import plotly.graph_objects as go

from vbench.analysis.data.fields import is_among
from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import error_bars, finish, name_rows, safe_label
from vbench.domain.display import MODEL
from vbench.domain.report import Report
from vbench.reports.findings.outcomes import (
    ACCURACY,
    DISTANCE,
    HARD_SLICE,
    JUDGE_ERROR,
    MISMATCH,
    SCORE,
    SHARES,
    WEAK_MODEL,
    Finding,
)
from vbench.reports.findings.profiles import LEAST_PROMPTS
from vbench.reports.findings.table import FindingsReport
from vbench.reports.findings.wording import name_of
from vbench.reports.spec import ChartContext
from vbench.reports.wording import models_named
from vbench.stats.means import Estimate
from vbench.text.labels import estimate

_INK = "#6B7B8A"  # for what belongs to no model; it shows on both themes
_AXES = {
    SCORE: "Mean score ({})",
    ACCURACY: "Accuracy (share of right answers)",
    DISTANCE: "Mean distance from people's score",
    MISMATCH: "Pass or fail differs from people's",
}


def _who(finding: Finding) -> str:
    if finding.kind == WEAK_MODEL:
        return finding.display.model(finding.model or "")
    return "All models" if finding.kind == HARD_SLICE else "The judge"


def _plain_means(report: FindingsReport, finding: Finding) -> dict[str, list[Estimate]]:
    """Give the means in a finding's slice and elsewhere: each model's, or the judge's under ""."""
    every = report.measurements(finding)
    data, is_in = every.data, np.ones(len(every.cells), bool)
    owners = {"": is_in.copy()}
    if finding.kind != JUDGE_ERROR:
        owners = {name: every.models == at for at, name in enumerate(data.cells.models)}
    for name, value in finding.where.items():
        is_in &= is_among(data.fields[name].of_cells(data.cells), [value])[every.cells]
    means = {
        name: [every.taking(own & side).mean for side in (is_in, ~is_in)]
        for name, own in owners.items()
    }
    return {name: own for name, own in means.items() if min(one.n for one in own) >= LEAST_PROMPTS}


def evidence_chart(report: Report, context: ChartContext) -> go.Figure:
    """Draw the plain means of the report's first finding, in its slice and elsewhere."""
    assert isinstance(report, FindingsReport)
    finding, builder = report.found[0], FigureBuilder()
    means = _plain_means(report, finding)
    models = sorted(means, key=lambda name: -(means[name][1].value or 0))
    models = report.display.ordered(MODEL, models)
    name = "<br>".join(map(safe_label, textwrap.wrap(f"On {name_of(finding)}", 40)))
    for side, (label, symbol) in enumerate(((name, "circle"), ("Elsewhere", "circle-open"))):
        key = {"color": _INK, "symbol": symbol, "size": 9}
        builder.add("scatter", x=[None], y=[None], mode="markers", marker=key, name=label)
        for place, model in enumerate(models):
            mean, colour = means[model][side], context.models.colour(model) if model else _INK
            row = mean.columns("score")
            builder.add(
                "scatter",
                x=[mean.value],
                y=[place + 0.3 * side - 0.15],
                mode="markers",
                showlegend=False,
                marker=key | {"color": colour},
                error_x=error_bars([row], "score", colour),
                hovertext=[f"{label}: {estimate(row, 'score')}, n = {mean.n:,}"],
            )
    name_rows(builder, [name or "The judge" for name in models_named(report, models)])
    if finding.kind == WEAK_MODEL and finding.model in models:
        at = models.index(finding.model)
        band = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": at - 0.5, "y1": at + 0.5}
        look = {"fillcolor": "rgba(138, 138, 138, 0.16)", "line": {"width": 0}, "layer": "below"}
        builder.layout["shapes"].append(band | look)
    builder.axis("x", title=_AXES[finding.measure].format(context.scale), showgrid=True)
    if finding.measure in SHARES:
        builder.axis("x", tickformat=".0%")
    return finish(builder, 40 * len(models) + 30, legend=True, top=55)


def evidence_title(report: Report) -> str:
    assert isinstance(report, FindingsReport)
    if len(report.table) > 1:  # as the study grows, another may come first
        return "The strongest finding's slice, beside the rest"
    title = f"{_who(report.found[0])} on {name_of(report.found[0])} and elsewhere"
    return title.replace("{", "{{").replace("}", "}}")  # a title is a template
