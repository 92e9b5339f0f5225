"""Small scripts that put right what Streamlit does in the browser."""

from pathlib import Path
from typing import Any

import streamlit as st


def script_key(name: str, once_for: str = "") -> str:
    """Give the key under which the session's state has what a script sends."""
    return f"{name}_{hash(once_for)}"


def run_script(name: str, once_for: str = "", *, key: str = "", **options: Any) -> Any:
    """Run `<name>.js` when it first appears on the page, and again if `once_for` changes.

    A page that runs one script twice gives each a `key`. `options` go to the component.
    """
    source = (Path(__file__).parent / f"{name}.js").read_text(encoding="utf-8")
    component = st.components.v2.component(f"vbench_{name}", js=source)
    with st.container(key=f"hidden_{name}{key}"):
        return component(key=script_key(name + key, once_for), **options)
