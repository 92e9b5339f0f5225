"""A battle on a page: both outputs in the order shown, and what each scorer chose."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from vbench.analysis.cases import browsing
from vbench.analysis.cases.browsing import Case
from vbench.analysis.cases.choices import choices
from vbench.analysis.view import View
from vbench.domain.study import JudgeVersion
from vbench.domain.vocabulary import WINNERS
from vbench.text.anchors import AFTER_OUTPUT
from vbench.ui.widgets.case_scores import reason
from vbench.ui.widgets.case_texts import output_html
from vbench.ui.widgets.cases import model_name, prompt_block, prompt_tags
from vbench.ui.widgets.context import context_html
from vbench.ui.widgets.glossing import gloss_button
from vbench.ui.widgets.safe_text import escaped, labelled, tag, tag_row

_CHOSE = {"a": "Chose the first", "b": "Chose the second", "tie": "Tie"}
_MOST_UNFOLDED = 6  # scorers


def battle_cards(
    view: View, battles: pd.DataFrame, source: str, version: JudgeVersion | None
) -> None:
    """Show these rows of `battles`. The `source`, and its `version`, decide who is said to win."""
    if battles.empty:
        return
    rows = np.union1d(battles["row"], battles["row_b"])
    cases = {case.row: case for case in browsing.cases(view, rows)}
    given = choices(view, battles).to_dict("records")
    for battle in battles.reset_index(names="battle").to_dict("records"):
        sides = cases[battle["row"]], cases[battle["row_b"]]
        own = [one for one in given if one["battle"] == battle["battle"]]
        own.sort(key=lambda one: JudgeVersion(one["judge"], one["judge_prompt"]) != version)
        with st.container(border=True, gap=None):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.html(
                    tag_row(
                        _result(view, sides, battle[source], source), *prompt_tags(view, sides[0])
                    )
                )
                if any(case.prompt or case.output for case in sides):
                    scopes = {"These two": np.array([one.row for one in sides]), "This page": rows}
                    gloss_button(view, f"battle_{battle['battle']}", scopes)
            st.html(
                prompt_block(sides[0]) + _outputs(view, sides, battle[source]) + _choices(view, own)
            )


def _result(view: View, sides: tuple[Case, Case], outcome: float, source: str) -> str:
    winner = view.display.model(sides[outcome == WINNERS["b"]].labels["model"])
    result = "A tie" if outcome == WINNERS["tie"] else f"{winner} wins"
    whose = "the judge" if source == "judge" else "people"
    return f'<span class="vb-model"><bdi>{escaped(result)}</bdi>, by {whose}</span>'


def _outputs(view: View, sides: tuple[Case, Case], outcome: float) -> str:
    first, second = sides
    # In a later turn, each model has the conversation that its own answers made.
    differs = first.context.history != second.context.history
    cards = (
        '<div class="vb-card">'
        + tag_row(model_name(view, case), tag("✓ Wins", "vb-pass") if has_won else "")
        + (context_html(case.context, {"history": "Its conversation"}) if differs else "")
        + labelled(place, output_html(case, "vb-long"))
        + "</div>"
        for case, place, has_won in zip(
            sides, ("Shown first", "Shown second"), (outcome == 1, outcome == 0), strict=True
        )
    )
    after = context_html(first.context, AFTER_OUTPUT)
    return f'<div class="vb-cards vb-pair">{"".join(cards)}</div>{after}'


def _choice(view: View, given: Mapping[Any, Any]) -> str:
    rater = given["rater"] if pd.notna(given["rater"]) else "unnamed"
    who = f"Rater {rater}"
    if pd.notna(given["judge"]):
        who = f"Judge {view.display.judge(given['judge'])}@{given['judge_prompt']}"
    name = f'<span class="vb-caption"><bdi>{escaped(who)}</bdi></span>'
    why = reason(given["reasoning"]) if pd.notna(given["reasoning"]) else ""
    return f'<div class="vb-score">{tag_row(name, tag(_CHOSE[given["winner"]]))}{why}</div>'


def _choices(view: View, given: list[Any]) -> str:
    blocks = [_choice(view, one) for one in given]
    shown, rest = blocks[:_MOST_UNFOLDED], blocks[_MOST_UNFOLDED:]
    if rest:
        shown.append(f"<details><summary>{len(rest):,} more</summary>{''.join(rest)}</details>")
    return f'<div class="vb-more">{"".join(shown)}</div>'
