"""The Quick test tab: how often a judge notices outputs that code has spoilt."""

from functools import partial

import streamlit as st

from vbench.analysis.view import View
from vbench.domain.defaults import SPOILT_OUTPUTS
from vbench.pipeline.judging import library
from vbench.pipeline.judging.spoilt import plan_spoilt
from vbench.reports.agreement.spoilt import SPOILT
from vbench.ui.judge import judge_form
from vbench.ui.judge.prompt_picker import prompt_picker
from vbench.ui.widgets import report_blocks, run_controls
from vbench.ui.widgets.safe_text import caption, notice


def quick_test(view: View) -> None:
    report = SPOILT.run(view)
    if len(report.table):
        report_blocks.headline(report)
        report_blocks.chart(report, "spoilt_chart")
        report_blocks.table(report, "spoilt")
        st.subheader("Test another version", anchor=False)
    else:
        report_blocks.warnings(report)
    caption(
        f"This test needs no ratings. It spoils {SPOILT_OUTPUTS} good outputs in four ways: it "
        "changes their script, cuts them off, swaps in another prompt's answer, and pads them. A "
        "good judge should give the spoilt ones lower scores."
    )
    left, right = st.columns(2)
    with left:
        model = judge_form.model_box(view)
    with right:
        prompt = prompt_picker(view, library.all_prompts(view.data.store))
    order, limits = judge_form.folded_settings(view, model, prompt.name)
    if not model:
        notice("info", "Name a judge model to see the number of calls and their cost.")
        return
    plan = partial(plan_spoilt, view.data, order)
    run_controls.offer(view, "Start the test", ("spoilt", order), plan, limits)
