"""A paper's table of results on a page. A data grid cannot underline, so it is plain HTML."""

from collections.abc import Callable

import streamlit as st

from vbench.domain.report import Report
from vbench.formats.writers.html_table import STYLE, html_table
from vbench.reports.rendering import RenderedItem, as_item
from vbench.text.labels import readable
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.safe_text import caption


def folded_results(report: Callable[[], Report], key: str) -> None:
    """Offer the table in an expander. It is worked out only once that is opened."""
    fold = st.expander("As a table for a paper", key=f"fold_{key}", on_change="rerun")
    if not fold.open:
        return
    with fold:
        if (made := report()).table.empty:
            caption("There are no scores here. Widen the filters.")
            return
        rendered = RenderedItem(st.session_state["view"].data, as_item(made, None), made)
        table = html_table(readable(rendered.shown))
        st.html(f'<style>{STYLE}</style><div style="overflow-x: auto">{table}</div>')
        caption(rendered.caption)
        report_blocks.footer(made, key, rendered.item)
