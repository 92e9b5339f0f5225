"""All of a study's criteria at once, on the Overview and Agreement pages."""

import streamlit as st

from vbench.analysis.data import criteria_in_use
from vbench.analysis.view import View
from vbench.domain.report import Report
from vbench.domain.study import JudgeVersion
from vbench.reports.criteria.kappas import KAPPAS
from vbench.reports.criteria.scores import CRITERIA, shared_source
from vbench.reports.results import CRITERIA_RESULTS
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.names import ranked_models
from vbench.ui.widgets.results_table import folded_results
from vbench.ui.widgets.safe_text import caption, notice


def _has_several(view: View) -> bool:
    return len(criteria_in_use(view.data)) > 1


def _warn(report: Report, already: Report | None) -> None:
    """Give the warnings that the page has not given above. Those of one kind end alike."""
    given = tuple(one.rpartition(". ")[2] for one in (already.warnings if already else ()))
    for warning in report.warnings:
        if not warning.endswith(given):
            notice("warning", warning)


def scores(view: View, leaderboard: Report) -> None:
    """Show models × criteria, by the source that the user chose or else by one that all have."""
    if not _has_several(view):
        return
    source = leaderboard.asked["score"]
    if source == "check" or "score" not in st.query_params:
        source = shared_source(view)
    # Unless the user chose a judge, a criterion that this one did not score uses its own.
    chosen = None if view.judge in (None, view.data.default_judge) else [view.judge]
    report = CRITERIA.run(view, None, source, chosen)
    if report.table.empty:
        return
    st.subheader("Every criterion", anchor=False)
    caption(f"{CRITERIA.finding(report)} Darker cells have lower scores.")
    _warn(report, leaderboard)
    report_blocks.chart(report, "criteria_chart", models=ranked_models(leaderboard))
    report_blocks.folded_table("The numbers for every criterion", lambda: report, "criteria")
    folded_results(lambda: CRITERIA_RESULTS.run(view, source, None, chosen), "criteria_results")


def kappa_on_each(view: View, versions: list[JudgeVersion] | None) -> Report | None:
    """Give κ for each criterion in a sentence, and return the report if there is one."""
    if not _has_several(view) or (report := KAPPAS.run(view, None, versions)).table.empty:
        return None
    caption(KAPPAS.finding(report))
    return report


def kappas(report: Report, above: Report | None = None) -> None:
    """Show κ for each criterion as a chart and a table."""
    st.subheader("Every criterion", anchor=False)
    _warn(report, above)
    report_blocks.chart(report, "kappas_chart")
    report_blocks.table(report, "kappas")
