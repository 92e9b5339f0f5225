"""What is good enough for the least money?"""

from typing import Any

import streamlit as st

from vbench.reports.frontier import FRONTIER
from vbench.reports.frontier.answers import answers
from vbench.reports.frontier.table import USUAL_ACCURACY
from vbench.ui import shell, url
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.tables import dataframe

view = shell.open_page("Frontier")
shell.require_costs(view, "frontier to draw")

headline = st.container()
with report_blocks.controls():
    by = report_blocks.slice_picker(view)
    source = report_blocks.score_picker(view, view.best_source(None, by))
    metric = "accuracy"
    if source != "check":
        metric = report_blocks.measure_picker()
    look: dict[str, Any] = {"format": "%g", "width": 150}
    if metric == "accuracy":
        usual = f"{100 * USUAL_ACCURACY:g}"
        share = url.number(
            "Good enough (%)", "good_accuracy", 0.0, 100.0, step=5.0, placeholder=usual, **look
        )
        good_enough = None if share is None else round(share / 100, 12)
    else:
        scale, usual = view.criterion.scale, f"{view.criterion.pass_mark:g}"
        ends = float(scale.low), float(scale.high)
        good_enough = url.number(
            f"Good enough ({scale})", "good_score", *ends, step=0.1, placeholder=usual, **look
        )
shell.require_scores(view, source)
report = FRONTIER.run(view, by, source, metric, good_enough)
with headline:
    report_blocks.headline(report)
if report.table["on_frontier"].isna().all():
    shell.stop_for_lack("Judge or rate the priced models, or widen the filters.", "judge")
if by:
    dataframe(answers(report), "answers")
report_blocks.chart(report, "frontier_chart")
report_blocks.table(report, "frontier")
