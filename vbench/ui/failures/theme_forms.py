"""Editing themes in the browser."""

from collections.abc import Callable
from dataclasses import asdict
from uuid import uuid4

import streamlit as st

from vbench.analysis.view import View
from vbench.domain.keys import content_key
from vbench.domain.schema import LONGEST_NAME, schema_name
from vbench.domain.themes import LONGEST_DESCRIPTION, Theme
from vbench.pipeline.themes import editing
from vbench.pipeline.themes.editing import Edits
from vbench.ui import url
from vbench.ui.widgets.run_controls import kept
from vbench.ui.widgets.safe_text import announce, caption, errors_shown, flash


def _save(view: View, edits: Edits, done: str, form: str = "") -> None:
    with errors_shown():
        notes = editing.edit_themes(view.data.store, view.data.study.name, edits)
        _close(form)
        if edits.rename or edits.merge or edits.remove:
            _drop_filter(view)
        flash(" ".join([done, *notes]))


def _drop_filter(view: View) -> None:
    """Drop any filter on themes, which may name one that has gone."""
    where = st.query_params.get_all("where")
    url.write("where", [one for one in where if one.partition("=")[0] != view.data.theme_field])


def _popover(view: View, label: str, key: str, content: Callable[[], None]) -> None:
    """Draw its content only while it is open. It closes once the themes have changed."""
    revision = view.data.themes and view.data.themes.made.revision
    box = st.popover(label, key=f"theme_{key}_{revision}", on_change="rerun", size="small")
    if box.open:
        with box:
            content()


def _key(view: View, theme: Theme, what: str) -> str:
    """Name a form. What is typed in it lasts until it is closed, or its own theme changes."""
    assert view.data.themes
    return f"theme_{what}_{content_key(view.data.themes.made.identity, asdict(theme))[:12]}"


def _opener(label: str, key: str) -> None:
    """Open a form in the page. A popover would drop its text at a click elsewhere."""
    if st.button(label, key=f"{key}_opener", size="small"):
        st.session_state[key] = st.session_state.get(key) or uuid4().hex


def _close(key: str) -> None:
    st.session_state.pop(key, None)


def _is_confirmed(label: str, key: str) -> bool:
    with st.container(horizontal=True, gap="xsmall"):
        is_pressed = st.button(label, key=f"{key}_confirm", type="primary")
        st.button("Cancel", key=f"{key}_cancel", on_click=_close, args=(key,))
    return is_pressed


def _name_and_description(theme: Theme, form: str) -> tuple[str, str]:
    name = st.text_input("Name", theme.name, max_chars=LONGEST_NAME, **kept(form, "name"))
    description = st.text_area(
        "Description",
        theme.description,
        max_chars=LONGEST_DESCRIPTION,
        help="A model that sorts the failures reads this.",
        **kept(form, "description"),
    )
    return name or "", description or ""


def edit_buttons(view: View, theme: Theme) -> None:
    assert view.data.themes
    key = f"{theme.id}_{view.data.themes.made.revision}"
    others = [name for name in view.data.themes.names if name != theme.name]

    def more() -> None:
        if others:
            with st.form(f"theme_merge_{key}", border=False, width=420):
                heir = st.selectbox("Move its failures to", others)
                if st.form_submit_button("Merge"):
                    _save(view, Edits(merge={theme.name: heir}), "Merged the themes.")
        if st.button("Remove the theme", key=f"remove_{key}", help="Its failures become unsorted."):
            _save(view, Edits(remove=[theme.name]), "Removed the theme.")

    _opener("Edit", _key(view, theme, "edit"))
    _popover(view, "Merge or remove", f"more_{theme.id}", more)
    _opener("Make a failure mode", _key(view, theme, "mode"))


def open_forms(view: View, theme: Theme) -> None:
    """Draw the forms that a theme's `edit_buttons` have opened."""
    if form := st.session_state.get(key := _key(view, theme, "edit")):
        with st.container(border=True):
            name, description = _name_and_description(theme, form)
            if _is_confirmed("Save", key):
                edits = Edits(rename={theme.name: name}, describe={theme.name: description})
                _save(view, edits, "Saved the theme.", key)
    if form := st.session_state.get(key := _key(view, theme, "mode")):
        with st.container(border=True):
            usual = schema_name(theme.name)
            mode = st.text_input("The failure mode's name", usual, **kept(form, "name"))
            caption(f"It takes the theme's description. {editing.WHAT_A_MODE_DOES}")
            if _is_confirmed("Add the failure mode", key):
                with errors_shown():
                    store, study = view.data.store, view.data.study.name
                    said = editing.declare_theme(store, study, theme.name, mode)
                    _close(key)
                    announce("success", " ".join(said))


def new_theme_form(view: View) -> None:
    if form := st.session_state.get(key := _key(view, Theme(""), "add")):
        with st.container(border=True):
            name, description = _name_and_description(Theme(""), form)
            caption("It has no failures until a model sorts them.")
            if _is_confirmed("Add", key):
                _save(view, Edits(add={name: description}), "Added the theme.", key)


def list_buttons(view: View) -> None:
    def clear() -> None:
        caption("This removes every theme, with your edits. Failure modes stay.")
        if st.button("Remove them"):
            with errors_shown():
                editing.clear_themes(view.data.store, view.data.study.name)
                _drop_filter(view)
                flash("Removed the themes.")

    _opener("Add a theme", _key(view, Theme(""), "add"))
    _popover(view, "Remove all", "clear", clear)
