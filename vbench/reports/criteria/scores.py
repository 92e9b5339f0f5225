"""Each model's score on each criterion."""

from collections.abc import Mapping
from itertools import product

import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.estimation import provenance
from vbench.analysis.estimation.comparison import Comparison
from vbench.analysis.view import View
from vbench.analysis.warnings.judge_trust import doubt_in_words, doubts_in_words, judge_trust
from vbench.charts import style
from vbench.charts.contrast import inks
from vbench.charts.figure_builder import FigureBuilder
from vbench.domain.display import MODEL
from vbench.domain.report import Column, Report, Row
from vbench.domain.schema import Scale
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import POOLED
from vbench.reports.criteria.joining import each_criterion, joined
from vbench.reports.differences import POSITIONS, POSITIONS_IN_WORDS, best_first, standings
from vbench.reports.headings import wrapped
from vbench.reports.options import BY, MATCHING, SCORE
from vbench.reports.spec import Chart, ChartContext, ReportSpec, shown_rows, table_of
from vbench.reports.wording import POSITIONS_KEY, models_named
from vbench.text.labels import (
    counted,
    estimate,
    in_words,
    marked_slice,
    number,
    out_of,
    pooled_mark,
    with_and,
)

_MEASURED = ("score", "low", "high", "accuracy", "accuracy_low", "accuracy_high")
_COLUMNS = (
    "slice",
    "rank",
    "model",
    "n",
    *_MEASURED,
    "n_rated",
    "pass_mark",
    "corrected_method",
    *POSITIONS,
)
_LACKS = {
    "judge": "has no verdicts here",
    "human": "has no ratings here",
    "corrected": "has too few ratings here for a corrected score",
    "check": "is not measured by fixed-answer checks",
}


def criteria(
    view: View,
    by: str | None = None,
    score: str | None = None,
    versions: list[JudgeVersion] | None = None,
) -> Report:
    """One row for each slice, criterion and model, as that criterion's leaderboard has it."""
    views = each_criterion(view, versions)
    source = view.source(score) if score else _usual_source(views)
    reports = {name: _on_one(one, by, source) for name, one in views.items()}
    scored = {name: one for name, one in views.items() if len(reports[name].table)}
    lacks = [
        f"{in_words(name)} {_LACKS[source]}, and is left out."
        for name in views
        if name not in scored
    ]
    whose: dict[str, list[str]] = {}
    for name, one in scored.items():
        is_pooled = bool(reports[name].table["corrected_method"].eq(POOLED).any())
        words = provenance.source_words(one, source, is_pooled=is_pooled)
        whose.setdefault(words, []).append(in_words(name))
    sources = "; ".join(
        words if len(whose) == 1 else f"{words} ({with_and(names)})"
        for words, names in whose.items()
    )
    assumed = max((provenance.assumption(one, source) for one in scored.values()), default="")
    notes = "".join(
        f" {one}" for one in dict.fromkeys(one.method for one in reports.values()) if one
    )
    judges = {one.judge for one in scored.values()} if source in ("judge", "corrected") else ()
    judge_columns = ("judge", "judge_prompt") if len(judges) > 1 else ()
    if judge_columns:
        lacks.append(f"The criteria do not all have the same judge. Scores are from {sources}.")
    return joined(
        view,
        reports,
        versions,
        warnings=lacks if scored else [],
        headline=(
            *("slice", "criterion", "scale", "position", "model", "n", "score", "accuracy"),
            *judge_columns,
        ),
        method=(
            f"Scores from {sources or 'nobody'}, each on its criterion's scale. 95% intervals, "
            f"clustered by {view.data.unit}.{assumed}{notes}"
        ),
        of_columns=(
            "Accuracy is the share of answers that reach the criterion's pass mark"
            f"{provenance.UNLESS_CHECKED if any(one.has_checks for one in views.values()) else ''}."
            f" {POSITIONS_IN_WORDS}"
        ),
        trust_warning=_trust_warning(scored, by) if source == "judge" else "",
    )


def shared_source(view: View) -> str | None:
    """Give the source that is best for every criterion, or None if they differ in that."""
    best = {one.best_source(None, None) for one in each_criterion(view, None).values()}
    return best.pop() if len(best) == 1 else None


def _usual_source(views: Mapping[str, View]) -> str:
    """Choose the source that covers the most criteria, and the judge's on a tie."""
    if len(views) == 1:
        return next(iter(views.values())).source(None)
    judged = sum(one.judge is not None for one in views.values())
    rated = sum(len(one.data.ratings) > 0 for one in views.values())
    if not (judged or rated) and any(one.has_checks for one in views.values()):
        return "check"
    return "human" if rated > judged else "judge"


def _trust_warning(views: Mapping[str, View], by: str | None) -> str:
    """Name, for each judge, the criteria and slices on which it has not earned trust."""
    doubts = []
    for name, view in views.items():
        guessed = view.guessed(by)
        for value, (trust, kappa) in judge_trust(view, by).items():
            where = in_words(name) + (
                f" in {marked_slice(by, value, guessed, view.display)}" if by else ""
            )
            where += f" ({doubt_in_words(trust, kappa)})"
            doubts += [(view.judge, trust, where)] if view.judge else []
    return doubts_in_words(doubts, next(iter(views.values())).display) if doubts else ""


def _on_one(view: View, by: str | None, source: str) -> Report:
    models, rows = Comparison(view, by, source), []
    for value, unsorted in models.slices:
        ordered = best_first(unsorted)
        standing = standings(ordered)
        rows += [
            {"slice": value, "model": one.model, "n": one.score.n, "corrected_method": one.method}
            | standing.get(one.model, {})
            | one.score.columns("score")
            | one.accuracy.columns("accuracy", "accuracy_")
            | {"n_rated": int(view.data.rated_runs.any[one.cells].sum())}
            | {"pass_mark": view.criterion.pass_mark}
            for one in ordered
        ]
    has_scores = any(row["n"] for row in rows)
    types = dict.fromkeys(("rank", *POSITIONS), "Int64") | {"corrected_method": "str"}
    table = table_of(rows if has_scores else [], _COLUMNS, (*_MEASURED, "pass_mark"), **types)
    return models.report(table)


def _height(cell: Row) -> float:
    """How far up its scale a score lies, from 0 to 1."""
    scale = Scale.parse(cell["scale"])
    return float((cell["score"] - scale.low) / (scale.high - scale.low))


def _cell_text(cell: Row, decimals: int | None, *, with_n: bool) -> str:
    form = "z.1f" if Scale.parse(cell["scale"]).high > 20 else "z.2f"
    score, low, high = (number(one, cell[one], form, decimals) for one in ("score", "low", "high"))
    interval: str = "" if pd.isna(cell["low"]) else f"{low}–{high}"
    details = ", ".join(filter(None, (interval, f"n = {cell['n']:,}" if with_n else "")))
    value = f"<b>{score}</b>{pooled_mark(cell, 'score')}"
    return f"{value}<br><span style='font-size:11px'>{details}</span>"


def criteria_chart(report: Report, context: ChartContext) -> go.Figure:
    """A grid of models and criteria, shaded by how far up its own scale each score lies."""
    cells = {
        (row["model"], (row["slice"], row["criterion"], row["scale"])): row
        for row in shown_rows(report, "score")
    }
    present = dict.fromkeys(model for model, _ in cells)
    asked = [model for model in context.detail.get("models", ()) if model in present]
    models = report.display.ordered(MODEL, dict.fromkeys([*asked, *present]))
    columns = list(dict.fromkeys(column for _, column in cells))
    sizes = {cell["n"] for cell in cells.values()}
    heights = {place: _height(cell) for place, cell in cells.items()}
    tips = {
        place: f"{style.safe_label(context.models.label(cell['model']))}, "
        f"{style.safe_label(in_words(cell['criterion']))}"
        f"<br>{estimate(cell, 'score')} over {counted(cell['n'], 'prompt')}"
        for place, cell in cells.items()
    }
    builder = FigureBuilder()
    builder.add(
        "heatmap",
        z=[[heights.get((model, column)) for column in columns] for model in models],
        zmin=0,
        zmax=1,
        colorscale=style.SHADES,
        showscale=False,
        xgap=3,
        ygap=3,
        hovertext=[[tips.get((model, column), "") for column in columns] for model in models],
        hoverongaps=False,
    )
    builder.add(
        "scatter",
        x=[columns.index(column) for _, column in cells],
        y=[models.index(model) for model, _ in cells],
        mode="text",
        text=[_cell_text(cell, report.decimals, with_n=len(sizes) > 1) for cell in cells.values()],
        textfont={"color": inks(style.SHADES, list(heights.values()))},
        hoverinfo="skip",
    )
    places = product(enumerate(columns), enumerate(models))
    gaps = [(x, y) for (x, column), (y, model) in places if (model, column) not in cells]
    style.note_gaps(builder, 0, gaps, "center")
    headings = [
        (f"{style.slice_label(report, value)}: " if report.by else "")
        + wrapped(f"{in_words(criterion)} ({scale})", context, 14)
        + (f"<br>n = {min(sizes):,}" if len(sizes) == 1 else "")
        for value, criterion, scale in columns
    ]
    top = 15 + 17 * max(heading.count("<br>") + 1 for heading in headings)
    names = models_named(report, models)
    return style.finish_grid(builder, headings, names, max(90, 44 * len(models)), top)


def leaders(report: Report) -> str:
    """Name the highest-scoring model on each criterion, from a report that is not split."""
    if not (scored := shown_rows(report, "score")):
        return "No criterion has enough scores here."
    if len(models := style.grouped(scored, "model")) == 1:
        scores = [
            f"{out_of(row['score'], Scale.parse(row['scale']))} on {in_words(row['criterion'])}"
            for row in scored
        ]
        return f"{report.display.model(next(iter(models)))} scores {with_and(scores)}."
    led: dict[str, list[str]] = {}
    unsure = []
    for name, (best, *rest) in (each := style.grouped(scored, "criterion")).items():
        level = [row["model"] for row in rest if best["score"] - row["score"] < 1e-9]
        leader = report.display.model(best["model"])
        who = f"{len(level) + 1} models share" if level else f"{leader} has"
        led.setdefault(who, []).append(in_words(name))
        if not level and any(row["rank"] == 1 for row in rest):
            unsure.append(in_words(name))

    def named(names: list[str]) -> str:
        return "every criterion" if len(names) == len(each) > 1 else with_and(names)

    claims = "; ".join(f"{who} the highest score on {named(names)}" for who, names in led.items())
    return f"{claims}." + (f" On {named(unsure)}, the lead could be chance." if unsure else "")


CRITERIA = ReportSpec(
    name="criteria",
    title="Scores on each criterion{by}",
    table=criteria,
    options=(BY, SCORE, MATCHING),
    columns={"pass_mark": Column(format="g")},
    finding=leaders,
    key=(
        f"Accuracy is the share of answers that reach a criterion's pass mark, and {POSITIONS_KEY}."
    ),
    charts={
        "criteria": Chart(
            criteria_chart,
            "score",
            wide=True,
            key="Each cell is a mean score on its criterion's own scale, darker for lower.",
        )
    },
    needs="scores",
    one_judge=False,
    one_criterion=False,
    in_summary=True,
)
