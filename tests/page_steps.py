"""Running one page's script with AppTest, which needs no server or browser."""

import html
from unittest.mock import patch

import streamlit as st
from helpers import ROOT
from streamlit.testing.v1 import AppTest


def _script(path, title, read_only):
    import runpy

    import streamlit as st

    from vbench.store.database import Store
    from vbench.ui import url
    from vbench.ui.filters import filter_bar

    url.begin_run(title)
    store = Store()
    store.read_only = read_only
    st.session_state["view"] = filter_bar(store)
    runpy.run_path(path)


def _link(path, *, query_params, **_):
    st.html(f"[{path} {query_params.get('with', '')}]")


def run_page(name, read_only=False, **params):
    """Its links, which need the navigation, are written out."""
    path = str(ROOT / "pages" / f"{name}.py")
    app = AppTest.from_function(_script, args=[path, name.capitalize(), read_only])
    app.query_params.update(params)
    with patch("streamlit.page_link", _link):
        assert not app.run(timeout=120).exception
    return app


def text_of(app):
    return html.unescape(" ".join(element.proto.body for element in app.get("html")))
