"""A write-up as one HTML file that needs no other, and its methods as Markdown."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from vbench.domain.report import SIMULATED
from vbench.domain.writeup import Section
from vbench.formats.writers.html_table import STYLE, html_table
from vbench.formats.writers.report_text import markdown, markdown_table


def html_report(
    title: str,
    summary: Sequence[str],
    shown: Sequence[Mapping[str, Any]],
    methods: Sequence[Section],
    *,
    simulated: bool,
) -> str:
    """Fill in `report.html`. An item has a `table`, or `parts` with an `svg` or a `plot`."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    templates.filters["table"] = html_table
    page = templates.get_template("report.html").render(
        title=title,
        summary=summary,
        shown=shown,
        methods=methods,
        table_style=STYLE,
        simulated=SIMULATED if simulated else "",
        plotly=any("plot" in part for one in shown for part in one.get("parts", ()))
        and get_plotlyjs(),
    )
    return page.lstrip()


def methods_markdown(methods: Sequence[Section]) -> str:
    parts = ["# Methods"]
    for section in methods:
        parts += [f"## {section.title}", *map(markdown, section.paragraphs)]
        if section.table is not None:
            parts.append(markdown_table(section.table))
        for name, text in section.texts:
            fence = "```" + max(re.findall("`+", text), key=len, default="")
            parts += [f"{markdown(name)}:", f"{fence}text\n{text}\n{fence}"]
    return "\n\n".join(parts) + "\n"
