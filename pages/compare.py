"""Which of two models is better, and where? And how did each model do on each prompt?"""

import streamlit as st

from vbench.ui import shell, url
from vbench.ui.compare.grid_tab import grid_tab
from vbench.ui.compare.head_to_head_tab import head_to_head_tab
from vbench.ui.widgets import report_blocks

view = shell.open_page("Compare")
shell.require_generations(view)

headline = st.container()
with st.container(horizontal=True, vertical_alignment="bottom"):
    tab, _ = url.tabs({"head-to-head": "Head to head", "grid": "Grid"})
    source = report_blocks.score_picker(view)
shell.require_scores(view, source)
(grid_tab if tab == "grid" else head_to_head_tab)(view, source, headline)
