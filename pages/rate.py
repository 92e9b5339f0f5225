"""What would people say?"""

import streamlit as st

from vbench.pipeline.rating.progress import Progress
from vbench.pipeline.rating.queue import Queue
from vbench.ui import shell, url
from vbench.ui.rate import rating_admin
from vbench.ui.rate.rating_card import rating_card
from vbench.ui.widgets.safe_text import caption, finding, notice

view = shell.open_page("Rate")
shell.require_generations(view)
progress = Progress(view.data.store, view.data.study)
finding(progress.summary(len(view.data.ratings)))
if by_criterion := progress.by_criterion():
    caption(" ".join(by_criterion))
tab, _ = url.tabs(
    {"sample": "Sample", "raters": "Raters", "rate": "Rate", "sheets": "Offline sheets"}
)

if tab == "sample":
    rating_admin.round_form(view)
elif tab == "raters":
    rating_admin.rater_forms(view)
elif not progress.has_rounds:
    notice("info", "There is nothing to rate until you draw a round on the Sample tab.")
elif tab == "sheets":
    rating_admin.sheet_forms(view)
elif rater := rating_admin.pick_rater(view, "Rate as"):
    with st.container(key="rater_page"):
        rating_card(Queue(view.data.store, rater))
