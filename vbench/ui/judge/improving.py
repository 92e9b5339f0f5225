"""The Improve tab: a writer model searches for a better wording."""

from dataclasses import replace
from functools import partial

import streamlit as st

from vbench.analysis.view import View
from vbench.domain import defaults
from vbench.domain.config import Config
from vbench.pipeline.improving.gain import Gain
from vbench.pipeline.improving.plan import SearchOrder, SearchPlan, plan_search
from vbench.pipeline.judging import fit, library
from vbench.pipeline.simulation import models as simulated_models
from vbench.ui import url
from vbench.ui.judge import judge_form
from vbench.ui.judge.prompt_picker import prompt_picker, show_changes
from vbench.ui.judge.workbench import compare
from vbench.ui.widgets import report_blocks, run_controls
from vbench.ui.widgets.run_controls import kept
from vbench.ui.widgets.safe_text import caption, finding, notice

_FORM = "writer"


def latest_gain(view: View) -> Gain | None:
    """Give the result of the study's latest run, if that was a search."""
    job = run_controls.latest_job(view)
    plan = job.run.plan if job and job.finished.is_set() else None
    return plan.gain if isinstance(plan, SearchPlan) else None


def improve_tab(view: View) -> None:
    if gain := latest_gain(view):
        _result(gain)
        st.subheader("Search again", anchor=False)
    caption(
        "A writer model reads the working cases that the judge gets wrong, and proposes new "
        "instructions. The best are saved, and tested once on the held-out prompts, which the "
        "writer never sees. If you stop a search and start it again, no call is paid for twice."
    )
    _form(view)


def _result(gain: Gain) -> None:
    finding(gain.finding())
    if gain.saved:
        show_changes(gain.start.text, gain.saved.text)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Go to the comparison", on_click=compare, args=gain.versions, type="primary")
            if st.button("Edit a copy of it"):
                url.rerun_at({**url.shared_params(), "tab": "prompts", "text": gain.saved.name})
            report_blocks.csv_button(
                report_blocks.file_name("instructions-search-result"), lambda: gain.report, "gain"
            )
    report_blocks.warnings(gain.report)
    report_blocks.method_button(gain.report, "gain")


def _form(view: View) -> None:
    prompts = library.all_prompts(view.data.store)
    suggestion = library.next_name([*prompts, *(one.prompt for one in view.data.versions)])
    first, second, third, fourth = st.columns(4)
    with first:
        judge = judge_form.model_box(view)
    with second:
        start = prompt_picker(view, prompts)
    is_simulated = view.settings.simulated and judge == simulated_models.JUDGE
    usual = simulated_models.WRITER if is_simulated else judge
    writer = third.text_input(
        "Writer model",
        placeholder=usual or "The judge model",
        help="It is called once a round, so a stronger model than the judge costs little more.",
        **kept(_FORM, "model"),
    ).strip()
    name = fourth.text_input("Save as", placeholder=suggestion, **kept(_FORM, f"as_{suggestion}"))
    judging, limits = judge_form.folded_settings(view, judge, start.name)
    with st.expander("The search's size and the writer's settings", type="compact"):
        first, second, third = st.columns(3)
        most_rounds, least = defaults.MOST_SEARCH_ROUNDS, defaults.LEAST_SEARCH_CASES
        rounds = first.number_input(
            "Rounds", 1, most_rounds, defaults.SEARCH_ROUNDS, **kept(_FORM, "rounds")
        )
        cases = second.number_input(
            "Most working cases", least, None, defaults.SEARCH_CASES, **kept(_FORM, "cases")
        )
        max_tokens = run_controls.token_limit_box(_FORM, third)
        provider = run_controls.provider_form(_FORM)
    if not judge:
        notice("info", "Name a judge model to see the number of calls and their cost.")
        return
    order = SearchOrder(
        judging=replace(judging, criterion=fit.scored_criterion(view.data, start, None)),
        writer=Config(writer or usual, max_tokens=max_tokens, **provider),
        save=name.strip() or suggestion,
        rounds=rounds,
        limit=cases,
        budget=limits.budget,
    )
    run_controls.offer(view, "Improve", order, partial(plan_search, view.data, order), limits)
