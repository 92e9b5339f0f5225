"""Who gets the facts right, in which form, and at what cost?"""

import streamlit as st

from vbench.reports.leaderboard import LEADERBOARD
from vbench.ui import shell, url
from vbench.ui.suites import suite_tabs
from vbench.ui.widgets.safe_text import finding

view = shell.open_page("Suites", one_criterion=False)
can_add = not view.data.store.read_only
if not view.data.prompts["has_key"].any():
    finding(
        "A suite is a set of questions with fixed answers, which code can check. This study has "
        "none. Choose a study that has, or add a suite."
    )
    if can_add:
        suite_tabs.suite_form(view)
    st.stop()

overall = LEADERBOARD.run(view, score="check")
has_results = overall.table["n"].any()

results = {
    "accuracy": ("Accuracy", suite_tabs.accuracy),
    "items": ("Items", suite_tabs.grid),
    "repeats": ("Repeats", suite_tabs.repeats),
    "forms": ("Forms", suite_tabs.other_forms),
    "cost": ("Cost", suite_tabs.cost),
}
labels = {name: label for name, (label, _) in results.items()} | {"health": "Suite check"}
tab, _ = url.tabs(labels | ({"add": "Add a suite"} if can_add else {}))

if tab == "health":
    suite_tabs.health(view)
elif tab == "add":
    suite_tabs.suite_form(view)
elif has_results:
    results[tab][1](view, overall)
else:
    shell.stop_for_lack(
        "No reply here has been checked. Generate some, or widen the filters.", "runs"
    )
