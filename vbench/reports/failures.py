"""How each model fails."""

import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.estimation import observations, provenance
from vbench.analysis.estimation.comparison import Comparison
from vbench.analysis.view import View
from vbench.charts.style import finish, grouped, name_rows, note_gaps, panels, safe_label
from vbench.domain.errors import VbenchError
from vbench.domain.report import Column, Report, Row
from vbench.domain.schema import DEFAULT_FAILURE_MODES, NO_FAULT
from vbench.reports.options import BY, SCORE
from vbench.reports.spec import Chart, ChartContext, ReportSpec
from vbench.text.labels import counted, estimate, value_label


def failure_modes(view: View, by: str | None = None, score: str | None = None) -> Report:
    """Give each mode's share of a model's generations. `none` is a failure with no named mode."""
    source = view.source(score)
    if source == "corrected":
        raise VbenchError("A single failure has no corrected score", "Use judge or human.")
    models, rows = Comparison(view, by, source), []
    by_mode = models.view.data.derived(observations.failures, source, view.judge_for(source))
    for value, own in models.slices:
        for one in own:
            for mode, counts in by_mode.items() if one.n_decided else ():
                failed = counts[one.passes.at].astype(float)
                share = one.share(failed / one.passes.counts)
                sizes = share.n, one.n_decided, int(failed.sum())
                rows.append((value, one.model, mode, *sizes, share.value, share.low, share.high))
    seen = {row[2] for row in rows if row[5]}
    rows = [row for row in rows if row[2] in seen]
    mark = view.criterion.pass_mark
    failing = "any result but correct" if source == "check" else f"a score under {mark:g}"
    columns = ["slice", "model", "failure_mode", "n", "n_scored", "failures", "share"]
    table = pd.DataFrame(rows, columns=[*columns, "share_low", "share_high"])
    meanings = {mode.name: mode.description for mode in view.settings.failure_modes}
    table["description"] = pd.Series([meanings.get(row[2]) or None for row in rows], dtype="str")
    if view.settings.failure_modes != DEFAULT_FAILURE_MODES and table["description"].notna().any():
        columns.append("description")
    return models.report(
        table,
        headline=tuple(columns),
        method=(
            f"A failure is {failing} from {provenance.source_words(view, source)}. A share is of "
            "scored generations, averaged over prompts, with a 95% interval."
        ),
    )


# A colour, a hatching and its ink. Mostly Paul Tol's schemes, which are not the models' colours;
# lightness and hatching tell them apart in greyscale.
_LOOKS = {
    "incorrect": ("#332288", "", "white"),
    "ambiguous": ("#999933", "|", "white"),
    "no_answer": ("#BBCCEE", "x", "#555"),
    "script_confusion": ("#6A5ACD", "/", "white"),
    "register_mismatch": ("#DDCC77", ".", "#333"),
    "hallucination": ("#882255", "", "white"),
    "refusal": ("#44AA99", "-", "white"),
    "truncation": ("#CCEEFF", "\\", "#555"),
    "none": ("#BBBBBB", "", "white"),
}
_MOST_NAMED = 7  # modes in one chart; more could not be told apart
_REST, _REST_LOOK = "", ("#F1E7DA", "+", "#777")


def _looks(modes: list[str]) -> dict[str, tuple[str, str, str]]:
    """Give the usual modes their usual looks, and a study's own the looks that are left."""
    spare = [look for mode, look in _LOOKS.items() if mode not in (*modes, NO_FAULT)]
    own = (mode for mode in modes if mode not in _LOOKS and mode != _REST)
    return _LOOKS | dict(zip(own, spare, strict=False)) | {_REST: _REST_LOOK}


def _drawn_rows(report: Report) -> tuple[list[Row], int]:
    """Give the rows to draw, with the rarest of many modes added up as one; and count those."""
    table = report.table
    counts = table[table["failure_mode"] != NO_FAULT].groupby("failure_mode")["failures"].sum()
    if len(counts) <= _MOST_NAMED + 1:
        return report.records, 0
    order = counts.sort_values(ascending=False, kind="stable").index
    rare = table[table["failure_mode"].isin(order[_MOST_NAMED:])]
    each = rare.groupby(["slice", "model", "n_scored"], sort=False)[["share", "failures"]]
    rest = each.sum().reset_index().assign(failure_mode=_REST)
    by_mode = grouped(report.records, "failure_mode")
    named = [row for mode in order[:_MOST_NAMED] for row in by_mode[mode]]
    others = [{str(name): cell for name, cell in row.items()} for row in rest.to_dict("records")]
    return [*named, *others, *by_mode.get(NO_FAULT, ())], len(order) - _MOST_NAMED


def failure_chart(report: Report, _: ChartContext) -> go.Figure:
    table, (drawn, rare) = report.table, _drawn_rows(report)
    looks = _looks(list(grouped(drawn, "failure_mode")))
    models = list(table.groupby("model")["share"].mean().sort_values(kind="stable").index)
    panel_height = max(110, len(models) * (34 if len(models) < 10 else 20))
    if not report.by and any(row["failure_mode"] not in _LOOKS for row in drawn):
        # On a phone, long names make the legend a list, which takes its room from the bars.
        panel_height += 20 * max(0, len(grouped(drawn, "failure_mode")) - 3)
    builder, values, height = panels(report, panel_height)
    slices = grouped(drawn, "slice")
    for panel, value in enumerate(values):
        scored = grouped(slices[value], "model")
        gaps = [(0, at) for at, model in enumerate(models) if model not in scored]
        note_gaps(builder, panel, gaps, "right")
        for mode, rows in grouped(slices[value], "failure_mode").items():
            name = safe_label(value_label("failure_mode", mode)) or f"{rare} rarer modes"
            colour, hatching, ink = looks[mode]
            pattern = {"shape": hatching, "fgcolor": ink, "bgcolor": colour, "solidity": 0.2}
            builder.add(
                "bar",
                panel,
                x=[row["share"] for row in rows],
                y=[models.index(row["model"]) for row in rows],
                orientation="h",
                width=0.7,
                name=name,
                legendgroup=name,
                showlegend=panel == 0,
                marker={"color": colour, "pattern": pattern | {"size": 7}},
                hovertext=[
                    f"{safe_label(row['model'])}, {name.lower()}<br>{estimate(row, 'share')}: "
                    f"{row['failures']:,} of {row['n_scored']:,}"
                    for row in rows
                ],
            )
    longest = float(table.groupby(["slice", "model"])["share"].sum().max())
    builder.axis("x", tickformat="~%", range=[0, longest * 1.03], showgrid=True, nticks=7)
    builder.axis("x", builder.lowest, title="Share of generations that fail")
    name_rows(builder, models)
    builder.set(barmode="stack", legend={"traceorder": "normal"})
    return finish(builder, height, legend=True, top=65 if report.by else 40)


def commonest_failure(modes: Report) -> str:
    table = modes.table
    if table.empty:
        return "No scored generation here fails."
    scored = int(table.drop_duplicates(["slice", "model"])["n_scored"].sum())
    by_mode = table.groupby("failure_mode")["failures"].sum()
    opening = f"{by_mode.sum():,} of {counted(scored, 'scored generation')} fail"
    named = by_mode.drop("none", errors="ignore")
    if named.empty:
        return f"{opening}; no failure mode is named for them."
    mode = value_label("failure_mode", str(named.idxmax())).lower()
    return f"{opening}; the mode named most often is {mode} ({named.max():,})."


def mode_meanings(modes: Report) -> list[tuple[str, int, str]]:
    """List the modes that occur, commonest first, each with its count and its description."""
    table = modes.table[modes.table["failure_mode"] != NO_FAULT].fillna({"description": ""})
    counts = table.groupby(["failure_mode", "description"], sort=False)["failures"].sum()
    ordered = counts.sort_values(ascending=False, kind="stable").reset_index().to_numpy()
    return [(value_label("failure_mode", mode), count, meaning) for mode, meaning, count in ordered]


FAILURES = ReportSpec(
    name="failures",
    title="Failure modes{by}",
    table=failure_modes,
    options=(BY, SCORE),
    columns={"n_scored": Column("Scored")},
    finding=commonest_failure,
    charts={"failures": Chart(failure_chart, "share")},
    needs="failures",
)
