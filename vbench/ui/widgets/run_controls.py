"""What the Judge and Runs pages share: providers, limits, the estimate, and a run's progress."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from vbench import jobs
from vbench.analysis.view import View
from vbench.domain import defaults
from vbench.domain.config import Config
from vbench.domain.errors import listing
from vbench.domain.keys import content_key
from vbench.llm.readiness import providers
from vbench.pipeline.engine.control import Limits
from vbench.pipeline.engine.plan import Plan
from vbench.pipeline.engine.run import Run
from vbench.pipeline.model_options import ProviderSettings, parse_params, provider_settings
from vbench.ui import access
from vbench.ui.widgets.safe_text import caption, errors_shown, finding, notice, show_error
from vbench.ui.widgets.tables import dataframe

Planned = TypeVar("Planned")
NOT_STARTED = "Nothing was started, since the estimate has changed. Read it first."


def provider_list() -> None:
    found = providers()
    ready = listing(provider.name for provider in found if provider.ready)
    caption(f"Providers that are ready: {ready}." if ready else "No provider is ready yet.")
    with st.expander("Providers, and how to enable them", expanded=not ready):
        rows = [
            (one.name, one.example, "Ready" if one.ready else one.how_to_enable.replace("`", ""))
            for one in found
        ]
        columns = ["Provider", "A model's name", "State"]
        dataframe(pd.DataFrame(rows, columns=columns), "providers", height="content")
        caption(
            "Keys are read from the environment when vbench starts, and are never stored. Any "
            "other provider that litellm knows works the same way."
        )


def kept(form: str, name: str) -> dict[str, Any]:
    """Keyword arguments for a widget whose value outlasts a visit to another tab or page."""
    return {"key": f"{form}_{name}", "persist_state": "session"}


def fill_model_form(form: str, config: Config) -> None:
    """Put a model and all its settings in a form's boxes, before those are drawn."""
    params = (f"{name}={json.dumps(value)}" for name, value in config.params.items())
    values = {
        "model": config.model,
        "tokens": config.max_tokens,
        "effort": config.reasoning_effort or "",
        "api_base": config.api_base or "",
        "api_key_env": config.api_key_env or "",
        "params": "\n".join(params),
    }
    st.session_state.update({kept(form, name)["key"]: value for name, value in values.items()})


def limits_form(form: str) -> Limits:
    first, second, third = st.columns(3)
    budget = first.number_input(
        "Budget in dollars",
        0.0,
        value=None,
        placeholder="No cap",
        format="%g",
        step=1.0,
        **kept(form, "budget"),
    )
    most, usual = defaults.MOST_CONCURRENCY, defaults.CONCURRENCY
    concurrency = second.number_input(
        "Calls at once, per provider", 1, most, usual, **kept(form, "concurrency")
    )
    timeout = third.number_input(
        "Timeout in seconds", 1, 86_400, value=None, placeholder="Default", **kept(form, "timeout")
    )
    return Limits(concurrency, budget, timeout)


def token_limit_box(form: str, place: DeltaGenerator) -> int | None:
    limit: int | None = place.number_input(
        "Longest reply in tokens",
        1,
        defaults.MOST_TOKENS,
        value=None,
        placeholder="To suit the model",
        help="This includes the model's reasoning. If it is empty, a model keeps the limit that it "
        f"has in this study. A new model gets {defaults.MAX_TOKENS:,}, or "
        f"{defaults.REASONING_MAX_TOKENS:,} if it reasons.",
        **kept(form, "tokens"),
    )
    return limit


def provider_form(form: str) -> ProviderSettings:
    names = ("effort", "api_base", "api_key_env", "params")
    is_used = any(st.session_state.get(kept(form, name)["key"]) for name in names)
    with st.expander("Reasoning effort, own server and provider parameters", expanded=is_used):
        first, second, third = st.columns(3)
        effort = first.selectbox(
            "Reasoning effort",
            ["", *defaults.REASONING_EFFORTS],
            format_func=lambda effort: effort or "The model's default",
            **kept(form, "effort"),
        )
        base = second.text_input(
            "Server address", placeholder="The provider's own", **kept(form, "api_base")
        )
        variable = third.text_input(
            "Key variable",
            placeholder="The provider's usual one",
            help="The name of the environment variable that holds the key, not the key itself. "
            "With an address and no variable, no key is sent.",
            **kept(form, "api_key_env"),
        )
        pairs = st.text_area(
            "Provider parameters, one a line",
            placeholder="top_p=0.9",
            height=68,
            **kept(form, "params"),
        )
    return provider_settings(effort, parse_params(pairs.splitlines()), base, variable)


def latest_job(view: View) -> jobs.Job | None:
    return jobs.latest(view.data.store.location, view.data.study.name)


def is_busy(view: View) -> bool:
    job = latest_job(view)
    return job is not None and not job.finished.is_set()


def kept_plan(view: View, order: object, make: Callable[[], Planned]) -> Planned:
    """Make a plan, and keep it until the order, study or prices change: planning is slow."""
    key = (view.data.study, view.data.prices_stamp, order)
    if st.session_state.get("plan_key") != key:
        with st.spinner("Counting the calls…"):
            st.session_state["plan"] = make()
        st.session_state["plan_key"] = key
    plan: Planned = st.session_state["plan"]
    return plan


def _note_click(shown: str) -> None:
    st.session_state["start_clicked"] = shown


def start_button(label: str, run: Run, estimate: object, *, disabled: bool = False) -> None:
    """Show the button that starts a run. `estimate` is the order, with all that is said of it.

    A click can come in together with an edit whose estimate nobody has seen. So the button is
    another one for each estimate, and a click on an earlier one starts nothing.
    """
    shown = content_key(run.plan.study.name, repr(estimate))[:16]
    clicked = st.session_state.pop("start_clicked", None)
    is_pressed = st.button(
        label,
        type="primary",
        disabled=disabled,
        key=f"start_{shown}",
        on_click=_note_click,
        args=(shown,),
    )
    if is_pressed:
        start(run)
    if clicked not in (None, shown):
        notice("warning", NOT_STARTED)


def start(run: Run) -> None:
    jobs.start(run)
    st.session_state.pop("plan_key")
    st.rerun()


def estimate_in_words(plan: Plan, limits: Limits) -> str:
    return f"{plan.summary()} {limits.in_words()}" if plan.models else plan.summary()


def offer(view: View, label: str, order: object, make: Callable[[], Plan], limits: Limits) -> None:
    """Show a plan's estimate, and then the button that starts it."""
    if is_busy(view):
        return
    with errors_shown():
        plan = kept_plan(view, order, make)
        finding(estimate := estimate_in_words(plan, limits))
        if plan.warnings:
            notice("warning", " ".join(plan.warnings))
        start_button(label, Run(plan, limits), (order, estimate), disabled=not plan.total)


@st.fragment(run_every=0.5)
def live(job: jobs.Job) -> None:
    access.require_owner()
    if job.finished.is_set():
        st.rerun()
    step = job.run.progress
    st.progress(min(1.0, step.settled / max(1, step.total)))
    caption(f"{step.title} is running: {step.done:,} of {step.total:,} done, {step.pace()}")
    if job.run.cancelled:
        caption("Stopping once the calls under way are stored…")
    elif st.button("Cancel", icon=":material/stop_circle:"):
        job.run.cancel()


def status(
    view: View, follow_up: Callable[[jobs.Job], None], quiet_for: type[Plan] | None = None
) -> None:
    """Show the study's run, whichever tab started it. `follow_up` adds buttons at its end.

    Nothing is said of a run of the kind `quiet_for` that went well, as the page shows its result.
    """
    job = latest_job(view)
    if job is None:
        return
    is_quiet = quiet_for and isinstance(job.run.plan, quiet_for) and job.finished.is_set()
    if is_quiet and job.run.is_complete and not (job.error or job.run.notes()):
        return
    with st.container(border=True, gap="xsmall"):
        if not job.finished.is_set():
            live(job)
            return
        early_end = "was cancelled" if job.run.cancelled else "stopped"
        for step in job.steps_to_report():
            if step.done == step.total:
                notice("success", f"{step.title} finished. {step.summary()}")
            else:
                notice("info", f"{step.title} {early_end}. {step.summary()}")
        for note in job.run.notes():
            notice("warning", note)
        if job.error:
            show_error(job.error)
        with st.container(horizontal=True, vertical_alignment="center"):
            follow_up(job)
            if st.button("Dismiss", type="tertiary"):
                jobs.forget(view.data.store.location, view.data.study.name)
                st.rerun()
