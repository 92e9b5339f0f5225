"""The Upload page's forms: importing, simulating, and a study's settings."""

from pathlib import Path

import pandas as pd
import streamlit as st

from vbench.analysis.view import View
from vbench.domain.errors import VbenchError
from vbench.domain.study import HeavyBand, Scale
from vbench.formats.sources import SUFFIXES, open_bytes, open_path
from vbench.pipeline.importing import Imported, ImportOptions, import_sources
from vbench.pipeline.settings import change_settings
from vbench.pipeline.simulation import study as simulation
from vbench.pipeline.simulation.truth import PROMPTS
from vbench.store.database import Store
from vbench.text.locales import load_locale, locale_codes
from vbench.ui.plain import notice, show_error


def _switch_to(result: Imported) -> None:
    st.session_state["imported"] = result
    st.query_params.from_dict({"study": result.study.name})
    st.rerun()


def last_import(view: View) -> None:
    result: Imported | None = st.session_state.get("imported")
    if result is None or result.study.name != view.data.study.name:
        return
    notice("success", result.summary())
    for note in result.notes:
        notice("info", note)
    if result.skipped:
        rows = [(error.origin.file, error.origin.row, error.cause) for error in result.skipped]
        with st.expander("The skipped rows"):
            st.dataframe(pd.DataFrame(rows, columns=["File", "Row", "Cause"]), hide_index=True)
    st.page_link("pages/overview.py", label="See the results", icon=":material/arrow_forward:")


def import_form(store: Store) -> None:
    with st.form("import", border=False):
        files = st.file_uploader(
            "Long tables, or a zipped PARIKSHA checkout", SUFFIXES, accept_multiple_files=True
        )
        left, right = st.columns(2)
        path = left.text_input("Or a file or folder on this machine", placeholder="~/PARIKSHA")
        name = right.text_input("Study name", placeholder="A new study, or one to add to")
        with st.expander("Settings for a new study"):
            columns = st.columns(4)
            locale = columns[0].selectbox(
                "Locale",
                locale_codes(),
                index=None,
                placeholder="India",
                format_func=lambda code: load_locale(code).name,
            )
            scale = columns[1].text_input("Score scale", placeholder="1-5")
            pass_mark = columns[2].number_input("Pass mark", value=None, step=1.0, placeholder="4")
            heavy = columns[3].text_input("Latin share of heavy code-mix", placeholder="0.2-0.8")
        skip = st.checkbox("Skip bad rows, and list them")
        if not st.form_submit_button("Import", type="primary"):
            return
    try:
        if not files and not path.strip():
            raise VbenchError("There is nothing to import", "Choose a file, or type a path.")
        if not name.strip():
            raise VbenchError("The study has no name", "Type one under Study name.")
        options = ImportOptions(
            locale=locale,
            scale=Scale.parse(scale) if scale.strip() else None,
            pass_mark=pass_mark,
            heavy_band=HeavyBand.parse(heavy) if heavy.strip() else None,
            skip_bad_rows=skip,
        )
        with st.spinner("Importing…"):
            sources = [open_bytes(file.getvalue(), file.name) for file in files]
            sources += [open_path(Path(path.strip()))] if path.strip() else []
            result = import_sources(store, name, sources, options)
    except VbenchError as error:
        st.session_state.pop("imported", None)
        notice(
            "error", f"{error} Nothing was imported.".replace("--skip-bad-rows", "“Skip bad rows”")
        )
    else:
        _switch_to(result)


def simulate_form(store: Store) -> None:
    with st.form("simulate", border=False):
        first, second, third = st.columns(3)
        name = first.text_input("Name of the simulated study")
        prompts = second.number_input("Prompts", 1, value=PROMPTS)
        seed = third.number_input("Seed", 0, value=simulation.DEFAULT_SEED)
        if not st.form_submit_button("Simulate"):
            return
    try:
        with st.spinner("Simulating…"):
            result = simulation.simulate(store, name, prompts, seed)
    except VbenchError as error:
        show_error(error)
    else:
        _switch_to(result)


def settings_form(view: View) -> None:
    data, scale = view.data, view.settings.scale
    with st.form(f"settings_{data.study.id}", border=False):
        left, right = st.columns(2)
        primary = left.selectbox(
            "Primary judge",
            data.versions,
            index=data.versions.index(data.study.primary) if data.study.primary else None,
            help="Pages and reports use it unless you choose another.",
        )
        pass_mark = right.number_input(
            "Lowest correct score",
            float(scale.low),
            float(scale.high),
            float(view.settings.pass_mark),
            0.5,
        )
        if not st.form_submit_button("Save settings"):
            return
    try:
        change_settings(data, primary=primary, pass_mark=pass_mark)
    except VbenchError as error:
        show_error(error)
    else:
        st.rerun()
