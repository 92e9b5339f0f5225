"""The headings of a grid's columns."""

import textwrap

from vbench.charts.style import safe_label
from vbench.reports.spec import ChartContext


def wrapped(text: str, context: ChartContext, width: int) -> str:
    """Make a heading safe, and break it into lines. Paper wraps it to its own cells later."""
    lines = [text] if context.on_paper else textwrap.wrap(text, width)
    return "<br>".join(map(safe_label, lines))
