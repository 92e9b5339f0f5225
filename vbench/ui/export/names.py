"""The editor of a study's display names, order and colours. Each change is saved at once."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from vbench.analysis.data import StudyData
from vbench.charts.style import NEUTRAL, Palette
from vbench.domain.display import JUDGE, LONGEST_NAME, MODEL
from vbench.domain.errors import VbenchError
from vbench.domain.keys import content_key
from vbench.pipeline.declaring import Changes
from vbench.pipeline.settings import change_study
from vbench.pipeline.styling import styled_values
from vbench.text.labels import field_label, field_value_label
from vbench.ui import url
from vbench.ui.widgets.safe_text import caption, escaped, notice

_MOST_VALUES = 60  # of a field, each with inputs of its own
_ERROR, _RESETS = "display_error", "display_resets"


def _save(data: StudyData, **styles: Any) -> None:
    try:
        change_study(data.store, data.study.name, Changes(), styles=styles)
    except VbenchError as error:
        st.session_state[_ERROR] = f"That was not saved. {error}"


def _saving(data: StudyData, name: str, styles: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    key = f"display_{content_key(data.study.id, name, st.session_state.get(_RESETS, 0))[:16]}"
    return {"key": key, "on_change": lambda: _save(data, **styles(st.session_state[key]))}


def _reset(data: StudyData, field: str, values: list[str]) -> None:
    cleared = dict.fromkeys(f"{field}:{value}" for value in values)
    _save(data, label=cleared, colour=cleared, order=f"{field}:")
    st.session_state[_RESETS] = st.session_state.get(_RESETS, 0) + 1


def _colour(data: StudyData, field: str, value: str) -> str:
    if field == MODEL:
        return Palette(data.models, data.display).colour(value)
    if field == JUDGE:
        first = next(str(one) for one in data.version_ids if one.judge == value)
        return Palette(list(map(str, data.version_ids)), data.display, JUDGE).colour(first)
    return data.display.colour(field, value) or NEUTRAL


def _value_inputs(data: StudyData, field: str, value: str) -> None:
    target, hidden = f"{field}:{value}", dict[str, Any](label_visibility="collapsed")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.html(f"<bdi>{escaped(value)}</bdi>", width=330)
        with st.container(horizontal=True, gap="xsmall", wrap=False, width=380):
            st.text_input(
                "Display name",
                data.display.style(field, value).name or "",
                max_chars=LONGEST_NAME,
                placeholder=data.display.name(field, value) or field_value_label(field, value),
                **hidden,
                **_saving(data, f"name {target}", lambda name: {"label": {target: name}}),
            )
            st.color_picker(
                "Colour",
                _colour(data, field, value),
                **hidden,
                **_saving(data, f"colour {target}", lambda colour: {"colour": {target: colour}}),
            )


def names_editor(data: StudyData) -> None:
    caption(
        "These are used on every page and in every figure and table. Links, commands and data "
        "files keep the real names."
    )
    fields = {
        name: values
        for name, values in styled_values(data).items()
        if len(values) > (name not in (MODEL, JUDGE))
    }
    if not fields:
        caption("This study has no models, judges or slices yet.")
        return
    labels = {name: field_label(name) for name in fields}
    field = url.choice("Names of each", "names", labels, dropdown=True, width=240)
    values, display = fields[field], data.display
    placed = [one for one in values if display.style(field, one).place is not None]
    st.multiselect(
        "Order",
        values,
        display.ordered(field, placed),
        placeholder="Choose them in order",
        format_func=lambda value: field_value_label(field, value, display),
        **_saving(
            data,
            f"order {field}",
            lambda chosen: {"order": [f"{field}:", *(f"{field}:{one}" for one in chosen)]},
        ),
    )
    with st.container():
        if error := st.session_state.pop(_ERROR, None):
            notice("error", error)
    with st.container(gap="xsmall"):
        for value in values[:_MOST_VALUES]:
            _value_inputs(data, field, value)
    if len(values) > _MOST_VALUES:
        caption(f"These are the first {_MOST_VALUES}. Name the rest with vbench set --label.")
    if any(one.field == field for one in display.styles):
        st.button("Go back to the usual ones", on_click=_reset, args=(data, field, values))
