"""What changes from one judge version to another, which needs no ratings."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.data import StudyData
from vbench.analysis.view import View, naming
from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import NEUTRAL, finish, name_rows, safe_label
from vbench.domain.report import Column, Report
from vbench.domain.study import JudgeVersion
from vbench.reports.agreement.between import kappa_between
from vbench.reports.agreement.charts import stripe_rows
from vbench.reports.agreement.versions import Pair, a_and_b, distinct
from vbench.reports.options import PAIR
from vbench.reports.spec import Chart, ChartContext, ReportSpec, table_of
from vbench.reports.wording import KAPPA_MEANS, models_named, on_its_scale
from vbench.stats.clusters import Floats
from vbench.stats.means import clustered_mean
from vbench.stats.multiple import ranks
from vbench.stats.orders import clear_reversals
from vbench.text.labels import counted, estimate, number, with_and

_MEASURED = ("score_a", "score_b", "difference", "low", "high", "changed")
_OVERALL = ("kappa_between", "kappa_between_low", "kappa_between_high")


def _cell_sums(data: StudyData, a: JudgeVersion, b: JudgeVersion) -> list[Floats]:
    """For each cell, count what both judged and what differs, and add up each one's scores."""
    first, second = data.judged(a)[0], data.judged(b)[0]
    both = ~np.isnan(first + second)
    each = both, first != second, first, second
    return [data.cells.totals(np.where(both, own, 0).astype(np.float64)) for own in each]


def shifts(view: View, pair: Pair) -> Report:
    """One row for each model, with its score and its rank by each version."""
    (a, b), data, scale = distinct(pair), view.data, view.criterion.scale
    counts, changed, *totals = data.derived(_cell_sums, a, b)
    models = {at: kept for at, own in view.by_model.items() if len(kept := own[counts[own] > 0])}
    family, reach = data.prompts["family"].to_numpy(), scale.high - scale.low
    cells = np.concatenate([np.empty(0, np.int64), *models.values()])
    means = [total / np.maximum(counts, 1) for total in totals]
    rows = []
    for at, own in models.items():
        first, second = means[0][own], means[1][own]
        groups = family[data.cells.cluster[own]]
        gap = clustered_mean(first - second, np.ones(len(own)), groups, (-reach, reach))
        share = changed[own].sum() / counts[own].sum()
        measured = first.mean(), second.mean(), gap.value, gap.low, gap.high, share
        rows.append((data.cells.models[at], len(own), int(counts[own].sum()), *measured))
    table = table_of(rows, ["model", "n", "n_generations", *_MEASURED], _MEASURED)
    for side in "ab":
        table[f"rank_{side}"] = ranks(table[f"score_{side}"].to_numpy())
    table["clearly_passes"] = None
    table[list(_OVERALL)] = np.nan
    if rows:
        cluster, kappa = data.cells.cluster[cells], kappa_between(view, a, b, cells)
        table[list(_OVERALL)] = np.array([[kappa.value, kappa.low, kappa.high]] * len(rows), float)
        model = np.repeat(np.arange(len(models)), [len(own) for own in models.values()])
        reversals = clear_reversals(means[0][cells], means[1][cells], family[cluster], model)
        table["clearly_passes"] = [
            ", ".join(rows[worse][0] for better, worse in reversals if better == at) or None
            for at in range(len(rows))
        ]
    names = {"judge": a.judge, "judge_prompt": a.prompt, "against_judge": b.judge}
    table = table.sort_values(["rank_a", "model"], ignore_index=True)
    return view.report(
        table.assign(**names, against=b.prompt),
        headline=("model", "n", "score_a", "score_b", "difference", "changed", "rank_a", "rank_b"),
        judges=[a, b],
        asked=naming([a]) | {"against_judge": b.judge, "against": b.prompt},
        ci="95-clustered-t-paired",
        method=(
            f"{a_and_b(view.display, pair)}. Each model's mean score is over the generations that "
            f"both judged, with paired 95% intervals that cluster by {data.unit}. Without ratings, "
            "this cannot say which version is better."
        ),
    )


def what_shifts(report: Report) -> str:
    table, first = report.table, report.records[0]
    a, b = map(report.display.version, report.judges)
    same = 1 - (table["changed"] * table["n_generations"]).sum() / table["n_generations"].sum()
    kappa = first["kappa_between"]
    agreement: str = "" if pd.isna(kappa) else f" Their κ is {kappa:z.2f}, where {KAPPA_MEANS}."
    sentences = [
        f"{a} and {b} give the same score to {same:.0%} of "
        f"{counted(table['n_generations'].sum(), 'generation')}.{agreement}"
    ]
    if len(table) == 1:
        return sentences[0]
    most = report.records[int(table["difference"].abs().argmax())]
    if most["difference"]:
        sentences.append(
            f"The score of {report.display.model(most['model'])} moves most: {a} gives it "
            f"{abs(most['difference']):.2f} points {'more' if most['difference'] > 0 else 'less'}."
        )
    moved = int((table["rank_a"] != table["rank_b"]).sum())
    passing = next((row for row in report.records if pd.notna(row["clearly_passes"])), None)
    if not moved:
        sentences.append("They rank the models alike.")
    elif passing:
        listed = f", {passing['clearly_passes']}, "
        passed = models_named(report, (one for one in table["model"] if f", {one}, " in listed))
        sentences.append(
            f"The ranking changes: {moved} of {len(table)} models have another place. {a} puts "
            f"{report.display.model(passing['model'])} clearly above {with_and(passed)}, and {b} "
            "puts it clearly below."
        )
    else:
        sentences.append(
            f"{moved} of {len(table)} models have another place, but those changes could be "
            "chance: no clear lead by one version is clearly reversed by the other."
        )
    return " ".join(sentences)


def shifts_chart(report: Report, context: ChartContext) -> go.Figure:
    builder, rows = FigureBuilder(), report.records
    models = models_named(report, report.table["model"])
    builder.add(
        "scatter",
        x=[x for row in rows for x in (row["score_b"], row["score_a"], None)],
        y=[y for at in range(len(rows)) for y in (at, at, None)],
        mode="lines",
        line={"color": NEUTRAL, "width": 1.5},
        showlegend=False,
        hoverinfo="skip",
    )
    for column, version in zip(("score_a", "score_b"), report.judges, strict=True):
        builder.add(
            "scatter",
            x=[row[column] for row in rows],
            y=list(range(len(rows))),
            mode="markers",
            name=safe_label(report.display.version(version)),
            marker=context.judges.marker(str(version), size=10),
            hovertext=[
                f"{safe_label(model)}: {number(column, row[column])}<br>"
                f"A − B {estimate(row, 'difference')}, n = {row['n']:,}"
                for model, row in zip(models, rows, strict=True)
            ],
        )
    builder.axis("x", title=f"Mean score ({context.scale})", showgrid=True, zeroline=False)
    name_rows(builder, models)
    stripe_rows(builder, len(rows))
    return finish(builder, max(80, 26 * len(rows)), legend=True, top=45)


SHIFTS = ReportSpec(
    name="shifts",
    title="The models' scores by two judge versions",
    table=shifts,
    options=(PAIR,),
    columns={
        "score_a": Column("Score by A"),
        "score_b": Column("Score by B"),
        "changed": Column("Scores that differ", ".0%"),
        "rank_a": Column("Place by A"),
        "rank_b": Column("Place by B"),
    },
    finding=what_shifts,
    charts={
        "shifts": Chart(
            shifts_chart,
            "score_a",
            narrow=True,
            key=(
                "Each line joins a model's mean scores by the two judge versions, on the "
                "generations that both judged."
            ),
        )
    },
    key=lambda report: (
        f"{a_and_b(report.display, report.judges)}; scores are means {on_its_scale(report)}, over "
        "the generations that both judged."
    ),
    needs="generations that both versions judged",
    opens_with_finding=True,
)
