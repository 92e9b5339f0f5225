"""One output to score or two to compare, by tap or key. Saving it brings the next."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from vbench.domain.errors import VbenchError
from vbench.domain.report import SIMULATED
from vbench.domain.schema import OVERALL
from vbench.pipeline.rating.queue import Card, Queue, RaterState
from vbench.text.anchors import AFTER_OUTPUT, BEFORE_PROMPT, is_plain
from vbench.ui import access
from vbench.ui.rate import battle_form, score_form
from vbench.ui.rate.score_form import typed_remarks, typed_scores
from vbench.ui.widgets.context import context_html
from vbench.ui.widgets.safe_text import caption, labelled, notice, stored_text
from vbench.ui.widgets.scripts import run_script

_KEYS = "Type each score in turn, then Enter. Backspace goes back, and ← and → change a score."


def _attempt(step: Callable[..., None], *arguments: Any) -> None:
    """Take a step in a callback. That cannot draw, so an error is kept for the page."""
    if access.role() == "stranger":  # a callback runs before the page turns them away
        return
    try:
        step(*arguments)
    except VbenchError as error:
        st.session_state["rating_error"] = str(error)


def _step_button(label: str, step: Callable[..., None], *arguments: Any, **look: Any) -> None:
    st.button(label, on_click=_attempt, args=(step, *arguments), **look)


def _show_error() -> None:
    if problem := st.session_state.pop("rating_error", None):
        notice("error", problem)


def _takes_one_tap(progress: RaterState) -> bool:
    """Tell whether the card asks only for a whole overall score that the study left plain."""
    is_alone = progress.card is not None and list(progress.card.scores) == [OVERALL]
    overall = progress.study.settings.all_criteria[OVERALL]
    return is_alone and is_plain(overall) and OVERALL not in progress.continuous


def rating_card(queue: Queue) -> None:
    progress = queue.state()
    run_script("rating_keys")
    with st.container(gap="xxsmall"):
        st.progress(progress.rated / max(1, progress.rated + progress.left))
        simulated = f" {SIMULATED}." if progress.study.settings.simulated else ""
        caption(
            f"{queue.rater.name}: {progress.rated:,} rated, {progress.left:,} to go.{simulated}"
        )
        if progress.card is None or progress.card.sides or _takes_one_tap(progress):
            _show_error()
    if card := progress.card:
        _show(queue, progress, card)
    elif progress.rated:
        notice("success", "Nothing is waiting for you. Thank you!")
    else:
        notice("success", "Nothing in your languages is waiting.")
    with st.container(horizontal=True):
        if card:
            _step_button("Skip", queue.skip, card.code, key=f"skip_{card.code}", shortcut="S")
        elif progress.skipped:
            _step_button(
                f"Look again at the {progress.skipped:,} skipped", queue.bring_back_skipped
            )
        if progress.last:
            key = f"undo_{progress.rated}_{progress.skipped}"
            _step_button(f"Undo {progress.last}", queue.undo, key=key, shortcut="U")


def _show(queue: Queue, progress: RaterState, card: Card) -> None:
    """Show a card. Every key holds its code, so that a late tap cannot land on the next one."""
    run_script("to_top", card.code)

    def keep_draft() -> None:
        _attempt(queue.draft, card.code, *typed_remarks(card), typed_scores(card))

    def vote(winner: str) -> None:
        _attempt(queue.vote, card.code, winner, typed_remarks(card)[1])

    settings = progress.study.settings
    if card.sides:
        criterion = settings.all_criteria[next(iter(card.scores))]
        battle_form.texts(card, card.sides)
        battle_form.criterion_description(criterion)
        score_form.note_field(card, keep_draft)
        battle_form.vote_buttons(card, criterion, vote)
        return
    with st.container(border=True, gap=None):
        asked = labelled("Someone asked", stored_text(card.prompt, "vb-prompt"))
        st.html(context_html(card.context, BEFORE_PROMPT, is_open=True) + asked)
        answer = labelled("The answer", stored_text(card.output, "vb-answer"))
        st.html(answer + context_html(card.context, AFTER_OUTPUT, is_open=True))

    def rate(score: int | None = None) -> None:
        scores = typed_scores(card) if score is None else score
        _attempt(queue.rate, card.code, scores, *typed_remarks(card))

    if _takes_one_tap(progress):
        score_form.remarks(card, settings, keep_draft)
        score_form.one_tap_score(card, settings.all_criteria[OVERALL], rate)
        return
    score_form.criterion_scores(card, settings, progress.continuous, keep_draft)
    score_form.remarks(card, settings, keep_draft)
    with st.container(gap="xsmall"):
        _show_error()  # here, as the top of the card is out of sight
        key = f"save_{card.code}"
        st.button("Save and show the next", key, on_click=rate, type="primary", width="stretch")
        st.html(f'<p class="vb-caption vb-keys">{_KEYS}</p>')
