"""The Runs page's forms: an order to generate, a study file, and the prices."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from vbench import jobs
from vbench.analysis.view import View
from vbench.domain.defaults import MOST_SAMPLES
from vbench.domain.vocabulary import CODE_JUDGES
from vbench.formats.own_files.study_file import EXAMPLE, StudyFile, read_study_file
from vbench.llm.prices import load_prices, price_table, price_text, save_prices
from vbench.pipeline import generating
from vbench.pipeline.engine.control import Limits
from vbench.pipeline.study_plan import plan_study, set_up
from vbench.ui import url
from vbench.ui.widgets import run_controls
from vbench.ui.widgets.safe_text import caption, errors_shown, finding, flash, notice
from vbench.ui.widgets.tables import dataframe

_FORM = "generate"
_kept = partial(run_controls.kept, _FORM)


def generation_form(view: View) -> None:
    models = st.text_input(
        "Models, between commas",
        placeholder="openai/gpt-5.4-mini-2026-03-17, ollama_chat/llama3.1",
        help="litellm names, or local/… for this machine. The providers are listed below.",
        **_kept("models"),
    )
    run_controls.provider_list()
    first, second, third = st.columns(3)
    samples = first.number_input("Samples for each prompt", 1, MOST_SAMPLES, **_kept("samples"))
    temperatures = second.text_input(
        "Temperatures",
        placeholder="The model's default",
        help="One, or several such as 0, 0.7. Each gets a leaderboard row.",
        **_kept("temperatures"),
    )
    tokens = run_controls.token_limit_box(_FORM, third)
    limits = run_controls.limits_form(_FORM)
    system = st.text_area(
        "System prompt",
        placeholder="Each prompt's own, if it has one",
        height=68,
        **_kept("system"),
    )
    provider = run_controls.provider_form(_FORM)
    names = [name for name in models.split(",") if name.strip()]
    if not names:
        notice("info", "Name a model to see the number of calls and their cost.")
        return
    parsed = generating.parse_temperatures([temperatures])
    order = generating.GenerationOrder(
        configs=generating.configs_of(names, parsed, tokens, system, provider),
        samples=samples,
        filters=replace(view.filters, model=()),
    )
    plan = partial(generating.plan_generation, view.data, order)
    run_controls.offer(view, "Start generating", order, plan, limits)


def next_step(job: jobs.Job) -> None:
    if job.run.progress.done and job.run.progress.verb == "Generated":
        url.link_to("judge", "Judge them")
    elif job.run.progress.done:
        url.link_to("overview", "See the leaderboard")


def study_file_form(view: View) -> None:
    caption(
        "A study file holds a study's prompts, models, judges and prices, for others to review and "
        f"run. Here, its paths are relative to {Path.cwd()}."
    )
    upload = st.file_uploader("Study file", type="toml")
    st.download_button("Download an example", EXAMPLE.read_bytes(), EXAMPLE.name, on_click="ignore")
    if upload is None:
        return
    file = read_study_file(upload.getvalue(), upload.name)
    if st.session_state.get("set_up_file") == upload.file_id and file.study == view.data.study.name:
        _offer_study(view, file)
    elif st.button("Import its prompts and show the estimate", type="primary"):
        with st.spinner("Importing…"):
            st.session_state["set_up_notes"] = set_up(view.data.store, file, Path.cwd())
        st.session_state["set_up_file"] = upload.file_id
        url.rerun_at({"study": file.study.strip(), "tab": "file"})


def _offer_study(view: View, file: StudyFile) -> None:
    if run_controls.is_busy(view):
        return
    for note in st.session_state["set_up_notes"]:
        notice("info", note)
    plan = run_controls.kept_plan(view, file, partial(plan_study, view.data.store, file))
    limits = Limits(file.concurrency, file.budget, file.timeout)
    for line in (*plan.lines, limits.in_words()):
        finding(line)
    if plan.warnings:
        notice("warning", " ".join(plan.warnings))
    run_controls.start_button("Start the study", plan.run(limits), (file, plan.lines))


def price_form(view: View) -> None:
    data, path = view.data, view.data.store.prices_path
    judges = [
        data.judge_configs[version].model
        for version in data.version_ids.keys() - data.panels.keys() - data.function_hashes.keys()
        if version.judge not in CODE_JUDGES
    ]
    with errors_shown():
        prices = load_prices(path, data.study.prices)
        if models := dict.fromkeys([*data.configs["model_name"], *sorted(judges)]):
            dataframe(price_table(prices, models), "price_table")
    with st.form("prices", border=False), st.container(key="code_prices"):
        text = st.text_area("The price file", price_text(path), height=280)
        caption(
            f"{path}. These prices apply to new calls, and to rows that have tokens but no cost. "
            "Calls already made keep their price."
        )
        if st.form_submit_button("Save prices", type="primary"):
            with errors_shown():
                save_prices(path, text)
                flash("Saved the prices.")
