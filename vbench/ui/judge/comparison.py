"""Two judge versions side by side."""

import streamlit as st

from vbench.analysis.battles import pairwise_versions
from vbench.analysis.cases.working import held_out_uses, uses_in_words
from vbench.analysis.view import View
from vbench.analysis.warnings.fitted import edited
from vbench.domain.report import Report
from vbench.domain.study import JudgeVersion
from vbench.reports.agreement.ranking import RANKING
from vbench.reports.agreement.shifts import SHIFTS
from vbench.reports.agreement.versions import (
    MOVED,
    NO_DIFFERENCE,
    TOO_FEW,
    VERSIONS,
    Pair,
    moved_rows,
    on_held_out,
)
from vbench.ui import shell, url
from vbench.ui.judge.pairwise import how_few, pair_comparison
from vbench.ui.rate.deciding import offer_for_versions
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.cases import case_list
from vbench.ui.widgets.names import version_options, without
from vbench.ui.widgets.safe_text import caption, finding, notice


def _pick(view: View) -> tuple[JudgeVersion, JudgeVersion]:
    """Ask for two versions. By default B is the filter bar's, and A is a sibling of it."""
    data = view.data
    known = {str(version): version for version in data.version_ids if version in data.versions}
    rivals = [version for version in known.values() if version != view.judge]
    siblings = [version for version in rivals if view.judge and version.judge == view.judge.judge]
    left, right = st.columns(2)
    with left:
        names = version_options(view, sorted(known.values(), key=str))
        a = known[url.choice("Version A", "a", names, str((siblings or rivals)[-1]), dropdown=True)]
    with right:
        others = sorted(
            (version for version in known.values() if version != a),
            key=lambda version: (version.judge != a.judge, version != view.judge, version),
        )
        names = without(names, a)
        b = known[url.choice("Version B", "b", names, str(others[0]), dropdown=True)]
    # Always in the link: the defaults move as versions are added.
    url.write("a", [str(a)])
    url.write("b", [str(b)])
    return a, b


def _headline(view: View, pair: Pair, overall: Report) -> Report:
    """Say which is better, and give the report that says it.

    Only the held-out prompts can speak for a version that was written from the working ones.
    """
    if not (fitted := edited(view, pair)) or "split" in view.filters.active():
        report_blocks.headline(overall)
        return overall
    fair = VERSIONS.run(on_held_out(view), pair)
    if fair.table.empty:
        report_blocks.headline(overall)
        return overall
    said = VERSIONS.finding(fair)
    if not said.startswith(tuple(map(view.display.version, pair))):
        said = said[0].lower() + said[1:]
    finding(f"On the held-out prompts, {said}")
    report_blocks.warnings(fair)
    caption(
        f"{view.display.version(fitted[0])} was written after reading the working prompts. "
        "The chart and the first "
        "table include those, so they may make it look better than it is. "
        f"{uses_in_words(held_out_uses(view.data))}"
    )
    return fair


def _shifts(report: Report) -> None:
    if len(report.table):
        report_blocks.chart(report, "shifts_chart")
        report_blocks.table(report, "shifts")


def comparison(view: View) -> None:
    if pairwise := len(pairwise_versions(view.data, None, None)):
        kinds = {"scores": "Scores", "pairs": "Pairs"}
        usual = "pairs" if pairwise > len(view.data.versions) else "scores"
        if url.choice("Compare versions on", "of", kinds, usual) == "pairs":
            pair_comparison(view)
            return
    if len(view.data.versions) < 2:
        has = how_few(view, view.data.versions)
        notice(
            "info",
            f"A comparison needs two judge versions, and this study has {has}. Make one on the "
            "Edit instructions tab, or add a judge on the Re-judge tab.",
        )
        return
    headline = st.container()
    pair = _pick(view)
    overall = VERSIONS.run(view, pair)
    if overall.table.empty:
        shifts = SHIFTS.run(view, pair)
        with headline:
            if len(shifts.table):
                report_blocks.headline(shifts)
            notice(
                "info",
                "No rated generation here was judged by both, so κ cannot say which is better. "
                "Widen the filters, re-judge the rated generations, or upload ratings.",
            )
            offer_for_versions(view, *pair)
        _shifts(shifts)
    else:
        with headline:
            if _headline(view, pair, overall).table["better"].iloc[0] in (NO_DIFFERENCE, TOO_FEW):
                offer_for_versions(view, *pair)
        with report_blocks.controls():
            by = report_blocks.slice_picker(view, model=True)
        report = VERSIONS.run(view, pair, by) if by else overall
        report_blocks.chart(report, "versions_chart")
        report_blocks.table(report, "versions_table")
        st.subheader("On the prompts that you have not read", anchor=False)
        caption(
            "The held-out prompts are the fair test, since lists of disagreements hide them. A "
            "version that gains only on the working prompts has been fitted to those, and is no "
            "better in general."
        )
        report_blocks.table(VERSIONS.run(view, pair, "split"), "split_table")
        fold = st.expander("Which models move", key="fold_shifts", on_change="rerun")
        if fold.open:
            with fold:
                report_blocks.headline(shifts := SHIFTS.run(view, pair))
                _shifts(shifts)

    st.subheader("Scores that moved", anchor=False)
    rows, summary = moved_rows(view, pair)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        caption(f"{summary} Rated ones come first.")
        report_blocks.csv_button(
            report_blocks.file_name("scores-that-moved", *map(str, pair)),
            lambda: MOVED.run(view, pair),
            "moved",
        )
    case_list(view, report_blocks.held_out_filter(view, rows), list(pair))


def all_versions(view: View) -> None:
    overall = RANKING.run(view)
    if len(overall.table) < 2:
        shell.stop_for_lack("A ranking needs ratings, and two judge versions that scored them.")
    report_blocks.headline(overall)
    with report_blocks.controls():
        by = report_blocks.slice_picker(view, split=True, model=True)
    report = RANKING.run(view, by) if by else overall
    report_blocks.chart(report, "ranking_chart")
    report_blocks.table(report, "ranking")
