"""How closely a judge's scores follow people's, over generations and over models."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.judges import among
from vbench.analysis.view import View, naming
from vbench.analysis.warnings.comparability import design_warnings
from vbench.charts import style
from vbench.charts.figure_builder import FigureBuilder, Properties
from vbench.domain.report import Column, Report, Row
from vbench.domain.slices import fields_of
from vbench.domain.study import JudgeVersion
from vbench.reports.agreement.charts import stripe_rows
from vbench.reports.agreement.model_order import model_orders, rated_generations
from vbench.reports.agreement.terms import RATED, USED
from vbench.reports.options import BY, MATCHING
from vbench.reports.spec import Chart, ChartContext, ReportSpec, table_of
from vbench.reports.wording import judge_of
from vbench.stats import bootstrap, correlation
from vbench.stats.clusters import Floats
from vbench.stats.means import Estimate
from vbench.text.labels import counted, estimate, slice_label, span

_HEADINGS = {"pearson": "Pearson r", "spearman": "Spearman ρ", "kendall": "Kendall τ-b"}
_MEASURED = [f"{name}{end}" for name in _HEADINGS for end in ("", "_low", "_high")]
_OF_ORDER = ("model_pairs", "same_order", "clear_pairs", "clear_same_order")
_COLUMNS = (
    "slice", "judge", "judge_prompt", "level", "n_generations", "n_prompts", "n_models",
    *_MEASURED, "note", *_OF_ORDER,
)  # fmt: skip
_FORM = "z.2f"
_FEW_PROMPTS = 10


def correlations(
    view: View, by: str | None = None, versions: list[JudgeVersion] | None = None
) -> Report:
    """For each slice and judge version, a row by generation and a row by model."""
    asked, rated = naming(versions), rated_generations(view)
    versions = among(view.data, versions)
    scored = {v: rated.assign(judge=view.data.judged(v)[0][rated["row"]]) for v in versions}
    with_models = "model" not in fields_of(by)
    slices = view.slice_rows(rated, by)
    rows = [
        {"slice": value, "judge": version.judge, "judge_prompt": version.prompt} | row
        for value, at in slices.items()
        for version, frame in scored.items()
        for row in _levels(frame.take(at).dropna(subset="judge"), view.seed, with_models)
    ]
    table = table_of(rows, _COLUMNS, _MEASURED, **dict.fromkeys(_OF_ORDER, "Int64"))
    used = [view.with_slices(frame, USED, by) for frame in scored.values()]
    notes = ("note",) if table["note"].notna().any() else ()
    return view.report(
        table,
        used=pd.concat(used) if used else rated[["human"]],
        headline=(*_COLUMNS[:5], *(["n_models"] if with_models else []), *_HEADINGS, *notes),
        by=by,
        judges=versions,
        asked=asked,
        ci=f"95-prompt-jackknife-and-bootstrap-{bootstrap.RESAMPLES}",
        method=_method(table, with_models),
        warnings=design_warnings(view.ratings),
    )


def _method(table: pd.DataFrame, with_models: bool) -> str:
    by_generation = (
        "By generation: the judge's score against people's mean, with 95% intervals from a "
        "jackknife over prompts."
    )
    by_model = (
        " By model: the models' mean scores on those generations, with 95% intervals from "
        f"{bootstrap.in_words(table['n_prompts'].max())}, which hold for these models only."
    )
    return by_generation + (by_model if with_models else "")


def _levels(frame: pd.DataFrame, seed: int, with_models: bool) -> Iterator[dict[str, Any]]:
    if frame.empty:
        return
    judge, human, weights, shares, prompts, models = (
        frame[name].to_numpy()
        for name in ("judge", "human", "weight", "share", "cluster", "model_code")
    )
    sizes = {"n_generations": len(frame), "n_models": len(np.unique(models))}
    found = correlation.correlations(judge, human, weights, prompts, seed)
    yield sizes | _row("generation", found, len(frame), judge)
    if with_models:
        found = correlation.correlations_of_means(judge, human, shares, prompts, models, seed)
        totals = np.bincount(models, shares)
        means = np.bincount(models, shares * judge)[totals > 0] / totals[totals > 0]
        orders = model_orders(frame)
        counts = orders.pairs, orders.same, orders.clear, orders.clear_same
        of_order = dict(zip(_OF_ORDER, counts, strict=True))
        yield sizes | of_order | _row("model", found, sizes["n_models"], means)


def _row(level: str, found: dict[str, Estimate], points: int, judged: Floats) -> dict[str, Any]:
    one, note = found["pearson"], None
    if points < correlation.LEAST_POINTS:
        note = f"It needs at least {correlation.LEAST_POINTS} {level}s"
    elif one.value is None:
        who = "The judge gives" if np.ptp(correlation.tied(judged)) == 0 else "People give"
        note = f"{who} every {level} the same score"
    elif one.low is None:
        note = "It rests on one prompt, so there is no interval"
    elif one.n < _FEW_PROMPTS:
        note = f"It has fewer than {_FEW_PROMPTS} prompts, so its intervals are unreliable"
    row: dict[str, Any] = {"level": level, "n_prompts": one.n, "note": note}
    for name, coefficient in found.items():
        row |= coefficient.columns(name, f"{name}_")
    return row


def _place(report: Report, row: Row) -> str:
    """Name a row of the chart by its slice, by its judge version, or by both."""
    version = judge_of(report, row)
    if not report.by:
        return version
    value = slice_label(report, row["slice"])
    return f"{value}: {version}" if len(report.judges) > 1 else value


def correlations_chart(report: Report, _: ChartContext) -> go.Figure:
    records = [row | {"place": _place(report, row)} for row in report.records]
    places = {name: at for at, name in enumerate(style.grouped(records, "place"))}
    levels, palette = style.grouped(records, "level"), style.Palette(list(_HEADINGS))
    height = max(90, 42 * len(places))
    builder = FigureBuilder.grid([f"By {level}" for level in levels], height, 0)
    for panel, rows in enumerate(levels.values()):
        for index, (name, heading) in enumerate(_HEADINGS.items()):
            builder.add(
                "scatter",
                panel,
                x=[row[name] for row in rows],
                y=[places[row["place"]] + 0.24 * (index - 1) for row in rows],
                mode="markers",
                name=heading,
                legendgroup=name,
                showlegend=panel == 0,
                marker=palette.marker(name, size=8),
                error_x=style.error_bars(rows, name, palette.colour(name)),
                hovertext=[f"{heading} {estimate(row, name, _FORM)}, {_n(row)}" for row in rows],
            )
        gaps = [(0.5, float(places[row["place"]])) for row in rows if pd.isna(row["pearson"])]
        style.note_gaps(builder, panel, gaps, "center")
    lowest = min([0, *report.table[_MEASURED].min().dropna()])
    title, ends = "Correlation, with 95% interval", [lowest - 0.05, 1.05]
    zero: Properties = {"zeroline": True, "zerolinecolor": style.NEUTRAL}
    builder.axis("x", title=title, range=ends, showgrid=True, **zero)
    style.name_rows(builder, places)
    stripe_rows(builder, len(places))
    return style.finish(builder, height, legend=True, top=60)


def _n(row: Row) -> str:
    return counted(row[f"n_{row['level']}s"], row["level"])


def how_closely(report: Report) -> str:
    """Give the correlations of the first judge version, from a report that is not split."""
    first, *rest = report.records
    who = judge_of(report, first)
    if pd.isna(first["pearson"]):
        return f"The correlation of {who} with people cannot be measured here. {first['note']}."
    opening = (
        f"Over {_n(first)}, the scores of {who} have a correlation of {first['pearson']:z.2f} with "
        "people's (Pearson's r, where 1 is perfect and 0 is none)."
    )
    models = next((row for row in rest[:1] if row["level"] == "model"), None)
    if models is None or pd.isna(models["pearson"]):
        return opening
    return f"{opening} Over the mean scores of {_n(models)}, it is {models['pearson']:z.2f}."


def _size(report: Report) -> str:
    table = report.table
    return (
        f"n = {span(table['n_generations'])} rated generations on {span(table['n_prompts'])} "
        f"prompts, from {span(table['n_models'])} "
        f"model{'s' if table['n_models'].max() > 1 else ''}."
    )


_KEY = (
    "A correlation by generation compares single scores; one by model compares the models' mean "
    "scores, and holds for these models only"
)
CORRELATIONS = ReportSpec(
    name="correlations",
    title="Correlation between judge and people{by}",
    table=correlations,
    options=(BY, MATCHING),
    columns={name: Column(heading, _FORM) for name, heading in _HEADINGS.items()}
    | {"level": Column("By"), "n_models": Column("Models")},
    finding=how_closely,
    charts={
        "correlations": Chart(
            correlations_chart, "pearson", wide=True, key=f"{_KEY}; bars are 95% intervals."
        )
    },
    key=f"{_KEY}.",
    needs=RATED,
    size=_size,
    one_judge=False,
)
