"""Can the judge be believed on this slice?"""

import streamlit as st

from vbench.analysis import findings
from vbench.analysis.agreement import TRUST_THRESHOLD, agreement, confusion_of_row
from vbench.charts.agreement import agreement_chart, confusion_chart
from vbench.ui import blocks, shell, url
from vbench.ui.plain import caption, finding

view = shell.open_page("Agreement")
shell.require_scores(view, "human")
if view.judge is None:
    shell.stop_for_lack("No judge has scored this study, so there is nothing to compare.", "judge")

headline = st.container()
with st.container(horizontal=True, gap="medium"):
    by = blocks.slice_picker(
        view, default="bucket" if len(view.data.values["bucket"]) > 1 else None
    )
    scopes = {"all": "All", "selected": "Selected only"}
    only_selected = len(view.data.versions) > 1 and url.choice("Judges", "judges", scopes) != "all"
    thresholds = {f"{step / 20:g}": f"{step / 20:.2f}" for step in range(4, 20)}
    threshold = float(
        url.choice(
            "Trust above κ",
            "threshold",
            thresholds,
            f"{TRUST_THRESHOLD:g}",
            dropdown=True,
            width=110,
        )
    )
report = agreement(view, by, [view.judge] if only_selected else None, threshold)
with headline:
    finding(findings.judge_trust(agreement(view, None, [view.judge], threshold)))
    blocks.warnings(report)

figure = agreement_chart(report, blocks.judge_palette(view))
blocks.chart("Agreement between judge and people", figure, report, "agreement_chart")
row = blocks.row_picker(report, "agreement", "Confusion matrix of", view.judge)
matrix = confusion_of_row(view, report, row)
if matrix.table.empty:
    caption("This row has no pair of a verdict and a rating.")
else:
    blocks.chart(
        "Pairs by judge's and people's score", confusion_chart(matrix), matrix, "confusion"
    )
    caption(f"{matrix.method} Above the diagonal, the judge is kinder than people.")
