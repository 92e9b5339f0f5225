"""The History tab: κ along a line of versions, and the list of judge prompts."""

import streamlit as st

from vbench.analysis.view import View
from vbench.domain.study import JudgePrompt
from vbench.pipeline.judging import library
from vbench.reports.agreement.lineage import LINEAGE
from vbench.ui import url
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.names import ordered_versions
from vbench.ui.widgets.safe_text import caption, errors_shown, escaped, flash, notice, tag, tag_row


def history(view: View) -> None:
    report = LINEAGE.run(view)
    if report.table["judge_prompt"].nunique() < 2:
        notice(
            "info",
            "There is no history yet. Save an edited copy of the judge's instructions, and judge "
            "the rated generations with it. A chart then shows how κ changes from version to "
            "version.",
        )
    else:
        report_blocks.headline(report)
        caption(
            f"These versions were edited one from another, and include "
            f"{view.display.version(view.judge)}, which is "
            "chosen in the sidebar."
        )
        report_blocks.chart(report, "lineage_chart")
        report_blocks.table(report, "lineage")
    if view.data.store.read_only:
        return
    st.subheader("Saved instructions", anchor=False)
    caption(
        "All studies share them. Archiving a version takes it out of the lists, and deletes "
        "nothing."
    )
    prompts = list(library.all_prompts(view.data.store).values())
    for prompt in (one for one in prompts if not one.is_archived):
        _row(view, prompt)
    if archived := [one for one in prompts if one.is_archived]:
        with st.expander(f"Archived ({len(archived)})"):
            for prompt in archived:
                _row(view, prompt)


def _row(view: View, prompt: JudgePrompt) -> None:
    judges = [
        view.display.judge(one.judge)
        for one in ordered_versions(view, view.data.versions)
        if one.prompt == prompt.name
    ]
    name = f'<span class="vb-model"><bdi>{escaped(prompt.name)}</bdi></span>'
    tags = map(tag, [f"Scale {prompt.scale}", *(judges or ["Not used in this study"])])
    described = " ".join([*library.origin_in_words(prompt), *library.frozen_in_words(prompt)])
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.html(f'{tag_row(name, *tags)}<p class="vb-caption">{escaped(described)}</p>')
        buttons = st.container(horizontal=True, gap="xsmall", wrap=False, width="content")
        if buttons.button("Open", key=f"read_{prompt.name}", size="small"):
            changes = {"diff": prompt.parent} if prompt.parent else {}
            url.rerun_at({**url.shared_params(), "tab": "prompts", "text": prompt.name, **changes})
        label = "Put back" if prompt.is_archived else "Archive"
        is_pressed = buttons.button(label, key=f"archive_{prompt.name}", size="small")
    if is_pressed:
        with errors_shown():
            library.set_archived(view.data.store, prompt.name, not prompt.is_archived)
            flash("It is back in the lists." if prompt.is_archived else "Archived it.")
