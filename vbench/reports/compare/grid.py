"""Every model's score on every prompt."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.cases.prompt_scores import NOT_CORRECTED, PromptScores, source_of_prompts
from vbench.analysis.estimation.comparison import Comparison
from vbench.analysis.view import View
from vbench.charts import style
from vbench.charts.contrast import inks
from vbench.charts.figure_builder import FigureBuilder
from vbench.domain.display import MODEL
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.report import Column, Report
from vbench.reports.differences import best_first
from vbench.reports.options import SCORE, Option
from vbench.reports.spec import Chart, ChartContext, ReportSpec
from vbench.reports.wording import models_named, on_its_scale
from vbench.stats.clusters import Floats, Ints
from vbench.text.labels import counted

PAGE_SIZE = 25
SORTS = {
    "hardest": "Hardest first",
    "easiest": "Easiest first",
    "spread": "Widest gap first",
    "prompt": "By prompt",
}
_OF_MODEL = "score:"  # before a model's name, which could be that of another column


def models_in(report: Report) -> dict[str, str]:
    """Give each model's column, best model first."""
    columns = (str(name) for name in report.table.columns)
    return {one.removeprefix(_OF_MODEL): one for one in columns if one.startswith(_OF_MODEL)}


def _order(columns: dict[str, Floats], sort: str) -> Ints:
    mean = columns["mean_score"]
    keys = {"hardest": mean, "easiest": -mean, "spread": -columns["gap"], "prompt": 0 * mean}
    if sort in keys:
        return np.argsort(keys[sort], kind="stable")
    return np.lexsort((-mean, columns[_OF_MODEL + sort]))  # first where it alone does badly


def grid(view: View, score: str | None = None, sort: str | None = None) -> Report:
    """One row for each prompt with a score, and a column `score:MODEL` for each model.

    `sort` is one of `SORTS`, or a model's name.
    """
    source, data = source_of_prompts(view, score), view.data
    comparison, scores = Comparison(view, None, source), PromptScores(view, source)
    models = best_first(comparison.overall)
    if sort not in (None, *SORTS, *(one.model for one in models)):
        choices = listing([*SORTS, *(one.model for one in models)], 12)
        raise VbenchError(f"The grid cannot be sorted by {quoted(sort)}", f"Use one of: {choices}.")
    matrix = np.full((len(models), len(data.prompts)), np.nan)
    for own, one in zip(matrix, models, strict=True):
        own[data.cells.cluster[one.cells]] = scores.of_cells[one.cells]
    prompts = np.flatnonzero(~np.isnan(matrix).all(axis=0))
    matrix = matrix[:, prompts]
    scored = np.count_nonzero(~np.isnan(matrix), axis=0)
    best, worst = np.fmax.reduce(matrix, initial=-np.inf), np.fmin.reduce(matrix, initial=np.inf)
    columns = {
        "n_models": scored,
        "n_passing": np.count_nonzero(matrix >= scores.pass_mark, axis=0),
        "mean_score": np.round(np.nansum(matrix, axis=0) / scored, 9),
        "gap": np.round(best - worst, 9),
        **{_OF_MODEL + one.model: own for own, one in zip(matrix, models, strict=True)},
    }
    order = _order(columns, sort or "hardest")
    table = pd.DataFrame(
        {"prompt_id": data.prompts["prompt_id"].array.take(prompts[order])}
        | {name: values[order] for name, values in columns.items()}
    )
    what = "share of samples that pass their check" if source == "check" else "mean of its samples"
    report = comparison.report(
        table,
        [NOT_CORRECTED] if score == "corrected" else [],
        ci="none",
        headline=("prompt_id", "mean_score", *(_OF_MODEL + one.model for one in models)),
        asked={"sort": sort},
        method=(
            f"Scores from {comparison.source_words}. A model's score on a prompt is the {what}, "
            f"and passes from {scores.pass_mark:g}. One prompt is too little to rank models by."
        )
        if len(table)
        else "",
    )
    headings = {_OF_MODEL + one.model: view.display.model(one.model) for one in models}
    return replace(report, phrases=headings)


def _who_passes(report: Report) -> str:
    table = report.table
    if table.empty:
        return ""
    passing, prompts = table["n_passing"], counted(len(table), "prompt")
    none, every = int((passing == 0).sum()), int((passing == table["n_models"]).sum())
    if table["n_models"].max() == 1:
        return f"Of {prompts}, each with one model's score, {every:,} passed and {none:,} failed."
    return (
        f"Of {prompts}, {every:,} {'was' if every == 1 else 'were'} passed by every model, "
        f"{len(table) - every - none:,} by some, and {none:,} by none."
    )


def one_page(report: Report, detail: Mapping[str, Any]) -> Report:
    """Keep the page of rows that a pin names, or the first, and the models with a score on it."""
    page = detail.get("page", 1)
    start = PAGE_SIZE * (page - 1 if isinstance(page, int) and page > 0 else 0)
    rows = report.table.iloc[start : start + PAGE_SIZE].reset_index(drop=True)
    empty = [column for column in models_in(report).values() if rows[column].isna().all()]
    sort = report.asked["sort"] or "hardest"
    order = (
        SORTS[sort].lower()
        if sort in SORTS
        else f"with the worst of {report.display.model(sort)} first"
    )
    which = (
        f" These are rows {start + 1:,} to {start + len(rows):,} of {len(report.table):,}, {order}."
    )
    return replace(
        report,
        table=rows.drop(columns=empty),
        headline=tuple(name for name in report.headline if name not in empty),
        method=report.method + (which if len(rows) < len(report.table) else ""),
    )


def _chart(report: Report, context: ChartContext) -> go.Figure:
    models, table = report.display.ordered(MODEL, models_in(report)), report.table.iloc[:PAGE_SIZE]
    is_share = table["score_source"].iloc[0] == "check"
    low, high = (0, 1) if is_share else (context.scale.low, context.scale.high)
    scores = table[[_OF_MODEL + model for model in models]].to_numpy()
    ys, xs = np.nonzero(~np.isnan(scores))
    builder = FigureBuilder()
    builder.add(
        "heatmap",
        z=np.where(np.isnan(scores), None, scores.astype(object)).tolist(),  # type: ignore[call-overload]
        zmin=low,
        zmax=high,
        colorscale=style.SHADES,
        colorbar={
            "title": {
                "text": "Share of checks passed" if is_share else "Score",
                "side": "top",
                "font": {"size": 11},
            },
            "tickfont": {"size": 11},
            "orientation": "h",
            "thickness": 8,
            "len": 160,
            "lenmode": "pixels",
            "x": 0,
            "xanchor": "left",
            "y": 0,
            "yanchor": "top",
            "ypad": 4,
            "outlinewidth": 0,
        },
        xgap=2,
        ygap=2,
        hoverinfo="skip",
    )
    builder.add(
        "scatter",
        x=xs.tolist(),
        y=ys.tolist(),
        mode="text",
        text=[cell_text(one, low, high, report.decimals) for one in scores[ys, xs]],
        textfont={"color": inks(style.SHADES, (scores[ys, xs] - low) / (high - low)), "size": 11},
        hoverinfo="skip",
    )
    columns = list(map(style.safe_label, models_named(report, models)))
    return style.finish_grid(builder, columns, list(table["prompt_id"]), 26 * len(table))


def cell_text(score: float, low: int, high: int, decimals: int | None = None) -> str:
    """Round a score to fit a cell, but never up to a whole number, which may be the pass mark."""
    places = (2 if high - low == 1 else 1) if decimals is None else decimals
    rounded = round(float(score), places)
    is_raised = rounded.is_integer() and rounded > score + 1e-6
    return f"{rounded - 10**-places if is_raised else rounded:g}"


def _key(report: Report) -> str:
    cell = f"mean score on one prompt, {on_its_scale(report)}"
    if report.asked["score"] == "check":
        cell = "share of answers to one prompt that give the fixed answer"
    sort = report.asked["sort"] or "hardest"
    chosen = (
        ""
        if sort == "prompt"
        else "; the prompts are sorted by these results, so the first are not typical"
    )
    return f"Each cell is a model's {cell}{chosen}."


GRID = ReportSpec(
    name="grid",
    title="Each model's score on each prompt",
    table=grid,
    options=(SCORE, Option("sort")),
    columns={"mean_score": Column("Mean")},
    key=_key,
    finding=_who_passes,
    charts={"grid": Chart(_chart, "mean_score", wide=True, key=_key)},
    needs="scored prompts",
    size=lambda report: f"n = {counted(len(report.table), 'prompt')}.",
    part=one_page,
)
