"""Showing the loop with no key: a simulated judge and writer on the simulated study."""

import streamlit as st

from vbench.analysis.data import load_study
from vbench.analysis.view import View
from vbench.domain.config import Config
from vbench.pipeline.engine.control import Limits
from vbench.pipeline.engine.run import Run
from vbench.pipeline.judging.plan import JudgingOrder, plan_judging
from vbench.pipeline.samples import simulated_study
from vbench.pipeline.simulation.models import JUDGE, RULES
from vbench.ui import url
from vbench.ui.judge import judge_form
from vbench.ui.widgets import run_controls
from vbench.ui.widgets.safe_text import caption, errors_shown, notice

_START = "v1"


def is_running(view: View) -> bool:
    return view.settings.simulated and view.judge is not None and view.judge.judge == JUDGE


def offer(view: View) -> None:
    if is_running(view):
        return
    where = "" if view.settings.simulated else " This opens the simulated study."
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        is_pressed = st.button("Try it with a simulated judge", size="small")
        caption(f"Practise improving a judge's instructions, with no key and at no cost.{where}")
    if is_pressed:
        with errors_shown(), st.spinner("The simulated judge is scoring the rated generations…"):
            _begin(view)


def _begin(view: View) -> None:
    store = view.data.store
    name = view.data.study.name if view.settings.simulated else simulated_study(store)
    order = JudgingOrder(judge=JUDGE, prompt=_START, rated_only=True)
    # It is code, so this takes a moment and pays for nothing.
    Run(plan_judging(load_study(store, name), order), Limits()).execute()
    run_controls.fill_model_form(judge_form.FORM, Config(JUDGE))
    url.rerun_at({"study": name, "judge": JUDGE, "version": _START, "tab": "prompts"})


def hint(view: View) -> None:
    if is_running(view):
        notice(
            "warning",
            f"Simulated: {JUDGE} is a few lines of code, not a language model. It overlooks most "
            "faults until a line of its instructions names one and gives it a score. Try adding: "
            f"{RULES['script_confusion'][1]}",
        )
