"""A report as one chart or table with its caption, for a page, a pin or an export."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import plotly.graph_objects as go

from vbench.analysis.data import StudyData
from vbench.charts.style import Palette, with_short_names, with_title
from vbench.domain.display import JUDGE, MODEL
from vbench.domain.errors import VbenchError, listing, quoted
from vbench.domain.report import Report
from vbench.domain.schema import OVERALL
from vbench.domain.slices import fields_of, slice_values
from vbench.domain.study import Filters
from vbench.domain.writeup import Item
from vbench.reports.options import query_of
from vbench.reports.registry import REPORTS, options_of, run_report, spec_named
from vbench.reports.spec import Chart, ChartContext, worded
from vbench.store import pins
from vbench.text.labels import (
    SOURCE_WORDS,
    field_label,
    field_of,
    filters_in_words,
    in_words,
    name_parts,
)


def _field_in_title(report: Report, name: str) -> str:
    label = field_label(name)
    if name == "bucket" and report.guessed:
        is_all = all(report.guessed.get(value) == 1 for value in report.table["slice"])
        label += " (guessed)" if is_all else " (partly guessed)"
    return label if label.startswith("English") else label.lower()


def _title(report: Report, chart: str | None) -> str:
    """The title of one of the report's charts or, with none, of its table."""
    spec = REPORTS[report.name]
    words = (spec.charts[chart].title if chart else None) or spec.title
    field = " × ".join(_field_in_title(report, name) for name in fields_of(report.by or "slice"))
    text = worded(words, report).format(field=field, by=f", by {field}" if report.by else "")
    if report.guessed and not report.by:
        text += ", with guessed buckets"
    if report.named_criterion:
        text = f"{in_words(report.named_criterion)}: {text[0].lower()}{text[1:]}"
    if "score_source" not in report.table or report.table.empty:
        return text
    whose = SOURCE_WORDS[report.table["score_source"].iloc[0]]
    return f"{text}, {whose.replace('scored', 'decided') if 'n_battles' in report.table else whose}"


def _judges(report: Report) -> str:
    """Name the judges that the method has not named."""
    spellings = ("{0.judge}@{0.prompt}", "{0.judge} with prompt {0.prompt}")
    named = [
        spellings[1].format(version)
        for version in report.judges
        if not any(spelling.format(version) in report.method for spelling in spellings)
    ]
    return f"{'Judges' if len(named) > 1 else 'Judge'}: {'; '.join(named)}." if named else ""


def caption_notes(report: Report, *, for_chart: bool = False) -> str:
    """All of a caption but its title: how much data, which interval, and whose scores."""
    spec, footnotes = REPORTS[report.name], report.footnotes(for_chart=for_chart)
    sentences = [
        footnotes.pop(0) if report.simulated else "",
        spec.finding(report) if spec.needs_finding else "",
        "" if report.table.empty else spec.size(report),
        _judges(report),
    ]
    return " ".join(filter(None, (*sentences, *footnotes, *report.all_warnings)))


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

    @property
    def heading(self) -> str:
        """The title in our own words, with no filter. Of the user's it has only names."""
        return _title(self.report, self.item.chart)

    @property
    def filters(self) -> Filters:
        return query_of(self.item.options).filters

    @property
    def title(self) -> str:
        filters = filters_in_words(self.filters, self.report.display)
        return ". ".join([(self.item.title or self.heading).rstrip("."), *filters])

    @property
    def notes(self) -> str:
        notes = caption_notes(self.report, for_chart=self.item.chart is not None)
        key = self.chart.key if self.item.chart else REPORTS[self.report.name].key
        return f"{notes} {worded(key, self.report)}".rstrip()

    @property
    def file_stem(self) -> str:
        """Say what it shows, for the name of its file."""
        report = self.report
        filters = [value for values in self.filters.active().values() for value in values]
        kind = dict.fromkeys([report.name, self.item.chart or report.name])
        words = "-".join([*kind, *name_parts(report), *filters])
        return re.sub(r"[^a-z0-9]+", "-", words.lower())[:60].strip("-")

    @property
    def caption(self) -> str:
        return f"{self.title}. {self.notes}"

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
        return self.drawn(on_paper=False)

    @property
    def titled_figure(self) -> go.Figure:
        """The chart for showing outside a page, under its title and with its caption as `meta`."""
        title = f"Simulated data. {self.title}" if self.report.simulated else self.title
        meta = {"caption": self.caption, "signature": str(self.report.signature)}
        return with_title(self.figure, title).update_layout(meta=meta)

    def drawn(self, *, on_paper: bool) -> go.Figure:
        data = self.data
        models = Palette(data.models, data.display)
        judges = Palette([str(version) for version in data.version_ids], data.display, JUDGE)
        scale = data.study.settings.criterion(self.report.criterion or OVERALL).scale
        context = ChartContext(models, judges, scale, self.item.detail, on_paper)
        unnamed = [model for model in data.models if not data.display.name(MODEL, model)]
        return with_short_names(self.chart.draw(arranged(self.report), context), unnamed)


def as_item(report: Report, chart: str | None, **detail: Any) -> Item:
    return Item(
        report=report.name,
        options=options_of(report),
        chart=chart,
        detail=detail,
        title=_title(report, chart),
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
