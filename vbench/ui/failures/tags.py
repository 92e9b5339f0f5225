"""Tags on Failures: their counts by model, and the table of examples."""

from functools import partial

import streamlit as st

from vbench.analysis.view import View
from vbench.domain.annotations import TAG, field_name
from vbench.formats.writers.examples import ENDINGS
from vbench.pipeline.publishing.examples import MOST_EXAMPLES, count_examples, examples
from vbench.reports.tags import ANNOTATIONS, TAGS
from vbench.text.labels import counted
from vbench.ui import access, url
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.safe_text import caption, notice

_FORMATS = {"latex": "LaTeX", "md": "Markdown", "csv": "CSV table"}


def tags_tab(view: View) -> None:
    counts = TAGS.run(view)
    if len(counts.table):
        report_blocks.headline(counts)
        caption(
            "These numbers count the cases that were tagged by hand, so they do not show how "
            "often a fault occurs. Click a cell to read its cases."
        )
        report_blocks.chart(counts, "tags_chart")
        if cell := report_blocks.clicked_cell("tags_chart"):
            only = {"model": cell[0], field_name(TAG, view.data.own_fields): cell[1]}
            url.go_to("failures", {**url.narrowed_to(only), "view": "all"})
        report_blocks.folded_table("The numbers behind the chart", lambda: counts, "tags")
    else:
        how = "" if view.data.store.read_only else " Press + Tag on any card of the Cases tab."
        notice("info", TAGS.finding(counts) + how)
    if view.data.annotations.ids:
        listed = partial(ANNOTATIONS.run, view)
        report_blocks.folded_table("Every case with a tag, star or note", listed, "annotations")
    examples_menu(view)


def _file(view: View, tag: str | None, format: str) -> bytes:
    # With a byte-order mark, or Excel would garble Indic text.
    return examples(view, tag, format)[0].encode("utf-8-sig" if format == "csv" else "utf-8")


def examples_menu(view: View) -> None:
    """Offer the starred cases, or those of a tag, as a table for a paper."""
    marks = view.data.annotations
    if view.data.store.read_only or not (marks.stars or marks.tags):
        return
    menu = st.popover("Export examples", key="examples_menu", on_change="rerun", size="small")
    if not menu.open:
        return
    # The empty name stands for the star, since no tag has it.
    choices = [*([""] if marks.stars else []), *marks.tag_names]
    filtered = view.filters.active().get(field_name(TAG, view.data.own_fields), ())
    with menu:
        tag = st.selectbox(
            "Cases",
            choices,
            next((choices.index(name) for name in filtered if name in choices), 0),
            format_func=lambda name: name or "★ Starred",
            key=f"examples_of_{hash(filtered)}",
        )
        count = count_examples(view, tag or None)
        within = " that pass the filters" if view.filters.active() else ""
        first = f" The table has the first {MOST_EXAMPLES:,}." if count > MOST_EXAMPLES else ""
        caption(f"{counted(count, 'case')}{within}, with personal data removed.{first}")
        saved_as = report_blocks.file_name("examples", tag or "starred")
        with st.container(horizontal=True, gap="xsmall"):
            for format, label in _FORMATS.items():
                st.download_button(
                    label,
                    access.while_signed_in(partial(_file, view, tag or None, format)),
                    file_name=f"{saved_as}.{ENDINGS[format]}",
                    on_click="ignore",
                    disabled=not count,
                    size="small",
                )
