"""The Cases tab of Failures: choosing which generations to read."""

from functools import partial

import streamlit as st

from vbench.analysis.cases import browsing, sorting
from vbench.analysis.estimation.provenance import has_scores
from vbench.analysis.view import View
from vbench.reports.generations import GENERATIONS
from vbench.text.labels import counted
from vbench.ui import url
from vbench.ui.failures.modes import mode_picker
from vbench.ui.failures.tags import examples_menu
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.cases import case_list
from vbench.ui.widgets.safe_text import caption, progress_bar

_VIEWS = {
    "failures": "Failures",
    "models-disagree": "Models disagree",
    "judge-disagrees": "Judge disagrees with people",
    "all": "All",
}
# The order in which each view finds its generations.
_OWN_ORDERS = dict.fromkeys(_VIEWS, "worst") | {
    "models-disagree": "spread",
    "judge-disagrees": "gap",
}


def _order_picker(view: View, quick_view: str) -> str:
    own = _OWN_ORDERS[quick_view]
    labels = {"spread": "Widest gap first"} if own == "spread" else {}
    labels |= {
        n: one.label for n, one in sorting.ORDERS.items() if n == own or one.is_offered(view)
    }
    return url.choice("Sort", "sort", labels, own, dropdown=True, width=160)


def cases_tab(view: View, source: str) -> None:
    # A single generation has no corrected score, and the judge's is the nearest.
    whose = " This list uses the judge's scores." if source == "corrected" else ""
    source = "judge" if source == "corrected" else source
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # Whoever filters by a tag wants all of its cases.
        usual = "failures" if has_scores(view, source) and not view.hand_picked_by else "all"
        quick_view = url.choice("Show", "view", _VIEWS, usual)
        mode = mode_picker(view)
        order = _order_picker(view, quick_view)
        search = url.search_box("Any text or an ID")

    rows = browsing.find(view, quick_view, source=source, mode=mode)
    with progress_bar("Searching") as progress:
        rows = browsing.search(view, rows, search, progress)
    if quick_view == "judge-disagrees":
        rows = report_blocks.held_out_filter(view, rows)
    if order != _OWN_ORDERS[quick_view]:
        with st.spinner("Sorting…"):  # by length, the first time reads every output
            rows = sorting.in_order(view, rows, order, source)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        which = browsing.explain(view, quick_view, source)
        which += whose if quick_view == "failures" else ""
        caption(f"{counted(len(rows), 'generation')}. {which}")
        criterion = None if view.criterion.is_overall else view.criterion.name
        name = report_blocks.file_name("cases", quick_view, mode, criterion)
        examples_menu(view)
        report_blocks.csv_button(name, lambda: GENERATIONS.run(view, rows), "list")
    measure = partial(sorting.measure_in_words, view, order, source)
    versions = [view.judge] if view.judge else []
    case_list(view, rows, versions, measure if order in sorting.ORDERS else lambda _: "")
