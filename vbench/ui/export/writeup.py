"""The Export page's list of pinned items, and its form."""

import io
import tempfile
import zipfile
from pathlib import Path

import streamlit as st

from vbench.analysis.data import StudyData
from vbench.domain.writeup import Item, Width
from vbench.formats.own_files.writeup_file import parse_writeup
from vbench.pipeline.export.destination import files_in
from vbench.pipeline.export.exporting import ExportOptions, export_study
from vbench.reports.options import query_of
from vbench.reports.rendering import render
from vbench.store import pins
from vbench.text.labels import filters_in_words, in_words, readable
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.safe_text import caption, errors_shown, escaped, notice, tag, tag_row
from vbench.ui.widgets.tables import dataframe

_WIDTHS: dict[str, Width | None] = {"Narrowest that fits": None, "Two columns": "two"}


def _change(data: StudyData, item: Item, *, move: int = 0, **changes: object) -> None:
    """Move or edit a pin. It is found by likeness, since another tab may change the list."""
    with pins.editing(data.store, data.study.id) as items:
        for at in [at for at, other in enumerate(items) if item.is_like(other)]:
            items.insert(max(0, at + move), items.pop(at).model_copy(update=changes))
    st.rerun()


def _details(data: StudyData, item: Item, key: str) -> None:
    rendered = render(data, item)
    if rendered.has_changed:
        notice(
            "info", "Its data has changed since it was pinned. The export shows it as it is now."
        )
    if item.chart:
        st.plotly_chart(
            rendered.figure, key=key, config={"displayModeBar": False}, alt=rendered.heading
        )
    else:
        dataframe(readable(rendered.report), key)
    caption(rendered.caption)
    st.html(f'<p class="vb-signature">{escaped(rendered.report.signature)}</p>')
    with (
        st.form(f"{key}_form", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        title = st.text_input("Title", rendered.item.title or rendered.heading, max_chars=300)
        width = item.width
        if item.chart:
            place = int(item.width == "two")
            width = _WIDTHS[st.selectbox("Width", list(_WIDTHS), place, width=200)]
        if st.form_submit_button("Save"):
            _change(data, item, title=title.strip() or None, width=width)


def _choices(item: Item) -> list[str]:
    query = query_of(item.options)
    judge = f"Judge: {'@'.join(filter(None, (query.judge, query.prompt)))}"
    traffic = [f"{name} {share:.0%} of traffic" for name, share in (query.traffic or {}).items()]
    criterion = [f"Criterion: {in_words(query.criterion)}"] if query.criterion else []
    return criterion + filters_in_words(query.filters) + ([judge] if query.judge else []) + traffic


def pinned_list(data: StudyData, items: list[Item]) -> None:
    for at, item in enumerate(items):
        key = f"item_{hash(item.model_dump_json(exclude={'title', 'width'}))}"
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                tags = [tag("Figure" if item.chart else "Table"), *map(tag, _choices(item))]
                title = f'<div class="vb-model">{escaped(item.title or item.report)}</div>'
                st.html(title + tag_row(*tags))
                with st.container(horizontal=True, gap="xsmall", width="content", wrap=False):
                    if st.button("Move up", key=f"{key}_up", disabled=not at, size="small"):
                        _change(data, item, move=-1)
                    if st.button("Remove", key=f"{key}_out", size="small"):
                        pins.unpin(data.store, data.study.id, item)
                        st.rerun()
            more = st.expander("Preview and edit", key=f"{key}_more", on_change="rerun")
            if more.open:
                with more, errors_shown():
                    _details(data, item, key)


def _zipped(folder: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in files_in(folder):
            archive.write(folder / name, name)
    return content.getvalue()


def export_form(data: StudyData, items: list[Item]) -> None:
    with st.form("export", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            width = _WIDTHS[st.selectbox("Width of figures", list(_WIDTHS), width=220)]
            bundle = st.checkbox("Include the data set, for publishing", value=True)
        with st.expander("Make an earlier export's items again"):
            earlier = st.file_uploader("Its writeup.json", type="json")
        asked = st.form_submit_button("Export", type="primary")
    state = (data.study, data.annotations.revision, data.criterion, items)
    if asked:
        st.session_state.pop("exported", None)
        given = parse_writeup(earlier.getvalue(), earlier.name).items if earlier else None
        step = st.empty()
        options = ExportOptions(
            items=given,
            criterion=data.criterion.name,
            width=width,
            bundle=bundle,
            on_step=lambda words: step.caption(f"{words}…"),
        )
        with st.spinner("Exporting"), tempfile.TemporaryDirectory() as folder:
            exported = export_study(data.store, data.study.name, Path(folder), options)
            files = _zipped(Path(folder)), (Path(folder) / "report.html").read_bytes()
        step.empty()
        st.session_state["exported"] = state, exported, *files
    if (kept := st.session_state.get("exported")) and kept[0] == state:
        _, exported, everything, report = kept
        notice("success", f"Exported {exported}.")
        for note in exported.notes:
            notice("warning", note)
        with st.container(horizontal=True):
            for label, content, ending in (
                ("Download everything", everything, "export.zip"),
                ("Download the report alone", report, "report.html"),
            ):
                is_named = not (items or data.criterion.is_overall)
                name = report_blocks.file_name(data.criterion.name if is_named else None, ending)
                st.download_button(label, content, name, on_click="ignore")
