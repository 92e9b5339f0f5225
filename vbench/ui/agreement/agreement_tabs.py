"""The Agreement page's tabs."""

from functools import partial

import streamlit as st

from vbench.analysis.view import View
from vbench.domain.defaults import STABILITY_ITEMS
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import CODE_JUDGES
from vbench.pipeline.engine.control import Limits
from vbench.pipeline.judging.plan import JudgingOrder, plan_judging
from vbench.pipeline.settings import add_panel
from vbench.reports.agreement.between import JUDGES, RATERS
from vbench.reports.agreement.correlations import CORRELATIONS
from vbench.reports.agreement.with_people import AGREEMENT
from vbench.reports.biases import BIASES
from vbench.ui import shell, url
from vbench.ui.agreement import criteria_sections, kappa_sections
from vbench.ui.widgets import report_blocks, run_controls
from vbench.ui.widgets.names import ordered_versions
from vbench.ui.widgets.safe_text import caption, finding, flash, notice


def _require_judge(view: View) -> JudgeVersion:
    if view.settings.criteria and view.judge not in view.data.versions:
        shell.require_scores(view, "judge")  # which says that it lacks this criterion
    if view.judge is None:
        lack = "No judge has scored this study, so there is nothing to check."
        shell.stop_for_lack(lack, "judge")
    return view.judge


def _judges_picker(view: View, judge: JudgeVersion) -> list[JudgeVersion] | None:
    """Ask whether to show every judge version, which is None, or only the filter bar's."""
    scopes = {"all": "All", "selected": "Selected only"}
    has_others = len(view.data.versions) > 1
    only_selected = has_others and url.choice("Judges", "judges", scopes) != "all"
    return [judge] if only_selected else None


def with_people(view: View) -> None:
    lacks_pairs = view.judge not in view.data.versions or view.ratings.empty
    if lacks_pairs and (every := criteria_sections.kappa_on_each(view, None)):
        criteria_sections.kappas(every)  # another criterion has what this one lacks
    shell.require_scores(view, "human")
    judge = _require_judge(view)
    headline = st.container()
    with report_blocks.controls():
        several = len(view.data.values["bucket"]) > 1
        by = report_blocks.slice_picker(
            view, default="bucket" if several else None, split=True, model=True
        )
        versions = _judges_picker(view, judge)
        view = report_blocks.threshold_picker(view)
    report = AGREEMENT.run(view, by, versions)
    with headline:
        kappa_sections.what_is_known(report)
        every = criteria_sections.kappa_on_each(view, versions)
        report_blocks.warnings(report)
    kappa_sections.table_and_detail(view, report, judge)
    kappa_sections.folds(view, report, versions)
    if every:
        criteria_sections.kappas(every, report)


def correlations(view: View) -> None:
    shell.require_scores(view, "human")
    judge = _require_judge(view)
    headline = st.container()
    with report_blocks.controls():
        by = report_blocks.slice_picker(view, split=True, model=True)
        versions = _judges_picker(view, judge)
    overall = CORRELATIONS.run(view, None, [judge])
    is_same = by is None and (versions or view.data.versions) == [judge]
    report = overall if is_same else CORRELATIONS.run(view, by, versions)
    with headline:
        if overall.table.empty:
            notice(
                "info", f"Nothing that {view.display.version(judge)} scored here has been rated."
            )
        else:
            report_blocks.headline(overall)
    if report.table.empty:
        return
    caption(
        "A correlation shows whether the judge ranks answers as people do. Unlike κ, it stays "
        "high if the judge is always kinder or harsher. The one by model shows whether both put "
        "the models in the same order."
    )
    if report.table["pearson"].notna().any():
        report_blocks.chart(report, "correlations_chart")
    report_blocks.table(report, "correlations")


def among_people(view: View) -> None:
    overall = RATERS.run(view)
    if overall.table.empty:
        shell.stop_for_lack(
            "No generation here was rated by two people, so their agreement is not known. A new "
            "round of rating sends a fifth of its items to two raters.",
            "rate",
        )
    finding(RATERS.finding(overall))
    with report_blocks.controls():
        by = report_blocks.slice_picker(view, model=True)
    report_blocks.table(RATERS.run(view, by) if by else overall, "raters")


def among_judges(view: View) -> None:
    data = view.data
    if len(data.versions) < 2:
        shell.stop_for_lack(
            "Comparing judges takes two judge versions. Add another judge, or other instructions.",
            "judge",
        )
    headline = st.container()
    with report_blocks.controls():
        by = report_blocks.slice_picker(view, model=True)
    overall = JUDGES.run(view, None, view.judge)
    with headline:
        finding(JUDGES.finding(overall))
    report_blocks.table(JUDGES.run(view, by, view.judge) if by else overall, "judges")
    if data.store.read_only:
        return
    st.subheader("The mean of several judges", anchor=False)
    caption(
        "Average several judges' scores. The result shows on every page as a judge named mean, "
        "and costs nothing."
    )
    with st.form("panel", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        singles = [version for version in data.versions if version not in data.panels]
        members = st.multiselect(
            "Judge versions",
            ordered_versions(view, singles),
            format_func=view.display.version,
            key=f"panel_{data.study.id}",
        )
        adding = st.form_submit_button("Add their mean")
    if adding:
        add_panel(data, members)
        flash("Added their mean as a judge.")


def bias_checks(view: View) -> None:
    judge = _require_judge(view)
    overall = BIASES.run(view)
    finding(BIASES.finding(overall))
    with report_blocks.controls():
        by = report_blocks.slice_picker(view, model=True)
    report_blocks.table(BIASES.run(view, by) if by else overall, "biases")
    is_code = judge.judge in CODE_JUDGES or judge in view.data.function_hashes
    if view.data.store.read_only or judge in view.data.panels or is_code:
        return
    st.subheader("Measure its stability", anchor=False)
    run_controls.status(view, lambda _job: None)
    if view.data.verdicts[judge]["called"].any():
        caption(
            f"The judge scores {STABILITY_ITEMS} generations a second time, to show how often it "
            "changes its mind. These are new calls."
        )
        order = JudgingOrder(judge=judge.judge, prompt=judge.prompt, stability=True)
        plan = partial(plan_judging, view.data, order)
        run_controls.offer(view, "Judge them again", order, plan, Limits())
    else:
        notice(
            "info",
            "This judge's scores were imported, so vbench cannot ask it for a second opinion.",
        )
