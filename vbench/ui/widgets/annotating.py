"""The bar on a card with which its case is tagged, starred, noted and scored.

A card puts `annotation_bar(view, case.id)` in its HTML, and `annotating.js` fills every such place.
The script keeps each edit until a run has answered it, so an interrupted run loses none.
"""

import json
import time
from typing import Any

import streamlit as st

from vbench.analysis.data import StudyData, load_study
from vbench.analysis.view import View
from vbench.domain.annotations import NOT_BLIND, Annotation
from vbench.domain.errors import VbenchError, quoted
from vbench.domain.vocabulary import as_number
from vbench.pipeline import annotating
from vbench.store import annotations
from vbench.store.database import Store
from vbench.ui.widgets.safe_text import escaped, tag, tag_row
from vbench.ui.widgets.scripts import run_script, script_key

_SCRIPT, _ANSWERS, _PLACE = "annotating", "annotation_answers", "annotation_states"
_TOLD = "annotated_cases"  # those whose state this browser has been sent


def annotation_bar(view: View, generation_id: int) -> str:
    """Give the HTML of a case's bar. A reader sees its tags and star, and never its note."""
    data = view.data
    if data.store.read_only:
        marks = data.annotations
        chips = ["★ Starred"] if generation_id in marks.stars else []
        chips += marks.tags.get(generation_id, ())
        row = tag_row(*(tag(chip, "vb-own") for chip in chips))
        return f'<div class="vb-annotate">{row}</div>' if chips else ""
    # The script takes a case to have nothing, until it is told otherwise.
    if generation_id in data.annotations.ids or generation_id in st.session_state.get(_TOLD, ()):
        # Apart from the card, whose HTML must not change: that would fold what the user opened.
        state = escaped(json.dumps(_state(data, generation_id), ensure_ascii=False))
        st.session_state.get(_PLACE, st).html(f'<i data-annotation="{state}"></i>')
    return f'<div class="vb-annotate" data-case="{generation_id}"></div>'


def _state(data: StudyData, generation_id: int) -> dict[str, Any]:
    st.session_state.setdefault(_TOLD, set()).add(generation_id)
    own = Annotation()
    if generation_id in data.annotations.ids:
        with data.store.reading() as connection:
            own = annotations.of_generations(connection, [generation_id]).get(generation_id, own)
    return {
        "case": generation_id,
        "at": time.time(),
        "tags": own.tags,
        "star": own.is_starred,
        "note": own.note or "",
        "score": own.scores.get(data.criterion.name),
    }


def _carry_out(data: StudyData, edit: dict[str, Any]) -> annotating.Outcome:
    ids, kind, value = [int(edit["case"])], edit["kind"], edit["value"]
    if kind == "star":
        return annotating.star(data, ids, is_starred=bool(value))
    if kind == "note":
        return annotating.note(data, ids, value, edit.get("replacing"))
    if kind == "score":
        if (number := as_number(value)) is None and value.strip():
            raise VbenchError(f"{quoted(value)} is not a score", "Give a number.")
        return annotating.score(data, ids, number)
    return (annotating.tag if kind == "tag" else annotating.untag)(data, ids, [value])


def _answer(store: Store, edit: dict[str, Any]) -> dict[str, Any]:
    answer: dict[str, Any] = {}
    try:
        data = load_study(store, edit["study"], edit["criterion"])
        try:
            answer["warning"] = " ".join(_carry_out(data, edit).warnings)
        finally:
            data = load_study(store, edit["study"], edit["criterion"])
            answer["state"] = _state(data, int(edit["case"]))
    except VbenchError as error:
        answer["error"] = str(error)
    return answer


def store_edits(store: Store) -> None:
    """Store what the browser has sent. Call it for an owner, before the study is loaded."""
    answers = st.session_state.setdefault(_ANSWERS, {})
    edits = (st.session_state.get(script_key(_SCRIPT)) or {}).get("edits") or []
    for edit in edits:
        if edit["id"] not in answers:
            answers[edit["id"]] = _answer(store, edit)
    if edits:  # the browser has the answers to all that it no longer sends
        st.session_state[_ANSWERS] = {edit["id"]: answers[edit["id"]] for edit in edits}


def start_script(view: View) -> None:
    """Start the script for an owner, before any card is drawn."""
    criterion = view.criterion
    data = {
        "scope": {
            "study": view.data.study.name,
            "criterion": criterion.name,
            "scale": [criterion.scale.low, criterion.scale.high],
        },
        "answers": st.session_state[_ANSWERS],
        "tags": view.data.annotations.tag_names,
        "notBlind": NOT_BLIND,
    }
    run_script(_SCRIPT, data=data, on_edits_change=lambda: None)
    st.session_state[_PLACE] = st.container(key=f"hidden_{_PLACE}")
