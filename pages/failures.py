"""How does each model fail, and on what?"""

import streamlit as st

from vbench.analysis.cases import browsing
from vbench.analysis.estimation.provenance import has_scores
from vbench.reports.failures import FAILURES
from vbench.reports.generations import GENERATIONS
from vbench.text.labels import counted
from vbench.ui import shell, url
from vbench.ui.failures.modes import meanings, mode_picker
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.cases import case_list, prompt_view
from vbench.ui.widgets.safe_text import caption, notice, progress_bar

view = shell.open_page("Failures")
if prompt_id := st.query_params.get("prompt"):
    prompt_view(view, prompt_id)
    st.stop()
shell.require_generations(view)

headline = st.container()
with report_blocks.controls():
    by = report_blocks.slice_picker(view)
    source = report_blocks.score_picker(view, view.best_source(None, by))
if source == "corrected":
    shell.require_scores(view, source)
modes = FAILURES.run(view, by, source)
# A single generation has no corrected score, and the judge's is the nearest.
whose = " These are by the judge's scores." if source == "corrected" else ""
source = "judge" if source == "corrected" else source
is_scored = has_scores(view, source)
with headline:
    if not is_scored:
        lack = "These generations have no scores" + (
            " on this criterion" if modes.criterion else ""
        )
        notice("info", f"{lack} yet. Add some on the Judge or Upload page.")
    else:
        report_blocks.headline(modes)
if len(modes.table):
    report_blocks.chart(modes, "modes_chart")
    meanings(view, modes)
    report_blocks.folded_table("The numbers behind the chart", lambda: modes, "modes")

st.subheader("Read them", anchor=False)
views = {
    "failures": "Failures",
    "models-disagree": "Models disagree",
    "judge-disagrees": "Judge disagrees with people",
    "all": "All",
}
with st.container(horizontal=True, vertical_alignment="bottom"):
    quick_view = url.choice("Show", "view", views, "failures" if is_scored else "all")
    mode = mode_picker(view)
    search = url.search_box("Prompt, output or reasoning")

rows = browsing.find(view, quick_view, source=source, mode=mode)
with progress_bar("Searching") as progress:
    rows = browsing.search(view, rows, search, progress)
if quick_view == "judge-disagrees":
    rows = report_blocks.held_out_filter(view, rows)
with st.container(horizontal=True, vertical_alignment="center", wrap=False):
    which = browsing.explain(view, quick_view, source) + (whose if quick_view == "failures" else "")
    caption(f"{counted(len(rows), 'generation')}. {which}")
    name = report_blocks.file_name(quick_view, modes.named_criterion)
    report_blocks.csv_button(name, lambda: GENERATIONS.run(view, rows), "list")
case_list(view, rows, [view.judge] if view.judge else [])
