"""How does each model fail, and on what?"""

import streamlit as st

from vbench.analysis.estimation.provenance import has_scores
from vbench.reports.failures import FAILURES
from vbench.ui import shell, url
from vbench.ui.failures.case_list import cases_tab
from vbench.ui.failures.findings import findings_tab, strongest
from vbench.ui.failures.modes import modes_tab
from vbench.ui.failures.tags import tags_tab
from vbench.ui.failures.themes import themes_tab
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.cases import prompt_view
from vbench.ui.widgets.safe_text import finding, notice

view = shell.open_page("Failures")
if prompt_id := st.query_params.get("prompt"):
    prompt_view(view, prompt_id)
    st.stop()
shell.require_generations(view)

# In older links, `by` split the chart of failure modes, which had no tab.
if "by" in st.query_params and "tab" not in st.query_params:
    url.write("tab", ["modes"])
with st.container(horizontal=True, vertical_alignment="bottom"):
    tab, _ = url.tabs(
        {
            "cases": "Cases",
            "findings": "Findings",
            "modes": "Failure modes",
            "themes": "Themes",
            "tags": "Tags",
        }
    )
    # Themes sort single generations, which have no corrected score.
    usual = None if tab == "themes" else view.best_source(None, None)
    source = report_blocks.score_picker(view, usual)
if source == "corrected":
    shell.require_scores(view, source)
# One container, so that what is typed on a card below keeps its place.
with st.container(gap="xsmall"):
    if not has_scores(view, "judge" if source == "corrected" else source):
        on_it = " on this criterion" if view.settings.criteria else ""
        lack = f"These generations have no scores{on_it} yet."
        notice("info", f"{lack} Add some on the Judge or Upload page.")
        shell.point_to_arena(view)
    elif tab == "cases":
        finding(FAILURES.finding(FAILURES.run(view, score=source)))
        strongest(view, source)

if tab == "modes":
    modes_tab(view, source)
    st.stop()
if tab == "themes":
    themes_tab(view, source)
    st.stop()
url.write("by", [])
url.write("and_by", [])
if tab == "cases":
    cases_tab(view, source)
if tab == "findings":
    findings_tab(view, source)
if tab == "tags":
    tags_tab(view)
