"""Asking for English glosses from a card: the choice of texts and model, the price, and the run."""

from collections.abc import Mapping
from functools import partial

import streamlit as st

from vbench import jobs
from vbench.analysis.cases.glossed import subjects_of_rows
from vbench.analysis.view import View
from vbench.domain import defaults
from vbench.domain.config import Config
from vbench.pipeline.engine.run import Run
from vbench.pipeline.glossing import GlossPlan, latest_translator, plan_glosses
from vbench.reports.glosses import GLOSSES
from vbench.stats.clusters import Ints
from vbench.ui import access
from vbench.ui.widgets import report_blocks, run_controls
from vbench.ui.widgets.safe_text import announce, caption, errors_shown, finding, notice

_FORM = "gloss"
_PARTS = {"prompt": "Prompt", "output": "Output", "note": "Raters' notes"}
_kept = partial(run_controls.kept, _FORM)


def _job_key(view: View) -> tuple[str, str, str]:
    return view.data.store.location, view.data.study.name, GlossPlan.job_slot


def gloss_status(view: View) -> None:
    """Follow the study's glossing, and say once how it ended. Call it before any card is drawn."""
    place, job = st.container(), jobs.latest(*_job_key(view))
    if job is None or view.data.store.read_only:
        return
    if not job.finished.is_set():
        with place:
            run_controls.live(job)
        return
    jobs.forget(*_job_key(view))
    said = [*job.summaries(), *job.run.notes(), str(job.error or "")]
    if job.error or job.run.notes():
        announce("error" if job.error else "warning", " ".join(said).strip())
    st.session_state["flash"] = " ".join(said).replace("$", r"\$")
    st.rerun()  # the page may have read the study before the run ended


def gloss_button(view: View, key: str, scopes: Mapping[str, Ints]) -> None:
    """Offer to gloss the generations of one of these scopes, by label. The first is the default."""
    if view.data.store.read_only:
        return
    is_running = jobs.latest(*_job_key(view)) is not None
    label = "Glossing…" if is_running else "In English"
    if st.button(label, key=f"gloss_{key}", size="small", disabled=is_running):
        _recall_translator(view)
        _dialog(view, scopes)


def _recall_translator(view: View) -> None:
    """Fill the form with the study's last translator, unless this tab has been given one."""
    state = st.session_state
    if state.get("gloss_study") == view.data.study.id and state.get(_kept("model")["key"]):
        return
    state["gloss_study"] = view.data.study.id
    if config := latest_translator(view.data):
        run_controls.fill_model_form(_FORM, config)


@st.dialog("Gloss in English", width="medium")
def _dialog(view: View, scopes: Mapping[str, Ints]) -> None:
    access.require_owner()
    with errors_shown():
        _form(view, scopes)


def _form(view: View, scopes: Mapping[str, Ints]) -> None:
    labels = list(scopes)
    with st.container(horizontal=True):
        scope = st.segmented_control("Cases", labels, default=labels[0], required=True)
        parts = st.pills(
            "Texts",
            list(_PARTS),
            format_func=_PARTS.__getitem__,
            selection_mode="multi",
            default=list(_PARTS),
            **_kept("parts"),
        )
    model = st.text_input(
        "Translator",
        placeholder="openai/gpt-5.4-mini",
        help="A litellm name, or local/… for this machine. The Runs page lists the providers.",
        **_kept("model"),
    ).strip()
    provider = run_controls.provider_form(_FORM)
    with st.expander("Budget and limits"):
        limits = run_controls.limits_form(_FORM)
        tokens = st.number_input(
            "Longest reply in tokens",
            1,
            defaults.MOST_TOKENS,
            value=None,
            placeholder="Enough for the text",
            **_kept("tokens"),
        )
    if not (model and parts):
        notice("info", f"{'Choose some texts' if model else 'Name a model'} to see the price.")
        return
    config, rows = Config(model, max_tokens=tokens, **provider), scopes[scope or labels[0]]
    order = (config, tuple(parts), hash(rows.tobytes()))
    plan = run_controls.kept_plan(
        view, order, lambda: plan_glosses(view.data, config, subjects_of_rows(view, parts, rows))
    )
    estimate = plan.summary() + ("" if limits.budget is None else f" {limits.in_words()}")
    finding(estimate)
    if plan.warnings:
        notice("warning", " ".join(plan.warnings))
    caption(
        "A gloss is a rough translation. The texts are sent to this model without their personal "
        "data. Its glosses are kept, and everyone who reads this study's cases sees them, except "
        "raters."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        run = Run(plan, limits)
        run_controls.start_button("Gloss", run, (order, estimate), disabled=not plan.total)
        name = report_blocks.file_name("glosses")
        report_blocks.csv_button(name, lambda: GLOSSES.run(view), "glosses", "Stored glosses, CSV")
