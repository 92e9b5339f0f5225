"""The Suites page's tabs."""

import streamlit as st

from vbench.analysis.cases import browsing
from vbench.analysis.view import View
from vbench.domain.report import Report
from vbench.formats.suites.shipped import PREFIX, shipped_suite, suite_names
from vbench.pipeline.checking import check_study
from vbench.pipeline.intake.importing import ImportOptions, import_sources
from vbench.reports.frontier import FRONTIER
from vbench.reports.leaderboard import LEADERBOARD
from vbench.reports.suite.consistency import CONSISTENCY
from vbench.reports.suite.forms import FORMS
from vbench.reports.suite.items import ITEMS, ITEMS_A_GRID
from vbench.reports.suite.problems import PROBLEMS
from vbench.ui import shell, url
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.cases import open_prompt
from vbench.ui.widgets.names import ranked_models
from vbench.ui.widgets.safe_text import caption, errors_shown, finding, flash, notice


def accuracy(view: View, overall: Report) -> None:
    report_blocks.headline(overall)
    report_blocks.chart(overall, "accuracy_chart")
    report_blocks.table(overall, "accuracy")
    with report_blocks.controls():
        by = report_blocks.slice_picker(view, overall=False, default="bucket")
    sliced = LEADERBOARD.run(view, by, "check")
    report_blocks.chart(sliced, "suite_heatmap", models=ranked_models(overall))


def grid(view: View, overall: Report) -> None:
    finding("Each cell counts a model's right replies to one question.")
    report_blocks.warnings(overall)
    report = ITEMS.run(view)
    means = report.table.groupby("prompt_id", sort=False)["accuracy"].mean()
    orders = {"id": "By id", "hard": "Hardest first", "easy": "Easiest first"}
    if (order := url.choice("Order", "order", orders)) != "id":
        means = means.sort_values(ascending=order == "hard", kind="stable")
    caption("Click a cell to read its replies, and to overrule a check.")
    place = st.container()
    every = means.index.sort_values()
    shown = every[url.page_of(every.get_indexer(means.index), ITEMS_A_GRID)]
    with place:
        models = ranked_models(overall)
        report_blocks.chart(report, "grid", prompts=list(shown), models=models)
    if cell := report_blocks.clicked_cell("grid"):
        prompt_id, model = cell
        found = browsing.cases(view, browsing.of_prompt(view, prompt_id))
        own = [case.labels["sample"] for case in found if case.labels["model"] == model]
        open_prompt(prompt_id, f"{min(own, default=0)}:{model}")


def repeats(view: View, overall: Report) -> None:
    report = CONSISTENCY.run(view)
    if report.table.empty:
        shell.stop_for_lack("Each prompt here was asked once. Generate more samples.", "runs")
    finding(CONSISTENCY.finding(report))
    report_blocks.warnings(overall)
    report_blocks.chart(report, "consistency_chart")
    report_blocks.table(report, "consistency")


def other_forms(view: View, overall: Report) -> None:
    report = FORMS.run(view)
    if report.table.empty:
        shell.stop_for_lack("No question here was answered both in English and in another form.")
    finding(FORMS.finding(report))
    report_blocks.warnings(overall)
    report_blocks.chart(report, "forms_chart")
    report_blocks.table(report, "forms")


def cost(view: View, overall: Report) -> None:
    report = FRONTIER.run(view, score="check")
    if report.table["on_frontier"].isna().all():
        shell.stop_for_lack("These replies have no costs. Add prices on the Runs page.", "runs")
    finding(FRONTIER.finding(report))
    report_blocks.warnings(overall)
    report_blocks.chart(report, "suite_frontier")
    report_blocks.table(overall, "suite_cost")


def health(view: View) -> None:
    report = PROBLEMS.run(view)
    if report.table.empty:
        notice(
            "success",
            f"{report.method} All is well: every right answer passed its check, and no question "
            "passed as its own answer.",
        )
    else:
        report_blocks.table(report, "problems")
    if not view.data.store.read_only and st.button(
        "Check the replies again",
        help="Runs the current checks on the stored replies. No model is called.",
    ):
        made = check_study(view.data.store, view.data.study)
        flash(f"Checked {made:,} again." if made else "All results are from this version already.")


def suite_form(view: View) -> None:
    caption(
        "To add your own suite, import a table with prompt and answer columns on the Upload page."
    )
    with st.form("suite", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Suite", suite_names(), format_func=lambda name: PREFIX + name, width=200
        )
        study = st.text_input("Into the study", placeholder="The suite's name", width=240)
        seed = st.number_input(
            "Seed", 0, help="Another seed gives the questions other numbers.", width=140
        )
        adding = st.form_submit_button("Add the suite", type="primary")
    if adding:
        with errors_shown():
            with st.spinner("Importing…"):
                sources = [shipped_suite(name, seed)]
                added = import_sources(view.data.store, study or name, sources, ImportOptions())
            url.rerun_at({"study": added.study.name})
