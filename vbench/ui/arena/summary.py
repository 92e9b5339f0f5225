"""What the Overview page says of a study's battles."""

from typing import NoReturn

import streamlit as st

from vbench.analysis.battles import pairwise_versions
from vbench.analysis.data.preferences import preferences_of
from vbench.analysis.view import View
from vbench.reports.elo.ratings import ELO
from vbench.reports.preferences.sources import best_source
from vbench.text.labels import counted
from vbench.ui import shell, url
from vbench.ui.widgets import report_blocks


def link(view: View) -> None:
    if count := len(preferences_of(view.data).battles):
        url.link_to("arena", f"This study also has {counted(count, 'battle')}. Go to Arena")


def in_place_of_scores(view: View) -> NoReturn:
    """Say which model is best from battles, in a study that has nothing else."""
    version = next(iter(pairwise_versions(view.data, None, None)), None)
    report = ELO.run(view, version=version, score=best_source(view, version))
    report_blocks.headline(report)
    shell.point_to_arena(view)
    if report.table["rating"].notna().any():
        report_blocks.chart(report, "elo_chart")
    st.stop()
