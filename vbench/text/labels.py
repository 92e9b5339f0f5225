"""Words and rounded numbers for people. Pages, charts and printed tables all use these."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from vbench.domain.display import JUDGE, MODEL, REAL_NAMES, Display
from vbench.domain.report import Column, Report
from vbench.domain.schema import Scale
from vbench.domain.slices import fields_of, slice_values
from vbench.domain.study import Filters
from vbench.domain.vocabulary import ALL, BUILT_IN_FIELDS, POOLED, UNKNOWN, as_number
from vbench.text.languages import language_name

# Columns that several reports have. A report's spec declares those that it alone has.
_COLUMNS = {
    "bucket": "Task bucket",
    "band": "Code-mix band",
    "prompt_id": "Prompt ID",
    "age_band": "Age",
    "fluency": "English fluency",
    "judge_prompt": "Instructions",
    "n": "Prompts",
    "n_prompts": "Prompts",
    "n_pairs": "Pairs",
    "n_rated": "Rated prompts",
    "human_score": "People's score",
    "cost_usd": "Cost",
    "cost_per_1k": "Cost per 1,000 prompts",
    "latency_ms": "Latency",
    "latency_p50": "Latency p50",
    "latency_p95": "Latency p95",
    "kappa_quadratic": "Quadratic κ",
    "difference": "A − B",
    "p_adjusted": "Adjusted p",
    "spend_usd": "Spend",
    "n_generations": "Generations",
    "question_form": "Form",
    "split": "Held out",
    "n_ratings": "Ratings",
    "n_battles": "Battles",
}
_VALUES = {
    ("bucket", "qa"): "QA",
    ("band", "native"): "Native script",
    ("band", "heavy"): "Heavy code-mix",
    ("removed", "pan"): "PAN",
    ("removed", "cnic"): "CNIC",
    ("removed", "upi"): "UPI ID",
    ("removed", "iban"): "IBAN",
    ("removed", "voter_id"): "Voter ID",
    ("removed", "email"): "E-mail",
    ("removed", "id_number"): "Other ID",
    ("removed", "vehicle"): "Number plate",
    ("bucket", "lakh_crore"): "Lakh and crore",
    ("question_form", "native"): "Native script",
    ("check", "self_preference"): "Self-preference",
    ("fault", "other_script"): "In another script",
    ("fault", "other_answer"): "Another prompt's answer",
    ("fault", "control"): "Not spoilt (a control)",
    ("failure_mode", "none"): "No mode named",
}
_SHARES = {"accuracy", "share", "saving", "always", "sometimes", "never", "drop", "caught"}
_MONEY = {"cost_usd", "cost_per_1k", "cost_per_correct", "spend_usd", "failed_usd", "monthly_bill"}
_SIGNED = {"difference", "gain"}
# The columns that hold models or judges in several reports.
_NAMED = dict.fromkeys(
    ("model", "model_a", "model_b", "opponent", "leader", "baseline"), MODEL
) | dict.fromkeys(("judge", "judge_a", "judge_b"), JUDGE)
_LABELLED = {
    "state", "language", "bucket", "band", "failure_mode", "check", "question_form", "criterion",
    "kind", "measure", "fault", "part",
}  # fmt: skip
_MAIN_ESTIMATES = {"score", "kappa_quadratic", "difference", "alpha", "effect", "quality_drop"}
SOURCE_WORDS = {
    "judge": "scored by the judge",
    "human": "scored by people",
    "corrected": "corrected by people",
    "check": "from fixed-answer checks",
}
_PHRASES = {
    "bucket": "{} prompts",
    "band": "{} prompts",
    "language": "{} prompts",
    "state": "prompts from {}",
    "model": "{}'s answers",
}
_YES_OR_NO = ("yes", "no", "true", "false")
MISSING = "–"
POOLED_MARK = "†"
_CORRECTED = ("corrected", "score", "accuracy", "share")


def in_words(name: str) -> str:
    """Write the name of a criterion, a failure mode or a field of the user's for people."""
    return name.replace("_", " ").capitalize()


def column_label(column: str) -> str:
    return field_label(column) if "," in column else _COLUMNS.get(column, in_words(column))


def field_label(by: str) -> str:
    """Name a slice field, or two. One of the user's is never taken for a report's column."""
    return " × ".join(
        column_label(name) if name in BUILT_IN_FIELDS else in_words(name) for name in fields_of(by)
    )


def value_label(field: str | None, value: str, display: Display = REAL_NAMES) -> str:
    """Write a value for people: as its display name, or else `hi` as Hindi and `qa` as QA."""
    if field is None and value == ALL:
        return "All"
    if len(fields_of(field)) > 1:
        return marked_slice(field, value, {}, display)
    if field and (name := display.name(field, value)):
        return name
    if value == UNKNOWN:
        return value
    if field == "prompt_length":
        return f"{value} characters"
    if field == "english_share":
        return f"{value} English"
    if field in ("criterion", "kind", "measure", "part"):
        return in_words(value)
    if field in ("language", "primary_language"):
        return language_name(value)
    if field in (
        "bucket",
        "band",
        "failure_mode",
        "removed",
        "split",
        "check",
        "question_form",
        "fault",
    ):
        return _VALUES.get((field, value), in_words(value))
    return value


def field_value_label(field: str, value: str, display: Display = REAL_NAMES) -> str:
    """Write a slice field's value. In a field of the user's, it stays as they wrote it."""
    usual = value_label(field, value) if field in BUILT_IN_FIELDS else value
    return display.name(field, value) or usual


def guess_mark(share: float | None) -> str:
    """Give what follows a bucket's name, where we guessed it for this share of the prompts."""
    if not share:
        return ""
    return " (guessed)" if share == 1 else f" ({min(max(share, 0.01), 0.99):.0%} guessed)"


def slice_labels(
    by: str | None, value: str, guessed: Mapping[str, float], display: Display = REAL_NAMES
) -> dict[str, str]:
    """Write each field's value in a slice."""
    mark = guess_mark(guessed.get(value))
    return {
        name: field_value_label(name, own, display) + (mark if name == "bucket" else "")
        for name, own in slice_values(by, value).items()
    }


def marked_slice(
    by: str | None, value: str, guessed: Mapping[str, float], display: Display = REAL_NAMES
) -> str:
    """Name a slice where no heading names its fields. A bare number or yes says whose it is."""

    def whole(name: str, label: str) -> str:
        is_bare = as_number(label) is not None or label.casefold() in _YES_OR_NO
        return f"{in_words(name)} {label}" if is_bare and name not in BUILT_IN_FIELDS else label

    labels = (whole(*pair) for pair in slice_labels(by, value, guessed, display).items())
    return " × ".join(labels) or value_label(None, value)


def slice_phrase(
    by: str, value: str, guessed: Mapping[str, float], display: Display = REAL_NAMES
) -> str:
    """Name a slice in a sentence, among those of other fields."""
    label = marked_slice(by, value, guessed, display)
    if by in _PHRASES:
        return _PHRASES[by].format(label)
    says_field = "," in by or label.startswith(field_label(by))
    return label if says_field else f"{label} ({field_label(by)})"


def slice_label(report: Report, value: str) -> str:
    return marked_slice(report.by, value, report.guessed, report.display)


def name_parts(report: Report) -> list[str]:
    """Give what the name of a report's file says after its kind: its criterion and its split."""
    criterion = [report.named_criterion] if report.named_criterion else []
    return [*criterion, "by", *fields_of(report.by)] if report.by else criterion


def filters_in_words(filters: Filters, display: Display = REAL_NAMES) -> list[str]:
    return [
        f"{field_label(field)}: {', '.join(field_value_label(field, v, display) for v in values)}"
        for field, values in filters.active().items()
    ]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def with_and(names: Sequence[str]) -> str:
    """List names for a sentence."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def span(counts: "pd.Series[int]") -> str:
    least, most = int(counts.min()), int(counts.max())
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def out_of(score: float, scale: Scale) -> str:
    """Write a score with its scale, for a sentence."""
    if scale.low in (0, 1):
        return f"{score:z.2f} out of {scale.high}"
    return f"{score:z.2f} on a scale of {scale.low} to {scale.high}"


def money(dollars: float) -> str:
    """At least cents, and three significant digits for small amounts."""
    if dollars == 0 or dollars >= 1:
        return f"${dollars:,.2f}"
    whole, _, decimals = f"{dollars:.{2 - math.floor(math.log10(dollars))}f}".partition(".")
    return f"${whole}.{decimals.rstrip('0').ljust(2, '0')}"


def number(column: str, value: Any, form: str | None = None, decimals: int | None = None) -> str:
    """Round one value of a report's column for reading, as `form` or the column's name says.

    `decimals` overrides that for measures, and leaves counts, money and p-values alone.
    """
    if pd.isna(value):
        if column.startswith("kappa") or column == "difference":
            return "undefined"
        return UNKNOWN if column in _MONEY - {"cost_per_correct"} else MISSING
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    if form := form or ("z.1%" if column in _SHARES else None):
        return format(value, _with_decimals(form, decimals))
    if column in _MONEY:
        return money(value)
    if column.startswith("latency"):
        return f"{value:,.0f} ms"
    if column == "inclusion_probability":
        return f"{value:.3g}"
    if column == "p_adjusted":
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    if column in _SIGNED:
        return format(value, _with_decimals("+z.2f", decimals))
    if pd.api.types.is_integer(value) or column.endswith("tokens"):
        return f"{value:,.0f}"
    return format(value, _with_decimals("z.2f", decimals))


def _with_decimals(form: str, decimals: int | None) -> str:
    if decimals is None:
        return form
    return re.sub(r"\.[1-9](?=f)|\.\d(?=%)", f".{decimals}", form)


def interval_columns(row: Any, column: str) -> tuple[str, str]:
    """The columns for an estimate's 95% interval. `low` and `high` belong to a row's main one."""
    is_only_kappa = column == "kappa" and "kappa_quadratic" not in row
    is_main = (column in _MAIN_ESTIMATES or is_only_kappa) and f"{column}_low" not in row
    return ("low", "high") if is_main else (f"{column}_low", f"{column}_high")


def estimate(row: Any, column: str, form: str | None = None, decimals: int | None = None) -> str:
    """Write a value, followed by its interval if the row has one: `0.30 [0.26, 0.33]`."""
    text = number(column, row[column], form, decimals)
    if isinstance(row[column], str):
        return text
    is_cost = column.startswith("cost_") or column in ("monthly_bill", "spend_usd", "failed_usd")
    if is_cost and row.get("cost_estimated") and pd.notna(row[column]):
        return f"≈ {text}"
    low, high = interval_columns(row, column)
    if low not in row or pd.isna(row[low]):
        return text
    if column in ("position", "rank"):
        return f"{row[column]:.0f}" + (
            "" if row[low] == row[high] else f" ({row[low]:.0f}–{row[high]:.0f})"
        )
    text += pooled_mark(row, column)
    return f"{text} [{', '.join(number(column, row[end], form, decimals) for end in (low, high))}]"


def pooled_mark(row: Any, column: str) -> str:
    """Give the mark that follows a value which is pooled, or nothing."""
    is_corrected = (
        column == "corrected" or row.get("score_source") == "corrected" or "baseline" in row
    )
    method = row.get("corrected_method") if is_corrected and column in _CORRECTED else None
    return POOLED_MARK if isinstance(method, str) and method == POOLED else ""


def heading(report: Report, column: str) -> str:
    own = report.phrases.get(column) or report.columns.get(column, Column()).heading
    return own or column_label(column)


def field_of(report: Report, column: str) -> str | None:
    """Name the field whose values a column holds, if the study can give them display names."""
    usual = column if column in BUILT_IN_FIELDS else _NAMED.get(column)
    return report.columns.get(column, Column()).field or usual


def readable(report: Report) -> pd.DataFrame:
    """A report's headline columns as text, under headings in words."""
    if report.cells:
        return report.cells(report)
    rows, display = report.records, report.display
    columns: dict[str, list[str]] = {}
    for column in report.headline:
        if column == "slice":
            labels = [slice_labels(report.by, row[column], report.guessed, display) for row in rows]
            taken = {heading(report, other) for other in report.headline if other != column}
            for name in fields_of(report.by):
                label = field_label(name)
                label = f"{label} (slice)" if label in (*taken, *columns) else label
                columns[label] = [own[name] for own in labels]
        elif column == "bucket" and report.guessed and not report.by:
            columns[heading(report, column)] = [
                value_label(column, row[column], display)
                + guess_mark(report.guessed.get(row[column]))
                for row in rows
            ]
        elif column in _LABELLED:
            columns[heading(report, column)] = [
                UNKNOWN if pd.isna(row[column]) else value_label(column, row[column], display)
                for row in rows
            ]
        else:
            form = report.columns.get(column, Column()).format
            label = heading(report, column)
            label = f"{label} ({column})" if label in columns else label
            texts = [estimate(row, column, form, report.decimals) for row in rows]
            field = field_of(report, column)
            columns[label] = [
                (field and display.name(field, text)) or report.phrases.get(text, text)
                for text in texts
            ]
    return pd.DataFrame(columns, dtype=object)
