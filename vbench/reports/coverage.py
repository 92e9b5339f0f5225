"""Whom a study has heard from, and where it is thin."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.data.fields import crossed, places_by_label
from vbench.analysis.view import View
from vbench.analysis.warnings.guesses import guessed_shares
from vbench.charts.figure_builder import FigureBuilder
from vbench.charts.style import COLOURS, finish, finish_grid, name_rows
from vbench.domain.errors import listing
from vbench.domain.report import Report, Row
from vbench.domain.slices import fields_of, slice_name, slice_values
from vbench.domain.vocabulary import BANDS, BUCKETS, UNKNOWN, in_display_order
from vbench.reports.headings import wrapped
from vbench.reports.options import BY
from vbench.reports.spec import Chart, ChartContext, ReportSpec
from vbench.stats.clusters import Clusters, Ints
from vbench.text.labels import counted, guess_mark, slice_label, value_label

FEW_PROMPTS = 30  # an accuracy from fewer has an interval over 30 points wide
FEW_PARTICIPANTS = 5


def _prompts_by(view: View, by: str) -> dict[str, Ints]:
    """Find each slice's prompts. In a slice of models or generations, those that they answered."""
    fields = [view.data.fields[name] for name in fields_of(by)]
    if any(field.of != "prompt" for field in fields):
        return view.slice_prompts(by)
    kept = np.flatnonzero(view.keeps_prompt)
    found = places_by_label(crossed([field.labels[kept] for field in fields]))
    return {value: kept[places] for value, places in found.items()}


def _counts(view: View, groups: Iterable[Ints]) -> pd.DataFrame:
    people = [view.data.cells.prompts.participants[own] for own in groups]
    counts = [(len(Clusters(own[own >= 0])), len(own)) for own in people]
    return pd.DataFrame(counts, columns=["participants", "prompts"], dtype=np.int64)


def coverage(view: View, by: str | None = None) -> Report:
    """Participants and prompts by one field or two or, without one, by bucket and band."""
    headline: tuple[str, ...]
    slices = _prompts_by(view, by or "bucket")
    has_buckets = by is None or "bucket" in fields_of(by)
    if by is None:
        table, headline = _bucket_by_band(view), ("bucket", "band")
    else:
        table, headline = _counts(view, slices.values()), ("slice",)
        table.insert(0, "slice", pd.Index(list(slices), dtype="str"))
    thin = table["prompts"] < FEW_PROMPTS
    if table["participants"].any():
        thin |= table["participants"].between(1, FEW_PARTICIPANTS - 1)
    return view.report(
        table.assign(thin=thin),
        used=table,
        headline=(*headline, "participants", "prompts", "thin"),
        by=by,
        judges=[],
        guessed=guessed_shares(view.data.cells.prompts, slices) if has_buckets else {},
        method=_rule(table),
    )


def _rule(table: pd.DataFrame) -> str:
    people = (
        f", or fewer than {FEW_PARTICIPANTS} participants" if table["participants"].any() else ""
    )
    return f"A group is thin if it has fewer than {FEW_PROMPTS} prompts{people}."


def _bucket_by_band(view: View) -> pd.DataFrame:
    """Count prompts by bucket and band. Empty cells are listed too: they are the thinnest."""
    axes = []
    for field, usual in (("bucket", BUCKETS), ("band", BANDS)):
        present = set(view.data.values[field])
        every = present | set(usual) if present <= {*usual, UNKNOWN} else present
        values = getattr(view.filters, field) or every
        axes.append(in_display_order(field, list(values)) if view.keeps_prompt.any() else [])
    cells = pd.MultiIndex.from_product(axes, names=["bucket", "band"])
    found, nothing = _prompts_by(view, "bucket,band"), np.empty(0, np.int64)
    counts = _counts(view, (found.get(slice_name(cell), nothing) for cell in cells))
    return counts.set_axis(cells).reset_index()


_ENOUGH, _THIN = COLOURS[0], COLOURS[1]


def _bar_text(row: Row, context: ChartContext) -> str:
    prompts, thin = f"{row['prompts']:,}", " (thin)" if row["thin"] else ""
    if not row["participants"]:
        return prompts + thin
    people = counted(row["participants"], "participant")
    # A phone has no room for one long line.
    return (
        f"{prompts} from {people}{thin}"
        if context.on_paper
        else f"{prompts}{thin} from<br>{people}"
    )


def coverage_bars(report: Report, context: ChartContext) -> go.Figure:
    table = report.table
    builder = FigureBuilder()
    builder.add(
        "bar",
        x=table["prompts"].tolist(),
        y=list(range(len(table))),
        orientation="h",
        width=0.7,
        marker={"color": [_THIN if thin else _ENOUGH for thin in table["thin"]]},
        text=[_bar_text(row, context) for row in report.records],
        textposition="outside",
        constraintext="none",
        cliponaxis=False,
        hoverinfo="skip",
    )
    name_rows(builder, [slice_label(report, value) for value in table["slice"]])
    longest = int(table["prompts"].max())
    builder.axis("x", title="Prompts", range=[0, 1.6 * longest], showgrid=False)
    has_two_lines = table["participants"].any() and not context.on_paper
    return finish(builder, max(70, (42 if has_two_lines else 32) * len(table)), legend=False)


def coverage_grid(report: Report, context: ChartContext) -> go.Figure:
    table = report.table
    buckets, bands = list(table["bucket"].unique()), list(table["band"].unique())
    shape = (len(buckets), len(bands))
    cells = table[["prompts", "thin"]].itertuples(index=False)
    labels = [f"<b>{prompts:,}</b>" + (" (thin)" if thin else "") for prompts, thin in cells]
    builder = FigureBuilder()
    builder.add(
        "heatmap",
        z=table["thin"].astype(int).to_numpy().reshape(shape).tolist(),
        zmin=0,
        zmax=1,
        text=[labels[at : at + len(bands)] for at in range(0, len(labels), len(bands))],
        texttemplate="%{text}",
        textfont={"color": "#222", "size": 13},
        colorscale=[[0, "#cfe3f3"], [1, "#fbd99a"]],
        showscale=False,
        xgap=3,
        ygap=3,
        hoverinfo="skip",
    )
    columns = [wrapped(value_label("band", band, report.display), context, 10) for band in bands]
    rows = [
        value_label("bucket", bucket, report.display) + guess_mark(report.guessed.get(bucket))
        for bucket in buckets
    ]
    builder.axis("x", tickangle=0, tickfont={"size": 13 if context.on_paper else 11})
    return finish_grid(builder, columns, rows, 34 * len(buckets), top=45)


def _lack(table: pd.DataFrame) -> str:
    return "prompts or participants" if table["participants"].any() else "prompts"


def _title_of_bars(report: Report) -> str:
    has_people = report.table["participants"].any()
    return f"{'Participants and prompts' if has_people else 'Prompts'} by {{field}}"


def _key(report: Report) -> str:
    return _rule(report.table)


def thinnest(report: Report) -> str:
    """Say whom to recruit next or, if the report is not split, how many cells are thin."""
    table = report.table
    if report.by is None:
        thin = int(table["thin"].sum())
        some = (
            "all have"
            if thin == len(table) > 1
            else f"{thin or 'none'} {'has' if thin < 2 else 'have'}"
        )
        return (
            f"Of {counted(len(table), 'combination')} of a task bucket and a band (how a prompt "
            f"mixes scripts), {some} too few {_lack(table)}."
        )
    fewest = table[table["thin"]].sort_values("prompts", kind="stable")["slice"]
    known = (name for name in fewest if UNKNOWN not in slice_values(report.by, name).values())
    names = [slice_label(report, name) for name in known]
    if not names:
        return f"No known group here has too few {_lack(table)}."
    return f"These groups have too few {_lack(table)}, thinnest first: {listing(names, 4)}."


COVERAGE = ReportSpec(
    name="coverage",
    title="Coverage{by}",
    table=coverage,
    options=(BY,),
    finding=thinnest,
    charts={
        "participants": Chart(
            coverage_bars,
            "prompts",
            _title_of_bars,
            sliced=True,
            narrow=True,
            key=_key,
        ),
        "coverage": Chart(
            coverage_grid,
            "prompts",
            "Prompts by task bucket and code-mix band",
            sliced=False,
            key=_key,
        ),
    },
    key=_key,
    needs="prompts",
    size=lambda report: f"n = {counted(report.table['prompts'].sum(), 'prompt')}.",
    one_judge=False,
    one_criterion=False,
)
