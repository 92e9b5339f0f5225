"""Pairwise judging on the Judge page: ordering a run, and comparing two versions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from vbench.analysis.battles import battles, pairwise_versions
from vbench.analysis.view import View
from vbench.domain.study import JudgeVersion
from vbench.pipeline.judging import library
from vbench.pipeline.judging.pairwise.plan import (
    ALL_PAIRS,
    BASELINE,
    NARROW,
    PairwiseOrder,
    plan_pairs,
)
from vbench.pipeline.simulation.models import JUDGE
from vbench.reports.agreement.pair_versions import PAIR_VERSIONS
from vbench.ui import url
from vbench.ui.judge import judge_form
from vbench.ui.judge.prompt_picker import prompt_picker
from vbench.ui.widgets import report_blocks, run_controls
from vbench.ui.widgets.names import model_options, version_options, without
from vbench.ui.widgets.safe_text import caption, notice

_VOTED = "voted"
_NARROWING_PAIRS = 200


def pairs_form(view: View) -> None:
    caption(
        "The judge is asked which of two models' outputs is better, once in each order. The Arena "
        "page turns its choices into ratings."
    )
    prompts = library.all_prompts(view.data.store)
    left, right = st.columns(2)
    with left:
        model = judge_form.model_box(view)
    with right:
        prompt = prompt_picker(view, prompts, pairwise=True)
    run_controls.provider_list()
    choices = {ALL_PAIRS: "All", BASELINE: "Against one model", NARROW: "To narrow the ranking"}
    if battles(view, None)["n_votes"].any():
        choices[_VOTED] = "Those with votes"
    with st.container(horizontal=True, gap="small"):
        choice, baseline = url.choice("Which pairs", "pairs", choices), None
        if choice == BASELINE:
            names = model_options(view, view.data.models)
            baseline = url.choice("Against", "baseline", names, dropdown=True, width=260)
        usual = _NARROWING_PAIRS if choice == NARROW else None
        look = {"placeholder": str(usual or "No limit"), "width": 150}
        limit = url.number("Most pairs", "most", 1, 10_000_000, **look) or usual
    judging, limits = judge_form.settings(view, model, prompt.name)
    if not model:
        free = f" The simulated {JUDGE} needs no key." if view.settings.simulated else ""
        notice("info", f"Name a judge model to see the number of calls and their cost.{free}")
        return
    order = PairwiseOrder(
        judging=replace(
            judging, criterion=view.criterion.name, limit=limit, rated_only=choice == _VOTED
        ),
        choice=ALL_PAIRS if choice == _VOTED else choice,
        baseline=baseline,
        budget=limits.budget,
    )
    run_controls.offer(view, "Start judging", order, partial(plan_pairs, view.data, order), limits)


def how_few(view: View, versions: Sequence[JudgeVersion]) -> str:
    return f"only {view.display.version(versions[0])}" if versions else "none yet"


def pair_comparison(view: View) -> None:
    known = {str(one): one for one in pairwise_versions(view.data, None, None)}
    if len(known) < 2:
        has = how_few(view, list(known.values()))
        notice(
            "info",
            f"A comparison needs two versions that judged pairs, and this study has {has}. Add one "
            "on the Re-judge tab.",
        )
        return
    headline, (left, right) = st.container(), st.columns(2)
    with left:
        names = version_options(view, known.values())
        a = url.choice("Version A", "a", names, list(known)[-1], dropdown=True)
    with right:
        b = url.choice("Version B", "b", without(names, a), dropdown=True)
    pair = known[a], known[b]
    overall = PAIR_VERSIONS.run(view, pair)
    if overall.table.empty:
        notice(
            "info", "No battle here was judged by both. Widen the filters, or judge the same pairs."
        )
        return
    with headline:
        report_blocks.headline(overall)
    with report_blocks.controls():
        by = report_blocks.slice_picker(view, split=True)
    report = PAIR_VERSIONS.run(view, pair, by) if by else overall
    if report.table["n_voted"].any():
        report_blocks.chart(report, "pair_versions_chart")
    report_blocks.table(report, "pair_versions")
