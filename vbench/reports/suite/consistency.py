"""Whether a model that is asked again answers the same."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.view import View
from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import finish, name_rows
from vbench.domain.report import Column, Report
from vbench.reports.spec import Chart, ChartContext, ReportSpec
from vbench.reports.suite import checked_cells, suite_report
from vbench.reports.wording import models_named
from vbench.stats.means import clustered_share
from vbench.text.labels import counted, estimate, number

_HABITS = {
    "always": ("Always right", "#08467e", "white"),
    "sometimes": ("Sometimes", "#8fbcdf", "#222"),
    "never": ("Never", "#dcdcdc", "#222"),
}


def consistency(view: View) -> Report:
    """One row for each model: the items that it always, sometimes and never gets right."""
    cells = checked_cells(view)
    cells = cells[cells["samples"] > 1]
    accuracy = cells["accuracy"]
    habit = np.select([accuracy == 1, accuracy > 0], ["always", "sometimes"], "never")
    rows = []
    for model, own in cells.assign(habit=habit).groupby("model"):
        samples = int(own["samples"].median())
        row: dict[str, Any] = {"model": model, "n": len(own), "samples": samples}
        for name in _HABITS:
            hits = np.asarray(own["habit"] == name, np.float64)
            share = clustered_share(hits, np.ones(len(own)), own["family"].to_numpy())
            row |= share.columns(name, f"{name}_")
        rows.append(row)
    shares = [f"{name}{end}" for name in _HABITS for end in ("", "_low", "_high")]
    table = pd.DataFrame(rows, columns=["model", "n", "samples", *shares])
    return suite_report(
        view,
        table.sort_values("always", ascending=False, kind="stable"),
        ["model", "n", "samples", *_HABITS],
        "Of the prompts asked more than once, the share answered right every time, some of the "
        "time, and never, with 95% intervals. More samples move prompts to the middle.",
    )


def consistency_chart(report: Report, _: ChartContext) -> go.Figure:
    table, builder = report.table, FigureBuilder()
    for habit, (name, colour, ink) in _HABITS.items():
        builder.add(
            "bar",
            x=table[habit].tolist(),
            y=list(range(len(table))),
            orientation="h",
            name=name,
            marker={"color": colour},
            text=[
                number(habit, share, ".0%", report.decimals) if share >= 0.04 else ""
                for share in table[habit]
            ],
            textfont={"color": ink},
            insidetextanchor="middle",
            textangle=0,
            hovertext=[
                f"{name}: {estimate(row, habit)}, n = {row['n']:,}" for row in report.records
            ],
        )
    builder.axis("x", title="Share of prompts", tickformat=".0%", range=[0, 1], showgrid=False)
    name_rows(builder, models_named(report, table["model"]))
    hide_small = {"minsize": 11, "mode": "hide"}
    builder.set(barmode="stack", legend={"traceorder": "normal"}, uniformtext=hide_small)
    return finish(builder, max(90, 44 * len(table)), legend=True, top=35)


def most_erratic(report: Report) -> str:
    row = report.table.sort_values("sometimes", ascending=False, kind="stable").iloc[0]
    if not row["sometimes"]:
        return "On every prompt, each model is either always right or never right."
    return (
        f"{report.display.model(row['model'])} is right only some of the time on "
        f"{row['sometimes']:.1%} of {counted(row['n'], 'prompt')}, and every time on "
        f"{row['always']:.1%}." + (" No model varies more." if len(report.table) > 1 else "")
    )


_KEY = (
    "Shares are of the prompts that were asked more than once, by whether a model answered right "
    "every time, sometimes or never; more repeats move prompts to the middle."
)
CONSISTENCY = ReportSpec(
    name="consistency",
    title="Consistency over repeats",
    table=consistency,
    columns={"always": Column("Always right")},
    finding=most_erratic,
    charts={"consistency": Chart(consistency_chart, "always", key=_KEY)},
    key=_KEY,
    needs="repeated checked replies",
    one_judge=False,
    one_criterion=False,
)
