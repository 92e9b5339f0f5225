"""The choice of a judge model and its settings, which the Judge page's tabs share."""

import streamlit as st

from vbench.analysis.view import View
from vbench.pipeline.engine.control import Limits
from vbench.pipeline.judging.plan import JudgingOrder
from vbench.ui.widgets import run_controls

FORM = "judge"


def model_box(view: View) -> str:
    """Ask for the model. It starts as the filter bar's judge, if vbench has called that one."""
    judge, key = view.judge, run_controls.kept(FORM, "model")["key"]
    if judge and key not in st.session_state and _was_called(view):
        run_controls.fill_model_form(FORM, view.data.judge_configs[judge])
    name: str = st.text_input(
        "Judge model",
        placeholder="openai/gpt-5.4-mini",
        help="A litellm name, or local/… for this machine. The Re-judge tab lists the providers.",
        **run_controls.kept(FORM, "model"),
    )
    return name.strip()


def _was_called(view: View) -> bool:
    verdicts = view.data.verdicts[view.judge] if view.judge else None
    return verdicts is not None and "called" in verdicts and bool(verdicts["called"].any())


def settings(view: View, model: str, prompt: str) -> tuple[JudgingOrder, Limits]:
    limits = run_controls.limits_form(FORM)
    max_tokens = run_controls.token_limit_box(FORM, st.columns(3)[0])
    order = JudgingOrder(
        judge=model,
        prompt=prompt,
        filters=view.filters,
        max_tokens=max_tokens,
        provider=run_controls.provider_form(FORM),
    )
    return order, limits


def folded_settings(view: View, model: str, prompt: str) -> tuple[JudgingOrder, Limits]:
    with st.expander("Budget and the judge's settings", type="compact"):
        return settings(view, model, prompt)
