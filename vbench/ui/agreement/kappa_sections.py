"""The Agreement page's first tab: what is known, the table of κ, and one cell's detail."""

import time
from dataclasses import replace

import pandas as pd
import streamlit as st

from vbench.analysis.view import View
from vbench.domain.report import Report, Row
from vbench.domain.slices import slice_values
from vbench.domain.study import Filters, JudgeVersion
from vbench.reports.agreement.ceiling import CEILING
from vbench.reports.agreement.confusion import CONFUSION
from vbench.reports.agreement.kappa_table import KEY, columns_across, version_of
from vbench.reports.agreement.weak_slices import WEAK_SLICES
from vbench.reports.agreement.with_people import AgreementReport, one_cell
from vbench.reports.rendering import arranged
from vbench.reports.wording import judge_of
from vbench.text.labels import slice_label
from vbench.ui import url
from vbench.ui.rate.deciding import offer_for_trust
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.safe_text import Kind, caption, escaped, explained, notice
from vbench.ui.widgets.scripts import run_script

_MOST_ON_A_PHONE = 4  # columns of the table; with more, it scrolls and takes the page's width
_KINDS: dict[str, Kind] = {"trusted": "success", "unreliable": "wrong"}


def what_is_known(report: AgreementReport) -> None:
    items = (
        f"<dt>{escaped(topic)}</dt><dd>{explained(sentences)}</dd>"
        for topic, sentences in sorted(report.known().items(), key=lambda item: item[0] != "Trust")
    )
    st.html(f'<dl class="vb-finding vb-known">{"".join(items)}</dl>')


def table_and_detail(view: View, report: Report, judge: JudgeVersion) -> None:
    """Show the table of κ, and the detail of the cell that was clicked or that the link names."""
    across = columns_across(report)[0]
    if is_wide := across > _MOST_ON_A_PHONE:
        left, right = st.container(), st.container(width=560)
    else:
        left, right = st.columns([3, 2] if across > 2 else 2, gap="large")
    with left:
        with st.container(key="wide_kappas" if is_wide else None):
            report_blocks.chart(report, "kappa_table", "kappa_table")
        caption(f"Click a cell for its detail. {KEY}")
    if cell := report_blocks.clicked_cell("kappa_table"):
        url.write("matrix", [":".join(cell)])
    with right, st.container(key="kappa_detail"):
        _detail(view, report, _cell_picker(report, judge))
    if cell:
        run_script("into_view", str(time.time()), data="kappa_detail")


def _cell_picker(report: Report, judge: JudgeVersion) -> Row:
    rows = {f"{row['slice']}:{version_of(row)}": row for row in arranged(report).records}
    labels = {
        value: f"{slice_label(report, row['slice'])}: {judge_of(report, row)}"
        for value, row in rows.items()
    }
    own = [value for value, row in rows.items() if version_of(row) == str(judge)]
    worst = min(own, key=lambda value: pd.isna(rows[value]["clearly_worse"]), default=None)
    return rows[url.choice("Detail of", "matrix", labels, worst, dropdown=True, width=480)]


def _detail(view: View, report: Report, row: Row) -> None:
    notice(_KINDS.get(row["trust"], "unsure"), one_cell(report, row))
    version, part = JudgeVersion(row["judge"], row["judge_prompt"]), {"slice": row["slice"]}
    if row["trust"] in ("undecided", "too few"):
        only = Filters.of({**view.filters.active(), **slice_values(report.by, row["slice"])})
        offer_for_trust(replace(view, filters=only, judge=version))
    if row["n_pairs"]:
        matrix = CONFUSION.part(CONFUSION.run(view, report.by, version), part)
        report_blocks.chart(matrix, "confusion", slice=row["slice"])
        caption("In cells above the diagonal, the judge gave a higher score than people did.")


def folds(view: View, report: Report, versions: list[JudgeVersion] | None) -> None:
    """Offer the numbers behind the sentences and the table. Each is worked out when opened."""
    fold = st.expander("Every κ, with its interval", key="fold_agreement", on_change="rerun")
    if fold.open:
        with fold:
            report_blocks.chart(report, "agreement_chart")
            report_blocks.table(report, "agreement")
    report_blocks.folded_table(
        "Each slice against the rest", lambda: WEAK_SLICES.run(view, report.by, versions), "weak"
    )
    if not view.ratings["row"].is_unique:
        report_blocks.folded_table(
            "The judge's agreement, compared with that between people",
            lambda: CEILING.run(view, report.by, versions),
            "ceiling",
        )
