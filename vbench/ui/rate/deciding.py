"""The button beside an undecided question, which plans and draws the ratings that would settle it.

Nothing is worked out until it is pressed.
"""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from vbench.analysis.view import View
from vbench.domain.study import JudgeVersion
from vbench.pipeline.rating import questions, targeting
from vbench.text.labels import counted
from vbench.ui import url
from vbench.ui.rate.rating_admin import terms_inputs
from vbench.ui.widgets.safe_text import caption, errors_shown, finding, notice

_PLANNING, _DRAWN = "deciding_plan", "deciding_drawn"


def offer_for_versions(view: View, a: JudgeVersion, b: JudgeVersion) -> None:
    """Offer the ratings that would tell two judge versions apart, within the view's filters."""
    _offer(view, "versions", (a, b), lambda: questions.about_versions(view, a, b))


def offer_for_trust(view: View) -> None:
    """Offer the ratings that would settle the judge's trust, within the view's filters."""
    _offer(view, "trust", (view.judge, view.threshold), lambda: questions.about_trust(view))


def offer_for_models(view: View, a: str, b: str) -> None:
    """Offer the ratings that would tell two models apart, within the view's filters."""
    _offer(view, "models", frozenset((a, b)), lambda: questions.about_models(view, a, b))


def _offer(view: View, kind: str, about: object, ask: Callable[[], questions.Question]) -> None:
    if view.data.store.read_only or view.hand_picked_by:
        return
    # Another filter is another question, so its plan starts closed.
    key = f"{kind}_{hash((view.data.study.id, view.criterion.name, view.filters, about))}"
    state = st.session_state
    is_open = state.get(_PLANNING) == key
    with st.container():
        drawn_for, told = state.get(_DRAWN, (None, ""))
        if drawn_for == key:
            del state[_DRAWN]
            notice("success", told)
            url.link_to("rate", "Go to Rate", tab="raters")
        else:
            st.button(
                "Close the plan" if is_open else "Plan ratings to settle this",
                key=f"deciding_{key}",
                icon=":material/close:" if is_open else ":material/ads_click:",
                on_click=state.__setitem__,
                args=(_PLANNING, None if is_open else key),
            )
        if is_open:
            with st.container(border=True), errors_shown():
                _plan(ask(), key)


def _plan(question: questions.Question, key: str) -> None:
    forecast = targeting.Forecast(question)
    opening = st.container()
    with st.container(horizontal=True):
        size = st.container(width=170)
        terms = terms_inputs(twice=0)
    usual = targeting.with_second_ratings(forecast.suggested, terms)
    ratings = size.number_input("Ratings", 1, value=usual, step=10, key=f"ratings_{key}_{usual}")
    with opening:
        finding(forecast.summary(terms))
        # Two versions' standing is the finding that the button is beside.
        standing = "" if question.kind == "versions" else question.standing
        caption(f"{standing} {question.method}")
    proposal = targeting.propose(forecast, replace(terms, ratings=ratings))
    caption(proposal.summary())
    number = len(question.view.data.design.rounds) + 1
    if st.button(f"Draw round {number}", type="primary" if forecast.is_affordable else "secondary"):
        proposal.draw()
        told = f"Drew round {number}: {counted(proposal.generations, 'generation')} to rate."
        st.session_state.update({_PLANNING: None, _DRAWN: (key, told)})
        st.rerun()
