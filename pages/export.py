"""Can I put this in my paper, and can others check it?"""

import streamlit as st

from vbench.pipeline.export.editing import pin_usual_items
from vbench.store import pins
from vbench.text.labels import counted
from vbench.ui import shell
from vbench.ui.export import writeup
from vbench.ui.export.names import names_editor
from vbench.ui.widgets.safe_text import caption, finding

view = shell.open_page("Export")
data = view.data
items = pins.pinned(data.store, data.study.id)
figures = sum(item.chart is not None for item in items)
finding(
    f"The write-up has {counted(figures, 'figure')} and {counted(len(items) - figures, 'table')}."
    if items
    else "Nothing is pinned, so the export holds the usual figures and tables for this study"
    + (", on the chosen criterion." if view.settings.criteria else ".")
)
caption(
    "Press Pin beside any chart or table to add it here. It keeps the filters that it had then, "
    "and those on this page do not apply. Figures come as SVG, PDF and PNG, and tables as LaTeX "
    "and Markdown, each with its CSV and caption. One HTML report holds them all, with the methods."
)
writeup.export_form(data, items)
names = st.expander("Display names, order and colours", key="display_names", on_change="rerun")
if names.open:
    with names:
        names_editor(data)
if items:
    st.subheader("Pinned", anchor=False)
    writeup.pinned_list(data, items)
elif st.button("Pin the usual ones, to edit them"):
    with st.spinner("Computing the reports"):
        pin_usual_items(data)
    st.rerun()
