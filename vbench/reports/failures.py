"""How each model fails."""

from dataclasses import replace

import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.estimation.comparison import Comparison
from vbench.analysis.estimation.failure_shares import corrected_shares, mode_shares
from vbench.analysis.view import View
from vbench.charts.style import (
    finish,
    grouped,
    mark_pooled,
    name_rows,
    note_gaps,
    panels,
    safe_label,
)
from vbench.domain.display import MODEL
from vbench.domain.report import Column, Report, Row
from vbench.domain.schema import DEFAULT_FAILURE_MODES, NO_FAULT
from vbench.reports.headings import row_labels
from vbench.reports.options import BY, SCORE
from vbench.reports.spec import Chart, ChartContext, ReportSpec, table_of, well_measured
from vbench.reports.wording import passing
from vbench.text.labels import counted, estimate, value_label

_CORRECTING = (
    " The counts are estimates. The failures that the judge misses are shared out among the modes "
    "that people name for such cases."
)


def failure_modes(view: View, by: str | None = None, score: str | None = None) -> Report:
    """Give each mode's share of a model's generations. `none` is a failure with no named mode."""
    source = view.source(score)
    models, rows = Comparison(view, by, source), []
    for value, own in models.slices:
        for one in own:
            shares = corrected_shares(one) if one.is_corrected else mode_shares(one)
            rows += [
                (
                    value,
                    one.model,
                    mode,
                    share.n,
                    size,
                    failed,
                    share.value,
                    share.low,
                    share.high,
                    one.method,
                )
                for mode, (share, failed, size) in shares.items()
            ]
    seen = {row[2] for row in rows if row[5] or row[6]}
    rows = [row for row in rows if row[2] in seen]
    mark = view.criterion.pass_mark
    failing = "any result but correct" if source == "check" else f"a score under {mark:g}"
    columns = ["slice", "model", "failure_mode", "n", "n_scored", "failures", "share"]
    table = table_of(
        rows,
        [*columns, "share_low", "share_high", "corrected_method"],
        ("share", "share_low", "share_high"),
        corrected_method="str",
    )
    meanings = {mode.name: mode.description for mode in view.settings.failure_modes}
    table["description"] = pd.Series([meanings.get(row[2]) or None for row in rows], dtype="str")
    if view.settings.failure_modes != DEFAULT_FAILURE_MODES and table["description"].notna().any():
        columns.append("description")
    return models.report(
        table,
        headline=tuple(columns),
        method=(
            f"A failure is {failing} from {models.source_words}. A share is of "
            "scored generations, averaged over prompts, with a 95% interval."
            + (_CORRECTING if source == "corrected" else "")
        ),
    )


# A colour, a hatching and its ink. Mostly Paul Tol's schemes, which are not the models' colours;
# lightness and hatching tell them apart in greyscale.
_LOOKS = {
    "incorrect": ("#5142B0", "", "white"),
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


def failure_chart(report: Report, context: ChartContext) -> go.Figure:
    masked = {(row["slice"], row["model"]) for row in report.records}
    report = replace(report, table=well_measured(report.table, "share"))
    table, (drawn, rare) = report.table, _drawn_rows(report)
    looks = _looks(list(grouped(drawn, "failure_mode")))
    shares = table.groupby("model")["share"].mean()
    models = report.display.ordered(MODEL, shares.sort_values(kind="stable").index)
    labels, tallest = row_labels(models, context)
    panel_height = max(110, len(models) * max(34 if len(models) < 10 else 20, tallest))
    if not report.by and any(row["failure_mode"] not in _LOOKS for row in drawn):
        # On a phone, long names make the legend a list, which takes its room from the bars.
        panel_height += 20 * max(0, len(grouped(drawn, "failure_mode")) - 3)
    builder, values, height = panels(report, panel_height)
    slices = grouped(drawn, "slice")
    for panel, value in enumerate(values):
        scored = grouped(slices[value], "model")
        gaps = {model: (0, at) for at, model in enumerate(models) if model not in scored}
        thin = [gaps.pop(model) for model in list(gaps) if (value, model) in masked]
        note_gaps(builder, panel, list(gaps.values()), "right")
        note_gaps(builder, panel, thin, "right", "too few prompts")
        ends = [
            (sum(row["share"] for row in own), models.index(model)) for model, own in scored.items()
        ]
        mark_pooled(
            builder, panel, [own[0] for own in scored.values()], "share", ends, "middle right"
        )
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
                    f"{safe_label(context.models.label(row['model']))}, "
                    f"{name.lower()}<br>{estimate(row, 'share')}: {row['failures']:,} of "
                    f"{row['n_scored']:,}"
                    for row in rows
                ],
            )
    longest = float(table.groupby(["slice", "model"])["share"].sum().max())
    builder.axis(
        "x", tickformat="~%", range=[0, longest * 1.05], showgrid=True, nticks=5, tickangle=0
    )
    builder.axis("x", builder.lowest, title="Share that fail")
    name_rows(builder, models)
    builder.axis("y", ticktext=labels)
    builder.set(barmode="stack", legend={"traceorder": "normal"})
    return finish(builder, height, legend=True, top=65 if report.by else 40)


def commonest_failure(modes: Report) -> str:
    table = modes.table
    if table.empty:
        return "No scored generation here fails."
    scored = int(table.drop_duplicates(["slice", "model"])["n_scored"].sum())
    by_mode = table.groupby("failure_mode")["failures"].sum()
    opening = f"{by_mode.sum():,} of {counted(scored, 'scored generation')} fail"
    is_corrected = table["score_source"].iloc[0] == "corrected"
    if is_corrected:
        share = f"about {by_mode.sum() / scored:.0%} of {counted(scored, 'generation')}"
        opening = f"By people's standard, {share} fail"
    named = by_mode.drop("none", errors="ignore")
    if named.empty:
        return f"{opening}. No failure mode is named for them."
    mode = value_label("failure_mode", str(named.idxmax())).lower()
    if is_corrected:
        return (
            f"{opening}. The commonest failure mode is {mode} (about {named.max() / scored:.0%} of "
            "generations)."
        )
    return f"{opening}. The failure mode named most often is {mode} ({named.max():,})."


def mode_meanings(modes: Report) -> list[tuple[str, int, str]]:
    """List the modes that occur, commonest first, each with its count and its description."""
    table = modes.table[modes.table["failure_mode"] != NO_FAULT].fillna({"description": ""})
    counts = table.groupby(["failure_mode", "description"], sort=False)["failures"].sum()
    ordered = counts.sort_values(ascending=False, kind="stable").reset_index().to_numpy()
    return [(value_label("failure_mode", mode), count, meaning) for mode, meaning, count in ordered]


def _key(report: Report) -> str:
    return (
        f"A generation fails if it does not {passing(report)}, and each share is of all of a "
        f"model's scored generations."
    )


FAILURES = ReportSpec(
    name="failures",
    title="Failure modes{by}",
    table=failure_modes,
    options=(BY, SCORE),
    columns={"n_scored": Column("Scored")},
    finding=commonest_failure,
    charts={"failures": Chart(failure_chart, "share", key=_key)},
    key=_key,
    needs="failures",
)
