"""Did my new judge instructions help?"""

import streamlit as st

from vbench.reports.judging import JUDGING
from vbench.ui import shell, url
from vbench.ui.judge import simulated
from vbench.ui.judge.comparison import all_versions, comparison
from vbench.ui.judge.history import history
from vbench.ui.judge.improving import improve_tab
from vbench.ui.judge.quick_test import quick_test
from vbench.ui.judge.rejudge import judge_status, order_form
from vbench.ui.judge.workbench import land_on_comparison, workbench
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.safe_text import finding, notice

view = shell.open_page("Judge")
tabs = {"compare": "Compare two", "rank": "Rank all"}
if view.data.store.read_only:
    tabs |= {"history": "History"}
else:
    tabs |= {"prompts": "Edit instructions", "improve": "Improve", "history": "History"}
    tabs |= {"test": "Quick test", "run": "Re-judge", "cost": "Cost and failures"}
    land_on_comparison(view)
    above = st.container()
tab, _ = url.tabs(tabs)
if not view.data.store.read_only:
    if tab != "prompts":  # which shows its run beside the button that started it
        with above:
            judge_status(view)
    with st.container():
        if tab in ("compare", "prompts", "improve"):
            simulated.offer(view)

if tab == "prompts":
    workbench(view)
    st.stop()
if tab == "history":
    history(view)
    st.stop()
shell.require_generations(view)
sections = {
    "compare": comparison,
    "rank": all_versions,
    "improve": improve_tab,
    "test": quick_test,
    "run": order_form,
}
if tab in sections:
    sections[tab](view)
elif view.data.verdicts:
    finding("What each judge cost on each model's outputs, and how many of its calls failed.")
    report_blocks.table(JUDGING.run(view), "judging")
else:
    notice("info", "Nothing has been judged yet. Start on the Re-judge tab.")
