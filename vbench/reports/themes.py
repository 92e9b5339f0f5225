"""How often each model fails in each theme."""

import textwrap
from dataclasses import replace

import numpy as np
import plotly.graph_objects as go

from vbench.analysis.data.themes import Themes
from vbench.analysis.estimation.comparison import Comparison
from vbench.analysis.themes.discovery import themes_of
from vbench.analysis.themes.sorted_failures import SortedFailures, theme_source
from vbench.analysis.view import View
from vbench.charts import style
from vbench.charts.contrast import inks
from vbench.charts.figure_builder import FigureBuilder
from vbench.domain.display import MODEL, REAL_NAMES, Display
from vbench.domain.errors import VbenchError
from vbench.domain.keys import content_key
from vbench.domain.report import Column, Report, Row
from vbench.domain.themes import NOT_YET_SORTED, UNSORTED
from vbench.reports.agreement.charts import stripe_rows
from vbench.reports.headings import wrapped
from vbench.reports.options import BY, SCORE
from vbench.reports.spec import Chart, ChartContext, ReportSpec, shown_rows, table_of, well_measured
from vbench.reports.wording import models_named
from vbench.text.labels import counted, estimate, number, with_and

_SHOWN = ("slice", "model", "theme", "n", "n_scored", "failures", "share")
_TYPICAL = ("prompt_id", "model", "sample")
_NOT_STORED = (
    "These themes were found for this report alone. To keep, edit and filter by them, find them "
    "on the Failures page or with `vbench themes find`."
)
_MOST_DOTS = len(style.COLOURS)  # models; more are drawn as a grid
_SHADES = [[0, "#fffaf2"], [0.5, "#f6b588"], [1, "#be4806"]]
_AXIS = "Share in the machine-made theme"


def provenance(themes: Themes, display: Display = REAL_NAMES) -> str:
    """Say what made the themes, and that it was a machine."""
    made = themes.made
    how = f"proposed by {display.model(made.proposed_by)}" if made.proposed_by else None
    steps = [how or "found by scikit-learn in judges' reasoning, raters' notes and what code sees"]
    steps += ["edited by the study's owner"] if made.is_edited else []
    sorters = [display.model(name) for name in themes.sorters]
    steps += [f"sorted by {with_and(sorters)}"] if sorters else []
    return f"The themes are machine-made: {', then '.join(steps)}."


def theme_shares(view: View, by: str | None = None, score: str | None = None) -> Report:
    """Give each theme's share of a model's generations, largest theme first."""
    if view.data.theme_field in view.filters.active():
        raise VbenchError(
            "Themes cannot be filtered by theme, since those chosen would hold 100% by definition",
            "Remove that filter. To read a theme's cases, use `vbench report generations` with it.",
        )
    source = theme_source(view, score)
    models, themes = Comparison(view, by, source), themes_of(view, source)
    failures = SortedFailures(view, source, themes)
    order = sorted(themes.names, key=lambda name: -failures.sizes[name])
    order = [name for name in (*order, UNSORTED, NOT_YET_SORTED) if failures.sizes[name]]
    rows = []
    for value, own in models.slices:
        each = [(one.model, found) for one in own if (found := failures.shares(one))]
        for name in order:
            for model, found in each:
                share, failed, size = found[name]
                ends = share.value, share.low, share.high
                rows.append((value, model, name, share.n, size, failed, *ends))
    floats = ("share", "share_low", "share_high")
    table = table_of(rows, [*_SHOWN, *floats[1:]], floats)
    meanings = {one.name: one.description or None for one in themes.listed}
    table["description"] = table["theme"].map(meanings).astype("str")
    typical = view.columns(*_TYPICAL, rows=np.fromiter(failures.typical.values(), np.int64))
    for column in _TYPICAL:
        of_theme = dict(zip(failures.typical, typical[column], strict=True))
        table[f"typical_{column}"] = table["theme"].map(of_theme)
    table = table.astype({"typical_sample": "Int64"}).assign(machine_made=True)
    warnings = failures.warnings() + ([] if themes.is_stored or not rows else [_NOT_STORED])
    if score == "corrected":
        warnings.append(
            "A single generation has no corrected score, so these are the judge's failures."
        )
    mark = view.criterion.pass_mark
    failing = "any result but correct" if source == "check" else f"a score under {mark:g}"
    report = models.report(
        table,
        warnings,
        headline=_SHOWN,
        method=(
            f"{provenance(themes, view.display)} A failure is {failing} from "
            f"{models.source_words}, and is in one theme at most. A share is of scored "
            "generations, averaged over prompts. Its 95% interval takes the sorting to be right."
        ),
    )
    sorting = content_key(report.signature.data, [row[:6] for row in rows])[:8]
    return replace(report, signature=replace(report.signature, data=sorting))


def largest_theme(report: Report) -> str:
    table = report.table
    sizes = table.groupby("theme", sort=False)["failures"].sum()
    named, total = sizes.drop([UNSORTED, NOT_YET_SORTED], errors="ignore"), int(sizes.sum())
    if not total:
        return "No scored generation here fails."
    if named.empty and NOT_YET_SORTED in sizes:
        return f"None of the {counted(total, 'failure')} here is in a machine-made theme yet."
    if named.empty:
        return (
            f"No theme was found in the {counted(total, 'failure')} here: they have too few "
            "comments that agree, and no fault that code can see."
        )
    name = str(named.idxmax())
    some = "all" if named.sum() == total > 1 else f"{named.sum():,} of"
    sentence = (
        f"A machine sorted {some} {counted(total, 'failure')} into "
        f"{counted(len(named), 'theme')}. The largest is “{name}”, with {named.max():,}."
    )
    own = well_measured(table[table["theme"] == name], "share").sort_values("share", kind="stable")
    if report.by or len(own) < 2:
        return sentence
    least, most = own.iloc[0], own.iloc[-1]
    if f"{least['share']:.1%}" == f"{most['share']:.1%}":
        return f"{sentence} It holds {most['share']:.1%} of each model's generations."
    return (
        f"{sentence} Its share of a model's generations runs from {least['share']:.1%} for "
        f"{report.display.model(least['model'])} to {most['share']:.1%} for "
        f"{report.display.model(most['model'])}."
    )


def needs_grid(report: Report) -> bool:
    return report.table["model"].nunique() > _MOST_DOTS


def theme_chart(report: Report, context: ChartContext) -> go.Figure:
    if needs_grid(report):
        return theme_grid(report, context)
    rows = shown_rows(report, "share")
    themes, by_model = list(style.grouped(rows, "theme")), style.grouped(rows, "model")
    builder = FigureBuilder()
    series = {
        model: [row | {"place": themes.index(row["theme"])} for row in by_model[model]]
        for model in report.display.ordered(MODEL, context.models.names)
        if model in by_model
    }
    style.dots(builder, series, "share", "n", context.models)
    style.name_rows(builder, themes)
    builder.axis(
        "y",
        ticktext=["<br>".join(map(style.safe_label, textwrap.wrap(name, 22))) for name in themes],
    )
    widest = max(row["share_high"] for row in rows)
    builder.axis("x", title=_AXIS, tickformat="~%", range=[-widest / 50, widest * 1.05], nticks=7)
    stripe_rows(builder, len(themes))
    height = max(150, len(themes) * max(52, 14 * len(series)))
    return style.finish(builder, height, legend=True, top=45)


def theme_grid(report: Report, context: ChartContext) -> go.Figure:
    """Draw a row for each model, from the one that fails most."""
    rows = shown_rows(report, "share")
    themes, by_model = list(style.grouped(rows, "theme")), style.grouped(rows, "model")
    models = sorted(by_model, key=lambda model: -sum(row["share"] for row in by_model[model]))
    models = report.display.ordered(MODEL, models)
    grid, builder = [by_model[model] for model in models], FigureBuilder()
    cells = [(x, y, row) for y, own in enumerate(grid) for x, row in enumerate(own)]
    most = max(max(row["share"] for _, _, row in cells), 0.01)
    builder.add(
        "heatmap",
        z=[[row["share"] for row in own] for own in grid],
        zmin=0,
        zmax=most,
        colorscale=_SHADES,
        showscale=False,
        xgap=3,
        ygap=3,
        hovertext=[
            [
                f"{style.safe_label(context.models.label(row['model']))}<br>"
                f"{style.safe_label(row['theme'])}<br>"
                f"{estimate(row, 'share')}: {row['failures']:,} of {row['n_scored']:,}"
                for row in own
            ]
            for own in grid
        ],
    )
    builder.add(
        "scatter",
        x=[x for x, _, _ in cells],
        y=[y for _, y, _ in cells],
        mode="text",
        text=[_cell_text(row, report.decimals) for _, _, row in cells],
        textfont={"color": inks(_SHADES, [row["share"] / most for _, _, row in cells])},
        hoverinfo="skip",
    )
    builder.axis("x", title=_AXIS, tickangle=0, tickfont={"size": 11})
    headings = [wrapped(name, context, 14) for name in themes]
    return style.finish_grid(
        builder, headings, models_named(report, models), 42 * len(models), top=110
    )


def _cell_text(row: Row, decimals: int | None) -> str:
    share, low, high = (
        number("share", row[name], ".0%", decimals) for name in ("share", "share_low", "share_high")
    )
    interval = f"{low}–{high}".replace("%", "")
    return f"<b>{share}</b><br><span style='font-size:11px'>{interval}</span>"


def _procedure(view: View) -> str:
    if view.data.themes and view.data.themes.made.proposed_by:
        return ""  # the report's method names the models
    return (
        "A failure's evidence is what code sees in it, and the words that are at least twice as "
        "common in comments on failures as in those on passes. Failures are clustered by "
        "non-negative matrix factorisation, fitted to at most 4,000 of them with 1 to 12 factors. "
        "A group counts if fits to random halves of the prompts find it again, with a mean "
        "Jaccard index of 0.6. A sign that is four times as common in failures as in passes, such "
        "as a loop, comes before the comments."
    )


_KEY = (
    "Each share is of all of a model's scored generations; a machine sorted the failures into "
    "themes, and the intervals take that sorting to be right."
)
THEMES = ReportSpec(
    name="themes",
    title="Machine-made themes of failures{by}",
    table=theme_shares,
    options=(BY, SCORE),
    columns={"n_scored": Column("Scored"), "theme": Column("Theme (machine-made)")},
    finding=largest_theme,
    charts={
        "themes": Chart(theme_chart, "share", sliced=False, key=_KEY),
        "theme_grid": Chart(theme_grid, "share", sliced=False, wide=True, key=_KEY),
    },
    key=_KEY,
    procedure=_procedure,
    needs="failures",
    opens_with_finding=True,
)
