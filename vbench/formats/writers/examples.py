"""A table of example cases for a paper, as LaTeX, Markdown or CSV."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import pandas as pd
import regex

from vbench.domain.display import REAL_NAMES, Display
from vbench.formats.table.formula_escaping import guarded_csv
from vbench.formats.writers import latex
from vbench.formats.writers.latex_prose import paragraph
from vbench.formats.writers.report_text import markdown, markdown_table
from vbench.text.labels import value_label

ENDINGS = {"latex": "tex", "md": "md", "csv": "csv"}  # by format
_LONGEST_TEXT, _MOST_LINES = 450, 8  # of a cell, in characters and in the text's own lines
_CUT = "[…]"
_LETTERS_A_LINE, _LINES_A_PAGE = 100, 46  # across the whole table, and down it
_WIDTHS = {"Prompt": 3.0, "Output": 4.0, "Model": 1.9, "Note": 2.1}


@dataclass(frozen=True, slots=True)
class Examples:
    rows: pd.DataFrame  # scrubbed and whole
    caption: str
    label: str  # in ASCII, for the names of its files and for \ref
    display: Display = REAL_NAMES

    def written(self, format: str) -> str:
        if format == "csv":
            return guarded_csv(self.rows)
        cells = _cells(self.rows, self.display)
        caption = self.caption
        if cells.map(lambda text: text.endswith(_CUT)).any(axis=None):
            caption += f" {_CUT} marks where a text was shortened."
        if format == "md":
            return f"{markdown_table(cells)}\n\n{markdown(caption)}\n"
        return _as_latex(cells, caption, self.label)


def _shortened(text: Any) -> str:
    if pd.isna(text):
        return ""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    whole, kept = "\n".join(lines), "\n".join(lines[:_MOST_LINES])
    if len(kept) > _LONGEST_TEXT:  # at a space if one is near, and never inside a syllable
        kept = "".join(regex.findall(r"\X", kept[: _LONGEST_TEXT + 1])[:-1])
        kept = regex.sub(r"\s+\S{0,30}$", "", kept)
    return whole if kept == whole else f"{kept} {_CUT}"


def _about(row: dict[Any, Any], display: Display) -> str:
    """Name the model, and give the scores that the case has."""
    lines = [display.model(row["model"])]
    for label, column in (("Judge", "judge_score"), ("People", "human_mean"), ("Own", "own_score")):
        if pd.notna(row[column]):
            lines.append(f"{label}: {row[column]:.3g}")
    for column in ("check", "failure_mode"):
        if pd.notna(row[column]) and row[column] != "none":
            lines.append(value_label(column, row[column]))
    return "\n".join(lines)


def _cells(rows: pd.DataFrame, display: Display) -> pd.DataFrame:
    cells = pd.DataFrame(
        [
            (
                _shortened(row["prompt"]),
                _shortened(row["output"]),
                _about(row, display),
                _shortened(row["own_note"] if pd.notna(row["own_note"]) else row["tags"]),
            )
            for row in rows.to_dict("records")
        ],
        columns=list(_WIDTHS),
    )
    return cells if (cells["Note"] != "").any() else cells.drop(columns="Note")


def _as_latex(cells: pd.DataFrame, caption: str, label: str) -> str:
    total = sum(_WIDTHS[name] for name in cells.columns)
    shares = [_WIDTHS[name] / total for name in cells.columns]
    gaps = 2 * (len(shares) - 1)
    widths = [
        rf"\dimexpr{share:.3f}\linewidth-{gaps * share:.3f}\tabcolsep-0.1pt\relax"
        for share in shares
    ]
    pages: list[list[str]] = [[]]
    room = _LINES_A_PAGE
    for row in cells.itertuples(index=False):
        height = 1 + max(map(_height, row, shares))
        if height > room and pages[-1]:
            pages.append([])
            room = _LINES_A_PAGE
        room -= height
        boxes = (
            rf"\parbox[t]{{{width}}}{{{''.join(map(paragraph, text.splitlines()))}}}"
            for width, text in zip(widths, row, strict=True)
        )
        pages[-1].append(" &\n".join(boxes) + r" \\")
    bodies = [
        [
            r"\small\setlength{\tabcolsep}{6pt}",
            rf"\begin{{tabular}}{{@{{}}{'l' * len(shares)}@{{}}}}",
            r"\toprule",
            " & ".join(cells.columns) + r" \\",
            *(f"\\midrule\n{row}" for row in page),
            r"\bottomrule",
            r"\end{tabular}",
        ]
        for page in pages
    ]
    lines = latex.floats("table*", bodies, caption, f"tab:examples-{label}")
    return latex.with_needs(lines, "booktabs", "Examples from vbench")


def _height(text: str, share: float) -> int:
    return sum(ceil(len(line) / (share * _LETTERS_A_LINE)) for line in text.splitlines())
