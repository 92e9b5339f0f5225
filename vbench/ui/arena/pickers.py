"""The choices that the Arena page's tabs share, and what it says when battles are lacking."""

from typing import NoReturn

import streamlit as st

from vbench.analysis.battles import battles, pairwise_versions
from vbench.analysis.view import View
from vbench.domain.errors import listing
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import SCORE_SOURCES
from vbench.reports.preferences.sources import (
    best_source,
    criteria_with_battles,
    has_battles,
    sources,
)
from vbench.text.labels import in_words
from vbench.ui import access, shell, url
from vbench.ui.widgets import report_blocks
from vbench.ui.widgets.names import version_options
from vbench.ui.widgets.safe_text import notice
from vbench.ui.widgets.terms import tip

_SOURCES = {"judge": "Judge", "human": "People", "corrected": "Corrected"}
_NEXT_STEPS: dict[str, tuple[str, dict[str, str]]] = {
    "judge": ("Have a judge compare pairs", {"with": "pairs"}),
    "rate": ("Ask people which is better", {"ask": "battles"}),
    "upload": ("Upload battles", {}),
}


def offer(*pages: str) -> None:
    """Link to these ways of adding battles, unless the visitor may change nothing."""
    if not access.is_read_only():
        with st.container(horizontal=True):
            for page in pages:
                url.link_to(page, _NEXT_STEPS[page][0], **_NEXT_STEPS[page][1])


def stop_for_lack(message: str, *pages: str) -> NoReturn:
    notice("info", message)
    offer(*pages)
    st.stop()


def require_battles(view: View) -> None:
    if not has_battles(view.data):
        if others := [in_words(name) for name in criteria_with_battles(view.data)]:
            stop_for_lack(
                f"This study has no battles on the criterion {in_words(view.criterion.name)}. "
                f"Choose one that has in the sidebar: {listing(others)}."
            )
        lack = (
            "This study has no battles. In a battle, a judge or a person says which of two "
            "models' answers to a prompt is better, which is often easier than giving a score."
        )
        if view.data.store.read_only:
            stop_for_lack(lack)
        table = "a table with prompt_id, model_a, model_b and winner columns"
        if len(view.data.models) < 2:
            notice("info", f"{lack} Generate answers from two models, or upload {table}.")
            url.link_to("runs", "Go to Runs")
            offer("upload")
            st.stop()
        stop_for_lack(f"{lack} Ask a judge or people, or upload {table}.", *_NEXT_STEPS)
    if battles(view, None).empty:
        shell.stop_for_lack(
            "No battle has both of its answers within these filters. Remove one in the sidebar, "
            "or choose at least two models."
        )


def version_picker(view: View) -> JudgeVersion | None:
    """Ask for a pairwise judge version. It follows the filter bar's until the user chooses."""
    versions = pairwise_versions(view.data, None, None)
    options = {str(version): version for version in versions}
    if len(versions) < 2:
        url.read("pairwise", "Pairwise judge", options.__contains__)
        return next(iter(versions), None)
    bar: JudgeVersion | None = st.session_state.get("chosen_judge")
    usual = max(versions, key=lambda one: (one == bar, bar is not None and one.judge == bar.judge))
    labels = version_options(view, versions)
    return options[
        url.choice("Pairwise judge", "pairwise", labels, str(usual), dropdown=True, width=300)
    ]


def source_picker(view: View, version: JudgeVersion | None, *, corrected: bool = True) -> str:
    """Ask whose choices to use. Counts of wins have no `corrected` form."""
    options = {one: _SOURCES[one] for one in sources(view) if corrected or one != "corrected"}
    if len(options) < 2:
        return next(iter(options))
    usual = best_source(view, version)
    return url.choice(
        "Decided by",
        "score",
        options,
        usual if usual in options else "judge",
        elsewhere=SCORE_SOURCES,
        help=tip(options.values()),
    )


def split_picker(view: View) -> str | None:
    return report_blocks.slice_picker(view, of_prompts=True)
