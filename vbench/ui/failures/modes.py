"""A study's failure modes: their tab on Failures, and choosing one."""

import streamlit as st

from vbench.analysis.estimation import observations
from vbench.analysis.estimation.provenance import has_scores
from vbench.analysis.view import View
from vbench.domain.report import Report
from vbench.domain.schema import DEFAULT_FAILURE_MODES
from vbench.reports.failures import FAILURES, mode_meanings
from vbench.text.labels import value_label
from vbench.ui import url
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.safe_text import escaped


def modes_tab(view: View, source: str) -> None:
    headline = st.container()
    with report_blocks.controls():
        by = report_blocks.slice_picker(view)
    modes = FAILURES.run(view, by, source)
    if has_scores(view, "judge" if source == "corrected" else source):
        with headline:
            report_blocks.headline(modes)
    if len(modes.table):
        report_blocks.chart(modes, "modes_chart")
        _meanings(view, modes)
        report_blocks.folded_table("The numbers behind the chart", lambda: modes, "modes")


def _meanings(view: View, modes: Report) -> None:
    """Say how often each of a study's own modes occurs, and what it means."""
    if view.settings.failure_modes == DEFAULT_FAILURE_MODES:
        return
    lines = (
        f'<p class="vb-caption" style="margin:.15rem 0"><b><bdi>{escaped(name)}</bdi></b> '
        f"({count:,}){f': <bdi>{escaped(meaning)}</bdi>' if meaning else ''}</p>"
        for name, count, meaning in mode_meanings(modes)
    )
    st.html(f'<div class="vb-columns">{"".join(lines)}</div>')


def mode_picker(view: View) -> str:
    names = {"": "Any"} | {
        mode: value_label("failure_mode", mode)
        for mode in observations.mode_names(view.data)
        if view.has_checks or mode in view.data.modes
    }
    width = 180 if max(map(len, names.values())) < 20 else 280
    return url.choice("Failure mode", "mode", names, dropdown=True, width=width)
