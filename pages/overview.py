"""Which model is best, and where is each one weak?"""

import streamlit as st

from vbench.analysis import findings
from vbench.analysis.leaderboard import leaderboard
from vbench.charts.leaderboard import heatmap, leaderboard_chart
from vbench.domain.vocabulary import FILTER_FIELDS
from vbench.ui import blocks, shell, url
from vbench.ui.plain import caption, finding

view = shell.open_page("Overview")
shell.require_generations(view)
headline = st.container()
source = blocks.score_picker(view)
overall = leaderboard(view, score=source)
if overall.table["score"].isna().all():
    blocks.table(overall, "leaderboard")
    shell.require_scores(view, source)
with headline:
    finding(findings.best_model(overall))
    blocks.warnings(overall)

figure = leaderboard_chart(overall, blocks.model_palette(view), view.settings.scale)
blocks.chart("Mean score by model", figure, overall, "leaderboard_chart")
blocks.table(overall, "leaderboard")

st.subheader("Where each model is weak", anchor=False)
varied = [field for field in ("band", "bucket", "language") if len(view.data.values[field]) > 1]
by = blocks.slice_picker(view, overall=False, default=next(iter(varied), None))
sliced = leaderboard(view, by, source)
hint = " Click a cell to read its failures." if by in FILTER_FIELDS else ""
caption(findings.weakest_cell(sliced) + hint)
figure = heatmap(sliced, list(overall.table["model"]))
clicked = blocks.chart(
    "Accuracy by model and slice",
    figure,
    sliced,
    "heatmap",
    on_select="rerun",
    selection_mode="points",
)
if by in FILTER_FIELDS and clicked.selection.points:
    model, value = clicked.selection.points[0]["customdata"]
    url.go_to("failures", {"model": model, by: value, "score": source})
with st.expander("The numbers behind the heatmap"):
    blocks.table(sliced, "sliced")
