"""Editable tables for the buckets and languages that are in doubt."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from vbench.analysis.view import View
from vbench.domain.vocabulary import BUCKETS, UNKNOWN
from vbench.pipeline.intake.labelling import choose_labels
from vbench.reports.prompts import PROMPTS, selected
from vbench.text.labels import column_label, counted, value_label
from vbench.text.languages import language_codes
from vbench.text.locales import using_locale
from vbench.ui import url
from vbench.ui.widgets.safe_text import caption, flash, notice

_MOST_ROWS = 2000
_TICK = "Right as it is"
_WHY = {
    "bucket": "vbench was unsure of these buckets. Its guesses are used until you change them.",
    "language": "vbench was unsure of these languages, or disagrees with what the file says.",
}


def _editor(
    shown: pd.DataFrame, heading: str, options: list[str], edits: dict[str, dict[str, Any]]
) -> pd.DataFrame:
    """Show the table with its unsaved `edits`, which go by prompt id since rows come and go."""
    current = shown.copy()
    for prompt_id in shown.index.intersection(list(edits)):
        for column, value in edits[prompt_id].items():
            current.loc[prompt_id, column] = value
    saves = st.session_state.setdefault("reviews_saved", 0)
    key = f"review_{id(edits)}_{saves}_{hash(tuple(shown.index))}"

    def keep_edits() -> None:
        for row, changes in st.session_state[key]["edited_rows"].items():
            edits.setdefault(shown.index[int(row)], {}).update(changes)

    return st.data_editor(
        current,
        hide_index=True,
        disabled=[column for column in shown.columns if column not in (heading, _TICK)],
        placeholder="–",
        column_config={
            "Prompt": st.column_config.TextColumn(width="large"),
            heading: st.column_config.SelectboxColumn(options=options, required=True),
            "Model's confidence": st.column_config.NumberColumn(format="%.0f%%"),
        },
        key=key,
        on_change=keep_edits,
    )


def review(view: View) -> None:
    with st.container(horizontal=True, gap="medium"):
        fields = {"bucket": "Task buckets", "language": "Languages"}
        # It is chosen once, or saving the last doubtful bucket would change the table.
        usual = st.session_state.setdefault(
            f"first_review_{view.data.study.id}",
            next((name for name in fields if len(selected(view, name))), "bucket"),
        )
        field = url.choice("Review", "field", fields, usual)
        scopes = {"only": "In doubt", "all": "All prompts"}
        everything = url.choice("Rows", "doubt", scopes) == "all"
    places = selected(view, "all" if everything else field)
    confidence = view.data.prompts[f"{field}_confidence"].to_numpy()[places]
    least_sure = places[np.argsort(confidence, kind="stable")[:_MOST_ROWS]]
    found = PROMPTS.run(view, least_sure).table.dropna(subset="prompt").set_index("prompt_id")
    if found.empty:
        notice("info", f"No {column_label(field).lower()} here needs a review.")
        return
    with using_locale(view.settings.locale, required=False):
        built_in = BUCKETS if field == "bucket" else language_codes()
    label = partial(value_label, field, display=view.display)
    known = view.display.ordered(field, (*built_in, *view.data.values[field]))
    values = {label(value): value for value in known if value != UNKNOWN}

    def labels(column: str) -> list[str | None]:
        return [None if pd.isna(value) else label(value) for value in found[column]]

    heading = column_label(field)
    shown = pd.DataFrame({"Prompt": found["prompt"], heading: labels(field)})
    if field == "language":
        shown["Reads as"] = labels("detected_language")
    shown["Model's confidence"] = 100 * found[f"{field}_confidence"]
    shown[_TICK] = False
    is_cut, why = len(places) > _MOST_ROWS, "" if everything else _WHY[field]
    part = f", the least sure of {len(places):,}; filter to see others" if is_cut else ""
    caption(f"{counted(len(shown), 'prompt')}{part}. {why} Double-click a cell to change it.")
    edits = st.session_state.setdefault(f"unsaved_{view.data.study.id}_{field}", {})
    edited = _editor(shown, heading, list(values), edits)
    # "As shown" must not take in rows that were imported after the table was drawn.
    was_shown = shown.index.isin(st.session_state.get("reviewed_prompts", ()))
    st.session_state["reviewed_prompts"] = shown.index
    with st.container(horizontal=True):
        saving = st.button("Save changed and ticked rows", type="primary")
        accepting = not everything and st.button("Save all rows as shown")
    if not saving and not accepting:
        return
    decided = edited[heading].notna() & (
        (accepting & was_shown) | edited[_TICK] | (edited[heading] != shown[heading])
    )
    if not decided.any():
        notice("info", "No row is changed or ticked.")
        return
    chosen = {str(at): values[shown_as] for at, shown_as in edited.loc[decided, heading].items()}
    choose_labels(view.data.store, view.data.study.name, field, chosen)
    for prompt_id in shown.index:
        edits.pop(prompt_id, None)
    st.session_state["reviews_saved"] += 1
    flash(f"Saved {counted(len(chosen), 'label')}.")
