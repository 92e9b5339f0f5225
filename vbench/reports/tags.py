"""How many generations of each model have each tag, and the list of all that was annotated."""

from collections import defaultdict

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.data.cells import codes
from vbench.analysis.view import View
from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import finish_grid
from vbench.domain.annotations import NOT_BLIND
from vbench.domain.errors import listing, quoted
from vbench.domain.report import Column, Report
from vbench.reports.headings import wrapped
from vbench.reports.own_columns import annotation_columns
from vbench.reports.spec import Chart, ChartContext, ReportSpec, table_of
from vbench.reports.wording import models_named
from vbench.text.labels import counted

_MOST_DRAWN = 30  # tags, the commonest
_COLUMNS = ("tag", "model", "generations", "prompts", "n_tagged", "n_generations")


def tag_counts(view: View) -> Report:
    """Count each tag by model. A generation with several tags counts under each."""
    data, given = view.data, view.data.annotations.tags
    rows = view.kept(data.cells.rows_of(list(given)))
    ids, cluster = data.generations.index[rows], data.generations["cluster"].to_numpy()[rows]
    model = codes(data.generations["model"])[rows]
    prompts: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for generation, at, prompt in zip(ids, model.tolist(), cluster, strict=True):
        for name in given[generation]:
            prompts[name][at].append(prompt)
    tagged = np.bincount(model, minlength=len(data.cells.models))
    sizes = {at: data.cells.runs.count[own].sum() for at, own in view.by_model.items()}
    order = sorted(prompts, key=lambda name: (-sum(map(len, prompts[name].values())), name))
    counts = [
        (name, data.cells.models[at], len(own), len(set(own)), tagged[at], size)
        for name in order
        for at, size in sizes.items()
        for own in [prompts[name][at]]
    ]
    return view.report(
        table_of(counts, _COLUMNS, ()),
        judges=[],
        method="Tags are put by hand on the cases that were read, so their counts are not failure "
        "rates and have no interval. A generation counts under each of its tags.",
        is_estimate=False,
    )


def commonest_tag(report: Report) -> str:
    table = report.table
    if table.empty:
        return "No generation here has a tag."
    own = table[table["tag"] == table["tag"].iloc[0]]
    most = own["generations"].max()
    models = models_named(report, own.loc[own["generations"] == most, "model"])
    tags, name = table["tag"].nunique(), quoted(own["tag"].iloc[0])
    which = f"The tag {name}" if tags == 1 else f"The commonest of {tags:,} tags, {name},"
    return (
        f"{which} is on {counted(own['generations'].sum(), 'generation')}, most often those of "
        f"{listing(models, 4)} ({most:,}{' each' if len(models) > 1 else ''})."
    )


def tag_grid(report: Report, context: ChartContext) -> go.Figure:
    table = report.table
    tags, models = list(table["tag"].unique())[:_MOST_DRAWN], list(table["model"].unique())
    counts = table["generations"].to_numpy().reshape(-1, len(models))[: len(tags)]
    builder = FigureBuilder()
    builder.add(
        "heatmap",
        z=counts.T.tolist(),
        zmin=0,
        text=[[f"{count:,}" for count in row] for row in counts.T],
        customdata=[[[model, name] for name in tags] for model in models],
        texttemplate="%{text}",
        textfont={"color": "#222", "size": 13},
        colorscale=[[0, "#f3f6f9"], [1, "#7db7e0"]],
        showscale=False,
        xgap=3,
        ygap=3,
        hoverinfo="none",
    )
    columns = [wrapped(name, context, 14) for name in tags]
    top = 15 + 17 * max(name.count("<br>") + 1 for name in columns)
    return finish_grid(builder, columns, models_named(report, models), 34 * len(models), top=top)


def _title(report: Report) -> str:
    is_cut = report.table["tag"].nunique() > _MOST_DRAWN
    return f"Generations by model and tag{f', for the {_MOST_DRAWN} commonest' if is_cut else ''}"


def _size(report: Report) -> str:
    tagged = report.table.drop_duplicates("model")["n_tagged"].sum()
    return f"n = {counted(tagged, 'tagged generation')}."


def annotated(view: View) -> Report:
    """List the generations that have a tag, a star, a note or an own score."""
    data = view.data
    marks = data.annotations
    ids = {*marks.tags, *marks.stars} if data.store.read_only else marks.ids
    rows = view.kept(np.sort(data.cells.rows_of(list(ids))))
    labels = view.columns("prompt_id", "model", "sample", rows=rows)
    own = annotation_columns(data, labels.index)
    table = pd.concat([labels, own], axis=1).join(view.texts(labels.index)[["prompt", "output"]])
    return view.report(
        table,
        headline=(*labels.columns, *own.columns),
        judges=[],
        method=NOT_BLIND,
        is_estimate=False,
    )


_KEY = "Tags were put by hand on the cases that were read, so these counts are not failure rates."
TAGS = ReportSpec(
    name="tags",
    title="Tags by model",
    table=tag_counts,
    columns={"n_tagged": Column("With any tag"), "n_generations": Column("All generations")},
    finding=commonest_tag,
    charts={"tags": Chart(tag_grid, "generations", _title, wide=True, key=_KEY)},
    key=_KEY,
    needs="tags",
    size=_size,
    one_judge=False,
    one_criterion=False,
)
ANNOTATIONS = ReportSpec(
    name="annotations",
    title="Tags, stars and notes",
    table=annotated,
    columns={"own_note": Column("Note"), "own_score": Column("Your score", "g")},
    needs="tags, stars, notes or own scores",
    one_judge=False,
    raw_rows=True,
)
