"""One screen for the loop: read the disagreements, edit a draft, try it, save it and judge."""

import json
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import streamlit as st

from vbench import jobs
from vbench.analysis.cases.working import Disagreements
from vbench.analysis.view import View
from vbench.domain.defaults import TRIAL_CASES
from vbench.domain.errors import VbenchError
from vbench.domain.study import Draft, JudgePrompt, JudgeVersion
from vbench.pipeline.engine.control import Limits
from vbench.pipeline.engine.plan import Task, estimate_in_words, likely_cost, tokens_of
from vbench.pipeline.engine.run import Run
from vbench.pipeline.judging import examples, fit, library
from vbench.pipeline.judging.by_llm import LlmPlan
from vbench.pipeline.judging.judge_calls import JudgeCalls, first_request
from vbench.pipeline.judging.llm_judge import earlier_version
from vbench.pipeline.judging.plan import JudgingOrder, plan_judging, rated_rows
from vbench.pipeline.judging.trial import CHANCE, TrialPlan, plan_trial
from vbench.text.labels import counted
from vbench.ui import access, url
from vbench.ui.judge import disagreements, judge_form, prompt_editor, simulated
from vbench.ui.judge.prompt_editor import Editor
from vbench.ui.judge.prompt_picker import prompt_picker, show_changes
from vbench.ui.widgets import run_controls
from vbench.ui.widgets.safe_text import (
    announce,
    caption,
    errors_shown,
    explained,
    finding,
    labelled,
    notice,
    verbatim,
)

_ALL, _NOTHING = "all", ""
_PRICE_MARGIN = 1.25  # about what a few more sentences cost


def _version_to_beat(view: View, start: JudgePrompt) -> JudgeVersion | None:
    """Find the filter bar's judge at this prompt, or else at its parent, or else as it is."""
    names = (start.name, start.parent or "") if view.judge else ()
    own = (JudgeVersion(view.judge.judge, name) for name in names if view.judge)
    return next((one for one in own if one in view.data.versions), view.judge)


def workbench(view: View) -> None:
    prompt_editor.recall_drafts()
    prompts, opening = library.all_prompts(view.data.store), st.container()
    writing, reading = st.columns(2, gap="medium")
    with writing:
        editor = Editor(view, _start(view, prompts))
        before = _version_to_beat(view, editor.start)
        taken = [*prompts, *(version.prompt for version in view.data.versions)]
        typed, draft = _draft(editor, library.next_name(taken), before)
        is_saved = draft is not None and editor.is_unedited(draft)
        with st.container(border=True):
            if editor.start.is_pairwise:
                _offer_pairs(editor.start, is_saved=is_saved)
            elif draft:
                with errors_shown():
                    _try(editor, draft, before, is_saved=is_saved)
            run_controls.status(view, lambda _: None, quiet_for=TrialPlan)
            answers = _last_trial(view, draft)
        editor.save_form(typed)
    if not is_saved or "draft" in st.query_params:
        prompt_editor.remember_drafts()
    if editor.start.is_pairwise:
        with reading:
            notice("info", "The Arena page has the battles, with the judge's and people's choices.")
            url.link_to("arena", "Go to Arena")
        return
    found = Disagreements.of(view, before)
    with opening:
        finding(disagreements.in_words(view, before, found))
        simulated.hint(view)
    with reading:
        disagreements.case_column(editor, before, found, answers)


def _start(view: View, prompts: dict[str, JudgePrompt]) -> JudgePrompt:
    left, right = st.columns(2)
    with left:
        start = prompt_picker(view, prompts, pairwise=None)
    with right:
        others = {_NOTHING: "Nothing"} | {name: name for name in prompts if name != start.name}
        base = url.choice("Show changes from", "diff", others, dropdown=True)
    with st.container():
        if base:
            show_changes(prompts[base].text, start.text)
        if described := [*library.origin_in_words(start), *library.frozen_in_words(start)]:
            caption(" ".join(described))
    return start


def _draft(
    editor: Editor, name: str, before: JudgeVersion | None
) -> tuple[Draft | None, Draft | None]:
    """Draw the editor. Gives the draft as typed and as it would be sent, or shows its fault."""
    data, typed = editor.view.data, None
    with st.container(), errors_shown():
        prompt = editor.typed(name)
        if not prompt.is_pairwise:
            editor.examples_box(before)
        typed = examples.with_examples(data, prompt, editor.example_ids)
        checked, notes = library.checked(data.store, typed.prompt, data.study)
        for note in notes:
            caption(note)
        return typed, Draft(checked, typed.examples)
    return None, None


def _try(editor: Editor, draft: Draft, before: JudgeVersion | None, *, is_saved: bool) -> None:
    view, start = editor.view, editor.start
    criterion = fit.scored_criterion(view.data, draft.prompt, None)
    rated = len(rated_rows(view, criterion))
    sizes = {str(size): f"{size} cases" for size in TRIAL_CASES}
    sizes[_ALL] = f"All {rated:,} rated" if rated else f"All {view.n_generations:,}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = judge_form.model_box(view)
        size = url.choice("Try it on", "on", sizes)
    order, limits = judge_form.folded_settings(view, model, start.name)
    if not model:
        caption("Name a judge model to see the number of calls and their price.")
    elif run_controls.is_busy(view):
        return
    elif size != _ALL:
        order = replace(order, draft=draft, limit=int(size), criterion=criterion)
        make = partial(plan_trial, view.data, order, before)
        plan = run_controls.kept_plan(view, (order, before), make)
        is_repeat = is_saved and plan.judge.name == (before and before.judge) and not plan.tasks
        if not (plan.tasks or is_repeat):
            st.session_state["trial"] = plan
        _offer_trial(plan, limits)
    elif not is_saved:
        caption("Only a saved version judges them all. Save the draft below, or try it on a few.")
    else:
        order = replace(order, rated_only=bool(rated), criterion=criterion)
        _judge_all(view, order, limits, before)


def _offer_pairs(start: JudgePrompt, *, is_saved: bool) -> None:
    caption(
        "Save a pairwise draft, and judge a few pairs with it. The Compare two tab then shows the "
        "change."
    )
    if st.button("Judge pairs with it", disabled=not is_saved):
        url.rerun_at({**url.shared_params(), "tab": "run", "with": "pairs", "text": start.name})


class _Quote(NamedTuple):
    """The price of a trial, as it was on screen."""

    terms: object  # all but the draft
    calls: int
    cost: float

    def covers(self, other: "_Quote") -> bool:
        is_near = other.cost <= self.cost * _PRICE_MARGIN
        return self.terms == other.terms and other.calls <= self.calls and is_near


def _offer_trial(plan: TrialPlan, limits: Limits) -> None:
    """Show the price and the button. A click that comes with an edit holds at about that price."""

    def quote(tasks: list[Task]) -> _Quote:
        terms = plan.study.id, plan.judge.model, limits
        return _Quote(terms, len(tasks), likely_cost(tokens_of(tasks)))

    def note_click(shown: _Quote) -> None:
        st.session_state["trial_quote"] = shown

    price = estimate_in_words(tokens_of(plan.every_task))
    again = f"An edit takes {counted(len(plan.every_task), 'call')} to try, at {price}."
    _estimate(run_controls.estimate_in_words(plan, limits) if plan.tasks else again, plan)
    run, clicked = Run(plan, limits), st.session_state.pop("trial_quote", None)
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = quote(plan.tasks or plan.every_task)
        st.button("Try the draft", type="primary", on_click=note_click, args=(shown,))
        _request_button(plan)
    if clicked and not plan.tasks:
        caption("This very text has been tried on these cases. Edit it, or take more cases.")
    elif clicked and clicked.covers(quote(plan.tasks)):
        run_controls.start(run)
    elif clicked:
        notice("warning", run_controls.NOT_STARTED)


def _estimate(text: str, plan: JudgeCalls) -> None:
    with st.container(gap="xsmall"):
        st.html(f'<p class="vb-found">{explained(text)}</p>')
        if plan.warnings:
            caption(" ".join(plan.warnings))


def _request_button(plan: JudgeCalls) -> None:
    if plan.total and st.button("See the exact request", type="tertiary"):
        _request(plan)


@st.dialog("The first request, as it is sent", width="large")
def _request(plan: JudgeCalls) -> None:
    access.require_owner()
    with errors_shown():
        request = first_request(plan)
        messages = [(one["role"].capitalize(), one["content"]) for one in request.pop("messages")]
        for label, text in [*messages, ("Settings", json.dumps(request, ensure_ascii=False))]:
            st.html(labelled(label, verbatim(text, "vb-request")))


def _judge_all(
    view: View, order: JudgingOrder, limits: Limits, before: JudgeVersion | None
) -> None:
    plan = run_controls.kept_plan(view, order, partial(plan_judging, view.data, order))
    if not isinstance(plan, LlmPlan):
        raise VbenchError(
            "A judge that is code has no instructions to try", "Name an LLM as the judge."
        )
    other = before if before != plan.version else earlier_version(view.data, plan.judge)
    st.session_state["compare_after"] = plan, other
    estimate = run_controls.estimate_in_words(plan, limits)
    done = f"{view.display.version(plan.version)} has judged them all."
    _estimate(estimate if plan.total else done, plan)
    with st.container(horizontal=True, vertical_alignment="center"):
        if plan.total:
            run_controls.start_button("Judge and compare", Run(plan, limits), (order, estimate))
        elif other:
            st.button("Go to the comparison", on_click=compare, args=(plan.version, other))
        _request_button(plan)


def compare(new: JudgeVersion, old: JudgeVersion | None = None) -> None:
    """Open the comparison. A version that follows another also becomes the filter bar's."""
    chosen = {"b": str(old), "judge": new.judge, "version": new.prompt} if old else {}
    st.query_params.from_dict({**url.shared_params(), "a": str(new), **chosen})


def land_on_comparison(view: View) -> None:
    """Open the comparison, once, when a run that "Judge and compare" started has finished."""
    job = run_controls.latest_job(view)
    plan, other = st.session_state.get("compare_after", (None, None))
    if not (job and isinstance(plan, LlmPlan) and job.run.plan is plan and job.finished.is_set()):
        return
    if plan.version not in view.data.versions and job.run.progress.done:
        st.rerun()  # it finished after this run of the page had loaded the study
    del st.session_state["compare_after"]
    is_watching = st.query_params.get("tab") == "prompts"
    if is_watching and other and job.run.progress.done and not (job.error or job.run.cancelled):
        compare(plan.version, other)
        if not job.run.notes():
            jobs.forget(view.data.store.location, view.data.study.name)
        new = view.display.version(plan.version)
        announce("success", f"{job.run.progress.summary()} {new} is version A below.")


def _last_trial(view: View, draft: Draft | None) -> disagreements.Answers:
    """Say what the last trial found, and give its answers. They stay while the draft is edited."""
    job = run_controls.latest_job(view)
    if job and job.finished.is_set() and st.session_state.get("trial_job") is not job:
        st.session_state["trial_job"] = job
        if isinstance(job.run.plan, TrialPlan):
            st.session_state["trial"] = job.run.plan
            url.write("cases", [])
            st.session_state.pop("url_cases", None)
    plan: TrialPlan | None = st.session_state.get("trial")
    if plan is None or (plan.study.id, plan.view.criterion) != (view.data.study.id, view.criterion):
        return {}
    if not (answers := plan.answers()):
        return {}
    is_current = draft is not None and draft.prompt.hash == plan.judge.prompt.hash
    said = " ".join(plan.result()) or f"It judged {counted(len(answers), 'case')}."
    notice("info", said if is_current else f"Before your last edit: {said}")
    is_another = plan.before and plan.before.judge != plan.judge.name
    other_model = ["The model differs too, and not only the wording."] if is_another else []
    if not view.ratings.empty or other_model:
        caption(" ".join([*other_model, *([] if view.ratings.empty else [CHANCE])]))
    return {plan.items[place].generation_id: one for place, one in answers.items()}
