"""Small scripts that put right what Streamlit does in the browser."""

from pathlib import Path

import streamlit as st


def run_script(name: str, once_for: str = "") -> None:
    """Run `<name>.js` when it first appears on the page, and again if `once_for` changes."""
    source = (Path(__file__).parent / f"{name}.js").read_text(encoding="utf-8")
    with st.container(key=f"hidden_{name}"):
        st.components.v2.component(f"vbench_{name}", js=source)(key=f"{name}_{hash(once_for)}")
