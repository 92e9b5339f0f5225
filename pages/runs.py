"""Running models: what will it cost, and what has it cost?"""

import streamlit as st

from vbench.reports.drift import DRIFT
from vbench.reports.spend import SPEND, run_history
from vbench.ui import shell, url
from vbench.ui.runs import run_forms
from vbench.ui.widgets import report_blocks, run_controls
from vbench.ui.widgets.safe_text import finding, notice
from vbench.ui.widgets.tables import dataframe

view = shell.open_page("Runs")
overall = SPEND.run(view)
finding(SPEND.finding(overall))
with st.container():
    run_controls.status(view, run_forms.next_step)
tab, _ = url.tabs(
    {
        "generate": "Generate",
        "file": "Study file",
        "spend": "Spend",
        "drift": "Drift",
        "prices": "Prices",
    }
)

if tab == "generate":
    run_forms.generation_form(view)
elif tab == "file":
    run_forms.study_file_form(view)
elif tab == "prices":
    run_forms.price_form(view)
elif tab == "drift":
    changes = DRIFT.run(view)
    if changes.table.empty:
        notice(
            "info",
            "No change of model is on record. One would show as a new model name or system "
            "fingerprint in a provider's replies, which imported results may lack.",
        )
    else:
        report_blocks.table(changes, "drift")
elif overall.table.empty:
    notice("info", "Spend shows here once vbench has generated or judged with a model.")
else:
    report_blocks.warnings(overall)
    with report_blocks.controls():
        by = report_blocks.slice_picker(view, model=True)
    report_blocks.table(SPEND.run(view, by) if by else overall, "spend")
    st.subheader("Runs of this study", anchor=False)
    dataframe(run_history(view), "runs")
