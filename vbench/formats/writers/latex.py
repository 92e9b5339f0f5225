"""LaTeX for a paper. Tables need booktabs; text in Indic or Urdu script needs XeLaTeX."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from string import Template

import pandas as pd
import regex

from vbench.domain.presets import PRESETS, Preset, Width
from vbench.domain.report import BEST, NEAR_BEST, TOO_FEW, with_mark
from vbench.formats.writers.table_layout import GAP, LEADING, Block, Lines, laid_out
from vbench.text.scripts import LATIN, OTHER, script_counts

SYMBOLS = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{"κ": r"$\kappa$", "α": r"$\alpha$", "λ": r"$\lambda$", "−": "$-$", "≈": r"$\approx$"},
    **{"×": r"$\times$", "≥": r"$\geq$", "≤": r"$\leq$", "→": r"$\to$", "₹": "Rs~", "–": "--"},
    **{
        "†": r"\dag{}",
        "✕": r"$\times$",
        "✓": r"$\surd$",
        "▼": r"$\bigtriangledown$",
        "ρ": r"$\rho$",
        "τ": r"$\tau$",
    },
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
_MARKS = {BEST: r"\textbf{{}}", NEAR_BEST: r"\smash{\underline{{}}}", TOO_FEW: r"\textit{{}}"}
_TIMES = (
    r"\ifXeTeX\IfFontExistsTF{Liberation Serif}{\setmainfont{Liberation Serif}}"
    r"{\setmainfont{Times New Roman}}\else\usepackage{times}\fi"
)
# For a page that is narrower than the preset's.
_SHRINK = r"\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi"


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


def floats(kind: str, bodies: Sequence[list[str]], caption: str, label: str | None) -> list[str]:
    """Put each body in a float. Those after the first continue it, under the same number."""
    lines, unbroken = [], escaped(caption).replace(" n = ", " n~=~")
    for at, body in enumerate(bodies):
        lines += [r"\clearpage"] if at % 10 == 9 else []  # LaTeX holds back only so many floats
        lines += [rf"\begin{{{kind}}}", r"\centering", *body]
        lines += [rf"\addtocounter{{{kind.rstrip('*')}}}{{-1}}"] if at else []
        # The optional argument keeps font changes out of the list of tables.
        lines.append(rf"\caption[]{{{'Continued.' if at else unbroken}}}")
        lines += [rf"\label{{{label}}}"] if label and not at else []
        lines.append(rf"\end{{{kind}}}")
    return lines


def _line(text: str) -> str:
    return with_mark(text, escaped(text), _MARKS)


def _tabular(block: Block) -> list[str]:
    sides = ["r" if is_numeric else "l" for is_numeric in block.is_numeric]

    def row(cells: list[Lines], anchor: str) -> str:
        texts = []
        for lines, side in zip(cells, sides, strict=True):
            text = r" \\ ".join(map(_line, lines))
            stack = rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
            texts.append(stack if len(lines) > 1 else text)
        return " & ".join(texts) + r" \\"

    between = (
        f"\n\\addlinespace[{block.row_gap:g}\\normalbaselineskip]\n" if block.row_gap else "\n"
    )
    return [
        rf"\sbox0{{\begin{{tabular}}{{@{{}}{''.join(sides)}@{{}}}}",
        r"\toprule",
        row(block.headings, "b"),
        r"\midrule",
        between.join(row(cells, "t") for cells in block.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\ifdefined\resizebox{_SHRINK}\fi",
        r"\usebox0\par\smallskip",
    ]


def table(
    cells: pd.DataFrame,
    caption: str,
    signature: str,
    label: str | None = None,
    preset: Preset = PRESETS["article"],
    width: Width | None = None,
) -> str:
    """Write a table. A wide one spans both columns, and a long one goes on in more floats."""
    layout = laid_out(cells, preset, width)
    size = rf"\fontsize{{{layout.points}}}{{{LEADING * layout.points:.1f}}}\selectfont"
    opening = rf"{{{size}\setlength{{\tabcolsep}}{{{GAP / 2:g}pt}}"
    bodies = [
        [opening, *(line for block in page for line in _tabular(block)), "}"]
        for page in layout.pages
    ]
    lines = floats(_kind("table", preset, layout.width), bodies, caption, label)
    return with_needs(lines, "booktabs, and graphicx to shrink on a narrower page", signature)


def _kind(name: str, preset: Preset, width: Width) -> str:
    return f"{name}*" if preset.inches(width) > preset.column else name


def figure(
    paths: Sequence[str], caption: str, signature: str, label: str, preset: Preset, width: Width
) -> str:
    bodies = [[rf"\sbox0{{\includegraphics{{{path}}}}}", _SHRINK, r"\usebox0"] for path in paths]
    lines = floats(_kind("figure", preset, width), bodies, caption, label)
    return with_needs(lines, "graphicx", signature)


def document(title: str, inputs: Sequence[str], preset: Preset) -> str:
    """Write a document with the preset's page, in which to see the items at their printed size."""
    lines = "".join(
        rf"\input{{{path}}}" + (r"\clearpage" if at % 8 == 7 else "") + "\n"
        for at, path in enumerate(inputs)
    )
    between = preset.text_width - 2 * preset.column
    return Template(Path(__file__).with_name("proof.tex").read_text("utf-8")).substitute(
        columns="twocolumn" if between > 0 else "onecolumn",
        paper=f"{preset.text_width + 1:g}in,{preset.text_height + 1.5:g}in",
        between=f"{max(between, 0):.2f}in",
        font=_TIMES if preset.is_serif else "",
        title=escaped(title),
        inputs=lines,
    )
