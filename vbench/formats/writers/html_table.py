"""A report's cells as HTML: as they are, or laid out as they will be printed."""

from html import escape

import pandas as pd

from vbench.domain.presets import Preset, Width
from vbench.domain.report import BEST, NEAR_BEST, TOO_FEW, with_mark
from vbench.formats.writers.table_layout import GAP, LEADING, Block, Lines, is_numeric, laid_out

STYLE = """
table.vb-table { border-collapse: collapse; border-block: 1.5px solid; margin: 0 auto 0.6em;
                 font-variant-numeric: tabular-nums; white-space: nowrap; }
.vb-table th, .vb-table td { padding: 0.15em 0.5em; border: 0; vertical-align: top; }
.vb-table th { border-bottom: 1px solid; vertical-align: bottom; font-weight: normal; }
"""


def _line(text: str) -> str:
    return with_mark(
        text, escape(text), {BEST: "<b>{}</b>", NEAR_BEST: "<u>{}</u>", TOO_FEW: "<i>{}</i>"}
    )


def _grid(block: Block, more: str = "") -> str:
    def row(cells: list[Lines], tag: str) -> str:
        written = (
            f'<{tag} style="text-align: {"right" if is_number else "left"}{more}">'
            f"<bdi>{'<br>'.join(map(_line, lines))}</bdi></{tag}>"
            for lines, is_number in zip(cells, block.is_numeric, strict=True)
        )
        return f"<tr>{''.join(written)}</tr>"

    head, body = row(block.headings, "th"), "\n".join(row(cells, "td") for cells in block.rows)
    return f'<table class="vb-table"><thead>{head}</thead><tbody>{body}</tbody></table>'


def html_table(cells: pd.DataFrame) -> str:
    rows = [[[text] for text in row] for row in cells.to_numpy()]
    numeric = [is_numeric(cells[name].tolist()) for name in cells.columns]
    return _grid(Block([[name] for name in cells.columns], rows, numeric))


def printed_table(cells: pd.DataFrame, preset: Preset, wanted: Width | None) -> tuple[str, float]:
    """Write a table with the type and line breaks of its LaTeX. It returns its inches too."""
    layout = laid_out(cells, preset, wanted)
    blocks = (block for page in layout.pages for block in page)
    grids = "".join(_grid(block, f"; padding: 0 {GAP / 2.4:.1f}pt") for block in blocks)
    html = f'<div style="font-size: {layout.points}pt; line-height: {LEADING}">{grids}</div>'
    return html, preset.inches(layout.width)
