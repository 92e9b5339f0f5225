"""The Themes tab of Failures: the models' shares of each theme, and a card for each."""

from dataclasses import replace

import streamlit as st

from vbench.analysis.themes.sorted_failures import SortedFailures, ThemeSummary
from vbench.analysis.view import View
from vbench.domain.study import Filters
from vbench.domain.themes import NO_THEME, UNSORTED
from vbench.reports.themes import THEMES, needs_grid, provenance
from vbench.text.labels import counted
from vbench.ui import url
from vbench.ui.failures import theme_forms
from vbench.ui.failures.theme_runs import run_form
from vbench.ui.widgets import report_blocks, run_controls
from vbench.ui.widgets.safe_text import (
    caption,
    escaped,
    finding,
    labelled,
    stored_text,
    tag,
    tag_row,
    verbatim,
)

_ROOMY = "<style>div.st-key-wide_themes_chart > * {{ min-width: {width}px !important; }}</style>"


def themes_tab(view: View, source: str) -> None:
    can_write, themes = not view.data.store.read_only, view.data.themes
    filters = view.filters.active()
    if is_narrowed := filters.pop(view.data.theme_field, None):
        view = replace(view, filters=Filters.of(filters))
    if themes is None:
        finding("This study has no themes yet. A theme is a group of failures with the same fault.")
        if can_write:
            run_form(view, source)
        return

    failures = SortedFailures(view, source, themes)
    # Proposed themes have nothing to draw, and their next steps are to be read and sorted into.
    is_sorted = len(themes.members) > 0
    if is_sorted:
        _shares(view, source)
    else:
        finding(
            f"{counted(len(themes.listed), 'theme')} to read and edit. Then have a model sort the "
            "failures into them."
        )
    ignored = " This tab ignores the filter on themes." if is_narrowed else ""
    caption(
        f"{provenance(themes, view.display)} Read a theme's cases before you quote it.{ignored}"
    )
    can_edit = can_write and not run_controls.is_busy(view)
    for summary in failures.summaries():
        _card(view, summary, is_sorted=is_sorted, can_edit=can_edit)
    with st.container(horizontal=True, vertical_alignment="center"):
        for name, count in failures.left_over.items() if is_sorted else ():
            label = f"{name}: read {counted(count, 'failure')}"
            _cases_button(view, label, UNSORTED if name == UNSORTED else NO_THEME)
        if can_edit:
            theme_forms.list_buttons(view)
    if can_edit:
        theme_forms.new_theme_form(view)
    if can_write:
        st.subheader("Sort, or start again", anchor=False)
        run_form(view, failures.source)


def _shares(view: View, source: str) -> None:
    report = THEMES.run(view, None, source)
    report_blocks.headline(report)
    if report.table.empty:
        return
    if is_grid := needs_grid(report):  # its headings need more room than a phone's usual grid has
        st.html(_ROOMY.format(width=250 + 64 * report.table["theme"].nunique()))
    report_blocks.chart(report, "themes_chart", "theme_grid" if is_grid else None)
    fold = st.expander("The numbers, overall or by slice", key="fold_themes", on_change="rerun")
    if fold.open or "by" in st.query_params:
        with fold:
            with report_blocks.controls():
                by = report_blocks.slice_picker(view)
            report_blocks.table(THEMES.run(view, by, source) if by else report, "themes")


def _cases_button(view: View, label: str, value: str) -> None:
    if st.button(label, key=f"theme_cases_{value}", size="small"):
        url.go_to("failures", url.narrowed_to({view.data.theme_field: value}))


def _card(view: View, summary: ThemeSummary, *, is_sorted: bool, can_edit: bool) -> None:
    theme, case = summary.theme, summary.typical
    name = f"<b><bdi>{escaped(theme.name)}</bdi></b>"
    size = [tag(counted(summary.failures, "failure"))] if is_sorted else []
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.html(tag_row(name, *size, tag("Machine-made")))
            if summary.failures:
                _cases_button(view, "Read its cases", theme.name)
            if can_edit:
                theme_forms.edit_buttons(view, theme)
        if can_edit:
            theme_forms.open_forms(view, theme)
        body = verbatim(theme.description, "vb-reason") if theme.description else ""
        if case:
            output = stored_text(case.output, "vb-short") if case.output or case.signs else ""
            comment = verbatim(case.complaints[0], "vb-short vb-reason") if case.complaints else ""
            parts = {
                f"{summary.label}: its prompt": case.prompt and verbatim(case.prompt, "vb-short"),
                f"Output by {view.display.model(case.model)}": output,
                "What was said of it": comment,
            }
            shown = (labelled(label, text) for label, text in parts.items() if text)
            body += f'<div class="vb-columns">{"".join(shown)}</div>'
        if body:
            st.html(body)
