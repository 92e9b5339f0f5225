"""What a model loses when the same question is not in English."""

import numpy as np
import plotly.graph_objects as go

from vbench.analysis.view import View
from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import NEUTRAL, dots, finish, grouped, name_rows
from vbench.domain.report import Column, Report
from vbench.reports.spec import Chart, ChartContext, ReportSpec, table_of
from vbench.reports.suite import checked_cells, suite_report
from vbench.stats.means import at_least_rule_of_three, clustered_mean
from vbench.text.labels import counted, value_label


def forms(view: View) -> Report:
    """One row for each model and form."""
    cells = checked_cells(view).dropna(subset=["original_id", "question_form"])
    is_english = cells["question_form"] == "english"
    keys = ["original_id", "model"]
    english = cells[is_english].groupby(keys)["accuracy"].mean().rename("english")
    paired = cells[~is_english].join(english, on=keys).dropna(subset="english")
    rows = []
    for (model, form), own in paired.groupby(["model", "question_form"]):
        drops = np.asarray(own["english"] - own["accuracy"], np.float64)
        drop = clustered_mean(drops, np.ones(len(own)), own["family"].to_numpy(), (-1, 1))
        means = own["english"].mean(), own["accuracy"].mean()
        low, high = at_least_rule_of_three(drop, (-1, 1))
        rows.append((model, form, len(own), *means, drop.value, low, high))
    columns = ["model", "question_form", "n", "accuracy_english", "accuracy_form", "drop"]
    every = [*columns, "drop_low", "drop_high"]
    return suite_report(
        view,
        table_of(rows, every, every[3:]),
        columns,
        "Accuracy in English minus accuracy in the other form, on the questions asked in both, "
        "with a paired 95% interval.",
    )


def forms_chart(report: Report, context: ChartContext) -> go.Figure:
    builder = FigureBuilder()
    forms = report.display.ordered(
        "question_form", sorted(grouped(report.records, "question_form"))
    )
    rows = (row | {"place": forms.index(row["question_form"])} for row in report.records)
    models = grouped(rows, "model")
    dots(builder, models, "drop", "n", context.models)
    builder.axis(
        "x",
        title="Accuracy lost against English, with 95% interval",
        tickformat=".0%",
        showgrid=True,
        zerolinecolor=NEUTRAL,
        rangemode="tozero",
    )
    name_rows(builder, [value_label("question_form", form, report.display) for form in forms])
    return finish(builder, len(forms) * max(40, 14 * len(models) + 22), legend=True, top=55)


def largest_drop(forms: Report) -> str:
    row = forms.table.sort_values("drop", ascending=False, kind="stable").iloc[0]
    if row["drop"] <= 0:
        return "No model gets fewer answers right in another form than in English."
    real = row["question_form"]
    form = forms.display.name("question_form", real) or value_label("question_form", real).lower()
    doubt = "" if row["drop_low"] > 0 else " That drop could be chance."
    return (
        f"{forms.display.model(row['model'])} loses most, in the {form} form: it gets "
        f"{row['accuracy_form']:.1%} of {counted(row['n'], 'question')} right, against "
        f"{row['accuracy_english']:.1%} in English.{doubt}"
    )


_KEY = (
    "The drop is the share of right answers in English minus that in the other form, on the "
    "questions asked in both"
)
FORMS = ReportSpec(
    name="forms",
    title="The drop from English to each other form",
    table=forms,
    columns={
        "accuracy_english": Column("In English", "z.1%"),
        "accuracy_form": Column("In this form", "z.1%"),
    },
    finding=largest_drop,
    charts={"forms": Chart(forms_chart, "drop", key=f"{_KEY}; bars are paired 95% intervals.")},
    key=f"{_KEY}.",
    needs="questions answered in two forms",
    one_judge=False,
    one_criterion=False,
)
