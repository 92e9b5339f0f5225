"""The dashboard's navigation. Start it with `vbench` or `streamlit run app.py`."""

import streamlit as st

from vbench.ui import shell
from vbench.ui.server import lifespan

TASKS = {
    "Compare models": ("Overview", "Failures", "Compare", "Arena", "Suites"),
    "Check the judge": ("Agreement", "Judge", "Rate"),
    "Cut costs": ("Frontier", "Routing"),
    "Add data": ("Prompts", "Runs", "Upload"),
    "Write up": ("Export",),
}
OWNER_ONLY = ("Rate", "Prompts", "Runs", "Upload", "Export")


def main() -> None:
    shell.run(TASKS, OWNER_ONLY)


# With a plain script, a deep link into a fresh server would skip this file.
app = st.App(main, lifespan=lifespan, routes=shell.ROUTES, middleware=shell.MIDDLEWARE)
