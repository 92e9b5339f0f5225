"""How often a judge marks down a good output that code has spoilt."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.name_lookup import real_name
from vbench.analysis.view import View, naming
from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import dots, finish, name_rows
from vbench.domain.display import JUDGE
from vbench.domain.report import Column, Report
from vbench.domain.study import JudgeVersion
from vbench.reports.agreement.charts import by_version, stripe_rows
from vbench.reports.options import Option, Query
from vbench.reports.spec import Chart, ChartContext, ReportSpec, table_of
from vbench.reports.wording import version_in
from vbench.stats.means import wilson
from vbench.store.results import spoilt_scores
from vbench.store.results.spoilt_scores import SpoiltScore
from vbench.text.labels import counted, span, value_label, with_and
from vbench.text.spoiling import CONTROL, FAULTS, PADDED

_MEASURED = ("caught", "caught_low", "caught_high", "failed", "raised", "mean_change")
_FAULT_PHRASES = {
    "other_script": "in another script",
    "cut_off": "cut off",
    "other_answer": "swapped for another prompt's",
    "padded": "padded",
}


def _scores(view: View, version: JudgeVersion) -> pd.DataFrame:
    with view.data.store.reading() as connection:
        found = spoilt_scores.of_version(connection, view.data.version_ids[version])
    frame = pd.DataFrame(found, columns=list(SpoiltScore._fields))
    rows = view.data.cells.rows_of(frame["generation_id"])
    is_kept = np.isin(rows, view.kept(rows[rows >= 0]))
    return frame[is_kept & (frame["criterion"] == view.criterion.name)]


def spoilt(view: View, versions: list[JudgeVersion] | None = None) -> Report:
    """One row for each judge version and kind of fault."""
    mark, rows, tested, warnings = view.criterion.pass_mark, [], [], []
    for version in sorted(view.data.version_ids) if versions is None else versions:
        if version not in view.data.version_ids or (scores := _scores(view, version)).empty:
            continue
        tested.append(version)
        if failing := scores.loc[scores["original"] < mark, "generation_id"].nunique():
            warnings.append(
                f"{view.display.version(version)} failed {counted(failing, 'output')} even before "
                "any spoiling, and such outputs are left out."
            )
        for fault in FAULTS:
            own = scores[(scores["fault"] == fault) & (scores["original"] >= mark)]
            if size := len(own):
                change = own["spoilt"] - own["original"]
                caught = float((change < 0).mean())
                shares = (own["spoilt"] < mark).mean(), (change > 0).mean()
                measured = caught, *wilson(caught, size), *shares, change.mean()
                rows.append((version.judge, version.prompt, fault, size, *measured))
    columns = ("judge", "judge_prompt", "fault", "n", *_MEASURED)
    return view.report(
        table_of(rows, columns, _MEASURED, n=int),
        headline=(*columns[0 if len(tested) > 1 else 2 : 5], *columns[7:]),
        judges=tested,
        asked=naming(versions),
        ci="95-wilson",
        method=(
            "Outputs that the judge passed were spoilt by code and judged again. One is marked "
            f"down if its score falls, and fails if it falls under {mark:g}. The control is the "
            "same output, sent again. Intervals are Wilson's, at 95%. These faults are plain "
            "ones, so catching them does not show that a judge agrees with people."
        ),
        warnings=warnings,
    )


def what_it_catches(report: Report) -> str:
    sentences = []
    for (judge, prompt), every in report.table.groupby(["judge", "judge_prompt"], sort=False):
        if (own := every[every["fault"] != CONTROL]).empty:
            continue
        caught = (own["caught"] * own["n"]).round().astype(int)
        parts = [
            f"{hits} of {size} {_FAULT_PHRASES[fault]}"
            for hits, size, fault in zip(caught, own["n"], own["fault"], strict=True)
        ]
        sentences.append(
            f"{report.display.version(f'{judge}@{prompt}')} marks down "
            f"{caught.sum() / own['n'].sum():.0%} of the outputs that were spoilt on purpose: "
            f"{with_and(parts)}."
        )
        if raised := round((own["raised"] * own["n"])[own["fault"] == PADDED].sum()):
            sentences.append(f"It scores {raised} of the padded ones higher.")
        for row in every[every["fault"] == CONTROL].to_dict("records"):
            if by_chance := round(row["caught"] * row["n"]):
                sentences.append(
                    f"It also marks down {by_chance} of {row['n']} that were not spoilt."
                )
    return " ".join(sentences) or "The judge passed none of these outputs, so none could be spoilt."


def spoilt_chart(report: Report, context: ChartContext) -> go.Figure:
    faults = [fault for fault in FAULTS if fault in set(report.table["fault"])]
    rows = [
        row | {"series": str(version_in(row)), "place": faults.index(row["fault"])}
        for row in report.records
    ]
    builder, series = FigureBuilder(), by_version(rows, context.judges)
    # A version that was only tested has no verdicts, and so no colour yet.
    dots(builder, series, "caught", "n", context.judges.including(series))
    title = "Share marked down"
    builder.axis("x", title=title, range=[-0.03, 1.03], tickformat=".0%", showgrid=True)
    name_rows(builder, [value_label("fault", fault) for fault in faults])
    stripe_rows(builder, len(faults))
    return finish(builder, len(faults) * max(36, 12 * len(series) + 14), legend=True, top=45)


def _matching(view: View, query: Query) -> list[JudgeVersion] | None:
    if not (query.judge or query.prompt):
        return None
    every = sorted(view.data.version_ids)
    judge = query.judge and real_name(view.data, JUDGE, query.judge, (v.judge for v in every))
    return [v for v in every if judge in (None, v.judge) and query.prompt in (None, v.prompt)]


_KEY = (
    "An output is marked down if the judge scores it lower after code spoilt it, and the control "
    "is the same output judged again"
)
SPOILT = ReportSpec(
    name="spoilt",
    title="Spoilt outputs that the judge catches",
    table=spoilt,
    options=(Option("versions", _matching),),
    columns={
        "n": Column("Outputs"),
        "caught": Column("Marked down", ".0%"),
        "failed": Column("Fails once spoilt", ".0%"),
        "raised": Column("Marked up", ".0%"),
        "mean_change": Column("Mean change", "+z.2f"),
    },
    finding=what_it_catches,
    charts={
        "spoilt": Chart(spoilt_chart, "caught", narrow=True, key=f"{_KEY}; bars are 95% intervals.")
    },
    key=f"{_KEY}.",
    size=lambda report: f"n = {span(report.table['n'])} outputs each.",
    needs="results of `vbench judge --spoilt`",
    one_judge=False,
)
