"""Saving the page, its filters and its choices under a name, and going back to them."""

from collections.abc import Collection

import streamlit as st

from vbench.domain.annotations import LONGEST_VIEW_NAME, SavedView
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.study import StudyRecord
from vbench.pipeline import annotating
from vbench.pipeline.rating.roster import PARAMETER
from vbench.store import saved_views
from vbench.store.database import Store
from vbench.ui import url
from vbench.ui.widgets.safe_text import caption, errors_shown, escaped, notice

_NOT_SAVED = ("study", PARAMETER)  # so that a view outlives a rename, and holds no rater's link


def _savable(params: dict[str, list[str]]) -> dict[str, list[str]]:
    return {name: values for name, values in params.items() if name not in _NOT_SAVED}


def saved_views_menu(store: Store, study: StudyRecord, pages: Collection[str]) -> None:
    """Draw the owner's list of views. `pages` are the names that a URL can have."""
    menu = st.expander("Saved views", key="saved_views", on_change="rerun", type="compact")
    if not menu.open:
        return
    with menu, errors_shown():
        listed = st.container(gap="xsmall")
        with errors_shown():
            _save_form(store, study)
        with store.reading() as connection:
            views = saved_views.saved(connection, study.id)
        for view in views.values():
            with listed:
                _row(store, study, view, pages)


def _save_form(store: Store, study: StudyRecord) -> None:
    with st.form("save_view", border=False):
        name = st.text_input("Name this view", max_chars=LONGEST_VIEW_NAME)
        is_saving = st.form_submit_button("Save view")
    if not is_saving:
        caption("A view keeps the page, its filters and its choices.")
        return
    page, params = st.session_state["page"].lower(), url.shared_params() | url.own_params()
    _, warnings = annotating.save_view(store, study.id, name, page, _savable(params))
    notice("warning" if warnings else "success", " ".join(["Saved.", *warnings]))


def _row(store: Store, study: StudyRecord, view: SavedView, pages: Collection[str]) -> None:
    key = hash((study.id, view.name))
    st.html(f'<div class="vb-model"><bdi>{escaped(view.name)}</bdi></div>')
    with st.container(horizontal=True, gap="xsmall", key=f"view_{key}"):
        if st.button("Open", key=f"open_view_{key}", size="small"):
            if view.page not in pages:
                cause = f"This version of vbench has no page {quoted(view.page)}"
                raise VbenchError(cause, "Remove the view, or upgrade vbench.")
            params = {"study": [study.name], **_savable(view.params)}
            st.switch_page(f"pages/{view.page}.py", query_params=params)
        if st.button("Remove", key=f"remove_view_{key}", size="small", type="tertiary"):
            annotating.remove_view(store, study.id, view.name)
            st.rerun()
