"""Editing themes in the browser."""

from collections.abc import Callable

import streamlit as st

from vbench.analysis.view import View
from vbench.domain.schema import LONGEST_NAME, schema_name
from vbench.domain.themes import LONGEST_DESCRIPTION, Theme
from vbench.pipeline.themes import editing
from vbench.pipeline.themes.editing import Edits
from vbench.ui import url
from vbench.ui.widgets.safe_text import announce, caption, errors_shown, flash


def _save(view: View, edits: Edits, done: str) -> None:
    with errors_shown():
        notes = editing.edit_themes(view.data.store, view.data.study.name, edits)
        if edits.rename or edits.merge or edits.remove:
            _drop_filter(view)
        flash(" ".join([done, *notes]))


def _drop_filter(view: View) -> None:
    """Drop any filter on themes, which may name one that has gone."""
    kept = st.query_params.get_all("where")
    url.write("where", [one for one in kept if one.partition("=")[0] != view.data.theme_field])


def _popover(view: View, label: str, key: str, content: Callable[[], None]) -> None:
    """Draw its content only while it is open. It closes once the themes have changed."""
    revision = view.data.themes and view.data.themes.made.revision
    box = st.popover(label, key=f"theme_{key}_{revision}", on_change="rerun", size="small")
    if box.open:
        with box:
            content()


def _name_and_description(theme: Theme, key: str) -> tuple[str, str]:
    name = st.text_input("Name", theme.name, max_chars=LONGEST_NAME, key=f"{key}_name")
    description = st.text_area(
        "Description",
        theme.description,
        max_chars=LONGEST_DESCRIPTION,
        key=f"{key}_description",
        help="A model that sorts the failures goes by this.",
    )
    return name, description


def edit_button(view: View, theme: Theme) -> None:
    assert view.data.themes
    key = f"{theme.id}_{view.data.themes.made.revision}"
    others = [name for name in view.data.themes.names if name != theme.name]

    def edit() -> None:
        with st.form(f"theme_edit_{key}", border=False, width=420):
            name, description = _name_and_description(theme, key)
            if st.form_submit_button("Save", type="primary"):
                edits = Edits(rename={theme.name: name}, describe={theme.name: description})
                _save(view, edits, "Saved the theme.")

    def more() -> None:
        if others:
            with st.form(f"theme_merge_{key}", border=False, width=420):
                heir = st.selectbox("Move its failures to", others)
                if st.form_submit_button("Merge"):
                    _save(view, Edits(merge={theme.name: heir}), "Merged the themes.")
        if st.button("Remove the theme", key=f"remove_{key}", help="Its failures become unsorted."):
            _save(view, Edits(remove=[theme.name]), "Removed the theme.")

    def declare() -> None:
        with st.form(f"theme_mode_{key}", border=False, width=420):
            name = st.text_input("The failure mode's name", schema_name(theme.name))
            caption(f"It takes the theme's description. {editing.WHAT_A_MODE_DOES}")
            if st.form_submit_button("Add the failure mode"):
                with errors_shown():
                    store, study = view.data.store, view.data.study.name
                    said = editing.declare_theme(store, study, theme.name, name)
                    announce("success", " ".join(said))

    _popover(view, "Edit", f"edit_{theme.id}", edit)
    _popover(view, "Merge or remove", f"more_{theme.id}", more)
    modes = len(view.settings.failure_modes)
    _popover(view, "Make a failure mode", f"mode_{theme.id}_{modes}", declare)


def list_buttons(view: View) -> None:
    def add() -> None:
        with st.form("theme_add", border=False, width=420):
            name, description = _name_and_description(Theme(""), "new_theme")
            caption("It has no failures until a model sorts them.")
            if st.form_submit_button("Add", type="primary"):
                _save(view, Edits(add={name: description}), "Added the theme.")

    def clear() -> None:
        caption("This removes every theme, with your edits. Failure modes stay.")
        if st.button("Remove them"):
            with errors_shown():
                editing.clear_themes(view.data.store, view.data.study.name)
                _drop_filter(view)
                flash("Removed the themes.")

    _popover(view, "Add a theme", "add", add)
    _popover(view, "Remove all", "clear", clear)
