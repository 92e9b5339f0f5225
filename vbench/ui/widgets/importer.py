"""The import form: choose files, check how they will be read, and import them."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from vbench.analysis.view import View
from vbench.domain.errors import VbenchError
from vbench.domain.records import Source
from vbench.domain.schema import OVERALL
from vbench.domain.study import StudySettings
from vbench.formats import preview, readers
from vbench.formats.table.columns import Layout
from vbench.pipeline.intake.flags import ImportFlags, locale_for, open_in_locale
from vbench.pipeline.intake.importing import import_sources
from vbench.pipeline.intake.inspecting import inspect_sources
from vbench.pipeline.intake.summary import ImportSummary
from vbench.store.database import Store
from vbench.text import limits
from vbench.text.labels import column_label, counted, value_label
from vbench.text.languages import language_codes, language_name
from vbench.text.locales import locale_codes, locale_to_show, using_locale
from vbench.ui import url
from vbench.ui.widgets.column_mapping import (
    PATHS_AND_VALUES,
    check_paths,
    layout_choice,
    paths_and_values,
)
from vbench.ui.widgets.safe_text import caption, notice, verbatim
from vbench.ui.widgets.scripts import run_script
from vbench.ui.widgets.tables import dataframe

_Read = TypeVar("_Read")
_Unpack = Callable[[], readers.InputFiles]
_MOST_CRITERIA = 24
_UNDER_PATHS = f"under {PATHS_AND_VALUES}"
_INSTEAD_OF_FLAGS = {
    r"--skip-bad-rows": "“Skip bad rows”",
    r"(?: with|:) --(?:scale|pass-mark)(?: \S+=A-B)?": " under Settings",
    r"give --column (\S+)=prompt --column (\S+)=output": rf"add \1 and \2 {_UNDER_PATHS}",
    r"as in --column HEADING.0=ROLE or HEADING.text=ROLE": f"under Columns or {PATHS_AND_VALUES}",
    r"with --column(?: \w+=\w+)?": "under Columns",
    r"with --set (\S+=\w+)": rf"as \1 {_UNDER_PATHS}",
    r"with --records": _UNDER_PATHS,
    r"--set ": "The value for ",
    r"with the role slice:NAME": "under Columns",
    r"--public": "“Published text”",
    r"--voice-language": "a setting",
}


def _in_page_words(message: object) -> str:
    text = str(message)
    for flag, words in _INSTEAD_OF_FLAGS.items():
        text = re.sub(flag, words, text)
    return text


def switch_to(result: ImportSummary) -> None:
    st.session_state["imported"] = result
    st.session_state["recordings"] = {
        recording.key: recording.audio for recording in result.recordings
    }
    st.session_state["imports"] = st.session_state.get("imports", 0) + 1  # empties the form
    url.rerun_at({"study": result.study.name})


def last_import(view: View) -> None:
    result: ImportSummary | None = st.session_state.get("imported")
    if result is None or result.study != view.data.study:
        return
    run_script("to_top", str(st.session_state["imports"]))
    if result.warnings:
        notice("warning", "\n".join(map(_in_page_words, result.warnings)))
    notice("success", _in_page_words(result.summary()))
    if result.notes:
        notice("info", "\n".join(map(_in_page_words, result.notes)))
    if result.skipped:
        rows = [(error.origin.file, error.origin.row, error.cause) for error in result.skipped]
        with st.expander("The skipped rows"):
            dataframe(pd.DataFrame(rows, columns=["File", "Row", "Cause"]), "skipped_rows")
    with st.container(horizontal=True, vertical_alignment="center"):
        added, arrow = result.added, ":material/arrow_forward:"
        if added.generations and (added.scores or not added.preferences):
            st.page_link("pages/overview.py", label="See the results", icon=arrow)
        if added.preferences:
            st.page_link("pages/arena.py", label="See the battles", icon=arrow)
        st.button(
            "Dismiss", type="tertiary", on_click=st.session_state.pop, args=("imported", None)
        )


def _remembered(slot: str, key: object, read: Callable[[], _Read]) -> _Read:
    """Keep what was read, or its error, in the session, since every click reruns the form."""
    with st.spinner("Reading the files…"):  # on every run, or what follows would shift and close
        try:
            if slot not in st.session_state or st.session_state[slot][0] != key:
                st.session_state[slot] = key, read()
        except VbenchError as error:  # as its words, since its traceback holds the files
            cause = str(error).removesuffix(f". {error.fix}")
            st.session_state[slot] = key, VbenchError(cause, error.fix)
    kept = st.session_state[slot][1]
    if isinstance(kept, VbenchError):
        raise VbenchError(kept.cause, kept.fix)
    return cast(_Read, kept)


def _choices(unpack: _Unpack, given: object, round_: int) -> readers.ReadOptions:
    """Ask how to read the files. `given` changes whenever they do."""
    columns = st.container()
    try:
        asked = paths_and_values(round_)
        tables = _remembered(
            "import_tables", (given, asked), lambda: preview.tables_in(unpack(), asked)
        )
        st.session_state["import_shown"] = given, tables
    except VbenchError:
        # The roles chosen so far are kept only while they are on screen.
        of_files, tables = st.session_state.get("import_shown", (None, []))
        _layouts(columns, tables if of_files == given else [])
        raise
    options = replace(asked, columns={}, layouts=_layouts(columns, tables))
    check_paths(asked, tables)
    found = _remembered(
        "import_found", (given, options), lambda: preview.found_in(unpack(), options)
    )
    st.session_state["import_offers"] = found.criteria, found.may_be_public
    caption(f"Found {', '.join(counted(count, kind) for kind, count in found.kinds.items())}.")
    if found.about_consent:
        notice("warning", "\n".join(found.about_consent))
    skipped = []
    if found.senders:
        skipped = st.multiselect(
            "Leave out these senders",
            found.senders,
            placeholder="Yourself, and anyone who has not agreed",
        )
    return replace(options, skip_senders=skipped)


def _layouts(place: DeltaGenerator, tables: list[preview.TablePreview]) -> list[Layout]:
    with place:
        return [layout_choice(table, number) for number, table in enumerate(tables, 1)]


def _preview(
    contents: readers.InputFiles, choices: readers.ReadOptions, locale: str | None
) -> None:
    """Show the prompts and what they lose. Nothing else shows the personal data itself."""
    settings = StudySettings(locale=locale) if locale else StudySettings()
    inspected = inspect_sources(open_in_locale(contents, choices, locale), settings)
    rows = [
        {
            "Prompt, as it will be stored": item.row["text"],
            "Removed": "; ".join(found.value for found in item.found),
            **{
                column_label(field): value_label(field, item.row[field] or "unknown")
                for field in ("language", "band", "bucket")
            },
            **{f"Slice: {name}": value for name, value in item.row.get("fields", {}).items()},
        }
        for item in sorted(inspected, key=lambda item: not item.found)
    ]
    caption(
        f"{counted(len(rows), 'prompt')}; those with personal data come first. "
        + " ".join([*inspected.notes, "Nothing is stored yet."])
    )
    if rows:
        dataframe(pd.DataFrame(rows), "preview_rows")


def _criterion_settings(criteria: list[str]) -> tuple[dict[str, str], dict[str, float]]:
    """Ask for the scale and the pass mark of each criterion that the tables name."""
    scales, marks = dict[str, str](), dict[str, float]()
    for number, name in enumerate(criteria[:_MOST_CRITERIA], 1):
        cells = st.grid(3, min_column_width=200, vertical_alignment="center")
        cells.html(verbatim(name, "vb-model"))
        scale = cells.text_input(
            f"Scale of criterion {number}",
            placeholder="Scale, if not the one above",
            key=f"scale_of_{name}",
            label_visibility="collapsed",
        )
        mark = cells.number_input(
            f"Pass mark of criterion {number}",
            value=None,
            step=1.0,
            placeholder="Pass mark",
            key=f"pass_mark_of_{name}",
            label_visibility="collapsed",
        )
        scales |= {name: scale} if scale.strip() else {}
        marks |= {} if mark is None else {name: mark}
    return scales, marks


def _flags(round_: int) -> ImportFlags:
    # As the files last showed them, so that a passing error does not clear what was typed.
    named, may_be_public = st.session_state.get("import_offers", ([], False))
    criteria = [name for name in named if name != OVERALL]
    with st.expander("Settings"):
        cells = st.grid(3, min_column_width=200)
        locale = cells.selectbox(
            "Locale",
            locale_codes(),
            index=None,
            placeholder="India",
            format_func=lambda code: locale_to_show(code).name,
            key="import_locale",
            help="A new study's locale decides how regions, phone numbers and amounts are read, "
            "and whether romanised Hindi or Urdu is labelled Hindi or Urdu.",
        )
        scale = cells.text_input("Score scale", placeholder="1-5")
        pass_mark = cells.number_input("Pass mark", value=None, step=1.0, placeholder="4")
        heavy = cells.text_input("Latin share of heavy code-mix", placeholder="0.2-0.8")
        spoken = cells.selectbox(
            "Language of voice notes",
            language_codes(),
            index=None,
            placeholder="The sender's own",
            format_func=language_name,
        )
        if criteria:
            caption("Each criterion may have a scale and a pass mark of its own.")
        scales, marks = _criterion_settings(criteria)
    skip = st.checkbox("Skip bad rows, and list them")
    public = may_be_public and st.checkbox(
        "Published text with no participants: keep it as it is",
        help="No personal data is then removed before it is stored, sent to models or published.",
        key=f"public_{round_}",
    )
    return ImportFlags(
        locale=locale,
        scale=scales | ({OVERALL: scale} if scale.strip() else {}),
        pass_mark=marks | ({} if pass_mark is None else {OVERALL: pass_mark}),
        heavy_band=heavy.strip(),
        skip_bad_rows=skip,
        voice_language=spoken,
        public=public,
    )


def _import(store: Store, name: str, sources: list[Source], flags: ImportFlags) -> ImportSummary:
    progress = st.empty()

    def show(done: int, total: int) -> None:
        progress.progress(done / total, f"Transcribing voice note {done + 1} of {total}…")

    return import_sources(store, name, sources, flags.import_options(show))


def _refuse(error: VbenchError) -> None:
    notice("error", f"{_in_page_words(error)} Nothing was imported.")


def import_form(store: Store, label: str) -> None:
    round_ = st.session_state.get("imports", 0)
    uploads = st.file_uploader(
        label,
        readers.suffixes(),
        accept_multiple_files=True,
        key=f"files_{round_}",
        max_upload_size=limits.UPLOAD_BYTES // limits.MB,
    )
    left, right = st.columns(2)
    path = left.text_input("Or a file or folder on this machine", key=f"path_{round_}").strip()
    name = right.text_input(
        "Study name", placeholder="A new study, or one to add to", key=f"name_{round_}"
    )
    is_empty = not uploads and not path

    @cache
    def unpack() -> readers.InputFiles:
        contents = readers.unpack_uploads((file.name, file.getvalue()) for file in uploads)
        return readers.unpack_paths([Path(path)], contents) if path else contents

    # Its box comes later on the page, but the files are read with its words.
    locale = locale_for(store, name, st.session_state.get("import_locale"))
    choices: readers.ReadOptions | None = None
    with st.container():
        try:
            if is_empty:  # what was read has people's names in it
                for slot in ("import_tables", "import_shown", "import_found", "import_offers"):
                    st.session_state.pop(slot, None)
            else:
                given = [file.file_id for file in uploads], path, path and preview.stamp(Path(path))
                with using_locale(code := locale or StudySettings().locale):
                    choices = _choices(unpack, (given, code), round_)
        except VbenchError as error:
            _refuse(error)
    flags = _flags(round_)
    with st.container(horizontal=True):
        importing = st.button("Import", type="primary", disabled=choices is None)
        previewing = st.button("Preview the prompts", disabled=choices is None)
    if choices is None:
        return
    choices = replace(choices, public=flags.public)
    try:
        if previewing:
            with st.spinner("Removing personal data and labelling…"):
                _preview(unpack(), choices, locale)
        if importing:
            if not name.strip():
                raise VbenchError("The study has no name", "Type one under Study name.")
            with st.spinner("Removing personal data, labelling and storing…"):
                result = _import(store, name, open_in_locale(unpack(), choices, locale), flags)
            switch_to(result)
    except VbenchError as error:
        _refuse(error)
