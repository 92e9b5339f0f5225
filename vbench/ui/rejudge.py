"""The Judge page's run: the order, its estimate, and its progress."""

import streamlit as st

from vbench import jobs
from vbench.analysis.data import StudyData
from vbench.analysis.view import View
from vbench.checks import rules
from vbench.domain.errors import VbenchError
from vbench.domain.vocabulary import RULES
from vbench.pipeline.judging import library
from vbench.pipeline.judging.plan import MAX_TOKENS, Order, Plan, plan_judging
from vbench.pipeline.judging.run import CONCURRENCY, Run
from vbench.text.labels import counted
from vbench.ui import url
from vbench.ui.plain import caption, finding, notice, show_error
from vbench.ui.prompt_editor import prompt_picker


def current_job(view: View) -> jobs.Job | None:
    return jobs.latest(view.data.store.location, view.data.study.name)


def _plan(data: StudyData, order: Order) -> Plan:
    """Kept until the order or the study changes: planning reads and hashes every output."""
    key = (data.study, order)
    if st.session_state.get("plan_key") != key:
        with st.spinner("Counting the calls…"):
            st.session_state["plan"] = plan_judging(data, order)
        st.session_state["plan_key"] = key
    plan: Plan = st.session_state["plan"]
    return plan


def _edit_a_copy(name: str) -> None:
    st.query_params.update({"tab": "prompts", "text": name})


def _llm_and_prompt(view: View) -> tuple[str, str] | None:
    prompts, scale = library.all_prompts(view.data.store), view.settings.scale
    left, right = st.columns(2)
    judge = left.text_input(
        "Judge model",
        placeholder="openai/gpt-4o-mini",
        help="A litellm name. Its key is read from the environment, such as OPENAI_API_KEY. For "
        "your own server use openai/NAME with OPENAI_API_BASE, or ollama/NAME.",
        key="judge_model",
        persist_state="session",
    ).strip()
    with right:
        name = prompt_picker(prompts, scale)
    if prompts[name].scale != scale:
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


def order_form(view: View) -> None:
    kinds = {"llm": "An LLM", RULES: "Rules (no key, no cost)"}
    uses_rules = url.choice("Judge with", "with", kinds) == RULES
    rated = int(view.generations["human_score"].count())
    scopes = {"all": f"All {counted(len(view.generations), 'generation')} in the filter"}
    if rated:
        scopes = {"rated": f"Only the {rated:,} rated ones, enough to compare versions"} | scopes
    rated_only = url.choice("What to judge", "scope", scopes) == "rated"
    concurrency, budget, max_tokens = CONCURRENCY, None, MAX_TOKENS
    if uses_rules:
        caption(rules.LIMIT)
        judge, prompt = RULES, None
    elif chosen := _llm_and_prompt(view):
        judge, prompt = chosen
        with st.expander("Limits"):
            first, second, third = st.columns(3)
            budget = first.number_input("Budget in dollars", 0.0, value=None, placeholder="No cap")
            concurrency = second.number_input("Calls at once", 1, 1024, CONCURRENCY)
            max_tokens = third.number_input("Longest reply in tokens", 1, value=MAX_TOKENS)
    else:
        return

    job = current_job(view)
    if job and not job.finished.is_set():
        return
    order = Order(
        judge=judge,
        prompt=prompt,
        filters=view.filters,
        rated_only=rated_only,
        max_tokens=max_tokens,
    )
    try:
        plan = _plan(view.data, order)
        finding(plan.summary())
        run = Run(plan, concurrency, budget)
        if st.button("Start judging", type="primary", disabled=not plan.to_judge):
            jobs.start(run)
            st.session_state.pop("plan_key")
            st.rerun()
    except VbenchError as error:
        show_error(error)


@st.fragment(run_every=0.5)
def _live(job: jobs.Job) -> None:
    if job.finished.is_set():
        st.rerun()
    progress = job.run.progress
    left = progress.seconds_left
    words = [f"{job.run.plan.version} is running.", progress.summary()]
    words += [f"{progress.failed:,} failed."] * bool(progress.failed)
    if left is not None:
        words.append(
            f"About {left / 60:.0f} min left." if left > 90 else f"About {left:.0f} s left."
        )
    st.progress((progress.judged + progress.failed) / max(1, progress.total))
    caption(" ".join(words))
    if job.run.cancelled:
        caption("Stopping once the calls in flight are stored…")
    else:
        st.button("Cancel", on_click=job.run.cancel, icon=":material/stop_circle:")


def _put_up_for_comparison(job: jobs.Job) -> None:
    """Once, so that the user can still choose other versions."""
    if st.session_state.get("compared_job") is not job:
        st.session_state["compared_job"] = job
        url.write("a", [str(job.run.plan.version)])
        url.write("b", [])


def _compare(job: jobs.Job) -> None:
    st.query_params.from_dict({**url.shared_params(), "a": str(job.run.plan.version)})


def run_status(view: View) -> None:
    """The study's run, whichever tab or browser started it."""
    job = current_job(view)
    if job is None:
        return
    with st.container(border=True, gap="xsmall"):
        if not job.finished.is_set():
            _live(job)
            return
        if job.run.progress.judged and st.query_params.get("tab") == "run":
            _put_up_for_comparison(job)
        progress = job.run.progress
        if progress.calls or progress.judged or not job.error:
            complete = progress.judged == progress.total
            ending = "finished" if complete else "was cancelled" if job.run.cancelled else "stopped"
            notice(
                "success" if complete else "info",
                f"{job.run.plan.version} {ending}. {progress.summary()}",
            )
        for warning in progress.warnings + [progress.failure_summary()] * bool(progress.failed):
            notice("warning", warning)
        if job.error:
            show_error(job.error)
        with st.container(horizontal=True):
            if progress.judged and len(view.data.versions) > 1:
                st.button("Compare with another version", on_click=_compare, args=(job,))
            study = (view.data.store.location, view.data.study.name)
            st.button("Dismiss", on_click=jobs.forget, args=study, type="tertiary")
