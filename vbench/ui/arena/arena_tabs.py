"""The Arena page's tabs, but for the win matrix."""

from dataclasses import replace

import streamlit as st

from vbench.analysis.battles import battles, pairwise_versions
from vbench.analysis.view import View
from vbench.domain.report import Report
from vbench.domain.study import JudgeVersion
from vbench.reports.elo.cost import ELO_COST
from vbench.reports.elo.rankings import RANKINGS
from vbench.reports.elo.ratings import ELO
from vbench.reports.elo.request import LENGTH, MEAN
from vbench.reports.preferences.agreement import PREFERENCES, consistency_in_words
from vbench.reports.preferences.biases import PAIRWISE_BIASES
from vbench.reports.preferences.outcomes import naming_columns
from vbench.reports.preferences.raw_rows import BATTLES
from vbench.reports.preferences.sources import sources
from vbench.reports.registry import REPORTS
from vbench.reports.spec import worded
from vbench.ui import shell, url
from vbench.ui.arena import pickers
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.names import model_options
from vbench.ui.widgets.safe_text import caption, finding, notice

_LARGEST_RATING = 100_000.0
_POSITION = ("n_battles", "n_swapped", "position_consistency", "first_share", "tie_share")


def _chart_and_table(report: Report, key: str) -> None:
    spec = REPORTS[report.name]
    if (name := spec.chart_for(report)) and spec.charts[name].can_draw(report):
        report_blocks.chart(report, f"{key}_chart")
        if marks := worded(spec.charts[name].key, report):
            caption(marks)
    if len(report.table):
        report_blocks.table(report, key)


def _anchor_picker(view: View) -> str | None:
    frame, names = battles(view, None), view.data.cells.models
    models = sorted(names[at] for at in {*frame["model_a"].unique(), *frame["model_b"].unique()})
    options = {"": f"Mean of {MEAN:.0f}"} | model_options(view, models)
    tip = (
        "Only the gaps between ratings mean anything. To compare with a paper, give one model the "
        "rating that it has there."
    )
    if not (model := url.choice("Anchor", "anchor", options, dropdown=True, width=190, help=tip)):
        url.write("anchor_at", [])
        return None
    look = {"format": "%g", "step": 100.0, "placeholder": f"{MEAN:.0f}", "width": 140}
    rating = url.number("Its rating", "anchor_at", -_LARGEST_RATING, _LARGEST_RATING, **look)
    return f"{model}={MEAN if rating is None else rating:g}"


def ratings(view: View) -> None:
    headline = st.container()
    with report_blocks.controls():
        version = pickers.version_picker(view)
        source = pickers.source_picker(view, version)
        by = pickers.split_picker(view)
        tip = "Controlled: rate the models as if both answers in a battle were equally long."
        control = url.choice("Length", "control", {"none": "As is", LENGTH: "Controlled"}, help=tip)
        anchor = _anchor_picker(view)
    report = ELO.run(
        view,
        version=version,
        by=by,
        score=source,
        anchor=anchor,
        control=control if control == LENGTH else None,
    )
    with headline:
        report_blocks.headline(report)
        if "human" not in sources(view):
            notice("unsure", "Nobody has voted, so these ratings rest on the judge alone.")
            pickers.offer("rate")
    _chart_and_table(report, "elo")
    name = report_blocks.file_name(BATTLES.name)
    report_blocks.csv_button(name, lambda: BATTLES.run(view), "battles", "Every battle, as CSV")


def cost(view: View) -> None:
    shell.require_costs(view, "cost to set against the ratings")
    headline = st.container()
    with report_blocks.controls():
        version = pickers.version_picker(view)
        source = pickers.source_picker(view, version)
    report = ELO_COST.run(view, version=version, score=source)
    with headline:
        report_blocks.headline(report)
    _chart_and_table(report, "elo_cost")


def _require_judge(view: View) -> None:
    if "judge" not in sources(view):
        pickers.stop_for_lack(
            "Only people have decided these battles, so there is no judge to check.", "judge"
        )


def _versions_picker(view: View) -> list[JudgeVersion]:
    """Ask for one pairwise judge version, or all of them."""
    every = pairwise_versions(view.data, None, None)
    if len(every) > 1 and url.choice("Judges", "judges", {"one": "One", "all": "All"}) == "all":
        return every
    return [pickers.version_picker(view) or every[0]]


def agreement(view: View) -> None:
    _require_judge(view)
    headline = st.container()
    with report_blocks.controls():
        versions = _versions_picker(view)
        by = pickers.split_picker(view)
    report = PREFERENCES.run(view, by, versions)
    with headline:
        report_blocks.headline(report)
        if not report.table["n_voted"].any():
            pickers.offer("rate", "upload")
    if report.table["kappa"].notna().any():
        report_blocks.chart(report, "preferences_chart")
        caption(
            "How well two people agree is about the best that a judge can do. For a fair "
            "comparison, use the judge's agreement with one person, since a majority is "
            "easier to agree with."
            if report.table["n_voted_twice"].any()
            else "No battle here has two votes, so how well people agree is not known."
        )
    report_blocks.table(report, "preferences")


def biases(view: View) -> None:
    _require_judge(view)
    headline = st.container()
    with report_blocks.controls():
        versions = _versions_picker(view)
        by = pickers.split_picker(view)
    report, orders = PAIRWISE_BIASES.run(view, by, versions), PREFERENCES.run(view, by, versions)
    with headline:
        report_blocks.headline(report)
    _chart_and_table(report, "pairwise_biases")
    st.subheader("With the sides swapped", anchor=False)
    overall = PREFERENCES.run(view, None, versions) if by else orders
    finding(consistency_in_words(overall.records[0], view.display.version(versions[0])))
    shown = (*naming_columns(versions), *_POSITION)
    report_blocks.table(replace(orders, headline=shown, method=""), "swapped")


def rankings(view: View) -> None:
    headline = st.container()
    with report_blocks.controls():
        version = pickers.version_picker(view)
    report = RANKINGS.run(view, version=version)
    with headline:
        report_blocks.headline(report)
        if report.table[["judge_score", "human_score"]].isna().all(axis=None):
            notice("info", "The answers in these battles have no scores to rank the models by.")
            if not view.data.store.read_only:
                url.link_to("judge", "Have a judge score them")
    _chart_and_table(report, "rankings")
