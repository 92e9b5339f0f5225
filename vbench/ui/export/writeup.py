"""The Export page's list of pinned items, and its form."""

import io
import tempfile
import zipfile
from pathlib import Path

import streamlit as st

from vbench.analysis.data import StudyData
from vbench.domain.presets import PRESETS, Width
from vbench.domain.writeup import Item
from vbench.formats.own_files.writeup_file import parse_writeup
from vbench.pipeline.export import editing
from vbench.pipeline.export.destination import files_in
from vbench.pipeline.export.exporting import ExportOptions, export_study
from vbench.reports.options import query_of
from vbench.store import pins
from vbench.text.labels import filters_in_words, in_words
from vbench.ui.export.item_editor import WIDTHS, item_editor
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.safe_text import errors_shown, escaped, notice, tag, tag_row

_MOVES = "pin_moves"  # an editor's inputs go by their item's place, so a move begins them afresh
_OWN = "Each item's own"


def _choices(data: StudyData, item: Item) -> list[str]:
    query, display = query_of(item.options), data.display
    version = "@".join(filter(None, (query.judge, query.prompt)))
    is_judged = query.judge and query.score not in ("human", "check")
    judge = [f"Judge: {display.version(version)}"] if is_judged else []
    traffic = [f"{name} {share:.0%} of traffic" for name, share in (query.traffic or {}).items()]
    criterion = [f"Criterion: {in_words(query.criterion)}"] if query.criterion else []
    return criterion + filters_in_words(query.filters, display) + judge + traffic


def _after_a_move() -> None:
    st.session_state[_MOVES] = st.session_state.get(_MOVES, 0) + 1
    st.rerun()


def pinned_list(data: StudyData, items: list[Item]) -> None:
    for at, item in enumerate(items):
        key = f"item_{data.study.id}_{st.session_state.get(_MOVES, 0)}_{at}_{item.report}"
        # By what it shows, or a click could remove another tab's item that has taken its place.
        own = (
            f"pinned_{hash(item.model_dump_json(include={'report', 'options', 'chart', 'detail'}))}"
        )
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                tags = [tag("Figure" if item.chart else "Table"), *map(tag, _choices(data, item))]
                title = f'<div class="vb-model">{escaped(item.title or item.report)}</div>'
                st.html(title + tag_row(*tags))
                with st.container(horizontal=True, gap="xsmall", width="content", wrap=False):
                    if st.button("Move up", key=f"{own}_up", disabled=not at, size="small"):
                        editing.move(data, item, -1)
                        _after_a_move()
                    if st.button("Remove", key=f"{own}_out", size="small"):
                        pins.unpin(data.store, data.study.id, item)
                        _after_a_move()
            more = st.expander("Preview and edit", key=f"{key}_more", on_change="rerun")
            if more.open:
                with more, errors_shown():
                    item_editor(data, item, key)


def _zipped(folder: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in files_in(folder):
            archive.write(folder / name, name)
    return content.getvalue()


def export_form(data: StudyData, items: list[Item]) -> None:
    with st.form("export", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            usual = _OWN if items else PRESETS["article"].label
            pages = {usual: None} | {one.label: name for name, one in PRESETS.items()}
            preset = pages[st.selectbox("Export for", list(pages), width=200)]
            widths: dict[str, Width | None] = {
                _OWN if items else WIDTHS[None]: None,
                WIDTHS["two"]: "two",
            }
            width = widths[st.selectbox("Width", list(widths), width=200)]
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
            preset=preset,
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
