"""Which model gets which item right."""

import plotly.graph_objects as go

from vbench.analysis.view import View
from vbench.charts.contrast import inks
from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import SHADES, finish_grid, safe_label
from vbench.domain.report import Report
from vbench.reports.spec import Chart, ChartContext, ReportSpec
from vbench.reports.suite import checked_cells, suite_report
from vbench.reports.wording import models_named
from vbench.text.labels import span

ITEMS_A_GRID = 25


def items(view: View) -> Report:
    """One row for each checked prompt and model."""
    table = checked_cells(view).drop(columns="family")
    headline = ["prompt_id", "bucket", "model", "samples", "accuracy"]
    return suite_report(view, table, headline, "The share of each model's replies that pass.")


def item_grid(report: Report, context: ChartContext) -> go.Figure:
    """Draw the `prompts` asked for, or the first ones. A cell's `customdata` is id and model."""
    every, models = list(report.table["prompt_id"].unique()), context.model_order(report)
    asked = [key for key in context.detail.get("prompts", ()) if key in every]
    prompt_ids = asked or every[:ITEMS_A_GRID]
    table = report.table[report.table["prompt_id"].isin(prompt_ids)]
    grid = table.pivot(index="prompt_id", columns="model", values="accuracy")
    builder = FigureBuilder()
    builder.add(
        "heatmap",
        z=grid.reindex(index=prompt_ids, columns=models).to_numpy().tolist(),
        zmin=0,
        zmax=1,
        colorscale=SHADES,
        showscale=False,
        xgap=3,
        ygap=2,
        hoverinfo="skip",
    )
    builder.add(
        "scatter",
        x=[models.index(model) for model in table["model"]],
        y=[prompt_ids.index(prompt_id) for prompt_id in table["prompt_id"]],
        mode="markers+text",
        marker={"symbol": "square", "size": 20, "color": "rgba(0,0,0,0)"},
        text=[f"{right} of {n}" for right, n in table[["correct", "samples"]].to_numpy()],
        textfont={"color": inks(SHADES, table["accuracy"])},
        customdata=table[["prompt_id", "model"]].to_numpy().tolist(),
        hoverinfo="skip",
    )
    headings = list(map(safe_label, models_named(report, models)))
    return finish_grid(builder, headings, prompt_ids, 25 * len(prompt_ids))


ITEMS = ReportSpec(
    name="items",
    title="Items",
    table=items,
    charts={
        "items": Chart(
            item_grid,
            "accuracy",
            "Right replies by item and model",
            key=(
                "Each cell counts a model's replies to one item that give the fixed answer, "
                "darker for fewer."
            ),
        )
    },
    key="Accuracy is the share of a model's replies to an item that give the fixed answer.",
    needs="checked replies",
    size=lambda report: f"n = {span(report.table['samples'])} replies a cell.",
    one_judge=False,
    one_criterion=False,
)
