"""Breaking a chart's headings and its rows' names into lines, so that they fit a screen."""

import textwrap
from collections.abc import Iterable

from vbench.charts.style import safe_label
from vbench.reports.spec import ChartContext

_LONGEST_LINE = 25  # characters of a name, so that a phone has room for the plot


def wrapped(text: str, context: ChartContext, width: int) -> str:
    """Make a heading safe, and break it into lines. Paper wraps it to its own cells later."""
    lines = [text] if context.on_paper else textwrap.wrap(text, width)
    return "<br>".join(map(safe_label, lines))


def row_labels(models: Iterable[str], context: ChartContext) -> tuple[list[str], int]:
    """Give the safe labels of these models' rows, and the pixels that the tallest needs."""
    labels = [safe_label(context.models.label(model)) for model in models]
    labels = labels if context.on_paper else list(map(_halved, labels))
    return labels, 19 * (1 + max(label.count("<br>") for label in labels))


def _halved(label: str) -> str:
    """Break a long name near its middle, unless that would part its marks of direction."""
    breaks = [at for at, char in enumerate(label[:-1], 1) if char in "-_/ "]
    if len(label) <= _LONGEST_LINE or not breaks or label.startswith("\u2067"):
        return label
    middle = min(breaks, key=lambda at: abs(2 * at - len(label)))
    return f"{label[:middle].rstrip()}<br>{label[middle:]}"
