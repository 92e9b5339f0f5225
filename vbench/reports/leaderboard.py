"""The leaderboard: how good, how fast and how dear each model is, in each slice."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.data.sufficiency import LEAST_PROMPTS
from vbench.analysis.estimation import provenance
from vbench.analysis.estimation.comparison import Comparison
from vbench.analysis.estimation.estimates import ModelEstimates
from vbench.analysis.estimation.observations import CENSUS
from vbench.analysis.view import View
from vbench.analysis.warnings.comparability import cost_warnings
from vbench.charts import style
from vbench.charts.figure_builder import FigureBuilder
from vbench.domain.display import MODEL, Display
from vbench.domain.errors import listing
from vbench.domain.report import Column, Report
from vbench.domain.slices import fields_of
from vbench.reports.differences import (
    POSITIONS,
    POSITIONS_IN_WORDS,
    best_first,
    pairwise,
    standings,
)
from vbench.reports.headings import row_labels
from vbench.reports.heatmaps import HEATMAPS
from vbench.reports.options import BY, SCORE
from vbench.reports.spec import Chart, ChartContext, ReportSpec, shown_rows, table_of, well_measured
from vbench.reports.wording import (
    CORRECTED_MEANS,
    POSITIONS_KEY,
    measure_in_words,
    models_named,
    on_its_scale,
    passing,
)
from vbench.stats.means import percentiles
from vbench.text.labels import (
    counted,
    estimate,
    interval_columns,
    number,
    out_of,
    slice_label,
    with_and,
)

_COUNTS = ("n", "n_generations", "n_scored", "judge_failures", "n_rated")
COLUMNS = (
    "slice", "rank", "model", "n", "score", "low", "high", "accuracy", "accuracy_low",
    "accuracy_high", "cost_per_1k", "cost_per_correct", "cost_estimated", "latency_p50",
    "latency_p95", "output_tokens", *_COUNTS[1:], "human_score", "human_low", "human_high",
    "corrected", "corrected_low", "corrected_high", "corrected_method", *POSITIONS,
)  # fmt: skip
_SATURATED = 0.95
_NOTHING = f"No model has scores for {LEAST_PROMPTS} prompts here."
_IF_KNOWN = ("cost_per_1k", "cost_per_correct", "latency_p50", "latency_p95", "output_tokens")


def leaderboard(view: View, by: str | None = None, score: str | None = None) -> Report:
    """One row for each slice and model."""
    source = view.source(score)
    models, rows = Comparison(view, by, source), []
    failed = np.bincount(view.data.failed_cells(view.judge), minlength=len(view.data.cells))
    for value, unsorted in models.slices:
        ordered = best_first(unsorted)
        standing = standings(ordered)
        rows += [
            {"slice": value, "model": _name(one, by)}
            | standing.get(one.model, {})
            | _measures(one)
            | {"judge_failures": int(failed[one.cells].sum())}
            for one in ordered
        ]
    measured = [column for column in COLUMNS[3:] if column not in (*_COUNTS, "cost_estimated")]
    whole = dict.fromkeys(("rank", *POSITIONS), "Int64")
    table = table_of(rows, COLUMNS, measured, **whole, corrected_method="str")
    shown = "corrected" if table["corrected"].notna().any() else source
    warnings = cost_warnings(view, models.overall)
    if source == "check" and by is None:
        warnings += _power_warnings(table, pairwise(best_first(models.overall)), view.display)
    notes = [POSITIONS_IN_WORDS]
    if source == "judge" and models.has_pooled:  # in the column of corrected scores
        notes.append(provenance.POOLING)
    return models.report(
        table,
        used="corrected",
        headline=_headline(table, source),
        method=_basis(view, source, models.source_words) + provenance.assumption(view, shown),
        of_columns=" ".join(notes),
        warnings=warnings,
    )


def _power_warnings(
    leaderboard: pd.DataFrame, differences: pd.DataFrame, display: Display
) -> list[str]:
    """Warn where a suite of fixed answers can no longer tell its models apart."""
    table = leaderboard.dropna(subset="accuracy")
    warnings = []
    if len(top := table[table["accuracy"] >= _SATURATED]):
        warnings.append(
            f"This suite is too easy for {listing(map(display.model, top['model']), 4)}: with "
            f"{_SATURATED:.0%} or more right, it is saturated and has little left to measure. Add "
            "harder items."
        )
    gaps = differences.set_index(["model_a", "model_b"])
    for pair in zip(table["model"], table["model"].iloc[1:], strict=False):
        if pair in gaps.index and not (gap := gaps.loc[[pair]].iloc[0])["told_apart"]:
            advice = "They are level, so more such items may not either."
            if pd.notna(gap["prompts_needed"]):
                advice = f"At the present gap, about {gap['prompts_needed']:,} would."
            first, second = map(display.model, pair)
            warnings.append(
                f"{counted(gap['n'], 'item')} cannot separate {first} from {second}. {advice}"
            )
    return warnings[:4]


def _basis(view: View, source: str, words: str) -> str:
    if source == "check":
        return (
            f"Accuracy is the share of right answers, from {words}. The 95% intervals count all "
            "the forms and draws of a question as one."
        )
    unless = provenance.UNLESS_CHECKED if view.has_checks else ""
    return (
        f"Scores ({view.criterion.scale}) from {words}. Accuracy is the share of answers that "
        f"score {view.criterion.pass_mark:g} or more{unless}. 95% intervals, clustered by "
        f"{view.data.unit}."
    )


def _headline(table: pd.DataFrame, source: str) -> tuple[str, ...]:
    people: tuple[str, ...] = ("n_rated",) if source == "corrected" else ()
    if source == "judge" and table["corrected"].notna().any():
        people = ("n_rated", "corrected")
    known = (column for column in _IF_KNOWN if table[column].notna().any())
    measures = ("accuracy",) if source == "check" else ("score", "accuracy")
    return ("slice", "position", "model", "n", *measures, *people, *known)


def _name(one: ModelEstimates, by: str | None) -> str:
    """Name a model. Split by temperature, its configs are told apart by their slice instead."""
    if "temperature" not in fields_of(by):
        return one.model
    return str(one.view.data.by_model.set_index("model")["model_at_any_temperature"][one.model])


def _measures(one: ModelEstimates) -> dict[str, Any]:
    score, accuracy = one.score, one.accuracy
    by_people, corrected = (
        one if one.source == source else replace(one, source=source)
        for source in ("human", "corrected")
    )
    human = by_people.score
    p50, p95 = percentiles(one.latencies, (0.5, 0.95))
    return {
        "n": score.n or accuracy.n,
        **score.columns("score"),
        **accuracy.columns("accuracy", "accuracy_"),
        "cost_per_1k": one.cost_per_1k,
        "cost_per_correct": one.cost_per_correct,
        "cost_estimated": one.is_cost_estimated,
        "latency_p50": p50,
        "latency_p95": p95,
        "output_tokens": one.output_tokens,
        "n_generations": int(one.sizes.sum()),
        "n_scored": int(one.scores.counts.sum()),
        "n_rated": human.n,
        **human.columns("human_score", "human_"),
        **corrected.score.columns("corrected", "corrected_"),
        "corrected_method": corrected.method,
    }


def leaderboard_chart(report: Report, context: ChartContext, column: str = "score") -> go.Figure:
    """Draw the column `score` or `accuracy`. The score of fixed-answer checks is their accuracy."""
    palette, scale = context.models, context.scale
    rows = sorted(
        shown_rows(report, column),
        key=lambda row: (report.display.place(MODEL, row["model"]), -row[column]),
    )
    measure = "accuracy" if rows[0]["score_source"] == "check" else column
    mean = "Corrected" if rows[0]["score_source"] == "corrected" else "Mean"
    builder, names = FigureBuilder(), [palette.label(row["model"]) for row in rows]
    for place, row in enumerate(rows):
        name = style.safe_label(names[place])
        builder.add(
            "scatter",
            x=[row[column]],
            y=[place],
            mode="markers",
            marker=palette.marker(row["model"]),
            error_x=style.error_bars([row], column, palette.colour(row["model"])),
            hovertext=f"{name}<br>{estimate(row, measure)}, n = {row['n']:,}",
        )
    labels, tallest = row_labels((row["model"] for row in rows), context)
    style.name_rows(builder, names, lines=True)
    builder.axis("y", ticktext=labels)
    ends = [(row[interval_columns(row, column)[1]], at) for at, row in enumerate(rows)]
    style.mark_pooled(builder, 0, rows, column, ends, "middle right")
    title = "Accuracy" if measure == "accuracy" else f"{mean} score ({scale})"
    title += ", with 95% interval" if context.on_paper else "<br>with 95% interval"  # for a phone
    builder.axis("x", title=title, showgrid=True, zeroline=False)
    if measure == "accuracy":
        builder.axis("x", tickformat=".0%", range=[-0.02, 1.02])
    else:
        builder.axis("x", minallowed=scale.low - 0.1, maxallowed=scale.high + 0.1)
    row_height = max(36 if len(rows) < 10 else 22, tallest)
    return style.finish(builder, max(120, len(rows) * row_height), legend=False)


def _result(report: Report, row: "pd.Series[Any]", measure: str) -> str:
    if measure == "score":
        return out_of(row["score"], report.scale)
    return (
        f"{number(measure, row[measure])} of answers "
        f"{'right' if row['score_source'] == 'check' else 'passing'}"
    )


def best_model(leaderboard: Report) -> str:
    table = well_measured(leaderboard.table, "score")
    if table.empty:
        return _NOTHING
    is_corrected = table["score_source"].iloc[0] == "corrected"
    return _lead(leaderboard, table) + (f" {CORRECTED_MEANS}" if is_corrected else "")


def undecided_lead(leaderboard: Report) -> tuple[str, str] | None:
    """Name the top two models, if more ratings might tell them apart."""
    top = [row for row in shown_rows(leaderboard, "score") if row["rank"] == 1][:2]
    if len(top) < 2 or top[0]["score_source"] in CENSUS:
        return None
    return (
        (top[0]["model"], top[1]["model"])
        if any(row["n_rated"] < row["n_generations"] for row in top)
        else None
    )


def _lead(leaderboard: Report, table: pd.DataFrame) -> str:
    best, names = table.iloc[0], models_named(leaderboard, table["model"])
    measure = "accuracy" if best["score_source"] == "check" else "score"
    what = "corrected score" if best["score_source"] == "corrected" else measure
    result, prompts = _result(leaderboard, best, measure), counted(best["n"], "prompt")
    if len(table) == 1:
        return f"The {what} of {names[0]} is {result}, over {prompts}."
    # Where the models' prompts differ in number, a lead may rest on few.
    is_even = table["n"].nunique() == 1
    if (tied := int(((table["score"] - best["score"]).abs() < 1e-9).sum())) > 1:
        sizes = ("" if is_even else f" ({counted(n, 'prompt')})" for n in table["n"])
        level = [name + size for name, size in zip(names, sizes, strict=True)][:tied]
        who = with_and(level) if tied <= 4 else listing(level, 3)
        return f"{who} share the highest {what}, {result}."
    said = f"{names[0]} has the highest {what}, {result}{'' if is_even else f' over {prompts}'}"
    rest = table.iloc[1:]
    if close := models_named(leaderboard, rest.loc[rest["rank"] == 1, "model"]):
        rivals = with_and(close) if len(close) <= 3 else listing(close, 2)
        return f"{said}, but its lead over {rivals} could be chance."
    return f"{said}, and is clearly ahead of {names[1]}."


def weakest_cell(leaderboard: Report, measure: str = "accuracy") -> str:
    table = well_measured(leaderboard.table, measure)
    if table.empty:
        return _NOTHING
    cell = table.sort_values(measure, kind="stable").iloc[0]
    result = _result(leaderboard, cell, "accuracy" if cell["score_source"] == "check" else measure)
    if (tied := int(((table[measure] - cell[measure]).abs() < 1e-9).sum())) > 1:
        return f"{tied} cells share the lowest {measure}, with {result}."
    return (
        f"The lowest {measure} is that of {leaderboard.display.model(cell['model'])} on "
        f"{slice_label(leaderboard, cell['slice'])}, with {result} over "
        f"{counted(cell['n'], 'prompt')}."
    )


def _title(report: Report) -> str:
    return "Accuracy" if report.table["score_source"].eq("check").any() else "Mean score"


def _dots_key(report: Report, column: str = "score") -> str:
    what = measure_in_words(report, column)
    return f"Each mark is a model's {what}, and each bar is its interval."


def _key(report: Report) -> str:
    clauses = [
        f"Accuracy is the share of answers that {passing(report)}",
        f"scores are means {on_its_scale(report)}" if "score" in report.headline else "",
        "a corrected score estimates people's mean from their ratings of a sample"
        if "corrected" in report.headline
        else "",
        POSITIONS_KEY if "position" in report.headline else "",
    ]
    return f"{'; '.join(filter(None, clauses))}."


LEADERBOARD = ReportSpec(
    name="leaderboard",
    title="Leaderboard{by}",
    table=leaderboard,
    options=(BY, SCORE),
    columns={
        "cost_per_correct": Column("Cost per correct answer"),
        "corrected": Column("Corrected score"),
    },
    finding=lambda report: weakest_cell(report) if report.by else best_model(report),
    charts={
        "leaderboard": Chart(leaderboard_chart, "score", _title, sliced=False, key=_dots_key),
        "accuracy": Chart(
            partial(leaderboard_chart, column="accuracy"),
            "accuracy",
            "Accuracy",
            sliced=False,
            key=partial(_dots_key, column="accuracy"),
        ),
        **HEATMAPS,
    },
    key=_key,
    in_summary=True,
)
