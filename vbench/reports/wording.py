"""Phrases that several reports' findings and captions share."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from vbench.domain.report import Report, Row
from vbench.domain.study import JudgeVersion
from vbench.text.labels import interval_columns, number

KAPPA_MEANS = "1 is perfect agreement and 0 is chance"
POSITIONS_KEY = "a range of places shows where a model may truly stand"
CORRECTED_MEANS = (
    "A corrected score estimates what people would give, from their ratings of a sample."
)


def version_in(row: Row) -> JudgeVersion:
    return JudgeVersion(row["judge"], row["judge_prompt"])


def judge_of(report: Report, row: Row) -> str:
    """Give the display name of a row's judge version."""
    return report.display.version(version_in(row))


def with_versions_named(report: Report, versions: Iterable[JudgeVersion]) -> Report:
    """Show display names for these versions, in a table whose cells hold JUDGE@VERSION."""
    names = {str(one): report.display.version(one) for one in versions}
    return replace(report, phrases={**report.phrases, **names})


def models_named(report: Report, models: Iterable[str]) -> list[str]:
    return [report.display.model(model) for model in models]


def with_interval(row: Row, column: str, form: str | None = None, aside: str = "") -> str:
    """Write a value for a sentence whose point is how sure it is. `aside` joins the brackets."""
    low, high = (row[end] for end in interval_columns(row, column))
    ends = f"95% interval {number(column, low, form)} to {number(column, high, form)}"
    asides = "; ".join(filter(None, ("" if pd.isna(low) else ends, aside)))
    return number(column, row[column], form) + (f" ({asides})" if asides else "")


def on_its_scale(report: Report) -> str:
    return f"on a scale of {report.scale.low} to {report.scale.high}"


def passing(report: Report) -> str:
    """Say which answers count towards accuracy, to follow "answers that" or "does not"."""
    if report.asked["score"] == "check":
        return "give the fixed answer"
    has_checks = "check" in report.signature.score.split(",")
    unless = " (or give the fixed answer, where there is one)" if has_checks else ""
    return f"score {report.pass_mark:g} or more out of {report.scale.high}{unless}"


def measure_in_words(report: Report, measure: str) -> str:
    """Say what `score` or `accuracy` is, to follow "a model's"."""
    if measure == "accuracy" or report.asked["score"] == "check":
        return f"share of answers that {passing(report)}"
    return f"mean score {on_its_scale(report)}"
