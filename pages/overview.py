"""Which model is best, and where is each one weak?"""

from functools import partial

import streamlit as st

from vbench.analysis.warnings.guesses import guess_warnings
from vbench.domain.slices import FEW_SLICES, slice_values
from vbench.reports.differences import DIFFERENCES
from vbench.reports.leaderboard import LEADERBOARD, undecided_lead, weakest_cell
from vbench.reports.preferences.sources import has_only_battles
from vbench.reports.results import RESULTS
from vbench.ui import shell, url
from vbench.ui.agreement import criteria_sections
from vbench.ui.arena import summary
from vbench.ui.failures.findings import strongest
from vbench.ui.rate.deciding import offer_for_models
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.names import ranked_models
from vbench.ui.widgets.results_table import folded_results
from vbench.ui.widgets.safe_text import caption

view = shell.open_page("Overview")
shell.require_generations(view)
if has_only_battles(view.data):
    summary.in_place_of_scores(view)
headline = st.container()
# In older links, `cells` chose the scores of the heatmap alone.
source = report_blocks.score_picker(
    view, st.query_params.get("cells") or view.best_source(None, None)
)
overall = LEADERBOARD.run(view, score=source)
if overall.table["score"].isna().all():
    report_blocks.table(overall, "leaderboard")
    shell.require_scores(view, source)
    with headline:
        report_blocks.headline(overall)
    st.stop()
with headline:
    report_blocks.headline(overall)
    if rivals := undecided_lead(overall):
        offer_for_models(view, *rivals)
    strongest(view, source)
    summary.link(view)

report_blocks.chart(overall, "leaderboard_chart")
report_blocks.table(overall, "leaderboard")
if overall.table["score"].count() > 1:
    gaps = partial(DIFFERENCES.run, view, score=source)
    report_blocks.folded_table("The gap between each two models", gaps, "differences")
criteria_sections.scores(view, overall)

st.subheader("Where each model is weak", anchor=False)
data = view.data
own = [field for field in data.own_fields if 1 < len(data.values[field]) <= FEW_SLICES]
varied = own + [field for field in ("band", "bucket", "language") if len(data.values[field]) > 1]
with report_blocks.controls():
    by = report_blocks.slice_picker(view, overall=False, default=next(iter(varied), None))
    measure = "accuracy"
    if source != "check":
        # A study with fields of its own comes from elsewhere, where our pass mark means little.
        measure = report_blocks.measure_picker("score" if own else None)
sliced = LEADERBOARD.run(view, by, source)
if sliced.table[measure].isna().all():
    shell.stop_for_lack(
        "No model has enough scored prompts in any slice. Rate more, or split by another field.",
        "rate",
    )
caption(f"{weakest_cell(sliced, measure)} Click a cell to read its failures.")
heatmap = "heatmap" if measure == "accuracy" else "scores"
report_blocks.chart(sliced, "heatmap", heatmap, models=ranked_models(overall))
for warning in guess_warnings(sliced.guessed):
    caption(warning)
if cell := report_blocks.clicked_cell("heatmap"):
    model, value = cell
    only = url.narrowed_to({"model": model, **slice_values(by, value)})
    url.go_to("failures", {**only, "score": source})
report_blocks.folded_table("The numbers behind the heatmap", lambda: sliced, "sliced")
folded_results(partial(RESULTS.run, view, by, source, measure), "results")
