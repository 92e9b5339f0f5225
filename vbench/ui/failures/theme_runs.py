"""Starting the runs that find, propose and sort into themes."""

from dataclasses import replace
from functools import partial

import streamlit as st

from vbench.analysis.view import View
from vbench.domain import defaults
from vbench.domain.config import Config
from vbench.pipeline.engine.control import Limits
from vbench.pipeline.themes.finding import plan_finding, work_at_stake
from vbench.pipeline.themes.proposing import plan_proposing
from vbench.pipeline.themes.sorting import plan_sorting
from vbench.ui import url
from vbench.ui.widgets import run_controls
from vbench.ui.widgets.run_controls import kept
from vbench.ui.widgets.safe_text import caption, errors_shown, notice

_FORM = "themes"
_SEED = "Another seed draws another sample. Be wary of a theme that appears with only one seed."
_WAYS = {
    "find": (
        "Find with no model",
        "Groups the failures in the filter by the judge's reasoning, the raters' notes, and "
        "what code sees: loops, a wrong script, cut-offs, refusals and failed checks.",
    ),
    "propose": (
        "Propose with a model",
        "A model reads a sample of the failures in the filter, and names themes for you to edit. "
        "It can read notes in any language.",
    ),
    "sort": (
        "Sort with a model",
        "A model reads each failure in the filter, and puts it in a theme above, or in none.",
    ),
}


def run_form(view: View, source: str) -> None:
    run_controls.status(view, lambda _: None)
    if run_controls.is_busy(view):
        return
    themes = view.data.themes
    ways = {way: label for way, (label, _) in _WAYS.items() if themes or way != "sort"}
    has_model = themes and (themes.made.proposed_by or themes.sorters or themes.made.is_edited)
    way = url.choice("How", "how", ways, "sort" if has_model else "find")
    caption(_WAYS[way][1])
    order: tuple[object, ...] = way, view.filters, view.judge, view.criterion, source
    if way != "sort":
        view = replace(
            view, seed=st.number_input("Seed", 0, width=120, help=_SEED, **kept(_FORM, "seed"))
        )
        order += (view.seed,)
        if (at_stake := work_at_stake(themes)) and not _may_replace(view, at_stake):
            return
    if way == "find":
        find = partial(plan_finding, view, source, may_replace=True)
        run_controls.offer(view, "Find themes", order, find, Limits())
        return
    with errors_shown():
        _model_form(view, source, order, is_sorting=way == "sort")


def _may_replace(view: View, at_stake: str) -> bool:
    assert view.data.themes
    key = f"themes_replace_{view.data.themes.made.revision}"
    return st.checkbox(f"Replace them. {at_stake}, and that work will be lost.", key=key)


def _model_form(view: View, source: str, order: tuple[object, ...], *, is_sorting: bool) -> None:
    themes, box = view.data.themes, kept(_FORM, "model")
    if themes and (usual := themes.made.usual_reader):
        recalled = view.data.study.id, usual
        if (
            st.session_state.get("themes_recalled") != recalled
            or box["key"] not in st.session_state
        ):
            st.session_state["themes_recalled"] = recalled
            run_controls.fill_model_form(_FORM, usual)
    first, second, third = st.columns(3)
    name = first.text_input(
        "Model that reads the failures",
        placeholder="openai/gpt-5.4-mini",
        help="A litellm name, or local/… for this machine. The providers are listed below.",
        **box,
    ).strip()
    max_tokens, size = run_controls.token_limit_box(_FORM, second), defaults.THEME_SAMPLE
    if not is_sorting:
        most = defaults.MOST_THEME_SAMPLE
        size = third.number_input("Failures to read", 1, most, size, **kept(_FORM, "sample"))
    run_controls.provider_list()
    if not name:
        notice("info", "Name a model to see the number of calls and their cost.")
        return
    limits = run_controls.limits_form(_FORM)
    config = Config(name, max_tokens=max_tokens, **run_controls.provider_form(_FORM))
    order += (config, size)
    if is_sorting:
        sort = partial(plan_sorting, view, source, config)
        run_controls.offer(view, "Start sorting", order, sort, limits)
    else:
        propose = partial(plan_proposing, view, source, config, size, may_replace=True)
        run_controls.offer(view, "Propose themes", order, propose, limits)
