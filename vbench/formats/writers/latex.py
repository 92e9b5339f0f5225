"""LaTeX for a paper. Tables need booktabs; text in Indic or Urdu script needs XeLaTeX."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from string import Template
from textwrap import wrap

import pandas as pd
import regex

from vbench.text.scripts import LATIN, OTHER, script_counts

SYMBOLS = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{"κ": r"$\kappa$", "α": r"$\alpha$", "λ": r"$\lambda$", "−": "$-$", "≈": r"$\approx$"},
    **{"×": r"$\times$", "≥": r"$\geq$", "≤": r"$\leq$", "→": r"$\to$", "₹": "Rs~", "–": "--"},
    **{"ρ": r"$\rho$", "τ": r"$\tau$"},
    **{"[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",  # the straight one is missing from LaTeX's default encoding
}
_FONTS = {"Arabic": "Noto Naskh Arabic", "Odia": "Noto Sans Oriya"}
_FOREIGN = r"[[\p{L}\p{M}\p{Nd}।॥۔،؟]--[\p{Latin}\p{Greek}0-9]]"
_RUN = regex.compile(rf"({_FOREIGN}+(?:[ \u200c\u200d]+{_FOREIGN}+| [0-9]+(?= |$))*)", regex.V1)
_BEYOND_PDFLATEX = regex.compile(r"[^\x00-\u017f‘’“”…—·]")
_NUMBER = regex.compile(r"[≈<+\-−$ ]*\d[^\p{L}]*(?:ms)?|–|unknown|undefined")
_LINES_A_PAGE, _ONE_COLUMN, _LONGEST_CELL = 36, 52, 42  # the last two in characters


def _symbols(text: str) -> str:
    unjoined = regex.sub(r"-(?=-)", "-\0", text)  # two hyphens would become a dash
    signed = regex.sub(r"(?<![^ \[(])-(?=\d)", "−", unjoined)
    return "".join(SYMBOLS.get(char, char) for char in signed).replace("\0", "{}")


def in_font(script: str, text: str) -> str:
    font = _FONTS.get(script, f"Noto Sans {script}")
    return rf"{{\fontspec{{{font}}}[Script={script.replace('Odia', 'Oriya')}]{text}}}"


def _in_its_font(run: str) -> str:
    words, script = [], OTHER
    for word in run.split(" "):
        script = next(iter(script_counts(word)), script)  # a number goes with the word before it
        words.append((script, word))
    parts = []
    for script, alike in groupby(words, itemgetter(0)):
        text = " ".join(word for _, word in alike)
        if script not in (LATIN, OTHER):
            text = in_font(script, rf"\beginR {text}\endR" if script == "Arabic" else text)
        parts.append(text)
    return " ".join(parts)


def escaped(text: str) -> str:
    line = " ".join(regex.sub(r"\p{Cc}", " ", text).split())
    return "".join(
        _in_its_font(part) if at % 2 else _symbols(part) for at, part in enumerate(_RUN.split(line))
    )


def with_needs(lines: list[str], packages: str, signature: str) -> str:
    body = "\n".join(lines)
    head = [f"% {' '.join(signature.split())}", f"% Needs {packages}."]
    if _BEYOND_PDFLATEX.search(body):
        head.append("% Its scripts need XeLaTeX, fontspec and the Noto fonts.")
    if r"\beginR" in body:
        head.append(r"\TeXXeTstate=1")
    return "\n".join([*head, body, ""])


def _stacked(text: str, most: int, side: str, anchor: str) -> str:
    lines = wrap(text, most, break_long_words=False, break_on_hyphens=False)
    if len(lines) < 2:
        return escaped(text)
    stack = r" \\ ".join(map(escaped, lines))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{stack}\end{{tabular}}"


def captioned(caption: str, label: str | None) -> list[str]:
    # The optional argument keeps font changes out of the list of tables.
    return [rf"\caption[]{{{escaped(caption)}}}", *([rf"\label{{{label}}}"] if label else [])]


def _pages(rows: list[str]) -> list[list[str]]:
    pages: list[list[str]] = [[]]
    room = _LINES_A_PAGE
    for row in rows:
        lines = max(cell.count(r" \\ ") + 1 for cell in row.split(" & "))
        if lines > room and pages[-1]:
            pages.append([])
            room = _LINES_A_PAGE
        pages[-1].append(row)
        room -= lines
    return pages


def table(cells: pd.DataFrame, caption: str, signature: str, label: str | None = None) -> str:
    """Write a table. A wide one spans both columns, and a long one goes on in more floats."""
    sides = ["r" if all(map(_NUMBER.fullmatch, cells[name])) else "l" for name in cells]
    widths = [
        min(_LONGEST_CELL, max(8, *map(len, name.split()), *map(len, cells[name])))
        for name in cells.columns
    ]
    header = [_stacked(*each, "b") for each in zip(cells.columns, widths, sides, strict=True)]
    rows = [
        " & ".join(_stacked(cell, _LONGEST_CELL, "l", "t") for cell in row) + r" \\"
        for row in cells.itertuples(index=False)
    ]
    kind = "table*" if sum(widths) + 2 * len(widths) > _ONE_COLUMN else "table"
    lines = []
    for at, page in enumerate(_pages(rows)):
        lines += [
            *([r"\clearpage"] if at % 10 == 9 else []),  # LaTeX holds back only so many floats
            rf"\begin{{{kind}}}",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\sbox0{{\begin{{tabular}}{{@{{}}{''.join(sides)}@{{}}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *page,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
            r"\usebox0",
            *(captioned("Continued.", None) if at else captioned(caption, label)),
            rf"\end{{{kind}}}",
        ]
    return with_needs(lines, "booktabs, and graphicx to shrink if it is too wide", signature)


def figure(path: str, caption: str, signature: str, label: str, *, wide: bool) -> str:
    kind = "figure*" if wide else "figure"
    lines = [
        rf"\begin{{{kind}}}",
        r"\centering",
        rf"\sbox0{{\includegraphics{{{path}}}}}",
        r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi",
        *captioned(caption, label),
        rf"\end{{{kind}}}",
    ]
    return with_needs(lines, "graphicx", signature)


def document(title: str, inputs: Sequence[str]) -> str:
    """Write a two-column document, in which to see the items at their printed size."""
    lines = "".join(
        rf"\input{{{path}}}" + (r"\clearpage" if at % 8 == 7 else "") + "\n"
        for at, path in enumerate(inputs)
    )
    template = Template(Path(__file__).with_name("proof.tex").read_text("utf-8"))
    return template.substitute(title=escaped(title), inputs=lines)
