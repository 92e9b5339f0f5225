"""A report as text: JSON and CSV for scripts; Markdown and LaTeX for write-ups."""

import json
import re

import numpy as np
import pandas as pd

from vbench.domain.report import BEST, NEAR_BEST, TOO_FEW, Report, with_mark
from vbench.formats.table.formula_escaping import guarded_csv
from vbench.formats.writers import latex
from vbench.text.labels import readable

PLAIN_MARKS = "** is the best in its column, * cannot be told from the best, and ? has few prompts."
_MARKDOWN_MARKS = {BEST: "**{}**", NEAR_BEST: "<u>{}</u>", TOO_FEW: "*{}*"}


def as_json(report: Report) -> str:
    """Write the rows unrounded. pandas' own writer would cut numbers to 10 or 15 digits."""
    table = report.rows()
    names, cells = table.columns.tolist(), table.to_numpy(object, copy=True)
    cells[pd.isna(cells)] = None
    rows = [dict(zip(names, row, strict=True)) for row in cells.tolist()]
    text = json.dumps(rows, ensure_ascii=False, indent=1, allow_nan=False, default=np.generic.item)
    return text + "\n"


def as_csv(report: Report) -> str:
    return guarded_csv(report.rows())


def markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_<>|$&~]|\](?=[(\[])", r"\\\g<0>", text)
    return re.sub(r"\r\n|\r|\n", "<br>", escaped)


def _markdown_cell(text: str) -> str:
    return with_mark(text, markdown(text), _MARKDOWN_MARKS)


def markdown_table(cells: pd.DataFrame) -> str:
    header, *body = (map(_markdown_cell, line) for line in (cells.columns, *cells.to_numpy()))
    rule = ["---"] * len(cells.columns)
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *body))


def as_markdown(report: Report, caption: str) -> str:
    parts = markdown_table(readable(report)), markdown(caption), markdown(str(report.signature))
    return "\n\n".join(parts) + "\n"


def printed(report: Report, format: str, caption: str) -> str:
    if format in ("json", "csv"):
        return as_json(report) if format == "json" else as_csv(report)
    if format == "md":
        return as_markdown(report, caption)
    return latex.table(readable(report), caption, str(report.signature))


def in_plain_text(cell: str) -> str:
    return with_mark(cell, cell, {BEST: "{} **", NEAR_BEST: "{} *", TOO_FEW: "{} ?"})
