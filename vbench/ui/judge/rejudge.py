"""The Judge page's run: the order, and what follows it."""

from dataclasses import replace
from functools import partial

import streamlit as st

from vbench import jobs
from vbench.analysis.view import View
from vbench.checks import chrf, rules
from vbench.domain.schema import OVERALL
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import CHRF, RULES
from vbench.pipeline.engine.control import Limits
from vbench.pipeline.judging import library
from vbench.pipeline.judging.pairwise.plan import NarrowingPlan, PairPlan
from vbench.pipeline.judging.plan import JudgingOrder, JudgingPlan, plan_judging, rated_rows
from vbench.pipeline.judging.trial import TrialPlan
from vbench.text.labels import counted, in_words
from vbench.ui import url
from vbench.ui.judge import judge_form
from vbench.ui.judge.improving import latest_gain
from vbench.ui.judge.pairwise import pairs_form
from vbench.ui.judge.prompt_picker import prompt_picker
from vbench.ui.judge.workbench import compare
from vbench.ui.widgets import run_controls
from vbench.ui.widgets.safe_text import caption, notice

_PAIRS = "pairs"


def _edit_a_copy(name: str) -> None:
    st.query_params.update({"tab": "prompts", "text": name})


def _llm_and_prompt(view: View) -> tuple[str, str] | None:
    prompts, scale = library.all_prompts(view.data.store), view.settings.scale
    left, right = st.columns(2)
    with left:
        judge = judge_form.model_box(view)
    with right:
        name = prompt_picker(view, prompts).name
    run_controls.provider_list()
    if prompts[name].scale != scale and not prompts[name].criteria:
        notice(
            "warning",
            f"{name} scores on {prompts[name].scale} and this study on {scale}, so it cannot be "
            f"used here. Edit a copy for {scale}.",
        )
        st.button("Edit a copy", on_click=_edit_a_copy, args=(name,))
        return None
    if not judge:
        notice("info", "Name a judge model to see the number of calls and their cost.")
        return None
    return judge, name


def _criterion_for_code(view: View) -> str | None:
    criteria = view.settings.all_criteria
    if len(criteria) == 1:
        return None
    options = {name: f"{in_words(name)} (scale {one.scale})" for name, one in criteria.items()}
    return url.choice("Store its scores as", "as", options, OVERALL, dropdown=True, width=320)


def order_form(view: View) -> None:
    kinds = {
        "llm": "An LLM",
        _PAIRS: "An LLM, on pairs",
        RULES: "Rules (no key, no cost)",
        CHRF: "chrF",
    }
    kind = url.choice("Judge with", "with", kinds)
    if kind == _PAIRS:
        pairs_form(view)
        return
    criterion = None if kind == "llm" else _criterion_for_code(view)
    scopes = {"all": f"All {counted(view.n_generations, 'generation')} in the filter"}
    if rated := len(rated_rows(view, criterion)):
        scopes = {"rated": f"Only the {rated:,} rated ones, enough to compare versions"} | scopes
    rated_only = url.choice("What to judge", "scope", scopes) == "rated"
    order = JudgingOrder(
        judge=kind, prompt=None, criterion=criterion, filters=view.filters, rated_only=rated_only
    )
    limits = Limits()
    if kind != "llm":
        caption(
            rules.LIMIT if kind == RULES else f"{chrf.LIMIT} It needs no key and costs nothing."
        )
    elif chosen := _llm_and_prompt(view):
        order, limits = judge_form.settings(view, *chosen)
        order = replace(order, rated_only=rated_only)
    else:
        return
    rejudge = st.checkbox(
        "Replace this version's earlier verdicts",
        help="Unless you tick this, earlier verdicts are kept, even those that were imported or "
        "made with less context. The very same request is never paid for twice.",
        **run_controls.kept(judge_form.FORM, "rejudge"),
    )
    order = replace(order, rejudge=rejudge)
    plan = partial(plan_judging, view.data, order)
    run_controls.offer(view, "Start judging", order, plan, limits)


def _put_up_for_comparison(job: jobs.Job, version: JudgeVersion) -> None:
    """Make this version A of the comparison, but only once, so that the user can change it."""
    if st.session_state.get("compared_job") is not job:
        st.session_state["compared_job"] = job
        url.write("a", [str(version)])
        url.write("b", [])


def judge_status(view: View) -> None:
    def follow_up(job: jobs.Job) -> None:
        plan = job.run.plan
        if job.run.progress.done and isinstance(plan, PairPlan | NarrowingPlan):
            url.link_to("arena", "See the ratings")
        if not job.run.progress.done or not isinstance(plan, JudgingPlan):
            return
        if st.query_params.get("tab") == "run":
            _put_up_for_comparison(job, plan.version)
        if len(view.data.versions) > 1 and st.query_params.get("tab"):
            st.button("Compare with another version", on_click=compare, args=(plan.version,))

    if (gain := latest_gain(view)) and st.query_params.get("tab") != "improve":
        notice("info", gain.finding())
    run_controls.status(view, follow_up, quiet_for=TrialPlan)
