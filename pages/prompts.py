"""Is the study safe to send out, and whom should I recruit next?"""

import streamlit as st

from vbench.pipeline.intake.voice import waiting_notes
from vbench.reports.coverage import COVERAGE
from vbench.reports.prompts import intake
from vbench.ui import shell, url
from vbench.ui.prompts import participants
from vbench.ui.prompts.prompt_list import prompt_list
from vbench.ui.prompts.review import review
from vbench.ui.widgets import importer, report_blocks
from vbench.ui.widgets.safe_text import caption, finding

view = shell.open_page("Prompts", one_criterion=False)
notes = waiting_notes(view.data.store, view.data.study)
finding(intake(view, len(notes)))
with st.container():
    importer.last_import(view)
tab, panes = url.tabs(
    {
        "read": "Read",
        "add": "Add",
        "review": "Review",
        "coverage": "Coverage",
        "voice": "Voice notes",
        "withdraw": "Withdraw",
    }
)

# Always drawn, so that a look at another tab loses no upload or edit.
with panes["add"]:
    importer.import_form(
        view.data.store, "Google Forms exports, WhatsApp chats, voice notes, or lists of prompts"
    )
with panes["review"]:
    review(view)

if tab in ("add", "review"):
    st.stop()
if tab == "voice":
    participants.voice_notes(view, notes)
elif tab == "withdraw":
    participants.withdrawal(view)
elif not view.keeps_prompt.any():
    shell.stop_for_lack("There is no prompt to show. Widen the filters, or use the Add tab.")
elif tab == "read":
    prompt_list(view)
else:
    usual = ("state", "age_band", "primary_language", "language", "fluency")
    with report_blocks.controls():
        by = report_blocks.slice_picker(view, overall=False, usual=usual)
    people, cells = COVERAGE.run(view, by), COVERAGE.run(view)
    caption(f"{COVERAGE.finding(people)} {COVERAGE.finding(cells)}")
    report_blocks.chart(people, "people_chart")
    report_blocks.chart(cells, "cells")
