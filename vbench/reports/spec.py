"""What a report declares, so that pages, commands, pins and exports can all work from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import pandas as pd
import plotly.graph_objects as go

from vbench.analysis.data.sufficiency import LEAST_PROMPTS
from vbench.analysis.name_lookup import resolve_split
from vbench.analysis.view import View
from vbench.charts.style import Palette
from vbench.domain.display import MODEL
from vbench.domain.errors import VbenchError
from vbench.domain.report import Column, Report, Row
from vbench.domain.schema import Scale
from vbench.domain.slices import fields_of
from vbench.reports.options import Option
from vbench.text.labels import span

PAIRS = "pairs of a verdict and a rating"
_SIZES = {
    "n_pairs": PAIRS,
    "n": "prompts",
    "n_prompts": "prompts",
    "generations": "generations",
    "calls": "calls",
}
Sentence = str | Callable[[Report], str]
_Options = ParamSpec("_Options")
_Report = TypeVar("_Report", bound=Report)


def worded(sentence: Sentence, report: Report) -> str:
    return sentence if isinstance(sentence, str) else sentence(report)


@dataclass(frozen=True, slots=True)
class ChartContext:
    """What a chart needs beside its report."""

    models: Palette
    judges: Palette
    scale: Scale
    detail: Mapping[str, Any]  # which part to draw, and in which order
    on_paper: bool

    def model_order(self, report: Report) -> list[str]:
        """The models in the study's order, then as asked for, and then most accurate first."""
        means = report.table.groupby("model", sort=False)["accuracy"].mean()
        present = list(means.sort_values(ascending=False, kind="stable").index)
        asked = [model for model in self.detail.get("models", ()) if model in present]
        return report.display.ordered(MODEL, dict.fromkeys(asked + present))


@dataclass(frozen=True, slots=True)
class Chart:
    """One way to draw a report. Its title is the report's, unless it has its own."""

    draw: Callable[[Report, ChartContext], go.Figure]
    needs: str  # a column; when it is empty there is nothing to draw
    title: Sentence | None = None
    sliced: bool | None = None  # whether the report must, or must not, be split
    narrow: bool = False  # it fits a phone even when it is split
    wide: bool | Callable[[Report], bool] = False  # it does not fit one even when it is not
    key: Sentence = ""  # what its marks mean, in one sentence for a caption

    def fits(self, report: Report) -> bool:
        return self.sliced in (None, report.by is not None)

    def is_wide(self, report: Report) -> bool:
        """Whether it must scroll sideways on a phone."""
        always = self.wide(report) if callable(self.wide) else self.wide
        return always or bool(report.by and not self.narrow)

    def can_draw(self, report: Report) -> bool:
        return self.fits(report) and bool(report.table[self.needs].notna().any())


def table_of(
    rows: Sequence[Any], columns: Sequence[str], floats: Sequence[str], **types: Any
) -> pd.DataFrame:
    """Make a table whose columns keep their types when it has no rows, or only missing values."""
    types = dict.fromkeys(floats, float) | types
    if not len(rows):  # `astype` takes longer than the rest of an empty report
        return pd.DataFrame({name: pd.Series(dtype=types.get(name, object)) for name in columns})
    return pd.DataFrame(rows, columns=list(columns)).astype(types)


def well_measured(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Keep the rows that have this value, but for any from a prompt or two beside better ones."""
    known = table[table[column].notna()]
    enough = known["n"] >= LEAST_PROMPTS
    return known[enough] if enough.any() else known


def shown_rows(report: Report, column: str) -> list[Row]:
    """Give the records that are `well_measured`, for a chart."""
    known = [row for row in report.records if pd.notna(row[column])]
    return [row for row in known if row["n"] >= LEAST_PROMPTS] or known


def usual_size(report: Report, rated_for: tuple[str, ...] = ("corrected",)) -> str:
    """The n of a caption, from the first of the usual columns of counts that the table has."""
    table = report.table
    column = next((name for name in _SIZES if name in table), None)
    if column is None:
        return ""
    size = f"n = {span(table[column])} {_SIZES[column]}"
    if column == "n_pairs" and "n_prompts" in table:
        size += f" on {span(table['n_prompts'])} prompts"
    if len(table) > 1:
        size += " each"
    if "n_rated" in table and report.asked["score"] in rated_for:
        size += f", {span(table['n_rated'])} of them rated"
    return f"{size}."


@dataclass(frozen=True, kw_only=True)
class ReportSpec(Generic[_Options, _Report]):
    """A report's table, finding, charts and options. See docs/extending.md."""

    name: str
    # In a title, {field} is what the report is split by, and {by} is ", by" that or nothing.
    title: Sentence
    table: Callable[Concatenate[View, _Options], _Report]
    options: tuple[Option, ...] = ()
    columns: Mapping[str, Column] = field(default_factory=dict)  # those that it alone has
    finding: Callable[[Report], str] = lambda _: ""
    charts: Mapping[str, Chart] = field(default_factory=dict)
    needs: str = "generations"  # for "There are no … in this study"
    size: Callable[[Report], str] = usual_size
    key: Sentence = ""  # what its table's columns mean, in one sentence for a caption
    procedure: Callable[[View], str] = lambda _: ""  # for methods.md; too long for a caption
    part: Callable[[Report, Mapping[str, Any]], Report] = lambda report, _: report  # for a pin
    one_judge: bool = True  # --judge and --prompt must name a single version
    one_criterion: bool = True  # False if no choice of criterion changes it
    raw_rows: bool = False  # such rows leave only in the bundle, which scrubs them
    in_summary: bool = False  # a write-up opens with its finding
    needs_finding: bool = False  # the table misleads alone, so its finding always goes with it
    opens_with_finding: bool = False  # the command gives its finding before the table

    @property
    def fields(self) -> list[str]:
        """The fields of a query that have an effect on this report."""
        own = (name for one in self.options for name in (one.name, *one.reads))
        criterion = ["criterion"] if self.one_criterion else []
        return ["filters", *criterion, "judge", "prompt", "seed", "threshold", *own]

    def run(self, view: View, *args: _Options.args, **kwargs: _Options.kwargs) -> _Report:
        view = view if self.one_criterion else view.overall()
        call = signature(self.table).bind(view, *args, **kwargs)
        if (by := call.arguments.get("by")) is not None:
            by = call.arguments["by"] = resolve_split(view.data, by)
            if view.data.theme_field in fields_of(by):
                raise VbenchError(
                    "A report cannot be split by theme, since only failures are sorted into "
                    "themes, and so every theme would score badly by definition",
                    "For each theme's share of a model's generations, use `vbench report themes`.",
                )
        report = self.table(view.split(by), *call.args[1:], **call.kwargs)
        return replace(
            report,
            signature=replace(report.signature, metric=self.name),
            columns={**self.columns, **report.columns},
            criterion=report.criterion if self.one_criterion else None,
        )

    def chart_for(self, report: Report) -> str | None:
        """The name of the first chart that suits how the report is split."""
        return next((name for name, chart in self.charts.items() if chart.fits(report)), None)
