"""Which model for which slice?"""

import streamlit as st

from vbench.reports.routing import ROUTING
from vbench.reports.routing.labels import router_labels
from vbench.ui import shell
from vbench.ui.routing import sections as parts
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.safe_text import progress_bar

view = shell.open_page("Routing")
view.refuse_hand_picked("A routing policy")
shell.require_costs(view, "saving to find")

headline = st.container()
with headline, progress_bar("Labelling prompts as a router would") as progress:
    labels = router_labels(view, progress)
with st.container(horizontal=True, gap="small", vertical_alignment="bottom"):
    source = report_blocks.score_picker(view, view.best_source(None, None))
    max_loss = parts.loss_picker(view, source)
    baseline = parts.baseline_picker(view)
    volume = parts.volume_picker()
    traffic = parts.traffic_picker(view, labels)
shell.require_scores(view, source)
with st.spinner("Fitting and measuring the policies"):
    report = ROUTING.run(view, source, max_loss, volume, traffic, labels, baseline)
with headline:
    report_blocks.headline(report)
if report.table.empty:
    st.stop()

report_blocks.chart(report, "routing_chart")
report_blocks.table(report, "routing")
parts.show_policy(view, report)
