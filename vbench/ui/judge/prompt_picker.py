"""Choosing a saved judge prompt, and showing how two differ."""

import streamlit as st

from vbench.analysis.view import View
from vbench.domain.study import JudgePrompt
from vbench.pipeline.judging import library
from vbench.text.diff import differences
from vbench.text.labels import in_words
from vbench.ui import url
from vbench.ui.widgets.safe_text import escaped

_ELEMENTS = {"same": "span", "removed": "del", "added": "ins"}


def _label(prompt: JudgePrompt) -> str:
    if prompt.is_archived:
        return f"{prompt.name} (archived)"
    if prompt.is_pairwise:
        return f"{prompt.name} (pairs)"
    if len(prompt.criteria) > 1:
        return f"{prompt.name} ({len(prompt.criteria)} criteria)"
    if prompt.criteria and not (only := prompt.criteria[0]).is_overall:
        return f"{prompt.name} ({in_words(only.name)}, scale {only.scale})"
    return f"{prompt.name} (scale {prompt.scale})"


def prompt_picker(
    view: View, prompts: dict[str, JudgePrompt], pairwise: bool | None = False
) -> JudgePrompt:
    """Ask for a judge prompt. The default has most of what the study declares.

    Among equals it is the filter bar's. An archived one is on offer only if the link names it.
    With `pairwise` None, both kinds are.
    """
    criteria, modes = view.settings.all_criteria, set(view.settings.mode_names[1:])
    prompts = {n: one for n, one in prompts.items() if pairwise in (None, one.is_pairwise)}
    linked = st.query_params.get("text")
    offered = {
        n: one for n, one in prompts.items() if n == linked or not one.is_archived
    } or prompts

    def fit(name: str) -> tuple[bool, int, int, bool]:
        prompt = prompts[name]
        scales = library.scales_of(prompt)
        fits = all(one in criteria and criteria[one].scale == scales[one] for one in scales)
        fits = fits and not prompt.is_pairwise
        apart = len(modes ^ {mode.name for mode in prompt.failure_modes})
        return fits, len(scales), -apart, view.judge is not None and view.judge.prompt == name

    best = max(offered, key=fit)
    default = best if fit(best)[0] else next(iter(offered))
    options = {name: _label(prompt) for name, prompt in offered.items()}
    return prompts[url.choice("Judge instructions", "text", options, default, dropdown=True)]


def _in_view(kind: str, text: str) -> str:
    """Cut the middle of a long stretch that has not changed, so that the changes are in sight."""
    lines = text.splitlines(keepends=True)
    return "".join([lines[0], "⋯\n", lines[-1]]) if kind == "same" and len(lines) > 3 else text


def show_changes(old: str, new: str) -> None:
    pieces = "".join(
        f"<{_ELEMENTS[kind]}>{escaped(_in_view(kind, text))}</{_ELEMENTS[kind]}>"
        for kind, text in differences(old, new)
    )
    with st.container(border=True):
        st.html(f'<div class="vb-text vb-diff" dir="auto">{pieces}</div>')
