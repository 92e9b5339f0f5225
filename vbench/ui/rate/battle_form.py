"""The parts of a card that asks which of two outputs is better."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from vbench.domain.records import Context
from vbench.domain.schema import Criterion
from vbench.domain.sides import LETTERS, Side
from vbench.pipeline.rating.queue import Card
from vbench.text.anchors import AFTER_OUTPUT, BEFORE_PROMPT, title
from vbench.ui.widgets.context import context_html
from vbench.ui.widgets.safe_text import escaped, labelled, stored_text, verbatim

_CHOICES = {"a": ("A is better", "A"), "tie": ("Tie", "T"), "b": ("B is better", "B")}


def texts(card: Card, sides: tuple[Side, Side]) -> None:
    """Show the prompt and the two answers. After different turns, each has its conversation."""
    st.html(Path(__file__).with_name("battle_form.css"))
    asked = labelled("Someone asked", stored_text(card.prompt, "vb-prompt"))
    are_apart = any(side.history for side in sides)
    before = context_html(card.context, BEFORE_PROMPT, is_open=True) + ("" if are_apart else asked)
    if before:
        st.container(border=True).html(before)
    sections = []
    for letter, side in zip(LETTERS, sides, strict=True):
        heading, body = f"Answer {letter}", stored_text(side.output, "vb-answer")
        if are_apart:
            turns = context_html(Context(history=side.history), BEFORE_PROMPT, is_open=True)
            heading, body = f"Conversation {letter}", turns + asked + labelled(heading, body)
        sections.append(f'<section><div class="vb-battle-letter">{heading}</div>{body}</section>')
    st.html(f'<div class="vb-battle">{"".join(sections)}</div>')
    if after := context_html(card.context, AFTER_OUTPUT, is_open=True):
        st.html(after)


def criterion_description(criterion: Criterion) -> None:
    if criterion.description:
        name = f'<div class="vb-criterion">{escaped(title(criterion.name))}</div>'
        st.html(name + verbatim(criterion.description, "vb-reason"))


def vote_buttons(card: Card, criterion: Criterion, vote: Callable[[str], None]) -> None:
    """Ask for the winner. `rating_keys.js` finds the buttons by their keys."""
    on_it = "" if criterion.is_overall else f" on {title(criterion.name)}"
    with st.container(key="votes", gap="xxsmall"):
        st.html(f'<div class="vb-criterion">Which answer is better{escaped(on_it)}?</div>')
        with st.container(horizontal=True, gap="xsmall"):
            for winner, (label, key) in _CHOICES.items():
                st.button(
                    label,
                    key=f"vote_{winner}_{card.code}",
                    shortcut=key,
                    on_click=vote,
                    args=(winner,),
                    width="stretch",
                )
