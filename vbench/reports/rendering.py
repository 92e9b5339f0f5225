"""A report as one chart or table with its caption, for a page, a pin or an export."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import regex

from vbench.analysis.data import StudyData
from vbench.charts.style import Palette, with_swatches, with_title
from vbench.domain.display import JUDGE, MODEL, Display
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.report import Report
from vbench.domain.schema import OVERALL
from vbench.domain.slices import fields_of, slice_values
from vbench.domain.study import Filters
from vbench.domain.writeup import Item
from vbench.reports.captions import caption_notes, title_of
from vbench.reports.options import query_of
from vbench.reports.registry import REPORTS, options_of, run_report, spec_named
from vbench.reports.spec import Chart, ChartContext, worded
from vbench.store import pins
from vbench.text.labels import (
    field_label,
    field_of,
    field_value_label,
    filters_in_words,
    heading,
    in_words,
    name_parts,
    slice_label,
)

_WHOLE, _WHOLE_KEY = "overall", ""  # a column over all slices, and its key, which no slice has


def columns_of(report: Report) -> dict[str, str]:
    """Give the columns that a pinned table may show, with their headings. The usual come first."""
    if report.across:
        label = partial(slice_label, report) if report.across == "slice" else in_words
        columns = {value: label(value) for value in report.table[report.across]}
        return columns | ({_WHOLE_KEY: "All"} if _WHOLE in report.table else {})
    more = (
        name
        for name, cells in report.table.items()
        if cells.dtype.kind in "if" and cells.notna().any()
        if not str(name).endswith(("low", "high"))  # they go with their estimates
    )
    names = [name for name in (*report.headline, *map(str, more)) if name != "slice" or report.by]
    return {n: field_label(str(report.by)) if n == "slice" else heading(report, n) for n in names}


def usual_columns(report: Report) -> list[str]:
    return [name for name in columns_of(report) if report.across or name in report.headline]


def _says(title: str, field: str, value: str, display: Display) -> bool:
    label = field_value_label(field, value, display)
    return len(label) > 3 and bool(regex.search(rf"\b{regex.escape(label)}\b", title, regex.I))


def arranged(report: Report) -> Report:
    """Put a report's rows in the study's order, for showing. A finding needs the report's own."""
    display, table = report.display, report.table.reset_index(drop=True)
    fields = {"slice": fields_of(report.by)} if report.by and "slice" in table else {}
    fields |= {name: (one,) for name in table.columns if (one := field_of(report, name))}
    ordered = {name: own for name, own in fields.items() if any(map(display.has_order, own))}
    if table.empty or not ordered:
        return report
    # Rows stay grouped by each column of labels that comes before the last ordered one.
    shown = [name for name in report.headline if name in table]
    last = max((at for at, name in enumerate(shown) if name in ordered), default=-1)
    keys = []
    for name in (one for one in shown[: last + 1] if table[one].dtype.kind not in "iufb"):
        values = list(dict.fromkeys(table[name].dropna()))
        if own := ordered.get(name):
            parts = {value: slice_values(",".join(own), value) for value in values}
            values.sort(key=lambda one: [display.place(*pair) for pair in parts[one].items()])
        keys.append(table[name].map({value: at for at, value in enumerate(values)}).to_numpy(float))
    rows = sorted(range(len(table)), key=lambda row: [key[row] for key in keys])
    return replace(report, table=report.table.iloc[rows])


@dataclass(frozen=True)
class RenderedItem:
    data: StudyData
    item: Item
    report: Report

    @cached_property
    def shown(self) -> Report:
        """The report in the study's order, with the item's columns and decimals."""
        report = replace(arranged(self.report), decimals=self.item.decimals)
        offered = columns_of(report) if self.item.columns else {}
        if not (chosen := [name for name in self.item.columns or () if name in offered]):
            return report
        if not report.across:
            return replace(report, headline=tuple(chosen))
        headline = tuple(one for one in report.headline if one != _WHOLE or _WHOLE_KEY in chosen)
        table = report.table[report.table[report.across].isin(chosen)]
        return replace(report, headline=headline, table=table) if len(table) else report

    @cached_property
    def printed(self) -> Report:
        """What is shown, where a model with no display name loses its provider's prefix."""
        data = self.data
        judges = list(dict.fromkeys(version.judge for version in data.version_ids))
        display = data.display.shortened(MODEL, data.models).shortened(JUDGE, judges)
        phrases = dict(self.report.phrases)
        for model in sorted(data.models, key=len, reverse=True) if phrases else ():
            if not data.display.name(MODEL, model):
                phrases = {k: v.replace(model, display.model(model)) for k, v in phrases.items()}
        return replace(self.shown, display=display, phrases=phrases)

    @property
    def heading(self) -> str:
        """The title in our own words, with no filter. Of the user's it has only names."""
        return title_of(self.report, self.item.chart)

    @property
    def filters(self) -> Filters:
        return query_of(self.item.options).filters

    @property
    def _has_own_title(self) -> bool:
        return self.item.title not in (None, self.heading)

    @property
    def title(self) -> str:
        """The title with its filters, but for those whose values it shows or names anyway."""
        report = self.report
        in_sight = {*fields_of(report.by), *(field_of(report, str(name)) for name in report.table)}
        title, display = (self.item.title or self.heading).rstrip("."), report.display
        unsaid = {
            name: own
            for name, own in self.filters.active().items()
            if name not in in_sight
            if not (self._has_own_title and all(_says(title, name, one, display) for one in own))
        }
        filters = "; ".join(filters_in_words(Filters.of(unsaid), display))
        return f"{title} ({filters})" if filters else title

    def _notes(self, figure: go.Figure | None) -> str:
        key = self.chart.key if self.item.chart else REPORTS[self.report.name].key
        report = self.printed
        return caption_notes(report, worded(key, report) if len(report.table) else "", figure)

    @property
    def notes(self) -> str:
        """All of the caption but its title."""
        return self._notes(self.figure if self.item.chart else None)

    def caption_of(self, printed: go.Figure | None) -> str:
        """Write the caption, in at most three sentences. In print a chart may show less."""
        end = "" if self.title.endswith(("?", "!")) else "."
        return f"{self.title}{end} {self._notes(printed)}".rstrip()

    @property
    def caption(self) -> str:
        return self.caption_of(self.figure if self.item.chart else None)

    @property
    def slice_colours(self) -> dict[str, str]:
        """The colours that the user chose for its slices, by their labels."""
        report = self.printed
        if not report.by or "slice" not in report.table:
            return {}
        return {
            slice_label(report, name): colour
            for name in report.table["slice"].unique()
            for pair in slice_values(report.by, name).items()
            if (colour := report.display.colour(*pair))
        }

    @property
    def _filter_values(self) -> list[str]:
        return [value for values in self.filters.active().values() for value in values]

    @property
    def export_name(self) -> str:
        """Name its files for what it shows, so that a paper's links outlive a change of order."""
        usual = [
            self.item.chart or self.report.name,
            *name_parts(self.report),
            *self._filter_values,
        ]
        names = (
            regex.sub("[^a-z0-9]+", "-", text.lower())[:60].strip("-")
            for text in (self.item.name or "", "-".join(usual))
        )
        return next(filter(None, names))

    @property
    def file_stem(self) -> str:
        """Say what it shows, for the name of a download."""
        report, options = self.report, self.item.options
        kind = dict.fromkeys([report.name, self.item.chart or report.name])
        choices = [options.get(name) for name in ("metric", "score")]
        words = "-".join(filter(None, [*kind, *name_parts(report), *choices, *self._filter_values]))
        return regex.sub(r"[^\p{L}\p{M}\p{N}]+", "-", words.lower())[:80].strip("-")

    @property
    def has_changed(self) -> bool:
        """Whether its numbers differ from those pinned. Another version of vbench is no change."""
        then, now = self.item.signature, str(self.report.signature)
        return then is not None and then.rpartition("|")[0] != now.rpartition("|")[0]

    @property
    def chart(self) -> Chart:
        assert self.item.chart
        return REPORTS[self.report.name].charts[self.item.chart]

    @cached_property
    def figure(self) -> go.Figure:
        return with_swatches(self.drawn(on_paper=False), self.slice_colours)

    @property
    def titled_figure(self) -> go.Figure:
        """The chart for showing outside a page, under its title and with its caption as `meta`."""
        title = f"Simulated data. {self.title}" if self.report.simulated else self.title
        meta = {"caption": self.caption, "signature": str(self.report.signature)}
        return with_title(self.figure, title).update_layout(meta=meta)

    def drawn(self, *, on_paper: bool, rows: "pd.Series[bool] | None" = None) -> go.Figure:
        """Draw the chart, of all the `printed` report's rows or of some."""
        data, report = self.data, self.printed
        report = report if rows is None else replace(report, table=report.table[rows])
        models = Palette(data.models, report.display)
        judges = Palette([str(version) for version in data.version_ids], report.display, JUDGE)
        scale = data.study.settings.criterion(report.criterion or OVERALL).scale
        context = ChartContext(models, judges, scale, self.item.detail, on_paper)
        return self.chart.draw(report, context)


def as_item(report: Report, chart: str | None, **detail: Any) -> Item:
    return Item(
        report=report.name,
        options=options_of(report),
        chart=chart,
        detail=detail,
        title=title_of(report, chart),
        signature=str(report.signature),
    )


def pin_report(data: StudyData, report: Report, *, as_chart: bool) -> str:
    """Add the report to the study's write-up, and return its title."""
    spec = REPORTS[report.name]
    chart = spec.chart_for(report) if as_chart else None
    if as_chart and not (chart and spec.charts[chart].can_draw(report)):
        raise VbenchError(f"This {report.name} report has no chart", "Pin its table.")
    rendered = render(data, as_item(report, chart), report)
    pins.pin(data.store, data.study.id, rendered.item)
    return rendered.title


def render_chart(data: StudyData, report: Report, chart: str | None = None) -> RenderedItem:
    """Draw the chart of that name, or else the first that suits how the report is split."""
    charts = REPORTS[report.name].charts
    if not charts:
        drawn = [name for name, spec in REPORTS.items() if spec.charts]
        raise VbenchError(f"The {report.name} report has no chart", f"Use: {listing(drawn, 30)}.")
    if chart not in (None, *charts):
        cause = f"The {report.name} report has no chart {quoted(chart)}"
        raise VbenchError(cause, f"Use one of: {listing(charts)}.")
    chart = chart or REPORTS[report.name].chart_for(report) or next(iter(charts))
    if not charts[chart].fits(report):
        cause = f"The chart {quoted(chart)} is {'not ' if report.by else ''}of a split report"
        raise VbenchError(cause, "Leave out `by`." if report.by else "Name a field with `by`.")
    return render(data, as_item(report, chart), report)


def render(data: StudyData, item: Item, report: Report | None = None) -> RenderedItem:
    """Check that an item can go in a write-up, and run its report unless that is given."""
    spec = spec_named(item.report)
    if spec.raw_rows:
        raise VbenchError(
            f"The {item.report} report lists raw rows, which do not go in a write-up",
            "The export's bundle holds them.",
        )
    charts = dict.fromkeys(name for one in REPORTS.values() for name in one.charts)
    if item.chart is not None and item.chart not in charts:
        fix = f"Use one of: {listing(charts)}."
        raise VbenchError(f"There is no chart {quoted(item.chart)}", fix)
    report = spec.part(report or run_report(data, spec.name, query_of(item.options)), item.detail)
    chart = spec.charts.get(item.chart or "")
    if report.table.empty or (item.chart and not (chart and chart.can_draw(report))):
        raise VbenchError(
            f"The {item.report} report has nothing to show with these options",
            "Widen its filters, or leave it out.",
        )
    return RenderedItem(data, item, report)
